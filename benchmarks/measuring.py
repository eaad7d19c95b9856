"""Measuring work in a process of its own, so that one row's memory never counts towards another's."""

import gc
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
Row = tuple[str, str, str, str, bool]
"""The work, its baseline, our figure, the target, and whether it was met."""


class Cost(NamedTuple):
    seconds: float
    peak: int
    """The most memory that the process held, in bytes."""
    growth: int
    """How far that is above what it held at the start."""


def apart(work: Callable[[], T]) -> T:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(work()))
    process.start()
    sender.close()
    result: T = receiver.recv()
    process.join()
    return result


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def cost(work: Callable[[Any], object], prepare: Callable[[], object] = lambda: None, runs: int = 3) -> Cost:
    """The fastest of a few runs of `work(prepare())`. Only `work` is timed; the memory is of both."""

    def once() -> Cost:
        before, prepared = _peak(), prepare()
        # Otherwise the first collection in `work` would go through all that `prepare` made.
        gc.collect()
        start = time.perf_counter()
        kept = work(prepared)
        seconds = time.perf_counter() - start
        del kept
        return Cost(seconds, _peak(), _peak() - before)

    return min(apart(once) for _ in range(runs))
