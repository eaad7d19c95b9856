"""A run of a large case. What every page needs of it is at hand, and the rest is read when it is wanted."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from operator import attrgetter
from typing import Any

from msgspec import Struct, structs

from explorer.model import Case, Census, Contents, Edge, Graph, Node
from explorer.statements import Statement
from .graph import ROOT, TraceGraph, TraceNode


class RunOutline(Struct, frozen=True, array_like=True):
    """After the first three, each field is what a `TraceGraph` gives under that name."""

    id: str
    recording: str
    census: Census
    title: str
    task: tuple[str, str | None] | None
    has_task: bool
    success: bool | None
    reward: int | float | None
    is_under_way: bool
    lasting_id: str
    is_named_after_file: bool
    id_prefix: str
    step_count: int
    explicit_count: int
    call_count: int
    lacks: Statement | None
    first_decision: tuple[str, str | None, str | None] | None


_ANSWERED = RunOutline.__struct_fields__[3:]
_REPEATED = ("question", "offered", "file", "tags", "agent", "label", "type", "choice", "outcome")
"""Each value of these is kept once for a run."""
_answers_of = attrgetter(*_ANSWERED)


def outline_of(graph: TraceGraph) -> RunOutline:
    graph.count_into(census := Census())
    return RunOutline(graph.id, graph.recording, census, *_answers_of(graph))


class Skeleton(Struct, array_like=True):
    nodes: list[TraceNode]
    edges: tuple[Edge, ...]


def skeleton_of(case: Case, graph: TraceGraph) -> Skeleton:
    return Skeleton([structs.replace(node, raw=None) for node in graph.nodes.values()], graph.edges)


class StoredRun(TraceGraph):
    is_stored = True
    _skeleton: Contents | None = None

    def __init__(self, outline: RunOutline, group: Any, number: int) -> None:
        self.id = self.recorded_id = outline.id
        self.recording = outline.recording
        self.outline, self.group, self.number = outline, group, number

    @property
    def built(self) -> TraceGraph:  # type: ignore[override]
        graph: TraceGraph = self.group.run(self.number, self.id)
        return graph

    @property
    def contents(self) -> Contents:  # type: ignore[override]
        return self._skeleton or self.built.contents

    def with_skeleton(self, skeleton: Skeleton) -> "StoredRun":
        shared: dict[object, object] = {}
        for node in skeleton.nodes:
            for name in _REPEATED:
                value = getattr(node, name)
                structs.force_setattr(node, name, shared.setdefault(value, value))
        twin = copy(self)
        twin._skeleton = Contents({node.id: node for node in skeleton.nodes}, skeleton.edges)
        return twin

    @property
    def decision_count(self) -> int:
        return self.outline.census.decisions

    def count_into(self, census: Census) -> None:
        census.add(self.outline.census)

    def has(self, node_id: str) -> bool:
        return node_id == ROOT or (node_id.startswith(self.id_prefix) and node_id in self.nodes)

    def holding(self, nodes: Mapping[str, Node], edges: Iterable[Edge]) -> Graph:
        return self.built.holding(nodes, edges)


def _forward(names: Iterable[str], holder: str) -> None:
    for name in names:
        setattr(StoredRun, name, property(attrgetter(f"{holder}.{name}")))


# Whatever a graph keeps of its trace stays with the built one, and so is freed with that.
_forward((name for name, kept in vars(TraceGraph).items() if isinstance(kept, cached_property)), "built")
_forward(["trace"], "built")
_forward(_ANSWERED, "outline")
