"""What DecisionGraph derives from a log: the context graph, summaries, precedent index and digests.

They are built from the log's accepted events and from nothing else. A log never changes, so no
projection is ever behind it. Derived tables that a file brings along are not used.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from .events import Event, EventLog

APPROVED_BY = "exception_approved_by"
"""DecisionGraph gives this type to every ruling on an exception, a rejection included."""


class NodeRecord(Struct, frozen=True):
    node_id: str
    node_type: str
    trace_id: str | None
    log_seq: int
    created_at: str | None
    attrs: dict[str, Any] = {}


class EdgeRecord(Struct, frozen=True):
    edge_id: str
    edge_type: str
    from_node_id: str
    to_node_id: str
    trace_id: str | None
    log_seq: int
    created_at: str | None
    attrs: dict[str, Any] = {}


class DecisionSummary(Struct, frozen=True):
    trace_id: str
    workflow: str | None
    title: str | None
    primary_entity_type: str | None
    primary_entity_id: str | None
    started_at: str
    last_log_seq: int
    outcome: str | None = None
    finished_at: str | None = None
    event_count: int = 1
    """As DecisionGraph counts: only the start and the finish."""


class IndexRecord(Struct, frozen=True):
    source_event_id: str
    log_seq: int
    trace_id: str
    policy_id: str | None
    policy_version: str | None
    exception_id: str | None
    primary_entity_type: str | None
    primary_entity_system: str | None
    primary_entity_id: str | None


class Digests(Struct, frozen=True):
    context_graph: str
    trace_summary: str
    precedent_index: str
    full_projection: str


class Relation(NamedTuple):
    type: str
    source: str
    target: str

    def edge_id(self, made_by: str | int) -> str:
        """`made_by` is the id of its event, or the place of an edge that has none."""
        return f"{self.type}:{self.source}:{self.target}:{made_by}"


_SUBJECTS = {
    "TraceStarted": ("entity", "primary_entity.entity_type", "primary_entity.entity_id"),
    "InputObserved": ("input", "input_id"),
    "EntityObserved": ("entity", "entity.entity_type", "entity.entity_id"),
    "PolicyEvaluated": ("policy", "policy.policy_id", "policy.policy_version"),
    "ExceptionRequested": ("exception", "exception_id"),
    "ApprovalRecorded": ("actor", "approver.actor_type", "approver.actor_id"),
    "PrecedentCited": ("trace", "cited_trace_id"),
    "ActionProposed": ("action", "action_id"),
    "ActionCommitted": ("action", "action_id"),
}
_TARGET = ("entity", "target_entity.entity_type", "target_entity.entity_id")
_RULED_ON = ("subject.subject_type", "subject.subject_id")
_FROM_DECISION = {
    "TraceStarted": "trace_involves_entity",
    "InputObserved": "trace_observed_input",
    "EntityObserved": "trace_involves_entity",
    "PolicyEvaluated": "trace_evaluated_policy",
    "ExceptionRequested": "trace_requested_exception",
    "PrecedentCited": "trace_cited_precedent",
    "ActionProposed": "trace_proposed_action",
    "ActionCommitted": "trace_committed_action",
}


def naming_fields(event_type: str) -> tuple[str, ...]:
    """The payload fields without which an event's nodes have no ids."""
    more = {"ActionProposed": _TARGET[1:], "ApprovalRecorded": _RULED_ON}.get(event_type, ())
    return (*_SUBJECTS.get(event_type, ())[1:], *more)


def _node_id(event: Event, node_type: str, *paths: str) -> str:
    return ":".join([node_type, *map(event.get, paths)])


def decision_node(event: Event) -> str:
    return f"trace:{event.decision_id}"


def subject_node(event: Event) -> str | None:
    """The node that an event which counts is about: its input, its policy, its approver and so on."""
    return _node_id(event, *_SUBJECTS[event.type]) if event.type in _SUBJECTS else None


def ruled_on(approval: Event) -> str:
    """What an approval or rejection is about, as `type:id`."""
    return ":".join(map(approval.get, _RULED_ON))


def emitted(event: Event) -> tuple[list[str], list[Relation]]:
    """The nodes that an event names, and the edges that it adds."""
    subject, decision = subject_node(event), decision_node(event)
    if subject is None:
        return [], []
    if event.type == "ApprovalRecorded":
        if event.get("subject.subject_type") != "exception":
            return [subject], []
        return [ruled_on(event), subject], [Relation(APPROVED_BY, ruled_on(event), subject)]
    nodes, links = [decision, subject], [Relation(_FROM_DECISION[event.type], decision, subject)]
    if event.type == "TraceStarted" and event.actor:
        nodes.append(f"actor:{event.actor}")
    elif event.type == "ActionProposed":
        nodes.append(_node_id(event, *_TARGET))
        links.append(Relation("action_targets_entity", subject, nodes[-1]))
    return nodes, links


@dataclass(frozen=True, eq=False)
class ContextGraph:
    nodes: Mapping[str, NodeRecord]
    edges: Sequence[EdgeRecord]
    not_approvals: Mapping[str, str]
    """By edge id, the recorded decision of each `exception_approved_by` edge that is no approval."""

    @cached_property
    def touching(self) -> Mapping[str, list[EdgeRecord]]:
        """The edges at each node, by `log_seq` and then id. A self-loop is listed once."""
        edges: dict[str, list[EdgeRecord]] = {node: [] for node in self.nodes}
        for edge in sorted(self.edges, key=lambda edge: (edge.log_seq, edge.edge_id)):
            for end in {edge.from_node_id, edge.to_node_id}:
                edges[end].append(edge)
        return edges


@dataclass(frozen=True, eq=False)
class Projection:
    graph: ContextGraph
    summaries: Mapping[str, DecisionSummary]
    index: Sequence[IndexRecord]

    @cached_property
    def digests(self) -> Digests:
        graph = {
            "nodes": _ordered(self.graph.nodes.values(), "node_id"),
            "edges": _ordered(self.graph.edges, "edge_id"),
        }
        tables = graph, _ordered(self.summaries.values(), "trace_id"), _ordered(self.index, "source_event_id")
        parts = [sha256(json.dumps(table, sort_keys=True, separators=(",", ":"))) for table in tables]
        return Digests(parts[0], parts[1], parts[2], sha256(":".join(parts)))


def _ordered(records: Iterable[Struct], key: str) -> list[dict[str, Any]]:
    return sorted(map(msgspec.structs.asdict, records), key=lambda record: record[key])


def sha256(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def project(log: EventLog) -> Projection:
    accepted = [(e.log_seq, e) for e in log.events if e.fate == "accepted" and e.log_seq is not None]
    return Projection(_context_graph(accepted), _summaries(accepted), _index(accepted))


def _context_graph(events: Sequence[tuple[int, Event]]) -> ContextGraph:
    nodes: dict[str, NodeRecord] = {}
    edges: list[EdgeRecord] = []
    not_approvals: dict[str, str] = {}
    for log_seq, event in events:
        named, links = emitted(event)
        for node_id in named:
            if node_id not in nodes:
                node_type, _, name = node_id.partition(":")
                trace_id = name if node_type == "trace" else event.decision_id
                nodes[node_id] = NodeRecord(node_id, node_type, trace_id, log_seq, event.occurred_at)
        for link in links:
            edge_id = link.edge_id(event.id)
            edges.append(EdgeRecord(edge_id, *link, event.decision_id, log_seq, event.occurred_at))
            if link.type == APPROVED_BY and event.get("decision") != "approved":
                not_approvals[edge_id] = event.text("decision") or "not recorded"
    return ContextGraph(nodes, edges, not_approvals)


def _summaries(events: Sequence[tuple[int, Event]]) -> dict[str, DecisionSummary]:
    summaries: dict[str, DecisionSummary] = {}
    for log_seq, event in events:
        summary = summaries.get(event.decision_id)
        if event.type == "TraceStarted" and summary is None:
            summaries[event.decision_id] = DecisionSummary(
                trace_id=event.decision_id,
                workflow=event.text("workflow"),
                title=event.text("title"),
                primary_entity_type=event.text("primary_entity.entity_type"),
                primary_entity_id=event.text("primary_entity.entity_id"),
                started_at=event.occurred_at,
                last_log_seq=log_seq,
            )
        elif event.type == "TraceFinished" and summary:
            summaries[event.decision_id] = msgspec.structs.replace(
                summary,
                outcome=event.text("outcome"),
                finished_at=event.occurred_at,
                event_count=summary.event_count + 1,
                last_log_seq=log_seq,
            )
    return summaries


def _index(events: Sequence[tuple[int, Event]]) -> list[IndexRecord]:
    starts = {event.decision_id: event for _, event in reversed(events) if event.type == "TraceStarted"}
    finished = {event.decision_id for _, event in events if event.type == "TraceFinished"} & starts.keys()
    return [
        IndexRecord(
            source_event_id=event.id,
            log_seq=log_seq,
            trace_id=event.decision_id,
            policy_id=event.text("policy.policy_id"),
            policy_version=event.text("policy.policy_version"),
            exception_id=event.text("exception_id") if event.type == "ExceptionRequested" else None,
            primary_entity_type=starts[event.decision_id].text("primary_entity.entity_type"),
            primary_entity_system=starts[event.decision_id].text("primary_entity.system"),
            primary_entity_id=starts[event.decision_id].text("primary_entity.entity_id"),
        )
        for log_seq, event in events
        if event.type in ("PolicyEvaluated", "ExceptionRequested") and event.decision_id in finished
    ]
