"""Finished decisions by policy, primary entity and outcome, matched exactly, by DecisionGraph's rules."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.model import Case, Graph, per_case
from .graph import logs_among, logs_in
from .projection import IndexRecord, Projection
from .queries import check_range, invalid

_MOST = 10_000
_Values = set[tuple[str | None, str | None]]


class Precedent(Struct, frozen=True, omit_defaults=True):
    trace_id: str
    workflow: str | None
    title: str | None
    outcome: str | None
    policy_id: str | None
    """None, like the version, unless a policy was asked for."""
    policy_version: str | None
    finished_at: str
    graph: str | None = None
    """Given only where several logs were searched."""


class Criteria(Struct, frozen=True):
    """None and the empty string filter nothing."""

    policy_id: str | None = None
    policy_version: str | None = None
    entity_type: str | None = None
    entity_id: str | None = None
    outcome: str | None = None


def find_precedents(
    case: Case,
    policy_id: str | None = None,
    policy_version: str | None = None,
    entity_type: str | None = None,
    entity_id: str | None = None,
    outcome: str | None = None,
    limit: int = 100,
    *,
    graph: str | None = None,
) -> list[Precedent]:
    """Up to `limit` finished decisions, the last to finish first. Several logs answer one after another."""
    check_range("limit", limit, 1, _MOST)
    if policy_version is not None and policy_id is None:
        raise invalid("policy_version needs a policy_id. Give both")
    if entity_id is not None and entity_type is None:
        raise invalid("entity_id needs an entity_type. Give both")
    criteria = Criteria(policy_id, policy_version, entity_type, entity_id, outcome)
    return [hit for _, hit in islice(matching(case, criteria, graph), limit)]


def matching(
    case: Case, criteria: Criteria, graph_id: str | None = None
) -> Iterator[tuple[Graph, Precedent]]:
    """Every hit, with the graph that holds it."""
    logs = logs_among(case.select(graph_id))
    if not logs:
        raise ArgumentError(
            "Only event logs record policies and finished decisions, and there are none here. "
            "Use search to find similar decisions."
        )
    for graph in logs:
        yield from ((graph, hit) for hit in _hits(graph.projection, criteria, graph.id if logs[1:] else None))


def _hits(projection: Projection, criteria: Criteria, graph_id: str | None) -> Iterator[Precedent]:
    policies = _policy_of_each(projection, criteria) if criteria.policy_id else {}
    latest_first = sorted(projection.summaries.values(), key=lambda s: (-s.last_log_seq, s.trace_id))
    for summary in latest_first:
        wanted = (
            (criteria.outcome, summary.outcome),
            (criteria.entity_type, summary.primary_entity_type),
            (criteria.entity_id, summary.primary_entity_id),
        )
        if summary.finished_at is None or any(asked and asked != recorded for asked, recorded in wanted):
            continue
        policy = policies.get(summary.trace_id)
        if policy or not criteria.policy_id:
            yield Precedent(
                trace_id=summary.trace_id,
                workflow=summary.workflow,
                title=summary.title,
                outcome=summary.outcome,
                policy_id=policy.policy_id if policy else None,
                policy_version=policy.policy_version if policy else None,
                finished_at=summary.finished_at,
                graph=graph_id,
            )


def _policy_of_each(projection: Projection, criteria: Criteria) -> dict[str, IndexRecord]:
    """Of a decision's matching records, an exception comes before an evaluation, and then the latest."""
    records = [
        record
        for record in projection.index
        if record.policy_id == criteria.policy_id
        and criteria.policy_version in (None, "", record.policy_version)
    ]
    records.sort(key=lambda record: (record.exception_id is None, -record.log_seq, record.source_event_id))
    return {record.trace_id: record for record in reversed(records)}


@per_case
def criteria_offered(case: Case) -> tuple[_Values, _Values] | None:
    """Each policy with its version, and each type of primary entity with its id. None without a log."""
    projections = [graph.projection for graph in logs_among(case.graphs.values())]
    if not projections:
        return None
    policies = {(r.policy_id, r.policy_version) for p in projections for r in p.index}
    finished = (s for p in projections for s in p.summaries.values() if s.finished_at is not None)
    return policies, {(s.primary_entity_type, s.primary_entity_id) for s in finished}


def out_of_reach(case: Case) -> int:
    """How many decisions have events that DecisionGraph would refuse, and so may never match."""
    return len({(log, e.decision_id) for log in logs_in(case) for e in log.events if e.fate == "unaccepted"})
