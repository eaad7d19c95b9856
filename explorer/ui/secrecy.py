"""Pages hide the credentials of the cases that they show, until the visitor asks for them."""

from typing import TypeVar

import streamlit as st

from explorer.analysis.case_masks import masker_for
from explorer.masking.masker import Masker
from explorer.model import Case, per_case

T = TypeVar("T")
_MASKERS = "maskers"
_masker = per_case(masker_for)


def begin() -> None:
    st.session_state[_MASKERS] = {}


def cover(case_id: str, case: Case) -> None:
    """For the rest of this run of the page. The switch of the case with that id shows them."""
    if (masker := _masker(case, "secrets")).has_work:
        st.session_state.setdefault(_MASKERS, {})[masker] = case_id


def switch(case_id: str) -> None:
    if case_id in st.session_state.get(_MASKERS, {}).values():
        meaning = "These files hold credentials. They are hidden on every page of this tab until you ask."
        st.toggle(
            "Show credentials", key=_key(case_id), help=meaning, persist_state="session", width="content"
        )


def _key(case_id: str) -> str:
    return f"credentials-{case_id}"


def shown(value: T) -> T:
    """A text, or any data with texts in it."""
    maskers: dict[Masker, str] = st.session_state.get(_MASKERS, {})
    for masker, case_id in maskers.items():
        if not st.session_state.get(_key(case_id)):
            value = masker.data(value)
    return value
