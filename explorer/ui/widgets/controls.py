"""Picking a view, a graph and a node."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import streamlit as st

from explorer.limits import LIMITS
from explorer.model import Case, Graph, Ref, per_case, title_of_run
from explorer.phrases import clip, count
from explorer.server.open_case import OpenCase
from explorer.times import describe_day
from explorer.ui import secrecy, visit
from . import fields, markup, run_table
from .assessment import Assessment

_GRAPHS_LISTED = 200


def view_switch(views: Mapping[str, str], default: str | None = None) -> str:
    """One of a page's views, by its name in the URL."""
    return fields.choice("View", "view", views, default or next(iter(views)), in_a_row=True)


def _first_day(graph: Graph) -> str | None:
    first = next(graph.rows(), None)
    return describe_day(first.time) if first and first.time else None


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
        if title := title_of_run(case.graphs[graph_id]):
            return " · ".join(part for part in (title, remark, clip(graph_id, 200)) if part)
        day = _first_days(case).get(graph_id) or _first_day(case.graphs[graph_id])
        return " · ".join(part for part in (clip(graph_id, 200), day, remark) if part)

    with markup.row(wrap=False, key="graph-picker"):
        listed = offered if current.id in offered else [current.id, *offered]
        shown = fields.showing("graph", current.id, on_pick)
        st.selectbox(
            "Graph",
            listed,
            format_func=lambda name: secrecy.shown(describe(name)),
            label_visibility="collapsed",
            **shown,
        )
        if current.run and (opened := visit.open_case()) and current.id in opened.case.graphs:
            run_button("graph", opened, lambda graph: on_pick(graph) if graph in case.graphs else None)
        everything = (
            offer_all and fits and fields.switch(f"All {total:,}", "all", help="Draw all the graphs.")
        )
        if is_wrong:
            fields.fault(f"This case has no graph “{clip(named or '', 60)}”. Pick one here.")
        if len(offered) < total:
            markup.line(f"The list has {len(offered):,} of {total:,}.")
    return list(case.graphs.values()) if everything else [current]


def run_button(key: str, opened: OpenCase, on_pick: Callable[[str], None]) -> None:
    @st.dialog("Pick a run", width="large")
    def choose() -> None:
        if graph := run_table.show("pick-run", Assessment(opened).runs):
            on_pick(graph)
            st.rerun()

    if st.button("Pick a run", icon=":material/table_rows:", key=f"runs-{key}"):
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
