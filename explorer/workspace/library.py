"""The cases that one visitor can open by id: the demos, the paths given to `serve`, and their uploads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from weakref import WeakValueDictionary

from explorer.demos.catalogue import DEMOS
from explorer.formats.files import InputFile, read_paths
from explorer.formats.loading import read_case
from explorer.limits import LIMITS
from explorer.model import Case
from explorer.workspace import ingestion
from explorer.workspace.store import Workspace, content_id, describe, title_of


@dataclass(frozen=True)
class OpenCase:
    id: str
    title: str
    case: Case
    originals: tuple[InputFile, ...]
    snapshot_times: Mapping[str, str]


Progress = Callable[[int, int], None]


def _unwatched(done: int, total: int) -> None:
    pass


# Parsed cases never change, so every visitor who has the same files shares one copy.
_parsed: OrderedDict[str, OpenCase] = OrderedDict()
_parsing: "WeakValueDictionary[str, threading.RLock]" = WeakValueDictionary()
_lock = threading.Lock()


def _shared(case_id: str, parse: Callable[[], OpenCase]) -> OpenCase:
    with _lock:
        turn = _parsing.setdefault(case_id, threading.RLock())
    # Visitors who arrive together wait for one reading of the case.
    with turn:
        opened = _parsed.get(case_id) or parse()
        with _lock:
            _parsed[case_id] = opened
            _parsed.move_to_end(case_id)
            while len(_parsed) > LIMITS.cases_in_memory:
                _parsed.popitem(last=False)
    return opened


def _parse(
    case_id: str,
    title: str,
    files: Sequence[InputFile],
    times: Mapping[str, str],
    progress: Progress = _unwatched,
) -> OpenCase:
    return OpenCase(
        case_id, title, read_case(files, snapshot_times=times, progress=progress), tuple(files), times
    )


@cache
def open_paths(paths: tuple[str, ...]) -> OpenCase:
    """The case that the server was started on. It is read once, and not copied into the workspace."""
    files, problems = read_paths(paths)
    return OpenCase(
        content_id(describe(files), {}), title_of(files), read_case(files, problems), tuple(files), {}
    )


@dataclass(frozen=True)
class Library:
    workspace: Workspace
    served: OpenCase | None = None

    def open(self, case_id: str, progress: Progress = _unwatched) -> OpenCase:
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
        progress: Progress = _unwatched,
    ) -> OpenCase:
        """Open the files as one case and keep them. Files that cannot be opened are not kept."""
        times = dict(snapshot_times or {})
        case_id = content_id(describe(files), times)
        opened = _shared(case_id, lambda: _parse(case_id, title_of(files), files, times, progress))
        self.workspace.store(files, times)
        return opened
