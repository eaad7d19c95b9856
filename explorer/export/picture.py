"""The ancestry of one decision: as a report stores it, and laid out for its page."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from explorer.analysis.ancestry import NOT_DECIDED, not_known_then
from explorer.analysis.layout import NODE_HEIGHT, NODE_WIDTH, layered
from explorer.integrity.standings import Standings
from explorer.limits import LIMITS
from explorer.model import EVIDENCE, Edge, Graph, Integrity, Ref, reached
from explorer.phrases import clip

_MARGIN = 14


class Ancestor(Struct, frozen=True):
    id: str
    name: str
    body: str | None
    """A decision's answer, or another node's label."""
    state: Integrity | None
    """None for what is named but not recorded."""
    is_later: bool
    """Whether its answer was not yet known when it was relied on."""


class Link(Struct, frozen=True):
    source: int
    target: int
    types: list[str]
    explains: bool


class Ancestry(Struct, frozen=True):
    nodes: list[Ancestor]
    """With the decision itself."""
    links: list[Link]
    left_out: int
    """Ancestors farther away than these."""


class Box(NamedTuple):
    """`x` and `y` are its top left corner."""

    x: int
    y: int
    node: Ancestor
    body: str


class Arrow(NamedTuple):
    path: str
    label: str
    x: int
    y: int
    explains: bool


class Picture(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]


def ancestry_of(graph: Graph, node: str, standings: Standings, mask: Callable[[str], str]) -> Ancestry:
    ancestors = graph.why(node)
    names = sorted(_nearest(graph, node, ancestors), key=graph.position.__getitem__)
    index = {name: number for number, name in enumerate(names)}
    later = not_known_then(graph, graph.nodes[node], names) if graph.shows_cause else []
    nodes = []
    for shown in (graph.nodes[name] for name in names):
        label = shown.label or shown.id
        name, body = (label, shown.choice) if shown.is_decision else (shown.type or "", label)
        state = None if shown.outside else standings.of(Ref(graph.id, shown.id)).state
        is_later = shown.id in later
        body = clip(mask(body), 23) if body and not is_later else None
        nodes.append(Ancestor(shown.id, clip(mask(name), 28), body, state, is_later))
    between: dict[tuple[int, int], list[Edge]] = {}
    for edge in (edge for name in names for edge in graph.incoming[name] if edge.source in index):
        between.setdefault((index[edge.source], index[edge.target]), []).append(edge)
    links = [
        Link(
            *ends,
            types=list(dict.fromkeys(edge.label or edge.type for edge in edges if edge.type != EVIDENCE)),
            explains=any(edge.explains for edge in edges) or not graph.edges_explain,
        )
        for ends, edges in between.items()
    ]
    return Ancestry(nodes, links, left_out=sum(name not in index for name in ancestors))


def picture_of(ancestry: Ancestry) -> Picture:
    centres = layered(len(ancestry.nodes), [(link.source, link.target) for link in ancestry.links])
    left, top = min(x for x, _ in centres), min(y for _, y in centres)
    corners = [(round(x - left) + _MARGIN, round((y - top) * 0.85) + _MARGIN) for x, y in centres]
    boxes = [
        Box(x, y, node, NOT_DECIDED if node.is_later else node.body or "(no answer)")
        for node, (x, y) in zip(ancestry.nodes, corners, strict=True)
    ]
    arrows = [_arrow(corners, link) for link in ancestry.links if link.source != link.target]
    room_for_bends = 60 if any("Q" in arrow.path for arrow in arrows) else 0
    width = max(x for x, _ in corners) + NODE_WIDTH + _MARGIN + room_for_bends
    return Picture(width, max(y for _, y in corners) + NODE_HEIGHT + _MARGIN, boxes, arrows)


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


def _arrow(corners: list[tuple[int, int]], link: Link) -> Arrow:
    (x1, y1), (x2, y2) = corners[link.source], corners[link.target]
    label = clip(", ".join(link.types), 40)
    low, high = sorted((y1, y2))
    crossed = any(
        low < y < high and abs(x - x1 - (x2 - x1) * (y - y1) / (y2 - y1)) < NODE_WIDTH / 2 for x, y in corners
    )
    if crossed or y2 <= y1:
        # Around the right of whatever stands between them.
        x1, x2, y1, y2 = x1 + NODE_WIDTH, x2 + NODE_WIDTH, y1 + NODE_HEIGHT // 2, y2 + NODE_HEIGHT // 2
        bend, middle = max(x1, x2) + 70, (y1 + y2) // 2
        return Arrow(
            f"M{x1} {y1}Q{bend} {middle} {x2} {y2}", label, (x1 + x2 + 2 * bend) // 4, middle, link.explains
        )
    x1, x2, y1 = x1 + NODE_WIDTH // 2, x2 + NODE_WIDTH // 2, y1 + NODE_HEIGHT
    x2 += (x1 - x2) // 8
    return Arrow(f"M{x1} {y1}L{x2} {y2}", label, (x1 + x2) // 2, (y1 + y2) // 2, link.explains)
