"""The core that every kind of graph keeps. Code above the kinds calls this, and never asks which it is.

What only some graphs can answer is a capability: `run`, `history` or `columnar`. One that is lacking is None.

As it stands here, the core answers from the edges:
- why: every recorded node that a node is reached from, along edges that explain.
- where: the fields it consumed, each from an earlier decision or else from its own inputs.
- impact: every recorded node whose why contains it.
"""

import json
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import Any, ClassVar, Literal, NamedTuple, Self

from msgspec import structs

from .capabilities import History, Run
from .columns import Facts, Tabular
from .nodes import Basis, Edge, Node, ValueRead, state_of
from .timing import Timing
from .walks import reached

Order = Literal["recording", "walk", "distance"]
"""Whether causes are listed in recording order, as a depth-first walk leaves them, or farthest first."""
_SAME_KEYS = ("question", "timestamp", "inputs", "agent", "rationale", "outcome", "error")


@dataclass(slots=True)
class Census:
    """How many nodes, edges and decisions a case has, and how many of the decisions record what."""

    nodes: int = 0
    edges: int = 0
    decisions: int = 0
    with_causes: int = 0
    with_reads: int = 0
    askable: int = 0
    unseeded: int = 0
    dated: int = 0
    searchable: int = 0
    hashed: int = 0
    chained: int = 0
    has_causes: bool = False
    """Whether any cause, or the absence of any, is recorded."""
    providers: dict[str, None] = field(default_factory=dict)
    bases: dict[Basis, None] = field(default_factory=dict)

    def add(self, other: "Census") -> None:
        for name in _COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.has_causes |= other.has_causes
        self.providers |= other.providers
        self.bases |= other.bases


_COUNTS = [counted.name for counted in fields(Census) if counted.type is int]


class FilePart(NamedTuple):
    """A part of a file that a node was built from, such as a span or an event."""

    file: str
    part: str | None
    """Its id. None stands for any part of the group."""
    group: str | None = None


@dataclass(frozen=True, eq=False)
class Contents:
    """The nodes and edges of a graph, and the indexes over them."""

    nodes: Mapping[str, Node]
    """By id, in recording order."""
    edges: tuple[Edge, ...] = ()

    @cached_property
    def incoming(self) -> Mapping[str, list[Edge]]:
        return self._by(attrgetter("target"))

    @cached_property
    def outgoing(self) -> Mapping[str, list[Edge]]:
        return self._by(attrgetter("source"))

    def _by(self, end: Callable[[Edge], str]) -> Mapping[str, list[Edge]]:
        edges: dict[str, list[Edge]] = {node: [] for node in self.nodes}
        for edge in self.edges:
            edges[end(edge)].append(edge)
        return edges

    @cached_property
    def position(self) -> Mapping[str, int]:
        return {node: index for index, node in enumerate(self.nodes)}

    @cached_property
    def decisions(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes.values() if node.is_decision)

    @cached_property
    def without_causes(self) -> list[int]:
        """The positions of the decisions that do not record their causes."""
        return [self.position[node.id] for node in self.decisions if not node.has_causes]

    @cached_property
    def readers(self) -> Mapping[str, list[str]]:
        """By node, the decisions that consumed a field of its name."""
        readers: dict[str, list[str]] = {}
        for node in self.decisions:
            for name in node.consumed or ():
                if name in self.nodes:
                    readers.setdefault(name, []).append(node.id)
        return readers

    def recorded(self, node_ids: Iterable[str]) -> list[str]:
        """Without those that are only named."""
        return [node for node in node_ids if not self.nodes[node].outside]


def _found_at(path: str) -> Any:
    return property(attrgetter(path))


class Graph:
    """It never changes. A plain one holds a snapshot, or something to draw."""

    ancestry_order: Order = "recording"
    shows_cause: ClassVar[bool] = True
    """False where its edges show only what came after what."""
    edges_explain: ClassVar[bool] = True
    """False where why and impact cannot be found by following edges."""
    where_is_complete: ClassVar[bool] = True
    """False where a decision with an empty `where` may still have read something."""
    ids_are_readable: ClassVar[bool] = True
    """False where ids are made up on reading, and tell a reviewer little."""
    is_stored: ClassVar[bool] = False
    """True where it is read from its files whenever its nodes are wanted. See `each_graph`."""

    contents: Contents = _found_at("_contents")
    nodes: Mapping[str, Node] = _found_at("contents.nodes")
    edges: tuple[Edge, ...] = _found_at("contents.edges")
    incoming: Mapping[str, list[Edge]] = _found_at("contents.incoming")
    outgoing: Mapping[str, list[Edge]] = _found_at("contents.outgoing")
    position: Mapping[str, int] = _found_at("contents.position")
    decisions: tuple[Node, ...] = _found_at("contents.decisions")

    def __init__(self, graph_id: str, contents: Contents, recording: str = "") -> None:
        self.id = graph_id
        self.recorded_id = graph_id
        """The id that its file gives it. `id` differs where two recordings use the same one."""
        self.recording = recording
        """The file or folder that holds it."""
        self._contents = contents

    @property
    def run(self) -> Run | None:
        return None

    @property
    def history(self) -> History | None:
        return None

    @property
    def columnar(self) -> Tabular | None:
        """For a table, whose rows are independent of each other and stay in their columns."""
        return None

    @property
    def built(self) -> Self:
        """The same graph, which keeps its nodes in memory for as long as it is held."""
        return self

    def renamed(self, graph_id: str) -> Self:
        twin = copy(self)
        twin.id = graph_id
        return twin

    def holding(self, nodes: Mapping[str, Node], edges: Iterable[Edge]) -> "Graph":
        """The same graph with other nodes and edges."""
        twin = copy(self)
        twin._contents = Contents(nodes, tuple(edges))
        return twin

    @property
    def decision_ids(self) -> Sequence[str]:
        return [node.id for node in self.decisions]

    @property
    def decision_count(self) -> int:
        return len(self.decision_ids)

    @property
    def first_decision(self) -> tuple[str, str | None, str | None] | None:
        """Its id, its time and its choice, by which the graph is known in another version of its file."""
        for node in map(self.node, self.decision_ids[:1]):
            return node.id, node.timestamp.isoformat() if node.timestamp else None, node.choice
        return None

    @cached_property
    def is_named_after_file(self) -> bool:
        """Whether it gets another id when its file is renamed."""
        return f"{self.recording.rpartition('/')[2]}.".startswith(f"{self.recorded_id}.")

    @property
    def is_one_run(self) -> bool | None:
        """False for a collection of unrelated decisions. None where only the file's name makes it a graph."""
        return True

    def node(self, node_id: str) -> Node:
        """One node, without building the others where they are not built yet."""
        return self.nodes[node_id]

    def has(self, node_id: str) -> bool:
        return node_id in self.nodes

    def why(self, node_id: str) -> list[str]:
        return self._listed(reached([node_id], self._towards_causes))

    def impact(self, node_id: str) -> list[str]:
        return self._listed(reached([node_id], self._towards_effects))

    def resting_on(self, node_ids: Iterable[str]) -> set[str]:
        """The impact of several nodes together."""
        direct = [effect for node in node_ids for effect in self._towards_effects(node) if effect != node]
        return {*direct, *reached(direct, self._towards_effects)}

    def records_impact(self, node_id: str) -> bool:
        """Whether anything that rests on the node would say so. If not, an empty impact is no "none"."""
        records_any = len(self.contents.without_causes) < len(self.decisions) or not self.decisions
        return records_any and not self.later_without_causes(node_id)

    def later_without_causes(self, node_id: str) -> int:
        """How many decisions after the node do not record their causes. Any of them may rest on it."""
        positions = self.contents.without_causes
        return len(positions) - bisect_right(positions, self.position[node_id])

    def relying_on(self, node_ids: Iterable[str]) -> list[str]:
        """The decisions that directly rely on any of these, if only by a link or by reading its answer."""
        given = set(node_ids)
        near = {edge.target for node in given for edge in self.outgoing[node]}
        near.update(reader for node in given for reader in self.contents.readers.get(node, ()))
        nodes = (self.nodes[name] for name in sorted(near - given, key=self.position.__getitem__))
        return [node.id for node in nodes if node.is_decision and not given.isdisjoint(self.relied_on(node))]

    def _towards_causes(self, node_id: str) -> list[str]:
        return [edge.source for edge in self.incoming[node_id] if edge.explains]

    def _towards_effects(self, node_id: str) -> list[str]:
        return [edge.target for edge in self.outgoing[node_id] if edge.explains]

    def _listed(self, node_ids: Iterable[str]) -> list[str]:
        return sorted(self.contents.recorded(node_ids), key=self.position.__getitem__)

    def where(self, node: Node) -> list[ValueRead] | None:
        """The recorded value of each consumed field. An earlier decision hides an input of the same name."""
        if node.consumed is None:
            return None
        contents, values = self.contents, []
        for name in node.consumed:
            earlier = contents.nodes.get(name)
            if (
                earlier
                and earlier.choice is not None
                and contents.position[name] < contents.position[node.id]
            ):
                values.append(ValueRead(name, earlier.choice, "decision"))
            elif node.inputs and name in node.inputs:
                values.append(ValueRead(name, node.inputs[name], "input"))
            else:
                values.append(ValueRead(name, None, "missing"))
        return values

    def mentions(self) -> Iterator[str]:
        """For each decision, what else a page shows of it than its row does, a line at a time."""
        for node in self.decisions:
            ends = [edge.source for edge in self.incoming[node.id]]
            ends += [edge.target for edge in self.outgoing[node.id]]
            neighbours = [self.nodes[end] for end in ends]
            things = [other.label or other.id for other in neighbours if not other.is_decision]
            yield "\n".join([*node.remarks(), self.run.said_with(node) if self.run else "", *things])

    def card(self, node: Node) -> tuple[str, str]:
        """The two lines that a drawing writes on a node."""
        if node.is_decision:
            return node.label or node.id, "(no answer)" if node.choice is None else node.choice
        return node.type or "", node.label or node.id

    def causes(self, node: Node) -> list[Edge]:
        """The edges into a node that claim to show a cause."""
        return [edge for edge in self.incoming[node.id] if edge.explains]

    def relied_on(self, node: Node) -> dict[str, datetime | None]:
        """What a decision directly relies on, each with the time at which it did."""
        read = (read.field for read in self.where(node) or () if read.source == "decision")
        return dict.fromkeys([*(edge.source for edge in self.causes(node)), *read], node.timestamp)

    def sources(self) -> Iterator[tuple[FilePart, str]]:
        """Where in the files its nodes come from, besides their own lines, and the id of each."""
        return iter(())

    def named(self, name: str) -> list[str]:
        """The nodes that the file knows by this name, where that is not their id."""
        return []

    def as_record(self, node: Node) -> dict[str, Any]:
        """A decision under the keys of our own record format."""
        evidence = list(dict.fromkeys(edge.source for edge in self.causes(node))) or ["root"]
        further = {
            "alternatives": node.alternatives and [each._asdict() for each in node.alternatives],
            "confidence": node.confidence,
            "tags": node.tags or None,
            "valid_from": node.valid_from,
            "valid_until": node.valid_until,
        }
        return {
            "node_id": node.id,
            "kind": node.type,
            "decision": node.choice,
            "evidence": evidence if node.has_causes and self.edges_explain else None,
            "consumed_fields": node.consumed,
            **{key: getattr(node, key) for key in _SAME_KEYS},
        } | {key: value for key, value in further.items() if value is not None}

    def content(self, node: Node) -> dict[str, Any]:
        """All that a node says, by which it is known in another version of its file."""
        raw = None if node.is_decision else json.loads(node.raw or "null")
        return node.particulars()[1] | self.as_record(node) | {"raw": raw}

    def count_into(self, census: Census) -> None:
        census.nodes += len(self.nodes)
        census.edges += len(self.edges)
        census.has_causes = census.has_causes or any(edge.explains for edge in self.edges)
        for node in self.decisions:
            census.decisions += 1
            census.bases[node.basis] = None
            census.with_causes += node.has_causes
            census.with_reads += node.consumed is not None
            census.dated += node.timestamp is not None
            census.searchable += bool(node.question or node.choice)

    def time_into(self, timing: Timing) -> None:
        timing.add(self.nodes, self.edges)

    def rows(self) -> Iterator[Facts]:
        """What a list shows of each decision. Its `inputs` are the values that it read."""
        earlier: dict[str, str] = {}
        for node in self.decisions:
            yield facts_of(node, state_of(node.consumed, node.inputs, earlier))
            if node.choice is not None:
                earlier[node.id] = node.choice

    def facts(self, actions: Mapping[str, bool]) -> Iterator[Facts]:
        """All that a rule can know of each decision. `actions` are the case's. It is slower than `rows`."""
        for node, row in zip(self.decisions, self.rows(), strict=True):
            inputs = row.inputs
            if node.consumed is None:
                inputs = {**node.particulars()[1], **(node.inputs or {})}
            answers = row.answers
            if not answers and node.alternatives:
                answers = [*filter(None, [node.choice]), *(other.option for other in node.alternatives)]
            yield structs.replace(row, inputs=inputs, answers=answers or None)


def facts_of(node: Node, inputs: Mapping[str, Any]) -> Facts:
    made = node.id, node.type, node.timestamp, node.question, node.choice, node.agent, node.outcome
    return Facts(*made, inputs, node.file, node.line, node.call.answers or None)


def values_read(graph: Graph, node: Node) -> dict[str, Any]:
    """The values that the node's provider was given."""
    return {read.field: read.value for read in graph.where(node) or () if read.source != "missing"}


def arguments_of(graph: Graph, node: Node) -> Mapping[str, Any] | None:
    """None unless the node is a call whose arguments are recorded."""
    return graph.run.arguments(node) if graph.run else None


def title_of_run(graph: Graph) -> str | None:
    return graph.run.title if graph.run else None
