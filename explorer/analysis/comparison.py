"""Aligns two recordings, and says where they differ.

- Graphs align by id. Two single graphs align whatever their ids. If no id is shared, graphs that
  ask the same questions of the same inputs align.
- Within aligned graphs, decisions align by id, and the leftovers by question, in order.
- A changed pair that read equal values is an origin. Other changed pairs are only *possible* effects,
  because nothing is re-executed. Where the values read are not recorded, a changed pair is an origin
  if nothing in its why-ancestry differs.
"""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Literal, TypeVar

from msgspec import Struct

from explorer.model import Case, Contents, Edge, Graph, Node, Ref, arguments_of, match_in_order, values_read
from explorer.phrases import clip, count, listing
from explorer.statements import NotDone, stated

T = TypeVar("T")
Status = Literal["same", "changed", "only_a", "only_b"]


class Pair(Struct, frozen=True):
    graph: str
    node: str
    a: str | None
    b: str | None
    status: Status
    origin: bool
    in_a: Ref | None
    in_b: Ref | None
    arguments_differ: list[str] = []
    """The paths, where both are calls of the same tool. It does not change the status."""


class Comparison(Struct, frozen=True):
    pairs: list[Pair]
    """In A's order, then B's leftovers."""
    first_divergence: Pair | None
    counts: dict[str, int]
    origins: int
    caveats: NotDone = []
    """Which pairs are the same without that being evidence of anything."""

    @property
    def with_other_arguments(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.arguments_differ]

    @property
    def statement_on_arguments(self) -> str | None:
        if not (pairs := self.with_other_arguments):
            return None
        paths = listing(dict.fromkeys(clip(path, 60) for pair in pairs for path in pair.arguments_differ))
        return f"The arguments differ in {count(len(pairs), 'decision')} with the same choice: {paths}."


def compare(a: Case, b: Case, *, graph_a: str | None = None, graph_b: str | None = None) -> Comparison:
    """Align two recordings. Naming a graph on one side picks the same id on the other, if it is there."""
    graphs_a = a.select(graph_b if graph_a is None and graph_b in a.graphs else graph_a)
    graphs_b = b.select(graph_a if graph_b is None and graph_a in b.graphs else graph_b)
    partners = _align_graphs(graphs_a, graphs_b)
    empty = Graph("", Contents({}))
    pairs = [pair for i, graph in enumerate(graphs_a) for pair in _pairs(graph, partners.get(i, empty))]
    taken = {pair.in_b for pair in pairs}
    shown_as = {partner.id: graphs_a[i].id for i, partner in partners.items()}
    pairs += [
        Pair(shown_as.get(graph.id, graph.id), node.id, None, node.choice, "only_b", False, None, ref)
        for graph in graphs_b
        for node in graph.decisions
        if (ref := Ref(graph.id, node.id)) not in taken
    ]
    return Comparison(
        pairs=pairs,
        first_divergence=next((pair for pair in pairs if pair.status != "same"), None),
        counts=dict(Counter(pair.status for pair in pairs)),
        origins=sum(pair.origin for pair in pairs),
        caveats=_caveats(a, b, pairs),
    )


def _caveats(a: Case, b: Case, pairs: Sequence[Pair]) -> NotDone:
    copies = unanswered = one_sided = 0
    for in_a, in_b in ((pair.in_a, pair.in_b) for pair in pairs if pair.status == "same"):
        assert in_a and in_b
        first, second = a.node(in_a), b.node(in_b)
        copies += first.carried_on or second.carried_on
        unanswered += first.choice is None
        given = arguments_of(a.graphs[in_a.graph], first), arguments_of(b.graphs[in_b.graph], second)
        one_sided += given.count(None) == 1
    numbers = {"pairs_copied": copies, "pairs_unanswered": unanswered, "pairs_with_one_side": one_sided}
    return [stated(code, number=number) for code, number in numbers.items() if number]


def merged(a: Case, b: Case, comparison: Comparison) -> Case:
    """Both recordings as one case for drawing: A's graphs, with what only B has, named as in the pairs."""
    nodes: dict[str, dict[str, Node]] = {}
    edges: dict[str, dict[tuple[str, str, str], Edge]] = {}
    names: dict[Ref, Ref] = {}
    for pair in comparison.pairs:
        if pair.graph not in nodes:
            base = a.graphs[pair.in_a.graph].contents if pair.in_a else Contents({})
            nodes[pair.graph] = dict(base.nodes)
            edges[pair.graph] = {(edge.source, edge.target, edge.type): edge for edge in base.edges}
        if pair.in_b:
            names[pair.in_b] = Ref(pair.graph, pair.node)
            if pair.in_a is None:
                nodes[pair.graph][pair.node] = b.node(pair.in_b)
    for ref, target in names.items():
        for edge in b.graphs[ref.graph].incoming[ref.node]:
            if source := names.get(Ref(ref.graph, edge.source)):
                renamed = Edge(source.node, target.node, edge.type, edge.explains)
                edges[target.graph].setdefault((source.node, target.node, edge.type), renamed)
    return Case(
        {graph: Graph(graph, Contents(nodes[graph], tuple(edges[graph].values()))) for graph in nodes}
    )


def _align(a: Sequence[T], b: Sequence[T], *keys: Callable[[T], Hashable]) -> dict[int, T]:
    """Each item of `b` by the index of its partner in `a`, matched in order by each key in turn."""
    partners: dict[int, int] = {}
    for key in keys:
        if len(partners) < min(len(a), len(b)):
            # In a tuple, a key that is None matches too.
            match_in_order(enumerate(zip(map(key, a))), enumerate(zip(map(key, b))), partners)
    return {index: b[other] for index, other in partners.items()}


def _align_graphs(a: Sequence[Graph], b: Sequence[Graph]) -> dict[int, Graph]:
    if len(a) == len(b) == 1:
        return {0: b[0]}
    return _align(a, b, lambda graph: graph.id) or _align(a, b, _task_of)


def _task_of(graph: Graph) -> Hashable:
    if graph.run and graph.run.task:
        return graph.run.task
    return _canonical([(node.question, node.inputs) for node in graph.decisions])


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def _pairs(a: Graph, b: Graph) -> Iterator[Pair]:
    if a.run and b.run:
        aligned = a.run.align(b.decisions)
    else:
        aligned = _align(a.decisions, b.decisions, lambda node: node.id, lambda node: node.question)
    partners = {a.decisions[index].id: node for index, node in aligned.items()}
    differing = [
        node.id for node in a.decisions if node.id not in partners or partners[node.id].choice != node.choice
    ]
    names = {node.id: node_id for node_id, node in partners.items()}
    after = b.resting_on([node.id for node in b.decisions if node.id not in names])
    downstream = a.resting_on(differing) | {names[node] for node in after if node in names}
    for node in a.decisions:
        here = Ref(a.id, node.id)
        other = partners.get(node.id)
        if other is None:
            yield Pair(a.id, node.id, node.choice, None, "only_a", False, here, None)
            continue
        there = Ref(b.id, other.id)
        if other.choice == node.choice:
            paths = _differing(a, node, b, other)
            yield Pair(a.id, node.id, node.choice, other.choice, "same", False, here, there, paths)
        else:
            recorded = node.consumed is not None and other.consumed is not None
            origin = _read_the_same(a, node, b, other, names) if recorded else node.id not in downstream
            yield Pair(a.id, node.id, node.choice, other.choice, "changed", origin, here, there)


def _differing(a: Graph, node: Node, b: Graph, other: Node) -> list[str]:
    was, now = arguments_of(a, node), arguments_of(b, other)
    if was is None or now is None:
        return []
    # To Python, true is 1.
    ours, theirs = ({path: (type(v) is bool, v) for path, v in given.items()} for given in (was, now))
    return [path for path in ours | theirs if ours.get(path) != theirs.get(path)]


def _read_the_same(a: Graph, node: Node, b: Graph, other: Node, names: Mapping[str, str]) -> bool:
    theirs = {names.get(field, field): value for field, value in values_read(b, other).items()}
    return _canonical(values_read(a, node)) == _canonical(theirs)
