"""What the browser keeps across a reload: an unsaved note, and the reviewer's name."""

from importlib.resources import files

import streamlit as st

_SCRIPT = files(__package__).joinpath("drafts.js").read_text(encoding="utf-8")
_PREFIX = "review-"


def form_key(owner: str, subject: str) -> str:
    """The key of a form whose text is kept."""
    return f"{_PREFIX}{owner}-{subject}"


def keep_text(key: str, box: str, last_saved: str) -> None:
    """The draft goes once another entry has been saved from its form."""
    _run(key, box=box, saved=last_saved)


def keep_name(cookie: str, name: str) -> None:
    _run("name", cookie=cookie, name=name)


def discard_others(owner: str) -> None:
    _run("others", prefix=_PREFIX, own=form_key(owner, ""))


def _run(key: str, **data: object) -> None:
    with st.container(key=f"unseen-{key}"):
        st.components.v2.component("explorer_drafts", js=_SCRIPT)(
            data={"key": key, **data}, key=f"draft-{key}"
        )
