from itertools import pairwise

from hypothesis import example, given

from explorer.analysis.layout import NODE_HEIGHT, NODE_WIDTH, layered
from explorer.ui.canvas.routes import routes
from tests.builders.records import edge_lists


@given(edge_lists())
@example((12, [*pairwise(range(12)), (0, 11), (1, 11), (11, 0)]))
@example((14, [(0, n) for n in range(1, 13)] + [(n, 13) for n in range(13)]))
def test_an_edge_joins_its_ends_and_passes_behind_no_node(graph):
    size, edges = graph
    points = layered(size, edges)
    for ends, route in zip(edges, routes(points, edges, range(len(edges))), strict=True):
        for node, (x, y) in zip(ends, (route[0], route[-1]), strict=True):
            assert abs(x - points[node][0]) <= NODE_WIDTH / 2 and abs(y - points[node][1]) == NODE_HEIGHT / 2
        for start, end in pairwise(route):
            (left, right), (top, bottom) = map(sorted, zip(start, end, strict=True))
            assert not any(
                left < x + NODE_WIDTH / 2
                and right > x - NODE_WIDTH / 2
                and top < y + NODE_HEIGHT / 2
                and bottom > y - NODE_HEIGHT / 2
                for x, y in points
            )
