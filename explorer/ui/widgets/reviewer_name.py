"""Who is reviewing: by a sign-in, or else by the name that they typed."""

from urllib.parse import unquote

import streamlit as st

from explorer.limits import LIMITS
from explorer.server import visitor
from . import drafts

_NAME_COOKIE = "decision-explorer-reviewer"


def _name_key() -> str:
    return f"reviewer{visitor.owner()}"


def reviewer() -> str:
    return visitor.signed_in_name() or str(st.session_state.get(_name_key(), _kept_name())).strip()


def name_box() -> None:
    if visitor.signed_in_name():
        return
    key = _name_key()
    if key not in st.session_state:
        st.session_state[key] = _kept_name()
    st.text_input(
        "Your name",
        key=key,
        placeholder="Your name, for the review",
        icon=":material/person:",
        label_visibility="collapsed",
        persist_state="session",
        max_chars=LIMITS.name_characters,
        width=260,
    )
    if stay := visitor.stay():
        stay.name = reviewer() or stay.name
    else:
        drafts.keep_name(_NAME_COOKIE, reviewer())


def _kept_name() -> str:
    """A demo keeps the name for the visit. On one's own machine a cookie keeps it."""
    if stay := visitor.stay():
        return stay.name
    kept = st.context.cookies.get(_NAME_COOKIE)
    return unquote(kept)[: LIMITS.name_characters] if isinstance(kept, str) else ""
