"""The three views that share one graph and one panel for the selected node."""

from collections.abc import Callable, Mapping

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explorer.analysis.audit_checks import CHECKS
from explorer.model import Ref
from explorer.review.overlay import gravest
from explorer.ui import canvas, controls, decision_table, inspector, markup, visit
from explorer.ui.audit_views import finding_list, reviewing, standing, verifying
from explorer.ui.audit_views.assessment import Assessment
from explorer.ui.marks import ORANGE, Mark
from explorer.ui.tables import node_table

_FOUND = Mark("!", "finding", ORANGE, "a check found something here", True)


def integrity(assessment: Assessment) -> None:
    def above(selected: Ref | None) -> None:
        if findings := assessment.verification.findings:
            finding_list.show("integrity", findings, selected)
        if affected := assessment.verification.affected:
            with st.expander(f"All that is affected ({len(affected):,})"):
                rows = [
                    (a.graph, a.node, "altered" if a.altered else "rests on an altered record")
                    for a in affected
                ]
                node_table("affected", pd.DataFrame(rows, columns=["Graph", "Node", "How"]), selected)

    left, right = _layout(assessment, standing.IntegrityMarks(assessment), above)
    with left:
        verifying.tombstones(assessment)
    with right:
        with st.container(border=True):
            verifying.checkpoint(assessment)
        verifying.limits(assessment)


def checks(assessment: Assessment) -> None:
    audit = assessment.audit

    def above(selected: Ref | None) -> None:
        if audit.findings:
            finding_list.show("checks", audit.findings, selected)
        else:
            markup.notice("info", "No check found anything. That covers only what the files record.")

    _, right = _layout(
        assessment, dict.fromkeys(finding_list.nodes_with("checks", audit.findings), _FOUND), above
    )
    with right:
        if audit.not_checked:
            markup.show(markup.title("What could not be checked"), verifying.sentences(audit.not_checked))
        markup.show(markup.title("What is looked for", "inferred"), verifying.sentences(CHECKS.values()))


def review(assessment: Assessment) -> None:
    marks = {ref: standing.VERDICT_MARKS[gravest(rulings)] for ref, rulings in assessment.verdicts.items()}
    left, right = _layout(assessment, marks, lambda selected: reviewing.ledger(assessment, selected))
    with left:
        if assessment.case.decision_count:
            decision_table.show(assessment.case)
    with right, st.container(border=True):
        reviewing.snapshots(assessment)


def _layout(
    assessment: Assessment, marks: Mapping[Ref, Mark], above: Callable[[Ref | None], None]
) -> tuple[DeltaGenerator, DeltaGenerator]:
    """A list over the graph, and the selected node beside them. Returns both columns."""
    case = assessment.reviewed
    selected = visit.selected(case)
    left, right = st.columns([5, 3])
    with left:
        with st.container():
            above(selected)
        if case.graphs:
            canvas.draw("audit", controls.graph_picker(case), selected, visit.select, marks=marks)
    with right, st.container():
        if case.graphs:
            with st.container(border=True, key="selection"):
                _panel(assessment, selected)
    return left, right


def _panel(assessment: Assessment, ref: Ref | None) -> None:
    if ref is None:
        markup.show(
            markup.title("Pick a decision"),
            "Click a node or a row, to see what it rests on and to review it.",
        )
        return
    case = assessment.case
    markup.show(inspector.headline(case.graphs[ref.graph], case.node(ref)))
    with st.container():
        standing.show(assessment, ref)
        found = finding_list.nodes_with("integrity", assessment.verification.findings).get(ref, [])
        checked = finding_list.nodes_with("checks", assessment.audit.findings).get(ref, [])
        said = assessment.standings.of(ref).reason
        by_message = {
            f.message: f for f in (*checked, *found) if f.kind != "tombstone" and f.message not in said
        }
        finding_list.describe(sorted(by_message.values(), key=lambda finding: not finding.breaks))
    reviewing.form(assessment, ref)
    if st.button("See it in Explore", type="tertiary", icon=":material/account_tree:"):
        visit.go("explore")
