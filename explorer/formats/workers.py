"""Doing the same work on many batches of files, on every core."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from typing import TypeVar

import loky

from explorer.errors import LimitError
from .bulk import collector_paused, set_aside

T = TypeVar("T")
R = TypeVar("R")


def batches(items: Iterable[T], size_of: Callable[[T], int], room: int) -> Iterator[list[T]]:
    """In order, each as many as fit, and at least one."""
    batch: list[T] = []
    filled = 0
    for item in items:
        size = size_of(item)
        if batch and filled + size > room:
            yield batch
            batch, filled = [], 0
        batch.append(item)
        filled += size
    if batch:
        yield batch


def cores() -> int:
    """As many as this process may use, also in a container."""
    if multiprocessing.current_process().daemon:
        # Such a process may start none.
        return 1
    return int(loky.cpu_count())


def is_worth_sharing(tasks: int) -> bool:
    """A few tasks are done sooner than a process is started."""
    return tasks > 3 and cores() > 1


def on_every_core(work: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
    """The results in order."""
    workers = min(cores(), len(tasks))
    pending: deque[Future[R]] = deque()
    with _executor(workers) as executor:
        try:
            for task in tasks:
                pending.append(executor.submit(_tidily, work, task))
                if len(pending) > 4 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenExecutor:
            raise LimitError(
                "A process that was reading the files was ended, most likely for lack of memory. "
                "Allow more memory, or set LOKY_MAX_CPU_COUNT to fewer cores."
            ) from None
        finally:
            for future in pending:
                future.cancel()


def _executor(workers: int) -> Executor:
    """A fork starts at once, and is safe only without threads. loky does not run the main script again."""
    if sys.platform == "linux" and threading.active_count() == 1:
        return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _begin)
    executor: Executor = loky.ProcessPoolExecutor(workers, initializer=_begin)
    return executor


def _begin() -> None:
    """Ctrl-C is for the parent, and a worker ends with that."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_aside()
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _tidily(work: Callable[[T], R], task: T) -> R:
    with collector_paused():
        return work(task)
