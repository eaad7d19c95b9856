"""Listing the uploads, and deleting one with everything in the workspace that was made from it."""

import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from explorer.errors import ExplorerError, WorkspaceError
from . import ingestion, library
from .ledger import Ledger
from .results import KeptResults
from .reviews import stored_digest
from .store import Workspace
from .versions import Versions

WHAT_GOES = (
    "Its stored files, rules, checkpoint, kept results and ingested decisions go too. The search index and "
    "the caches of parsed files and model replies are shared by all uploads, and are emptied. This "
    "cannot be undone."
)


class Upload(Struct, frozen=True):
    id: str
    title: str
    stored_at: datetime
    size: int
    entries: int
    """Of the review, written on this very version."""


def listed(workspace: Workspace) -> list[Upload]:
    """The latest first. One that is damaged is listed too, so that it can be deleted."""
    uploads = []
    for case_id, digest in digests_of(workspace).items():
        title, time, size = "(cannot be read)", workspace.stored_at(case_id), 0
        with suppress(WorkspaceError, OSError):
            title = (manifest := workspace.manifest(case_id)).title
            size = sum((workspace.home / "originals" / file.sha256).stat().st_size for file in manifest.files)
        uploads.append(Upload(case_id, title, time, size, entries_on(workspace, digest)))
    return uploads


def digests_of(workspace: Workspace) -> dict[str, str | None]:
    """The digest of each upload, the latest first. None for one that is damaged and was never opened."""
    known = {version.case_id: version.digest for version in Versions(workspace).all()}
    digests: dict[str, str | None] = {}
    for case_id in workspace.case_ids():
        digests[case_id] = known.get(case_id)
        with suppress(ExplorerError):
            digests[case_id] = digests[case_id] or stored_digest(workspace, case_id)
    return digests


def entries_on(workspace: Workspace, digest: str | None) -> int:
    with suppress(WorkspaceError):
        return len(Ledger(workspace, digest).read().entries) if digest else 0
    return 0


def entries_lost_with(workspace: Workspace, case_id: str) -> int:
    return entries_on(workspace, _own_digest(workspace, case_id))


def _own_digest(workspace: Workspace, case_id: str) -> str | None:
    """None where another upload holds the same bytes, and so keeps their review."""
    digests = digests_of(workspace)
    if case_id not in digests:
        raise WorkspaceError(f"There is no upload {case_id!r}. `decision-explorer uploads` lists them.")
    digest = digests.pop(case_id)
    return None if digest in digests.values() else digest


def delete_upload(workspace: Workspace, case_id: str) -> None:
    """Its manifest goes last, so a deletion that was cut short can be made again."""
    home, digest = workspace.home, _own_digest(workspace, case_id)
    files: dict[str, set[str]] = {}
    for each in workspace.case_ids():
        with suppress(WorkspaceError):
            files[each] = {file.sha256 for file in workspace.manifest(each).files}
    own = files.pop(case_id, set()).difference(*files.values())
    library.forget(workspace)
    ingestion.forget(workspace, case_id)
    names = [f"rules/{case_id}.toml", f"checkpoints/{case_id}.json", *(f"originals/{name}" for name in own)]
    names += [f"replies.sqlite{part}" for part in ("", "-wal", "-shm")]
    if digest:
        results = KeptResults(workspace, digest)
        for about in results.listed():
            results.delete(about.id)
        Versions(workspace).forget(digest)
        names.append(f"ledgers/{digest}.sqlite")
    try:
        for folder in filter(Path.exists, (home / "index", workspace.disk_cache.folder)):
            shutil.rmtree(folder)
        for name in (*names, f"cases/{case_id}.json"):
            (home / name).unlink(missing_ok=True)
    except OSError as error:
        raise WorkspaceError(
            f"{error.filename} cannot be deleted ({error.strerror}). Check its permissions, and delete again."
        ) from None
