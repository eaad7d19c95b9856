"""Reads files of traces a group at a time, and only the groups that are not remembered.

Which files are a group shows only once they are read. So neighbours are read together, on the guess that they
are, and any group that turns out to reach further is read again.
"""

import codecs
import heapq
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from operator import attrgetter, itemgetter
from typing import NamedTuple, TypeVar

from msgspec import Struct, structs

from explorer.inputs import Format, InputFile, Reading
from explorer.inputs.files import check_room
from explorer.limits import LIMITS
from explorer.model import Graph, Problem, Progress, unwatched
from explorer.statements import stated
from explorer.traces.graph import TraceGraph, traces_among
from explorer.traces.stored_run import outline_of
from .groups import Group, Ties, as_ties, groups_of, with_more_ties
from .memory import Memory
from .one_reading import read_files
from .registry import all_formats, format_named
from .stored_group import GroupOutline, StoredGroup, read_group
from .workers import batches, is_worth_sharing, on_every_core

T = TypeVar("T", InputFile, Group)
_KEPT_AT_ONCE = 2_000


class _FileOutline(Struct, array_like=True):
    format: str | None
    """None unless it is a file of traces, whatever is beside it."""
    ties: Ties = {}


class _Result(NamedTuple):
    files: list[tuple[str, _FileOutline]]
    groups: list[tuple[Group, GroupOutline, list[TraceGraph]]]


class RunReader:
    def __init__(self, memory: Memory, progress: Progress, *, is_large: bool) -> None:
        self._memory, self._progress, self._is_large = memory, progress, is_large
        self._plugins = tuple(known.name for known in all_formats() if format_named(known.name) is not known)
        self._files: dict[str, _FileOutline] = {}

    def _key(self, file: InputFile) -> Hashable:
        return "file", file.name, file.sha256, self._plugins

    def recall(self, files: Sequence[InputFile]) -> list[InputFile]:
        """Tell the files that are remembered what they are, and give the others."""
        self._memory.hash_files(files, lasting=self._is_large)
        keys = list(map(self._key, files))
        known = self._memory.find(keys, _FileOutline, lasting=self._is_large)
        for key, file in zip(keys, files, strict=True):
            if key in known:
                self._files[file.name] = known[key]
                file.known_format = known[key].format
        return [file for key, file in zip(keys, files, strict=True) if key not in known]

    def survey(self, files: Sequence[InputFile]) -> None:
        """Find out which files hold traces, and read those."""
        place = {file.name: number for number, file in enumerate(files)}
        new = self.recall([file for file in files if file.known_format or may_hold_traces(file)])
        # By name, a session is next to the folder of its sub-agents.
        near = batches(sorted(new, key=attrgetter("name")), attrgetter("size"), LIMITS.batch_bytes)
        self._do(_survey, [sorted(batch, key=lambda file: place[file.name]) for batch in near], files)
        for file in new:
            file.known_format = self._files[file.name].format

    def read(self, file_format: Format, files: Sequence[InputFile]) -> Reading:
        self.recall([file for file in files if file.name not in self._files])
        while True:
            ties = {file.name: self._files.get(file.name, _NO_TRACES).ties for file in files}
            groups = {group.key: group for group in groups_of(file_format, files, ties)}
            known = self._memory.find(groups, GroupOutline, lasting=self._is_large)
            if not (missing := [group for key, group in groups.items() if key not in known]):
                break
            for group in missing:
                check_room(group.files)
            self._do(_read_groups, list(batches(missing, attrgetter("size"), LIMITS.batch_bytes)), files)
        reading, runs = Reading(), []
        for key, group in groups.items():
            reading.findings += known[key].findings
            runs.append(self._stored(group, known[key]).runs)
        reading.problems = _counted_together((group, known[key].problems) for key, group in groups.items())
        reading.graphs = _in_order(file_format, runs, files)
        return reading

    def _stored(self, group: Group, outline: GroupOutline) -> StoredGroup:
        """The same for as long as the outline is remembered, so that what it has built is not lost."""
        if outline.stored is None:
            outline.stored = StoredGroup(group, outline, self._memory.built_runs if self._is_large else None)
        return outline.stored

    def _do(
        self, work: Callable[[list[T], Progress], _Result], tasks: list[list[T]], files: Sequence[InputFile]
    ) -> None:
        if self._is_large and is_worth_sharing(len(tasks)):
            results = on_every_core(partial(_without_graphs, work), tasks)
        else:
            results = (work(task, self._progress if len(tasks) == 1 else unwatched) for task in tasks)
        named = {file.name: file for file in files}
        sizes = [sum(part.size for part in task) for task in tasks]
        total = sum(sizes)
        found: dict[Hashable, object] = {}
        for result, done in zip(results, accumulate(sizes), strict=True):
            found.update(self._noted(result, named))
            if len(found) > _KEPT_AT_ONCE:
                self._memory.keep(found, lasting=self._is_large)
                found = {}
            if len(tasks) > 1:
                self._progress(done, total)
        self._memory.keep(found, lasting=self._is_large)

    def _noted(self, result: _Result, files: dict[str, InputFile]) -> Iterator[tuple[Hashable, object]]:
        """What is to be remembered of it. A file's ties only ever grow, so regrouping comes to an end."""
        for name, outline in result.files:
            if known := self._files.get(name):
                outline.format, outline.ties = known.format, with_more_ties(known.ties, outline.ties)
            self._files[name] = outline
            yield self._key(files[name]), outline
        for group, outlined, graphs in result.groups:
            yield group.key, outlined
            if graphs:
                self._stored(group, outlined).hold(graphs)


_NO_TRACES = _FileOutline(None)


def may_hold_traces(file: InputFile) -> bool:
    """Any other is left for the formats to claim, and is in memory meanwhile."""
    return file.head.removeprefix(codecs.BOM_UTF8).lstrip()[:1] in (b"{", b"[")


def _counted_together(found: Iterable[tuple[Group, list[Problem]]]) -> list[Problem]:
    """Several shares may each count something in one file. That is said once."""
    problems: list[Problem] = []
    places: dict[Hashable, int] = {}
    for group, own in found:
        counted: dict[Hashable, int] = {}
        for problem in own:
            values = dict(problem.message.values)
            number = values.pop("number", None) if group.share else None
            key = number and (problem.file, problem.message.code, ascii(values))
            if key in places:
                first = problems[places[key]]
                total = stated(problem.message.code, number=first.message.values["number"] + number, **values)
                line = min(filter(None, (first.line, problem.line)), default=None)
                problems[places[key]] = structs.replace(first, line=line, message=total)
            else:
                counted.update({key: len(problems)} if key else {})
                problems.append(problem)
        places |= counted
    return problems


def _in_order(
    file_format: Format, runs: Iterable[Sequence[Graph]], files: Sequence[InputFile]
) -> list[Graph]:
    """As one reading of all the files gives them. Of spans, the recordings of a trace stand together."""
    place = {file.name: number for number, file in enumerate(files)}

    def placed(graphs: Sequence[Graph]) -> list[tuple[int, Graph]]:
        if file_format.runs != "by trace":
            return [(place[graph.recording], graph) for graph in graphs]
        first: dict[str, int] = {}
        return [(first.setdefault(graph.id, place[graph.recording]), graph) for graph in graphs]

    return [graph for _, graph in heapq.merge(*map(placed, runs), key=itemgetter(0))]


# These run in any process.


def _without_graphs(work: Callable[[list[T], Progress], _Result], task: list[T]) -> _Result:
    result = work(task, unwatched)
    return result._replace(groups=[(group, outline, []) for group, outline, _ in result.groups])


def _survey(batch: list[InputFile], progress: Progress) -> _Result:
    result = _Result([], [])
    by_format: dict[str, list[InputFile]] = {}
    for file in map(InputFile.bare, batch):
        file_format = _format_of(file)
        if file_format and file_format.runs != "together":
            by_format.setdefault(file_format.name, []).append(file)
        else:
            result.files.append((file.name, _FileOutline(file_format.name if file_format else None)))
    for name, files in by_format.items():
        begin = partial(Reading, progress=progress, wants_ties=True)
        _, reading = read_files(format_named(name), files, begin)
        ties = {file.name: as_ties(reading.ties[file.name]) for file in files}
        result.files.extend((file.name, _FileOutline(name, ties[file.name])) for file in files)
        groups = groups_of(format_named(name), [file.bare() for file in files], ties)
        result.groups.extend(_parted(reading, list(groups)))
    return result


def _format_of(file: InputFile) -> Format | None:
    """The format of traces that takes it, unless one of another kind is first."""
    formats = all_formats()
    last = max(number for number, known in enumerate(formats) if known.runs)
    for known in formats[: last + 1]:
        if known.take:
            trial = Reading()
            if known.take([file], trial) or any(problem.file == file.name for problem in trial.problems):
                return None
        elif known.claim([file]):
            return known if known.runs else None
    return None


def _parted(reading: Reading, groups: list[Group]) -> Iterator[tuple[Group, GroupOutline, list[TraceGraph]]]:
    parts = [Reading() for _ in groups]
    part_of = {file.name: part for group, part in zip(groups, parts, strict=True) for file in group.files}
    for graph in reading.graphs:
        part_of[graph.recording].graphs.append(graph)
    for problem in reading.problems:
        part_of[problem.file].problems.append(problem)
    for finding in reading.findings:
        part_of[finding.file].findings.append(finding)
    return map(_outlined, groups, parts)


def _outlined(group: Group, reading: Reading) -> tuple[Group, GroupOutline, list[TraceGraph]]:
    graphs = traces_among(reading.graphs)
    return group, GroupOutline(list(map(outline_of, graphs)), reading.problems, reading.findings), graphs


def _read_groups(groups: list[Group], progress: Progress) -> _Result:
    result = _Result([], [])
    for group in groups:
        reading = read_group(group, progress if len(groups) == 1 else unwatched, wants_ties=True)
        result.files.extend((f.name, _FileOutline(None, as_ties(reading.ties[f.name]))) for f in group.files)
        result.groups.append(_outlined(group, reading))
    return result
