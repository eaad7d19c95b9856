"""Why was this decided, what did it read, and what depends on it?"""

import streamlit as st

from explorer.ui import canvas, controls, inspector, markup, shell, tables, visit
from explorer.ui.trace_views import exploring

case = shell.enter_with_case("Why was this decided?").case
shell.require_graphs(case)
if (graph := visit.current_graph(case)).trace:
    exploring.show(case, graph, graph.trace)
    st.stop()
selected = visit.selected(case)

left, right = st.columns([5, 3])
with left:
    canvas.draw("explore", controls.graph_picker(case), selected, visit.select, ancestry=True)
    tables.decision_table(case)
with right, st.container(border=True, key="inspector"):
    if selected:
        inspector.inspect(case, selected)
    else:
        markup.show(
            markup.title("Pick a decision"),
            "Click a node, or a row of the table below the graph. You will see what it rested on, "
            "the values it read and what rests on it.",
        )
