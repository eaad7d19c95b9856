"""The LanceDB index. It is a cache: deleting it loses nothing.

Each model has a folder with its stored vectors and a table for each case, holding one row a distinct
wording. A table is named after those wordings and marked complete only once written, so a stale or partial
one is never answered from. Filters are not stored: they are applied from the open case.

Beside each table lies a copy of its vectors in 16 bits, mapped into memory. Fetching a few dozen rows from
LanceDB takes longer than finding them.
"""

import hashlib
import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import lancedb
import numpy as np
import pyarrow as pa
from filelock import FileLock
from lancedb.index import IvfSq

from explorer.errors import WorkspaceError
from explorer.limits import LIMITS
from explorer.search.corpus import Wording
from explorer.search.embedding import Embedder, unit
from explorer.search.recent import Recent
from explorer.search.vector_store import Progress, stored_vectors, text_key

INDEX_VERSION = 2
EXACT_UP_TO = 20_000
"""Up to this many wordings are compared one by one, in memory. That is exact, and as fast as the index."""

_LABEL_WEIGHT = 0.2
_PROBES = 24
_MOST_FETCHED = 20_000
_ROWS_AT_ONCE = 16_384
_DAMAGE = (RuntimeError, ValueError, OSError, EOFError)


class Nearest(NamedTuple):
    """Some wordings, nearest first."""

    numbers: np.ndarray
    similarities: np.ndarray
    text_vectors: np.ndarray
    """Of their texts, without their labels."""


class Scope:
    """The wordings that a search may return."""

    def __init__(self, admitted: np.ndarray) -> None:
        self.admitted = admitted
        self.numbers = np.flatnonzero(admitted)


class PrecedentIndex:
    def __init__(
        self, home: Path, wordings: Sequence[Wording], embedder: Embedder, progress: Progress
    ) -> None:
        """Open the index of these wordings, building what is missing. `progress` counts texts embedded."""
        self._wordings = wordings
        self._embedder = embedder
        self._folder = home / "index" / f"v{INDEX_VERSION}" / text_key(embedder.identity)
        self._name = f"case_{_digest(wordings)}"
        self._in_memory: Recent[Scope | None, np.ndarray] = Recent(3)
        self._open(progress)

    def _open(self, progress: Progress) -> None:
        try:
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder.with_suffix(".lock")):
                try:
                    self._open_table(progress)
                except _DAMAGE:
                    self._discard(self._name)
                    self._open_table(progress)
                by_age = sorted(self._folder.glob("*.complete"), key=lambda marker: marker.stat().st_mtime_ns)
                for marker in by_age[: -LIMITS.indexes_kept]:
                    self._discard(marker.stem)
        except _DAMAGE as error:
            raise WorkspaceError(
                f"The search index in {self._folder} cannot be written ({error}). "
                "Free some space, or set EXPLORER_HOME to a folder that you can write to."
            ) from None

    def _discard(self, name: str) -> None:
        (self._folder / f"{name}.complete").unlink(missing_ok=True)
        shutil.rmtree(self._folder / f"{name}.lance", ignore_errors=True)
        # Windows keeps a file that is still mapped.
        with suppress(PermissionError):
            (self._folder / f"{name}.npy").unlink(missing_ok=True)

    def _open_table(self, progress: Progress) -> None:
        complete = self._folder / f"{self._name}.complete"
        if not complete.exists():
            self._discard(self._name)
            self._build(progress)
        self.table: Any = lancedb.connect(self._folder).open_table(self._name)
        rows = self.table.search().select(["clipped"]).with_row_id(True).limit(None).to_arrow()
        self._row_ids = rows["_rowid"].to_numpy()
        self.clipped: np.ndarray = rows["clipped"].to_numpy()
        """For each wording, whether the model read only its start."""
        self._mapped = np.asarray(np.load(self._folder / f"{self._name}.npy", mmap_mode="r"))
        complete.touch()

    def _build(self, progress: Progress) -> None:
        numbers: dict[str, int] = {}
        pairs = np.array(
            [
                [numbers.setdefault(part, len(numbers)) for part in (text, label or text)]
                for text, label in self._wordings
            ]
        )
        stored = stored_vectors(self._folder / "vectors", list(numbers), self._embedder, progress)
        size = stored["vector"].shape[1]
        schema = pa.schema({"vector": pa.list_(pa.float32(), size), "clipped": pa.bool_()})
        with (self._folder / f"{self._name}.npy").open("wb") as copy:
            header = {"descr": "<f2", "fortran_order": False, "shape": (len(pairs), 2, size)}
            np.lib.format.write_array_header_1_0(copy, header)
            for vectors, texts, _ in _blocks(stored, pairs):
                copy.write(np.stack([vectors, texts], axis=1).astype("<f2").tobytes())
        batches = (
            pa.record_batch(
                [pa.FixedSizeListArray.from_arrays(vectors.ravel(), size), clipped], schema=schema
            )
            for vectors, _, clipped in _blocks(stored, pairs)
        )
        table = lancedb.connect(self._folder).create_table(
            self._name, pa.RecordBatchReader.from_batches(schema, batches)
        )
        if len(pairs) > EXACT_UP_TO:
            # The cost of building is rows times partitions, so the partitions stop growing.
            partitions = min(math.isqrt(len(pairs)), 512)
            table.create_index(
                "vector",
                config=IvfSq(
                    distance_type="dot", num_partitions=partitions, sample_rate=64, max_iterations=15
                ),
            )

    def nearest(self, query: np.ndarray, count: int, scope: Scope, certain: np.ndarray) -> Nearest:
        """The `count` wordings in scope nearest to the query.

        Those known to be `certain` are never missed.
        """
        try:
            return self._nearest(query, count, scope, certain)
        except _DAMAGE:
            with FileLock(self._folder.with_suffix(".lock")):
                self._discard(self._name)
            self._open(lambda done, total: None)
            return self._nearest(query, count, scope, certain)

    def _nearest(self, query: np.ndarray, count: int, scope: Scope, certain: np.ndarray) -> Nearest:
        numbers, certain = scope.numbers, certain[scope.admitted[certain]]
        if len(self._wordings) <= EXACT_UP_TO:
            scores = (self._in_memory.get(None, self._read_table) @ query)[numbers]
        elif len(numbers) <= EXACT_UP_TO:
            scores = self._in_memory.get(scope, lambda: self._vectors(scope.numbers)) @ query
        else:
            found = self._probe(query, count, scope)
            numbers = numbers if found is None else np.union1d(found, certain)
            blocks = np.split(numbers, range(_ROWS_AT_ONCE, len(numbers), _ROWS_AT_ONCE))
            scores = np.concatenate([self._vectors(block) @ query for block in blocks])
        scores[np.searchsorted(numbers, certain)] = np.inf
        best = _highest(scores, count)
        return Nearest(
            numbers[best], np.minimum(scores[best], 1), self._mapped[numbers[best], 1].astype(np.float32)
        )

    def _probe(self, query: np.ndarray, count: int, scope: Scope) -> np.ndarray | None:
        """Looks ever wider until enough neighbours are in scope. None if those in scope are all far away."""
        width = len(scope.admitted) / len(scope.numbers)
        while (fetched := math.ceil(count * (2 * width - 1))) <= _MOST_FETCHED:
            search = (
                self.table.search(query, vector_column_name="vector")
                .distance_type("dot")
                .nprobes(math.ceil(_PROBES * width))
            )
            row_ids = search.select(["_distance"]).with_row_id(True).limit(fetched).to_arrow()["_rowid"]
            found = np.searchsorted(self._row_ids, row_ids.to_numpy())
            passing: np.ndarray = found[scope.admitted[found]]
            if len(passing) >= count:
                return passing[:count]
            width *= 4
        return None

    def _vectors(self, numbers: np.ndarray) -> np.ndarray:
        vectors: np.ndarray = self._mapped[numbers, 0].astype(np.float32)
        return vectors

    def _read_table(self) -> np.ndarray:
        values: np.ndarray = self.table.to_arrow()["vector"].combine_chunks().flatten().to_numpy()
        return values.reshape(len(self._wordings), -1)


def _blocks(stored: np.ndarray, pairs: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The wordings' vectors, those of their texts alone, and which were clipped.

    A label adds only what its text does not already say, so the text itself still scores 1.
    """
    for start in range(0, len(pairs), _ROWS_AT_ONCE):
        block = pairs[start : start + _ROWS_AT_ONCE]
        texts, labels = (unit(stored["vector"][numbers].astype(np.float32)) for numbers in block.T)
        news = labels - (labels * texts).sum(axis=1, keepdims=True) * texts
        yield texts + _LABEL_WEIGHT * news, texts, stored["clipped"][block[:, 0]]


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, highest first and ties in order."""
    places = np.arange(len(scores))
    if len(scores) > count:
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def _digest(wordings: Sequence[Wording]) -> str:
    digest = hashlib.sha256()
    for text, label in wordings:
        digest.update(f"{len(text)} {len(label)} {text}{label}".encode(errors="surrogatepass"))
    return digest.hexdigest()[:32]
