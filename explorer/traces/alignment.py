"""Aligns the decisions of two traces, whose ids and wording differ from run to run.

As in a diff, the longest common sequence of types and choices aligns first. Between two aligned
decisions, the leftovers of one type align in order: there the agent chose something else.
"""

from collections import deque
from collections.abc import Hashable, Sequence
from itertools import pairwise

from explorer.model import Node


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
    """The index pairs of a longest common subsequence. A common beginning is always part of it."""
    from rapidfuzz.distance import LCSseq

    # rapidfuzz compares only the hashes of items, which may collide. Those of small numbers do not.
    numbers = {item: number for number, item in enumerate({*a, *b})}
    edits = LCSseq.editops([numbers[item] for item in a], [numbers[item] for item in b])
    return [(block.a + n, block.b + n) for block in edits.as_matching_blocks() for n in range(block.size)]
