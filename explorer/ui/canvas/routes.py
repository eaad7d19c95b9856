"""Routes for edges that never pass behind a node.

The nodes stand in rows. An edge moves sideways only in the gaps between the rows, and crosses a row straight
down, between two of its nodes. A long one goes down a lane beside its graph, so no route has many points.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from explorer.analysis.layout import NODE_HEIGHT, NODE_WIDTH, Point
from explorer.model.walks import connected

_ACROSS, _DOWN = NODE_WIDTH / 2, NODE_HEIGHT / 2
_CLEAR = 12
_SIDE_BY_SIDE = (0, -4, 4, -8, 8)
_ROWS_CROSSED, _LANES, _LANE = 8, 8, 7
_PORT = 26


def routes(
    points: Sequence[Point], ends: Sequence[tuple[int, int]], drawn: Sequence[int]
) -> list[list[Point]]:
    """The points of each edge in `drawn`, from its source. A curve between two stays in their rectangle."""
    rows: dict[float, list[float]] = {}
    for x, y in sorted(points):
        rows.setdefault(y, []).append(x)
    heights = sorted(rows)
    right: dict[int, float] = {}
    for part in connected(len(points), ends):
        right |= dict.fromkeys(part, max(points[node][0] for node in part) + _ACROSS + _CLEAR)

    taken: Counter[object] = Counter()

    def next_in(place: object, among: int) -> int:
        taken[place] += 1
        return (taken[place] - 1) % among

    pairs = [sorted(ends[edge], key=lambda node: points[node][1]) for edge in drawn]
    found: list[list[Point]] = []
    for upper, lower in pairs:
        (x1, y1), (x2, y2) = points[upper], points[lower]
        first, last = bisect_left(heights, y1) + 1, bisect_left(heights, y2)
        between: list[Point] = []
        if last - first > _ROWS_CROSSED:
            x = right[upper] + _LANE * next_in(right[upper], _LANES)
            between = [(x, heights[first] - _DOWN), (x, heights[last - 1] + _DOWN)]
        else:
            for y in heights[first:last]:
                x = _opening(rows[y], between[-1][0] if between else (x1 + x2) / 2)
                x += _SIDE_BY_SIDE[next_in((x, y), len(_SIDE_BY_SIDE))]
                between += [(x, y - _DOWN), (x, y + _DOWN)]
        found.append([(x1, y1 + _DOWN), *between, (x2, y2 - _DOWN)])
    _spread_ends(found, pairs)
    return [
        _loop(points[upper]) if upper == lower else route if upper == ends[edge][0] else route[::-1]
        for edge, (upper, lower), route in zip(drawn, pairs, found, strict=True)
    ]


def _opening(row: list[float], wanted: float) -> float:
    """The nearest place at which the row can be crossed. Neighbours are at least twice `_CLEAR` apart."""
    at, reach = bisect_left(row, wanted), _ACROSS + _CLEAR
    for x in row[max(at - 1, 0) : at + 1]:
        if abs(x - wanted) < reach:
            return x + (reach if wanted >= x else -reach)
    return wanted


def _spread_ends(found: list[list[Point]], pairs: Sequence[Sequence[int]]) -> None:
    """Edges meet a node side by side, in the order in which they come."""
    for end, beside in ((0, 1), (-1, -2)):
        meeting: dict[int, list[list[Point]]] = {}
        for route, pair in zip(found, pairs, strict=True):
            meeting.setdefault(pair[end], []).append(route)
        for together in meeting.values():
            step = min(_PORT, (NODE_WIDTH - 2 * _PORT) / len(together))
            for place, route in enumerate(sorted(together, key=lambda route: route[beside][0])):
                route[end] = round(route[end][0] + step * (place - (len(together) - 1) / 2)), route[end][1]


def _loop(centre: Point) -> list[Point]:
    x, y = centre[0] + _ACROSS, centre[1] + _DOWN
    return [(x - 44, y), (x - 34, y + 24), (x - 24, y)]
