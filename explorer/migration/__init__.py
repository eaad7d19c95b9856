"""Bringing a workspace up to date at the start. Nothing else knows what earlier releases stored."""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from explorer.errors import WorkspaceError
from explorer.locations import default_home
from explorer.phrases import listing
from explorer.workspace.database import Workspace
from .earlier_workspace import UNREADABLE, earlier_stores, migrate


def open_workspace(home: Path | None = None) -> Workspace:
    """With any change finished that was killed, and with all that an earlier release kept there."""
    workspace = Workspace(home or default_home())
    # A workspace that cannot be used says so when it is, and demos open without one.
    with suppress(WorkspaceError):
        workspace.sweep()
    if earlier_stores(workspace.home):
        try:
            with FileLock(workspace.home / "migration.lock"):
                migrate(workspace)
        except OSError as error:
            raise WorkspaceError(
                f"The workspace {workspace.home} is from an earlier release, and cannot be brought up to "
                f"date ({error.strerror}). Nothing was lost. Check the folder's space and permissions."
            ) from None
    return workspace


def warning_of_unreadable(workspace: Workspace) -> list[str]:
    """For as long as the folder is there."""
    folder = workspace.home / UNREADABLE
    names = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
    remedy = f"They are kept in {folder}. Move a sound copy of each to its old place, and delete that folder."
    return (
        [f"Some files of an earlier release could not be read: {listing(names)}. {remedy}"] if names else []
    )
