"""What do these agents habitually choose, and were like cases treated alike?"""

import streamlit as st

from explorer.phrases import count
from explorer.traces.graph import traces_among
from explorer.ui import shell
from explorer.ui.patterns import groups_view, habits_view, trials_view
from explorer.ui.widgets import controls, markup, uploads
from explorer.ui.widgets.assessment import Assessment
from explorer.workspace.sources import INGESTED

opened = shell.enter_with_case("What is habitually chosen, and for whom?")
case = opened.case
traces = traces_among(case.graphs.values())
if not case.decision_count:
    markup.info(
        "This case holds no decisions, so there are no patterns. The Open page says what it does hold."
    )
    uploads.ingested_button()
    st.stop()

views = (
    {"patterns": "Patterns", "trials": "Trials of one task"}
    if any(graph.decision_count for graph in traces)
    else {}
)
views |= {"rates": "Rates by group", "alike": "Like cases"}
views |= {"ingest": "Ingest"} if traces and opened.id != INGESTED else {}
with markup.row():
    view = controls.view_switch(views)
    others = len(case.graphs) - len(traces)
    if view not in ("rates", "alike"):
        markup.line(
            f"{count(sum(graph.decision_count for graph in traces), 'decision')} in "
            f"{count(len(traces), 'trace')}.",
            f" Left out, as they are not traces: {count(others, 'graph')}." if others else None,
            f" The Open page lists {count(case.warning_count, 'warning')}." if case.problems else None,
        )
match view:
    case "patterns":
        habits_view.show(case)
    case "trials":
        trials_view.show(case)
    case "rates":
        groups_view.show_rates(Assessment(opened))
    case "alike":
        groups_view.show_alike(Assessment(opened))
    case "ingest":
        uploads.ingest_form(opened)
