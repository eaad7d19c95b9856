"""What existed at a moment, and what changed between two.

- The bound is inclusive, and a bare date is 00:00 UTC.
- A decision exists from its timestamp. One without a timestamp is counted apart, never placed.
- An edge exists once both its ends do, and not before its own timestamp. Outside its validity
  window, or that of an end which is no decision, it does not.
- The snapshot is the latest one taken by then. If it is unreadable, no older one answers instead.
- What a reviewer added did not exist then.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Any, Literal

from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.inputs.parts import canonical
from explorer.model import Basis, Case, Contents, Edge, Graph, Node, Snapshot
from explorer.model.timing import edge_span
from explorer.phrases import as_text
from explorer.statements import NotDone, Statement, stated
from explorer.times import When, end_of_day, format_time, names_a_day, parse_time, time_or_none

Validity = Literal["in_force", "not_yet_valid", "expired"]


class DecisionAt(Struct, frozen=True):
    graph: str
    id: str
    validity: Validity | None
    """None where the decision has no validity window."""


class EdgeAt(Struct, frozen=True):
    graph: str
    source: str
    target: str
    type: str


class SnapshotAt(Struct, frozen=True):
    file: str
    path: str
    taken_at: datetime
    age_seconds: float
    nodes: list[str]
    edges: int
    time_basis: Basis = "recorded"
    """Of `taken_at`, which a reviewer may have supplied."""


class State(Struct, frozen=True):
    at: datetime
    snapshot: SnapshotAt | None
    decisions: list[DecisionAt]
    edges: list[EdgeAt]
    undated: int
    """Decisions without a readable time, which may or may not have existed."""
    unreadable_snapshot: str | None = None
    """The file that should say what was known then. `snapshot` is then None."""
    caveats: NotDone = []


class Change(Struct, frozen=True):
    change: Literal["added", "removed", "changed", "unknown"]
    kind: Literal["decision", "edge", "snapshot node", "snapshot edge", "snapshot"]
    graph: str | None
    id: str
    detail: str
    routine: bool = False
    """Only the time of indexing changed, as it does on every re-index."""


def state_at(case: Case, at: When) -> State:
    """The snapshot, the decisions and the edges that existed at a moment."""
    moment = parse_time(at)
    known = None
    if (snapshot := snapshot_at(case, moment)) and snapshot.taken_at and (graph := snapshot.graph):
        known = SnapshotAt(
            file=PurePosixPath(snapshot.file).name,
            path=snapshot.file,
            taken_at=snapshot.taken_at,
            age_seconds=(moment - snapshot.taken_at).total_seconds(),
            nodes=[node.id for node in graph.nodes.values() if not node.outside],
            edges=len(graph.edges),
            time_basis=snapshot.time_basis,
        )
    return State(
        at=moment,
        snapshot=known,
        decisions=[
            DecisionAt(graph.id, node.id, validity(node, moment))
            for graph, node in case.decisions()
            if exists(node, moment)
        ],
        edges=[
            EdgeAt(graph.id, edge.source, edge.target, edge.type)
            for graph in case.light_graphs()
            for edge in graph.edges
            if edge_exists(graph, edge, moment)
        ],
        undated=case.decision_count - case.census.dated,
        unreadable_snapshot=snapshot.file if snapshot and not known else None,
        caveats=list(caveats(case, snapshot)),
    )


def caveats(case: Case, snapshot: Snapshot | None) -> Iterator[Statement]:
    if snapshot and snapshot.graph is None:
        yield stated("snapshot_then_unreadable", file=snapshot.file)
    if undated := [each.file for each in case.snapshots if each.taken_at is None]:
        yield stated("snapshot_then_undated", files=undated)


def snapshot_at(case: Case, moment: datetime) -> Snapshot | None:
    taken = [snapshot for snapshot in case.snapshots if snapshot.taken_at and snapshot.taken_at <= moment]
    return max(reversed(taken), key=lambda snapshot: snapshot.taken_at or moment, default=None)


def exists(node: Node, moment: datetime) -> bool:
    return node.timestamp is not None and node.timestamp <= moment


def choice_at(node: Node, moment: datetime) -> str | None:
    """None while a decision that has begun has no answer yet."""
    return None if node.answered_at and node.answered_at > moment else node.choice


def edge_exists(graph: Graph, edge: Edge, moment: datetime) -> bool:
    span = edge_span(graph.nodes, edge)
    return span is not None and span[0] <= moment <= (span[1] or moment)


def validity(node: Node | Edge, moment: datetime) -> Validity | None:
    if node.valid_from and moment < node.valid_from:
        return "not_yet_valid"
    if node.valid_until and moment > node.valid_until:
        return "expired"
    return "in_force" if node.valid_from or node.valid_until else None


def moments(case: Case) -> Sequence[datetime]:
    """Every moment at which something came to exist, or came into or out of force, in order."""
    from .time_index import time_index

    return time_index(case).moments


def _with_year(case: Case, text: str) -> str:
    """A day such as 3 March is that of the case's one year, or else the one that the case spans."""
    times = moments(case)
    if not times or time_or_none(text) or not re.fullmatch(r"(?i)(?=.*\d)(?=.*[a-z]{3})[\w .]{3,20}", text):
        return text
    spelled = [f"{text} {year}" for year in range(times[0].year, times[-1].year + 1)]
    days = {words: moment.date() for words in spelled if (moment := time_or_none(words))}
    meant = [words for words, day in days.items() if times[0].date() <= day <= times[-1].date()] or list(days)
    if len(meant) > 1:
        raise ArgumentError(f"These files cover several years. Add the year, as in {meant[-1]}.")
    return meant[0] if meant else text


def moment_typed(case: Case, text: str, meant: datetime | None = None) -> datetime:
    """What a person means by a time: the end of a day, or the moment that a table showed without decimals.

    Of several in that second it is `meant`, or else the last.
    """
    text = _with_year(case, text)
    typed = parse_time(text)
    if names_a_day(text):
        return end_of_day(typed.date())
    hidden = timedelta(microseconds=1 if typed.microsecond % 1000 else 1000 if typed.microsecond else 10**6)
    if meant and timedelta() <= meant - typed < hidden:
        return meant
    times = moments(case)
    last = bisect_left(times, hidden, key=lambda time: time - typed)
    return max(typed, times[last - 1]) if last else typed


def changes_between(case: Case, start: When, end: When) -> list[Change]:
    """What was added, removed and changed after `start`, up to and including `end`."""
    before, after = parse_time(start), parse_time(end)
    if before > after:
        raise ArgumentError(
            f"{format_time(before)} is after {format_time(after)}. Give the earlier date first."
        )
    changes = list(_snapshot_changes(snapshot_at(case, before), snapshot_at(case, after)))
    for graph, node in case.decisions():
        was, now = validity(node, before), validity(node, after)
        if exists(node, after) and not exists(node, before):
            choice = choice_at(node, after)
            detail = f"{node.question} → {'(no answer)' if choice is None else choice}"
            changes.append(Change("added", "decision", graph.id, node.id, detail))
        elif exists(node, before) and choice_at(node, before) != choice_at(node, after):
            detail = f"{node.question} → {node.choice}"
            changes.append(Change("changed", "decision", graph.id, node.id, detail))
        elif exists(node, before) and was != now:
            detail = f"{node.question}: " + f"{was} → {now}".replace("_", " ")
            changes.append(Change("changed", "decision", graph.id, node.id, detail))
    for graph in case.light_graphs():
        changes.extend(
            Change("added" if there else "removed", "edge", graph.id, _edge_name(edge), edge.type)
            for edge in graph.edges
            if (there := edge_exists(graph, edge, after)) != edge_exists(graph, edge, before)
        )
    return sorted(changes, key=lambda change: change.routine)


def _edge_name(edge: Edge) -> str:
    return f"{edge.source} → {edge.target}"


def snapshot_fields(node: Node) -> dict[str, Any]:
    """A snapshot node's recorded keys, with its metadata spelled out as `metadata.key`."""
    fields: dict[str, Any] = json.loads(node.raw or "{}")
    if isinstance(fields.get("metadata"), dict):
        fields |= {f"metadata.{key}": value for key, value in fields.pop("metadata").items()}
    return fields


def _snapshot_changes(old: Snapshot | None, new: Snapshot | None) -> Iterator[Change]:
    empty = Graph("", Contents({}))
    if unreadable := {snapshot.file: None for snapshot in (old, new) if snapshot and snapshot.graph is None}:
        detail = "It is unreadable, so what was known cannot be compared."
        yield from (Change("unknown", "snapshot", None, file, detail) for file in unreadable)
        return
    before, after = ((snapshot and snapshot.graph) or empty for snapshot in (old, new))
    was, now = ({n.id: n for n in graph.nodes.values() if not n.outside} for graph in (before, after))
    for node in (was | now).values():
        if node.id not in was:
            yield Change("added", "snapshot node", None, node.id, node.label or "")
        elif node.id not in now:
            yield Change("removed", "snapshot node", None, node.id, node.label or "")
        elif differences := list(_differences(snapshot_fields(was[node.id]), snapshot_fields(node))):
            routine = len(differences) == 1 and differences[0].startswith("metadata.indexedAt:")
            yield Change("changed", "snapshot node", None, node.id, "; ".join(differences), routine)
    old_edges, new_edges = dict.fromkeys(before.edges), dict.fromkeys(after.edges)
    for edge in old_edges | new_edges:
        if edge not in old_edges:
            yield Change("added", "snapshot edge", None, _edge_name(edge), edge.type)
        elif edge not in new_edges:
            yield Change("removed", "snapshot edge", None, _edge_name(edge), edge.type)


def _differences(a: dict[str, Any], b: dict[str, Any]) -> Iterator[str]:
    for key in a | b:
        if key not in a or key not in b or canonical(a[key]) != canonical(b[key]):
            yield f"{key}: {as_text(a.get(key, '(absent)'))} → {as_text(b.get(key, '(absent)'))}"
