"""Opening one of the workspace's SQLite files, with a message for each way in which that can fail."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from explorer.errors import WorkspaceError
from explorer.phrases import clip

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
