"""Every use of what Streamlit does not promise to keep. After an upgrade, this is the file to check."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import streamlit as st
from streamlit import runtime
from streamlit.errors import StreamlitSecretNotFoundError
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import StopException, get_script_run_ctx

from explorer.errors import ArgumentError

HEALTH, DOWNLOADS, STATIC = "_stcore/health", "media/", "static/"
LOG_OUT = "auth/logout"
"""Where `st.logout` sends the browser."""
UPLOAD = re.compile(r"_stcore/upload_file/([^/]+)/([^/]+)")
"""Its groups are the session and the file."""
FOR_OPERATORS = ("_stcore/metrics", "_stcore/agent", "_stcore/script-health-check")


def session() -> str:
    context = get_script_run_ctx()
    if context is None:
        raise RuntimeError("Only a page's script has a visitor.")
    return context.session_id


def is_connected(session: str) -> bool:
    return runtime.get_instance().is_active_session(session)


def close_session(session: str) -> None:
    runtime.get_instance().close_session(session)


@contextmanager
def on_toolbar_stop(action: Callable[[], None]) -> Iterator[None]:
    """If the toolbar's Stop ends the script in this block, `action` is called and the page runs again.

    A click elsewhere and a closed tab end it in the same way. But after a click the session has another
    runner, and a closed tab has no session. Only the server's own thread can tell without a race.
    """
    try:
        yield
    except StopException:
        context = get_script_run_ctx()
        if context and runtime.exists():
            page = ClientState(
                query_string=context.query_string,
                page_script_hash=context.page_script_hash,
                context_info=context.context_info,
            )
            loop = runtime.get_instance()._get_async_objs().eventloop
            if not loop.is_closed():
                script = threading.current_thread()
                loop.call_soon_threadsafe(_after_stop, context.session_id, script, page, action)
        raise


def _after_stop(
    session: str, script: threading.Thread, page: ClientState, action: Callable[[], None]
) -> None:
    if active := runtime.get_instance()._session_mgr.get_active_session_info(session):
        runner = active.session._scriptrunner
        if runner and runner._script_thread is script:
            action()
            active.session.request_rerun(page)


def free_upload(file_id: str) -> None:
    """Streamlit would hold it until the session ends."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)


def downloads_offered(frame: bytes) -> set[str]:
    """The files that one message to a browser offers it."""
    urls = _urls(ForwardMsg.FromString(frame)) if f"/{DOWNLOADS}".encode() in frame else ()
    return {url.rpartition(f"/{DOWNLOADS}")[2] for url in urls}


def _urls(message: Any) -> Iterator[str]:
    """The `url` fields of a protobuf message. Text that merely quotes an address is not among them."""
    for field, value in message.ListFields():
        if field.name == "url" and isinstance(value, str):
            yield value
        elif hasattr(value, "ListFields"):
            yield from _urls(value)


def auth_table() -> Mapping[str, Any]:
    """Secrets that cannot be read must not pass for none, or a typing mistake would turn the sign-in off."""
    try:
        return dict(st.secrets.get("auth", {}))
    except (StreamlitSecretNotFoundError, OSError, TypeError, ValueError) as error:
        if getattr(error, "error_id", None) == "no-secrets-found":
            return {}
        raise ArgumentError(
            f"Streamlit's secrets cannot be read ({error}). Correct the file, or remove it."
        ) from None
