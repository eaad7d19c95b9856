"""The neighbourhood of a node and the pages of its edges, by DecisionGraph's rules.

For an event log they are answered from its projection. Any other graph is given the same form first, with
each node's and edge's place in the recording standing for its `log_seq`.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.model import Case, Graph, per_case
from explorer.phrases import clip, listing
from explorer.times import format_time
from .graph import LogGraph, logs_among
from .projection import ContextGraph, EdgeRecord, NodeRecord, Relation

Direction = Literal["outgoing", "incoming", "both"]
DEEPEST = 10
_NOTHING = ContextGraph({}, (), {})


class Centre(Struct, frozen=True):
    node_type: str
    node_id: str


class Subgraph(Struct, frozen=True):
    center: Centre
    nodes: list[NodeRecord]
    edges: list[EdgeRecord]
    """An edge may point at a node that a limit or a filter kept out of `nodes`."""
    truncated: bool
    not_approvals: dict[str, str]
    """By edge id, the recorded decision of each `exception_approved_by` edge here that is no approval."""


class Cursor(Struct, frozen=True, forbid_unknown_fields=True):
    edge_key: str
    direction: str
    log_seq: int | None = None


class EdgePage(Struct, frozen=True):
    edges: list[EdgeRecord]
    next_cursor: Cursor | None
    not_approvals: dict[str, str]
    """As in a Subgraph."""


def get_context_subgraph(
    case: Case,
    node_type: str,
    node_id: str,
    max_depth: int = 1,
    max_nodes: int = 100,
    max_edges: int = 500,
    edge_types: Collection[str] | None = None,
    node_types: Collection[str] | None = None,
    *,
    graph: str | None = None,
) -> Subgraph:
    """What lies within `max_depth` edges of a node, in either direction. An unknown node gives nothing."""
    check_range("max_depth", max_depth, 0, DEEPEST)
    check_range("max_nodes", max_nodes, 1)
    check_range("max_edges", max_edges, 1)
    for name, types in (("edge_types", edge_types), ("node_types", node_types)):
        if types is not None and (isinstance(types, str) or not types):
            raise invalid(f"{name} must list at least one type. Leave it out to allow all")
    context, centre = _locate(case, node_type, node_id, graph)
    nodes, edges, truncated = around(context, centre, max_depth, max_nodes, max_edges, edge_types, node_types)
    return Subgraph(Centre(node_type, node_id), nodes, edges, truncated, _not_approvals(context, edges))


def around(
    context: ContextGraph,
    centre: str,
    max_depth: int,
    max_nodes: int,
    max_edges: int,
    edge_types: Collection[str] | None,
    node_types: Collection[str] | None,
) -> tuple[list[NodeRecord], list[EdgeRecord], bool]:
    """Breadth-first, each round in the order of its edge ids. The flag says that a limit ended the search."""
    if centre not in context.nodes:
        return [], [], False
    nodes = {centre: context.nodes[centre]}
    edges: dict[str, EdgeRecord] = {}

    def result(truncated: bool) -> tuple[list[NodeRecord], list[EdgeRecord], bool]:
        return [nodes[key] for key in sorted(nodes)], [edges[key] for key in sorted(edges)], truncated

    frontier = [centre]
    for _ in range(max_depth):
        candidates = {
            edge.edge_id: edge
            for node in frontier
            for edge in context.touching[node]
            if edge.edge_id not in edges and (edge_types is None or edge.edge_type in edge_types)
        }
        frontier = []
        for edge_id in sorted(candidates):
            if len(edges) == max_edges:
                return result(True)
            edge = edges[edge_id] = candidates[edge_id]
            for end in (edge.from_node_id, edge.to_node_id):
                if end not in nodes and (node_types is None or context.nodes[end].node_type in node_types):
                    if len(nodes) == max_nodes:
                        return result(True)
                    nodes[end] = context.nodes[end]
                    frontier.append(end)
    return result(False)


def list_node_edges(
    case: Case,
    node_type: str,
    node_id: str,
    direction: str = "both",
    limit: int = 100,
    cursor: Cursor | Mapping[str, Any] | None = None,
    *,
    graph: str | None = None,
) -> EdgePage:
    """One page of a node's edges, by `log_seq` and then id. Pass its `next_cursor` to get the next."""
    if direction not in get_args(Direction):
        raise invalid(f"direction is {direction!r}, and must be one of: {listing(get_args(Direction))}")
    check_range("limit", limit, 1)
    context, node = _locate(case, node_type, node_id, graph)
    return page(context, node, direction, limit, None if cursor is None else _checked(cursor, direction))


def page(context: ContextGraph, node: str, direction: str, limit: int, cursor: Cursor | None) -> EdgePage:
    touching = context.touching.get(node, [])
    start = 0
    if cursor:
        start = bisect_right(touching, _position(context, cursor), key=lambda e: (e.log_seq, e.edge_id))
    edges: list[EdgeRecord] = []
    for index in range(start, len(touching)):
        edge = touching[index]
        if {"outgoing": edge.from_node_id, "incoming": edge.to_node_id}.get(direction, node) == node:
            if len(edges) == limit:
                following = Cursor(edges[-1].edge_id, direction, edges[-1].log_seq)
                return EdgePage(edges, following, _not_approvals(context, edges))
            edges.append(edge)
    return EdgePage(edges, None, _not_approvals(context, edges))


def _checked(given: Cursor | Mapping[str, Any], direction: str) -> Cursor:
    try:
        cursor = msgspec.convert(given, Cursor)
    except msgspec.ValidationError as error:
        raise invalid(f"The cursor cannot be used: {error}. Pass a page's next_cursor as it is") from None
    if not cursor.edge_key:
        raise invalid("The cursor's edge_key is empty. Pass a page's next_cursor as it is")
    if cursor.direction != direction:
        raise invalid(f"The cursor is for the direction {cursor.direction!r}, not {direction!r}. Keep to one")
    if cursor.log_seq is not None:
        check_range("The cursor's log_seq", cursor.log_seq, 1)
    return cursor


def _position(context: ContextGraph, cursor: Cursor) -> tuple[int, str]:
    log_seq = cursor.log_seq or next((e.log_seq for e in context.edges if e.edge_id == cursor.edge_key), None)
    if log_seq is None:
        raise invalid(f"There is no edge {clip(cursor.edge_key, 200)!r}. Give the cursor its log_seq")
    return log_seq, cursor.edge_key


def _not_approvals(context: ContextGraph, edges: list[EdgeRecord]) -> dict[str, str]:
    return {e.edge_id: context.not_approvals[e.edge_id] for e in edges if e.edge_id in context.not_approvals}


def invalid(message: str) -> ArgumentError:
    return ArgumentError(f"{message} (DG_ERR_INVALID_ARGUMENT).")


def check_range(name: str, value: int, least: int, most: int | None = None) -> None:
    if type(value) is not int or value < least or (most is not None and value > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most:,}"
        raise invalid(f"{name} is {value!r}, and must be a whole number {allowed}")


def _locate(case: Case, node_type: str, node_id: str, graph_id: str | None) -> tuple[ContextGraph, str]:
    """The one graph that holds the node, and the node's id there."""
    graphs = case.select(graph_id)
    found = {}
    for graph in graphs:
        if isinstance(graph, LogGraph):
            if (name := f"{node_type}:{node_id}") in graph.projection.graph.nodes:
                found[graph.id] = graph.projection.graph, name
        elif node_id in graph.nodes and (graph.nodes[node_id].type or "") == node_type:
            found[graph.id] = as_context(case, graph), node_id
    if len(found) > 1:
        raise ArgumentError(
            f"The node {node_type}:{node_id} is in several graphs. Name one (--graph) of: {listing(found)}."
        )
    return next(iter(found.values()), (_NOTHING, ""))


@per_case
def as_context(case: Case, graph: Graph) -> ContextGraph:
    """Any graph as the queries read it. An edge's `log_seq` is its place in `graph.edges`, from 1."""
    nodes = {
        node.id: NodeRecord(node.id, node.type or "", None, place, _written(node.timestamp))
        for place, node in enumerate(graph.nodes.values(), 1)
    }
    edges = []
    for place, edge in enumerate(graph.edges, 1):
        link = Relation(edge.type, edge.source, edge.target)
        edges.append(EdgeRecord(edge.id or link.edge_id(place), *link, None, place, _written(edge.timestamp)))
    return ContextGraph(nodes, edges, {})


def _written(moment: datetime | None) -> str | None:
    return format_time(moment) if moment else None


def type_and_id(case: Case, name: str, graph_id: str | None, warn: Callable[[str], None]) -> tuple[str, str]:
    """Of a node named as TYPE:ID or by its id. In an event log, an unknown one only has no edges."""
    graphs = case.select(graph_id)
    node_type, colon, node_id = name.partition(":")
    if colon and not any(graph.has(name) for graph in graphs):
        others = (graph for graph in graphs if not isinstance(graph, LogGraph))
        if any(graph.has(node_id) and graph.nodes[node_id].type == node_type for graph in others):
            return node_type, node_id
        if logs_among(graphs):
            warn(f"there is no node {name!r}.")
            return node_type, node_id
    graph, node = case.find(name, graph_id)
    return node.type or "", node.id.partition(":")[2] if isinstance(graph, LogGraph) else node.id
