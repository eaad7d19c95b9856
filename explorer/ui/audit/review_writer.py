"""Who is reviewing, and the one way by which a page writes an entry."""

import time
from collections.abc import Callable
from urllib.parse import unquote

import streamlit as st
from msgspec import structs

from explorer.errors import ExplorerError
from explorer.limits import LIMITS
from explorer.review.entries import Act
from explorer.server import visitor
from explorer.ui.widgets import drafts, markup
from explorer.ui.widgets.assessment import Assessment

_NAME_COOKIE = "decision-explorer-reviewer"
_DOUBLE_CLICK_SECONDS = 2


def _name_key() -> str:
    return f"reviewer{visitor.owner()}"


def reviewer() -> str:
    return visitor.signed_in_name() or str(st.session_state.get(_name_key(), "")).strip()


def name_box() -> None:
    """A demo keeps the name for the visit. On one's own machine a cookie keeps it."""
    if visitor.signed_in_name():
        return
    key = _name_key()
    stay = visitor.stay()
    if key not in st.session_state:
        st.session_state[key] = stay.name if stay else _name_in_cookie()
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
    if stay:
        stay.name = reviewer() or stay.name
    else:
        drafts.keep_name(_NAME_COOKIE, reviewer())


def _name_in_cookie() -> str:
    kept = st.context.cookies.get(_NAME_COOKIE)
    return unquote(kept)[: LIMITS.name_characters] if isinstance(kept, str) else ""


def _repeats(act: Act, last: Act) -> bool:
    """The second click may carry the text of the first, or the box as the first has emptied it."""
    blank = {name: "" for name in ("text", "name") if hasattr(last, name)}
    return act in (last, structs.replace(last, **blank))


def writer(assessment: Assessment, form: str, make: Callable[[], Act]) -> Callable[[], None]:
    """A button's callback. The text stays in its box unless the ledger has taken it."""
    owner = visitor.owner()

    def write() -> None:
        state = st.session_state
        try:
            # The visit in which the text was typed was ended in another tab.
            if visitor.owner() != owner:
                return
            name, act = reviewer(), make()
            entry, at = state.get("last-entry", (None, 0))
            is_recent = entry and entry.reviewer == name and time.monotonic() - at < _DOUBLE_CLICK_SECONDS
            if not (is_recent and _repeats(act, entry.act)):
                if guest := visitor.guest():
                    guest.check_room(len(repr(act)))
                entry = assessment.source.append(name, act)
                state["last-entry"] = entry, time.monotonic()
        except ExplorerError as error:
            state[f"{form}-result"] = "error", str(error)
        else:
            state[f"{form}-text"] = ""
            state[f"{form}-result"] = "success", f"Saved as entry {entry.serial:,}."

    return write


def outcome(form: str) -> bool:
    """Say what came of the last press. True if an entry was saved."""
    with st.container():
        return markup.outcome(form)
