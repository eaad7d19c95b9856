"""The real model, and its 8-bit copy."""

import os
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

from explorer.search import model_copies
from explorer.search.embedder import DEFAULT_MODEL, Embedder, embedder_for, unit
from explorer.search.published_model import PublishedModel

TEXTS = ["You billed me twice", "The vase is broken", "I cannot log in", "word " * 1000, "Hi"]


@pytest.fixture(scope="module")
def published():
    return PublishedModel(DEFAULT_MODEL)


@pytest.fixture
def saved(published, tmp_path, monkeypatch):
    """Saves the model to a folder, with other settings. Its copy is kept apart from the user's."""
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "assets")

    def save(**settings):
        with mock.patch.multiple(published.network, **settings):
            published.network.save(str(tmp_path / "model"), create_model_card=False)
        return str(tmp_path / "model")

    return save


def test_the_copy_gives_the_models_vectors_whatever_stands_beside_a_text(published):
    ours = embedder_for(DEFAULT_MODEL)
    (vectors, clipped), (expected, too_long) = ours.embed(TEXTS), published.encode(TEXTS, "")
    assert ours.precision == "int8" and (vectors * unit(expected)).sum(axis=1).min() > 0.97
    assert clipped.tolist() == too_long.tolist() == [False, False, False, True, False]
    assert np.allclose(vectors, [ours.embed([text])[0][0] for text in TEXTS], atol=1e-5)


def test_once_there_is_a_copy_a_search_imports_no_torch():
    embedder_for(DEFAULT_MODEL)
    program = (
        "import explorer, sys; from tests.conftest import DEMOS;"
        "assert explorer.search_precedents(explorer.load(DEMOS / 'loan'), 'income');"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})


def test_a_folders_own_prompts_are_used_and_a_stale_or_damaged_copy_is_not(saved):
    folder = saved(prompts={"query": "query: ", "passage": "passage: "})
    plain, prompted = embedder_for(DEFAULT_MODEL), Embedder(folder)
    assert prompted.precision == "int8" and prompted.identity != plain.identity
    for queries, prompt in ((True, "query: "), (False, "passage: ")):
        (vector,), _ = prompted.embed(["A refund"], queries=queries)
        with_prompt, without = plain.embed([f"{prompt}A refund", "A refund"])[0] @ vector
        assert with_prompt > 0.999 > without

    file, _ = model_copies.copy_of(folder)
    with mock.patch.object(model_copies, "_make_apart") as make:
        whole = file.read_bytes()
        file.write_bytes(whole[:-1])
        assert model_copies.copy_of(folder) is None
        file.write_bytes(whole)
        assert model_copies.copy_of(folder) is not None
        saved(prompts={"query": "ask: "})
        assert model_copies.copy_of(folder) is None
    assert make.call_count == 2


def test_a_model_that_cannot_be_copied_runs_as_published(saved, monkeypatch):
    monkeypatch.setattr(model_copies, "_make_apart", model_copies._make)
    monkeypatch.setattr("explorer.search.quantisation._MOST_ROUNDING_ERROR", 1e-6)
    embedder = Embedder(saved(prompts={}))
    vectors, _ = embedder.embed([*TEXTS, "duplicate charge"])
    assert embedder.precision == "as published" and (vectors[:-1] @ vectors[-1]).argmax() == 0
