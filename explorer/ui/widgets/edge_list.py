"""The inspector's list of a node's edges, a page at a time, so that a busy node stays usable."""

import streamlit as st

from explorer.event_logs.queries import Cursor, as_context, page
from explorer.model import Case, Graph, Node, Ref
from explorer.phrases import clip
from explorer.ui import visit
from explorer.ui.widgets import markup
from explorer.ui.widgets.markup import muted, tag

_EDGES_A_PAGE = 10


def show(case: Case, graph: Graph, node: Node) -> None:
    context = as_context(case, graph)
    total = len(context.touching[node.id])
    if not total:
        return
    # The cursor of each page so far, so that there is a way back.
    owner = visit.get("case"), graph.id, node.id
    if st.session_state.get("edge-pages", (None,))[0] != owner:
        st.session_state["edge-pages"] = owner, [None]
    cursors: list[Cursor | None] = st.session_state["edge-pages"][1]
    found = page(context, node.id, "both", _EDGES_A_PAGE, cursors[-1])
    with st.expander(f"Edges ({total:,})"), st.container(gap=None, key="edges"):
        for number, record in enumerate(found.edges):
            edge = graph.edges[record.log_seq - 1]
            other = graph.nodes[edge.target if edge.source == node.id else edge.source]
            name, kind = tag("b", clip(other.label or other.id, 80)), muted(clip(edge.label or edge.type, 40))
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                markup.show(*((kind, " → ", name) if edge.source == node.id else (name, " → ", kind)))
                st.button(
                    "Select",
                    key=f"edge-{number}",
                    type="tertiary",
                    on_click=visit.select,
                    args=(Ref(graph.id, other.id),),
                )
        if total > _EDGES_A_PAGE:
            first = (len(cursors) - 1) * _EDGES_A_PAGE
            with st.container(horizontal=True, vertical_alignment="center"):
                markup.line(f"{first + 1:,} to {first + len(found.edges):,} of {total:,}")
                st.button("Earlier", disabled=len(cursors) == 1, on_click=cursors.__delitem__, args=(-1,))
                st.button(
                    "Later",
                    disabled=not found.next_cursor,
                    on_click=cursors.append,
                    args=(found.next_cursor,),
                )
