"""Pages that would go through a whole large case on every click work on one graph, and say so."""

from dataclasses import replace
from functools import lru_cache

import streamlit as st

from explorer.limits import LIMITS
from explorer.model import Case, Graph
from explorer.phrases import count
from explorer.ui import controls, markup, visit


@lru_cache(maxsize=4)
def _alone(case: Case, graph: Graph) -> Case:
    return replace(case, graphs={graph.id: graph})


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
    return _alone(case, visit.current_graph(case))
