"""The three views that share one graph and one panel for the selected node."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial

import pandas as pd
import streamlit as st

from explorer.model import Ref
from explorer.model.findings import by_kind
from explorer.phrases import count
from explorer.review.verdicts import outcome_of
from explorer.rules.audit import titles
from explorer.ui import canvas, visit
from explorer.ui.canvas.marks import ORANGE, Mark, Marks
from explorer.ui.explore import table_row
from explorer.ui.widgets import alterations, controls, decision_table, inspector, integrity_marks, markup
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import node_table
from . import finding_list, integrity_panels, register_view, review_entries, review_forms

_FOUND = Mark("!", "finding", ORANGE, "a check found something here", True)
_Beside = Callable[[], None] | None
"""What a list puts over the panel of the selected node."""


def integrity(assessment: Assessment) -> None:
    def above(selected: Ref | None) -> None:
        if findings := assessment.verification.findings:
            finding_list.show("integrity", findings, selected)

    left, right = _layout(assessment, integrity_marks.marks_of(assessment), above)
    with left:
        if affected := assessment.verification.affected:
            with st.expander(f"All that is affected ({len(affected):,})"):
                rows = [
                    (a.graph, a.node, "altered" if a.altered else "rests on an altered record")
                    for a in affected
                ]
                frame = pd.DataFrame(rows, columns=["Graph", "Node", "How"])
                node_table("affected", frame, visit.selected(assessment.case))
        integrity_panels.tombstones(assessment)
    with right:
        with st.container(border=True):
            integrity_panels.checkpoint(assessment)
        integrity_panels.limits(assessment)


def checks(assessment: Assessment) -> None:
    audit = assessment.audit

    def above(selected: Ref | None) -> _Beside:
        if not audit.findings:
            markup.info("No check found anything. That covers only what the files record.")
            return None
        return partial(register_view.form, assessment, *register_view.groups(assessment, selected))

    _, right = _layout(assessment, lambda ref: _FOUND if assessment.found_on(ref) else None, above)
    with right:
        for note in audit.notes:
            markup.line(note)
        if audit.not_checked:
            markup.section("What could not be checked", integrity_panels.sentences(audit.not_checked))
        if audit.warnings:
            with st.expander(f"{count(len(audit.warnings), 'warning')} from reading"):
                markup.show(integrity_panels.sentences(by_kind(audit.warnings)))
        markup.section("What is looked for", integrity_panels.sentences(titles().values()), basis="inferred")


def review(assessment: Assessment) -> None:
    marks = {
        ref: integrity_marks.VERDICT_MARKS[outcome_of(rulings)]
        for ref, rulings in assessment.verdicts.items()
    }
    left, right = _layout(assessment, marks.get, lambda selected: review_entries.ledger(assessment, selected))
    with left:
        if assessment.case.decision_count:
            decision_table.show(assessment.case, decision_table.search_box())
    with right, st.container(border=True):
        review_forms.snapshots(assessment)


def _layout(
    assessment: Assessment, marks: Marks, above: Callable[[Ref | None], _Beside]
) -> Sequence[AbstractContextManager[object]]:
    """A list over the graph, and the selected node beside them. Returns both columns."""
    case = assessment.reviewed
    selected = visit.selected(case)
    left, right = st.columns([5, 3])
    with left:
        with st.container(gap="xsmall"):
            beside = above(selected)
        if case.graphs and (graphs := controls.graph_picker(case))[0].columnar:
            table_row.draw(case, "audit", graphs[0], selected, marks)
        elif case.graphs:
            canvas.draw(case, "audit", graphs, selected, visit.select, marks=marks)
    with right, st.container():
        if beside:
            with st.container(border=True, key="settling"):
                beside()
        if case.graphs:
            with st.container(border=True, key="selection"):
                _panel(assessment, selected)
    return left, right


def _panel(assessment: Assessment, ref: Ref | None) -> None:
    if ref is None:
        markup.section("Pick a decision", "Click a node or a row, to see what it rests on and to review it.")
        return
    case = assessment.reviewed
    markup.show(inspector.headline(case.graphs[ref.graph], case.node(ref)))
    if not assessment.case.has(ref):
        markup.line("It stands for a decision of another graph, which a reviewer has linked to this one.")
        return
    with st.container():
        integrity_marks.show(assessment, ref)
        own = [f for f in assessment.verification.findings if f.node == ref.node and f.graph == ref.graph]
        found = assessment.found_on(ref) + own
        said = assessment.standings.of(ref).reason
        by_message = {f.message: f for f in found if f.kind != "tombstone" and f.message not in said}
        finding_list.describe(sorted(by_message.values(), key=lambda finding: not finding.breaks))
        alterations.show(assessment, ref)
    review_forms.form(assessment, ref)
    if st.button("See it in Explore", type="tertiary", icon=":material/account_tree:"):
        visit.go("explore")
