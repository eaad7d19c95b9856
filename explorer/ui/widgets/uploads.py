"""Taking an upload, and finding an earlier one again."""

from collections.abc import Callable

import streamlit as st

from explorer.errors import ExplorerError
from explorer.inputs import InputFile
from explorer.limits import MB
from explorer.server import visitor
from explorer.times import describe_time
from explorer.ui import visit
from explorer.ui.widgets import markup, progress
from explorer.workspace.library import OpenCase

_RECENT = 30


def uploader(key: str, label: str, on_open: Callable[[OpenCase], None]) -> None:
    """Takes files, a zip or a folder, keeps them in the workspace, and hands over their case."""

    number = st.session_state.get(f"{key}-round", 0)
    left, right = st.columns(2)
    uploads = left.file_uploader(label, accept_multiple_files=True, key=f"{key}-files-{number}")
    uploads = (
        right.file_uploader("Or a folder", accept_multiple_files="directory", key=f"{key}-folder-{number}")
        or uploads
    )
    with st.container():
        if guest := visitor.guest():
            most = guest.quotas.case_bytes // MB
            markup.line(f"This demo opens {most} MB at a time. Your browser leaves out any larger file.")
        if uploads:
            files = [InputFile(upload.name, upload.getvalue()) for upload in uploads]
            try:
                with st.spinner("Opening"), progress.bar("Reading") as advance:
                    on_open(visit.library().add(files, progress=advance))
            except ExplorerError as error:
                st.session_state[f"{key}-error"] = str(error)
            # A fresh widget, so that the next upload is a case of its own.
            st.session_state[f"{key}-round"] = number + 1
            visitor.release(*(upload.file_id for upload in uploads))
            st.rerun()
        if message := st.session_state.pop(f"{key}-error", None):
            markup.error(message)


def stored_cases(most: int = _RECENT) -> dict[str, str]:
    """A description of each of the latest uploads, by case id."""
    workspace = visit.library().workspace
    described = {}
    for case_id in workspace.case_ids()[:most]:
        try:
            manifest = workspace.manifest(case_id)
            described[case_id] = f"{manifest.title} · uploaded {describe_time(manifest.stored_at)}"
        except ExplorerError:
            described[case_id] = f"{case_id} · cannot be read"
    return described


def recent_uploads() -> None:
    if not (cases := stored_cases()):
        return

    def reopen() -> None:
        if st.session_state["recent"]:
            visit.switch_case(st.session_state["recent"])

    st.session_state["recent"] = None
    st.selectbox(
        f"Or one of your latest {_RECENT} uploads" if len(cases) == _RECENT else "Or an earlier upload",
        list(cases),
        index=None,
        format_func=cases.__getitem__,
        key="recent",
        on_change=reopen,
    )
