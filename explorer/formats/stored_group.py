"""A group of files of a large case. Its runs are built when they are wanted."""

import hashlib
import threading
import weakref
from collections.abc import Sequence
from functools import cached_property, partial
from typing import cast

from msgspec import Struct

from explorer.inputs import Reading
from explorer.inputs.files import within_memory
from explorer.model import Finding, Graph, Problem, Progress, unwatched
from explorer.traces.graph import TraceGraph, traces_among
from explorer.traces.stored_run import RunOutline, StoredRun
from .built_runs import BuiltRuns
from .groups import Group
from .one_reading import read_files
from .registry import format_named


class GroupOutline(Struct, array_like=True, dict=True):
    runs: list[RunOutline]
    problems: list[Problem]
    findings: list[Finding]

    stored = cast("StoredGroup | None", None)
    """It is no field, and so is not kept on disk."""


def read_group(group: Group, progress: Progress = unwatched, *, wants_ties: bool = False) -> Reading:
    begin = partial(Reading, progress=progress, share=group.share, wants_ties=wants_ties)
    with within_memory(group.files[0].name):
        return read_files(format_named(group.format), [file.bare() for file in group.files], begin)[1]


class BuiltGroup:
    def __init__(self, graphs: list[TraceGraph]) -> None:
        self.graphs = graphs
        self.renamed: dict[tuple[int, str], TraceGraph] = {}

    def run(self, number: int, graph_id: str) -> TraceGraph:
        graph = self.graphs[number]
        if graph.id == graph_id:
            return graph
        if (number, graph_id) not in self.renamed:
            self.renamed[number, graph_id] = graph.renamed(graph_id)
        return self.renamed[number, graph_id]


class StoredGroup:
    """Without a `budget`, it is of a small case, and its runs are the built ones."""

    def __init__(self, group: Group, outline: GroupOutline, budget: BuiltRuns | None) -> None:
        self.group = group._replace(files=tuple(file.bare() for file in group.files))
        self.size, self._budget = group.size, budget
        self._built: weakref.ref[BuiltGroup] | None = None
        self._lock = threading.Lock()
        self.runs: Sequence[Graph] = [StoredRun(run, self, number) for number, run in enumerate(outline.runs)]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(ascii(self.group.key).encode()).hexdigest()

    def hold(self, graphs: list[TraceGraph]) -> BuiltGroup:
        self._built = weakref.ref(built := BuiltGroup(graphs))
        if self._budget:
            self._budget.keep(built, self.size)
        else:
            self.runs = graphs
        return built

    def run(self, number: int, graph_id: str) -> TraceGraph:
        with self._lock:
            built = (self._built and self._built()) or self.hold(traces_among(read_group(self.group).graphs))
        assert self._budget
        self._budget.keep(built, self.size)
        return built.run(number, graph_id)
