"""The ancestry of one decision, laid out for a page."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from explorer.analysis.ancestry import NOT_DECIDED, not_known_then
from explorer.analysis.layout import NODE_HEIGHT, NODE_WIDTH, layered
from explorer.integrity.standings import Standings
from explorer.limits import LIMITS
from explorer.model import EVIDENCE, Graph, Integrity, Ref, reached
from explorer.phrases import clip

_MARGIN = 14


class Box(Struct, frozen=True):
    """`x` and `y` are its top left corner."""

    x: int
    y: int
    id: str
    name: str
    body: str
    state: Integrity | None
    """None for what is named but not recorded."""
    is_subject: bool


class Arrow(Struct, frozen=True):
    path: str
    label: str
    x: int
    y: int
    explains: bool


class Picture(Struct, frozen=True):
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]
    left_out: int
    """Ancestors farther away than those drawn."""


def picture_of(graph: Graph, node: str, standings: Standings) -> Picture:
    ancestors = graph.why(node)
    names = sorted(_nearest(graph, node, ancestors), key=graph.position.__getitem__)
    index = {name: number for number, name in enumerate(names)}
    edges = [edge for name in names for edge in graph.incoming[name] if edge.source in index]
    labels: dict[tuple[int, int], dict[str, bool]] = {}
    for edge in edges:
        label = "" if edge.type == EVIDENCE else edge.label or edge.type
        labels.setdefault((index[edge.source], index[edge.target]), {})[label] = (
            edge.explains or not graph.edges_explain
        )
    centres = layered(len(names), list(labels))
    left, top = min(x for x, _ in centres), min(y for _, y in centres)
    corners = [(round(x - left) + _MARGIN, round((y - top) * 0.85) + _MARGIN) for x, y in centres]
    boxes, later = [], not_known_then(graph, graph.nodes[node], names) if graph.shows_cause else []
    for name, (x, y) in zip(names, corners, strict=True):
        shown = graph.nodes[name]
        title, body = shown.type or "", shown.label or shown.id
        if shown.is_decision:
            title, body = (
                shown.label or shown.id,
                NOT_DECIDED if name in later else shown.choice or "(no answer)",
            )
        state = None if shown.outside else standings.of(Ref(graph.id, name)).state
        boxes.append(Box(x, y, name, clip(title, 28), clip(body, 23), state, name == node))
    arrows = [_arrow(corners, a, b, kinds) for (a, b), kinds in labels.items() if a != b]
    return Picture(
        width=max(x for x, _ in corners) + NODE_WIDTH + _MARGIN + 60 * any("Q" in a.path for a in arrows),
        height=max(y for _, y in corners) + NODE_HEIGHT + _MARGIN,
        boxes=boxes,
        arrows=arrows,
        left_out=sum(name not in index for name in ancestors),
    )


def _nearest(graph: Graph, start: str, ancestors: list[str]) -> list[str]:
    """The node, its direct causes and links of any kind, and then its ancestors outwards."""
    wanted = set(ancestors)

    def neighbours(name: str) -> Iterator[str]:
        if not graph.edges_explain:
            edges = (*graph.incoming[name], *graph.outgoing[name])
            ends = (end for edge in edges for end in (edge.source, edge.target))
            return (end for end in ends if end in wanted or (name == start and graph.nodes[end].is_decision))
        return (edge.source for edge in graph.incoming[name] if name == start or edge.source in wanted)

    found = islice(reached([start], neighbours), LIMITS.picture_nodes)
    return list(dict.fromkeys([start, *found, *reversed(ancestors)]))[: LIMITS.picture_nodes]


def _arrow(corners: list[tuple[int, int]], source: int, target: int, kinds: dict[str, bool]) -> Arrow:
    (x1, y1), (x2, y2) = corners[source], corners[target]
    label, explains = clip(", ".join(filter(None, kinds)), 40), any(kinds.values())
    low, high = sorted((y1, y2))
    crossed = any(
        low < y < high and abs(x - x1 - (x2 - x1) * (y - y1) / (y2 - y1)) < NODE_WIDTH / 2 for x, y in corners
    )
    if crossed or y2 <= y1:
        # Around the right of whatever stands between them.
        x1, x2, y1, y2 = x1 + NODE_WIDTH, x2 + NODE_WIDTH, y1 + NODE_HEIGHT // 2, y2 + NODE_HEIGHT // 2
        bend, middle = max(x1, x2) + 70, (y1 + y2) // 2
        return Arrow(
            f"M{x1} {y1}Q{bend} {middle} {x2} {y2}", label, (x1 + x2 + 2 * bend) // 4, middle, explains
        )
    x1, x2, y1 = x1 + NODE_WIDTH // 2, x2 + NODE_WIDTH // 2, y1 + NODE_HEIGHT
    x2 += (x1 - x2) // 8
    return Arrow(f"M{x1} {y1}L{x2} {y2}", label, (x1 + x2) // 2, (y1 + y2) // 2, explains)
