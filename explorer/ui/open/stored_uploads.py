"""Everything that was uploaded: find one, open it, rename it or delete it."""

from itertools import compress

import pandas as pd
import streamlit as st

from explorer.limits import LIMITS, MB
from explorer.phrases import count
from explorer.search.terms import Searchable
from explorer.server.settings import served_paths
from explorer.times import describe_time
from explorer.ui import shell, visit
from explorer.ui.widgets import fields, markup, tag
from explorer.ui.widgets.tables import table
from explorer.workspace import removal
from explorer.workspace.library import forget_views


def show() -> None:
    with st.container(), shell.errors_shown():
        if deleted := st.session_state.pop("upload-deleted", None):
            markup.notice("success", f"Deleted {deleted}.")
        if uploads := removal.listed(visit.library().workspace):
            markup.section("Your uploads")
            _list(uploads)


def _list(uploads: list[removal.Upload]) -> None:
    words = fields.search("Find an upload", "uploads-find", "Find an upload by its title or date")
    texts = Searchable((f"{each.title}\n{each.id}" for each in uploads), [each.stored_at for each in uploads])
    found = list(compress(uploads, texts.matching(words)))
    markup.line(f"{len(found):,} of {count(len(uploads), 'upload')}. Click one to open, rename or delete it.")
    rows = [(each.title, each.stored_at, _size(each.size), each.entries, each.id) for each in found]
    picked = next((n for n, each in enumerate(found) if each.id == st.session_state.get("upload")), None)
    if rows:
        frame = pd.DataFrame(rows, columns=["Title", "Uploaded", "Size", "Review entries", "Id"])
        table("uploads", frame, lambda row: st.session_state.update(upload=found[row].id), picked, rows=6)
    if picked is not None:
        with st.container(border=True):
            _actions(found[picked])


def _size(size: int) -> str:
    return f"{size / MB:,.1f} MB" if size >= MB else f"{size / 1024:,.1f} kB"


def _actions(upload: removal.Upload) -> None:
    workspace = visit.library().workspace
    with markup.row("bottom"):
        st.button("Open this upload", type="primary", on_click=visit.switch_case, args=(upload.id,))
        title = st.text_input("Title", upload.title, LIMITS.characters_shown, f"title-{upload.id}", width=340)
        if st.button("Rename"):
            workspace.rename(upload.id, title or "")
            st.rerun()
        if st.button("Delete…", icon=":material/delete:"):
            st.session_state["deleting"] = upload.id
    if st.session_state.get("deleting") != upload.id:
        return
    lost = count(removal.entries_lost_with(workspace, upload.id), "review entry", "review entries")
    markup.warning(
        tag("b", f"Delete {upload.title}, uploaded {describe_time(upload.stored_at)}, and {lost}? "),
        removal.WHAT_GOES,
    )
    with markup.buttons():
        st.button("Keep it", on_click=st.session_state.pop, args=("deleting",))
        if st.button("Delete it for good"):
            removal.delete_upload(workspace, upload.id)
            forget_views(served_paths())
            st.session_state.update({"deleting": None, "upload-deleted": upload.title})
            if visit.get("case") == upload.id:
                visit.update(**dict.fromkeys(st.query_params))
            st.rerun()
