"""Walks over a graph, by networkx, and pairing. None is recursive, so neither depth nor a cycle matters."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

N = TypeVar("N", bound=Hashable)


def causes_first(nodes: Sequence[N], edges: Iterable[tuple[N, N]]) -> tuple[list[N], list[list[N]]]:
    """The topological order closest to the given one, and the cycles, whose members stay together.

    An edge is (cause, effect). Edges with an end outside `nodes` are ignored.
    """
    position = {node: index for index, node in enumerate(nodes)}
    pairs = [(position[a], position[b]) for a, b in edges if a in position and b in position]
    if all(a < b for a, b in pairs):
        return list(nodes), []

    import networkx as nx

    graph = nx.DiGraph(pairs)
    graph.add_nodes_from(range(len(nodes)))
    groups = nx.condensation(graph)
    members = {group: sorted(groups.nodes[group]["members"]) for group in groups}
    ordered = [members[g] for g in nx.lexicographical_topological_sort(groups, key=lambda g: members[g][0])]
    cycles = [group for group in ordered if len(group) > 1 or graph.has_edge(group[0], group[0])]
    return [nodes[i] for group in ordered for i in group], [[nodes[i] for i in group] for group in cycles]


def reached(starts: Sequence[N], neighbours: Callable[[N], Iterable[N]]) -> Iterator[N]:
    """Whatever lies beyond the starts, nearest first."""
    return (node for before, node in breadth_first(starts, neighbours) if before is not None)


def breadth_first(
    starts: Sequence[N], neighbours: Callable[[N], Iterable[N]]
) -> Iterator[tuple[N | None, N]]:
    """Each node with the one from which it was first reached, which for a start is None."""
    if starts:
        import networkx as nx

        # Given the neighbours, networkx needs no copy of what may be a million nodes.
        yield from nx.generic_bfs_edges(
            nx.null_graph(), None, lambda node: starts if node is None else neighbours(node), math.inf
        )


def depth_first(start: N, neighbours: Callable[[N], Iterable[N]]) -> list[N]:
    """The nodes in the order in which a depth-first walk leaves them, so with `start` last."""
    import networkx as nx

    near = {node: list(neighbours(node)) for _, node in breadth_first([start], neighbours)}
    return list(nx.dfs_postorder_nodes(nx.DiGraph(near), start))


def connected(size: int, edges: Iterable[tuple[int, int]]) -> Iterable[set[int]]:
    """The connected parts among the nodes 0 to `size` - 1, in the order of their first nodes."""
    import networkx as nx

    graph = nx.empty_graph(size)
    graph.add_edges_from(edges)
    return list(nx.connected_components(graph))


def match_in_order(
    old: Iterable[tuple[int, Hashable]], new: Iterable[tuple[int, Hashable]], partners: dict[int, int]
) -> None:
    """Add to `partners`, old index to new, the still unpaired items with equal keys. None matches nothing."""
    taken = set(partners.values())
    waiting: dict[Hashable, deque[int]] = {}
    for index, key in new:
        if index not in taken and key is not None:
            waiting.setdefault(key, deque()).append(index)
    for index, key in old:
        if index not in partners and (candidates := waiting.get(key)):
            partners[index] = candidates.popleft()
