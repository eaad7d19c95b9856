"""The paths that the server was started on, as they change."""

import threading
import time
from contextlib import nullcontext
from datetime import UTC, datetime

from cachetools import cached

from explorer.errors import InputError, NothingOpenedError
from explorer.formats.loader import read_case
from explorer.formats.memory import Memory
from explorer.formats.result_cache import DiskCache
from explorer.inputs import InputFile
from explorer.inputs.files import title_of
from explorer.inputs.paths import find_files, stamp_of
from explorer.locations import default_home
from explorer.model import Case, Problem, Progress, unwatched
from explorer.model.columns import Columns
from explorer.workspace import sources, uploads
from explorer.workspace.database import Workspace
from .open_case import OpenCase
from .receiving.spool import Spool

_NOTHING_YET = OpenCase("receiving", "Nothing received yet", Case({}))


class Served:
    """The paths that the server was started on. They are read when asked for, and never copied."""

    def __init__(
        self,
        paths: tuple[str, ...],
        columns: Columns | None = None,
        progress: Progress = unwatched,
        disk_cache: DiskCache | None = None,
        spool: Spool | None = None,
    ) -> None:
        self.spool, self._next_look = spool, 0.0
        self._paths, self._columns = paths, columns
        self._lock = threading.Lock()
        self._memory = Memory(disk_cache, follows=True, rehash=True)
        self.place = sources.place_of(paths)
        self.versions: list[OpenCase] = []
        """The latest reading last. The one before stays open for whoever is still in it."""
        self.earlier_ids: set[str] = set()
        self._on_disk: tuple[object, str | None] = None, None
        self.read(progress)

    @property
    def latest(self) -> OpenCase:
        return self.versions[-1]

    def _files(self) -> tuple[list[InputFile], list[Problem]]:
        with self.spool.lock if self.spool and self.versions else nullcontext():
            files, problems = find_files(self._paths)
        return self._memory.unchanged(files), problems

    def read(self, progress: Progress = unwatched) -> OpenCase:
        try:
            return self._read(progress)
        except NothingOpenedError:
            if self.spool is None:
                raise
        self.earlier_ids.add(_NOTHING_YET.id)
        self.versions = self.versions or [_NOTHING_YET]
        return self.latest

    def follow(self) -> None:
        """Read what has arrived. It takes a fifth of the time at most, however many pages ask."""
        began = time.monotonic()
        if began >= self._next_look and not self._lock.locked():
            try:
                if self.has_changed(self.latest):
                    self.read()
            finally:
                self._next_look = began + 5 * (time.monotonic() - began)

    def _read(self, progress: Progress) -> OpenCase:
        with self._lock:
            stamp, now = stamp_of(self._paths), datetime.now(UTC).replace(microsecond=0)
            files, problems = self._files()
            case = read_case(files, problems, progress=progress, columns=self._columns, memory=self._memory)
            case_id = uploads.id_of(files, self._columns)
            if not self.versions or case_id != self.latest.id:
                opened = OpenCase(case_id, title_of(files), case, self.place, now)
                self.earlier_ids.add(case_id)
                self.versions = [*self.versions[-1:], opened]
            self._on_disk = stamp, case_id
            return self.latest

    def has_changed(self, opened: OpenCase) -> bool:
        """Whether the bytes on disk are no longer those of this reading. They are hashed only if touched."""
        with self._lock:
            if (stamp := stamp_of(self._paths)) != self._on_disk[0]:
                try:
                    self._on_disk = stamp, uploads.id_of(self._files()[0], self._columns)
                except InputError:
                    self._on_disk = stamp, None
            return self._on_disk[1] != opened.id


@cached({}, key=lambda paths, columns, progress=None, spool=None: (paths, columns))
def open_paths(
    paths: tuple[str, ...],
    columns: Columns | None,
    progress: Progress = unwatched,
    spool: Spool | None = None,
) -> Served:
    return Served(paths, columns, progress, Workspace(default_home()).disk_cache, spool)
