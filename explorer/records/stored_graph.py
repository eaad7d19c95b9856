"""A sound graph of a log, which stays in the file's bytes until its nodes are wanted.

Built nodes take several times the room of their lines, so only the graphs built most recently are kept.
"""

import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import indexOf

import msgspec
from cachetools import FIFOCache

from explorer.limits import LIMITS
from explorer.model import Census, Contents, Edge, Graph, Node, state_of
from explorer.model.columns import Facts
from explorer.model.graph import DecisionRow
from explorer.times import parse_time
from .assembly import edges_into, outside_sources, record_node
from .graph import RecordGraph
from .readers.record_index import RecordIndex, Run
from .record import KEYS, GraphRecord

_decode_record = msgspec.json.Decoder(GraphRecord).decode
_UNBUILT = Contents({})
_FEW = 300
"""Whoever asks for more nodes than this, one by one, is going through them all."""


class Shelf:
    """Builds the graphs of one file, and is all that keeps them in memory."""

    def __init__(self, index: RecordIndex) -> None:
        self.index = index
        room = LIMITS.nodes_built
        # Two fit whatever their size, so that a comparison does not build each in turn.
        self._built: FIFOCache[Run, Contents] = FIFOCache(
            room, lambda built: min(len(built.nodes), room // 2)
        )
        self._lock = threading.Lock()

    def build(self, run: Run) -> Contents:
        index = self.index
        nodes: dict[str, Node] = {}
        edges: list[Edge] = []
        for row in run.rows:
            line = index.line(row)
            record = self._record(line)
            moment = parse_time(record.timestamp)
            nodes[record.node_id] = record_node(record, moment, index.name, row + 1, line.decode())
            edges += edges_into(record)
        built = Contents(nodes | outside_sources(nodes, edges) if run.outside else nodes, tuple(edges))
        with self._lock:
            self._built[run] = built
        return built

    def node_at(self, row: int) -> Node:
        record = self._record(line := self.index.line(row))
        return record_node(record, parse_time(record.timestamp), self.index.name, row + 1, line.decode())

    def _record(self, line: bytes) -> GraphRecord:
        if not self.index.has_own_keys:
            return _decode_record(line)
        value = msgspec.json.decode(line)
        extra = {key: item for key, item in value.items() if key not in KEYS}
        return msgspec.convert(value | {"extra": extra or None}, GraphRecord)


class StoredGraph(RecordGraph):
    """It is counted, searched for an id and listed without being built."""

    _asked = 0

    def __init__(self, graph_id: str, shelf: Shelf, run: Run) -> None:
        super().__init__(graph_id, _UNBUILT, shelf.index.name)
        self._shelf, self._run = shelf, run
        self._built: weakref.ref[Contents] | None = None

    @property
    def contents(self) -> Contents:  # type: ignore[override]
        if (built := self._built() if self._built else None) is None:
            self._built = weakref.ref(built := self._shelf.build(self._run))
        return built

    def holding(self, nodes: Mapping[str, Node], edges: Iterable[Edge]) -> Graph:
        return RecordGraph(self.recorded_id, Contents(nodes, tuple(edges)), self.recording).renamed(self.id)

    @property
    def decision_ids(self) -> Sequence[str]:
        return list(self._run.ids)

    def node(self, node_id: str) -> Node:
        self._asked += 1
        if node_id not in self._run.ids or self._asked > _FEW or (self._built and self._built()):
            return self.nodes[node_id]
        return self._shelf.node_at(self._run.rows[indexOf(self._run.ids, node_id)])

    def has(self, node_id: str) -> bool:
        return node_id in self._run.ids or node_id in self._run.outside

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
        census.bases["recorded"] = None
        census.providers.update(self._shelf.index.providers)

    def facts(self) -> Iterator[Facts]:
        index = self._shelf.index
        earlier: dict[str, str] = {}
        for row in self._run.rows:
            line = index.decode_line(index.line(row))
            state = state_of(line.consumed_fields, line.inputs, earlier)
            made = line.node_id, line.kind, parse_time(line.timestamp), line.question, line.decision
            yield Facts(
                *made, line.agent or line.provider, line.outcome, state, index.name, row + 1, line.answer_set
            )
            if line.decision is not None:
                earlier[line.node_id] = line.decision

    def mentions(self) -> Iterator[str]:
        return ("\n".join(self._shelf.node_at(row).remarks()) for row in self._run.rows)

    def rows(self) -> Iterator[DecisionRow]:
        index = self._shelf.index
        earlier: dict[str, str] = {}
        for row in self._run.rows:
            line = index.decode_line(index.line(row))
            state = state_of(line.consumed_fields, line.inputs, earlier)
            moment = parse_time(line.timestamp)
            made = line.node_id, line.kind, moment, line.question, line.decision, line.agent or line.provider
            yield *made, line.outcome, state
            if line.decision is not None:
                earlier[line.node_id] = line.decision
