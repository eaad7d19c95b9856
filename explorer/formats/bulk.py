"""The one place that holds back Python's cycle collector.

Reading and analysing a large case make millions of objects and next to no cycles. The collector would scan
them over and over, which takes about half of the time.
"""

import gc
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_thresholds: list[int] = []
"""Python's own, and then that of each pause."""
_lock = threading.RLock()


def pause_collector(owner: object, objects: int = 2**30) -> Callable[[], object]:
    """It runs only after so many more objects, until `owner` is freed or the result is called."""
    with _lock:
        _thresholds.extend([objects] if _thresholds else [gc.get_threshold()[0], objects])
        gc.set_threshold(_thresholds[0] and max(_thresholds))
    return weakref.finalize(owner, _resume, objects)


def _resume(objects: int) -> None:
    with _lock:
        del _thresholds[_thresholds.index(objects, 1)]
        gc.set_threshold(_thresholds[0] and max(_thresholds) if _thresholds[1:] else _thresholds.pop())


def set_aside() -> None:
    """In a new process: what is there already is never looked at again."""
    gc.freeze()


@contextmanager
def collector_paused() -> Iterator[None]:
    """For one task of a worker, whose garbage is collected at its end."""
    gc.disable()
    try:
        yield
    finally:
        gc.collect()
