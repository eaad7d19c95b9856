"""Routes for the edges that carry values: beside the nodes, as in a history of commits.

A long run is one column, so a straight edge would pass behind every node between its ends. Each source has a
lane to the right of the graph instead, and all that runs across does so in the gaps between the rows.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from explorer.analysis.layout import NODE_HEIGHT, NODE_WIDTH, Point

_LABEL_ROOM, _LANE, _LEVEL, _LEVELS = 92, 9, 14, 3


def rails(points: Sequence[Point], edges: Sequence[tuple[int, int, str]]) -> list[dict[str, Any]]:
    """Each edge is a source, a target and a label. A rail has its corners, and where its label starts."""
    last: dict[int, float] = {}
    for source, target, _ in edges:
        last[source] = max(last.get(source, 0), points[target][1])
    lanes: dict[int, int] = {}
    busy_until: list[float] = []
    for source in sorted(last, key=lambda source: points[source][1]):
        free = (lane for lane, until in enumerate(busy_until) if until <= points[source][1])
        lanes[source] = lane = next(free, len(busy_until))
        busy_until[lane : lane + 1] = [last[source]]

    right = max(x for x, _ in points) + NODE_WIDTH / 2 + _LABEL_ROOM
    entering: Counter[float] = Counter()
    routed = []
    for source, target, label in sorted(edges, key=lambda edge: -lanes[edge[0]]):
        (x1, y1), (x2, y2), lane_x = points[source], points[target], right + _LANE * lanes[source]
        level = entering[y2]
        entering[y2] += 1
        start, end = (x1 + 70, y1 + NODE_HEIGHT / 2), (x2 + 44 - 12 * (level % _LEVELS), y2 - NODE_HEIGHT / 2)
        out, back = start[1] + 7, end[1] - 13 - _LEVEL * (level % _LEVELS)
        corners = [start, (start[0], out), (lane_x, out), (lane_x, back), (end[0], back), end]
        # Past the room in one gap they share a line, and the inspector names the values.
        shown = label if level < _LEVELS else ""
        routed.append(
            {"from": source, "to": target, "corners": corners, "label": shown, "at": (x2 + 52, back)}
        )
    return routed
