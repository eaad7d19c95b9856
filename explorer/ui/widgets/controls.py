"""Picking a view, a graph and a node."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import streamlit as st

from explorer.evaluation.runs import success_of
from explorer.limits import LIMITS
from explorer.model import Case, Graph, Ref, per_case
from explorer.phrases import clip, count
from explorer.server.open_case import OpenCase
from explorer.times import describe_day
from explorer.traces.arguments import readable
from explorer.traces.graph import traces_among
from explorer.ui import secrecy, visit
from . import fields, markup, run_table
from .assessment import Assessment

_GRAPHS_LISTED = 200


def view_switch(views: Mapping[str, str], default: str | None = None) -> str:
    """One of a page's views, by its name in the URL."""
    return fields.choice("View", "view", views, default or next(iter(views)), in_a_row=True)


def _first_day(graph: Graph) -> str | None:
    _, time, _ = graph.first_decision or (None, None, None)
    return describe_day(datetime.fromisoformat(time)) if time else None


@per_case
def _first_days(case: Case) -> dict[str, str | None]:
    return {graph.id: _first_day(graph) for graph in islice(case.graphs.values(), _GRAPHS_LISTED)}


def graph_picker(
    case: Case,
    current: Graph | None = None,
    on_pick: Callable[[str], None] = lambda graph: visit.update(graph=graph, node=None),
    remarks: Mapping[str, str] | None = None,
    offer_all: bool = True,
) -> Sequence[Graph]:
    """The graphs to draw: one, or all of them where they fit."""
    named = visit.get("graph")
    is_wrong = current is None and named is not None and named not in case.graphs
    current = current or visit.current_graph(case)
    total = len(case.graphs)
    if total == 1 and not is_wrong:
        return [current]
    fits = case.census.nodes <= LIMITS.nodes_drawn
    offered = list(islice(case.graphs, _GRAPHS_LISTED))

    def describe(graph_id: str) -> str:
        remark = remarks.get(graph_id) if remarks else None
        day = _first_days(case).get(graph_id) or _first_day(case.graphs[graph_id])
        return secrecy.shown(" · ".join(part for part in (clip(graph_id, 200), day, remark) if part))

    with markup.row(wrap=False, key="graph-picker"):
        opened = visit.open_case() if current.run else None
        is_a_run = opened is not None and all(graph.run for graph in case.graphs.values())
        if opened and is_a_run:
            run_button("graph", opened, current, on_pick)
        else:
            listed = offered if current.id in offered else [current.id, *offered]
            shown = fields.showing("graph", current.id, on_pick)
            is_cut = len(offered) < total
            st.selectbox(
                "Graph",
                listed,
                format_func=describe,
                label_visibility="collapsed",
                accept_new_options=is_cut,
                **shown,
            )
        everything = (
            offer_all and fits and fields.switch(f"All {total:,}", "all", help="Draw all the graphs.")
        )
        if is_wrong:
            fields.fault(f"This case has no graph “{clip(named or '', 60)}”. Pick one here.")
        if len(offered) < total and not is_a_run:
            markup.line(f"The list has {len(offered):,} of {total:,}. Type the id of any other.")
    return list(case.graphs.values()) if everything else [current]


def _name_of_run(graph: Graph) -> str:
    """What tells it from the other trials comes first, since the end may be cut off."""
    (run,) = traces_among([graph])
    trace = run.trace
    ending = "… under way" if run.is_under_way else run_table.SUCCESS[success_of(run, visit.get("success"))]
    task, trial = trace.task and f"task {trace.task}", trace.trial and f"trial {trace.trial}"
    return " · ".join(filter(None, (ending, task, trial, readable(trace.request or trace.agent or graph.id))))


def run_button(
    key: str, opened: OpenCase, current: Graph, on_pick: Callable[[str], None], side: str = ""
) -> None:
    """It names the run that is shown, and opens the table of all."""

    @st.dialog("Pick a run", width="large")
    def choose() -> None:
        if graph := run_table.show("pick-run", Assessment(opened).runs):
            on_pick(graph)
            st.rerun()

    if st.button(
        markup.plain(side + _name_of_run(current)),
        icon=":material/table_rows:",
        key=f"runs-{key}",
        help="Pick another run",
    ):
        choose()


def selects(ref: Ref, label: str, key: str, **options: Any) -> None:
    st.button(label, key=key, on_click=visit.select, args=(ref,), **options)


@per_case
def alone(case: Case, graph: Graph) -> Case:
    return case.only([graph])


def narrowed(case: Case) -> Case:
    """A view that would go through a whole large case on every click works on one graph, and says so."""
    if case.decision_count <= LIMITS.decisions_at_once or len(case.graphs) == 1:
        return case
    with markup.row():
        if fields.switch(f"Use all {count(case.decision_count, 'decision')} here (slow)", "everything"):
            return case
        markup.line(f"This view covers the graph shown, and leaves out the {len(case.graphs) - 1:,} others.")
    return alone(case, visit.current_graph(case))


@per_case
def _latest_runs(case: Case, current: Graph) -> Case:
    def began(graph: Graph) -> str:
        _, time, _ = graph.first_decision or (None, None, None)
        return time or ""

    kept, room = {current}, LIMITS.decisions_searched - current.decision_count
    for graph in sorted(case.graphs.values(), key=began, reverse=True):
        if graph is not current and (room := room - graph.decision_count) >= 0:
            kept.add(graph)
    return case.only(graph for graph in case.graphs.values() if graph in kept)


def searchable(case: Case) -> Case:
    """A search holds its texts in memory. So of a large case it takes the latest runs, and says so."""
    if not case.store or case.decision_count <= LIMITS.decisions_searched:
        return case
    with markup.row():
        whole = f"Search all {count(case.decision_count, 'decision')} (needs as much memory as the files)"
        if fields.switch(whole, "everything"):
            return case
        latest = _latest_runs(case, visit.current_graph(case))
        markup.line(
            f"This page searches {count(latest.decision_count, 'decision')}: "
            "those of the open run and of the "
            f"latest. It leaves out {count(len(case.graphs) - len(latest.graphs), 'run')}."
        )
    return latest
