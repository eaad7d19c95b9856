"""A row of a table. It has no edges, so it is drawn with its values and its nearest precedents."""

from collections.abc import Callable
from typing import Any

from explorer.analysis.fields import text_of
from explorer.analysis.like_cases import Neighbour, nearest
from explorer.model import Case, Contents, Edge, Graph, Node, Ref, per_case
from explorer.phrases import as_text, clip, count
from explorer.ui import canvas, visit
from explorer.ui.canvas.marks import Marks
from explorer.ui.widgets import controls, links, markup, muted, tag, value
from .view import View

_VALUES_DRAWN, _PRECEDENTS_DRAWN, _DIFFERENCES = 3, 3, 5


@per_case
def _around(case: Case, ref: Ref) -> Graph:
    """The values in which its neighbours differ come first."""
    node, near = case.node(ref), nearest(case, ref)
    given = node.inputs or {}
    names = [
        name
        for name in dict.fromkeys([*(n for each in near for n in each.differences), *given])
        if name in given
    ]
    told = [
        (clip(name, 60), as_text(given[name]))
        for name in names[: _VALUES_DRAWN + (len(names) == _VALUES_DRAWN + 1)]
    ]
    told += [("and", count(len(names) - len(told), "more value"))] * (len(names) > len(told))
    nodes = {
        f"\n{n}": Node(id=f"\n{n}", type=name, label=said, is_decision=False)
        for n, (name, said) in enumerate(told)
    }
    edges = [Edge(name, node.id, "read") for name in nodes]
    nodes[node.id] = node
    for each in (each for each in near[:_PRECEDENTS_DRAWN] if each.ref.graph == ref.graph):
        nodes[each.ref.node] = case.node(each.ref)
        alike = "the same values" if given else "the same question"
        label = count(len(each.differences), "difference") if each.differences else alike
        edges.append(Edge(node.id, each.ref.node, "like", explains=False, label=label, basis="inferred"))
    return Graph(ref.graph, Contents(nodes, tuple(edges)))


def draw(
    case: Case,
    key: str,
    graph: Graph,
    selected: Ref | None,
    marks: Marks,
    on_select: Callable[[Ref], None] = visit.select,
    shows: Callable[[Node], bool] = lambda _: True,
) -> None:
    """`shows` says which rows are there. The values of the one in the centre come and go with it."""

    def select(ref: Ref | None) -> None:
        if ref and case.has(ref):
            on_select(ref)

    centre = selected or Ref(graph.id, next(iter(graph.nodes)))
    drawn = _around(case, centre)
    canvas.draw(
        case,
        key,
        [drawn],
        selected,
        select,
        dim=False,
        shows_node=lambda _, node: shows(node if node.is_decision else case.node(centre)),
        marks=lambda ref: marks(ref) if case.has(ref) else None,
    )


def _shown(cell: object) -> str | None:
    return (text_of(cell) or "").removesuffix("T00:00:00Z") or None


def neighbours(case: Case, ref: Ref) -> None:
    def differences(each: Neighbour) -> object:
        pairs = list(each.differences.items())
        told = [
            tag(
                "div",
                f"{name}: ",
                value(_shown(theirs), "empty"),
                muted(f" (here {clip(_shown(own) or 'empty', 40)})"),
            )
            for name, (own, theirs) in pairs[:_DIFFERENCES]
        ]
        more = (
            muted(f"and {', '.join(name for name, _ in pairs[_DIFFERENCES:])}")
            if pairs[_DIFFERENCES:]
            else None
        )
        if pairs:
            return tag("div", *told, more)
        return tag("div", "No value differs." if case.node(ref).inputs else "No values are recorded.")

    own = case.node(ref).choice
    blocks = [
        tag(
            "div",
            tag("b", f"{'=' if each.choice == own else '≠'} {each.choice}"),
            " ",
            links.to(each.ref, page=visit.page()),
            differences(each),
            style="dx-neighbour",
        )
        for each in nearest(case, ref)
    ]
    said = tag("div", *blocks) if blocks else muted("No earlier decision answers this question.")
    markup.section("Nearest precedents", said, basis="inferred")


class TableView(View[Graph]):
    def draw(self, bar: Any, selected: Ref | None, marks: Marks) -> None:
        with bar:
            controls.graph_picker(self.case, offer_all=False)
        draw(self.case, "row", self.graph, selected, marks)

    def overview(self) -> None:
        markup.section(
            "Pick a decision",
            "Search for a row above, or click one in the table below. You will see the values that it read, "
            "and how the nearest cases were decided.",
        )

    def details(self, node_id: str) -> None:
        neighbours(self.case, Ref(self.graph.id, node_id))
        super().details(node_id)
