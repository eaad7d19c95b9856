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
from explorer.model.columns import Columns
from explorer.traces.graph import traces_among
from .ingestion import IngestReport, add_decisions, check_limit, ingested_cases
from .store import Workspace


class _File(Struct, array_like=True):
    name: str
    sha256: str
    format: str | None
    verdicts: dict[str, bool]
    has_runs: bool


class _Group(Struct, array_like=True):
    files: list[_File]
    ties: set[str]
    decisions: int
    stored: str
    """The stored case that holds its files."""


class _Known(Struct):
    groups: list[_Group]
    ingested: dict[str, int]
    """What the workspace held. Should any of that be gone, a group may have lost decisions."""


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
        workspace, place = self._workspace, {name: number for number, name in enumerate(self._files)}
        known = workspace.disk_cache.get(self._key, _Known)
        if known is None or not known.ingested.items() <= ingested_cases(workspace).items():
            return
        whole = set()
        for case_id in {group.stored for group in known.groups}:
            with suppress(WorkspaceError):
                workspace.manifest(case_id)
                whole.add(case_id)
        for group in known.groups:
            if group.stored in whole and all(map(self._is_stored, group.files)):
                places = [place[file.name] for file in group.files]
                if places == sorted(places):
                    yield group

    def _is_stored(self, known: _File) -> bool:
        """Whether it is unchanged. A stored copy that is damaged does not count, and so gets repaired."""
        file = self._files.get(known.name)
        if file is None or file.sha256 != known.sha256:
            return False
        return not known.has_runs or self._workspace.holds(file)

    def _is_apart(self, group: _Group, tied: set[str]) -> bool:
        return tied.isdisjoint(group.ties) and all(self._formats[f.name] == f.format for f in group.files)

    def ingest(self, limit: int) -> IngestReport:
        check_limit(limit)
        skipped = sum(group.decisions for group in self._done)
        if self._done and not traces_among(self.case.graphs.values()):
            return IngestReport(0, skipped, 0, skipped)
        report, stored, unfinished = add_decisions(self._workspace, [*self._files.values()], self.case, limit)
        ingested = ingested_cases(self._workspace)
        # The workspace's case leaves out stored files that added nothing, so a later call stores them again.
        groups = self._finished(stored, unfinished) if stored in ingested else ()
        self._workspace.disk_cache.put(self._key, _Known([*self._done, *groups], ingested))
        return IngestReport(
            report.created, report.skipped + skipped, report.remaining, report.total + skipped
        )

    def _finished(self, stored: str, unfinished: set[str]) -> Iterator[_Group]:
        decisions, used = Counter[str](), set[str]()
        for graph in traces_among(self.case.graphs.values()):
            decisions[graph.recording] += len(graph.decisions)
            used.update(graph.trace.files)
        for names in _connected({name: self._ties[name] for name in self._files if name in self._ties}):
            if unfinished.isdisjoint(names):
                files = (self._files[name] for name in names)
                yield _Group(
                    [
                        _File(f.name, f.sha256, self._formats[f.name], f.bookmark.verdicts, f.name in used)
                        for f in files
                    ],
                    set[str]().union(*(self._ties[name] for name in names)),
                    sum(decisions[name] for name in names),
                    stored,
                )


def _folder_of(path: str) -> Path:
    """A shell's pattern names other files each day, in the same folder."""
    return found if (found := Path(path).resolve()).is_dir() else found.parent


def _connected(ties: Mapping[str, set[str]]) -> Iterable[list[str]]:
    """The names that share a tie, directly or through others, in their order."""
    from networkx.utils import UnionFind

    joined, first = UnionFind(ties), dict[str, str]()
    for name, own in ties.items():
        joined.union(name, *{first.setdefault(tie, name) for tie in own})
    groups: dict[str, list[str]] = {}
    for name in ties:
        groups.setdefault(joined[name], []).append(name)
    return groups.values()
