"""The wordings of one case, and which of them are nearest to a query.

LanceDB finds the candidates among many. The case's vectors are also held in memory, since fetching a few
dozen rows takes longer than finding them. Filters are not stored: they are applied from the open case.
"""

import hashlib
import math
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from explorer.errors import WorkspaceError
from explorer.model import Progress, unwatched
from explorer.storage import make_private
from .corpus import Wording
from .embedder import Embedder
from .vector_table import ROWS_AT_ONCE, VectorTable, labels_of, without_labels

INDEX_VERSION = 5
EXACT_UP_TO = 20_000
"""Up to this many wordings are compared one by one, in memory. That is exact, and as fast as the index."""

_PROBES = 24
_MOST_FETCHED = 20_000
_DAMAGE = (RuntimeError, TypeError, ValueError, OSError, EOFError)


class Nearest(NamedTuple):
    """Some wordings, nearest first."""

    numbers: np.ndarray
    similarities: np.ndarray
    text_vectors: np.ndarray
    """Of their texts, without their labels."""


class Scope:
    """The wordings that a search may return, and their decisions."""

    def __init__(self, rows: np.ndarray, counts: np.ndarray) -> None:
        """`rows` are grouped by wording, and then in recording order. Each wording has `counts` of them."""
        self.rows = rows
        self.starts = np.concatenate([[0], np.cumsum(counts)])
        self.admitted = counts > 0
        self.numbers = np.flatnonzero(counts)
        self.vectors: np.ndarray | None = None
        """In 32 bits, once it has been searched, if it is a small part of a large case."""

    def rows_of(self, number: int) -> np.ndarray:
        return self.rows[self.starts[number] : self.starts[number + 1]]


class _Rows(NamedTuple):
    """One version of the table, and where the case's wordings are in it."""

    table: Any
    total: int
    ids: np.ndarray
    """In order."""
    numbers: np.ndarray


class PrecedentIndex:
    def __init__(
        self, home: Path, wordings: Sequence[Wording], embedder: Embedder, progress: Progress
    ) -> None:
        """Open the index of these wordings, building what is missing. `progress` counts texts embedded."""
        self._wordings, self._embedder = wordings, embedder
        model = hashlib.sha256(embedder.identity.encode(errors="surrogatepass")).hexdigest()[:32]
        self._folder = home / "cache" / "index" / f"v{INDEX_VERSION}" / model
        self.rebuilt = False
        """Whether it was found damaged."""
        self._open(progress)

    def _open(self, progress: Progress = unwatched, *, afresh: bool = False) -> None:
        try:
            make_private(self._folder.parent)
            with FileLock(self._folder.with_suffix(".lock")):
                if not afresh:
                    with suppress(*_DAMAGE):
                        return self._read(progress)
                self.rebuilt = True
                shutil.rmtree(self._folder, ignore_errors=True)
                return self._read(progress)
        except _DAMAGE as error:
            raise WorkspaceError(
                f"The search index in {self._folder} cannot be written ({error}). "
                "Free some space, or set EXPLORER_HOME to a folder that you can write to."
            ) from None

    def _read(self, progress: Progress) -> None:
        stored, large = VectorTable(self._folder), len(self._wordings) > EXACT_UP_TO
        stored.add(self._wordings, self._embedder, progress)
        stored.tidy(indexed_within=EXACT_UP_TO // 10 if large else None)
        row_ids, labels = stored.row_ids(self._wordings), labels_of(self._wordings)
        self._vectors, self.clipped = stored.read(row_ids, np.float16 if large else np.float32)
        self._labels = stored.by_text(labels)
        self._labels[""] = np.zeros(self._vectors.shape[1], np.float32)
        self._seals, order = stored.seals, np.argsort(row_ids)
        self.rows = _Rows(stored.table, stored.table.count_rows(), row_ids[order], order)

    def check(self) -> None:
        """Before a search. A large case goes back to the files, which may have changed meanwhile."""
        if len(self._wordings) > EXACT_UP_TO and not self._seals.untouched():
            self._open()

    def nearest(self, query: np.ndarray, count: int, scope: Scope, certain: np.ndarray) -> Nearest:
        """The `count` wordings in scope nearest to the query. The `certain` ones are never missed."""
        # Another case may have had the table rewritten, so it is opened again before it is taken for damaged.
        for afresh in (False, True):
            try:
                return self._nearest(query, count, scope, certain)
            except _DAMAGE:
                self._open(afresh=afresh)
        return self._nearest(query, count, scope, certain)

    def _nearest(self, query: np.ndarray, count: int, scope: Scope, certain: np.ndarray) -> Nearest:
        numbers, certain = scope.numbers, certain[scope.admitted[certain]]
        if len(self._wordings) <= EXACT_UP_TO:
            scores = (self._vectors @ query)[numbers]
        elif len(numbers) <= EXACT_UP_TO:
            if scope.vectors is None:
                scope.vectors = self._vectors[numbers].astype(np.float32)
            scores = scope.vectors @ query
        else:
            found = self._probe(query, count, scope)
            numbers = numbers if found is None else np.union1d(found, certain)
            blocks = np.split(numbers, range(ROWS_AT_ONCE, len(numbers), ROWS_AT_ONCE))
            scores = np.concatenate([self._vectors[block].astype(np.float32) @ query for block in blocks])
        scores[np.searchsorted(numbers, certain)] = np.inf
        best = _highest(scores, count)
        labels = np.array([self._labels[self._wordings[number].label] for number in numbers[best].tolist()])
        return Nearest(
            numbers[best], np.minimum(scores[best], 1), without_labels(self._vectors[numbers[best]], labels)
        )

    def _probe(self, query: np.ndarray, count: int, scope: Scope) -> np.ndarray | None:
        """Looks ever wider until enough neighbours are in scope. None if those in scope are all far away."""
        rows = self.rows
        width = rows.total / len(scope.numbers)
        while (fetched := math.ceil(count * (2 * width - 1))) <= _MOST_FETCHED:
            search = (
                rows.table.search(query, vector_column_name="vector")
                .distance_type("dot")
                .nprobes(math.ceil(_PROBES * width))
            )
            ids = (
                search.select(["_distance"]).with_row_id(True).limit(fetched).to_arrow()["_rowid"].to_numpy()
            )
            places = np.searchsorted(rows.ids, ids) % len(rows.ids)
            found = rows.numbers[places[rows.ids[places] == ids]]
            passing: np.ndarray = found[scope.admitted[found]]
            if len(passing) >= count:
                return passing[:count]
            width *= 4
        return None


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, highest first and ties in order."""
    places = np.arange(len(scores))
    if len(scores) > count:
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")[:count]]
