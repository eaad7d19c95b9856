"""The LanceDB table of one model: one row for each wording that it has embedded, in any case.

It is a cache, so deleting it loses nothing. A row is found by the hash of its wording, so none is ever stale.
Rows are added a batch at a time: an interrupted build resumes, and a log that has grown embeds what is new.
"""

import hashlib
import math
import shutil
import warnings
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import IvfSq

from explorer.model import Progress
from .corpus import Wording
from .embedder import Embedder, unit
from .seals import Seals

_NAME = "wordings"
_LABEL_WEIGHT = 0.2
_BATCH_TEXTS = 2048
_BATCH_CHARACTERS = 100_000
"""A few seconds of work, which is the most that an interruption loses."""
_CHARACTERS_READ = 1000
"""About as much of a text as a small model reads."""
_MOST_FRAGMENTS = 256
ROWS_AT_ONCE = 16_384
# Writers take turns, and a reader whose version has gone opens the table again.
warnings.filterwarnings("ignore", r"optimize\(cleanup_older_than=0\)", UserWarning)


def with_labels(texts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A label adds only what its text does not already say, so the text itself still scores 1."""
    vectors: np.ndarray = texts + _LABEL_WEIGHT * (labels - (labels * texts).sum(1, keepdims=True) * texts)
    return vectors


def without_labels(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The reverse, which is why the vector of a text need not be stored as well."""
    return unit(vectors - _LABEL_WEIGHT * labels)


def labels_of(wordings: Sequence[Wording]) -> dict[Wording, None]:
    return dict.fromkeys(Wording(label, "") for label in dict.fromkeys(w.label for w in wordings) if label)


def _key(wording: Wording) -> bytes:
    text, label = wording
    return hashlib.sha256(f"{len(text)} {text}{label}".encode(errors="surrogatepass")).digest()[:16]


class VectorTable:
    """Whoever makes one, or adds to it, holds the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self.seals = Seals(folder)
        if not self.seals:
            shutil.rmtree(folder, ignore_errors=True)
        self._database = lancedb.connect(folder)
        self.table: Any = None
        self._row_ids: dict[bytes, int] = {}
        if self.seals:
            self.table = self._database.open_table(_NAME)
            self._read_keys()

    def _read_keys(self) -> None:
        rows = self.table.search().select(["key"]).with_row_id(True).limit(None).to_arrow()
        self._row_ids = dict(zip(rows["key"].to_pylist(), rows["_rowid"].to_pylist(), strict=True))

    def row_ids(self, wordings: Iterable[Wording]) -> np.ndarray:
        return np.array([self._row_ids[_key(wording)] for wording in wordings], np.uint64)

    def read(self, row_ids: np.ndarray, precision: type) -> tuple[np.ndarray, np.ndarray]:
        """The vector of each row, and whether the model read only the start of its text."""
        vectors: np.ndarray = np.empty(
            (len(row_ids), self.table.schema.field("vector").type.list_size), precision
        )
        clipped, order = np.empty(len(row_ids), bool), np.argsort(row_ids)
        for start in range(0, len(order), ROWS_AT_ONCE):
            places = order[start : start + ROWS_AT_ONCE]
            rows = (
                self.table.take_row_ids(row_ids[places].tolist()).with_row_id().to_arrow().sort_by("_rowid")
            )
            vectors[places] = rows["vector"].combine_chunks().flatten().to_numpy().reshape(len(places), -1)
            clipped[places] = rows["clipped"].to_numpy()
        return vectors, clipped

    def by_text(self, labels: Collection[Wording]) -> dict[str, np.ndarray]:
        vectors = self.read(self.row_ids(labels), np.float32)[0]
        return dict(zip((label.text for label in labels), vectors, strict=True))

    def add(self, wordings: Sequence[Wording], embedder: Embedder, progress: Progress) -> None:
        """Embed those that are missing, and first their labels, which are rows. `progress` counts texts."""
        labels = labels_of(wordings)
        stages = [self._missing(labels), self._missing(w for w in wordings if w not in labels)]
        done, total = 0, sum(map(len, stages))
        of_label: dict[str, np.ndarray] = {}
        for missing in filter(None, stages):
            if missing is stages[1] and labels:
                of_label = self.by_text(labels)
            for texts in _batches(missing):
                progress(done, total)
                self._append([missing[text] for text in texts], embedder, of_label)
                done += len(texts)
            self._read_keys()
        if total:
            progress(total, total)

    def _missing(self, wordings: Iterable[Wording]) -> dict[str, list[Wording]]:
        """By their texts, the shortest first."""
        missing: dict[str, list[Wording]] = {}
        absent = (wording for wording in wordings if _key(wording) not in self._row_ids)
        for wording in sorted(absent, key=lambda wording: len(wording.text)):
            missing.setdefault(wording.text, []).append(wording)
        return missing

    def _append(
        self, groups: list[list[Wording]], embedder: Embedder, of_label: dict[str, np.ndarray]
    ) -> None:
        """The wordings of a group share their text."""
        texts, clipped = embedder.embed([group[0].text for group in groups])
        wordings, repeats = [wording for group in groups for wording in group], list(map(len, groups))
        none = np.zeros_like(texts[0])
        vectors = with_labels(
            texts.repeat(repeats, 0), np.array([of_label.get(w.label, none) for w in wordings])
        )
        rows = pa.table(
            {
                "key": pa.array(map(_key, wordings), pa.binary(16)),
                "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), len(none)),
                "clipped": clipped.repeat(repeats),
            }
        )
        if self.table is None:
            self.table = self._database.create_table(_NAME, rows)
        else:
            self.table.add(rows)
        self.seals.renew()

    def tidy(self, indexed_within: int | None) -> None:
        """Index all rows if more than `indexed_within` are not, and merge the batches once they are many."""
        index = next(iter(self.table.list_indices()), None)
        rows = len(self._row_ids)
        unindexed = self.table.index_stats(index.name).num_unindexed_rows if index else rows
        due = indexed_within is not None and unindexed > indexed_within
        if due and index:
            self.table.drop_index(index.name)
        if due or self.table.stats()["fragment_stats"]["num_fragments"] > _MOST_FRAGMENTS:
            # Merging copies the rows, and the versions from before would keep the originals on disk.
            self.table.optimize(cleanup_older_than=timedelta(0))
            self.seals.renew()
            self._read_keys()
        if due:
            # The cost of building is rows times partitions, so the partitions stop growing.
            config = IvfSq(
                distance_type="dot",
                num_partitions=min(math.isqrt(rows), 512),
                sample_rate=64,
                max_iterations=15,
            )
            self.table.create_index("vector", config=config)
            self.seals.renew()


def _batches(texts: Iterable[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    characters = 0
    for text in texts:
        if not batches or len(batches[-1]) == _BATCH_TEXTS or characters >= _BATCH_CHARACTERS:
            batches.append([])
            characters = 0
        batches[-1].append(text)
        characters += min(len(text), _CHARACTERS_READ)
    return batches
