"""The three views of a moment."""

import json
from datetime import datetime
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from explorer.analysis import time_travel
from explorer.analysis.time_index import TimeIndex, time_index
from explorer.analysis.time_travel import changes_between, choice_at, edge_exists, exists, snapshot_at
from explorer.model import Case, Contents, Edge, Graph, Node, Ref, per_case
from explorer.phrases import as_text, clip, count
from explorer.review.overlay import NamedMoment
from explorer.server.open_case import OpenCase
from explorer.times import describe_day, describe_span, describe_time, format_time, parse_time
from explorer.ui import canvas, visit
from explorer.ui.canvas import marks
from explorer.ui.explore import table_row
from explorer.ui.widgets import badge, controls, desk, fields, inspector, markup, muted, progress, tag, value
from explorer.ui.widgets.tables import node_table, table
from .dates import earlier_moment, selecting

_KNOWN = "what was known"
_THINGS_LISTED = 40


def ask_for_snapshot_times(opened: OpenCase) -> None:
    """A snapshot without a time is never placed by guesswork."""
    undated = [snapshot.file for snapshot in opened.case.snapshots if snapshot.taken_at is None]
    if not undated:
        return
    with st.form("snapshot-time"):
        markup.show(f"{count(len(undated), 'snapshot')} without a time cannot be placed. When was it taken?")
        with markup.row("bottom"):
            name = st.selectbox("Snapshot", list(dict.fromkeys(undated)))
            text = st.text_input("Taken at (UTC)", placeholder="2026-03-03 09:00")
            submitted = st.form_submit_button("Use this time")
    if submitted:
        times = {name: format_time(parse_time(text))}
        visit.update(case=visit.library().date_snapshots(opened, times).id)
        st.rerun()


@per_case
def index_of(case: Case) -> TimeIndex:
    with progress.bar("Putting the decisions in order of time") as advance:
        return time_index(case, advance)


def statement(case: Case, moment: datetime, named: NamedMoment | None) -> None:
    index, known = index_of(case), snapshot_at(case, moment)
    caveats = list(time_travel.caveats(case, known))
    parts = [tag("b", f"On {describe_time(moment)}"), f", {index.decisions_by(moment):,} of "]
    parts.append(
        f"{count(case.decision_count, 'decision')} and {count(index.edges_at(moment), 'edge')} existed. "
    )
    if known and known.graph and known.taken_at:
        age = describe_span(moment - known.taken_at)
        parts.append(f"The latest snapshot was {age} old, from {describe_time(known.taken_at)}. ")
        parts += ["That time was ", badge("supplied"), ". "] * known.dated_by_reviewer
    elif not caveats:
        parts.append("No snapshot had been taken yet. " if case.snapshots else "This case has no snapshots. ")
    if index.undated:
        parts.append(f"Not placed, for lack of a time: {count(index.undated, 'decision')}. ")
    markup.info(*parts, *map(badge, case.bases))
    with st.container():
        for caveat in caveats:
            markup.warning(caveat)
        if named:
            markup.line(str(named), badge("supplied"))


def decisions(case: Case, moment: datetime, bar: Any) -> None:
    selected, index = visit.selected(case), index_of(case)
    made = index.table(moment)

    def mark(ref: Ref) -> marks.Mark | None:
        node = case.node(ref)
        validity = node.is_decision and exists(node, moment) and time_travel.validity(node, moment)
        return marks.VALIDITY[validity] if validity else None

    def shows(graph: Graph, node: Node) -> bool:
        if node.timestamp or node.is_decision:
            return exists(node, moment)
        return any(
            edge_exists(graph, e, moment) for e in (*graph.incoming[node.id], *graph.outgoing[node.id])
        )

    with bar:
        graphs = controls.graph_picker(case)
    left, right = desk.columns()
    with left:
        if graphs[0].columnar:
            latest = made.loc[made["Graph"] == graphs[0].id, "Node"].head(1)
            selected = selected or next((Ref(graphs[0].id, node) for node in latest), None)
            table_row.draw(
                case, "timeline", graphs[0], selected, mark, selecting(moment), partial(shows, graphs[0])
            )
        else:
            canvas.draw(
                case,
                "timeline",
                graphs,
                selected,
                selecting(moment),
                marks=mark,
                captions=dict.fromkeys(index.unfinished(moment), "(not finished yet)"),
                shows_node=shows,
                shows_edge=lambda graph, edge: edge_exists(graph, edge, moment),
            )
    with right:
        if selected:
            node = case.node(selected)
            pending = None if node.known_at(moment) else "not decided yet"
            markup.show(inspector.headline(case.graphs[selected.graph], node, pending), inspector.times(node))
            if node.timestamp and node.timestamp > moment:
                markup.warning("This decision had not been made yet.")
            elif choice_at(node, moment) != node.choice:
                markup.warning("It had begun, but its outcome was not known yet.")
        else:
            markup.line("Click a node or a row to see when it was decided.")
        _things_known(case, moment)
    if len(made):
        with left:
            markup.section("Decisions made by then, latest first", basis=case.bases)
            node_table("made", made, selected, selecting(moment))


def _things_known(case: Case, moment: datetime) -> None:
    snapshot = snapshot_at(case, moment)
    if not (snapshot and snapshot.graph and snapshot.taken_at):
        return
    things = [node for node in snapshot.graph.nodes.values() if not node.outside]
    more = len(things) - _THINGS_LISTED
    markup.section(
        f"What was known on {describe_day(moment)}",
        markup.facts((clip(n.type or "", 40), clip(n.label or n.id, 200)) for n in things[:_THINGS_LISTED]),
        tag("p", muted(f"… and {more:,} more in the Snapshot view.")) if more > 0 else None,
        tag("p", muted("The snapshot is empty.")) if not things else None,
        tag(
            "p",
            muted(f"From {snapshot.file}, taken {describe_time(snapshot.taken_at)} "),
            badge(snapshot.time_basis),
        ),
        basis="recorded",
    )


@per_case
def _ever_known(case: Case) -> Graph:
    """Every node and edge of any snapshot. Laid out once, so that nothing moves between snapshots."""
    graphs = [snapshot.graph for snapshot in case.snapshots if snapshot.graph]
    edges: dict[Edge, None] = {edge: None for graph in graphs for edge in graph.edges}
    return Graph(
        _KNOWN, Contents({node.id: node for graph in graphs for node in graph.nodes.values()}, tuple(edges))
    )


def snapshot(case: Case, moment: datetime) -> None:
    found = snapshot_at(case, moment)
    known = found.graph if found and found.graph else Graph(_KNOWN, Contents({}))
    edges = set(known.edges)
    thing = known.nodes.get(visit.get("thing") or "")
    if not _ever_known(case).nodes:
        markup.info("The snapshots of this case are all empty or unreadable.")
        return
    left, right = desk.columns()
    with left:
        canvas.draw(
            case,
            "snapshot",
            [_ever_known(case)],
            Ref(_KNOWN, thing.id) if thing else None,
            lambda ref: visit.update(thing=ref.node if ref else None),
            captions={Ref(_KNOWN, node.id): node.label or node.id for node in known.nodes.values()},
            shows_node=lambda _, node: node.id in known.nodes,
            shows_edge=lambda _, edge: edge in edges,
        )
    with right:
        if thing:
            recorded = time_travel.snapshot_fields(thing).items()
            markup.show(
                inspector.headline(known, thing), markup.facts((k, value(as_text(v))) for k, v in recorded)
            )
        _things_known(case, moment)
    rows = [(n.id, n.type, n.label, json.loads(n.raw or "{}").get("metadata")) for n in known.nodes.values()]
    if rows:
        frame = pd.DataFrame(
            [(*row[:3], row[3] and as_text(row[3])) for row in rows],
            columns=["Id", "Type", "Label", "Details"],
        )
        picked = known.position[thing.id] if thing else None
        with left:
            table("things", frame, lambda row: visit.update(thing=rows[row][0]), picked)


@per_case
def _changes(case: Case, start: datetime, end: datetime) -> pd.DataFrame:
    found = changes_between(case.only(index_of(case).graphs_changed(start, end)), start, end)
    rows = [(c.change, c.kind, c.graph, c.id, c.detail, c.routine) for c in found]
    return pd.DataFrame(rows, columns=["Change", "Of a", "Graph", "Id", "Detail", "routine"])


def changes(case: Case, moment: datetime) -> None:
    with markup.row("bottom"):
        start, end = sorted((earlier_moment(case, moment), moment))
        found = _changes(case, start, end)
        routine = int(found["routine"].sum())
        if routine and not fields.switch(
            f"Include {count(routine, 'node')} whose time of indexing alone changed", "routine"
        ):
            found = found[~found["routine"]]
    markup.section(f"What changed between {describe_time(start)} and {describe_time(end)}", basis=case.bases)
    markup.figures(
        *((f"{(found['Change'] == kind).sum():,}", kind) for kind in ("added", "removed", "changed"))
    )
    if any(s and s.dated_by_reviewer for s in (snapshot_at(case, start), snapshot_at(case, end))):
        markup.line("The time of a snapshot that is compared here was ", badge("supplied"))

    def pick(row: int) -> None:
        if found.at[row, "Of a"] == "decision":
            selecting(end)(Ref(str(found.at[row, "Graph"]), str(found.at[row, "Id"])))
            visit.update(view="decisions")

    if len(found):
        markup.line("Click a decision to see it in its graph.")
        table("changes", found.drop(columns="routine"), pick, rows=12)
