"""Deleting one version's upload, or a source with all that came from it."""

from typing import NamedTuple

from explorer.errors import WorkspaceError
from explorer.phrases import count, listing
from . import uploads
from .database import Workspace
from .sources import INGESTED, OVERLAPS, Source, describe_source, related


class Deletion(NamedTuple):
    id: str
    title: str
    sources: tuple[Source, ...]
    """Empty where only a version goes."""

    @property
    def question(self) -> tuple[str, str]:
        """What it is, and what goes and stays."""
        if not self.sources:
            return (
                f"Delete this version, {self.title}?",
                "Its stored files go, with the results and model replies that were made from them alone. The "
                "log stays, with all its review entries, rules and checkpoint. This cannot be undone.",
            )
        return (
            f"Delete the whole log, {self.title}?",
            f"That deletes {contents_of(*self.sources)}. This cannot be undone.",
        )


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
    at_places = "SELECT source FROM places JOIN versions ON version = digest WHERE is_reviewed AND"
    gathering = set(workspace.column(f"{at_places} place = ?", INGESTED))
    held = set(workspace.column(f"{at_places} place != ?", INGESTED))
    held |= {other.source for other in uploads.listed(workspace) if other.id != upload.id}
    others_are_ingested = workspace.rows(
        "SELECT 1 FROM uploads WHERE ingested NOTNULL AND id != ?", upload.id
    )

    def with_overlaps(source: str) -> set[str]:
        return {source, *(version.source for version in related(workspace, source, *OVERLAPS))}

    def stays(source: str) -> bool:
        if source in gathering:
            return bool(others_are_ingested) or source in held
        return not held.isdisjoint(with_overlaps(source))

    going = [] if stays(upload.source) else with_overlaps(upload.source)
    sources = sorted(source for source in {*going, *gathering} if not stays(source))
    return Deletion(given_id, upload.title, tuple(describe_source(workspace, source) for source in sources))


def delete(workspace: Workspace, agreed: Deletion) -> None:
    with workspace.transaction():
        if plan(workspace, agreed.id) != agreed:
            raise WorkspaceError(
                "The log has changed since you were asked, so nothing was deleted. Try again."
            )
        for upload in uploads.listed(workspace, agreed.id):
            workspace.run("DELETE FROM uploads WHERE id = ?", upload.id)
            copies = "SELECT version FROM uploads UNION SELECT version FROM places WHERE is_reviewed"
            for table in ("results", "replies"):
                workspace.run(
                    f"DELETE FROM {table} WHERE version = ? AND version NOT IN ({copies})", upload.version
                )
        for source in agreed.sources:
            workspace.run("DELETE FROM sources WHERE id = ?", source.id)
        workspace.run("INSERT INTO leftovers VALUES ('cache')")
    workspace.sweep()
