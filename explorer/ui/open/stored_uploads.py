"""Everything that was uploaded: find one, open it, rename it or delete it."""

from itertools import compress

import pandas as pd
import streamlit as st

from explorer.errors import ExplorerError
from explorer.limits import LIMITS, MB
from explorer.migration import warning_of_unreadable
from explorer.phrases import count
from explorer.search.terms import Searchable
from explorer.server.library import forget, forget_views
from explorer.server.settings import served_paths
from explorer.ui import shell, visit
from explorer.ui.widgets import fields, markup, muted, tag
from explorer.ui.widgets.tables import page_of, table
from explorer.workspace import removal, uploads
from explorer.workspace.sources import Source
from explorer.workspace.uploads import Upload
from .column_form import open_instead

_A_PAGE = 10


def show() -> None:
    with st.container(), shell.errors_shown():
        workspace = visit.library().workspace
        for warning in warning_of_unreadable(workspace):
            markup.warning(warning)
        markup.outcome("deletion")
        logs = {source.id: source for source in removal.listed_sources(workspace)}
        if stored := [upload for upload in uploads.listed(workspace) if upload.source in logs]:
            markup.section("Your uploads")
            _list(stored, logs)
        if others := [
            log for log in logs.values() if not log.uploads and (log.has_work or log.results or log.replies)
        ]:
            with st.expander(f"Work on files that are not uploads ({len(others):,})", key="other-logs"):
                for log in others[page_of(len(others), _A_PAGE, "logs-page")]:
                    _other_log(log)


def _list(stored: list[Upload], logs: dict[str, Source]) -> None:
    words = fields.search("Find an upload", "uploads-find", "Find an upload by its title or date")
    texts = Searchable((f"{each.title}\n{each.id}" for each in stored), [each.stored_at for each in stored])
    found = list(compress(stored, texts.matching(words)))
    markup.line(f"{len(found):,} of {count(len(stored), 'upload')}. Click one to open, rename or delete it.")
    rows = [
        (each.title, each.stored_at, _size(each.size), logs[each.source].entries, each.id) for each in found
    ]
    picked = next((n for n, each in enumerate(found) if each.id == st.session_state.get("upload")), None)
    if rows:
        frame = pd.DataFrame(rows, columns=["Title", "Uploaded", "Size", "Review entries of its log", "Id"])
        table("uploads", frame, lambda row: st.session_state.update(upload=found[row].id), picked, rows=6)
    if picked is not None:
        with st.container(border=True):
            _actions(found[picked])


def _size(size: int) -> str:
    return f"{size / MB:,.1f} MB" if size >= MB else f"{size / 1024:,.1f} kB"


def _actions(upload: Upload) -> None:
    workspace = visit.library().workspace
    with markup.row("bottom"):
        st.button("Open this upload", type="primary", on_click=open_instead, args=(upload.id,))
        with st.form(f"rename-{upload.id}", border=False, width="content"), markup.row("bottom"):
            title = st.text_input(
                "Title", upload.title, LIMITS.characters_shown, f"title-{upload.id}", width=340
            )
            if st.form_submit_button("Rename"):
                uploads.rename(workspace, upload.id, title or "")
                st.rerun()
        _delete_button("Delete…", upload.id)
        if not removal.plan(workspace, upload.id).sources:
            _delete_button("Delete the whole log…", upload.source)
    _ask(upload.id, upload.source)


def _other_log(log: Source) -> None:
    with markup.row(wrap=False):
        markup.show(tag("b", log.title), muted(f" {removal.contents_of(log)}"))
        _delete_button("Delete…", log.id)
    _ask(log.id)


def _delete_button(label: str, given_id: str) -> None:
    if st.button(label, key=f"delete-{given_id}", icon=":material/delete:"):
        st.session_state["deleting"] = removal.plan(visit.library().workspace, given_id)


def _ask(*ids: str) -> None:
    deletion: removal.Deletion | None = st.session_state.get("deleting")
    if deletion is None or deletion.id not in ids:
        return
    question, consequence = deletion.question
    markup.warning(tag("b", f"{question} "), consequence)
    with markup.buttons():
        st.button("Keep it", on_click=st.session_state.pop, args=("deleting", None))
        st.button("Delete it for good", on_click=_delete, args=(deletion,))


def _delete(deletion: removal.Deletion) -> None:
    library = visit.library()
    st.session_state.pop("deleting", None)
    try:
        forget(library.workspace)
        removal.delete(library.workspace, deletion)
    except ExplorerError as error:
        st.session_state["deletion-result"] = "error", str(error)
        return
    st.session_state["deletion-result"] = "success", f"Deleted {deletion.title}."
    st.toast(f"Deleted {markup.plain(deletion.title)}.")
    forget_views(served_paths())
    still_there = [*library.common_ids(), *(upload.id for upload in uploads.listed(library.workspace))]
    if visit.get("case") not in still_there:
        visit.switch_case(None)
