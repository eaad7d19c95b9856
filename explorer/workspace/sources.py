"""A source is one log or table over time, and each set of bytes that it has been is a version.

Uploads, served paths and the ingested traces are known by their records, and never by a name alone.
"""

import hashlib
import os
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from explorer.errors import WorkspaceError
from explorer.inputs.files import title_of
from explorer.model import Case, per_case
from explorer.review.entries import digest_of
from explorer.review.kinship import Kinship, Matcher, Outline
from explorer.times import describe_time
from .database import Workspace, packed
from .ledger import Ledger

INGESTED = "workspace"
"""The id and the place of the case that gathers the ingested traces."""
INGESTED_TITLE = "Ingested traces"
OVERLAPS = ("overlap", "a part")
"""The second is one of which a reviewer has said that it is not the whole log."""
matcher_of = per_case(Matcher)


class Version(NamedTuple):
    digest: str
    source: str
    number: int
    title: str
    opened_at: str
    continues: str | None

    def __str__(self) -> str:
        return f"{self.title}, first opened {describe_time(datetime.fromisoformat(self.opened_at))}"


class Source(NamedTuple):
    id: str
    title: str
    versions: int
    uploads: int
    has_rules: bool
    has_checkpoint: bool
    results: int
    replies: int
    entries: int | None
    """None if its ledger cannot be read."""

    @property
    def has_work(self) -> bool:
        return bool(self.entries != 0 or self.has_rules or self.has_checkpoint)


def place_of(paths: Sequence[str]) -> str:
    return hashlib.sha256(repr(sorted(map(os.path.realpath, paths))).encode()).hexdigest()[:20]


def versions_where(workspace: Workspace, condition: str, *values: object) -> list[Version]:
    """The earliest first."""
    rows = workspace.rows(f"SELECT * FROM versions WHERE {condition} ORDER BY number", *values)
    return [Version(*row) for row in rows]


def find_version(workspace: Workspace, digest: str) -> Version | None:
    return next(iter(versions_where(workspace, "digest = ?", digest)), None)


def describe_source(workspace: Workspace, source: str) -> Source:
    def number_of(table: str, condition: str = "1") -> int:
        query = f"SELECT count(*) FROM {table} JOIN versions ON version = digest WHERE source = ?"
        return int(workspace.value(f"{query} AND {condition}", source))

    versions = versions_where(workspace, "source = ?", source)
    try:
        entries = len(Ledger(workspace, source).rows())
    except WorkspaceError:
        entries = None
    return Source(
        source,
        title=versions[-1].title,
        versions=len(versions),
        uploads=number_of("uploads"),
        has_rules=number_of("settings", "name = 'rules'") > 0,
        has_checkpoint=number_of("settings", "name = 'checkpoint'") > 0,
        results=number_of("results"),
        replies=number_of("replies"),
        entries=entries,
    )


def related(workspace: Workspace, source: str, *kinships: str) -> list[Version]:
    """For each other source that is so related, the version that is. The most telling kinship counts."""
    query = """SELECT kinship, theirs.* FROM versions ours
        JOIN kin ON ours.digest IN (later, earlier)
        JOIN versions theirs ON theirs.digest = iif(ours.digest = later, earlier, later)
        WHERE ours.source = ?1 AND theirs.source != ?1
        ORDER BY kinship = 'another log', kinship = 'a part', kinship = 'overlap',
        kinship = 'in doubt', theirs.number"""
    rows = ((kinship, Version(*version)) for kinship, *version in workspace.rows(query, source))
    strongest = {version.source: (kinship, version) for kinship, version in rows}
    return [version for kinship, version in strongest.values() if kinship in kinships]


def outlines_of(workspace: Workspace, digest: str) -> list[Outline]:
    stored = workspace.column("SELECT outlines FROM readings WHERE version = ?", digest)
    return [outline for data in stored for outline in workspace.unpacked(data, list[Outline])]


@per_case
def identity_of(case: Case, is_ingested: bool = False) -> tuple[str, str]:
    """Its version and its reading. The ingested traces are a log of their own, though one upload is all."""
    digest = digest_of(case)
    if is_ingested:
        digest = hashlib.sha256(f"{INGESTED} {digest}".encode()).hexdigest()
    read_as = [digest, [file.name for file in case.files], case.columns]
    return digest, hashlib.sha256(msgspec.json.encode(read_as)).hexdigest()[:20]


def add_version(workspace: Workspace, digest: str, title: str, opened_at: str | None = None) -> Version:
    """One that is new begins as a source of its own."""
    with workspace.transaction():
        if known := find_version(workspace, digest):
            return known
        number = workspace.value("SELECT ifnull(max(number), 0) + 1 FROM versions")
        opened_at = opened_at or datetime.now(UTC).replace(microsecond=0).isoformat()
        version = Version(digest, secrets.token_hex(6), number, title, opened_at, None)
        workspace.run("INSERT INTO sources VALUES (?)", version.source)
        workspace.run("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?)", *version)
        return version


def register(
    workspace: Workspace,
    case: Case,
    place: str | None = None,
    case_id: str | None = None,
    *,
    is_reviewed: bool = False,
) -> Version:
    """Make the case's version known, with the source that it continues and those that it may."""
    digest, reading = identity_of(case, place == INGESTED)
    is_read = "SELECT 1 FROM readings WHERE id = ?"
    is_placed = "SELECT 1 FROM places WHERE place = ? AND version = ? AND is_reviewed >= ?"
    is_known = workspace.rows(is_read, reading) and (
        place is None or workspace.rows(is_placed, place, digest, is_reviewed)
    )
    if is_known and (version := find_version(workspace, digest)):
        return version
    title = INGESTED_TITLE if place == INGESTED else title_of(case.files)
    outlines = packed(list(matcher_of(case).outlines.values()))
    with workspace.transaction():
        version = add_version(workspace, digest, title)
        workspace.run("INSERT OR IGNORE INTO readings VALUES (?, ?, ?)", reading, digest, outlines)
        _relate(workspace, version, case, place)
        if place and not workspace.rows(is_placed, place, digest, is_reviewed):
            workspace.run("REPLACE INTO places VALUES (?, ?, ?, ?)", place, digest, case_id, is_reviewed)
        return add_version(workspace, digest, title)


def is_related(workspace: Workspace, case: Case, place: str | None) -> bool:
    """Whether the workspace knows these files, or any that they may continue."""
    digest = identity_of(case, place == INGESTED)[0]
    return bool(find_version(workspace, digest) or _kinships(workspace, case, place, set()))


def _relate(workspace: Workspace, version: Version, case: Case, place: str | None) -> None:
    apart = {other.source for other in related(workspace, version.source, "another log")}
    found = _kinships(workspace, case, place, {version.source, *apart})
    own = describe_source(workspace, version.source)
    parent = next((other for other, kinship in found if kinship == "same log"), None)
    if parent and own.versions == 1 and not own.has_work:
        move = "UPDATE versions SET source = ?, continues = ? WHERE digest = ?"
        workspace.run(move, parent.source, parent.digest, version.digest)
        workspace.run("DELETE FROM sources WHERE id = ?", version.source)
        found.remove((parent, "same log"))
    # A second change must not hide the question about the first.
    for doubted in [other for other, kinship in found if kinship == "in doubt"]:
        found += [(earlier, "in doubt") for earlier in related(workspace, doubted.source, "in doubt")]
    note = """INSERT INTO kin VALUES (?, ?, ?3) ON CONFLICT DO UPDATE SET kinship = ?3
        WHERE kinship = 'alike' OR (kinship = 'in doubt' AND ?3 = 'overlap')"""
    for other, kinship in found:
        workspace.run(note, version.digest, other.digest, kinship.replace("same log", "overlap"))


def _kinships(
    workspace: Workspace, case: Case, place: str | None, settled: set[str]
) -> list[tuple[Version, Kinship]]:
    """The likeliest first: what stood at its place last, and then the latest."""
    at_place = workspace.column("SELECT version FROM places WHERE place = ? ORDER BY rowid DESC", place)[:1]
    ingested = workspace.column("SELECT version FROM places WHERE place = ?", INGESTED)
    others = sorted(versions_where(workspace, "1"), key=lambda v: (v.digest not in at_place, -v.number))
    title, found = title_of(case.files), []
    for other in (other for other in others if other.source not in settled):
        is_at_its_place = other.digest in at_place
        outlines = outlines_of(workspace, other.digest)
        kinship = matcher_of(case).kinship(outlines, is_at_its_place, has_its_title=other.title == title)
        if is_at_its_place and (place == INGESTED or not outlines):
            kinship = "same log"
        elif place == INGESTED or other.digest in ingested:
            kinship = "overlap" if kinship in ("same log", "overlap") else None
        if kinship:
            found.append((other, kinship))
        if kinship == "same log":
            settled.add(other.source)
    return found
