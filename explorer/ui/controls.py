"""Widgets whose value stands in the URL."""

from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from explorer.limits import LIMITS
from explorer.model import Case, Graph
from explorer.phrases import clip, count
from explorer.times import describe_day
from explorer.ui import markup, visit


def view_switch(views: Mapping[str, str], default: str | None = None) -> str:
    """One of a page's views, by its name in the URL."""
    current = visit.get("view") or ""
    st.session_state["view"] = current = current if current in views else default or next(iter(views))
    st.segmented_control(
        "View",
        list(views),
        format_func=views.__getitem__,
        key="view",
        required=True,
        label_visibility="collapsed",
        on_change=lambda: visit.update(view=st.session_state["view"]),
    )
    return current


def graph_picker(
    case: Case,
    current: Graph | None = None,
    on_pick: Callable[[str], None] = lambda graph: visit.update(graph=graph, node=None),
    remarks: Mapping[str, str] | None = None,
    offer_all: bool = True,
) -> Sequence[Graph]:
    """The graphs to draw: one, or all of them where they fit."""
    current = current or visit.current_graph(case)
    graphs = list(case.graphs.values())
    if len(graphs) == 1:
        return graphs
    fits = sum(len(graph.nodes) for graph in graphs) <= LIMITS.nodes_drawn
    everything = offer_all and fits and visit.get("all") == "1"
    offered = [graph.id for graph in graphs[: LIMITS.rows_shown]]

    def describe(graph_id: str) -> str:
        decisions = case.graphs[graph_id].decisions
        day = describe_day(decisions[0].timestamp) if decisions and decisions[0].timestamp else None
        remark = remarks.get(graph_id) if remarks else None
        return " · ".join(part for part in (clip(graph_id, 200), day, remark) if part)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.session_state["graph"], st.session_state["all"] = current.id, everything
        st.selectbox(
            "Graph",
            offered if current.id in offered else [current.id, *offered],
            format_func=describe,
            key="graph",
            label_visibility="collapsed",
            on_change=lambda: on_pick(st.session_state["graph"]),
        )
        st.toggle(
            f"Draw all {len(graphs):,} graphs",
            key="all",
            disabled=not (fits and offer_all),
            help=None if fits else f"Together they have more than {LIMITS.nodes_drawn:,} nodes.",
            on_change=lambda: visit.update(all="1" if st.session_state["all"] else None),
        )
    if len(offered) < len(graphs):
        markup.line(
            f"This list leaves out {count(len(graphs) - len(offered), 'graph')}. The table reaches them all."
        )
    return graphs if everything else [current]
