"""Turns the records of one graph into nodes and edges, and checks them against each other."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from explorer.inputs import Keys, Reading, SourceFile, scalar_text
from explorer.model import Contents, Edge, Finding, Graph, Node, Problem, causes_first
from explorer.model.nodes import outside_node
from explorer.statements import joined, stated
from .graph import RecordGraph, RecordNode
from .record import ROOT, GraphRecord, StateHash


def record_node(
    record: GraphRecord,
    moment: datetime | None,
    file: str = "",
    line: int | None = None,
    raw: str | None = None,
) -> RecordNode:
    return RecordNode(
        id=record.node_id,
        type=record.kind,
        basis=record.basis or "recorded",
        question=record.question,
        choice=record.decision,
        agent=record.agent or record.provider,
        timestamp=moment,
        rationale=record.rationale,
        outcome=record.outcome,
        error=record.error,
        has_causes=record.evidence is not None,
        consumed=None if record.consumed_fields is None else tuple(record.consumed_fields),
        inputs=record.inputs,
        record=record,
        file=file,
        line=line,
        raw=raw,
    )


def build_graph(
    graph_id: str, nodes: Mapping[str, RecordNode], file: str, reading: Reading, damaged: bool = False
) -> Graph:
    """The graph of these nodes. `damaged` says that lines of their file were skipped."""
    edges = [edge for node in nodes.values() if node.record for edge in edges_into(node.record)]
    order, cycles = causes_first(list(nodes), ((e.source, e.target) for e in edges if e.explains))
    if order != list(nodes):
        moved = next(nodes[was] for was, now in zip(nodes, order, strict=True) if was != now)
        message = stated("record_before_evidence", graph=graph_id, id=moved.id)
        reading.problems.append(Problem(file, moved.line, message, harmless=True))
    for cycle in cycles:
        message = stated("record_evidence_cycle", graph=graph_id, ids=cycle)
        reading.findings.append(Finding("cycle", cycle[0], message, file, nodes[cycle[0]].line))

    ordered = {node_id: nodes[node_id] for node_id in order}
    reading.findings.extend(_check_answers(ordered, damaged))
    return RecordGraph(graph_id, Contents({**ordered, **outside_sources(nodes, edges)}, tuple(edges)), file)


def outside_sources(nodes: Mapping[str, Node], edges: Iterable[Edge]) -> dict[str, Node]:
    """A node for each source that names no record, placed at the first record that cites it."""
    found = {}
    for edge in edges:
        if edge.source not in nodes and edge.source not in found:
            citing = nodes[edge.target]
            found[edge.source] = outside_node(edge.source, "outside source", citing.file, citing.line)
    return found


def _evidence_of(record: GraphRecord) -> Collection[str]:
    """Each once, in order, without the root."""
    evidence = dict.fromkeys(record.evidence or ())
    evidence.pop(ROOT, None)
    return evidence


def edges_into(record: GraphRecord) -> list[Edge]:
    """One edge for each piece of evidence and each link. A link from evidence gives that edge its type."""
    evidence = _evidence_of(record)
    if not record.links:
        return [Edge(source, record.node_id) for source in evidence]
    links = dict.fromkeys(link for link in record.links if link.source != ROOT)
    typed = {link.source for link in links}
    return [Edge(source, record.node_id) for source in evidence if source not in typed] + [
        Edge(link.source, record.node_id, link.type, explains=link.source in evidence) for link in links
    ]


def sources_of(record: GraphRecord) -> Collection[str]:
    """The source of each of its edges. Without links, no edge need be made."""
    if record.links:
        return [edge.source for edge in edges_into(record)]
    return _evidence_of(record)


def listed_edges(
    file: SourceFile, line: int, listed: object, keys: Keys
) -> Iterator[tuple[int, str, str, dict[str, Any]]]:
    """The number, source, target and keys of each edge in a list. One without both ends is a problem."""
    if not isinstance(listed, list):
        file.problem(line, stated("record_edges_not_listed"))
        return
    for number, edge in enumerate(map(keys.of, listed), 1):
        source, target = scalar_text(edge.get("source")), scalar_text(edge.get("target"))
        if source is None or target is None:
            file.problem(line, stated("record_edge_without_ends", number=number))
        else:
            yield number, source, target, edge


def answer_faults(record: GraphRecord, written: object, running: StateHash) -> tuple[bool, str | None]:
    """Whether its answer is outside its set, and the state hash that it should have if it has another.

    `running` is of the choices before it, and gains this one as it was `written`.
    """
    choice, answers, stored = record.decision, record.answer_set, record.state_hash
    is_outside = choice not in answers and choice is not None if answers else False
    if stored is None:
        running.append(written)
        return is_outside, None
    expected = running.add(written)
    return is_outside, None if stored.lower() == expected else expected


def _check_answers(nodes: Mapping[str, RecordNode], damaged: bool) -> Iterator[Finding]:
    running = StateHash()
    for node in nodes.values():
        record = node.record
        assert record is not None
        is_outside, expected = answer_faults(record, _as_written(node), running)
        if is_outside:
            message = stated(
                "record_answer_outside_set", id=node.id, choice=node.choice, answers=record.answer_set
            )
            yield Finding("answer_outside_set", node.id, message, node.file, node.line)
        if expected:
            message = stated("state_hash_differs", id=node.id, stored=record.state_hash, expected=expected)
            if damaged:
                message = joined(message, stated("state_hash_after_damage"))
            yield Finding("state_hash_mismatch", node.id, message, node.file, node.line)


def _as_written(node: Node) -> object:
    """The choice as its writer hashed it. A number, a boolean or half an emoji was changed for display."""
    choice = node.choice
    if (
        node.raw
        and choice
        and (choice[0] in "-0123456789" or choice in ("true", "false") or "\ufffd" in choice)
    ):
        return Keys(["decision"]).respell(json.loads(node.raw))["decision"]
    return choice
