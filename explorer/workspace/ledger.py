"""The review of one source: an append-only SQLite file, in which each entry is chained to one before it.

Whoever uses one is inside a transaction on the workspace, so that no join replaces it meanwhile.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec import structs

from explorer.review.entries import Act, Entry, Review, breaks_in
from explorer.review.recognition import ReviewedRecord
from explorer.statements import stated
from explorer.storage import Schema, transaction
from .database import Workspace

LEDGER_VERSION = 2
_SCHEMA = Schema(
    "The review ledger",
    LEDGER_VERSION,
    """CREATE TABLE entries (number INTEGER PRIMARY KEY, version TEXT NOT NULL, entry TEXT NOT NULL,
    seen TEXT NOT NULL);

    CREATE TRIGGER no_update BEFORE UPDATE ON entries
    BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;

    CREATE TRIGGER no_delete BEFORE DELETE ON entries
    BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;""",
)


class Row(NamedTuple):
    """An entry as it is stored. One that cannot be read is still carried along."""

    version: str
    entry: bytes
    seen: bytes

    def decoded(self) -> Entry | None:
        try:
            entry = msgspec.json.decode(self.entry, type=Entry)
            seen = msgspec.json.decode(self.seen, type=tuple[ReviewedRecord, ...])
        except (ValueError, TypeError):
            return None
        sealed = structs.astuple(entry)[: Entry.__struct_fields__.index("serial")]
        return structs.replace(Entry(*sealed), version=self.version, seen=seen)


class Ledger:
    def __init__(self, workspace: Workspace, source: str) -> None:
        self._workspace, self._source = workspace, source
        self.name = f"ledgers/{source}.sqlite"
        self.path = workspace.home / self.name

    def rows(self) -> dict[int, Row]:
        if not self.path.exists():
            return {}
        with transaction(self.path, _SCHEMA, writing=False) as database:
            query = "SELECT rowid, version, CAST(entry AS BLOB), CAST(seen AS BLOB) FROM entries ORDER BY 1"
            return {number: Row(*row) for number, *row in database.execute(query)}

    def extend(self, rows: Iterable[Row]) -> int:
        """Gives the number of the last."""
        with transaction(self.path, _SCHEMA, writing=True) as database:
            statement = "INSERT INTO entries VALUES (NULL, ?, CAST(? AS TEXT), CAST(? AS TEXT))"
            database.executemany(statement, rows)
            return int(database.execute("SELECT last_insert_rowid()").fetchone()[0])

    def append(
        self,
        version: str,
        reviewer: str,
        act: Act,
        seen: Sequence[ReviewedRecord],
        is_signed_in: bool = False,
    ) -> Entry:
        """It returns once the entry is on disk."""
        chain = (row.decoded() for row in reversed(self.rows().values()) if row.version == version)
        last = next(filter(None, chain), None)
        number, previous = (last.number + 1, last.hash) if last else (1, version)
        entry = Entry(
            number,
            datetime.now(UTC),
            reviewer,
            act,
            previous,
            "",
            LEDGER_VERSION,
            is_signed_in,
            seen=tuple(seen),
        )
        entry = structs.replace(entry, hash=entry.due_hash())
        row = Row(version, msgspec.json.encode(structs.replace(entry, seen=())), msgspec.json.encode(seen))
        return structs.replace(entry, serial=self.extend([row]), version=version)

    def read(self) -> Review:
        """Every entry, checked afresh."""
        versions = set(self._workspace.column("SELECT digest FROM versions WHERE source = ?", self._source))
        rows, entries, breaks = self.rows(), [], []
        for serial, row in rows.items():
            if entry := row.decoded():
                # A retraction stays with the entry that it takes back, though its own version was parted.
                entries.append(structs.replace(entry, serial=serial, after_gap=row.version not in versions))
            else:
                breaks.append(stated("entry_unreadable", number=serial))
            if serial > 1 and serial - 1 not in rows:
                breaks.append(stated("entry_missing", number=serial - 1))
        return Review(tuple(entries), (*breaks, *breaks_in(entries)))
