"""How a graph is shown. This serves any graph, and a kind that has more to show overrides a part."""

from typing import Any, Generic, TypeVar

from explorer.model import Case, Graph, Ref
from explorer.ui import visit
from explorer.ui.canvas.marks import RULE_BROKEN, Marks
from explorer.ui.widgets import decision_table, desk, inspector, integrity_marks, markup
from explorer.ui.widgets.assessment import Assessment
from . import neighbourhood

AnyGraph = TypeVar("AnyGraph", bound=Graph)


class View(Generic[AnyGraph]):
    def __init__(self, case: Case, graph: AnyGraph) -> None:
        self.case, self.graph = case, graph

    def explore(self, assessment: Assessment) -> None:
        """The body of the Explore page."""
        selected = visit.selected(self.case)
        places = desk.lay_out(self.case, wide=True)
        # The inspector is written first, so that a click fills it before the table is sent again.
        with places.panel:
            self.inspect(selected, assessment)
        with places.left:
            warned, broken = integrity_marks.warning_marks(assessment), assessment.broken_rules
            self.draw(places.bar, selected, lambda ref: warned(ref) or (RULE_BROKEN if broken(ref) else None))
            if not places.query:
                decision_table.show(self.case, "")

    def draw(self, bar: Any, selected: Ref | None, marks: Marks) -> None:
        neighbourhood.draw(self.case, self.graph, bar, selected, marks, "whole")

    def inspect(self, ref: Ref | None, assessment: Assessment) -> None:
        if ref is None:
            return self.overview(assessment)
        node = self.case.node(ref)
        markup.show(inspector.headline(self.graph, node))
        for finding in assessment.broken_rules(ref):
            markup.warning(finding.message, markup.badge("judged") if finding.judge else None)
        for finding in self.case.findings:
            if (finding.subject, finding.file, finding.line) == (node.id, node.file, node.line):
                markup.warning(finding.message)
        self.particulars(ref, assessment)
        integrity_marks.in_inspector(assessment, ref)
        if node.is_decision:
            inspector.ways_onward(node)
        self.details(node.id)
        return inspector.raw_record(node)

    def particulars(self, ref: Ref, assessment: Assessment) -> None:
        """What belongs right under the headline."""

    def overview(self, assessment: Assessment) -> None:
        """What the inspector holds while nothing is selected."""
        markup.section(
            "Pick a decision",
            "Click a node, or search for one above. You will see what it rested on, "
            "the values it read and what rests on it.",
        )

    def details(self, node_id: str) -> None:
        inspector.ancestry(self.case, self.graph, self.graph.nodes[node_id])

    def sequel(self, node_id: str) -> str | None:
        """What became of a decision, for the card of a precedent."""
        return None
