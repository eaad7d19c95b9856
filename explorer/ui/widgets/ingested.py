"""Adding the open traces to the workspace, and opening what it holds."""

import streamlit as st

from explorer.limits import LIMITS
from explorer.phrases import count
from explorer.server import visitor
from explorer.ui import shell, visit
from explorer.ui.widgets import markup
from explorer.workspace import ingestion
from explorer.workspace.library import OpenCase


def show(opened: OpenCase) -> None:
    markup.show(
        markup.title("Collect traces over time"),
        "The workspace gathers traces from many uploads and opens as one case, "
        "so that patterns span them all. "
        "A decision is added only once.",
    )
    with markup.row("bottom"):
        limit = st.number_input("Most decisions a trace", 1, value=LIMITS.ingested, step=100, width=190)
        add = st.button("Ingest the open traces", type="primary")
    if add:
        with shell.errors_shown():
            if guest := visitor.guest():
                guest.check_ingesting()
            report = ingestion.ingest(visit.library().workspace, opened.originals, opened.case, limit)
            markup.notice(
                "warning" if report.remaining else "success",
                f"Of {count(report.total, 'decision')}: {report.created:,} created, "
                f"{report.skipped:,} skipped "
                f"(already there), {report.remaining:,} remaining.",
                " Ingest again to go on, or raise the limit." if report.remaining else None,
            )
    open_button()


def open_button() -> None:
    """Opens the workspace as a case, if anything has been ingested."""
    with shell.errors_shown():
        held = sum(ingestion.ingested_cases(visit.library().workspace).values())
        if held and visit.get("case") != ingestion.CASE_ID:
            label = f"Open the workspace: {count(held, 'ingested decision')}"
            st.button(
                label, icon=":material/inventory_2:", on_click=visit.switch_case, args=(ingestion.CASE_ID,)
            )
