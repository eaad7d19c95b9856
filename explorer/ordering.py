"""Ordering nodes so that causes come first, even where there are cycles."""

from collections.abc import Hashable, Iterable, Sequence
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
