"""Taking in the new lines of a served log, against opening it."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import cases
from benchmarks.measuring import Row
from explorer.review.entries import digest_of
from explorer.server.served import Served

_ROUNDS = 5


def rows(quick: bool) -> Iterator[Row]:
    size, more = (10_000, 10) if quick else (1_000_000, 1_000)
    with TemporaryDirectory() as folder:
        whole, log = Path(folder, "whole"), Path(folder, "log.jsonl")
        for name, shape in cases.SHAPES.items():
            with cases.write_records(whole, shape, size + _ROUNDS * more).open("rb") as lines:
                log.write_bytes(b"".join(islice(lines, size)))
                start = time.perf_counter()
                served = Served((str(log),))
                digest_of(served.latest.case)
                opening, times = time.perf_counter() - start, []
                for _ in range(_ROUNDS):
                    with log.open("ab") as file:
                        file.writelines(islice(lines, more))
                    start = time.perf_counter()
                    digest_of(served.read().case)
                    times.append(time.perf_counter() - start)
            del served
            ours, work = median(times), f"Take in {more:,} new lines of {size:,} served records, {name}"
            yield (
                work,
                f"{opening:.2f} s, opening them",
                f"{ours:.2f} s, {ours / opening:.3f}×",
                "≤ 0.1×",
                ours <= opening / 10,
            )
