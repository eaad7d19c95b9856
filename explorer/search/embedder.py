"""The embedding model. The operator chooses it; a file never does."""

import copy
import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from cachetools import cached

from explorer.errors import ModelUnavailableError
from explorer.phrases import clip
from explorer.providers.local_model import load_model

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_BATCH_TOKENS = 1536
"""Small enough for a batch's activations to stay in the processor's cache."""
_PROBES = (
    "Was the refund approved?",
    "amount: 1250.40\nreason: the parcel arrived late and was damaged",
    "no",
)
_LEAST_AGREEMENT = 0.999

# A fast tokenizer cannot be shared between threads.
_lock = threading.Lock()


def model_name(chosen: str | None = None) -> str:
    return chosen or os.environ.get("EXPLORER_MODEL") or DEFAULT_MODEL


@cached({}, condition=threading.Condition())
def embedder_for(name: str) -> "Embedder":
    """The model of this name or folder, loaded once in a process."""
    return Embedder(name)


class Embedder:
    def __init__(self, name: str) -> None:
        model = _load(name)
        weights = _weights_digest(model)
        halved = _in_bfloat16(model)
        self._model = model if halved is None else halved
        self.precision = "as published" if halved is None else "bfloat16"
        prompts = getattr(model, "prompts", {})
        self._prompts = {
            is_query: next(filter(None, map(prompts.get, names)), None)
            for is_query, names in ((True, ["query"]), (False, ["document", "passage", "corpus"]))
        }
        """What the model's makers put before a query, and before a text that is searched."""
        self.identity = " ".join(filter(None, (name, weights, self.precision, self._prompts[False])))
        """Differs if the weights do, so that vectors of two revisions of one model never mix."""

    def embed(self, texts: Sequence[str], *, queries: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """One unit vector a text, and for each whether the model read only its start."""
        prompt = self._prompts[queries]
        with _lock:
            lengths, clipped = self._measure([prompt + text for text in texts] if prompt else texts)
        order = np.argsort(lengths, kind="stable")
        parts = []
        for batch in _batches(order, lengths):
            with _lock:
                parts.append(_encode(self._model, [texts[number] for number in batch], prompt))
        return np.concatenate(parts)[np.argsort(order)], clipped

    def _measure(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        tokenizer, most = getattr(self._model, "tokenizer", None), self._model.max_seq_length
        if not callable(tokenizer) or not isinstance(most, int):
            # Static word vectors have neither padding nor a limit.
            return np.ones(len(texts), int), np.zeros(len(texts), bool)
        tokens = tokenizer(
            list(texts),
            truncation=True,
            max_length=most + 1,
            return_attention_mask=False,
            return_token_type_ids=False,
        )["input_ids"]
        lengths = np.array([len(ids) for ids in tokens])
        return lengths, lengths > most


def _batches(order: np.ndarray, lengths: np.ndarray) -> Iterator[list[int]]:
    """Texts of about the same number of tokens together, so that little padding is computed."""
    batch: list[int] = []
    for number in order.tolist():
        if batch and (len(batch) + 1) * lengths[number] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(number)
    yield batch


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1, so that a dot product is a cosine. A row of zeros stays as it is."""
    scaled: np.ndarray = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return scaled


def _encode(model: Any, texts: Sequence[str], prompt: str | None = None) -> np.ndarray:
    vectors = model.encode(
        list(texts), prompt=prompt, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
    )
    return unit(vectors.float().cpu().numpy())


def _in_bfloat16(model: Any) -> Any | None:
    """The model in 16 bits, if this processor computes in them and the model's vectors stay the same."""
    import torch

    # Older releases of torch cannot say what the processor has.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    if model.device.type != "cpu" or not capabilities.get("avx512_bf16"):
        return None
    try:
        halved = copy.deepcopy(model).to(torch.bfloat16)
        agreement = (_encode(model, _PROBES) * _encode(halved, _PROBES)).sum(axis=1).min()
    except (RuntimeError, TypeError, ValueError):
        return None
    return halved if agreement >= _LEAST_AGREEMENT else None


def _load(name: str) -> Any:
    def load(local_only: bool) -> Any:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(name, local_files_only=local_only)

    if not isinstance(loaded := load_model(load), Exception):
        return loaded
    raise ModelUnavailableError(
        f"The embedding model {name} is not on this machine and could not be downloaded "
        f"({clip(str(loaded), 160)}). Connect once to download it, set EXPLORER_MODEL to a folder "
        "that holds a model, or use keyword search (--keyword), which needs none."
    )


def _weights_digest(model: Any) -> str:
    digest = hashlib.sha256()
    for weights in model.parameters():
        digest.update(weights.detach().flatten()[:256].float().cpu().numpy().tobytes())
    return digest.hexdigest()
