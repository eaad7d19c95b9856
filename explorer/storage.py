"""Writing a file whole or not at all, and opening an SQLite file with a message for each failure."""

import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from explorer.errors import WorkspaceError, too_new
from explorer.phrases import clip


def write_whole(path: Path, data: bytes, *, replacing: bool = True) -> None:
    """Without `replacing`, a name that is taken, or that another writer is taking, is a FileExistsError."""
    # Readers pass over names that start like this.
    draft = path.with_name(f"._{uuid.uuid4().hex if replacing else path.name}.tmp")
    file = draft.open("xb")
    try:
        with file:
            if not replacing and path.exists():
                raise FileExistsError(path)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


_WAIT_SECONDS = 120


_CIRCUMSTANCES = ("BUSY", "LOCKED", "READONLY", "IOERR", "FULL", "CANTOPEN", "PERM")
"""SQLite's errors that are about the machine. Any other is about the file."""


@contextmanager
def connected(path: Path, name: str, if_damaged: str) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            yield database
    # SQLite quotes a damaged schema in its message, which Python then fails to decode.
    except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
        code, cause = getattr(error, "sqlite_errorname", ""), clip(str(error), 200)
        if isinstance(error, OSError) or any(word in code for word in _CIRCUMSTANCES):
            raise WorkspaceError(
                f"{name} {path} cannot be used ({cause}). Nothing was added to it. Check the folder's space "
                "and permissions, or set EXPLORER_HOME to a folder that you can write to."
            ) from None
        raise WorkspaceError(f"{name} {path} is damaged ({cause}). {if_damaged}") from None


def prepare(database: sqlite3.Connection, path: Path, version: int, tables: str) -> None:
    """Refuse a database of a later version, and give a new one its tables."""
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > version:
        raise too_new(path)
    if not found:
        database.executescript(f"BEGIN IMMEDIATE; {tables}; PRAGMA user_version = {version}; COMMIT;")
