"""A layered layout, causes above effects. The same graph always gets the same positions.

Each connected part gets longest-path layers and six barycentre sweeps; the parts are then packed in rows.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from explorer.model import causes_first
from explorer.model.walks import connected

NODE_WIDTH, NODE_HEIGHT = 184, 52
_COLUMN, _ROW = 208, 112
_SWEEPS = 6
_WIDEST = 4
"""A wider layer wraps into rows, so that a large fan-out does not become one thin line."""

Point = tuple[float, float]


def layered(size: int, edges: Sequence[tuple[int, int]]) -> list[Point]:
    """The centre of each node. Nodes are 0 to `size` - 1, and an edge is (cause, effect)."""
    order, _ = causes_first(range(size), edges)
    rank = {node: index for index, node in enumerate(order)}
    above: list[list[int]] = [[] for _ in range(size)]
    below: list[list[int]] = [[] for _ in range(size)]
    for edge in edges:
        # An edge that closes a cycle is laid out as if it pointed the other way.
        first, second = sorted(edge, key=rank.__getitem__)
        if first != second:
            above[second].append(first)
            below[first].append(second)

    parts = [_lay_out(sorted(part, key=rank.__getitem__), above, below) for part in connected(size, edges)]
    points = _pack(parts)
    return [points[node] for node in range(size)]


def _lay_out(nodes: list[int], above: list[list[int]], below: list[list[int]]) -> dict[int, Point]:
    depth: dict[int, int] = {}
    for node in nodes:
        depth[node] = 1 + max((depth[cause] for cause in above[node]), default=-1)
    # A node without causes sits just above its first effect, not at the top with a long edge.
    depth |= {
        node: min(depth[effect] for effect in below[node]) - 1
        for node in nodes
        if below[node] and not above[node]
    }
    layers: list[list[int]] = [[] for _ in range(max(depth.values()) + 1)]
    for node in nodes:
        layers[depth[node]].append(node)

    x = {node: index - (len(layer) - 1) / 2 for layer in layers for index, node in enumerate(layer)}
    for sweep in range(_SWEEPS):
        neighbours, sequence = (above, layers) if sweep % 2 else (below, layers[::-1])
        for layer in sequence:
            wanted = {
                node: fmean(x[n] for n in neighbours[node]) if neighbours[node] else x[node] for node in layer
            }
            layer.sort(key=wanted.__getitem__)
            x.update(zip(layer, _spread([wanted[node] for node in layer]), strict=True))

    widest = max(_WIDEST, math.isqrt(len(nodes)))
    if all(len(layer) <= widest for layer in layers) and max(x.values()) - min(x.values()) <= 1.25 * widest:
        return {node: (x[node] * _COLUMN, depth[node] * _ROW) for node in nodes}
    rows = [layer[start : start + widest] for layer in layers for start in range(0, len(layer), widest)]
    return {
        node: ((index - (len(row) - 1) / 2) * _COLUMN, number * _ROW)
        for number, row in enumerate(rows)
        for index, node in enumerate(row)
    }


def _spread(wanted: list[float]) -> list[float]:
    """The closest positions to `wanted` that are in order and a column apart, by isotonic regression."""
    pools: list[tuple[float, int]] = []
    for index, position in enumerate(wanted):
        total, members = position - index, 1
        while pools and pools[-1][0] / pools[-1][1] > total / members:
            earlier = pools.pop()
            total, members = total + earlier[0], members + earlier[1]
        pools.append((total, members))
    starts = [total / members for total, members in pools for _ in range(members)]
    return [start + index for index, start in enumerate(starts)]


def _pack(parts: list[dict[int, Point]]) -> dict[int, Point]:
    boxes = []
    for part in parts:
        xs, ys = zip(*part.values(), strict=True)
        gap = 0.3 if len(part) > 1 else 0
        boxes.append((min(xs), max(xs) - min(xs) + _COLUMN * (1 + gap), max(ys) + _ROW * (1 + gap)))
    row_width = math.sqrt(sum(width * height for _, width, height in boxes) * 2)
    points: dict[int, Point] = {}
    left = top = row_height = 0.0
    for part, (start, width, height) in zip(parts, boxes, strict=True):
        if left and left + width > row_width:
            left, top, row_height = 0, top + row_height, 0
        points.update((node, (round(x - start + left), round(y + top))) for node, (x, y) in part.items())
        left, row_height = left + width, max(row_height, height)
    return points
