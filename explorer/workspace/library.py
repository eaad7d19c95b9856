"""The cases that one visitor can open by id: the demos, the paths given to `serve`, and their uploads."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from cachetools import LRUCache, cached

from explorer.demos.catalogue import DEMOS
from explorer.formats.loader import read_case
from explorer.inputs import InputFile
from explorer.inputs.files import read_paths, title_of
from explorer.limits import LIMITS
from explorer.model import Case, Progress, unwatched
from . import ingestion
from .store import Workspace, content_id, describe


@dataclass(frozen=True)
class OpenCase:
    id: str
    title: str
    case: Case
    originals: tuple[InputFile, ...]
    snapshot_times: Mapping[str, str]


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


def forget_views(served: OpenCase | None) -> None:
    """A case that visitors share may hold a comparison with one's upload, or a view with their notes."""
    with _turns:
        held = [served, *_parsed.values()]
    for opened in filter(None, held):
        opened.case.cache.forget_views()


def _parse(
    case_id: str,
    title: str,
    files: Sequence[InputFile],
    times: Mapping[str, str],
    progress: Progress = unwatched,
) -> OpenCase:
    case = read_case(files, snapshot_times=times, progress=progress)
    return OpenCase(case_id, title, case, tuple(files), times)


@cache
def open_paths(paths: tuple[str, ...]) -> OpenCase:
    """The case that the server was started on. It is read once, and not copied into the workspace."""
    files, problems = read_paths(paths)
    case_id = content_id(describe(files), {})
    return OpenCase(case_id, title_of(files), read_case(files, problems), tuple(files), {})


@dataclass(frozen=True)
class Library:
    workspace: Workspace
    served: OpenCase | None = None

    def common_ids(self) -> list[str]:
        """The cases that need no workspace."""
        return [demo.case_id for demo in DEMOS] + ([self.served.id] if self.served else [])

    def open(self, case_id: str, progress: Progress = unwatched) -> OpenCase:
        if self.served and case_id == self.served.id:
            return self.served
        if case_id == ingestion.CASE_ID:
            return _shared(ingestion.revision(self.workspace), self._ingested)
        if demo := next((demo for demo in DEMOS if demo.case_id == case_id), None):
            return _shared(
                case_id, lambda: _parse(case_id, f"Demo: {demo.title}", read_paths([demo.path])[0], {})
            )
        # The manifest is read first, so a case in memory opens only for a workspace that holds it.
        manifest = self.workspace.manifest(case_id)
        return _shared(
            case_id,
            lambda: _parse(
                case_id, manifest.title, self.workspace.originals(manifest), manifest.snapshot_times, progress
            ),
        )

    def _ingested(self) -> OpenCase:
        case, originals = ingestion.ingested_case(self.workspace)
        return OpenCase(ingestion.CASE_ID, "Ingested traces", case, tuple(originals), {})

    def add(
        self,
        files: Sequence[InputFile],
        snapshot_times: Mapping[str, str] | None = None,
        progress: Progress = unwatched,
    ) -> OpenCase:
        """Open the files as one case and keep them. Files that cannot be opened are not kept."""
        times = dict(snapshot_times or {})
        case_id = content_id(describe(files), times)
        opened = _shared(case_id, lambda: _parse(case_id, title_of(files), files, times, progress))
        self.workspace.store(files, times)
        return opened
