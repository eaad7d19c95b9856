"""What was known on this date? What changed between two dates?"""

import streamlit as st

from explorer.analysis.time_travel import moments
from explorer.review.overlay import named_by
from explorer.ui import shell
from explorer.ui.timeline import dates, views
from explorer.ui.widgets import controls, markup
from explorer.ui.widgets.assessment import Assessment

opened = shell.enter_with_case("What was known then?")
case = opened.case
with st.container(), shell.errors_shown():
    views.ask_for_snapshot_times(opened)
    views.index_of(case)
if not moments(case):
    markup.stop(
        "Nothing in this case has a time, so it cannot be rewound. Record a timestamp on each decision."
    )

moment = dates.choose_moment(case)
views.statement(case, moment, named_by(Assessment(opened).review.entries, moment))

offered = {"decisions": "Decisions"} if case.graphs else {}
offered |= {"snapshot": "Snapshot"} if case.snapshots else {}
with (bar := markup.row()):
    view = controls.view_switch(offered | {"changes": "What changed between two dates"})
match view:
    case "decisions":
        views.decisions(case, moment, bar)
    case "snapshot":
        views.snapshot(case, moment)
    case "changes":
        views.changes(case, moment)
