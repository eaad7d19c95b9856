"""The embedding model. The operator chooses it; a file never does."""

import hashlib
import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from explorer.errors import ModelUnavailableError
from explorer.phrases import clip

if TYPE_CHECKING:
    import numpy as np

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

# One lock for loading and for use: a fast tokenizer cannot be shared between threads.
_lock = threading.Lock()
_models: dict[str, tuple[Any, str]] = {}


def model_name(chosen: str | None = None) -> str:
    return chosen or os.environ.get("EXPLORER_MODEL") or DEFAULT_MODEL


class Embedder:
    def __init__(self, name: str) -> None:
        with _lock:
            if name not in _models:
                model = _load(name)
                _models[name] = model, _weights_digest(model)
        self._model, weights = _models[name]
        self.identity = f"{name} {weights}"
        """Differs if the weights do, so that vectors of two revisions of one model never mix."""

    def embed(self, texts: Sequence[str]) -> "np.ndarray":
        """One unit vector a text, so that a dot product is a cosine."""
        with _lock:
            vectors: np.ndarray = self._model.encode(
                list(texts), batch_size=64, normalize_embeddings=True, show_progress_bar=False
            )
        return vectors

    def too_long(self, texts: Sequence[str]) -> list[bool]:
        """Which texts the model reads only the start of."""
        most = self._model.max_seq_length
        with _lock:
            return [
                len(text) > most - 2
                and len(self._model.tokenizer(text, truncation=True, max_length=most + 1)["input_ids"]) > most
                for text in texts
            ]


def _load(name: str) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    failure = None
    # A model that is already here must load without any request.
    for local_only in (True, False):
        try:
            return SentenceTransformer(name, local_files_only=local_only)
        except Exception as error:  # noqa: BLE001 - the hub client and each weight format raise their own
            failure = error
    raise ModelUnavailableError(
        f"The embedding model {name} is not on this machine and could not be downloaded "
        f"({clip(str(failure), 160)}). Connect once to download it, set EXPLORER_MODEL to a folder "
        "that holds a model, or use keyword search (--keyword), which needs none."
    )


def _weights_digest(model: Any) -> str:
    digest = hashlib.sha256()
    for weights in model.parameters():
        digest.update(weights.detach().flatten()[:256].float().cpu().numpy().tobytes())
    return digest.hexdigest()
