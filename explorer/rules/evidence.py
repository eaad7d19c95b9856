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
from explorer.phrases import listing
from explorer.times import format_time


def _cycles(case: Case, graph: Graph) -> Iterator[Finding]:
    causal = ((edge.source, edge.target) for node in graph.nodes.values() for edge in graph.causes(node))
    for cycle in causes_first(list(graph.nodes), causal)[1]:
        message = f"In graph {graph.id!r}, the causes form a cycle: {listing(cycle)}."
        yield finding_about(graph, graph.nodes[cycle[0]], "cycle", message)


def _reliance(case: Case, graph: Graph) -> Iterator[Finding]:
    nodes, stones = graph.nodes, tombstoned(case)
    for node in graph.decisions:
        for name, made in graph.relied_on(node).items():
            for kind, message in _faults(made, nodes[name], stones.get(Ref(graph.id, name))):
                yield finding_about(graph, node, kind, f"{node.id!r} relies on {name!r}, {message}")


def _faults(made: datetime | None, cause: Node, stone: Tombstone | None) -> Iterator[tuple[str, str]]:
    if cause.outside:
        yield "missing_evidence", "which has no record here. It is an outside source, or it was lost."
    if made and cause.is_decision and cause.timestamp and cause.timestamp > made:
        dates = f"{format_time(cause.timestamp)}, after it was relied on at {format_time(made)}"
        yield "evidence_after_decision", f"which is dated {dates}. Clocks that disagree do this too."
    if made and cause.valid_until and cause.valid_until < made:
        dates = f"{format_time(cause.valid_until)}, before the decision was made at {format_time(made)}"
        yield "relies_on_expired", f"which expired at {dates}."
    if stone:
        sequence = ""
        if made and stone.at:
            sequence = f" The decision was made {'after' if made > stone.at else 'before'} that."
        yield "relies_on_tombstoned", f"which was {stone}.{sequence}"


def _reliance_unchecked(case: Case) -> list[str]:
    causes = lacking(case, case.census.with_causes, "their causes, so their evidence was not checked")
    undated = "a time, so they were not checked against the dates of their evidence"
    return causes + lacking(case, case.census.dated, undated)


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
        message = (
            f"{name!r} read {listing(map(repr, absent))}, which neither its why-ancestry nor its inputs "
            "supply, so the value that it acted on is unknown."
        )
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


def _reads_unchecked(case: Case) -> list[str]:
    return lacking(case, case.census.with_reads, "the fields read, so those were not traced or compared")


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
