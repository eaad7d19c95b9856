"""The review ledger: one append-only, hash-chained SQLite file for each version of a log.

ledgers/<digest of the case>.sqlite

An entry is returned only once it is committed and on disk. Writers take turns, so the chain never forks.
"""

import sqlite3
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from explorer.errors import too_new
from explorer.review.entries import LEDGER_VERSION, Act, Entry, breaks_in
from explorer.storage import connected
from .store import Workspace

_SCHEMA = (
    "CREATE TABLE entries (number INTEGER PRIMARY KEY, hash TEXT NOT NULL, entry TEXT NOT NULL)",
    *(
        f"CREATE TRIGGER no_{verb} BEFORE {verb} ON entries "
        "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
        for verb in ("update", "delete")
    ),
    f"PRAGMA user_version = {LEDGER_VERSION}",
)


class Review(NamedTuple):
    entries: tuple[Entry, ...] = ()
    breaks: tuple[str, ...] = ()
    """Where the ledger's own chain does not hold."""


class Ledger:
    def __init__(self, workspace: Workspace, digest: str) -> None:
        self.digest = digest
        self.path = workspace.home / "ledgers" / f"{self.digest}.sqlite"

    def append(self, reviewer: str, act: Act) -> Entry:
        with self._connected() as database:
            database.execute("BEGIN IMMEDIATE")
            if self._is_new(database):
                for statement in _SCHEMA:
                    database.execute(statement)
            last = database.execute(
                "SELECT number, hash FROM entries ORDER BY number DESC LIMIT 1"
            ).fetchone()
            number, previous = last or (0, self.digest)
            now = datetime.now(UTC).replace(microsecond=0)
            entry = Entry(number + 1, now, reviewer, act, previous).sealed()
            row = entry.number, entry.hash, msgspec.json.encode(entry).decode()
            database.execute("INSERT INTO entries VALUES (?, ?, ?)", row)
            database.execute("COMMIT")
        return entry

    def read(self) -> Review:
        """Every entry, checked afresh. Reading never creates a ledger."""
        if not self.path.exists():
            return Review()
        with self._connected() as database:
            if self._is_new(database):
                return Review()
            rows = database.execute(
                "SELECT number, CAST(entry AS BLOB) FROM entries ORDER BY number"
            ).fetchall()
        entries, unreadable = [], []
        for number, text in rows:
            try:
                entry = msgspec.json.decode(text or b"", type=Entry)
                entries.append(msgspec.structs.replace(entry, carried=None))
            except ValueError as error:
                unreadable.append(f"Review entry {number} cannot be read ({error}).")
        return Review(tuple(entries), (*unreadable, *breaks_in(entries, self.digest)))

    def _is_new(self, database: sqlite3.Connection) -> bool:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
        if version > LEDGER_VERSION:
            raise too_new(self.path)
        if (
            not version
            and database.execute(
                "SELECT 1 FROM sqlite_master, pragma_user_version WHERE user_version = 0"
            ).fetchone()
        ):
            raise sqlite3.DatabaseError("it is another database")
        return not version

    def _connected(self) -> AbstractContextManager[sqlite3.Connection]:
        remedy = "Restore it from a backup, or move it away to start a new review."
        return connected(self.path, "The review ledger", remedy)
