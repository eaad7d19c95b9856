"""A row of a table. It has no edges, so it is drawn with its values and its nearest precedents."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from explorer.analysis.fields import text_of
from explorer.analysis.like_cases import Neighbour, nearest
from explorer.model import Case, Contents, Edge, Graph, Node, Ref, per_case
from explorer.phrases import as_text, clip, count
from explorer.ui import canvas, visit
from explorer.ui.canvas.marks import Marks
from explorer.ui.widgets import Html, controls, links, markup, muted, tag, value
from explorer.ui.widgets.assessment import Assessment
from .view import View

_VALUES_DRAWN, _PRECEDENTS_DRAWN, _DIFFERENCES = 3, 3, 5


@per_case
def _around(case: Case, ref: Ref) -> Graph:
    """The values in which its neighbours differ come first."""
    node, near = case.node(ref), nearest(case, ref)
    given = node.inputs or {}
    differing = [name for neighbour in near for name in neighbour.differences if name in given]
    names = list(dict.fromkeys([*differing, *given]))
    drawn = names if len(names) <= _VALUES_DRAWN + 1 else names[:_VALUES_DRAWN]
    told = [(clip(name, 60), as_text(given[name])) for name in drawn]
    if drawn != names:
        told.append(("and", count(len(names) - len(drawn), "more value")))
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


def _differences(node: Node, neighbour: Neighbour) -> Html:
    if not neighbour.differences:
        return tag("div", "No value differs." if node.inputs else "No values are recorded.")
    told = []
    for name, (own, theirs) in islice(neighbour.differences.items(), _DIFFERENCES):
        here = muted(f" (here {clip(_shown(own) or 'empty', 40)})")
        told.append(tag("div", f"{name}: ", value(_shown(theirs), "empty"), here))
    if others := list(neighbour.differences)[_DIFFERENCES:]:
        told.append(muted(f"and {', '.join(others)}"))
    return tag("div", *told)


def neighbours(case: Case, ref: Ref) -> None:
    own = case.node(ref).choice
    blocks = [
        tag(
            "div",
            tag("b", f"{'=' if each.choice == own else '≠'} {each.choice}"),
            " ",
            links.to(each.ref, page=visit.page()),
            _differences(case.node(ref), each),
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

    def overview(self, assessment: Assessment) -> None:
        markup.section(
            "Pick a decision",
            "Search for a row above, or click one in the table below. You will see the values that it read, "
            "and how the nearest cases were decided.",
        )

    def details(self, node_id: str) -> None:
        neighbours(self.case, Ref(self.graph.id, node_id))
        super().details(node_id)
