"""What was worked out from files, kept for later. Deleting it loses nothing.

An entry is a checksum and compressed MessagePack. The checksum also covers the entry's key and the program
that wrote it, so one that is damaged, misplaced or of another release is simply not there.
"""

import hashlib
import os
import sqlite3
import sys
import threading
import time
from array import array
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from cachetools import LRUCache

from explorer.errors import WorkspaceError
from explorer.inputs.archives import zstd
from explorer.limits import LIMITS
from explorer.statements import Statement, as_fact, from_fact
from explorer.storage import Schema, transaction

_SCHEMA = Schema(
    "The cache",
    1,
    """CREATE TABLE entries (key BLOB PRIMARY KEY, used REAL NOT NULL, size INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE bodies (key BLOB PRIMARY KEY REFERENCES entries ON DELETE CASCADE, body BLOB NOT NULL)""",
)
_CHECKSUM = hashlib.sha256().digest_size
_A_DAY = 86_400
_LARGEST = 900_000_000
"""SQLite takes no value of a gigabyte."""


def packed(value: object) -> bytes | None:
    """None for what MessagePack cannot hold, such as half an emoji. That is worked out each time."""
    with suppress(UnicodeEncodeError, OverflowError, NotImplementedError, TypeError, RecursionError):
        return zstd.compress(msgspec.msgpack.encode(value, enc_hook=_stored), 1)
    return None


def unpacked(data: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(zstd.decompress(data), type=kind, dec_hook=_restored)


def _stored(value: object) -> object:
    return value.tobytes() if isinstance(value, array) else as_fact(value)


def _restored(kind: type, stored: Any) -> object:
    return from_fact(kind, stored) if kind is Statement else array("Q", stored)


class MemoryCache:
    def __init__(self) -> None:
        self._entries = LRUCache[str, bytes](LIMITS.memory_cache_bytes, len)
        self._lock = threading.Lock()

    def get(self, keys: Iterable[Any]) -> dict[Any, bytes]:
        with self._lock:
            return {key: body for key in keys if (body := self._entries.get(ascii(key)))}

    def put(self, entries: Mapping[Any, bytes]) -> bool:
        with self._lock:
            fitting = ((key, body) for key, body in entries.items() if len(body) < self._entries.maxsize)
            self._entries.update((ascii(key), body) for key, body in fitting)
        return True


class DiskCache:
    """One that cannot be read or written is passed over."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, keys: Iterable[Any]) -> dict[Any, bytes]:
        found: dict[Any, bytes] = {}
        wanted, dated = list(keys), []
        if not (wanted and self.path.exists()):
            return found
        query = "SELECT used, CAST(body AS BLOB) FROM entries JOIN bodies USING (key) WHERE key = ?"
        with self._opened(), transaction(self.path, _SCHEMA, writing=False) as database:
            for key in wanted:
                for used, entry in database.execute(query, [name := _name(key)]):
                    if entry[:_CHECKSUM] == _checksum(name, body := entry[_CHECKSUM:]):
                        found[key] = body
                        dated += [(time.time(), name)] if used < time.time() - _A_DAY else []
        if dated:
            with self._opened(), transaction(self.path, _SCHEMA, writing=True) as database:
                database.executemany("UPDATE entries SET used = ? WHERE key = ?", dated)
        return found

    def put(self, entries: Mapping[Any, bytes]) -> bool:
        """The entries used longest ago make room. False if nothing can be written."""
        room = min(LIMITS.disk_cache_bytes, _LARGEST)
        if not (fitting := {_name(key): body for key, body in entries.items() if len(body) < room}):
            return True
        with self._opened():
            with transaction(self.path, _SCHEMA, writing=True) as database:
                for name, body in fitting.items():
                    database.execute("REPLACE INTO entries VALUES (?, ?, ?)", (name, time.time(), len(body)))
                    database.execute(
                        "REPLACE INTO bodies VALUES (?, ?)", (name, _checksum(name, body) + body)
                    )
                _make_room(database)
            return True
        return False

    @contextmanager
    def _opened(self) -> Iterator[None]:
        try:
            yield
        except WorkspaceError:
            with suppress(OSError):
                self.path.unlink()


def _make_room(database: sqlite3.Connection) -> None:
    (size,) = database.execute(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    ).fetchone()
    if size > LIMITS.disk_cache_bytes:
        filled = "SELECT key, sum(size) OVER (ORDER BY used DESC, key) AS filled FROM entries"
        oldest = f"SELECT key FROM ({filled}) WHERE filled > ?"
        database.execute(f"DELETE FROM entries WHERE key IN ({oldest})", [0.8 * LIMITS.disk_cache_bytes])


def _name(key: object) -> bytes:
    return hashlib.sha256(ascii([_program(), key]).encode()).digest()


def _checksum(name: bytes, body: bytes) -> bytes:
    checksum = hashlib.sha256(name)
    checksum.update(body)
    return checksum.digest()


@cache
def _program() -> str:
    """Changes with any line of the source and with any library, so that nobody has to raise a version."""
    libraries = sorted(path.name for path in Path(msgspec.__file__).parent.parent.glob("*.dist-info"))
    digest = hashlib.sha256(ascii([sys.version, sys.byteorder, libraries]).encode())
    for folder, _, names in sorted(os.walk(Path(__file__).parent.parent)):
        for name in sorted(name for name in names if name.endswith((".py", ".toml", ".yml"))):
            digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()
