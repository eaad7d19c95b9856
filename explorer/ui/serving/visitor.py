"""Who is running this script."""

import time
from collections.abc import Iterable

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from explorer.errors import AccessError
from explorer.ui.serving.guests import Guest
from explorer.ui.serving.site import current_site


def session() -> str:
    context = get_script_run_ctx()
    if context is None:
        raise RuntimeError("Only a page's script has a visitor.")
    return context.session_id


def browser() -> str:
    """The same for every tab and reload. Without cookies, a tab is a browser of its own."""
    site = current_site()
    return (site.access.shared and st.context.cookies.get(site.cookie)) or session()


def signed_in_name() -> str | None:
    """None on a server that has no sign-in."""
    site = current_site()
    if not site.access.needs_sign_in:
        return None
    if (name := site.sign_ins.names.get(browser())) is None:
        raise AccessError("Your sign-in has ended. Reload the page to sign in again.")
    return name


def guest() -> Guest | None:
    """None unless this is a demo."""
    guests = current_site().guests
    return guests.admit(browser(), time.monotonic()) if guests else None


def release(uploads: Iterable[UploadedFile]) -> None:
    """Free uploads that have been read. Streamlit would hold them until the session ends."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for upload in uploads:
            context.uploaded_file_mgr.remove_file(context.session_id, upload.file_id)
            current_site().tabs.release(context.session_id, upload.file_id)
