"""Opening large files: time against `json.loads`, and memory against the file's size."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cases, other_formats
from benchmarks.measuring import Row, apart, cost
from explorer import assess_exposure, explain, extract_decisions, load, summarise
from explorer.formats.loader import files_at, read_case
from explorer.formats.memory import Memory
from explorer.formats.result_cache import DiskCache

MB = 2**20


def _size(path: Path) -> str:
    return f"{path.stat().st_size / MB:.0f} MB"


def _against(work: str, baseline: float, what: str, ours: float, target: float) -> Row:
    figure = f"{ours:.2f} s, {ours / baseline:.2f}×"
    return work, f"{baseline:.2f} s, {what}", figure, f"≤ {target:g}×", ours <= target * baseline


def _opening(path: Path) -> float:
    return cost(lambda _: summarise(load(path))).seconds


def _layouts(folder: Path, size: int) -> Iterator[Row]:
    lines = cases.write_records(folder / "lines", cases.many_small, size)
    usual, other = _opening(lines), folder / "other"
    for what, write in (("as one JSON array", cases.as_array), ("with only three keys", cases.as_essentials)):
        apart(partial(write, lines, other))
        yield _against(f"Open {size:,} records {what}", usual, "as whole JSON Lines", _opening(other), 1.5)


def _small_files(folder: Path, size: int) -> Iterator[Row]:
    def command(path: Path) -> float:
        words = [sys.executable, "-m", "explorer", "summary", str(path)]
        return cost(lambda _: subprocess.run(words, check=True, capture_output=True)).seconds

    one, many = cases.write_records(folder / "one", cases.unrelated, size), folder / "many"
    many.mkdir()
    for number, line in enumerate(one.read_bytes().splitlines(keepends=True)):
        (many / f"{number}.json").write_bytes(line)
    for work, time in (("`summary` of", command), ("In a running process, open", _opening)):
        yield _against(f"{work} {size:,} files of one record", time(one), "one file of them", time(many), 3)


def _second_opening(path: Path, size: int) -> Row:
    kept = DiskCache(path.with_name("parsed"))
    first = _opening(path)

    def again(_: object) -> object:
        case = read_case(*files_at([path]), memory=Memory(kept))
        return case, summarise(case)

    cost(again, runs=1)
    work = f"Open {size:,} records a second time, in a new process"
    return _against(work, first, "without the cache", cost(again).seconds, 0.2)


def rows(quick: bool) -> Iterator[Row]:
    scale = 100 if quick else 1
    with TemporaryDirectory() as folder:
        path = Path(folder, "case")
        for name, shape in cases.SHAPES.items():
            cases.write_records(path, shape, 200_000 // scale)
            theirs = cost(lambda _: [json.loads(line) for line in path.open()]).seconds
            ours = _opening(path)
            work = f"Open, validate and index {200_000 // scale:,} records ({_size(path)}), {name}"
            yield work, f"{theirs:.2f} s", f"{ours:.2f} s, {ours / theirs:.2f}×", "≤ 1×", ours <= theirs

        yield from _layouts(Path(folder), 200_000 // scale)
        yield from _small_files(Path(folder), 20_000 // scale)

        size = cases.write_records(path, cases.many_small, 1_000_000 // scale).stat().st_size
        yield _second_opening(path, 1_000_000 // scale)
        for doing, use in (
            ("opened and explained", lambda case: explain(case, "verdict", "claim-7")),
            ("with every graph then built for `exposure`", assess_exposure),
        ):
            peak = cost(use, lambda: load(path), runs=1).peak
            work = f"Peak memory, {1_000_000 // scale:,} records {doing}"
            yield (
                work,
                f"{size / MB:.0f} MB",
                f"{peak / MB:.0f} MB, {peak / size:.1f}×",
                "≤ 4×",
                peak <= 4 * size,
            )

        apart(lambda: other_formats.otlp(path, 100_000 // scale))
        theirs = cost(lambda _: json.loads(path.read_bytes())).seconds
        ours = cost(lambda _: extract_decisions(load(path))).seconds
        work = f"Open {100_000 // scale:,} OTLP spans ({_size(path)}) and extract their decisions"
        yield work, f"{theirs:.2f} s", f"{ours:.2f} s, {ours / theirs:.1f}×", "≤ 5×", ours <= 5 * theirs
