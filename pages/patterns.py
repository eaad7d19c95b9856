"""What do these agents habitually choose?"""

import streamlit as st

from explorer.phrases import count
from explorer.traces.graph import traces_among
from explorer.ui import shell
from explorer.ui.patterns import habits_view, trials_view
from explorer.ui.widgets import controls, markup, uploads
from explorer.workspace import ingestion

opened = shell.enter_with_case("What do these agents habitually choose?")
case = opened.case
traces = traces_among(case.graphs.values())
if not any(graph.decisions for graph in traces):
    cause = "These traces hold no decisions" if traces else "This case holds no agent traces"
    markup.info(f"{cause}, so there are no patterns. Open traces with tool calls on the Open page.")
    uploads.ingested_button()
    st.stop()

views = {"patterns": "Patterns", "trials": "Trials of one task"}
views |= {} if opened.id == ingestion.CASE_ID else {"ingest": "Ingest"}
with markup.row():
    view = controls.view_switch(views)
    others = len(case.graphs) - len(traces)
    markup.line(
        f"{count(sum(len(graph.decisions) for graph in traces), 'decision')} in "
        f"{count(len(traces), 'trace')}.",
        f" Left out, as they are not traces: {count(others, 'graph')}." if others else None,
        f" The Open page lists {count(case.warning_count, 'warning')}." if case.problems else None,
    )
match view:
    case "patterns":
        habits_view.show(case)
    case "trials":
        trials_view.show(case)
    case "ingest":
        uploads.ingest_form(opened)
