"""The Case: what every reader produces and every analysis reads.

None always means "not recorded", and an empty collection means "none".
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from explorer.collector import without_collection
from explorer.errors import ArgumentError
from explorer.events import EventLog
from explorer.execution import Trace
from explorer.phrases import listing, place
from explorer.record import GraphRecord, state_of

Basis = Literal["recorded", "re-executed", "simulated", "inferred"]
"""Where a value comes from. Every value shown is labelled with one of these."""

EVIDENCE = "evidence"
"""The type of an untyped edge from a cause to its effect."""


class Ref(NamedTuple):
    """Names one node of a case."""

    graph: str
    node: str


class Alternative(NamedTuple):
    option: str
    reason: str | None = None


class Node(Struct, frozen=True, kw_only=True, gc=False):
    id: str
    type: str | None = "decision"
    is_decision: bool = True
    outside: bool = False
    """Named by a record but not recorded itself. It is drawn, and is in no ancestry."""
    origin: Basis = "recorded"
    label: str | None = None
    """A short name for the drawing, where the id says nothing."""
    question: str | None = None
    choice: str | None = None
    alternatives: tuple[Alternative, ...] | None = None
    agent: str | None = None
    timestamp: datetime | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    rationale: str | None = None
    outcome: str | None = None
    error: str | None = None
    confidence: float | str | None = None
    tags: tuple[str, ...] = ()
    has_causes: bool = True
    """Whether its causes were recorded at all."""
    consumed: tuple[str, ...] | None = None
    inputs: Mapping[str, Any] | None = None
    record: GraphRecord | None = None
    """How to ask the question again, where the file says."""
    step: str | None = None
    """The step of its graph's trace at which it was made."""
    file: str = ""
    line: int | None = None
    raw: str | None = None
    """The JSON text that the node was read from."""
    alias: str | None = None
    """The id as the file spells it, where `id` has a prefix."""
    events: tuple[str, ...] = ()
    """The ids of the events that it was built from, in its graph's log."""
    answered_at: datetime | None = None
    """When the choice became known, where `timestamp` is only the start of the decision."""

    @property
    def known_from(self) -> datetime | None:
        """When it could first serve as a precedent."""
        return self.answered_at or self.timestamp


class Edge(Struct, frozen=True, gc=False):
    source: str
    target: str
    type: str = EVIDENCE
    explains: bool = True
    """Whether why-ancestry and impact follow it."""
    timestamp: datetime | None = None
    id: str | None = None
    label: str | None = None
    """What the drawing writes on it, if not its type."""
    to_cause: bool = False
    """It points from an effect to its cause, and is laid out pointing up."""
    valid_from: datetime | None = None
    valid_until: datetime | None = None


Text = str | None
Row = tuple[str, Text, datetime | None, Text, Text, Text, Text, Mapping[str, Any], Text]
"""A decision's id, type, time, question, choice, agent, outcome and values read; and its error and tags."""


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
    origins: dict[Basis, None] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Graph:
    id: str
    nodes: Mapping[str, Node]
    """By id, in recording order."""
    edges: tuple[Edge, ...]
    recording: str = ""
    """The file or folder that holds it."""
    recorded_id: str = ""
    """The id that its file gives it. `id` differs where two recordings use the same one."""
    ancestry_order: Literal["recording", "walk", "distance"] = "recording"
    """Whether causes are listed in recording order, as a depth-first walk leaves them, or farthest first."""
    log: EventLog | None = None
    """The events that it was built from. Ancestry then follows them, not the edges."""
    trace: Trace | None = None
    """What the agent did, where the decisions were found in a trace."""

    @cached_property
    @without_collection()
    def incoming(self) -> Mapping[str, list[Edge]]:
        edges: dict[str, list[Edge]] = {node: [] for node in self.nodes}
        for edge in self.edges:
            edges[edge.target].append(edge)
        return edges

    @cached_property
    @without_collection()
    def outgoing(self) -> Mapping[str, list[Edge]]:
        edges: dict[str, list[Edge]] = {node: [] for node in self.nodes}
        for edge in self.edges:
            edges[edge.source].append(edge)
        return edges

    @cached_property
    def position(self) -> Mapping[str, int]:
        return {node: index for index, node in enumerate(self.nodes)}

    @cached_property
    def decisions(self) -> tuple[Node, ...]:
        return tuple(node for node in self.nodes.values() if node.is_decision)

    # A graph of a large log answers the following without building its nodes.

    @property
    def size(self) -> int:
        return len(self.nodes)

    def has(self, node_id: str) -> bool:
        return node_id in self.nodes

    def renamed(self, graph_id: str) -> "Graph":
        return replace(self, id=graph_id)

    def count_into(self, census: Census) -> None:
        census.nodes += len(self.nodes)
        census.edges += len(self.edges)
        census.has_causes = census.has_causes or any(edge.explains for edge in self.edges)
        for node in self.decisions:
            census.decisions += 1
            census.origins[node.origin] = None
            census.with_causes += node.has_causes
            census.with_reads += node.consumed is not None
            census.dated += node.timestamp is not None
            census.searchable += bool(node.question or node.choice)
            if record := node.record:
                census.has_causes |= node.has_causes
                census.hashed += bool(record.state_hash)
                census.chained += bool(record.chain)
                if record.is_askable:
                    census.askable += 1
                    census.unseeded += record.provider_seed is None and not record.deterministic
                    census.providers[record.provider or ""] = None

    def rows(self) -> Iterator[Row]:
        earlier: dict[str, str] = {}
        for node in self.decisions:
            state = state_of(node.consumed, node.inputs, earlier)
            also = " ".join((node.error or "", *node.tags)).strip() or None
            yield (
                node.id,
                node.type,
                node.timestamp,
                node.question,
                node.choice,
                node.agent,
                node.outcome,
                state,
                also,
            )
            if node.choice is not None:
                earlier[node.id] = node.choice


class Snapshot(Struct, frozen=True):
    """What was known at one moment, as a graph of its own."""

    file: str
    taken_at: datetime | None
    """None until somebody says when it was taken."""
    graph: Graph | None
    """None if the file cannot be read. An older snapshot never answers in its place."""
    dated_by_reviewer: bool = False


class ChainEntry(Struct, frozen=True):
    """One entry of a hash chain that is kept apart from the decisions."""

    file: str
    raw: str


class Tombstone(Struct, frozen=True):
    """Somebody's statement that a decision no longer holds. The decision itself stays."""

    recording: str
    graph: str
    """As its recording spells it."""
    node: str
    by: str | None
    at: datetime | None
    reason: str | None
    file: str
    line: int | None = None


class Problem(Struct, frozen=True):
    """Something in a file that could not be read, or was read with a stated assumption."""

    file: str
    line: int | None
    message: str
    harmless: bool = False
    """The file keeps to its format, so strict reading accepts it."""

    def __str__(self) -> str:
        return f"{place(self.file, self.line)}: {self.message}"


class Finding(Struct, frozen=True):
    """Something that was read correctly and looks wrong."""

    kind: str
    subject: str
    message: str
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{place(self.file, self.line)}: {self.message}"


class FileSummary(Struct, frozen=True):
    name: str
    size: int
    sha256: str
    format: str | None
    """None if it was not read."""


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """Everything that was opened together. It never changes."""

    graphs: Mapping[str, Graph]
    snapshots: tuple[Snapshot, ...] = ()
    chain: tuple[ChainEntry, ...] = ()
    problems: tuple[Problem, ...] = ()
    findings: tuple[Finding, ...] = ()
    files: tuple[FileSummary, ...] = ()
    contents: Mapping[str, bytes] = field(default_factory=dict)
    """The bytes of each of `files`, so that integrity is checked on them and not on what was parsed."""
    tombstones: tuple[Tombstone, ...] = ()
    logs: tuple[EventLog, ...] = ()

    def __repr__(self) -> str:
        return f"<Case: {len(self.graphs)} graphs, {self.decision_count} decisions>"

    @cached_property
    def formats(self) -> list[str]:
        return list(dict.fromkeys(file.format for file in self.files if file.format))

    @cached_property
    def recordings(self) -> list[str]:
        return list(dict.fromkeys(graph.recording for graph in self.graphs.values()))

    @cached_property
    def census(self) -> Census:
        census = Census()
        for graph in self.graphs.values():
            graph.count_into(census)
        return census

    @property
    def basis(self) -> Basis:
        """The label for its decisions as a whole: the weakest that any of them has."""
        weakest_first: tuple[Basis, ...] = ("simulated", "inferred", "re-executed")
        return next((basis for basis in weakest_first if basis in self.census.origins), "recorded")

    @property
    def decision_count(self) -> int:
        return self.census.decisions

    def decisions(self) -> Iterator[tuple[Graph, Node]]:
        return ((graph, node) for graph in self.graphs.values() for node in graph.decisions)

    def recording(self, name: str) -> "Case":
        """The graphs of one file or folder, under the ids that it gives them."""
        graphs = (graph for graph in self.graphs.values() if graph.recording == name)
        return Case({graph.recorded_id: graph.renamed(graph.recorded_id) for graph in graphs})

    def graph(self, graph_id: str) -> Graph:
        if graph_id in self.graphs:
            return self.graphs[graph_id]
        if twins := [graph.id for graph in self.graphs.values() if graph.recorded_id == graph_id]:
            raise ArgumentError(f"Several files have a graph {graph_id!r}. Name one of: {listing(twins)}.")
        raise ArgumentError(
            f"There is no graph {graph_id!r}. The graphs are: {listing(self.graphs) or 'none'}."
        )

    def select(self, graph_id: str | None) -> list[Graph]:
        """The named graph, or all of them."""
        return list(self.graphs.values()) if graph_id is None else [self.graph(graph_id)]

    def find(self, node_id: str, graph_id: str | None = None) -> tuple[Graph, Node]:
        """The one node with this id, or an error that says how to name it."""
        graphs = self.select(graph_id)
        holders = [graph for graph in graphs if graph.has(node_id)]
        recorded = (graph for graph in holders if not graph.nodes[node_id].outside)
        if len(first := list(islice(recorded, 2))) == 1:
            holders = first
        if not holders:
            if aliased := dict.fromkeys(n.id for g in graphs for n in g.nodes.values() if n.alias == node_id):
                if len(aliased) > 1:
                    raise ArgumentError(f"{node_id!r} names several nodes. Name one of: {listing(aliased)}.")
                return self.find(next(iter(aliased)), graph_id)
            known = listing(dict.fromkeys(node for graph in graphs for node in graph.nodes))
            raise ArgumentError(f"There is no node {node_id!r}. The nodes are: {known or 'none'}.")
        if len(holders) > 1:
            names = listing(graph.id for graph in holders)
            raise ArgumentError(f"The node {node_id!r} is in several graphs. Name one (--graph) of: {names}.")
        return holders[0], holders[0].nodes[node_id]

    def node(self, ref: Ref) -> Node:
        return self.graphs[ref.graph].nodes[ref.node]

    def has(self, ref: Ref) -> bool:
        return ref.graph in self.graphs and self.graphs[ref.graph].has(ref.node)
