"""A reviewer's word on whether two sources are one log: the question, a join, and undoing one."""

import heapq
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from explorer.errors import ArgumentError, WorkspaceError
from explorer.inputs import decode
from explorer.review.entries import Retraction
from explorer.rules.rule_file import merged_rules
from explorer.statements import stated
from .database import Workspace
from .ledger import Ledger, Row
from .sources import INGESTED, OVERLAPS, Source, Version, describe_source, related, versions_where


class Doubt(NamedTuple):
    version: Version
    source: Source
    is_overlap: bool

    @property
    def reason(self) -> str:
        return stated("log_shares_files" if self.is_overlap else "log_shares_little")


def doubts_about(workspace: Workspace, version: Version) -> list[Doubt]:
    """The sources that it may continue, reviewed ones first. The less alike, the more must be at stake."""
    doubts = []
    with workspace.transaction(writing=False):
        for kinship in ("in doubt", "alike", "overlap"):
            for other in related(workspace, version.source, kinship):
                source = describe_source(workspace, other.source)
                at_stake = {
                    "in doubt": source.has_work or (source.uploads > 0 and other.number < version.number),
                    "alike": source.has_work,
                    "overlap": source.has_rules or source.has_checkpoint,
                }
                if at_stake[kinship]:
                    doubts.append(Doubt(other, source, kinship == "overlap"))
        if INGESTED in workspace.column("SELECT place FROM places WHERE version = ?", version.digest):
            return []
    return sorted(doubts, key=lambda doubt: not doubt.source.has_work)


def setting_of(workspace: Workspace, source: str, name: str) -> tuple[int, bytes] | None:
    """Its row, and its bytes."""
    query = "SELECT settings.rowid, data FROM settings JOIN versions ON version = digest"
    return max(workspace.rows(f"{query} WHERE source = ? AND name = ?", source, name), default=None)


@contextmanager
def regrouping(workspace: Workspace, number: int = 2) -> Iterator[list[str]]:
    """A transaction, with ids for new sources. Whichever ledgers end up unused are deleted."""
    sources = [secrets.token_hex(6) for _ in range(number)]
    for source in sources:
        workspace.run("INSERT INTO leftovers VALUES (?)", Ledger(workspace, source).name)
    try:
        with workspace.transaction():
            yield sources
            workspace.run("DELETE FROM sources WHERE id NOT IN (SELECT source FROM versions)")
    finally:
        workspace.sweep()


def gather(workspace: Workspace, source: str, versions: Sequence[Version], rows: Sequence[Row]) -> None:
    """Make a new source of these versions and entries. No ledger is ever rewritten in its place."""
    ledger = Ledger(workspace, source)
    if rows:
        ledger.extend({row.entry: row for row in rows}.values())
    workspace.run("INSERT INTO sources VALUES (?)", source)
    workspace.run("DELETE FROM leftovers WHERE path = ?", ledger.name)
    for version in versions:
        workspace.run("UPDATE versions SET source = ? WHERE digest = ?", source, version.digest)


def source_of(workspace: Workspace, digest: str) -> list[Version]:
    """All its versions."""
    versions = versions_where(workspace, "source = (SELECT source FROM versions WHERE digest = ?)", digest)
    if not versions:
        raise WorkspaceError("That log has just been deleted. Open the files again.")
    return versions


def time_of(row: Row) -> datetime:
    entry = row.decoded()
    return entry.at if entry else datetime.min.replace(tzinfo=UTC)


def join(workspace: Workspace, digest: str, other: str) -> None:
    with regrouping(workspace) as (joined, _):
        theirs, ours = source_of(workspace, other), source_of(workspace, digest)
        if theirs == ours:
            return
        sources = theirs[0].source, ours[0].source
        rules = [setting_of(workspace, source, "rules") for source in sources]
        if rules[0] and rules[1]:
            merged = merged_rules(decode(rules[0][1]), decode(rules[1][1]))
            workspace.run("REPLACE INTO settings VALUES (?, 'rules', ?)", digest, merged.encode())
        rows = heapq.merge(*(Ledger(workspace, source).rows().values() for source in sources), key=time_of)
        gather(workspace, joined, [*theirs, *ours], list(rows))


def keep_apart(workspace: Workspace, digest: str, other: str, kinship: str = "another log") -> None:
    workspace.run("REPLACE INTO kin VALUES (?, ?, ?)", digest, other, kinship)


def answer(workspace: Workspace, version: Version, *, is_same_log: bool) -> Version:
    """About the first doubt. Without one, it takes back how the version came to be related, or not.

    It gives the other log's version.
    """
    if doubts := doubts_about(workspace, version):
        settle(workspace, version, doubts[0], is_same_log=is_same_log)
        return doubts[0].version
    if is_same_log:
        parted = _latest(workspace, version, "another log", "a part")
        other = parted or _latest(workspace, version, "overlap", "in doubt")
        if other is None:
            raise ArgumentError("No other log is in doubt for these files. Leave out --same-log.")
        join(workspace, version.digest, other.digest)
        return other
    other = _latest(workspace, version, *OVERLAPS)
    if other is None or len(source_of(workspace, version.digest)) > 1:
        return part(workspace, version.digest)
    keep_apart(workspace, version.digest, other.digest)
    return other


def _latest(workspace: Workspace, version: Version, *kinships: str) -> Version | None:
    return max(related(workspace, version.source, *kinships), key=lambda other: other.number, default=None)


def settle(workspace: Workspace, version: Version, doubt: Doubt, *, is_same_log: bool) -> None:
    ours, theirs = version.digest, doubt.version.digest
    if is_same_log:
        join(workspace, ours, theirs)
    else:
        keep_apart(workspace, ours, theirs, "a part" if doubt.is_overlap else "another log")


def part(workspace: Workspace, digest: str) -> Version:
    """Undo the join that brought this version into its source. Entries go with their versions."""
    with regrouping(workspace) as sources:
        versions = source_of(workspace, digest)
        leaving = _brought_with(digest, {version.digest: version.continues for version in versions})
        ours = [version for version in versions if version.digest in leaving]
        theirs = [version for version in versions if version.digest not in leaving]
        if not theirs:
            raise ArgumentError("These files were not joined to another log, and none is in doubt.")
        rows = list(Ledger(workspace, versions[0].source).rows().values())
        for source, side in zip(sources, (ours, theirs), strict=True):
            gather(workspace, source, side, _rows_about({version.digest for version in side}, rows))
            cut = "continues NOT IN (SELECT digest FROM versions WHERE source = ?1)"
            workspace.run(f"UPDATE versions SET continues = NULL WHERE source = ?1 AND {cut}", source)
        keep_apart(workspace, digest, theirs[-1].digest)
    return theirs[-1]


def _brought_with(digest: str, continues: dict[str, str | None]) -> set[str]:
    """A reviewer's join is undone before one that the records made."""
    line = [digest]
    while (earlier := continues.get(line[-1])) and earlier not in line:
        line.append(earlier)
    was_answered = list(continues.values()).count(None) > 1
    if not was_answered and len(line) == 1:
        return {digest}
    brought = {line[-1] if was_answered else digest}
    for version, earlier in continues.items():
        if earlier in brought:
            brought.add(version)
    return brought


def _rows_about(versions: set[str], rows: list[Row]) -> list[Row]:
    entries = {row: row.decoded() for row in rows}
    own = {entry.hash for row, entry in entries.items() if entry and row.version in versions}
    return [
        row
        for row, entry in entries.items()
        if row.version in versions or (entry and isinstance(entry.act, Retraction) and entry.act.entry in own)
    ]
