"""Finished traces by policy, primary entity and outcome, by DecisionGraph's rules. Strings match exactly."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from explorer.analysis.graph_queries import check_range, invalid
from explorer.analysis.projection import IndexRecord, Projection, projection_of
from explorer.collector import without_collection
from explorer.errors import ArgumentError
from explorer.model import Case, Graph

_MOST = 10_000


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


@without_collection()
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
    """Up to `limit` finished traces, the last to finish first. Several logs answer one after another."""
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
    logs = [(graph, graph.log) for graph in case.select(graph_id) if graph.log]
    if not logs:
        raise ArgumentError(
            "Only event logs record policies and finished traces, and there are none here. "
            "Use search to find similar decisions."
        )
    for graph, log in logs:
        yield from (
            (graph, hit) for hit in _hits(projection_of(log), criteria, graph.id if logs[1:] else None)
        )


def _hits(projection: Projection, criteria: Criteria, graph_id: str | None) -> Iterator[Precedent]:
    policies = _policy_of_each_trace(projection, criteria) if criteria.policy_id else None
    for trace in sorted(
        projection.summaries.values(), key=lambda trace: (-trace.last_log_seq, trace.trace_id)
    ):
        wanted = (
            (criteria.outcome, trace.outcome),
            (criteria.entity_type, trace.primary_entity_type),
            (criteria.entity_id, trace.primary_entity_id),
        )
        if trace.finished_at is None or any(asked and asked != recorded for asked, recorded in wanted):
            continue
        policy = policies.get(trace.trace_id) if policies else None
        if policy or policies is None:
            yield Precedent(
                trace_id=trace.trace_id,
                workflow=trace.workflow,
                title=trace.title,
                outcome=trace.outcome,
                policy_id=policy.policy_id if policy else None,
                policy_version=policy.policy_version if policy else None,
                finished_at=trace.finished_at,
                graph=graph_id,
            )


def _policy_of_each_trace(projection: Projection, criteria: Criteria) -> dict[str, IndexRecord]:
    """Of a trace's matching records, an exception comes before an evaluation, and then the latest."""
    records = [
        record
        for record in projection.index
        if record.policy_id == criteria.policy_id
        and criteria.policy_version in (None, "", record.policy_version)
    ]
    records.sort(key=lambda record: (record.exception_id is None, -record.log_seq, record.source_event_id))
    return {record.trace_id: record for record in reversed(records)}
