"""The checkpoint that a case is verified against in the app, until a reviewer says otherwise.

checkpoints/<source>.json   a copy of it, as it was uploaded
"""

import hashlib
import threading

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
    def __init__(self, workspace: Workspace, source: str) -> None:
        self._workspace, self._name = workspace, f"checkpoints/{source}.json"
        self._path = workspace.home / self._name

    def read(self) -> Checkpoint | None:
        return _parsed(str(self._path), read_file(self._path)) if self._path.exists() else None

    def keep(self, checkpoint: Checkpoint) -> None:
        self._workspace.write(self._name, checkpoint.as_bytes())

    def drop(self) -> None:
        self._path.unlink(missing_ok=True)
