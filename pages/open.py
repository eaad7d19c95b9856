"""What is in this file, and which questions can it answer?"""

import streamlit as st

from explorer.ui import entrance, shell, visit
from explorer.ui.open import column_form, contents, demo_cards, lead, overview, stored_uploads, whats_new
from explorer.ui.widgets import uploads
from explorer.ui.widgets.assessment import Assessment

shell.enter()
shell.heading("Decision Explorer", f"{entrance.whereabouts()} · times are UTC")
st.write(
    "Open a file of an AI system's decisions. See why each was made, replay it, "
    "rewind it and find its precedents."
)

uploads.uploader(
    "case",
    "Agent traces and logs, decision records or your own table: files or a zip",
    lambda case: column_form.open_instead(case.id),
    on_table=column_form.ask,
)
with st.container(), shell.errors_shown():
    if column_form.is_asking():
        with st.container(border=True):
            column_form.show()
    elif opened := visit.open_case():
        with st.container():
            shell.fold_pages(opened)
            shell.warn_if_stale(opened)
            assessment = Assessment(opened)
            whats_new.ask_if_in_doubt(assessment)
        with st.container(border=True, gap="xsmall", key="lead"):
            lead.show(assessment)
        with st.container():
            whats_new.show(assessment)
        with st.container(border=True):
            contents.show(assessment)
        overview.show(assessment)
        assessment.remember()
stored_uploads.show()
uploads.ingested_button()
demo_cards.show()
