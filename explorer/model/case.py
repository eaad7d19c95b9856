"""The Case: what every reader produces and every analysis reads."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import islice, repeat
from typing import get_args

from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.phrases import clip, listing
from explorer.statements import Statement, stated
from explorer.times import format_time
from .cache import Cache
from .columns import Columns
from .findings import Finding, Problem, count_problems
from .graph import Census, Graph
from .nodes import Basis, Node, Ref
from .on_disk import OnDisk
from .store import Store, light_graphs

REVIEW = "review ledger"
"""Stands where a file's name would, for whatever a reviewer added."""


class Snapshot(Struct, frozen=True):
    """What was known at one moment, as a graph of its own."""

    file: str
    taken_at: datetime | None
    """None until somebody says when it was taken."""
    graph: Graph | None
    """None if the file cannot be read. An older snapshot never answers in its place."""
    dated_by_reviewer: bool = False

    @property
    def time_basis(self) -> Basis:
        return "supplied" if self.dated_by_reviewer else "recorded"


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

    @property
    def basis(self) -> Basis:
        """A reviewer's stays theirs inside an export."""
        return "supplied" if self.file.rpartition("/")[2] == REVIEW else "recorded"

    @property
    def statement(self) -> Statement:
        return stated(
            "tombstoned_by",
            who=clip(self.by, 80) if self.by else stated("somebody_unnamed"),
            when=format_time(self.at) if self.at else stated("an_unrecorded_time"),
            why=clip(self.reason, 600) if self.reason else stated("no_reason_recorded"),
        )

    def __str__(self) -> str:
        return self.statement


class CaseFile(Struct, frozen=True, dict=True):
    """A file with its bytes, so that integrity is checked on them and not on what was parsed."""

    name: str
    content: bytes | OnDisk
    format: str | None
    """None if it was not read."""
    known_sha256: str | None = None

    @property
    def data(self) -> bytes:
        return self.content.read() if isinstance(self.content, OnDisk) else self.content

    @cached_property
    def sha256(self) -> str:
        return self.known_sha256 or hashlib.sha256(self.data).hexdigest()

    @property
    def size(self) -> int:
        return self.content.size if isinstance(self.content, OnDisk) else len(self.content)


class Exported(Struct, frozen=True):
    """Among the extras of a case, it marks a file as one of our own exports."""

    file: str


class Unwrapped(CaseFile, frozen=True):
    """Among the extras of a case, the records that a file has under one key of each row, on their lines."""


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """Everything that was opened together. It never changes."""

    graphs: Mapping[str, Graph]
    snapshots: tuple[Snapshot, ...] = ()
    chain: tuple[ChainEntry, ...] = ()
    problems: tuple[Problem, ...] = ()
    findings: tuple[Finding, ...] = ()
    files: tuple[CaseFile, ...] = ()
    tombstones: tuple[Tombstone, ...] = ()
    extras: tuple[object, ...] = ()
    """What a kind of graph has read besides its graphs. Only that kind looks at it."""

    columns: Columns | None = None
    """What a reviewer said that the columns of its tables mean."""
    actions: Mapping[str, bool] = field(default_factory=dict)
    """By tool, whether a reviewer said that it acts, or only looks up."""
    store: Store | None = None
    """Where a large case has its runs. See `each_graph`."""

    def __repr__(self) -> str:
        return f"<Case: {len(self.graphs)} graphs, {self.decision_count} decisions>"

    @cached_property
    def cache(self) -> Cache:
        return Cache()

    @cached_property
    def formats(self) -> list[str]:
        return list(dict.fromkeys(file.format for file in self.files if file.format))

    @cached_property
    def recordings(self) -> list[str]:
        return list(dict.fromkeys(graph.recording for graph in self.graphs.values()))

    @cached_property
    def is_export(self) -> bool:
        """Whether it is only a copy that we made, and so no version of the log that it was made from."""
        exports = {extra.file for extra in self.extras if isinstance(extra, Exported)}
        return bool(exports) and all(file.name in exports for file in self.files if file.format)

    @cached_property
    def census(self) -> Census:
        census = Census()
        for graph in self.graphs.values():
            graph.count_into(census)
        return census

    @property
    def bases(self) -> tuple[Basis, ...]:
        """The labels of its decisions. One label for a mixed case would be untrue of some."""
        return tuple(basis for basis in get_args(Basis) if basis in self.census.bases) or ("recorded",)

    @property
    def decision_count(self) -> int:
        return self.census.decisions

    @property
    def warning_count(self) -> int:
        """Of all that came up in reading, listed or not."""
        return count_problems(self.problems) + len(self.findings)

    @cached_property
    def file_named(self) -> Mapping[str, CaseFile]:
        return {file.name: file for file in self.files}

    def confirm_files(self) -> None:
        """Hash the files that stayed on disk again. One that has changed is an error."""
        if on_disk := [file.content for file in self.files if isinstance(file.content, OnDisk)]:
            with ThreadPoolExecutor(os.cpu_count()) as threads:
                list(threads.map(OnDisk.confirm, on_disk))

    def decisions(self) -> Iterator[tuple[Graph, Node]]:
        """In a large case the nodes lack `raw`, which their graphs have."""
        for graph, light in zip(self.graphs.values(), self.light_graphs(), strict=True):
            yield from zip(repeat(graph), light.decisions)

    def light_graphs(self) -> Iterator[Graph]:
        return light_graphs(self, self.graphs.values())

    def only(self, graphs: Iterable[Graph]) -> "Case":
        """The same files, narrowed to these graphs."""
        return replace(self, graphs={graph.id: graph for graph in graphs})

    def recording(self, name: str) -> "Case":
        """The graphs of one file or folder, under the ids that it gives them."""
        return self.only(g.renamed(g.recorded_id) for g in self.graphs.values() if g.recording == name)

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
            if named := dict.fromkeys(node for graph in graphs for node in graph.named(node_id)):
                if len(named) > 1:
                    raise ArgumentError(f"{node_id!r} names several nodes. Name one of: {listing(named)}.")
                return self.find(next(iter(named)), graph_id)
            known = listing(dict.fromkeys(node for g in light_graphs(self, graphs) for node in g.nodes))
            raise ArgumentError(f"There is no node {node_id!r}. The nodes are: {known or 'none'}.")
        if len(holders) > 1:
            names = listing(graph.id for graph in holders)
            raise ArgumentError(f"The node {node_id!r} is in several graphs. Name one (--graph) of: {names}.")
        return holders[0], holders[0].nodes[node_id]

    def node(self, ref: Ref) -> Node:
        return self.graphs[ref.graph].nodes[ref.node]

    def has(self, ref: Ref) -> bool:
        return ref.graph in self.graphs and self.graphs[ref.graph].has(ref.node)
