"""What was known on this date? What changed between two dates?"""

import streamlit as st

from explorer.analysis.time_travel import state_at
from explorer.ui import controls, focus, markup, rewinding, shell
from explorer.ui.audit_views.assessment import Assessment

opened = shell.enter_with_case("What was known then?")
case = focus.narrowed(Assessment(opened.case).reviewed)
with st.container(), shell.errors_shown():
    rewinding.ask_for_snapshot_times(opened)
if not rewinding.moments(case):
    markup.notice(
        "info",
        "Nothing in this case has a time, so it cannot be rewound. Record a timestamp on each decision.",
    )
    st.stop()

moment = rewinding.choose_moment(case)
state = state_at(case, moment)
rewinding.statement(case, state)

views = {"decisions": "Decisions"} if case.graphs else {}
views |= {"snapshot": "Snapshot"} if case.snapshots else {}
match controls.view_switch(views | {"changes": "What changed between two dates"}):
    case "decisions":
        rewinding.decisions(case, state)
    case "snapshot":
        rewinding.snapshot(case, moment)
    case "changes":
        rewinding.changes(case, moment)
