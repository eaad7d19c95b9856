"""Has the record been altered, what looks wrong, and what do I sign?"""

import streamlit as st

from explorer.ui import controls, shell
from explorer.ui.audit_views import reporting, reviewing, verifying, workbench
from explorer.ui.audit_views.assessment import Assessment

VIEWS = {"integrity": "Integrity", "checks": "Checks", "review": "Review", "report": "Report and export"}

opened = shell.enter_with_case("Can this record be trusted?")
assessment = Assessment(opened.case)
with st.container():
    assessment.make_due()
    verifying.verdict(assessment)
with st.container(horizontal=True, horizontal_alignment="distribute"):
    view = controls.view_switch(VIEWS)
    reviewing.name_box()

match view:
    case "integrity":
        workbench.integrity(assessment)
    case "checks":
        workbench.checks(assessment)
    case "review":
        workbench.review(assessment)
    case "report":
        left, right = st.columns(2, border=True)
        with left:
            reporting.report(assessment, opened.title)
        with right:
            reporting.exports(assessment)
