"""Deleting one version's upload, or a source with all that came from it."""

from typing import NamedTuple

from msgspec import structs
from msgspec.json import encode

from explorer.errors import WorkspaceError
from explorer.phrases import count, listing
from explorer.review.entries import Deleted, Retraction
from explorer.statements import stated
from . import uploads
from .database import Workspace
from .joins import gather, regrouping
from .ledger import Ledger, Row
from .sources import INGESTED, OVERLAPS, Source, describe_source, outlines_of, related, versions_where

_AT_PLACES = "SELECT source FROM places JOIN versions ON version = digest WHERE is_reviewed AND"


class Deletion(NamedTuple):
    id: str
    title: str
    sources: tuple[Source, ...]
    """The logs that go."""
    is_whole_log: bool = True
    """False where its own log stays. It may still be the last copy of others."""

    @property
    def question(self) -> tuple[str, str]:
        """What it is, and what goes and stays."""
        contents = contents_of(*self.sources)
        if self.is_whole_log:
            return stated("delete_log", title=self.title), stated("deleting_log", contents=contents)
        titles = [source.title for source in self.sources]
        others = stated("deleting_last_copy", titles=titles, contents=contents) if titles else ""
        return stated("delete_version", title=self.title), stated("deleting_version", others=others)


def contents_of(*sources: Source) -> str:
    numbers = {
        ("review entry", "review entries"): sum(source.entries or 0 for source in sources),
        ("upload", "uploads"): sum(source.uploads for source in sources),
        ("set of rules", "sets of rules"): sum(source.has_rules for source in sources),
        ("checkpoint", "checkpoints"): sum(source.has_checkpoint for source in sources),
        ("kept result", "kept results"): sum(source.results for source in sources),
        ("model reply", "model replies"): sum(source.replies for source in sources),
    }
    damaged = ["a ledger that cannot be read" for source in sources if source.entries is None]
    return listing([*(count(n, *nouns) for nouns, n in numbers.items() if n), *damaged], 10) or "only digests"


def listed_sources(workspace: Workspace) -> list[Source]:
    """The latest first."""
    if not workspace.path.exists():
        return []
    with workspace.transaction(writing=False):
        query = "SELECT source FROM versions GROUP BY source ORDER BY max(number) DESC"
        return [describe_source(workspace, source) for source in workspace.column(query)]


def _with_copies(workspace: Workspace, besides: str | None = None) -> set[str]:
    """The sources whose files somebody still has: as an upload, served, or reviewed from disk."""
    uploaded = {upload.source for upload in uploads.listed(workspace) if upload.id != besides}
    return uploaded | set(workspace.column(f"{_AT_PLACES} place != ?", INGESTED))


def plan(workspace: Workspace, given_id: str) -> Deletion:
    """For an upload or a source. The last copy of a log takes the log with it."""
    if workspace.rows("SELECT 1 FROM sources WHERE id = ?", given_id):
        source = describe_source(workspace, given_id)
        return Deletion(given_id, source.title, (source,))
    if not (found := uploads.listed(workspace, given_id)):
        raise WorkspaceError(
            f"There is no upload or log {given_id!r}. `decision-explorer uploads` lists them."
        )
    upload = found[0]
    gathering = set(workspace.column(f"{_AT_PLACES} place = ?", INGESTED))
    held = _with_copies(workspace, besides=upload.id)
    other_ingested = workspace.rows("SELECT 1 FROM uploads WHERE ingested NOTNULL AND id != ?", upload.id)

    def with_overlaps(source: str) -> set[str]:
        return {source, *(version.source for version in related(workspace, source, *OVERLAPS))}

    def stays(source: str) -> bool:
        if source in gathering:
            return bool(other_ingested) or source in held
        return not held.isdisjoint(with_overlaps(source))

    going = sorted(source for source in with_overlaps(upload.source) | gathering if not stays(source))
    sources = tuple(describe_source(workspace, source) for source in going)
    return Deletion(given_id, upload.title, sources, is_whole_log=upload.source in going)


def delete(workspace: Workspace, agreed: Deletion) -> None:
    going = {source.id for source in agreed.sources}
    overlapping = {version.source for source in going for version in related(workspace, source, *OVERLAPS)}
    with regrouping(workspace, len(overlapping)) as new_ids:
        if plan(workspace, agreed.id) != agreed:
            raise WorkspaceError(
                "The log has changed since you were asked, so nothing was deleted. Try again."
            )
        for upload in uploads.listed(workspace, agreed.id):
            uploads.delete(workspace, upload)
        files = _digests_of(workspace, going)
        for source in going:
            workspace.run("DELETE FROM sources WHERE id = ?", source)
        held = _with_copies(workspace)
        files -= _digests_of(workspace, held)
        for source, new_id in zip(overlapping - going - held, new_ids, strict=False):
            _delete_entries_about(workspace, files, source, new_id)
        workspace.run("INSERT INTO leftovers VALUES ('cache')")


def _digests_of(workspace: Workspace, sources: set[str]) -> set[str | None]:
    """What the files of these sources are known by."""
    versions = (version for version in versions_where(workspace, "1") if version.source in sources)
    outlines = (outline for version in versions for outline in outlines_of(workspace, version.digest))
    return {digest for outline in outlines for digest in (outline.sha256, outline.opening) if digest}


def _delete_entries_about(workspace: Workspace, files: set[str | None], source: str, new_id: str) -> None:
    """Those that were made while the files were open with others, as the ingested traces are."""
    versions = versions_where(workspace, "source = ?", source)
    gone = {
        (version.digest, outline.name)
        for version in versions
        for outline in outlines_of(workspace, version.digest)
        if files & {outline.sha256, outline.opening}
    }
    rows, deleted = [], set()
    for row in Ledger(workspace, source).rows().values():
        entry = row.decoded()
        is_about_them = entry and any((row.version, was.recording) in gone for was in entry.seen)
        retracts_one = entry and isinstance(entry.act, Retraction) and entry.act.entry in deleted
        if entry and (is_about_them or retracts_one):
            deleted.add(entry.hash)
            emptied = structs.replace(entry, reviewer="", act=Deleted(), seen=())
            row = Row(row.version, encode(emptied), b"[]")
        rows.append(row)
    if deleted:
        gather(workspace, new_id, versions, rows)
