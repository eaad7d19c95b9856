"""The one way by which a page writes an entry."""

import time
from collections.abc import Callable

import streamlit as st
from msgspec import structs

from explorer.errors import ExplorerError
from explorer.review.entries import Act, Entry
from explorer.server import visitor
from explorer.ui.widgets import markup
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.reviewer_name import reviewer

_DOUBLE_CLICK_SECONDS = 2


def append(assessment: Assessment, act: Act) -> Entry:
    if guest := visitor.guest():
        guest.check_room(len(repr(act)))
    return assessment.source.append(reviewer(), act, is_signed_in=visitor.is_vouched_for())


def last_saved(form: str) -> str:
    return str(st.session_state.get(f"{form}-saved", ""))


def text_key(form: str) -> str:
    """A form gets a new box with each entry. Emptying the old one is lost if a run is cut short."""
    return f"{form}-text-{last_saved(form)}"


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
                entry = append(assessment, act)
                state["last-entry"] = entry, time.monotonic()
        except ExplorerError as error:
            state[f"{form}-result"] = "error", str(error)
        else:
            state[f"{form}-saved"] = entry.id
            state[f"{form}-result"] = "success", f"Saved as entry {entry.serial:,}."

    return write


def outcome(form: str) -> None:
    """Say what came of the last press."""
    with st.container():
        markup.outcome(form)
