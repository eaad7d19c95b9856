"""Pages that would go through a whole large case on every click work on one graph, and say so."""

import streamlit as st

from explorer.limits import LIMITS
from explorer.model import Case, Graph, per_case
from explorer.phrases import count
from explorer.ui import visit
from explorer.ui.widgets import controls, markup


@per_case
def alone(case: Case, graph: Graph) -> Case:
    return case.only([graph])


def narrowed(case: Case) -> Case:
    if case.decision_count <= LIMITS.decisions_at_once or len(case.graphs) == 1:
        return case
    with st.container(border=True):
        if st.toggle(
            f"Use all {count(case.decision_count, 'decision')} here (slow)",
            key="everything",
            persist_state="session",
        ):
            return case
        controls.graph_picker(case, offer_all=False)
        markup.line(f"This view covers this graph, and leaves out the {len(case.graphs) - 1:,} others.")
    return alone(case, visit.current_graph(case))
