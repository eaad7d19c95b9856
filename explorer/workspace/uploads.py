"""Stored copies of versions, and what a reviewer has said about how to read them."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.json import encode

from explorer.errors import ArgumentError, WorkspaceError
from explorer.inputs import InputFile
from explorer.inputs.files import title_of
from explorer.model.columns import Columns
from .database import Workspace, packed
from .sources import Version

_PIECE = 64 * 1024


class Upload(NamedTuple):
    id: str
    version: str
    source: str
    title: str
    stored_at: datetime
    size: int
    columns: Columns | None
    snapshot_times: dict[str, str]
    """Those that a reviewer gave to snapshots that have none."""


def id_of(files: Iterable[InputFile], columns: Columns | None = None) -> str:
    """The same files, under the same names and in the same order, always get the same id."""
    named = [{"name": file.name, "sha256": file.sha256} for file in files]
    return hashlib.sha256(encode([named, [], *filter(None, [columns])])).hexdigest()[:20]


def listed(workspace: Workspace, upload_id: str | None = None) -> list[Upload]:
    """The latest first."""
    query = """SELECT id, version, source, uploads.title, stored_at,
        (SELECT total(size) FROM files WHERE upload = uploads.id), columns, snapshot_times
        FROM uploads JOIN versions ON version = digest WHERE id = ifnull(?, id) ORDER BY stored_at DESC"""
    found = []
    for given_id, version, source, title, at, size, columns, times in workspace.rows(query, upload_id):
        stored_at = datetime.fromisoformat(at).replace(microsecond=0)
        columns = columns and workspace.unpacked(columns, Columns)
        times = workspace.unpacked(times, dict[str, str])
        found.append(Upload(given_id, version, source, title, stored_at, int(size), columns, times))
    return found


def find(workspace: Workspace, upload_id: str) -> Upload:
    if not (found := listed(workspace, upload_id)):
        raise WorkspaceError(
            "This link names a case that is not in this workspace. Open its files here first."
        )
    return found[0]


def store(workspace: Workspace, upload_id: str, version: str, files: Sequence[InputFile]) -> None:
    """Storing again puts it first in the list, and repairs a damaged copy."""
    with workspace.transaction() as database:
        database.execute(
            "INSERT INTO uploads VALUES (?, ?, ?, ?, ?, ?, NULL) "
            "ON CONFLICT DO UPDATE SET stored_at = excluded.stored_at, version = excluded.version",
            (upload_id, version, title_of(files), datetime.now(UTC).isoformat(), None, packed({})),
        )
        earlier = workspace.value("SELECT ifnull(max(id), 0) FROM files")
        for file in files:
            row, data = (upload_id, file.name, file.sha256, file.size), file.bare().data
            file_id = database.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            for start in range(0, file.size, _PIECE):
                piece = data[start : start + _PIECE]
                blob = hashlib.sha256(piece).digest()
                repair = "ON CONFLICT DO UPDATE SET data = ?2 WHERE data != ?2"
                database.execute(f"INSERT INTO blobs VALUES (?1, ?2) {repair}", (blob, piece))
                database.execute("INSERT INTO pieces VALUES (?, ?, ?)", (file_id, start, blob))
        database.execute("DELETE FROM files WHERE upload = ? AND id <= ?", (upload_id, earlier))


def files_of(workspace: Workspace, upload_id: str) -> list[InputFile]:
    """Checked against their hashes."""
    pieces = "SELECT CAST(data AS BLOB) FROM pieces JOIN blobs ON blob = sha256 WHERE file = ? ORDER BY start"
    files = []
    with workspace.transaction(writing=False):
        find(workspace, upload_id)
        query = "SELECT id, name, sha256 FROM files WHERE upload = ? ORDER BY id"
        for file_id, name, sha256 in workspace.rows(query, upload_id):
            files.append(InputFile(name, b"".join(workspace.column(pieces, file_id))))
            if files[-1].sha256 != sha256:
                raise WorkspaceError(
                    f"{name}: its stored copy has changed since the upload. Upload it again."
                )
    return files


def delete(workspace: Workspace, upload: Upload) -> None:
    """With what was made from its version, unless somebody has another copy of that."""
    workspace.run("DELETE FROM uploads WHERE id = ?", upload.id)
    kept = "SELECT version FROM uploads UNION SELECT version FROM places WHERE is_reviewed"
    for table in ("results", "replies"):
        workspace.run(f"DELETE FROM {table} WHERE version = ? AND version NOT IN ({kept})", upload.version)


def read_as(workspace: Workspace, upload_id: str, columns: Columns | None, times: Mapping[str, str]) -> None:
    update = "UPDATE uploads SET columns = ?, snapshot_times = ? WHERE id = ?"
    workspace.run(update, columns and packed(columns), packed(times), upload_id)


def rename(workspace: Workspace, upload_id: str, title: str) -> None:
    if not title.strip():
        raise ArgumentError("Give the upload a title.")
    with workspace.transaction():
        version = find(workspace, upload_id).version
        workspace.run("UPDATE uploads SET title = ? WHERE id = ?", title.strip(), upload_id)
        workspace.run("UPDATE versions SET title = ? WHERE digest = ?", title.strip(), version)


def _setting_for(headings: Sequence[str]) -> str:
    return f"columns {hashlib.sha256(encode(sorted(headings))).hexdigest()[:20]}"


def choose_columns(workspace: Workspace, version: Version, headings: Sequence[str], columns: Columns) -> None:
    """They hold for every version of its source that has these headings, on this sheet."""
    with workspace.transaction():
        name = _setting_for(headings)
        alike = workspace.column("SELECT version FROM settings WHERE name = ?", name)
        for other in listed(workspace):
            is_on_this_sheet = other.columns and other.columns.sheet == columns.sheet
            if other.source == version.source and other.version in alike and is_on_this_sheet:
                read_as(workspace, other.id, columns, other.snapshot_times)
        workspace.run("REPLACE INTO settings VALUES (?, ?, ?)", version.digest, name, packed(columns))


def chosen_columns(workspace: Workspace, headings: Sequence[str]) -> Columns | None:
    """What the columns of a table with these headings meant last time."""
    kept = workspace.value("SELECT data FROM settings WHERE name = ? ORDER BY -rowid", _setting_for(headings))
    return workspace.unpacked(kept, Columns) if kept else None
