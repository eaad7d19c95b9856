"""What is in this file, and which questions can it answer?"""

import streamlit as st

from explorer.ui import markup, opening, overview, shell, visit
from explorer.ui.trace_views import ingesting

shell.enter()
markup.heading("Decision Explorer", "Everything stays on this machine · times are UTC")
st.write(
    "Open a file of an AI system's decisions. See why each was made, replay it, "
    "rewind it and find its precedents."
)

opening.uploader(
    "case",
    "Agent traces, decision records, snapshots or an .agenthood folder: files or a zip",
    lambda case: visit.switch_case(case.id),
)
with st.container(), shell.errors_shown():
    if opened := visit.open_case():
        with st.container(border=True):
            opening.contents(opened)
        overview.show(opened)
opening.recent_uploads()
ingesting.open_button()
opening.demo_cards()
