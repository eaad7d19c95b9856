"""An embedding model as its makers published it, run by sentence-transformers."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import ModelUnavailableError
from explorer.phrases import clip
from explorer.providers.local_model import load_model

_BATCH_TOKENS = 1536
"""Small enough for a batch's activations to stay in the processor's cache."""

# The tokenizer's settings change with each call, so it cannot be shared between threads.
_lock = threading.Lock()


class Prompts(NamedTuple):
    """What the model's makers put before a query, and before a text that is searched."""

    query: str
    document: str


class PublishedModel:
    def __init__(self, name: str) -> None:
        self.network = _load(name)
        self.digest = _weights_digest(self.network)
        prompts, default = self.network.prompts, self.network.default_prompt_name
        self.prompts = Prompts._make(
            next(filter(None, map(prompts.get, (*names, default))), "")
            for names in (["query"], ["document", "passage", "corpus"])
        )

    def encode(self, texts: Sequence[str], prompt: str) -> tuple[np.ndarray, np.ndarray]:
        """One vector a text, and for each whether the model read only its start."""
        with _lock:
            lengths, clipped = self._measure([prompt + text for text in texts])
        order = np.argsort(lengths, kind="stable")
        parts = []
        for batch in _batches(order, lengths):
            with _lock:
                vectors = self.network.encode(
                    [texts[number] for number in batch],
                    prompt=prompt or None,
                    batch_size=len(batch),
                    convert_to_tensor=True,
                    show_progress_bar=False,
                )
            parts.append(vectors.float().cpu().numpy())
        return np.concatenate(parts)[np.argsort(order)], clipped

    def _measure(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        tokenizer, most = getattr(self.network, "tokenizer", None), self.network.max_seq_length
        if not callable(tokenizer) or not isinstance(most, int):
            # Static word vectors have neither padding nor a limit.
            return np.ones(len(texts), int), np.zeros(len(texts), bool)
        tokens = tokenizer(
            texts,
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
