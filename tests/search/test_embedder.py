"""The real model, and changed copies of it."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from explorer.errors import ModelUnavailableError
from explorer.search.embedder import DEFAULT_MODEL, Embedder, embedder_for
from tests.conftest import DEMOS, ROOT

TEXTS = ["You billed me twice", "The vase is broken", "I cannot log in", "word " * 1000, "Hi", ""]


@pytest.fixture
def stock():
    """The default model as sentence-transformers loads it."""
    embedder_for(DEFAULT_MODEL)
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(DEFAULT_MODEL, local_files_only=True)


def saved(model, folder):
    model.save(str(folder), create_model_card=False)
    return str(folder)


def test_the_vectors_are_the_librarys_and_a_long_text_is_marked(stock):
    vectors, clipped = embedder_for(DEFAULT_MODEL).embed(TEXTS)
    assert np.allclose(vectors, stock.encode(TEXTS), atol=1e-6)
    assert clipped.tolist() == [False, False, False, True, False, False]


@pytest.mark.parametrize("precision", ["float", "bfloat16"])
def test_a_vector_does_not_depend_on_its_batch(stock, tmp_path, precision):
    embedder = Embedder(saved(getattr(stock, precision)(), tmp_path))
    others = [f"The order {number} came" for number in range(300)]
    together = embedder.embed([*others, *TEXTS])[0][len(others) :]
    alone = np.vstack([embedder.embed([text])[0] for text in TEXTS])
    assert np.abs(together - alone).max() < 1e-6


def test_threads_share_the_model():
    embedder = embedder_for(DEFAULT_MODEL)
    expected, too_long = embedder.embed(TEXTS)
    with ThreadPoolExecutor(4) as pool:
        for vectors, clipped in pool.map(embedder.embed, [TEXTS] * 8):
            assert np.allclose(vectors, expected, atol=1e-6)
            assert clipped.tolist() == too_long.tolist()


def test_a_folders_own_prompts_are_used(stock, tmp_path):
    stock.prompts = {"query": "query: ", "passage": "passage: "}
    prompted = Embedder(saved(stock, tmp_path))
    for queries, prompt in ((True, "query: "), (False, "passage: ")):
        (vector,), _ = prompted.embed(["A refund"], queries=queries)
        with_prompt, without = (
            embedder_for(DEFAULT_MODEL).embed([f"{prompt}A refund", "A refund"])[0] @ vector
        )
        assert with_prompt > 0.999 > without


def test_whatever_changes_the_vectors_changes_the_identity(stock, tmp_path, monkeypatch):
    def identity():
        return Embedder(saved(stock, tmp_path)).identity

    identities = [identity()]
    assert identity() == identities[0]
    stock.prompts = {"document": "passage: "}
    identities.append(identity())
    stock.max_seq_length = 64
    identities.append(identity())
    stock[1].pooling_mode = "cls"
    identities.append(identity())
    stock.tokenizer.add_tokens(["chargeback"])
    identities.append(identity())
    next(stock.parameters()).data[-1, -1] += 1
    identities.append(identity())
    monkeypatch.setattr("explorer.search.embedder.version", lambda name: "another release")
    identities.append(identity())
    assert len(set(identities)) == len(identities)


def test_a_model_of_static_word_vectors_reads_all_of_a_text(stock, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    static = SentenceTransformer(modules=[StaticEmbedding(stock.tokenizer, next(stock.parameters()).data)])
    vectors, clipped = Embedder(saved(static, tmp_path)).embed([*TEXTS, "a broken vase"])
    assert (vectors[:-1] @ vectors[-1]).argmax() == 1
    assert not clipped.any()


def test_a_model_that_reads_pictures_does_not_open_one_that_a_text_names(stock, tmp_path):
    from transformers import CLIPConfig, CLIPImageProcessorPil, CLIPModel, CLIPProcessor

    tiny = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    CLIPModel(CLIPConfig(text_config=tiny, vision_config=tiny)).save_pretrained(tmp_path)
    CLIPProcessor(CLIPImageProcessorPil(), stock.tokenizer).save_pretrained(tmp_path)
    embedder, picture = Embedder(str(tmp_path)), tmp_path / "receipt.png"
    as_text, _ = embedder.embed([str(picture)])
    shutil.copy(ROOT / "docs" / "images" / "trace.png", picture)
    assert np.allclose(embedder.embed([str(picture)])[0], as_text)


def test_code_in_a_models_folder_is_not_run(stock, tmp_path):
    folder = saved(stock, tmp_path)
    modules = json.loads((tmp_path / "modules.json").read_text())
    modules[-1]["type"] = "own_layer.Layer"
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    (tmp_path / "own_layer.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ModelUnavailableError):
        Embedder(folder)
    assert not (tmp_path / "ran").exists()


SEARCH_WITHOUT_NETWORK = """
import sys

attempts = []

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        attempts.append(arguments)
        raise OSError("no network")

sys.addaudithook(refuse)
import explorer

assert explorer.search_precedents(explorer.load(sys.argv[1]), "income")[0].match == "meaning"
assert attempts == []
"""


def test_a_model_that_is_here_loads_without_any_request():
    embedder_for(DEFAULT_MODEL)
    environment = os.environ | {"HF_HUB_OFFLINE": "0"}
    subprocess.run(
        [sys.executable, "-c", SEARCH_WITHOUT_NETWORK, DEMOS / "loan"], check=True, env=environment
    )
