"""What a reviewer waits for on a real server: the first search, and a step in time."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import cases
from benchmarks.measuring import Row
from explorer.analysis.case_masks import masker_for
from explorer.search.embedder import DEFAULT_MODEL, embedder_for
from explorer.server.served import Served

serving: Any = import_module("tests.server.process").serving
Tab: Any = import_module("tests.server.wire").Tab

_BY_KEYWORD = "These results come from keyword search"
_STOCK = f"""
from sentence_transformers import SentenceTransformer
SentenceTransformer({DEFAULT_MODEL!r}, local_files_only=True).encode("a broken espresso machine")
"""
_BETWEEN_CLICKS = 0.2
_QUESTION = "The espresso machine of order {} came with a broken tank. May it be refunded?"


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _first_search(home: Path, size: int) -> Iterator[Row]:
    embedder_for(DEFAULT_MODEL)  # Downloads it, if need be.
    stock = partial(subprocess.run, [sys.executable, "-c", _STOCK], check=True, capture_output=True)
    theirs, nodes = min(_seconds(stock) for _ in range(2)), cycle(("refund", "risk", "cover"))
    asked = ({"node_id": f"n{n}", "question": _QUESTION.format(n), "decision": "yes"} for n in range(size))
    (log := home / "questions.jsonl").write_text("\n".join(map(json.dumps, asked)))
    with serving(home, log) as server, Tab(server.url) as searcher, Tab(server.url) as other:

        def click() -> float:
            time.sleep(_BETWEEN_CLICKS)
            place = {"case": "demo-refunds", "graph": "order-1061", "node": next(nodes)}
            return _seconds(partial(other.visit, "explore", **place))

        idle = median(click() for _ in range(15))
        searcher.visit("precedents")
        search = partial(searcher.visit, "precedents", q="broken espresso machine")
        start = time.perf_counter()
        first, keywords = search(), time.perf_counter() - start
        loading, indexing = [click()], list[float]()
        while _BY_KEYWORD in (page := search()):
            (indexing if "Indexing" in page else loading).extend(click() for _ in range(2))
        meaning = time.perf_counter() - start
    yield (
        f"First search of {size:,} decisions on a fresh server, model on disk",
        f"{theirs:.1f} s, importing sentence-transformers and loading the model",
        f"keyword hits in {keywords:.2f} s, {keywords / theirs:.2f}×; by meaning after {meaning:.1f} s",
        "≤ 0.1×, and labelled",
        _BY_KEYWORD in first and "espresso" in first and keywords <= theirs / 10,
    )
    for doing, busy in (("the model and LanceDB load", loading), ("the index is built", indexing)):
        if busy:
            usual = median(busy)
            yield (
                f"A click while {doing}",
                f"{idle * 1000:.0f} ms, before that",
                f"{usual * 1000:.0f} ms, {usual / idle:.2f}×; at worst {max(busy) * 1000:.0f} ms",
                "≤ 1.5×",
                usual <= 1.5 * idle,
            )


def _steps(home: Path, size: int) -> Iterator[Row]:
    def step(tab: Any, **case: str) -> float:
        days = (f"2026-03-{day:02}T12:00:00Z" for day in range(1, 16))
        return median(_seconds(partial(tab.visit, "timeline", at=day, **case)) for day in days)

    log = cases.write_records(home / "log.jsonl", cases.many_small, size)
    with serving(home, log) as server, Tab(server.url) as large, Tab(server.url) as demo:
        theirs = step(demo, case="demo-refunds")
        # A page that has nothing to show of records, and so only opens them.
        large.visit("runs")
        first = _seconds(partial(large.visit, "timeline"))
        ours = step(large)
    opening = _seconds(lambda: masker_for(Served((str(log),)).latest.case, "secrets"))
    yield (
        f"First step on the Timeline of {size:,} decisions",
        f"{opening:.2f} s, opening the case",
        f"{first:.2f} s, {first / opening:.2f}×",
        "≤ 1×",
        first <= opening,
    )
    yield (
        f"A step on the Timeline of {size:,} decisions, the whole case",
        f"{theirs * 1000:.0f} ms, on a demo case",
        f"{ours * 1000:.0f} ms, {ours / theirs:.2f}×",
        "≤ 1.5×",
        ours <= 1.5 * theirs,
    )


def rows(quick: bool) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        yield from _first_search(Path(folder), 200 if quick else 5_000)
        yield from _steps(Path(folder), 2_000 if quick else 200_000)
