"""Why a node was decided, what it read, and what depends on it. Each kind of graph has its own answers."""

from collections.abc import Iterable

from msgspec import Struct

from explorer.model import Case, Graph, Node, ValueRead, reached
from explorer.model.walks import depth_first
from explorer.statements import Statement, stated

NOT_DECIDED = "(not decided yet then)"


class Explanation(Struct, frozen=True):
    """`why`, `where` and `impact` are None where the file does not record them."""

    graph: str
    node: str
    why: list[str] | None
    where: list[str] | None
    impact: list[str] | None
    values: list[ValueRead] | None
    not_known_then: list[str] = []
    """Decisions in `why` whose answers the file dates after this one relied on them."""
    used_by: list[str] | None = None
    """In a trace, the later calls with a value from its result. Like `where` there, it is inferred."""
    relied_on_by: list[str] = []
    """Decisions outside `impact` that read its answer, or have a recorded link from it."""
    later_without_causes: int = 0
    """How many later decisions do not record their causes, and so may be missing from `impact`."""


def not_known_then(graph: Graph, node: Node, why: Iterable[str]) -> list[str]:
    relied, nodes = graph.relied_on(node), graph.nodes
    return [name for name in why if not nodes[name].known_at(relied.get(name) or node.known_from)]


def as_later(node: Node) -> str:
    """To stand where its answer would, beside something that came before that answer."""
    return "not decided yet at that time" + ("" if node.choice is None else f" (later: {node.choice})")


def explain(case: Case, node: str, graph: str | None = None) -> Explanation:
    """The why-ancestry, the values read and the impact of one node."""
    holder, found = case.find(node, graph)
    values = holder.where(found)
    fields = None if values is None else [read.field for read in values]
    why = holder.why(found.id) if found.has_causes else None
    impact = holder.impact(found.id)
    in_impact = set(impact)
    return Explanation(
        graph=holder.id,
        node=found.id,
        why=why,
        where=holder.run.suppliers(found) if holder.run else fields,
        impact=impact if impact or holder.records_impact(found.id) else None,
        values=values,
        used_by=holder.run.users(found) if holder.run else None,
        not_known_then=not_known_then(holder, found, why or ()) if holder.shows_cause else [],
        relied_on_by=[name for name in holder.relying_on([found.id]) if name not in in_impact],
        later_without_causes=holder.later_without_causes(found.id),
    )


def gap_in_impact(explanation: Explanation) -> Statement | None:
    """Why a list of what rests on the node may not be whole."""
    if explanation.impact and explanation.later_without_causes:
        return stated("impact_may_be_more", number=explanation.later_without_causes)
    return None


def trace_decision_chain(case: Case, node: str, graph: str | None = None) -> list[str]:
    """Ids reached depth-first towards causes, along edges of every type. Causes come first, `node` last.

    As in agenthood, a node that has no record gives an empty list.
    """
    if (holder := _holder(case, node, graph)) is None:
        return []
    return holder.contents.recorded(
        depth_first(node, lambda at: (edge.source for edge in holder.incoming[at]))
    )


def analyze_decision_impact(case: Case, node: str, graph: str | None = None) -> list[str]:
    """Ids reached breadth-first towards effects, along edges of every type, without `node` itself."""
    if (holder := _holder(case, node, graph)) is None:
        return []
    return holder.contents.recorded(reached([node], lambda at: (edge.target for edge in holder.outgoing[at])))


def _holder(case: Case, node: str, graph: str | None) -> Graph | None:
    recorded = any(node in g.nodes and not g.nodes[node].outside for g in case.select(graph))
    return case.find(node, graph)[0] if recorded else None
