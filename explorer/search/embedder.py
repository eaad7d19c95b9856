"""The embedding model. The operator chooses it; a file never does."""

import os
import threading
from collections.abc import Sequence

import numpy as np
from cachetools import cached

from .model_copies import copy_of
from .published_model import PublishedModel
from .quantised_model import QuantisedModel

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def model_name(chosen: str | None = None) -> str:
    return chosen or os.environ.get("EXPLORER_MODEL") or DEFAULT_MODEL


@cached({}, condition=threading.Condition())
def embedder_for(name: str) -> "Embedder":
    """The model of this name or folder, loaded once in a process. A second thread waits for the first."""
    return Embedder(name)


class Embedder:
    """Runs the model's 8-bit copy if it can have one, and otherwise the model. Threads may share it."""

    def __init__(self, name: str) -> None:
        copy = copy_of(name)
        self._model = PublishedModel(name) if copy is None else QuantisedModel(*copy)
        self.precision = "as published" if copy is None else "int8"
        self.identity = " ".join(
            filter(None, (name, self._model.digest, self.precision, self._model.prompts.document))
        )
        """Differs if the weights do, so that vectors of two revisions or precisions never mix."""

    def embed(self, texts: Sequence[str], *, queries: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """One unit vector a text, and for each whether the model read only its start."""
        prompts = self._model.prompts
        vectors, clipped = self._model.encode(texts, prompts.query if queries else prompts.document)
        return unit(vectors), clipped


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1, so that a dot product is a cosine. A row of zeros stays as it is."""
    scaled: np.ndarray = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return scaled
