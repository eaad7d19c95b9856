"""The runs of a large case that are in memory, within a budget."""

import threading
from typing import Any

from cachetools import LRUCache

from explorer.limits import LIMITS


class BuiltRuns:
    def __init__(self) -> None:
        room = LIMITS.runs_built_bytes
        # Two fit whatever their size, so that a comparison does not build each in turn.
        self._kept = LRUCache[object, tuple[int, Any]](room, lambda entry: min(entry[0], room // 2))
        self._lock = threading.Lock()
        self._in_use = threading.local()

    def keep(self, runs: Any, size: int) -> None:
        """What a thread is working on stays, whatever the other threads build meanwhile."""
        if getattr(self._in_use, "runs", None) is not runs:
            self._in_use.runs = runs
            with self._lock:
                self._kept[id(runs)] = size, runs
