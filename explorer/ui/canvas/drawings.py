"""What the canvas draws: the nodes and edges, built with pyvis, at their final positions."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import msgspec
from pyvis.network import Network

from explorer.analysis.layout import NODE_HEIGHT, NODE_WIDTH, layered
from explorer.model import EVIDENCE, Case, Edge, Graph, Node, Ref, per_case, reached
from explorer.phrases import clip
from .rails import rails
from .routes import routes

_DASHES = {"INFLUENCED": [8, 5], "PRECEDENT_FOR": [2, 5], "followed by": [4, 4]}

VALUE, ORDER = "passed a value", "came before"
"""Types of the edges that are drawn in a trace: the flow of values stands out, and order is a faint guide."""
_FAINT = {"faint": True, "dashes": [2, 5]}


@dataclass(frozen=True)
class Drawing:
    """The browser knows nodes and edges by their index in `refs` and `edges`."""

    refs: list[Ref]
    index: dict[Ref, int]
    edges: list[tuple[Graph, Edge]]
    left_out: int
    data: dict[str, Any]


class _Ids(dict[int, None]):
    """pyvis looks ids up in a list, which makes building a graph quadratic."""

    def append(self, node: int) -> None:
        self[node] = None


@per_case
def drawing_of(case: Case, graphs: tuple[Graph, ...], most: int, centre: Ref | None = None) -> Drawing:
    """All of the graphs, or, past `most` nodes, those nearest to `centre`."""
    by_id = {graph.id: graph for graph in graphs}
    total = sum(len(graph.nodes) for graph in graphs)
    if total <= most:
        refs = [Ref(graph.id, node) for graph in graphs for node in graph.nodes]
    else:
        graph = by_id[centre.graph] if centre else graphs[0]
        start = centre.node if centre else next(iter(graph.nodes))
        refs = [Ref(graph.id, node) for node in _around(graph, start, most)]
    index = {ref: number for number, ref in enumerate(refs)}
    edges = [
        (by_id[ref.graph], edge)
        for ref in refs
        for edge in by_id[ref.graph].incoming[ref.node]
        if (ref.graph, edge.source) in index
    ]
    ends = [(index[Ref(graph.id, edge.source)], index[Ref(graph.id, edge.target)]) for graph, edge in edges]
    points = layered(
        len(refs), [(b, a) if e.to_cause else (a, b) for (_, e), (a, b) in zip(edges, ends, strict=True)]
    )

    network = Network(directed=True)
    network.node_ids = _Ids()
    for number, (ref, (x, y)) in enumerate(zip(refs, points, strict=True)):
        graph = by_id[ref.graph]
        node = graph.nodes[ref.node]
        read = (Ref(graph.id, v.field) for v in graph.where(node) or () if v.source == "decision")
        card = _card(graph, node, len(graphs) > 1) | {
            "reads": None if node.consumed is None else [index[r] for r in read if r in index]
        }
        network.add_node(
            number,
            label=" ",
            shape="box",
            color="transparent",
            x=x,
            y=y,
            title=_tooltip(graph, node),
            card=card,
        )
    drawn = [number for number, (_, edge) in enumerate(edges) if edge.type != VALUE]
    for number, route in zip(drawn, routes(points, ends, drawn), strict=True):
        edge = edges[number][1]
        options: dict[str, Any] = {"id": number, "explains": edge.explains, "route": route}
        if edge.type == ORDER:
            options |= _FAINT | ({"label": clip(edge.label, 24)} if edge.label else {})
        elif edge.type != EVIDENCE:
            options |= {"label": clip(edge.label or edge.type, 24), "dashes": _DASHES.get(edge.type)}
        network.add_edge(*ends[number], **options)
    passed = [(*pair, e.label or "") for pair, (_, e) in zip(ends, edges, strict=True) if e.type == VALUE]

    data = {"nodes": network.nodes, "edges": network.edges, "width": NODE_WIDTH, "height": NODE_HEIGHT}
    data["rails"] = rails(points, passed) if passed else []
    data["overview"] = len(graphs) > 1
    data["id"] = hashlib.sha256(msgspec.json.encode([refs, data])).hexdigest()[:16]
    return Drawing(refs, index, edges, total - len(refs), data)


def _around(graph: Graph, start: str, most: int) -> list[str]:
    """The nodes fewest edges away from `start`, then those recorded next to it, in recording order."""

    def neighbours(node: str) -> Iterator[str]:
        return chain((e.source for e in graph.incoming[node]), (e.target for e in graph.outgoing[node]))

    kept = {start, *islice(reached([start], neighbours), most - 1)}
    first = max(0, min(graph.position[start] - most // 2, len(graph.nodes) - most))
    for node in list(graph.nodes)[first : first + most]:
        if len(kept) < most:
            kept.add(node)
    return sorted(kept, key=graph.position.__getitem__)


def _card(graph: Graph, node: Node, with_graph: bool) -> dict[str, Any]:
    name, body = graph.card(node)
    return {
        "name": clip(f"{graph.id} · {name}" if with_graph and graph.ids_are_readable else name, 60),
        "body": clip(body, 60),
        "outside": node.outside,
        "inferred": node.basis == "inferred",
    }


def _tooltip(graph: Graph, node: Node) -> str:
    if not graph.ids_are_readable:
        return "\n".join(clip(part, 200) for part in graph.card(node))
    # An answer that came later than its node would be out of date, or ahead of it, on the timeline.
    answer = node.choice if node.is_decision and not node.answered_at else None
    parts = (node.id, node.question or node.label, answer and f"→ {answer}")
    return "\n".join(clip(part, 200) for part in parts if part)
