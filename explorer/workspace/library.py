"""The cases that one visitor can open by id: the demos, the paths given to `serve`, and their uploads."""

import hashlib
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

from cachetools import LRUCache, cached

from explorer.demos.catalogue import DEMOS
from explorer.errors import InputError
from explorer.formats.loader import read_case
from explorer.inputs import InputFile
from explorer.inputs.disk_cache import DiskCache
from explorer.inputs.files import read_paths, stamp_of, title_of
from explorer.inputs.memory import Memory
from explorer.limits import LIMITS
from explorer.locations import default_home
from explorer.model import Case, Problem, Progress, unwatched
from explorer.model.columns import Columns
from explorer.review.entries import digest_of
from . import ingestion
from .store import Workspace, content_id, describe
from .versions import Versions


@dataclass(frozen=True)
class OpenCase:
    id: str
    title: str
    case: Case
    originals: tuple[InputFile, ...]
    snapshot_times: Mapping[str, str]
    read_at: datetime | None = None
    """When it was read from paths on disk. None for a copy that cannot change."""

    @cached_property
    def version(self) -> tuple[str, str]:
        """Changes whenever the case does, which the id of the ingested traces does not."""
        return self.id, digest_of(self.case)


# Parsed cases never change, so every visitor who has the same files shares one copy.
_parsed: LRUCache[str, OpenCase] = LRUCache(LIMITS.cases_in_memory)
_turns = threading.Condition()


@cached(_parsed, key=lambda key, parse: key, condition=_turns)
def _shared(key: str, parse: Callable[[], OpenCase]) -> OpenCase:
    """Visitors who arrive together wait for one reading of the case."""
    return parse()


def forget(workspace: Workspace) -> None:
    """Drop a workspace's cases from memory. Whoever else holds the same files reads them again."""
    stored = workspace.case_ids()
    with _turns:
        for key in [key for key in _parsed if key in stored or key.startswith(str(workspace.home / "cases"))]:
            del _parsed[key]


def forget_views(served: "Served | None") -> None:
    """A case that visitors share may hold a comparison with one's upload, or a view with their notes."""
    with _turns:
        held = [*(served.versions if served else ()), *_parsed.values()]
    for opened in held:
        opened.case.cache.forget_views()


def _parse(
    case_id: str,
    title: str,
    files: Sequence[InputFile],
    times: Mapping[str, str],
    progress: Progress = unwatched,
    columns: Columns | None = None,
    disk_cache: DiskCache | None = None,
) -> OpenCase:
    case = read_case(files, snapshot_times=times, progress=progress, columns=columns, disk_cache=disk_cache)
    return OpenCase(case_id, title, case, tuple(files), times)


def place_of(paths: Sequence[str]) -> str:
    return hashlib.sha256(repr(sorted(map(os.path.realpath, paths))).encode()).hexdigest()[:20]


class Served:
    """The paths that the server was started on. They are read when asked for, and never copied."""

    def __init__(
        self,
        paths: tuple[str, ...],
        columns: Columns | None = None,
        progress: Progress = unwatched,
        disk_cache: DiskCache | None = None,
    ) -> None:
        self._paths, self._columns, self._disk_cache = paths, columns, disk_cache
        self._lock, self._memory = threading.Lock(), Memory()
        self.source = place_of(paths)
        self.versions: list[OpenCase] = []
        """The latest reading last. The one before stays open for whoever is still in it."""
        self.earlier_ids: set[str] = set()
        self._on_disk: tuple[object, str | None] = None, None
        self._ahead: tuple[list[InputFile], list[Problem]] | None = None
        """The bytes that showed a change, which need not be read again to take it in."""
        self.read(progress)

    @property
    def latest(self) -> OpenCase:
        return self.versions[-1]

    def _files(self) -> tuple[list[InputFile], list[Problem]]:
        return read_paths(self._paths, self.latest.originals if self.versions else ())

    def read(self, progress: Progress = unwatched) -> OpenCase:
        with self._lock:
            stamp, now = stamp_of(self._paths), datetime.now(UTC).replace(microsecond=0)
            ahead, self._ahead = self._ahead, None
            files, problems = ahead if ahead and stamp == self._on_disk[0] else self._files()
            case_id = content_id(describe(files), {}, self._columns)
            if not self.versions or case_id != self.latest.id:
                case = read_case(
                    files,
                    problems,
                    progress=progress,
                    columns=self._columns,
                    disk_cache=self._disk_cache,
                    memory=self._memory,
                )
                opened = OpenCase(case_id, title_of(files), case, tuple(files), {}, now)
                self.earlier_ids.add(case_id)
                self.versions = [*self.versions[-1:], opened]
            self._on_disk = stamp, case_id
            return self.latest

    def has_changed(self, opened: OpenCase) -> bool:
        """Whether the bytes on disk are no longer those of this reading. They are hashed only if touched."""
        with self._lock:
            if (stamp := stamp_of(self._paths)) != self._on_disk[0]:
                try:
                    self._ahead = None
                    self._ahead = self._files()
                    self._on_disk = stamp, content_id(describe(self._ahead[0]), {}, self._columns)
                except InputError:
                    self._on_disk = stamp, None
            return self._on_disk[1] != opened.id


@cached({}, key=lambda paths, columns, progress=None: (paths, columns))
def open_paths(paths: tuple[str, ...], columns: Columns | None, progress: Progress = unwatched) -> Served:
    return Served(paths, columns, progress, Workspace(default_home()).disk_cache)


@dataclass(frozen=True)
class Library:
    workspace: Workspace
    served: Served | None = None

    @property
    def _served_versions(self) -> list[OpenCase]:
        return self.served.versions if self.served else []

    def is_stale(self, opened: OpenCase) -> bool:
        return bool(self.served and opened.read_at and self.served.has_changed(opened))

    def place_of(self, opened: OpenCase) -> str:
        """Where it was read from, which stays the same when served files change."""
        return self.served.source if self.served and opened.read_at else opened.id

    def common_ids(self) -> list[str]:
        """The cases that need no workspace."""
        return [demo.case_id for demo in DEMOS] + [opened.id for opened in self._served_versions]

    def open(self, case_id: str, progress: Progress = unwatched) -> OpenCase:
        if served := next((each for each in reversed(self._served_versions) if each.id == case_id), None):
            return served
        if case_id == ingestion.CASE_ID:
            return _shared(ingestion.revision(self.workspace), self._ingested)
        if demo := next((demo for demo in DEMOS if demo.case_id == case_id), None):
            return _shared(
                case_id,
                lambda: _parse(
                    case_id, f"Demo: {demo.title}", read_paths([demo.path])[0], {}, columns=demo.named_columns
                ),
            )
        if self.served and case_id not in self.workspace.case_ids():
            # A link to a version that is no longer on disk leads to the log as it is now.
            known = ((version.case_id, version.place) for version in Versions(self.workspace).all())
            if (case_id, self.served.source) in known or case_id in self.served.earlier_ids:
                return self.served.latest
        # The manifest is read first, so a case in memory opens only for a workspace that holds it.
        manifest = self.workspace.manifest(case_id)
        opened = _shared(
            case_id,
            lambda: _parse(
                case_id,
                manifest.title,
                self.workspace.originals(manifest),
                manifest.snapshot_times,
                progress,
                manifest.columns,
                self.workspace.disk_cache,
            ),
        )
        return opened if opened.title == manifest.title else replace(opened, title=manifest.title)

    def _ingested(self) -> OpenCase:
        case, originals = ingestion.ingested_case(self.workspace)
        return OpenCase(ingestion.CASE_ID, "Ingested traces", case, tuple(originals), {})

    def add(
        self,
        files: Sequence[InputFile],
        snapshot_times: Mapping[str, str] | None = None,
        progress: Progress = unwatched,
        columns: Columns | None = None,
    ) -> OpenCase:
        """Open the files as one case and keep them. Files that cannot be opened are not kept."""
        times = dict(snapshot_times or {})
        case_id = content_id(describe(files), times, columns)
        kept = self.workspace.disk_cache
        opened = _shared(
            case_id, lambda: _parse(case_id, title_of(files), files, times, progress, columns, kept)
        )
        self.workspace.store(files, times, columns)
        return opened
