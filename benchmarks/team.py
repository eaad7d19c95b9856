"""A team's folder of sessions, larger than memory: opening it, the commands and the pages."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks.measuring import Row, apart, cost
from explorer.formats.loader import files_at, read_case
from explorer.formats.memory import Memory
from explorer.server.served import Served
from explorer.workspace.database import Workspace
from tests.builders.team import write_session, write_team
from tests.server import wire
from tests.server.process import serving

_COMMANDS = {"summary": [], "runs": [], "audit": [], "export": ["--to", "jsonl", "-o", os.devnull]}
_PAGES = ("", "explore", "runs", "drift", "timeline", "precedents", "patterns", "audit")
_SETTLED = 3.1
"""Seconds after which a file's times can be trusted."""


class _Use(NamedTuple):
    seconds: float
    megabytes: float


def _watched(work: Callable[[], object], root: Callable[[], list[psutil.Process]]) -> _Use:
    """The memory is the most that some processes held together. Pages that they share count once."""
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.25):
            with suppress(psutil.Error):
                usage = (process.memory_full_info() for process in root())
                peak = max(peak, sum(getattr(memory, "pss", memory.rss) for memory in usage))

    (watcher := threading.Thread(target=watch)).start()
    start = time.perf_counter()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return _Use(time.perf_counter() - start, peak / 1e6)


def _command(folder: Path, name: str) -> _Use:
    with TemporaryDirectory() as home:
        words = [sys.executable, "-m", "explorer", name, str(folder), *_COMMANDS[name]]

        def run() -> None:
            done = subprocess.run(
                words, env=os.environ | {"EXPLORER_HOME": home}, capture_output=True, check=False
            )
            assert done.returncode < 2, done.stderr

        return _watched(run, partial(psutil.Process().children, recursive=True))


def _pages(folder: Path) -> _Use:
    with TemporaryDirectory() as home:

        def visit() -> None:
            with serving(Path(home), folder) as server, wire.Tab(server.url, patience=3_600) as tab:
                for page in _PAGES:
                    tab.visit(page)

        return _watched(visit, partial(psutil.Process().children, recursive=True))


def _opening(folder: Path, home: Path, what: str) -> Iterator[Row]:
    def parse(_: object) -> None:
        for path in folder.rglob("*.jsonl"):
            with path.open() as stream:
                for line in stream:
                    json.loads(line)

    def open_it(_: object) -> object:
        return read_case(*files_at([folder]), memory=Memory(Workspace(home).disk_cache))

    loop = cost(parse).seconds
    first = cost(open_it, partial(shutil.rmtree, home, ignore_errors=True)).seconds
    again = cost(open_it).seconds
    memory = _command(folder, "summary").megabytes
    baseline = f"{loop:.2f} s, a `json.loads` loop"
    figure = f"{first:.2f} s, {first / loop:.1f}×, in {memory:.0f} MB"
    yield f"Open {what}", baseline, figure, "≤ 2×, in 600 MB; aim 1×", first <= 2 * loop and memory <= 600
    figure = f"{again:.2f} s, {again / loop:.2f}×"
    yield "Open them again, in a new process", baseline, figure, "≤ 0.5×; aim 0.1×", again <= loop / 2


def _one_more(folder: Path, home: Path, sessions: int) -> tuple[float, float]:
    start = time.perf_counter()
    served = Served((str(folder),), disk_cache=Workspace(home).disk_cache)
    opening, times = time.perf_counter() - start, []
    for number in range(sessions, sessions + 5):
        write_session(folder, number, 40)
        start = time.perf_counter()
        assert len(served.read().case.graphs) == number + 1
        times.append(time.perf_counter() - start)
    return opening, median(times)


def rows(quick: bool) -> Iterator[Row]:
    small, large, sessions = (2e6, 4e6, 20) if quick else (350e6, 5e9, 2_000)
    with TemporaryDirectory() as made:
        for number in range(sessions):
            write_session(Path(made, "served"), number, 10 + number % 30)
        some, many = write_team(Path(made, "some"), small), write_team(Path(made, "many"), large)
        time.sleep(_SETTLED)
        yield from _opening(some, Path(made, "home"), f"{small / 1e6:,.0f} MB of sessions")
        opening, ours = apart(partial(_one_more, Path(made, "served"), Path(made, "other"), sessions))
        figure = f"{ours:.2f} s, {ours / opening:.3f}×"
        work = f"One more session in a served folder of {sessions:,}"
        yield work, f"{opening:.2f} s, opening it", figure, "≤ 0.05×", ours <= opening / 20
        uses = {f"`{name}`": partial(_command, name=name) for name in _COMMANDS}
        for name, use in (uses | {"A server, and the first visit of each page,": _pages}).items():
            before, now = use(some), use(many)
            ratio = (now.seconds / large) / (before.seconds / small)
            yield (
                f"{name} on {large / 1e6:,.0f} MB",
                f"{before.seconds:.1f} s in {before.megabytes:.0f} MB, on {small / 1e6:,.0f} MB",
                f"{now.seconds:.0f} s, {ratio:.2f}× the time a byte, in {now.megabytes:,.0f} MB",
                "≤ 1.3×, in 1 GB",
                ratio <= 1.3 and now.megabytes <= 1_000,
            )
