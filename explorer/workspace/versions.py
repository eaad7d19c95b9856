"""A source is a log as it grows, and each set of bytes that it has been is a version.

versions.sqlite   the versions that were opened, the records that each is known by, and what reviewers saw

Uploads, served paths and the ingested traces are all known by their records, and never by a name.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import msgspec

from explorer.errors import WorkspaceError
from explorer.inputs.files import title_of
from explorer.model import Case, Ref
from explorer.review.entries import digest_of
from explorer.review.news import Inventory
from explorer.review.recognition import Finder, Seen, anchors_of, see
from explorer.storage import connected, prepare
from explorer.times import describe_time
from .store import Workspace

T = TypeVar("T")
VERSIONS_VERSION = 1
_TABLES = """
CREATE TABLE IF NOT EXISTS versions (number INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT UNIQUE NOT NULL,
    source TEXT NOT NULL, title TEXT NOT NULL,
    at TEXT NOT NULL, case_id TEXT, place TEXT, anchors BLOB NOT NULL, inventory BLOB);
CREATE TABLE IF NOT EXISTS kin (later TEXT, earlier TEXT, kinship TEXT NOT NULL,
    PRIMARY KEY (later, earlier));
CREATE TABLE IF NOT EXISTS seen (digest TEXT, graph TEXT, node TEXT, record BLOB NOT NULL,
    PRIMARY KEY (digest, graph, node))"""
_COLUMNS = "number, digest, title, at, case_id, place"
_SOURCE_OF = "(SELECT source FROM versions WHERE digest = ?)"


class Version(NamedTuple):
    number: int
    digest: str
    title: str
    at: str
    """When it was first opened."""
    case_id: str | None
    """Under which the app opened it."""
    place: str | None
    """Its upload, or the paths that it was read from."""

    def __str__(self) -> str:
        return f"{self.title}, first opened {describe_time(datetime.fromisoformat(self.at))}"


class Versions:
    def __init__(self, workspace: Workspace) -> None:
        self.path = workspace.home / "versions.sqlite"

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        remedy = "Restore it from a backup, or move it away and open each version again, the oldest first."
        with connected(self.path, "The list of versions", remedy) as database:
            prepare(database, self.path, VERSIONS_VERSION, _TABLES)
            database.execute("PRAGMA secure_delete = ON")
            yield database

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not self.path.exists():
            return []
        with self._open() as database:
            return database.execute(query, values).fetchall()

    def all(self) -> list[Version]:
        return [Version(*row) for row in self._rows(f"SELECT {_COLUMNS} FROM versions ORDER BY number")]

    def add(self, case: Case, case_id: str | None = None, place: str | None = None) -> None:
        """Note that these files were opened, and which versions they share records with."""
        digest = digest_of(case)
        if known := self._rows("SELECT case_id, place FROM versions WHERE digest = ?", digest):
            if (case_id and not known[0][0]) or (place and not known[0][1]):
                update = "UPDATE versions SET case_id = ifnull(case_id, ?), place = ifnull(place, ?)"
                self._rows(f"{update} WHERE digest = ?", case_id, place, digest)
            return
        finder, anchors = Finder(case), msgspec.msgpack.encode(anchors_of(case))
        now = datetime.now(UTC).replace(microsecond=0).isoformat()
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            others = database.execute(
                "SELECT digest, place, anchors FROM versions ORDER BY number"
            ).fetchall()
            if digest in (other[0] for other in others):
                return
            before = next((other[0] for other in reversed(others) if place and other[1] == place), None)
            database.execute(
                "INSERT INTO versions (digest, source, title, at, case_id, place, anchors) "
                "VALUES (?1, hex(randomblob(10)), ?2, ?3, ?4, ?5, ?6)",
                (digest, title_of(case.files), now, case_id, place, anchors),
            )
            for earlier, _, theirs in others:
                kinship = finder.kinship(_decoded(theirs, list[Seen]))
                # A file that was rotated away leaves nothing to know its successor by but its place.
                kinship = "in doubt" if kinship == "unrelated" and earlier == before else kinship
                if kinship != "unrelated":
                    database.execute("INSERT INTO kin VALUES (?, ?, ?)", (digest, earlier, kinship))
                if kinship == "same log":
                    _join(database, earlier, digest)
            database.execute("COMMIT")

    def of_source(self, digest: str) -> list[Version]:
        """This version and all others of its log, the first one first."""
        query = f"SELECT {_COLUMNS} FROM versions WHERE source = {_SOURCE_OF} ORDER BY number"
        return [Version(*row) for row in self._rows(query, digest)]

    def kin_of(self, digest: str, kinship: str = "same log") -> set[str]:
        query = (
            "SELECT iif(later = ?1, earlier, later) FROM kin WHERE ?1 IN (later, earlier) AND kinship = ?2"
        )
        return {other for (other,) in self._rows(query, digest, kinship)}

    def in_doubt(self, digest: str) -> list[Version]:
        """For each source that this may continue, its latest version that is in doubt."""
        doubts = self.kin_of(digest, "in doubt") - {version.digest for version in self.of_source(digest)}
        sources = {self.of_source(each.digest)[0]: each for each in self.all() if each.digest in doubts}
        return list(sources.values())

    def settle(self, digest: str, other: str, is_same_log: bool) -> None:
        """A reviewer's answer to a doubt. A yes makes one source of both."""
        theirs = [version.digest for version in self.of_source(other)]
        if is_same_log:
            with self._open() as database:
                _join(database, other, digest)
        for each in [other] if is_same_log else theirs:
            self._rows(
                "UPDATE kin SET kinship = ?3 WHERE kinship = 'in doubt' AND ?1 IN (later, earlier) "
                "AND ?2 IN (later, earlier)",
                *(digest, each, "same log" if is_same_log else "another log"),
            )

    def keep_seen(self, case: Case, refs: Iterable[tuple[Ref, Ref]], whole: bool) -> None:
        """Each record under the name that an entry gives it, and the one that it has in the case."""
        digest = digest_of(case)
        rows = [(digest, *named, msgspec.msgpack.encode(see(case, ref, whole))) for named, ref in refs]
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            database.executemany(
                f"INSERT OR {'REPLACE' if whole else 'IGNORE'} INTO seen VALUES (?, ?, ?, ?)", rows
            )
            database.execute("COMMIT")

    def seen(self, digest: str) -> dict[Ref, Seen]:
        rows = self._rows("SELECT graph, node, record FROM seen WHERE digest = ?", digest)
        return {Ref(graph, node): _decoded(record, Seen) for graph, node, record in rows}

    def has_inventory(self, digest: str) -> bool:
        return bool(self._rows("SELECT 1 FROM versions WHERE digest = ? AND inventory NOTNULL", digest))

    def keep_inventory(self, digest: str, inventory: Inventory) -> None:
        packed = zlib.compress(msgspec.msgpack.encode(inventory), 1)
        self._rows("UPDATE versions SET inventory = ? WHERE digest = ?", packed, digest)

    def inventory(self, digest: str) -> Inventory | None:
        rows = self._rows("SELECT inventory FROM versions WHERE digest = ? AND inventory NOTNULL", digest)
        return _decoded(rows[0][0], Inventory, packed=True) if rows else None

    def forget(self, digest: str) -> None:
        """The others stay versions of one log."""
        self._rows("DELETE FROM kin WHERE ? IN (later, earlier)", digest)
        self._rows("DELETE FROM seen WHERE digest = ?", digest)
        self._rows("DELETE FROM versions WHERE digest = ?", digest)


def _join(database: sqlite3.Connection, earlier: str, later: str) -> None:
    """Make one source of theirs."""
    sources = database.execute(f"SELECT {_SOURCE_OF}, {_SOURCE_OF}", (earlier, later)).fetchone()
    if None not in sources and sources[0] != sources[1]:
        database.execute("UPDATE versions SET source = ? WHERE source = ?", sources)


def _decoded(data: bytes, shape: type[T], packed: bool = False) -> T:
    try:
        return msgspec.msgpack.decode(zlib.decompress(data) if packed else data, type=shape)
    except (msgspec.DecodeError, zlib.error) as error:
        raise WorkspaceError(
            f"versions.sqlite in the workspace is damaged ({error}). Restore it from a backup."
        ) from None
