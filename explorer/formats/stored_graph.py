"""A sound graph of a log, which stays in the file's bytes until its nodes are wanted.

Built nodes take several times the room of their lines, so only the graphs built most recently are kept.
"""

import threading
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import msgspec

from explorer.collector import without_collection
from explorer.formats.record_graph import edges_into, outside_sources, record_node
from explorer.formats.record_index import RecordIndex, Run
from explorer.limits import LIMITS
from explorer.model import Census, Edge, Graph, Node, Row
from explorer.record import KEYS, GraphRecord, state_of
from explorer.times import parse_time

_BUILT = ("nodes", "edges", "incoming", "outgoing", "position", "decisions")
_decode_record = msgspec.json.Decoder(GraphRecord).decode


class Shelf:
    """The graphs of one file that are built at the moment."""

    def __init__(self, index: RecordIndex) -> None:
        self.index = index
        self._built: deque[StoredGraph] = deque()
        self._nodes = 0
        self._lock = threading.Lock()

    def make_room_for(self, graph: "StoredGraph") -> None:
        with self._lock:
            self._nodes += graph.size
            # Two stay whatever their size, so that a comparison does not build each in turn.
            while len(self._built) > 1 and self._nodes > LIMITS.nodes_built:
                oldest = self._built.popleft()
                self._nodes -= oldest.size
                for name in _BUILT:
                    vars(oldest).pop(name, None)
            self._built.append(graph)

    def record(self, line: bytes) -> GraphRecord:
        if not self.index.has_own_keys:
            return _decode_record(line)
        value = msgspec.json.decode(line)
        extra = {key: item for key, item in value.items() if key not in KEYS}
        return msgspec.convert(value | {"extra": extra or None}, GraphRecord)


class StoredGraph(Graph):
    _shelf: Shelf
    _run: Run

    @classmethod
    def on(cls, shelf: Shelf, run: Run, graph_id: str, recorded_id: str) -> "StoredGraph":
        graph = object.__new__(cls)
        vars(graph).update(
            id=graph_id, recording=shelf.index.name, recorded_id=recorded_id, _shelf=shelf, _run=run
        )
        return graph

    def __new__(cls, **fields: Any) -> Any:
        # `dataclasses.replace` makes a changed copy, which is no longer what the file holds.
        return Graph(**fields) if fields else super().__new__(cls)

    @cached_property
    @without_collection()
    def nodes(self) -> Mapping[str, Node]:
        shelf, name = self._shelf, self.recording
        shelf.make_room_for(self)
        nodes = {}
        for row in self._run.rows:
            line = shelf.index.line(row)
            record = shelf.record(line)
            nodes[record.node_id] = record_node(
                record, parse_time(record.timestamp), name, row + 1, line.decode()
            )
        return nodes | outside_sources(nodes, _edges(nodes)) if self._run.outside else nodes

    @cached_property
    @without_collection()
    def edges(self) -> tuple[Edge, ...]:
        return _edges(self.nodes)

    @property
    def size(self) -> int:
        return len(self._run.ids) + len(self._run.outside)

    def has(self, node_id: str) -> bool:
        return node_id in self._run.ids or node_id in self._run.outside

    def renamed(self, graph_id: str) -> Graph:
        return self.on(self._shelf, self._run, graph_id, self.recorded_id)

    def count_into(self, census: Census) -> None:
        run, records = self._run, len(self._run.rows)
        census.nodes += records + len(run.outside)
        census.edges += run.edges
        census.decisions += records
        census.with_causes += records
        census.with_reads += records
        census.askable += records
        census.dated += records
        census.searchable += records
        census.hashed += records
        census.unseeded += run.unseeded
        census.chained += run.chained
        census.has_causes = True
        census.origins["recorded"] = None
        census.providers.update(self._shelf.index.providers)

    def rows(self) -> Iterator[Row]:
        index = self._shelf.index
        earlier: dict[str, str] = {}
        for row in self._run.rows:
            line = index.decode_line(index.line(row))
            state = state_of(line.consumed_fields, line.inputs, earlier)
            moment = parse_time(line.timestamp)
            yield (
                line.node_id,
                line.kind,
                moment,
                line.question,
                line.decision,
                line.agent or line.provider,
                line.outcome,
                state,
                (line.error or "").strip() or None,
            )
            if line.decision is not None:
                earlier[line.node_id] = line.decision


def _edges(nodes: Mapping[str, Node]) -> tuple[Edge, ...]:
    return tuple(edge for node in nodes.values() if node.record for edge in edges_into(node.record))
