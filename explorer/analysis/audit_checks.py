"""What looks wrong in a case that was read correctly. Each finding is inferred from the records alone.

`CHECKS` lists the rules. What the readers noticed, such as a repeated id, is passed on with them.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime

from msgspec import Struct

from explorer.analysis.ancestry import values_read
from explorer.analysis.findings import AuditFinding, Locator, finding_at
from explorer.analysis.rejections import actions_after_rejection
from explorer.analysis.tombstones import describe_tombstone, tombstoned
from explorer.model import EVIDENCE, Case, Edge, Graph, Node, Ref, Tombstone
from explorer.ordering import causes_first
from explorer.phrases import clip, count, listing
from explorer.times import format_time

CHECKS = {
    "answer_outside_set": "Answer outside its set",
    "missing_evidence": "Missing evidence",
    "evidence_after_decision": "Evidence dated after its decision",
    "unsupplied_field": "Field that nothing supplies",
    "cycle": "Cycle",
    "sampled_without_seed": "Sampled without a seed",
    "relies_on_expired": "Relies on an expired decision",
    "relies_on_tombstoned": "Relies on a tombstoned decision",
    "inconsistent_decisions": "Same question and values, another answer",
    "action_after_rejection": "Action after a rejected approval",
}


class Audit(Struct, frozen=True):
    findings: list[AuditFinding]
    not_checked: list[str]
    """The checks that the files give too little for, so that no finding is not taken for a pass."""


def title_of_kind(kind: str) -> str:
    return CHECKS.get(kind) or kind.replace("_", " ").capitalize()


def audit_case(case: Case) -> Audit:
    """Run every check."""
    locator, stones = Locator(case), tombstoned(case)
    findings = [locator.located(finding) for finding in case.findings if finding.kind != "cycle"]
    for graph in case.graphs.values():
        findings += _cycles(graph)
        findings += _reliance(graph, stones)
        findings += _unsupplied_fields(graph)
        findings += actions_after_rejection(graph)
        findings += _unseeded(graph)
    findings += _inconsistent(case)
    return Audit(findings, list(_not_checked(case)))


def _about(graph: Graph, node: Node, kind: str, message: str) -> AuditFinding:
    return finding_at(Ref(graph.id, node.id), kind, node.id, message, node.file, node.line)


def _cycles(graph: Graph) -> Iterator[AuditFinding]:
    causal = (
        (edge.source, edge.target)
        for edge in graph.edges
        if edge.explains or (graph.nodes[edge.source].record and graph.nodes[edge.target].record)
    )
    for cycle in causes_first(list(graph.nodes), causal)[1]:
        message = f"In graph {graph.id!r}, the causes form a cycle: {listing(cycle)}."
        yield _about(graph, graph.nodes[cycle[0]], "cycle", message)


def _reliance(graph: Graph, stones: Mapping[Ref, Tombstone]) -> Iterator[AuditFinding]:
    """Each decision against what it directly relies on: its causes, its links and the answers it read."""
    for node in graph.decisions:
        causes = [
            edge.source
            for edge in graph.incoming[node.id]
            if edge.explains or (node.record and edge.type != EVIDENCE)
        ]
        causes += [read.field for read in values_read(graph, node) or () if read.source == "decision"]
        relied_at = dict.fromkeys(causes, node.timestamp) | {
            edge.target: edge.timestamp
            for edge in _citations(graph, node)
            if not graph.nodes[edge.target].outside
        }
        for name, made in relied_at.items():
            cause = graph.nodes[name]
            if graph.trace and cause.outside:
                continue
            # The edges of a trace say which step holds which, and an outer one may well end later.
            made = None if graph.trace else made
            for kind, message in _faults(made, cause, stones.get(Ref(graph.id, name))):
                yield _about(graph, node, kind, f"{node.id!r} relies on {cause.id!r}, {message}")


def _citations(graph: Graph, node: Node) -> list[Edge]:
    """In an event log, the edge points from a trace to its precedent, and has the time of the citing."""
    return (
        [edge for edge in graph.outgoing[node.id] if edge.type == "trace_cited_precedent"]
        if graph.log
        else []
    )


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
        yield "relies_on_tombstoned", f"which was {describe_tombstone(stone)}.{sequence}"


def _unsupplied_fields(graph: Graph) -> Iterator[AuditFinding]:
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
        yield _about(graph, graph.nodes[name], "unsupplied_field", message)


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


def _unseeded(graph: Graph) -> Iterator[AuditFinding]:
    for node in graph.decisions:
        if node.record and node.record.deterministic is False and node.record.provider_seed is None:
            message = f"{node.id!r} is not deterministic and records no seed, so no replay can repeat it."
            yield _about(graph, node, "sampled_without_seed", message)


def _inconsistent(case: Case) -> Iterator[AuditFinding]:
    first: dict[tuple[str, str], tuple[Graph, Node]] = {}
    for graph, node in case.decisions():
        values = values_read(graph, node)
        if values is None or not node.question or node.choice is None:
            continue
        # A trace that consulted no policy read things that its `where` does not list.
        if any(read.source == "missing" for read in values) or (graph.log and not values):
            continue
        state = json.dumps({read.field: read.value for read in values}, sort_keys=True, default=str)
        other_graph, other = first.setdefault((node.question, state), (graph, node))
        if other.choice != node.choice:
            message = (
                f"{node.id!r} in {graph.id!r} answered {clip(node.choice, 80)!r}, and {other.id!r} in "
                f"{other_graph.id!r} answered {clip(other.choice or '', 80)!r}, to the same question "
                f"{'with the same values read' if values else 'with nothing read'}."
            )
            if node.record and node.record.deterministic is False:
                message += " It is not deterministic, so sampling can explain this."
            yield _about(graph, node, "inconsistent_decisions", message)


def _not_checked(case: Case) -> Iterator[str]:
    nodes = [node for _, node in case.decisions()]
    if not nodes:
        yield "The case holds no decisions, so no decision was checked."
    lacking = {
        "an answer set, so their answers were not checked against one": sum(
            not (node.record and node.record.answer_set) for node in nodes
        ),
        "their causes, so their evidence was not checked": sum(not node.has_causes for node in nodes),
        "a time, so they were not checked against the dates of their evidence": sum(
            node.timestamp is None for node in nodes
        ),
        "the fields read, so those were not traced or compared": sum(node.consumed is None for node in nodes),
        "whether they were sampled, so their seeds were not checked": sum(
            not node.record or node.record.deterministic is None for node in nodes
        ),
    }
    for what, number in lacking.items():
        if number:
            yield f"In {number:,} of {count(len(nodes), 'decision')}, the files do not record {what}."
    cited = (g.nodes[edge.target] for g, node in case.decisions() for edge in _citations(g, node))
    if absent := [trace.label or trace.id for trace in cited if trace.outside]:
        yield f"Cited precedents that are not in the log were not checked: {listing(dict.fromkeys(absent))}."
    if any(graph.trace for graph in case.graphs.values()):
        yield "A trace records which step holds which, not evidence, so its evidence was not checked."
    if not case.logs:
        yield "Only event logs record approvals, and there is none, so no action was checked against one."
    if unread := sum(not problem.harmless for problem in case.problems):
        yield f"Reading met {count(unread, 'problem')}. What could not be read was not checked."
