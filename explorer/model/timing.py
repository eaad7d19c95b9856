"""When the nodes and edges of a graph existed."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from .nodes import Edge, Node

Span = tuple[datetime, datetime | None]


class Timing(NamedTuple):
    """It is added to, graph after graph."""

    made: list[tuple[str, datetime, str | None, str | None]]
    """The id, the time, the question and the choice of each decision that has a time."""
    later: dict[int, tuple[datetime | None, datetime | None, datetime | None]]
    """By its place in `made`, if one has any: when it was answered, and from and until when it held."""
    starts: list[datetime]
    ends: dict[int, datetime]
    """These two are of the edges."""
    others: set[datetime | None]
    """Any further moment at which something came to exist."""

    def add(self, nodes: Mapping[str, Node], edges: Iterable[Edge]) -> None:
        for node in nodes.values():
            self.others.add(node.answered_at if node.is_decision else node.timestamp)
            if node.is_decision and node.timestamp:
                if any(later := (node.answered_at, node.valid_from, node.valid_until)):
                    self.later[len(self.made)] = later
                self.made.append((node.id, node.timestamp, node.question, node.choice))
        for edge in edges:
            self.others.add(edge.timestamp)
            if span := edge_span(nodes, edge):
                self.ends.update({len(self.starts): span[1]} if span[1] else {})
                self.starts.append(span[0])


def edge_span(nodes: Mapping[str, Node], edge: Edge) -> Span | None:
    """The first and the last moment at which it existed. None if it never did, as far as the files say."""
    ends = nodes[edge.source], nodes[edge.target]
    times = [end.timestamp for end in ends if end.is_decision]
    times += filter(None, (edge.timestamp, edge.valid_from))
    if edge.basis == "supplied" or not times or None in times:
        return None
    windowed: list[Node | Edge] = [edge, *(end for end in ends if not end.is_decision)]
    start = max(filter(None, [*times, *(each.valid_from for each in windowed)]))
    end = min(filter(None, (each.valid_until for each in windowed)), default=None)
    return None if end and end < start else (start, end)
