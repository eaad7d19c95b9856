"""One vector for each text that a model has embedded, found by the text's hash.

Vectors are saved a batch to a file, and a file appears only when whole. So an interrupted build resumes,
a log that has grown embeds only what is new, and saving a batch costs the same however many there are.
"""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from explorer.search.embedding import Embedder

Progress = Callable[[int, int], None]

_BATCH_TEXTS = 2048
_BATCH_CHARACTERS = 100_000
"""A few seconds of work, which is the most that an interruption loses."""
_CHARACTERS_READ = 1000
"""About as much of a text as a small model reads."""


def text_key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def stored_vectors(folder: Path, texts: Sequence[str], embedder: Embedder, progress: Progress) -> np.ndarray:
    """The `vector` of each of these distinct texts, and whether it was `clipped`. Embeds what is missing."""
    folder.mkdir(parents=True, exist_ok=True)
    missing = {text_key(text).encode(): number for number, text in enumerate(texts)}
    found: np.ndarray | None = None

    def collect(batch: np.ndarray) -> None:
        nonlocal found
        if found is None:
            found = np.empty(len(texts), batch.dtype)
        numbers = np.array([missing.pop(key, -1) for key in batch["key"].tolist()])
        found[numbers[numbers >= 0]] = batch[numbers >= 0]

    for path in sorted(folder.glob("*.npy")):
        try:
            collect(np.load(path, mmap_mode="r", allow_pickle=False))
        except (ValueError, EOFError):
            path.unlink()

    total = len(missing)
    for numbers in _batches(texts, sorted(missing.values(), key=lambda number: len(texts[number]))):
        progress(total - len(missing), total)
        collect(_embed_and_save(folder, [texts[number] for number in numbers], embedder))
    if total:
        progress(total, total)
    assert found is not None
    return found


def _batches(texts: Sequence[str], numbers: list[int]) -> list[list[int]]:
    batches: list[list[int]] = []
    characters = 0
    for number in numbers:
        if not batches or len(batches[-1]) == _BATCH_TEXTS or characters >= _BATCH_CHARACTERS:
            batches.append([])
            characters = 0
        batches[-1].append(number)
        characters += min(len(texts[number]), _CHARACTERS_READ)
    return batches


def _embed_and_save(folder: Path, texts: list[str], embedder: Embedder) -> np.ndarray:
    vectors, clipped = embedder.embed(texts)
    batch = np.empty(len(texts), [("key", "S32"), ("clipped", "?"), ("vector", "<f2", vectors.shape[1:])])
    keys = [text_key(text) for text in texts]
    batch["key"], batch["clipped"], batch["vector"] = keys, clipped, vectors
    unfinished = folder / "unfinished"
    with unfinished.open("wb") as file:
        np.save(file, batch, allow_pickle=False)
    unfinished.replace(folder / f"{text_key(''.join(keys))}.npy")
    return batch
