"""Precedent search beside its baselines, on Banking77 (PolyAI, CC BY 4.0) from EXPLORER_CORPUS.

The 100,000 distinct decisions are made by joining two different short training messages, drawn at random.
The model embeds every one of them, so no vector is a noisy copy of another. That takes minutes, so they stay
in the product's own cache, in a temporary folder that later runs find again.
"""

import csv
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import TypeVar

import numpy as np

from benchmarks.measuring import Row
from explorer.formats.loader import read_case
from explorer.inputs import InputFile
from explorer.model import Case
from explorer.search.corpus import Filters
from explorer.search.embedder import Embedder, embedder_for, model_name
from explorer.search.precedents import PrecedentSearch, meaning_index

Labelled = list[tuple[str, str]]
Result = TypeVar("Result")

CACHE = Path(tempfile.gettempdir()) / "decision-explorer-benchmarks"


def rows(quick: bool) -> Iterator[Row]:
    """A quick run takes a part of each input, so it only shows that the benchmark works."""
    yield _scaling(2_000 if quick else 20_000)
    folder = Path(os.environ.get("EXPLORER_CORPUS", "")) / "banking77"
    if not (folder / "train.csv").is_file():
        print("Search speed and accuracy are left out: EXPLORER_CORPUS has no banking77.", file=sys.stderr)
        return
    train, test = _read(folder / "train.csv"), _read(folder / "test.csv")
    yield _one_query(
        _pairs(train, 2_000 if quick else 100_000), [text for text, _ in test[:: 100 if quick else 10]]
    )
    yield from _building_and_accuracy(train[::10] if quick else train, test[::10] if quick else test)


def _read(path: Path) -> Labelled:
    with path.open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["category"]) for row in csv.DictReader(file)]


def _pairs(train: Labelled, size: int) -> Labelled:
    short = [row for row in train if len(row[0].split()) <= 10]
    draw = random.Random(0)
    made: dict[str, str] = {}
    while len(made) < size:
        (first, label), (second, _) = draw.sample(short, 2)
        made[" ".join(f"{first} {second}".split())] = label
    return list(made.items())


def _case(decisions: Labelled) -> Case:
    records = (
        {"node_id": f"n{n}", "question": text, "decision": label} for n, (text, label) in enumerate(decisions)
    )
    return read_case([InputFile("log.jsonl", "\n".join(map(json.dumps, records)).encode())])


def _timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def _silently(done: int, total: int) -> None:
    pass


def _scaling(size: int) -> Row:
    def seconds(size: int, home: Path) -> float:
        case = _case([(f"May order {n % 500} be refunded?", ("yes", "no")[n % 7 == 0]) for n in range(size)])
        start = time.perf_counter()
        for keyword in (False, True):
            PrecedentSearch(case, home, keyword=keyword).find(["refund"], 5, Filters(choice="no"))
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        seconds(size, Path(folder))
        small, large = (min(seconds(each, Path(folder)) for _ in range(3)) for each in (size, 10 * size))
    return (
        "First search by meaning and by keyword, ten times the decisions (500 wordings, already embedded)",
        f"{small:.2f} s for {size:,}",
        f"{large:.2f} s for {10 * size:,}: {large / small:.1f} times",
        "at most 13 times",
        large <= 13 * small,
    )


def _one_query(decisions: Labelled, queries: list[str]) -> Row:
    def progress(done: int, total: int) -> None:
        print(f"Embedding once: {done:,} of {total:,}", end="\n" if done == total else "\r", file=sys.stderr)

    case, embedder = _case(decisions), embedder_for(model_name())
    meaning = meaning_index(case, CACHE, embedder, progress)
    search = PrecedentSearch(case, CACHE)

    rows = meaning.index.rows
    number_of = dict(zip(rows.ids.tolist(), rows.numbers.tolist(), strict=True))

    def scan(vector: np.ndarray) -> list[int | None]:
        flat = rows.table.search(vector, vector_column_name="vector").bypass_vector_index()
        found = flat.distance_type("dot").select(["_distance"]).with_row_id(True).limit(10).to_arrow()
        return list(map(number_of.get, found["_rowid"].to_pylist()))

    vectors, _ = embedder.embed(queries, queries=True)
    scans = [_timed(partial(scan, vector)) for vector in vectors]
    ranks = [
        _timed(partial(meaning.rank, *each, 10, Filters())) for each in zip(queries, vectors, strict=True)
    ]
    whole = median(_timed(partial(search.find, [query], 10, Filters()))[0] for query in queries)
    flat, ours = (median(seconds for seconds, _ in runs) for runs in (scans, ranks))
    # Every decision is distinct, so the number of its wording is its row.
    recall = fmean(
        len({match.row for match in found} & set(true)) / 10
        for (_, true), (_, found) in zip(scans, ranks, strict=True)
    )
    return (
        f"One precedent query over {len(decisions):,} distinct decisions, from its vector",
        f"{flat * 1000:.1f} ms, a flat LanceDB scan",
        f"{ours * 1000:.1f} ms: {flat / ours:.1f} times faster, "
        f"recall at 10 {recall:.3f} ({whole * 1000:.1f} ms from its text)",
        "8 times faster, recall at 10 at least 0.95",
        flat >= 8 * ours and recall >= 0.95,
    )


class _Stock(Embedder):
    """sentence-transformers as it comes. It embeds a text once, so it can be timed apart from the index."""

    def __init__(self) -> None:
        from sentence_transformers import SentenceTransformer

        self.identity = "stock"
        self._stock = SentenceTransformer(model_name(), local_files_only=True)
        self._vectors: dict[str, np.ndarray] = {}

    def embed(self, texts: Sequence[str], *, queries: bool = False) -> tuple[np.ndarray, np.ndarray]:
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, self._stock.encode(new), strict=True))
        return np.array([self._vectors[text] for text in texts]), np.zeros(len(texts), bool)


def _building_and_accuracy(train: Labelled, test: Labelled) -> Iterator[Row]:
    case, stock = _case(train), _Stock()
    queries = [" ".join(text.split()) for text, _ in test]

    def share_right(firsts: Sequence[int]) -> float:
        return fmean(train[row][1] == label for row, (_, label) in zip(firsts, test, strict=True))

    query_vectors, _ = stock.embed(queries)
    encoding, (vectors, _) = _timed(lambda: stock.embed([text for text, _ in train]))
    plain = share_right((query_vectors @ vectors.T).argmax(axis=1).tolist())
    with tempfile.TemporaryDirectory() as folder:
        building, ours = _timed(
            lambda: meaning_index(case, Path(folder), embedder_for(model_name()), _silently)
        )
        found = ours.find(queries, 5, Filters())
        found_by_stock = meaning_index(case, Path(folder), stock, _silently).find(queries, 1, Filters())
    top, top_by_stock = (
        share_right([matches[0].row for matches in each]) for each in (found, found_by_stock)
    )
    yield (
        f"Building the index of {len(train):,} decisions",
        f"{encoding:.1f} s, stock encode alone; top-1 {top_by_stock:.4f} with its vectors",
        f"{building:.1f} s, {building / encoding:.2f}×; top-1 {top:.4f}",
        "≤ 1.1×, with no fewer first hits right",
        building <= 1.1 * encoding and top >= top_by_stock,
    )
    yield (
        f"First hit right on Banking77, {len(test):,} queries",
        f"{plain:.4f}, the nearest question alone",
        f"{top:.4f}",
        "at least 0.94",
        top >= 0.94,
    )
