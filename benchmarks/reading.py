"""Opening large files: time against `json.loads`, and memory against the file's size."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import cases, other_formats
from benchmarks.measuring import Row, apart, cost
from explorer import assess_exposure, explain, extract_decisions, load, summarise

MB = 2**20


def _size(path: Path) -> str:
    return f"{path.stat().st_size / MB:.0f} MB"


def rows(quick: bool) -> Iterator[Row]:
    scale = 100 if quick else 1
    with TemporaryDirectory() as folder:
        path = Path(folder, "case")
        for name, shape in cases.SHAPES.items():
            cases.write_records(path, shape, 200_000 // scale)
            theirs = cost(lambda _: [json.loads(line) for line in path.open()]).seconds
            ours = cost(lambda _: summarise(load(path))).seconds
            work = f"Open, validate and index {200_000 // scale:,} records ({_size(path)}), {name}"
            yield work, f"{theirs:.2f} s", f"{ours:.2f} s, {ours / theirs:.2f}×", "≤ 1×", ours <= theirs

        size = cases.write_records(path, cases.many_small, 1_000_000 // scale).stat().st_size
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
