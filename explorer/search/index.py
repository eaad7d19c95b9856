"""The LanceDB index. It is a cache: deleting it loses nothing.

Each model has a folder with two kinds of table:

- `embeddings` holds one vector for each distinct text, by its hash. It grows batch by batch, so an
  interrupted build resumes, and a log that has grown embeds only its new decisions.
- `case_<digest>` holds one row a decision, with the filter columns. It is named after its content
  and marked complete only once written, so a stale or partial one is never answered from.
"""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from filelock import FileLock

from explorer.errors import WorkspaceError
from explorer.limits import LIMITS
from explorer.search.corpus import Corpus, Filters
from explorer.search.embedding import Embedder
from explorer.times import EPOCH

INDEX_VERSION = 1
_BATCH = 512
_QUERY_BATCH = 64


class PrecedentIndex:
    def __init__(
        self, home: Path, corpus: Corpus, embedder: Embedder, progress: Callable[[int, int], None]
    ) -> None:
        """Open the index of this corpus, building what is missing. `progress` counts texts embedded."""
        self._corpus = corpus
        self._embedder = embedder
        self._folder = home / "index" / f"v{INDEX_VERSION}" / _key(embedder.identity)
        try:
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder.with_suffix(".lock")):
                try:
                    self._open(progress)
                except (RuntimeError, ValueError, OSError):
                    shutil.rmtree(self._folder, ignore_errors=True)
                    self._open(progress)
        except (RuntimeError, ValueError, OSError) as error:
            raise WorkspaceError(
                f"The search index in {self._folder} cannot be written ({error}). "
                "Free some space, or set EXPLORER_HOME to a folder that you can write to."
            ) from None

    def _open(self, progress: Callable[[int, int], None]) -> None:
        database = lancedb.connect(self._folder)
        name = f"case_{self._corpus.digest}"
        complete = self._folder / f"{name}.complete"
        if not complete.exists():
            database.create_table(name, self._rows(database, progress), mode="overwrite")
        self._table = database.open_table(name)
        self.clipped: int = self._table.count_rows("clipped")
        """Decisions of which the model read only the start."""
        self._table.head(1)
        complete.touch()
        by_age = sorted(self._folder.glob("*.complete"), key=lambda marker: marker.stat().st_mtime_ns)
        for marker in by_age[: -LIMITS.indexes_kept]:
            marker.unlink()
            database.drop_table(marker.stem)

    def _rows(self, database: Any, progress: Callable[[int, int], None]) -> pa.Table:
        keys = [_key(text) for text in self._corpus.texts]
        store = database.open_table("embeddings") if (self._folder / "embeddings.lance").exists() else None
        stored = (
            set(store.search().select(["key"]).limit(None).to_arrow()["key"].to_pylist()) if store else set()
        )
        missing = [
            item for item in dict(zip(keys, self._corpus.texts, strict=True)).items() if item[0] not in stored
        ]
        missing.sort(key=lambda item: len(item[1]))
        for start in range(0, len(missing), _BATCH):
            progress(start, len(missing))
            batch_keys, texts = zip(*missing[start : start + _BATCH], strict=True)
            vectors = self._embedder.embed(texts)
            batch = pa.table(
                {
                    "key": batch_keys,
                    "vector": pa.FixedSizeListArray.from_arrays(
                        vectors.astype(np.float32).ravel(), vectors.shape[1]
                    ),
                    "clipped": self._embedder.too_long(texts),
                }
            )
            if store is None:
                store = database.create_table("embeddings", batch)
            else:
                store.add(batch)
        if missing:
            progress(len(missing), len(missing))
        assert store is not None
        embedded = store.to_arrow()
        position = {key: index for index, key in enumerate(embedded["key"].to_pylist())}
        embedded = embedded.take([position[key] for key in keys])
        nodes = [node for _, node in self._corpus.entries]
        return pa.table(
            {
                "position": range(len(nodes)),
                "vector": embedded["vector"],
                "clipped": embedded["clipped"],
                "made": pa.array(
                    [node.known_from and _microseconds(node.known_from) for node in nodes], pa.int64()
                ),
                **{
                    name: [codes[getattr(node, name)] for node in nodes]
                    for name, codes in self._corpus.codes.items()
                },
            }
        )

    def nearest(self, queries: Sequence[str], k: int, filters: Filters) -> list[list[tuple[int, float]]]:
        """For each query, the rows and cosine similarities of the best `k` that pass the filters."""
        results: list[list[tuple[int, float]]] = [[] for _ in queries]
        vectors = self._embedder.embed(queries)
        condition = self._condition(filters)
        for start in range(0, len(queries), _QUERY_BATCH):
            search = self._table.search(vectors[start : start + _QUERY_BATCH].tolist()).distance_type("dot")
            if condition:
                search = search.where(condition, prefilter=True)
            for hit in search.select(["position", "_distance"]).limit(k).to_list():
                results[start + hit.get("query_index", 0)].append(
                    (hit["position"], min(1.0, 1 - hit["_distance"]))
                )
        return [sorted(hits, key=lambda hit: (-hit[1], hit[0])) for hits in results]

    def _condition(self, filters: Filters) -> str:
        codes = self._corpus.codes
        parts = [
            f"{column} = {codes[column].get(value, -1)}"
            for column in codes
            if (value := getattr(filters, column)) is not None
        ]
        if filters.other_than_choice is not None:
            parts += [
                f"choice != {codes['choice'].get(value, -1)}" for value in (None, filters.other_than_choice)
            ]
        if filters.as_of is not None:
            parts.append(f"made <= {_microseconds(filters.as_of)}")
        if filters.exclude is not None:
            parts.append(f"position != {self._corpus.rows.get(filters.exclude, -1)}")
        if filters.among is not None:
            rows = sorted({-1, *(self._corpus.rows.get(ref, -1) for ref in filters.among)})
            parts.append(f"position IN ({', '.join(map(str, rows))})")
        return " AND ".join(parts)


def _key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)
