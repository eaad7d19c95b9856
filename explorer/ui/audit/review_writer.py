"""Who is reviewing, and the one way by which a page writes an entry."""

import time
from collections.abc import Callable
from importlib.resources import files
from urllib.parse import unquote

import streamlit as st
from msgspec import structs

from explorer.errors import ExplorerError
from explorer.limits import LIMITS
from explorer.review.entries import Act
from explorer.server import visitor
from explorer.ui.widgets import markup
from explorer.ui.widgets.assessment import Assessment

_NAME_COOKIE = "decision-explorer-reviewer"
_DOUBLE_CLICK_SECONDS = 2
_SCRIPT = files(__package__).joinpath("drafts.js").read_text(encoding="utf-8")


def keep_in_browser(key: str, **data: object) -> None:
    with st.container(key=f"unseen-{key}"):
        st.components.v2.component("explorer_drafts", js=_SCRIPT)(
            data={"key": key, **data}, key=f"draft-{key}"
        )


def reviewer() -> str:
    return visitor.signed_in_name() or str(st.session_state.get("reviewer", "")).strip()


def name_box() -> None:
    if visitor.signed_in_name():
        return
    if "reviewer" not in st.session_state and isinstance(kept := st.context.cookies.get(_NAME_COOKIE), str):
        st.session_state["reviewer"] = unquote(kept)[: LIMITS.name_characters]
    st.text_input(
        "Your name",
        key="reviewer",
        placeholder="Your name, for the review",
        icon=":material/person:",
        label_visibility="collapsed",
        persist_state="session",
        max_chars=LIMITS.name_characters,
        width=260,
    )
    keep_in_browser("name", cookie=_NAME_COOKIE, name=reviewer())


def _repeats(act: Act, last: Act) -> bool:
    """The second click may carry the text of the first, or the box as the first has emptied it."""
    blank = {name: "" for name in ("text", "name") if hasattr(last, name)}
    return act in (last, structs.replace(last, **blank))


def writer(assessment: Assessment, form: str, make: Callable[[], Act]) -> Callable[[], None]:
    """A button's callback. The text stays in its box unless the ledger has taken it."""

    def write() -> None:
        state = st.session_state
        try:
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
