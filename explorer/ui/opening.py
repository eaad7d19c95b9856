"""The parts of the Open page."""

import io
import zipfile
from collections.abc import Callable

import pandas as pd
import streamlit as st

from explorer.analysis.coverage import QUESTIONS, Coverage
from explorer.analysis.summary import Summary, summarise
from explorer.demos.catalogue import DEMOS, Demo
from explorer.errors import ExplorerError
from explorer.formats.files import InputFile, read_paths
from explorer.locations import APP_ROOT
from explorer.model import Case
from explorer.phrases import count, listing
from explorer.times import describe_time
from explorer.ui import markup, visit, waiting
from explorer.ui.markup import Html, muted, tag
from explorer.ui.remembering import per_case
from explorer.ui.tables import table
from explorer.workspace.library import OpenCase

_RECENT = 30
_summary = per_case(summarise)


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
        if uploads:
            files = [InputFile(upload.name, upload.getvalue()) for upload in uploads]
            try:
                with st.spinner("Opening"), waiting.progress("Reading") as advance:
                    on_open(visit.library().add(files, progress=advance))
            except ExplorerError as error:
                st.session_state[f"{key}-error"] = str(error)
            # A fresh widget, so that the next upload is a case of its own and Streamlit frees this one.
            st.session_state[f"{key}-round"] = number + 1
            st.rerun()
        if message := st.session_state.pop(f"{key}-error", None):
            markup.notice("error", message)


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


def demo_cards() -> None:
    columns = [column for _ in range(0, len(DEMOS), 3) for column in st.columns(3, border=True)]
    for demo, column in zip(DEMOS, columns, strict=False):
        with column:
            markup.show(markup.title(demo.title), tag("p", muted(demo.description)), tag("i", demo.question))
            st.space("stretch")
            with st.container(horizontal=True, gap="xsmall"):
                if st.button("Open demo", key=f"open-{demo.folder}", type="primary"):
                    st.switch_page(
                        visit.page_file(demo.page), query_params={"case": demo.case_id, **demo.link}
                    )
                st.download_button(
                    "Files",
                    _zipped(demo),
                    f"{demo.folder}.zip",
                    key=f"get-{demo.folder}",
                    icon=":material/download:",
                    on_click="ignore",
                )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption("To write your own:", width="content")
        schemas = (APP_ROOT / "schemas" / f"{name}.schema.json" for name in ("decision-record", "snapshot"))
        for path in (DEMOS[1].path / "monday.jsonl", *schemas):
            name = "example.jsonl" if path.suffix == ".jsonl" else path.name
            st.download_button(
                name, path.read_bytes(), name, icon=":material/download:", type="tertiary", on_click="ignore"
            )


def _zipped(demo: Demo) -> Callable[[], bytes]:
    def make() -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in read_paths([demo.path])[0]:
                archive.writestr(file.name, file.data)
        return buffer.getvalue()

    return make


def contents(opened: OpenCase) -> None:
    """What was recognised, which questions it can answer, and what is wrong with it."""
    case = opened.case
    summary = _summary(case)
    read = sum(file.format is not None for file in case.files)
    markup.show(
        markup.title(opened.title, case.basis),
        muted(
            f"Recognised as: {', '.join(summary.formats)}. Read {read:,} of {count(len(case.files), 'file')}."
        ),
    )
    sizes = {
        "decision": summary.decisions,
        "graph": summary.graphs,
        "edge": summary.edges,
        "snapshot": summary.snapshots,
    }
    sizes["warning"] = len(summary.warnings)
    markup.figures(*((f"{number:,}", noun if number == 1 else f"{noun}s") for noun, number in sizes.items()))
    with st.container(horizontal=True):
        if case.graphs and st.button("Explore the graph", type="primary", icon=":material/account_tree:"):
            visit.go("explore")
        if len(case.recordings) > 1 and st.button("Compare the recordings", icon=":material/difference:"):
            visit.go("drift", view="compare")
        if case.snapshots and st.button("Rewind it", icon=":material/history:"):
            visit.go("timeline")
    if any(graph.id != graph.recorded_id for graph in case.graphs.values()):
        markup.notice(
            "info", "Several files use the same graph ids. They are kept apart, and you can compare them."
        )
    _warnings(summary)
    markup.show(
        markup.title("What these files can answer"),
        markup.grid(
            ("Question", "Answer", "Because", "To record next time"),
            (
                (QUESTIONS[name], _verdict(case, name, answer), answer.reason, muted(answer.record_next_time))
                for name, answer in summary.coverage.items()
            ),
        ),
    )
    with st.expander("Files and their SHA-256"):
        rows = [(file.name, file.format or "not read", file.size, file.sha256) for file in case.files]
        table("files", pd.DataFrame(rows, columns=["File", "Read as", "Bytes", "SHA-256"]))


def _verdict(case: Case, name: str, answer: Coverage) -> Html:
    if not answer.available:
        return tag("span", "✕ No", style="dx-no")
    if name == "replay":
        missing = [p for p in case.census.providers if p not in visit.providers()]
        if missing:
            return tag(
                "span", "◐ Needs a provider", style="dx-partly", title=f"Not registered: {listing(missing)}"
            )
    return (
        tag("span", "◐ Partly", style="dx-partly")
        if answer.record_next_time
        else tag("span", "✓ Yes", style="dx-yes")
    )


def _warnings(summary: Summary) -> None:
    if not summary.warnings:
        return
    markup.notice("warning", f"{count(len(summary.warnings), 'warning')}. Everything else was opened.")
    rows = [(warning.file, warning.line, warning.message) for warning in summary.warnings]
    if len(rows) <= 12:
        markup.show(markup.grid(("File", "Line", "What is wrong"), rows))
    else:
        table(
            "warnings",
            pd.DataFrame(rows, columns=["File", "Line", "What is wrong"]).astype({"Line": "Int64"}),
        )
