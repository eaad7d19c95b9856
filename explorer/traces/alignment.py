"""Aligns the decisions of two traces, whose ids and wording differ from run to run.

As in a diff, the longest common sequence of types and choices aligns first. Between two aligned
decisions, the leftovers of one type align in order: there the agent chose something else.
"""

from collections import deque
from collections.abc import Hashable, Sequence
from itertools import pairwise

from explorer.model import Node

_BLOCK = 512


def align_traces(a: Sequence[Node], b: Sequence[Node]) -> dict[int, Node]:
    """Each decision of `b` that has a partner, by that partner's index in `a`."""
    common = common_sequence([(n.type, n.choice) for n in a], [(n.type, n.choice) for n in b])
    partners = {i: b[j] for i, j in common}
    for (after_a, after_b), (until_a, until_b) in pairwise([(-1, -1), *common, (len(a), len(b))]):
        waiting: dict[str | None, deque[Node]] = {}
        for node in b[after_b + 1 : until_b]:
            waiting.setdefault(node.type, deque()).append(node)
        for index in range(after_a + 1, until_a):
            if candidates := waiting.get(a[index].type):
                partners[index] = candidates.popleft()
    return partners


def common_sequence(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The index pairs of a longest common subsequence. A common beginning is always part of it.

    Each row of the usual table is one integer, a bit a column, worked out from the ends backwards.
    Only one row in each block is kept, and the others are made again on the way forwards.
    """
    shared = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    pairs = [(i, i) for i in range(shared)]
    if shared in (len(a), len(b)):
        return pairs
    width = len(b)
    everything = (1 << width) - 1
    places: dict[Hashable, int] = dict.fromkeys(a, 0)
    for bit, item in enumerate(reversed(b)):
        if item in places:
            places[item] |= 1 << bit

    def row_before(row: int, index: int) -> int:
        matched = row & places[a[index]]
        return ((row + matched) | (row - matched)) & everything

    kept = {len(a): (row := everything)}
    for i in reversed(range(shared, len(a))):
        row = row_before(row, i)
        if (i - shared) % _BLOCK == 0:
            kept[i] = row
    j = shared
    for start in range(shared, len(a), _BLOCK):
        end = min(start + _BLOCK, len(a))
        rows = {end: kept[end]}
        for i in reversed(range(start, end)):
            rows[i] = row_before(rows[i + 1], i)
        for i in range(start, end):
            # A set bit says that leaving out b[j] loses nothing.
            while j < width and a[i] != b[j] and rows[i] >> (width - 1 - j) & 1:
                j += 1
            if j < width and a[i] == b[j]:
                pairs.append((i, j))
                j += 1
    return pairs
