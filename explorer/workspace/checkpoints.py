"""The checkpoint that a case is verified against in the app, until a reviewer says otherwise.

checkpoints/<source>.json   a copy of it, as it was uploaded
"""

import hashlib
import threading
from collections.abc import Sequence

from cachetools import LRUCache, cached

from explorer.inputs.files import read_file
from explorer.integrity.checkpoint import Checkpoint, parse_checkpoint
from explorer.limits import LIMITS
from .store import Workspace

_checkpoints: LRUCache[bytes, Checkpoint] = LRUCache(LIMITS.cases_in_memory)


@cached(_checkpoints, key=lambda name, data: hashlib.sha256(data).digest(), lock=threading.Lock())
def _parsed(name: str, data: bytes) -> Checkpoint:
    return parse_checkpoint(name, data)


class KeptCheckpoint:
    def __init__(self, workspace: Workspace, places: Sequence[str]) -> None:
        """The first of `places` is the case's own, and the others are those of its earlier versions."""
        self._workspace, self._name = workspace, f"checkpoints/{places[0]}.json"
        self._paths = [workspace.home / "checkpoints" / f"{place}.json" for place in places]

    def read(self) -> Checkpoint | None:
        return next((_parsed(str(path), read_file(path)) for path in self._paths if path.exists()), None)

    def keep(self, checkpoint: Checkpoint) -> None:
        self._workspace.write(self._name, checkpoint.as_bytes())

    def drop(self) -> None:
        for path in self._paths:
            path.unlink(missing_ok=True)
