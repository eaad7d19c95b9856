"""Ingesting from paths again and again, without parsing the files that have nothing more to give.

Files whose runs may bear on each other form a group. Once all of a group's decisions are in the workspace,
it is passed over until one of its files changes or another file joins it. What is known of the groups is a
cache: without it, everything is read, and the same decisions are added.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from explorer.errors import WorkspaceError
from explorer.formats.loader import read_case
from explorer.inputs.archives import unpack
from explorer.inputs.files import read_paths
from explorer.inputs.reader import Selection
from explorer.migration.unseen_records import take_in
from explorer.model.columns import Columns
from explorer.model.walks import connected
from explorer.traces.graph import traces_among
from explorer.workspace import uploads
from explorer.workspace.database import Workspace
from .decisions import IngestReport, ingest


class _File(Struct, array_like=True):
    name: str
    sha256: str
    format: str | None
    verdicts: dict[str, bool]


class _Group(Struct, array_like=True):
    files: list[_File]
    ties: set[str]
    decisions: int
    stored: str
    """The upload that holds its files."""


class Intake:
    """One `ingest` of some paths. Its `case` has the runs of the files that were read."""

    def __init__(
        self, workspace: Workspace, paths: Sequence[str], strict: bool = False, columns: Columns | None = None
    ) -> None:
        originals, problems = read_paths(paths)
        files, unpacking = unpack(originals)
        self._workspace, self._files = workspace, {file.name: file for file in files}
        self._key = "ingested files", sorted({str(_folder_of(path)) for path in paths})
        self._done = [] if strict else list(self._unchanged())
        while True:
            for known in (file for group in self._done for file in group.files):
                self._files[known.name].bookmark.verdicts = known.verdicts
            selection = Selection({file.name for group in self._done for file in group.files})
            self.case = read_case(
                files, [*problems, *unpacking], strict=strict, columns=columns, selection=selection
            )
            self._ties, self._formats = selection.ties, {file.name: file.format for file in self.case.files}
            tied = set[str]().union(*self._ties.values())
            apart = [group for group in self._done if self._is_apart(group, tied)]
            if len(apart) == len(self._done):
                break
            self._done = apart

    @property
    def passed_over(self) -> int:
        return sum(len(group.files) for group in self._done)

    def _unchanged(self) -> Iterator[_Group]:
        """A stored copy that is damaged or gone does not count, and so is stored again."""
        groups = self._workspace.disk_cache.get(self._key, list[_Group]) or []
        places = {(name, file.sha256): number for number, (name, file) in enumerate(self._files.items())}
        whole = set()
        for upload_id in {group.stored for group in groups}:
            with suppress(WorkspaceError):
                uploads.files_of(self._workspace, upload_id)
                whole.add(upload_id)
        for group in groups:
            order = [places.get((file.name, file.sha256), -1) for file in group.files]
            if group.stored in whole and -1 not in order and order == sorted(order):
                yield group

    def _is_apart(self, group: _Group, tied: set[str]) -> bool:
        return tied.isdisjoint(group.ties) and all(self._formats[f.name] == f.format for f in group.files)

    def ingest(self, limit: int) -> IngestReport:
        skipped = sum(group.decisions for group in self._done)
        if self._done and not traces_among(self.case.graphs.values()) and limit > 0:
            return IngestReport(0, skipped, 0, skipped)
        take_in(self._workspace, self.case)
        report, stored = ingest(self._workspace, self.case, limit)
        if not report.remaining:
            self._workspace.disk_cache.put(self._key, [*self._done, *self._finished(stored)])
        return IngestReport(
            report.created, report.skipped + skipped, report.remaining, report.total + skipped
        )

    def _finished(self, stored: str) -> Iterator[_Group]:
        decisions = Counter[str]()
        for graph in traces_among(self.case.graphs.values()):
            decisions[graph.recording] += len(graph.decisions)
        for names in _connected({name: self._ties[name] for name in self._files if name in self._ties}):
            files = (self._files[name] for name in names)
            yield _Group(
                [_File(f.name, f.sha256, self._formats[f.name], f.bookmark.verdicts) for f in files],
                set[str]().union(*(self._ties[name] for name in names)),
                sum(decisions[name] for name in names),
                stored,
            )


def _folder_of(path: str) -> Path:
    """A shell's pattern names other files each day, in the same folder."""
    return found if (found := Path(path).resolve()).is_dir() else found.parent


def _connected(ties: Mapping[str, set[str]]) -> Iterable[list[str]]:
    """The names that share a tie, directly or through others, in their order."""
    names = list(ties)
    first: dict[str, int] = {}
    edges = [(first.setdefault(tie, place), place) for place, name in enumerate(names) for tie in ties[name]]
    return [[names[place] for place in sorted(part)] for part in connected(len(names), edges)]
