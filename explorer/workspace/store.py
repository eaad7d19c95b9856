"""The workspace: uploads, kept unchanged under their content hash.

originals/<sha256>    the bytes of one file
cases/<id>.json       which files, under which names, were opened together
parsed/               what was worked out from files, to open them faster again
"""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec

from explorer.errors import ArgumentError, WorkspaceError, too_new
from explorer.inputs import InputFile
from explorer.inputs.disk_cache import DiskCache
from explorer.inputs.files import title_of
from explorer.model.columns import Columns
from explorer.storage import write_whole

WORKSPACE_VERSION = 2
"""Version 1 had no `columns`."""
_CASE_ID = re.compile(r"[0-9a-f]{20}")


class StoredFile(msgspec.Struct, frozen=True):
    name: str
    sha256: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    title: str
    stored_at: datetime
    files: list[StoredFile]
    snapshot_times: dict[str, str]
    """Times that the reviewer gave to snapshots that have none."""
    columns: Columns | None = None


def content_id(
    files: Sequence[StoredFile], snapshot_times: Mapping[str, str], columns: Columns | None = None
) -> str:
    """The same files, under the same names and in the same order, always get the same id."""
    return hashlib.sha256(
        msgspec.json.encode([files, sorted(snapshot_times.items()), *filter(None, [columns])])
    ).hexdigest()[:20]


def describe(files: Sequence[InputFile]) -> list[StoredFile]:
    return [StoredFile(file.name, file.sha256) for file in files]


class Workspace:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.disk_cache = DiskCache(home / "parsed")

    def store(
        self, files: Sequence[InputFile], snapshot_times: Mapping[str, str], columns: Columns | None = None
    ) -> str:
        """Keep the files and return the id of their case. Storing again also repairs a damaged copy."""
        stored = describe(files)
        case_id = content_id(stored, snapshot_times, columns)
        title = title_of(files)
        with suppress(WorkspaceError):
            title = self.manifest(case_id).title
        manifest = Manifest(WORKSPACE_VERSION, title, datetime.now(UTC), stored, {**snapshot_times}, columns)
        for file, entry in zip(files, stored, strict=True):
            if not self.holds(file):
                self.write(f"originals/{entry.sha256}", file.data)
        self.write(f"cases/{case_id}.json", msgspec.json.format(msgspec.json.encode(manifest)))
        return case_id

    def holds(self, file: InputFile) -> bool:
        """Whether it has an undamaged copy of these bytes."""
        with suppress(OSError):
            return (self.home / "originals" / file.sha256).read_bytes() == file.data
        return False

    def rename(self, case_id: str, title: str) -> None:
        if not title.strip():
            raise ArgumentError("Give the upload a title.")
        manifest = msgspec.structs.replace(self.manifest(case_id), title=title.strip())
        self.write(name := f"cases/{case_id}.json", msgspec.json.format(msgspec.json.encode(manifest)))
        # The file's time is its place in the list.
        os.utime(self.home / name, (manifest.stored_at.timestamp(),) * 2)

    def stored_at(self, case_id: str) -> datetime:
        return datetime.fromtimestamp(int((self.home / "cases" / f"{case_id}.json").stat().st_mtime), UTC)

    def write(self, name: str, data: bytes) -> None:
        try:
            (self.home / name).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            write_whole(self.home / name, data)
        except OSError as error:
            raise WorkspaceError(
                f"The upload cannot be kept in {self.home} ({error.strerror}). "
                "Free some space, or set EXPLORER_HOME to a folder that you can write to."
            ) from None

    def manifest(self, case_id: str) -> Manifest:
        path = self.home / "cases" / f"{case_id}.json"
        if not _CASE_ID.fullmatch(case_id) or not path.is_file():
            raise WorkspaceError(
                "This link names a case that is not in this workspace. Open its files here first."
            )
        try:
            content = msgspec.json.decode(path.read_bytes(), type=dict)
            if content.get("format_version") not in (1, WORKSPACE_VERSION):
                raise too_new(path)
            manifest = msgspec.convert(content, Manifest)
        except (OSError, msgspec.DecodeError) as error:
            raise WorkspaceError(f"{path} is damaged ({error}). Upload the files again.") from None
        if content_id(manifest.files, manifest.snapshot_times, manifest.columns) != case_id:
            raise WorkspaceError(f"{path} has changed since it was stored. Upload the files again.")
        return manifest

    def originals(self, manifest: Manifest) -> list[InputFile]:
        """The files of a case, checked against their hashes."""
        files = []
        for entry in manifest.files:
            try:
                data = (self.home / "originals" / entry.sha256).read_bytes()
            except OSError as error:
                raise WorkspaceError(
                    f"{entry.name}: its stored copy is gone ({error.strerror}). Upload it again."
                ) from None
            if (file := InputFile(entry.name, data)).sha256 != entry.sha256:
                raise WorkspaceError(
                    f"{entry.name}: its stored copy has changed since the upload. Upload it again."
                )
            files.append(file)
        return files

    def case_ids(self) -> list[str]:
        """The stored cases, the latest upload first."""
        paths = sorted((self.home / "cases").glob("*.json"), key=lambda path: -path.stat().st_mtime_ns)
        return [path.stem for path in paths if _CASE_ID.fullmatch(path.stem)]
