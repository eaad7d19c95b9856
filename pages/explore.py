"""Why was this decided, what did it read, and what depends on it?"""

import streamlit as st

from explorer.ui import inspector, markup, neighbourhood, shell, tables, visit

case = shell.enter_with_case("Why was this decided?").case
shell.require_graphs(case)
selected = visit.selected(case)

left, right = st.columns([5, 3])
with left:
    neighbourhood.draw(case, selected)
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
