"""Why was this decided, what did it read, and what depends on it?"""

from functools import partial

import streamlit as st

from explorer.ui import canvas, controls, inspector, markup, shell, tables, visit
from explorer.ui.audit_views import standing
from explorer.ui.audit_views.assessment import Assessment
from explorer.ui import inspector, markup, neighbourhood, shell, tables, visit

assessment = Assessment(shell.enter_with_case("Why was this decided?").case)
case = assessment.reviewed
shell.require_graphs(case)
selected = visit.selected(case)

left, right = st.columns([5, 3])
with left:
    marks = standing.warning_marks(assessment)
    canvas.draw("explore", controls.graph_picker(case), selected, visit.select, ancestry=True, marks=marks)
    neighbourhood.draw(case, selected)
    tables.decision_table(case)
with right, st.container(border=True, key="inspector"):
    if selected:
        inspector.inspect(case, selected, partial(standing.in_inspector, assessment))
    else:
        markup.show(
            markup.title("Pick a decision"),
            "Click a node, or a row of the table below the graph. You will see what it rested on, "
            "the values it read and what rests on it.",
        )
