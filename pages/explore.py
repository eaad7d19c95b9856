"""Why was this decided, what did it read, and what depends on it?"""

from functools import partial

import streamlit as st

from explorer.ui import decision_table, inspector, markup, neighbourhood, shell, visit
from explorer.ui.audit_views import standing
from explorer.ui.audit_views.assessment import Assessment
from explorer.ui.trace_views import exploring

assessment = Assessment(shell.enter_with_case("Why was this decided?").case)
case = assessment.reviewed
shell.require_graphs(case)
if (graph := visit.current_graph(case)).trace:
    exploring.show(case, graph, graph.trace, assessment)
    st.stop()
selected = visit.selected(case)

left, right = st.columns([5, 3])
# The inspector is written first, so that a click fills it before the table is sent again.
with right, st.container(border=True, key="inspector"):
    if selected:
        inspector.inspect(case, selected, partial(standing.in_inspector, assessment))
    else:
        markup.show(
            markup.title("Pick a decision"),
            "Click a node, or a row of the table below the graph. You will see what it rested on, "
            "the values it read and what rests on it.",
        )
with left:
    neighbourhood.draw(case, selected, standing.warning_marks(assessment))
    decision_table.show(case)
