"""The graph that a reviewer sees: DecisionGraph's nodes and edges, with what the events say about them."""

from collections.abc import Sequence

from explorer.model import Contents, Edge, Graph
from explorer.phrases import listing
from .ancestry import ACTIONS, GROUNDS, reads
from .events import Event, EventLog, LogNode
from .graph import LogGraph
from .projection import APPROVED_BY, Relation, decision_node, emitted, ruled_on, subject_node

_RULINGS = {"approved": APPROVED_BY, "rejected": "exception_rejected_by"}
_LABELS = {
    "trace_involves_entity": "involves",
    "trace_observed_input": "observed",
    "trace_requested_exception": "requested",
    "trace_cited_precedent": "cited",
    "trace_proposed_action": "proposed",
    "action_targets_entity": "targets",
}


def graph_of_log(name: str, log: EventLog) -> Graph:
    sources: dict[str, list[Event]] = {}
    edges: list[Edge] = []
    for event in log.by_id.values():
        named, links = emitted(event)
        for node_id in named:
            sources.setdefault(node_id, [])
        about = ruled_on(event) if event.type == "ApprovalRecorded" else None
        for concerned in {decision_node(event), about, *named}:
            if concerned in sources:
                sources[concerned].append(event)
        edges.extend(_edge(link, event) for link in links)
    nodes = {node_id: _node(node_id, events, log) for node_id, events in sources.items()}
    return LogGraph(name, Contents(nodes, tuple(edges)), log.file, log)


def _edge(link: Relation, event: Event) -> Edge:
    """The edge keeps DecisionGraph's id, but only an approval keeps the type that says "approved"."""
    edge_type, label = link.type, _LABELS.get(link.type)
    if link.type == APPROVED_BY:
        edge_type = _RULINGS.get(event.text("decision") or "", "exception_reviewed_by")
        label = f"{event.text('decision') or 'reviewed'} by"
    elif link.type == "trace_evaluated_policy":
        label = event.text("decision")
    elif link.type == "trace_committed_action":
        label = f"commit: {event.text('status') or 'no status'}"
    return Edge(
        link.source,
        link.target,
        edge_type,
        explains=False,
        timestamp=event.time,
        id=link.edge_id(event.id),
        label=label,
        to_cause=event.type in GROUNDS,
    )


def _node(node_id: str, events: Sequence[Event], log: EventLog) -> LogNode:
    node_type, _, name = node_id.partition(":")
    if node_type == "trace" and (own := [event for event in log.decisions.get(name, ()) if event.counts]):
        return _decision(node_id, own, events)
    state = None
    if node_type == "exception":
        rulings = (event for event in events if event.type == "ApprovalRecorded")
        state = listing(f"{e.text('decision')} by {e.text('approver.actor_id')}" for e in rulings) or None
    elif node_type == "action":
        last = next(e for e in reversed(events) if e.type in ACTIONS and subject_node(e) == node_id)
        state = "proposed" if last.type == "ActionProposed" else f"commit: {last.text('status')}"
    return LogNode(
        id=node_id,
        alias=name,
        type=node_type,
        is_decision=False,
        outside=node_type == "trace",
        label=name,
        choice=state,
        timestamp=min((event.time for event in events if event.time), default=None),
        has_causes=node_type == "action",
        events=tuple(event.id for event in events),
        file=log.file,
        line=events[0].line,
        raw=events[0].raw,
    )


def _decision(node_id: str, own: Sequence[Event], events: Sequence[Event]) -> LogNode:
    start = next((event for event in own if event.type == "TraceStarted"), None)
    finish = next((event for event in reversed(own) if event.type == "TraceFinished"), None)
    first = start or own[0]
    consumed, inputs = reads(own)
    return LogNode(
        id=node_id,
        alias=first.decision_id,
        type="trace",
        label=start.text("title") if start else None,
        question=start.text("title") if start else None,
        choice=finish.text("outcome") if finish else None,
        outcome=finish.text("outcome") if finish else None,
        rationale=finish.text("summary") if finish else None,
        agent=start.actor.partition(":")[2] if start and start.actor else None,
        timestamp=first.time,
        answered_at=finish.time if finish else None,
        tags=tuple(dict.fromkeys(filter(None, (start.text("workflow"), *start.tags)))) if start else (),
        consumed=consumed,
        inputs=inputs,
        events=tuple(event.id for event in events),
        file=first.file,
        line=first.line,
        raw=first.raw,
    )
