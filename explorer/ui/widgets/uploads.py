"""Getting files into the workspace, by upload or by ingesting, and opening them again."""

from collections.abc import Callable

import streamlit as st

from explorer.errors import ExplorerError
from explorer.formats.loader import UnnamedColumnsError
from explorer.ingestion.decisions import ingest, ingested_keys
from explorer.inputs import InputFile
from explorer.limits import LIMITS, MB
from explorer.model.columns import Columns
from explorer.phrases import count
from explorer.server import visitor
from explorer.server.open_case import OpenCase
from explorer.times import describe_time
from explorer.ui import shell, visit
from explorer.workspace import uploads
from explorer.workspace.sources import INGESTED
from . import markup, progress

_FOR_MORE = "An upload is held in memory. For more than that takes, run `decision-explorer serve FOLDER`."


def uploader(
    key: str,
    label: str,
    on_open: Callable[[OpenCase], None],
    columns: Columns | None = None,
    on_table: Callable[[list[InputFile]], None] | None = None,
) -> None:
    """Takes files, a zip or a folder, keeps them in the workspace, and hands over their case.

    Tables are read with `columns`. Without, they go to `on_table`, which asks for them.
    """

    number = st.session_state.get(f"{key}-round", 0)
    left, right = st.columns(2)
    arrived = left.file_uploader(
        label, accept_multiple_files=True, key=f"{key}-files-{number}", help=_FOR_MORE
    )
    arrived = (
        right.file_uploader("Or a folder", accept_multiple_files="directory", key=f"{key}-folder-{number}")
        or arrived
    )
    with st.container():
        if guest := visitor.guest():
            most = guest.quotas.case_bytes // MB
            markup.line(f"This demo opens {most} MB at a time. Your browser leaves out any larger file.")
        if arrived:
            files = [InputFile(upload.name, upload.getvalue()) for upload in arrived]
            try:
                with st.spinner("Opening"), progress.bar("Reading") as advance:
                    on_open(visit.library().add(files, progress=advance, columns=columns))
            except ExplorerError as error:
                if on_table and isinstance(error, UnnamedColumnsError):
                    on_table(files)
                else:
                    st.session_state[f"{key}-result"] = "error", str(error)
            # A fresh widget, so that the next upload is a case of its own.
            st.session_state[f"{key}-round"] = number + 1
            visitor.release(*(upload.file_id for upload in arrived))
            st.rerun()
        markup.outcome(key)


def one_file(key: str, label: str, take: Callable[[str, bytes], None]) -> None:
    """`take` gets the name and the bytes, and may refuse them. The field is then empty again."""
    number = st.session_state.get(f"{key}-round", 0)

    def received() -> None:
        if upload := st.session_state[f"{key}-{number}"]:
            try:
                take(upload.name, upload.getvalue())
            except ExplorerError as error:
                st.session_state[f"{key}-result"] = "error", str(error)
            visitor.release(upload.file_id)
            st.session_state[f"{key}-round"] = number + 1

    st.file_uploader(label, key=f"{key}-{number}", on_change=received)
    markup.outcome(key)


def stored_cases() -> dict[str, str]:
    """A description of each upload, by case id."""
    stored = uploads.listed(visit.library().workspace)
    return {upload.id: f"{upload.title} · uploaded {describe_time(upload.stored_at)}" for upload in stored}


def ingest_form(opened: OpenCase) -> None:
    markup.section(
        "Collect traces over time",
        "The workspace gathers traces from many uploads and opens as one case, so that patterns span them "
        "all. A decision is added only once.",
    )
    with markup.row("bottom"):
        limit = st.number_input("Most decisions a trace", 1, value=LIMITS.ingested, step=100, width=190)
        add = st.button("Ingest the open traces", type="primary")
    if add:
        with shell.errors_shown():
            if guest := visitor.guest():
                guest.check_ingesting()
            report = ingest(visit.library().workspace, opened.case, limit)
            markup.notice(
                "warning" if report.remaining else "success",
                f"Of {count(report.total, 'decision')}: {report.created:,} created, {report.skipped:,} "
                f"skipped (already there), {report.remaining:,} remaining.",
                " Ingest again to go on, or raise the limit." if report.remaining else None,
            )
    ingested_button()


def ingested_button() -> None:
    """Opens the workspace as a case, if anything has been ingested."""
    with shell.errors_shown():
        held = len(ingested_keys(visit.library().workspace))
        if held and visit.get("case") != INGESTED:
            label = f"Open the workspace: {count(held, 'ingested decision')}"
            st.button(label, icon=":material/inventory_2:", on_click=visit.switch_case, args=(INGESTED,))
