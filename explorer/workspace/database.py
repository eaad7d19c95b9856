"""The workspace: a folder that only its owner can read.

workspace.sqlite          sources, their versions, and all that belongs to those
ledgers/<source>.sqlite   the review of each source
cache/                    whatever can be worked out again
"""

import shutil
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from explorer.errors import WorkspaceError
from explorer.formats.result_cache import DiskCache
from explorer.storage import Schema, transaction

T = TypeVar("T")
_SCHEMA = Schema("The workspace", 1, files(__package__).joinpath("schema.sql").read_text(encoding="utf-8"))


def packed(value: object) -> bytes:
    return zlib.compress(msgspec.json.encode(value), 1)


class Workspace:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.path = home / "workspace.sqlite"
        self.disk_cache = DiskCache(home / "cache" / "parsed.sqlite")
        self._thread = threading.local()

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[sqlite3.Connection]:
        """One that is begun inside another is part of it."""
        if current := getattr(self._thread, "database", None):
            yield current
            return
        if writing and not self.path.exists():
            with suppress(OSError):
                self.home.chmod(0o700)
        with transaction(self.path, _SCHEMA, writing=writing) as database:
            self._thread.database = database
            try:
                yield database
            finally:
                self._thread.database = None

    def rows(self, query: str, *values: object) -> list[Any]:
        """Reading never creates a workspace."""
        if not self.path.exists():
            return []
        with self.transaction(writing=False) as database:
            return database.execute(query, values).fetchall()

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def value(self, query: str, *values: object) -> Any:
        return next(iter(self.column(query, *values)), None)

    def run(self, statement: str, *values: object) -> None:
        with self.transaction() as database:
            database.execute(statement, values)

    def unpacked(self, data: bytes, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(zlib.decompress(data), type=shape)
        except (msgspec.DecodeError, zlib.error, TypeError) as error:
            raise WorkspaceError(f"{self.path} is damaged ({error}). Restore it from a backup.") from None

    def sweep(self) -> None:
        """Delete what a change has left to be deleted, whether that change has just ended or was killed."""
        if not self.rows("SELECT 1 FROM leftovers"):
            return
        with self.transaction() as database:
            names = self.column("SELECT path FROM leftovers")
            for path in (self.home / name for name in names):
                if path.is_dir():
                    shutil.rmtree(path)
                for ending in ("", "-journal", "-wal", "-shm"):
                    Path(f"{path}{ending}").unlink(missing_ok=True)
            if "cache" in names:
                # A deletion. SQLite zeroes deleted rows, but not the copies that it left in moving them.
                database.executescript("VACUUM; BEGIN IMMEDIATE")
            database.executemany("DELETE FROM leftovers WHERE path = ?", zip(names))
