"""The cases that one visitor can open by id: the demos, the paths given to `serve`, and their uploads."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from cachetools import LRUCache, cached

from explorer.demos.catalogue import DEMOS
from explorer.errors import ExplorerError, WorkspaceError
from explorer.formats.loader import load, read_case
from explorer.formats.memory import Memory
from explorer.ingestion.decisions import ingested_case, revision
from explorer.inputs import InputFile
from explorer.inputs.files import inputs_of
from explorer.limits import LIMITS
from explorer.migration.unseen_records import take_in
from explorer.model import Case, Progress, unwatched
from explorer.model.columns import Columns
from explorer.workspace import sources, uploads
from explorer.workspace.database import Workspace, packed
from explorer.workspace.reviews import SourceReview
from explorer.workspace.sources import INGESTED
from .open_case import OpenCase
from .served import Served

# Parsed cases never change, so every visitor who has the same files shares one copy.
_parsed: LRUCache[tuple[object, ...], Case] = LRUCache(LIMITS.cases_in_memory)
_turns = threading.Condition()


@cached(_parsed, key=lambda key, parse: key, condition=_turns)
def _shared(key: tuple[object, ...], parse: Callable[[], Case]) -> Case:
    """Visitors who arrive together wait for one reading of the case."""
    return parse()


def forget(workspace: Workspace) -> None:
    """Drop a workspace's cases from memory. Whoever else holds the same files reads them again."""
    own = [workspace.home]
    with suppress(WorkspaceError):
        own += workspace.column("SELECT id FROM uploads")
    with _turns:
        for key in [key for key in _parsed if key[0] in own]:
            del _parsed[key]


def forget_views(served: Served | None) -> None:
    """A case that visitors share may hold a comparison with one's upload, or a view with their notes."""
    with _turns:
        held = [*(opened.case for opened in (served.versions if served else ())), *_parsed.values()]
    for case in held:
        case.cache.forget_views()


@dataclass(frozen=True)
class Library:
    workspace: Workspace
    served: Served | None = None

    @property
    def _served_versions(self) -> list[OpenCase]:
        return self.served.versions if self.served else []

    def is_stale(self, opened: OpenCase) -> bool:
        return bool(self.served and opened.read_at and self.served.has_changed(opened))

    def common_ids(self) -> list[str]:
        """The cases that need no workspace."""
        return [demo.case_id for demo in DEMOS] + [opened.id for opened in self._served_versions]

    def open(self, case_id: str, progress: Progress = unwatched) -> OpenCase:
        """A served table or a demo's is read as a reviewer chose, unless it has changed too much for that."""
        opened = self._as_given(case_id, progress)
        if not (opened.place and opened.case.columns):
            return opened
        query = "SELECT data FROM settings JOIN places USING (version) WHERE name = 'columns' AND place = ?"
        with suppress(ExplorerError):
            if kept := self.workspace.value(f"{query} ORDER BY settings.rowid DESC", opened.place):
                given, chosen = self.workspace.unpacked(kept, tuple[Columns, Columns])
                return (
                    self._with_columns(opened, chosen, progress) if given == opened.case.columns else opened
                )
        return opened

    def _with_columns(self, opened: OpenCase, columns: Columns, progress: Progress = unwatched) -> OpenCase:
        return replace(
            opened, case=self._read(opened.id, partial(inputs_of, opened.case), columns, {}, progress)
        )

    def _as_given(self, case_id: str, progress: Progress = unwatched) -> OpenCase:
        workspace = self.workspace
        if served := next((opened for opened in self._served_versions if opened.id == case_id), None):
            return served
        if case_id == INGESTED:
            key = workspace.home, revision(workspace)
            case = _shared(key, lambda: ingested_case(workspace))
            return OpenCase(case_id, sources.INGESTED_TITLE, case, case_id)
        if demo := next((demo for demo in DEMOS if demo.case_id == case_id), None):
            case = _shared((case_id,), lambda: load(demo.path, columns=demo.named_columns))
            return OpenCase(case_id, f"Demo: {demo.title}", case, case_id)
        if self.served and not uploads.listed(workspace, case_id):
            # A link to a version that is no longer on disk leads to the log as it is now.
            known = workspace.column("SELECT case_id FROM places WHERE place = ?", self.served.place)
            if case_id in (*known, *self.served.earlier_ids):
                return self.served.latest
        # It is looked up first, so a case in memory opens only for a workspace that holds it.
        upload = uploads.find(workspace, case_id)
        files = partial(uploads.files_of, workspace, case_id)
        case = self._read(case_id, files, upload.columns, upload.snapshot_times, progress)
        return OpenCase(case_id, upload.title, case)

    def open_version(self, digest: str) -> OpenCase | None:
        """None unless an upload or the server holds its bytes."""
        served = [opened for opened in self._served_versions if opened.version[1] == digest]
        stored = [upload.id for upload in uploads.listed(self.workspace) if upload.version == digest]
        return served[0] if served else self.open(stored[0]) if stored else None

    def _read(
        self,
        case_id: str,
        files: Callable[[], Sequence[InputFile]],
        columns: Columns | None,
        times: Mapping[str, str],
        progress: Progress,
    ) -> Case:
        memory = Memory(self.workspace.disk_cache)
        return _shared(
            (case_id, columns, *times.items()),
            lambda: read_case(
                files(), snapshot_times=times, progress=progress, columns=columns, memory=memory
            ),
        )

    def add(
        self,
        files: Sequence[InputFile],
        snapshot_times: Mapping[str, str] | None = None,
        progress: Progress = unwatched,
        columns: Columns | None = None,
        case_id: str | None = None,
    ) -> OpenCase:
        """Open the files as one case and keep them. Files that cannot be opened are not kept.

        An upload that they are already, by their own id or by `case_id`, is read in this way from now on.
        """
        workspace, case_id = self.workspace, case_id or uploads.id_of(files)
        times = {
            name: time
            for upload in uploads.listed(workspace, case_id)
            for name, time in upload.snapshot_times.items()
        }
        times.update(snapshot_times or {})
        case = self._read(case_id, lambda: files, columns, times, progress)
        take_in(workspace, case)
        with workspace.transaction():
            uploads.store(workspace, case_id, sources.register(workspace, case).digest, files)
            uploads.read_as(workspace, case_id, columns, times)
        return OpenCase(case_id, uploads.find(workspace, case_id).title, case)

    def change_columns(self, opened: OpenCase, columns: Columns) -> OpenCase:
        if opened.place is None:
            return self.add(uploads.files_of(self.workspace, opened.id), columns=columns, case_id=opened.id)
        given = self._as_given(opened.id)
        changed = self._with_columns(given, columns)
        source = SourceReview(self.workspace, changed.case, changed.place, changed.id)
        source.keep_setting("columns", packed((given.case.columns, columns)))
        return changed

    def date_snapshots(self, opened: OpenCase, times: Mapping[str, str]) -> OpenCase:
        """The times are kept with an upload, so of any other case a copy is stored."""
        if opened.place:
            return self.add(inputs_of(opened.case), times, columns=opened.case.columns)
        files = uploads.files_of(self.workspace, opened.id)
        return self.add(files, times, columns=opened.case.columns, case_id=opened.id)
