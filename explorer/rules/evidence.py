"""Checks of each decision against what it rests on."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime

from explorer.model import (
    Case,
    Finding,
    Graph,
    Node,
    Ref,
    Rule,
    Tombstone,
    causes_first,
    finding_about,
    lacking,
    tombstoned,
)
from explorer.statements import NotDone, Statement, joined, stated
from explorer.times import format_time


def _cycles(case: Case, graph: Graph) -> Iterator[Finding]:
    causal = ((edge.source, edge.target) for node in graph.nodes.values() for edge in graph.causes(node))
    for cycle in causes_first(list(graph.nodes), causal)[1]:
        message = stated("causal_cycle", graph=graph.id, nodes=cycle)
        yield finding_about(graph, graph.nodes[cycle[0]], "cycle", message)


def _reliance(case: Case, graph: Graph) -> Iterator[Finding]:
    nodes, stones = graph.nodes, tombstoned(case)
    for node in graph.decisions:
        for name, made in graph.relied_on(node).items():
            for kind, fault in _faults(made, nodes[name], stones.get(Ref(graph.id, name))):
                yield finding_about(
                    graph, node, kind, stated("relies_on", node=node.id, cause=name, fault=fault)
                )


def _faults(made: datetime | None, cause: Node, stone: Tombstone | None) -> Iterator[tuple[str, Statement]]:
    if cause.outside:
        yield "missing_evidence", stated("cause_missing")
    if made and cause.is_decision and cause.timestamp and cause.timestamp > made:
        dated = format_time(cause.timestamp)
        yield "evidence_after_decision", stated("cause_later", dated=dated, relied=format_time(made))
    if made and cause.valid_until and cause.valid_until < made:
        expired = format_time(cause.valid_until)
        yield "relies_on_expired", stated("cause_expired", expired=expired, relied=format_time(made))
    if stone:
        fault = stated("cause_tombstoned", tombstone=stone.statement)
        if made and stone.at:
            fault = joined(fault, stated("decided_after_that" if made > stone.at else "decided_before_that"))
        yield "relies_on_tombstoned", fault


def _reliance_unchecked(case: Case) -> NotDone:
    causes = lacking(case, case.census.with_causes, stated("lacks_causes"))
    return causes + lacking(case, case.census.dated, stated("lacks_time"))


def _unsupplied_fields(case: Case, graph: Graph) -> Iterator[Finding]:
    doubtful: dict[str, list[str]] = {}
    for node in graph.decisions:
        if node.consumed and node.has_causes:
            direct = {edge.source for edge in graph.incoming[node.id] if edge.explains}
            if fields := [
                field
                for field in dict.fromkeys(node.consumed)
                if field not in (node.inputs or ()) and (field not in direct or graph.nodes[field].outside)
            ]:
                doubtful[node.id] = fields
    if not doubtful:
        return
    for name, absent in _not_among_ancestors(graph, doubtful):
        message = stated("fields_unsupplied", node=name, fields=list(map(repr, absent)))
        yield finding_about(graph, graph.nodes[name], "unsupplied_field", message)


def _not_among_ancestors(graph: Graph, wanted: Mapping[str, list[str]]) -> Iterator[tuple[str, list[str]]]:
    """One pass for all nodes: a walk from each would be quadratic on a chain.

    Each node that is asked about has a bit, which is handed down the edges. A node's bits are dropped
    once its last effect has taken them.
    """
    causal = ((edge.source, edge.target) for edge in graph.edges if edge.explains)
    order, cycles = causes_first(list(graph.nodes), causal)
    asked = {field for fields in wanted.values() for field in fields}
    bit = {n: i for i, n in enumerate(n for n in order if n in asked and not graph.nodes[n].outside)}
    waiting = Counter(edge.source for edge in graph.edges if edge.explains)
    group_of = {member: cycle for cycle in cycles for member in cycle}
    reached: dict[str, int] = {}
    for name in order:
        group = group_of.get(name, [name])
        if name != group[0]:
            continue
        bits = 0
        for edge in (edge for member in group for edge in graph.incoming[member] if edge.explains):
            bits |= reached.get(edge.source, 0) | (1 << bit[edge.source] if edge.source in bit else 0)
            waiting[edge.source] -= 1
            if not waiting[edge.source]:
                reached.pop(edge.source, None)
        for member in group:
            if waiting[member]:
                reached[member] = bits
            fields = wanted.get(member, ())
            if absent := [f for f in fields if f == member or f not in bit or not bits >> bit[f] & 1]:
                yield member, absent


def _reads_unchecked(case: Case) -> NotDone:
    return lacking(case, case.census.with_reads, stated("lacks_reads"))


CYCLES = Rule({"cycle": "Cycle"}, _cycles)
RELIANCE = Rule(
    {
        "missing_evidence": "Missing evidence",
        "evidence_after_decision": "Evidence dated after its decision",
        "relies_on_expired": "Relies on an expired decision",
        "relies_on_tombstoned": "Relies on a tombstoned decision",
    },
    _reliance,
    unchecked=_reliance_unchecked,
)
UNSUPPLIED = Rule(
    {"unsupplied_field": "Field that nothing supplies"}, _unsupplied_fields, unchecked=_reads_unchecked
)
