"""Writing a file whole or not at all, and a transaction on an SQLite file with a message for each failure."""

import os
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from explorer.errors import WorkspaceError, too_new
from explorer.phrases import clip


def write_whole(path: Path, data: bytes | Iterable[bytes], *, replacing: bool = True) -> None:
    """Without `replacing`, a name that is taken, or that another writer is taking, is a FileExistsError."""
    # Readers pass over names that start like this.
    draft = path.with_name(f"._{uuid.uuid4().hex if replacing else path.name}.tmp")
    file = draft.open("xb")
    try:
        with file:
            if not replacing and path.exists():
                raise FileExistsError(path)
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def make_private(folder: Path) -> None:
    """Make the folder and any that are missing above it, for their owner alone."""
    for path in reversed([folder, *folder.parents]):
        if not path.is_dir():
            path.mkdir(mode=0o700, exist_ok=True)


_WAIT_SECONDS = 120
_CIRCUMSTANCES = ("BUSY", "LOCKED", "READONLY", "IOERR", "FULL", "CANTOPEN", "PERM")
"""SQLite's errors that are about the machine. Any other is about the file."""


class Schema(NamedTuple):
    name: str
    """What a message calls a database of this kind."""
    version: int
    statements: str = ""
    """With an empty line between them."""


@contextmanager
def transaction(path: Path, schema: Schema, *, writing: bool) -> Iterator[sqlite3.Connection]:
    """All of it is on disk when the block ends, or none. Writers take turns. Deleted rows are zeroed."""
    try:
        if writing and not path.exists():
            make_private(path.parent)
            path.touch(0o600)
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as database:
            for setting in ("synchronous = EXTRA", "foreign_keys = ON", "secure_delete = ON"):
                database.execute(f"PRAGMA {setting}")
            if not database.execute("PRAGMA page_count").fetchone()[0]:
                database.execute("PRAGMA auto_vacuum = FULL")
            # A reader makes the tables too if it is first, and SQLite lets no reader wait to become a writer.
            is_new = not database.execute("PRAGMA user_version").fetchone()[0]
            database.execute("BEGIN IMMEDIATE" if writing or is_new else "BEGIN")
            _prepare(database, path, schema)
            yield database
            database.execute("COMMIT")
    # SQLite quotes a damaged schema in its message, which Python then fails to decode.
    except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
        code, cause = getattr(error, "sqlite_errorname", ""), clip(str(error), 200)
        if isinstance(error, OSError) or any(word in code for word in _CIRCUMSTANCES):
            raise WorkspaceError(
                f"{schema.name} {path} cannot be used ({cause}). Nothing was added to it. Check the folder's "
                "space and permissions, or set EXPLORER_HOME to a folder that you can write to."
            ) from None
        raise WorkspaceError(
            f"{schema.name} {path} is damaged ({cause}). Restore it from a backup, or move it away to start "
            "anew."
        ) from None


def _prepare(database: sqlite3.Connection, path: Path, schema: Schema) -> None:
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > schema.version:
        raise too_new(path)
    if found:
        return
    if database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise sqlite3.DatabaseError("it is another database")
    for statement in (*schema.statements.split("\n\n"), f"PRAGMA user_version = {schema.version}"):
        database.execute(statement)
