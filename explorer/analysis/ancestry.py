"""Why a node was decided, what it read, and what depends on it.

- why: every recorded node that it is reached from, along edges that explain.
- where: the fields it consumed, each from an earlier decision or else from its own inputs.
- impact: every recorded node whose why contains it.

Walks are iterative and visit a node once, so depth and cycles do not matter.
"""

from collections import deque
from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct

from explorer.analysis import trace_ancestry
from explorer.analysis.extraction import decision_named
from explorer.collector import without_collection
from explorer.model import Case, Graph, Node


class ValueRead(Struct, frozen=True):
    field: str
    value: Any
    source: Literal["decision", "input", "missing"]


class Explanation(Struct, frozen=True):
    """`why`, `where` and `impact` are None where the file does not record them."""

    graph: str
    node: str
    why: list[str] | None
    where: list[str] | None
    impact: list[str] | None
    values: list[ValueRead] | None


@without_collection()
def explain(case: Case, node: str, graph: str | None = None) -> Explanation:
    """The why-ancestry, the values read and the impact of one node."""
    node = decision_named(case, node, graph)
    holder, found = case.find(node, graph)
    node, found = found.id, trace_ancestry.with_reads(holder, found)
    return Explanation(
        graph=holder.id,
        node=node,
        why=why(holder, node) if found.has_causes else None,
        where=None if found.consumed is None else list(found.consumed),
        impact=impact(holder, node) if any(n.has_causes for n in holder.nodes.values()) else None,
        values=values_read(holder, found),
    )


def why(graph: Graph, node: str) -> list[str]:
    if graph.log:
        return trace_ancestry.why(graph.log, graph.nodes[node])
    if graph.ancestry_order == "distance":
        return _recorded(graph, _farthest_first(graph, node))
    return _listed(graph, _towards_causes(graph, node, every_edge=False)[:-1])


def impact(graph: Graph, node: str) -> list[str]:
    if graph.log:
        return trace_ancestry.impact(graph.log, graph.nodes[node])
    return _listed(graph, _towards_effects(graph, node, every_edge=False))


def resting_on(graph: Graph, starts: Iterable[str]) -> set[str]:
    """The impact of several nodes together."""
    pending = list(starts)
    if graph.log:
        return {node for start in pending for node in impact(graph, start)}
    reached: set[str] = set()
    while pending:
        for edge in graph.outgoing[pending.pop()]:
            if edge.explains and edge.target not in reached and edge.target != edge.source:
                reached.add(edge.target)
                pending.append(edge.target)
    return reached


def values_read(graph: Graph, node: Node) -> list[ValueRead] | None:
    """The recorded value of each consumed field. An earlier decision hides an input of the same name."""
    if node.consumed is None:
        return None
    values = []
    for field in node.consumed:
        earlier = graph.nodes.get(field)
        if earlier and earlier.choice is not None and graph.position[field] < graph.position[node.id]:
            values.append(ValueRead(field, earlier.choice, "decision"))
        elif node.inputs and field in node.inputs:
            values.append(ValueRead(field, node.inputs[field], "input"))
        else:
            values.append(ValueRead(field, None, "missing"))
    return values


def recorded_state(graph: Graph, node: Node) -> dict[str, Any]:
    """The state that the node's provider was given."""
    return {read.field: read.value for read in values_read(graph, node) or () if read.source != "missing"}


def trace_decision_chain(case: Case, node: str, graph: str | None = None) -> list[str]:
    """Ids reached depth-first towards causes, along edges of every type. Causes come first, `node` last.

    As in agenthood, a node that has no record gives an empty list.
    """
    holder = _holder(case, node, graph)
    return _recorded(holder, _towards_causes(holder, node, every_edge=True)) if holder else []


def analyze_decision_impact(case: Case, node: str, graph: str | None = None) -> list[str]:
    """Ids reached breadth-first towards effects, along edges of every type, without `node` itself."""
    holder = _holder(case, node, graph)
    return _recorded(holder, _towards_effects(holder, node, every_edge=True)) if holder else []


def _holder(case: Case, node: str, graph: str | None) -> Graph | None:
    recorded = any(node in g.nodes and not g.nodes[node].outside for g in case.select(graph))
    return case.find(node, graph)[0] if recorded else None


def _towards_causes(graph: Graph, start: str, every_edge: bool) -> list[str]:
    seen, finished = {start}, []
    path = [(start, iter(graph.incoming[start]))]
    while path:
        for edge in path[-1][1]:
            if edge.source not in seen and (every_edge or edge.explains):
                seen.add(edge.source)
                path.append((edge.source, iter(graph.incoming[edge.source])))
                break
        else:
            finished.append(path.pop()[0])
    return finished


def _farthest_first(graph: Graph, start: str) -> list[str]:
    distance, found = {start: 0}, [start]
    for node in found:
        for edge in graph.incoming[node]:
            if edge.explains and edge.source not in distance:
                distance[edge.source] = distance[node] + 1
                found.append(edge.source)
    return sorted(found[1:], key=lambda node: -distance[node])


def _towards_effects(graph: Graph, start: str, every_edge: bool) -> list[str]:
    seen, found = {start}, []
    queue = deque([start])
    while queue:
        for edge in graph.outgoing[queue.popleft()]:
            if edge.target not in seen and (every_edge or edge.explains):
                seen.add(edge.target)
                found.append(edge.target)
                queue.append(edge.target)
    return found


def _recorded(graph: Graph, nodes: list[str]) -> list[str]:
    return [node for node in nodes if not graph.nodes[node].outside]


def _listed(graph: Graph, walked: list[str]) -> list[str]:
    nodes = _recorded(graph, walked)
    return nodes if graph.ancestry_order != "recording" else sorted(nodes, key=graph.position.__getitem__)
