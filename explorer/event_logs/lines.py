"""How an export stores an event log. Released exports fix these types, whatever becomes of `Event`."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from explorer.model import Graph
from explorer.model.lines import GraphLine, GraphLines, Line, converted
from explorer.statements import stated
from .events import Event, EventLog, LogNode
from .graph import LogGraph


class StoredEvent(Struct, frozen=True, kw_only=True):
    id: str
    trace_id: str
    trace_seq: int | None
    type: str
    occurred_at: str
    time: datetime | None
    actor: str | None
    tags: tuple[str, ...]
    payload: Mapping[str, Any]
    payload_hash: str
    stored_hash: str | None
    log_seq: int | None
    standing: Literal["accepted", "unaccepted", "retry", "rejected"] = "accepted"
    remarks: tuple[str, ...] = ()
    file: str
    line: int | None
    raw: str


class EventLine(Line, frozen=True, kw_only=True, tag="event"):
    event: StoredEvent


def write(graph: Graph) -> Iterator[Line]:
    for e in graph.log.events if isinstance(graph, LogGraph) else ():
        yield EventLine(
            event=converted(e, StoredEvent, trace_id=e.decision_id, trace_seq=e.place, standing=e.fate)
        )


def _restored(stored: StoredEvent, lines: GraphLines) -> Event:
    renamed = {"decision_id": stored.trace_id, "place": stored.trace_seq, "fate": stored.standing}
    remarks = tuple(stated("quoted", text=remark) for remark in stored.remarks)
    return converted(stored, Event, **renamed, remarks=remarks, file=lines.inside(stored.file))


def restore(head: GraphLine, lines: GraphLines) -> Graph | None:
    events = tuple(_restored(line.event, lines) for line in lines.own if isinstance(line, EventLine))
    log = EventLog(lines.inside(head.recording), events)
    if not events or not all(event in log.by_id for node in lines.nodes.values() for event in node.events):
        return None
    lines.extras.append(log)
    return LogGraph(head.recorded_id, lines.contents(LogNode), log.file, log)
