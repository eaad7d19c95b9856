"""What is in this file, and which questions can it answer?"""

import streamlit as st

from explorer.ui import entrance, shell, visit
from explorer.ui.open import contents, demo_cards, overview
from explorer.ui.widgets import uploads

shell.enter()
shell.heading("Decision Explorer", f"{entrance.whereabouts()} · times are UTC")
st.write(
    "Open a file of an AI system's decisions. See why each was made, replay it, "
    "rewind it and find its precedents."
)

uploads.uploader(
    "case",
    "Agent traces, decision records, snapshots or an .agenthood folder: files or a zip",
    lambda case: visit.switch_case(case.id),
)
with st.container(), shell.errors_shown():
    if opened := visit.open_case():
        with st.container():
            shell.warn_if_stale(opened)
        with st.container(border=True):
            contents.show(opened)
        overview.show(opened)
uploads.recent_uploads()
uploads.ingested_button()
demo_cards.show()
