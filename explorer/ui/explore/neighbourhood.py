"""The Explore page's picture: a whole graph, or the neighbourhood of one node.

The centre stays where it is while the selection is in the picture, so a click never moves a node.
"""

from typing import Any, NamedTuple

import streamlit as st

from explorer.analysis.ancestry import NOT_DECIDED, Explanation, explain
from explorer.event_logs.queries import DEEPEST, around, as_context
from explorer.limits import LIMITS
from explorer.model import Case, Graph, Ref, per_case
from explorer.phrases import clip, count
from explorer.ui import canvas, visit
from explorer.ui.canvas.marks import Marks
from explorer.ui.widgets import controls, fields, markup, tag

_VIEWS = {"whole": "Whole graph", "near": "Neighbourhood"}
_EDGES_A_NODE = 5
"""The ratio of the query's own default limits."""


class _Near(NamedTuple):
    centre: str
    graph: Graph
    truncated: bool


def draw(case: Case, graph: Graph, bar: Any, selected: Ref | None, marks: Marks, first_view: str) -> None:
    with bar:
        view = controls.view_switch(_VIEWS, first_view)
        graphs = controls.graph_picker(case, offer_all=view == "whole")
    # The browser finds ancestry along the edges that it has, which here would not be the whole truth.
    lit = None
    if selected and (view == "near" or not graph.edges_explain):
        lit = explain(case, selected.node, selected.graph)
    near = _choose(case, graph, bar, selected) if view == "near" else None
    canvas.draw(
        case,
        "explore",
        [near.graph] if near else graphs,
        selected,
        visit.select,
        ancestry=True,
        lit=lit,
        dim=near is None,
        marks=marks,
        captions={Ref(graph.id, name): NOT_DECIDED for name in lit.not_known_then} if lit else None,
    )
    if near:
        _count_hidden(graph, near, selected, lit)


def _choose(case: Case, graph: Graph, bar: Any, selected: Ref | None) -> _Near:
    node_types, edge_types = _types(case, graph)
    with bar, markup.row(width=200, wrap=False):
        markup.line("Depth")
        depth = fields.number("Depth", "depth", 1, 0, DEEPEST, label_visibility="collapsed")
    with bar.popover("Limit it"):
        most = fields.number("Most nodes", "most", 100, 1, LIMITS.nodes_drawn)
        kept = _chosen("Node types", "nodes", node_types)
        followed = _chosen("Edge types", "edges", edge_types)
    centre = visit.get("centre") or ""
    if centre not in graph.nodes:
        centre = selected.node if selected else next(iter(graph.decisions or graph.nodes.values())).id
    near = _near(case, graph, centre, depth, most, followed, kept)
    if selected and selected.node not in near.graph.nodes:
        near = _near(case, graph, selected.node, depth, most, followed, kept)
    visit.update(centre=near.centre)
    return near


def _count_hidden(graph: Graph, near: _Near, selected: Ref | None, lit: Explanation | None) -> None:
    shown = near.graph
    unseen = len({*(lit.why or ()), *(lit.impact or ())} - shown.nodes.keys()) if lit else 0
    with markup.row(wrap=False):
        markup.line(
            "Around ",
            tag("b", clip(graph.nodes[near.centre].label or near.centre, 80)),
            f": {len(shown.nodes):,} of {count(len(graph.nodes), 'node')}. Hidden: "
            f"{count(len(graph.nodes) - len(shown.nodes), 'node')} and "
            f"{count(len(graph.edges) - len(shown.edges), 'edge')}",
            f", including {count(unseen, 'node')} of the selection's why and impact." if unseen else ".",
        )
        st.button(
            "Centre on the selection",
            icon=":material/my_location:",
            disabled=selected is None or selected.node == near.centre,
            on_click=lambda: visit.update(centre=selected.node if selected else None),
        )
    if near.truncated:
        markup.warning(
            "Truncated: more lies within this depth. Under “Limit it”, raise Most nodes or choose types."
        )


def _chosen(label: str, name: str, types: set[str]) -> frozenset[str] | None:
    by_name = {kind or "(none)": kind for kind in sorted(types)}
    picked = fields.several(label, name, by_name, placeholder="All")
    return frozenset(by_name[name] for name in picked) or None


@per_case
def _types(case: Case, graph: Graph) -> tuple[set[str], set[str]]:
    return {node.type or "" for node in graph.nodes.values()}, {edge.type for edge in graph.edges}


@per_case
def _near(
    case: Case,
    graph: Graph,
    centre: str,
    depth: int,
    most: int,
    edge_types: frozenset[str] | None,
    node_types: frozenset[str] | None,
) -> _Near:
    found, records, truncated = around(
        as_context(case, graph), centre, depth, most, most * _EDGES_A_NODE, edge_types, node_types
    )
    nodes = {n.node_id: graph.nodes[n.node_id] for n in sorted(found, key=lambda node: node.log_seq)}
    edges = (graph.edges[place - 1] for place in sorted(record.log_seq for record in records))
    whole = tuple(edge for edge in edges if edge.source in nodes and edge.target in nodes)
    return _Near(centre, graph.holding(nodes, whole), truncated)
