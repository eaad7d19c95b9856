"""Has the record been altered, what looks wrong, and what do I sign?"""

import streamlit as st

from explorer.ui import shell
from explorer.ui.audit import downloads, integrity_panels, judge_view, rule_editor, sample_queue, workbench
from explorer.ui.open import whats_new
from explorer.ui.widgets import controls, reviewer_name
from explorer.ui.widgets.assessment import Assessment

VIEWS = {
    "integrity": "Integrity",
    "checks": "Findings",
    "rules": "Your rules",
    "judge": "Judge",
    "sample": "Sample",
    "review": "Review",
    "report": "Report and export",
}


opened = shell.enter_with_case("Can this record be trusted?")
assessment = Assessment(opened)
with st.container():
    assessment.make_due()
    assessment.remember()
    whats_new.ask_if_in_doubt(assessment)
    integrity_panels.verdict(assessment)
has_judge = assessment.own_rules is not None and bool(assessment.own_rules.asking)
with st.container(horizontal=True, horizontal_alignment="distribute"):
    view = controls.view_switch(
        {name: title for name, title in VIEWS.items() if name != "judge" or has_judge}
    )
    reviewer_name.name_box()

match view:
    case "integrity":
        workbench.integrity(assessment)
    case "checks":
        workbench.checks(assessment)
    case "rules":
        rule_editor.show(assessment)
    case "judge":
        judge_view.show(assessment)
    case "sample":
        sample_queue.show(assessment)
    case "review":
        workbench.review(assessment)
    case "report":
        left, right = st.columns(2, border=True)
        with left:
            downloads.report(assessment)
        with right:
            downloads.exports(assessment)
