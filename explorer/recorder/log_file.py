"""A log that several processes append to: its lock, its chain, and each graph's choices so far."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from explorer.errors import InputError
from explorer.inputs import Item, Keys, scalar_text, scan
from explorer.records.hashes.record_chain import CHAIN_VERSION, ChainLink, link_of, seal
from explorer.records.record import StateHash

_KEYS = Keys(["node_id", "graph_id", "decision"])
_LOCK_SECONDS = 10

# The log itself is locked, so that no lock file lies beside it and a killed writer leaves nothing behind.
if sys.platform == "win32":
    import msvcrt

    def _try_lock(log: BinaryIO) -> None:
        # Windows locks also stop readers, so this one is on a byte far past the end.
        log.seek(2**31 - 2)
        msvcrt.locking(log.fileno(), msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _try_lock(log: BinaryIO) -> None:
        fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)


@dataclass
class GraphState:
    choices: dict[str, Any] = field(default_factory=dict)
    running: StateHash = field(default_factory=StateHash)


class LogFile:
    """Each line is read once: an append reads only what other writers have added since the last one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._forget()

    def _forget(self) -> None:
        self._graphs: dict[str, GraphState] = {}
        self._head: ChainLink | None = None
        self._offset = 0
        self._tail = b""

    def graph(self, graph_id: str | None) -> GraphState:
        return self._graphs.setdefault(graph_id or self.path.stem, GraphState())

    @contextmanager
    def locked(self) -> Iterator[BinaryIO]:
        """The log, held against other writers and read up to its end."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as log:
            deadline = time.monotonic() + _LOCK_SECONDS
            while True:
                try:
                    _try_lock(log)
                    break
                except (BlockingIOError, PermissionError):
                    if time.monotonic() > deadline:
                        raise TimeoutError(
                            f"another writer has held it for {_LOCK_SECONDS} seconds"
                        ) from None
                    time.sleep(0.002)
            self._catch_up(log)
            yield log

    def append(self, log: BinaryIO, line: dict[str, Any]) -> dict[str, Any]:
        """Seal the line and write it. `log` comes from `locked`."""
        if self._head and self._head.version > CHAIN_VERSION:
            raise InputError("its chain is from a newer release; upgrade Decision Explorer")
        sealed = seal(line, self._head)
        # After a crash the last line may be unfinished, and must not swallow this one.
        gap = b"" if self._tail[-1:] in (b"", b"\n") else b"\n"
        log.write(gap + json.dumps(sealed).encode() + b"\n")
        log.flush()
        self._catch_up(log)
        return sealed

    def _catch_up(self, log: BinaryIO) -> None:
        size = os.fstat(log.fileno()).st_size
        log.seek(self._offset - len(self._tail))
        if size < self._offset or log.read(len(self._tail)) != self._tail:
            # The log was rotated or replaced.
            self._forget()
            log.seek(0)
        added = log.read(size - self._offset)
        if not self._offset and b"\0" in added[:4096]:
            raise InputError("it is not UTF-8 text; record into another file")
        for item in scan(added.decode(errors="replace")):
            if isinstance(item, Item) and isinstance(item.value, dict):
                self._note(item.exact_value)
        self._offset += len(added)
        self._tail = (self._tail + added[-200:])[-200:]

    def _note(self, line: dict[str, Any]) -> None:
        self._head = link_of(line) or self._head
        keys = _KEYS.respell(line)
        if (node := scalar_text(keys.get("node_id"))) is not None and "decision" in keys:
            graph = self.graph(scalar_text(keys.get("graph_id")))
            if node not in graph.choices:
                graph.choices[node] = keys["decision"]
                graph.running.append(keys["decision"])
