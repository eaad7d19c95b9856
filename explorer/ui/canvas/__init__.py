"""The graph canvas, as two components.

The large one holds vis-network and the drawing, and is sent again only when the graph changes. The small
one passes it the selection, the marks and the time cut. So a click or a new date never moves the picture.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from importlib.resources import files

import streamlit as st

from explorer.analysis.ancestry import Explanation
from explorer.limits import LIMITS
from explorer.model import Case, Edge, Graph, Node, Ref
from explorer.phrases import clip, count
from explorer.ui import secrecy, visit
from explorer.ui.widgets import fields, markup
from .drawings import Drawing, drawing_of
from .marks import Marks

_MESSENGER = """
export default function ({ data }) {
  (window.explorerViews ??= new Map()).set(data.canvas, data);
  window.dispatchEvent(new CustomEvent("explorer-view", { detail: data.canvas }));
}
"""


@cache
def _assets() -> tuple[str, str]:
    library = files("pyvis").joinpath("lib/vis-9.1.2/vis-network.min.js").read_text(encoding="utf-8")
    painter, glue, style = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("painter.js", "canvas.js", "canvas.css")
    )
    return f"{library.split('//# sourceMappingURL')[0]}\n;{painter}{glue}", style


def draw(
    case: Case,
    key: str,
    graphs: Sequence[Graph],
    selected: Ref | None,
    on_select: Callable[[Ref | None], None],
    *,
    ancestry: bool = False,
    lit: Explanation | None = None,
    dim: bool = True,
    flow: bool = False,
    marks: Marks = lambda ref: None,
    captions: Mapping[Ref, str] | None = None,
    shows_node: Callable[[Graph, Node], bool] | None = None,
    shows_edge: Callable[[Graph, Edge], bool] | None = None,
) -> None:
    """With `ancestry`, a click lights why, where and impact. `captions` replace answers.

    `lit` gives those of the selected node, where the edges that are drawn would not. `dim` fades the rest.
    With `flow`, they are the calls that its values came from and went to.
    """
    by_id = {graph.id: graph for graph in graphs}
    if selected and (selected.graph not in by_id or selected.node not in by_id[selected.graph].nodes):
        selected = None
    most = LIMITS.nodes_drawn_on_request if visit.get("more") == "1" else LIMITS.nodes_drawn
    drawing = _drawing(case, key, tuple(graphs), selected, most)

    def clicked() -> None:
        click = st.session_state[key].get("clicked")
        if click and click["drawing"] == drawing.data["id"]:
            on_select(None if click["node"] is None else drawing.refs[click["node"]])

    script, style = _assets()
    node_marks = list(map(marks, drawing.refs))
    present = set(node_marks)
    legend = sorted(filter(None, present), key=lambda mark: (not mark.strong, mark.word))
    view = {
        "canvas": key,
        "drawing": drawing.data["id"],
        "selected": drawing.index.get(selected) if selected else None,
        "first": next((n for n, mark in enumerate(node_marks) if mark and mark.strong), None),
        "ancestry": ancestry,
        "dim": dim,
        "flow": flow,
        "lit": lit
        and {
            role: [
                drawing.index[ref] for node in nodes or () if (ref := Ref(lit.graph, node)) in drawing.index
            ]
            for role, nodes in (("why", lit.why), ("where", lit.where), ("impact", lit.impact))
        },
        "traced": not any(graph.shows_cause for graph in graphs),
        "legend": [asdict(mark) for mark in legend],
        "marks": [mark and legend.index(mark) for mark in node_marks],
        "captions": {str(n): clip(captions[ref], 60) for n, ref in enumerate(drawing.refs) if ref in captions}
        if captions
        else {},
        "hiddenNodes": [
            number
            for number, (graph, node) in enumerate(drawing.refs)
            if shows_node and not shows_node(by_id[graph], by_id[graph].nodes[node])
        ],
        "hiddenEdges": [
            n for n, (graph, edge) in enumerate(drawing.edges) if shows_edge and not shows_edge(graph, edge)
        ],
    }
    with st.container(gap=None):
        st.components.v2.component("explorer_canvas", js=script, css=style, isolate_styles=False)(
            key=key, data={**secrecy.shown(drawing.data), "canvas": key}, on_clicked_change=clicked
        )
        st.components.v2.component("explorer_view", js=_MESSENGER)(
            key=f"{key}-view", data=secrecy.shown(view)
        )
        if drawing.left_out:
            markup.line(
                f"{count(drawing.left_out, 'node')} not drawn: the canvas shows the {most:,} nearest. Pick "
                "another node in the table to move there. Lists and figures cover the whole graph."
            )
        if drawing.left_out or len(drawing.refs) > LIMITS.nodes_drawn:
            fields.switch(f"Draw up to {LIMITS.nodes_drawn_on_request:,} nodes", "more")


def _drawing(case: Case, key: str, graphs: tuple[Graph, ...], selected: Ref | None, most: int) -> Drawing:
    """A graph that is too large stays centred where it was, until the selection leaves the picture."""
    if sum(len(graph.nodes) for graph in graphs) <= most:
        return drawing_of(case, graphs, most)
    centre: Ref | None = st.session_state.get(f"{key}-centre", selected)
    if centre and not any(graph.id == centre.graph and centre.node in graph.nodes for graph in graphs):
        centre = selected
    if selected and selected not in drawing_of(case, graphs, most, centre).index:
        centre = selected
    st.session_state[f"{key}-centre"] = centre
    return drawing_of(case, graphs, most, centre)
