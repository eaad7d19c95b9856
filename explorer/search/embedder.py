"""The embedding model, run by sentence-transformers. The operator chooses it; a file never does."""

import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from cachetools import cached

from explorer.errors import ModelUnavailableError
from explorer.phrases import clip
from explorer.providers.local_model import load_model

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_BATCH_TOKENS = 1536
"""Small enough to stay in the processor's cache, and for another thread's query not to wait long."""


def model_name(chosen: str | None = None) -> str:
    return chosen or os.environ.get("EXPLORER_MODEL") or DEFAULT_MODEL


@cached({}, condition=threading.Condition())
def embedder_for(name: str) -> "Embedder":
    """The model of this name or folder, loaded once in a process. A second thread waits for the first."""
    return Embedder(name)


class Embedder:
    """Threads may share it. They take turns, since the tokenizer's settings change with each call."""

    def __init__(self, name: str) -> None:
        self._model = _load(name)
        self._lock = threading.Lock()
        self._query_prompt = _prompt(self._model, "query")
        self._document_prompt = _prompt(self._model, "document", "passage", "corpus")
        runtime = f"sentence-transformers {version('sentence-transformers')}"
        self.identity = f"{name} {runtime} {_digest(self._model)} {self._document_prompt}"
        """Differs if a text's vector may, so that the vectors of two models or runtimes never mix."""

    def embed(self, texts: Sequence[str], *, queries: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """One unit vector a text, and for each whether the model read only its start."""
        prompt = self._query_prompt if queries else self._document_prompt
        lengths, clipped = self._measure([prompt + text for text in texts])
        batches = list(_batches(lengths))
        vectors = np.concatenate([self._encode([texts[at] for at in batch], prompt) for batch in batches])
        return unit(vectors[np.argsort(np.concatenate(batches))]), clipped

    def _measure(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The number of tokens of each text, and whether that is more than the model reads."""
        tokenizer = getattr(self._model, "tokenizer", None)
        most = self._model.max_seq_length
        if not callable(tokenizer) or not isinstance(most, int):
            # Static word vectors have neither padding nor a limit.
            return np.ones(len(texts), int), np.zeros(len(texts), bool)
        with self._lock:
            tokens = tokenizer(texts, truncation=True, max_length=most + 1)["input_ids"]
        lengths = np.array([len(ids) for ids in tokens])
        return lengths, lengths > most

    def _encode(self, texts: list[str], prompt: str) -> Any:
        # A model that also reads pictures would fetch a bare text that is the address of one.
        inputs = texts if self._model.modalities == ["text"] else [{"text": text} for text in texts]
        with self._lock:
            return self._model.encode(inputs, prompt=prompt, batch_size=len(texts), show_progress_bar=False)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1, so that a dot product is a cosine. A row of zeros stays as it is."""
    scaled: np.ndarray = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return scaled


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """The places of texts of one length. Padding would cost time, and tie a vector to its batch."""
    for length in np.unique(lengths).tolist():
        places = np.flatnonzero(lengths == length)
        size = max(_BATCH_TOKENS // max(length, 1), 1)
        yield from np.split(places, range(size, len(places), size))


def _load(name: str) -> Any:
    def load(local_only: bool) -> Any:
        from sentence_transformers import SentenceTransformer

        # A model published in 16 bits would round differently in each batch.
        return SentenceTransformer(name, local_files_only=local_only, trust_remote_code=False).float()

    # Read as torch is imported. Otherwise its threads spin while they wait, which stalls a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    loaded = load_model(load)
    if isinstance(loaded, Exception):
        raise ModelUnavailableError(
            f"The embedding model {name} is not on this machine and could not be downloaded "
            f"({clip(str(loaded), 160)}). Connect once to download it, set EXPLORER_MODEL to a folder "
            "that holds a model, or use keyword search (--keyword), which needs none."
        )
    return loaded


def _prompt(model: Any, *names: str) -> str:
    """The first of these prompts that the model has. `encode_document` would stop at an empty one."""
    prompts = (model.prompts.get(name) for name in (*names, model.default_prompt_name))
    return next(filter(None, prompts), "")


def _digest(model: Any) -> str:
    """A hash of the model's layers, their settings, its tokenizer and its weights."""
    digest = hashlib.sha256(f"{model} {model.max_seq_length} {model.truncate_dim}".encode())
    tokenizer: Any = getattr(model, "tokenizer", None)
    tokenizer = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(tokenizer, "to_str"):
        digest.update(tokenizer.to_str().encode())
    for weights in model.parameters():
        digest.update(weights.detach().cpu().contiguous().numpy())
    return digest.hexdigest()
