"""A case as its reviewers have annotated it. The files, and what is verified in them, stay as they are."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from explorer.analysis.time_travel import edge_exists, exists, snapshot_at
from explorer.errors import ArgumentError
from explorer.model import Case, Contents, Edge, Graph, Node, Ref, Snapshot, Tombstone
from explorer.phrases import clip
from .entries import Act, Entry, Judgement, LinkAct, NamedSnapshot, Ruling, TombstoneAct

REVIEW = "review ledger"
"""Stands where a file's name would, for whatever a reviewer added."""


def ref_of(case: Case, act: Act) -> Ref | None:
    """The node that an entry is about. A graph may be named after its file, and that may be renamed."""
    if isinstance(act, NamedSnapshot):
        return None
    if act.graph in case.graphs:
        return ref if case.has(ref := Ref(act.graph, act.node)) else None
    holders = [graph.id for graph in case.graphs.values() if act.node in graph.nodes]
    return Ref(holders[0], act.node) if len(holders) == 1 else None


def check_act(case: Case, act: Act) -> None:
    """Refuse what could not be understood later."""
    if isinstance(act, NamedSnapshot):
        if not act.name.strip():
            raise ArgumentError("Give the snapshot a name.")
        return
    case.find(act.node, act.graph)
    if isinstance(act, LinkAct):
        if act.source not in case.graphs[act.graph].nodes:
            raise ArgumentError(f"There is no node {act.source!r} in {act.graph!r}. Pick one of its graph.")
        if act.source == act.node:
            raise ArgumentError("A decision cannot be linked to itself. Pick another.")
    elif not isinstance(act, Judgement) and not act.text.strip():
        raise ArgumentError(
            "Write the reason first." if isinstance(act, TombstoneAct) else "Write the note first."
        )


def verdicts(case: Case, entries: Sequence[Entry]) -> dict[Ref, dict[str, Ruling]]:
    """Each reviewer's latest verdict on each node. One reviewer never overrules another."""
    given: dict[Ref, dict[str, Ruling]] = {}
    for entry in entries:
        if isinstance(entry.act, Judgement) and (ref := ref_of(case, entry.act)):
            given.setdefault(ref, {})[entry.reviewer] = entry.act.verdict
    return given


def gravest(rulings: dict[str, Ruling]) -> Ruling:
    return max(rulings.values(), key=("accept", "flag", "reject").index)


def with_review(case: Case, entries: Sequence[Entry]) -> Case:
    """The case with the review's links, tombstones and snapshots. A link is drawn, but explains nothing."""
    links: dict[str, dict[Edge, None]] = {}
    stones, snapshots = [], []
    for entry in entries:
        act = entry.act
        if isinstance(act, NamedSnapshot):
            snapshots.append(_snapshot(case, links, act))
        elif (ref := ref_of(case, act)) is None:
            continue
        elif isinstance(act, LinkAct) and act.source in case.graphs[ref.graph].nodes:
            edge = Edge(act.source, act.node, f"{act.type} (reviewer)", explains=False)
            links.setdefault(ref.graph, {})[edge] = None
        elif isinstance(act, TombstoneAct):
            graph, who = case.graphs[ref.graph], f"the reviewer {entry.reviewer}"
            stones.append(
                Tombstone(graph.recording, graph.recorded_id, act.node, who, entry.at, act.text, REVIEW)
            )
    if not (links or stones or snapshots):
        return case
    return replace(
        case,
        graphs={
            name: graph.holding(graph.nodes, (*graph.edges, *links[name])) if name in links else graph
            for name, graph in case.graphs.items()
        },
        snapshots=(*case.snapshots, *snapshots),
        tombstones=(*case.tombstones, *stones),
    )


def _snapshot(case: Case, links: dict[str, dict[Edge, None]], act: NamedSnapshot) -> Snapshot:
    """The decisions made by then, with the recorded snapshot of that time, which this one would hide."""
    file = f"{REVIEW}/{act.name.replace('/', '∕')}"
    recorded = snapshot_at(case, act.at)
    if recorded and recorded.graph is None:
        return Snapshot(file, act.at, None, dated_by_reviewer=True)
    base = recorded.graph if recorded else None
    nodes, edges = (dict(base.nodes), list(base.edges)) if base else ({}, [])
    for graph in case.graphs.values():
        names = dict(_decisions(graph, act, nodes, qualified=len(case.graphs) > 1))
        edges += [
            Edge(names[edge.source], names[edge.target], edge.type, explains=False)
            for edge in (*graph.edges, *links.get(graph.id, ()))
            if edge.source in names and edge.target in names and edge_exists(graph, edge, act.at)
        ]
    return Snapshot(file, act.at, Graph(file, Contents(nodes, tuple(edges)), file), dated_by_reviewer=True)


def _decisions(
    graph: Graph, act: NamedSnapshot, nodes: dict[str, Node], qualified: bool
) -> Iterator[tuple[str, str]]:
    """Add the graph's decisions to `nodes`, and give each one's id there."""
    for node in graph.decisions:
        if exists(node, act.at):
            name = f"{graph.id}/{node.id}" if qualified or node.id in nodes else node.id
            answer = "(no answer yet)" if node.answered_at and node.answered_at > act.at else node.choice
            label = f"{clip(node.label or node.id, 80)}: {clip(answer or '(no answer)', 120)}"
            raw = json.dumps({"id": name, "type": "decision", "label": label})
            nodes[name] = Node(id=name, type="decision", is_decision=False, label=label, file=REVIEW, raw=raw)
            yield node.id, name
