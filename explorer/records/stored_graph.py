"""A sound graph of a log, which stays in the file's bytes until its nodes are wanted.

Built nodes take several times the room of their lines, so only the graphs built most recently are kept.
"""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, cast

import msgspec
from cachetools import FIFOCache

from explorer.limits import LIMITS
from explorer.model import Census, Contents, Edge, Graph, Node, state_of
from explorer.model.columns import Facts
from explorer.model.timing import Timing
from explorer.times import time_or_none
from .assembly import edges_into, outside_sources, record_node, sources_of
from .graph import RecordGraph, RecordNode
from .readers.record_index import IndexedLog, Run
from .record import KEYS, GraphRecord, RecordLink

_decode_record = msgspec.json.Decoder(GraphRecord).decode
_UNBUILT = Contents({})
_TO_ASK = frozenset(["provider", "answer_set", "consumed_fields"])
_FEW = 300
"""Whoever asks for more nodes than this, one by one, is going through them all."""


class _Timed(msgspec.Struct, gc=False):
    """All that the order in time needs of a record."""

    node_id: str
    question: str
    decision: str | None
    timestamp: str | int | float | None = None
    evidence: list[str] | None = None
    links: list[RecordLink] | None = None


_decode_timed: Callable[[bytes], Any] = msgspec.json.Decoder(_Timed).decode


def _time_of(written: str | float | None) -> datetime | None:
    """As `time_or_none`, but quicker for what our recorder writes."""
    if type(written) is str and written.endswith(("Z", "+00:00")):
        try:
            return datetime.fromisoformat(written)
        except ValueError:
            pass
    return time_or_none(written)


class GraphBuilder:
    """Builds the graphs of one file, and is all that keeps them in memory."""

    def __init__(self, index: IndexedLog) -> None:
        self.index = index
        self._built: FIFOCache[Run, Contents] | None = None
        self._lock = threading.Lock()

    def build(self, run: Run) -> Contents:
        nodes: dict[str, Node] = {}
        edges: list[Edge] = []
        for node in map(self.node_at, run.ids.values()):
            nodes[node.id] = node
            edges += edges_into(cast(GraphRecord, node.record))
        built = Contents(nodes | outside_sources(nodes, edges) if run.outside else nodes, tuple(edges))
        with self._lock:
            if self._built is None:
                room = LIMITS.nodes_built
                # Two fit whatever their size, so that a comparison does not build each in turn.
                self._built = FIFOCache(room, lambda built: min(len(built.nodes), room // 2))
            self._built[run] = built
        return built

    def node_at(self, row: int) -> RecordNode:
        index = self.index
        text = index.rows.text(row)
        if index.found.own_keys or index.found.lacks:
            value = msgspec.json.decode(text)
            extra = {key: item for key, item in value.items() if key not in KEYS}
            record = msgspec.convert({"kind": None} | value | {"extra": extra or None}, GraphRecord)
        else:
            record = _decode_record(text)
        moment = time_or_none(record.timestamp)
        return record_node(record, moment, index.name, index.rows.line(row), text.decode())


class StoredGraph(RecordGraph):
    """It is counted, searched for an id and listed without being built."""

    _asked = 0

    def __init__(self, graph_id: str, builder: GraphBuilder, run: Run) -> None:
        super().__init__(graph_id, _UNBUILT, builder.index.name)
        self._builder, self._run = builder, run
        self._built: weakref.ref[Contents] | None = None

    def _if_built(self) -> Contents | None:
        return self._built() if self._built else None

    @property
    def contents(self) -> Contents:  # type: ignore[override]
        if (built := self._if_built()) is None:
            self._built = weakref.ref(built := self._builder.build(self._run))
        return built

    def holding(self, nodes: Mapping[str, Node], edges: Iterable[Edge]) -> Graph:
        return RecordGraph(self.recorded_id, Contents(nodes, tuple(edges)), self.recording).renamed(self.id)

    @property
    def decision_ids(self) -> Sequence[str]:
        return list(self._run.ids)

    def node(self, node_id: str) -> Node:
        self._asked += 1
        if node_id not in self._run.ids or self._asked > _FEW or self._if_built():
            return self.nodes[node_id]
        return self._builder.node_at(self._run.ids[node_id])

    def has(self, node_id: str) -> bool:
        return node_id in self._run.ids or node_id in (self._run.outside or ())

    def count_into(self, census: Census) -> None:
        run = self._run
        records = with_causes = with_reads = askable = dated = hashed = len(run.ids)
        for lack, lacking in run.lacks.items() if run.lacks else ():
            with_causes -= lacking * ("evidence" in lack)
            with_reads -= lacking * ("consumed_fields" in lack)
            askable -= lacking * (not _TO_ASK.isdisjoint(lack))
            dated -= lacking * ("timestamp" in lack)
            hashed -= lacking * ("state_hash" in lack)
        census.nodes += records + len(run.outside or ())
        census.edges += run.edges
        census.decisions += records
        census.with_causes += with_causes
        census.with_reads += with_reads
        census.askable += askable
        census.dated += dated
        census.searchable += records
        census.hashed += hashed
        census.unseeded += run.unseeded
        census.chained += run.chained
        census.has_causes |= with_causes > 0
        census.bases["recorded"] = None
        census.providers.update(self._builder.index.found.providers)

    def time_into(self, timing: Timing) -> None:
        """A record has no window, so an edge exists once both its ends do. Each source comes earlier."""
        made, starts = timing.made, timing.starts
        times: dict[str, datetime | None] = {}
        for record in map(_decode_timed, map(self._builder.index.rows.text, self._run.ids.values())):
            times[record.node_id] = time = _time_of(record.timestamp)
            if time:
                made.append((record.node_id, time, record.question, record.decision))
                # One that is no record has no time to wait for.
                for source in sources_of(record):
                    if cause := times.get(source, time):
                        starts.append(cause if cause > time else time)

    def facts(self, actions: Mapping[str, bool]) -> Iterator[Facts]:
        lacks_reads = any("consumed_fields" in lack for lack in self._run.lacks or ())
        return super().facts(actions) if lacks_reads else self.rows()

    def rows(self) -> Iterator[Facts]:
        index = self._builder.index
        earlier: dict[str, str] = {}
        for row in self._run.ids.values():
            line, place = index.record_at(row), (index.name, index.rows.line(row))
            state = state_of(line.consumed_fields, line.inputs, earlier)
            made = line.node_id, line.kind, time_or_none(line.timestamp), line.question, line.decision
            yield Facts(
                *made, line.agent or line.provider, line.outcome, state, *place, line.answer_set or None
            )
            if line.decision is not None:
                earlier[line.node_id] = line.decision

    def mentions(self) -> Iterator[str]:
        built = self._if_built()
        for node_id, row in self._run.ids.items():
            yield "\n".join((built.nodes[node_id] if built else self._builder.node_at(row)).remarks())
