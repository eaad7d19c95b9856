"""What a reviewer settles before a file leaves: the words of the first page, the masks and the signature."""

import streamlit as st

from explorer.integrity.signatures import Key, own_keys
from explorer.masking.masker import NOT_MASKED, Level
from explorer.review.entries import Conclusion
from explorer.review.overlay import conclusions_in, current_conclusion
from explorer.server.settings import current_settings
from explorer.server.site import current_site
from explorer.ui.widgets import markup
from explorer.ui.widgets.assessment import Assessment
from . import review_writer

_MASKS: dict[Level, str] = {
    "personal": "Credentials and personal data",
    "secrets": "Credentials",
    "none": "Nothing",
}


def first_page(assessment: Assessment) -> Conclusion:
    """The words as they stand in the boxes. The report is made with those, saved or not."""
    entry, kept = next(iter(conclusions_in(assessment.review.entries)), (None, Conclusion("", "", "")))
    is_current = entry is not None and not entry.written_on
    key = f"first-page-{assessment.opened.id}-{entry and entry.id}"
    title = st.text_input("Title", kept.title, key=f"{key}-title", max_chars=200, persist_state="session")
    scope = st.text_input(
        "Scope",
        kept.scope,
        key=f"{key}-scope",
        placeholder="What was reviewed, and against what",
        persist_state="session",
    )
    text = st.text_area(
        "Conclusion",
        kept.text if is_current else "",
        key=f"{key}-conclusion",
        placeholder="In your own words",
        height=90,
        persist_state="session",
    )
    if entry and not is_current and kept.text:
        markup.line(f"On {entry.written_on}, {entry.reviewer} concluded: ", markup.value(kept.text))
    return Conclusion(title.strip(), scope.strip(), text.strip())


def keep(assessment: Assessment, words: Conclusion) -> None:
    """New words become an entry of the review, under the name of whoever makes the report."""
    _, kept = current_conclusion(assessment.review.entries)
    if words != kept:
        review_writer.append(assessment, words)


def mask(key: str, usual: Level) -> Level:
    level: Level = st.selectbox(
        "Mask",
        list(_MASKS),
        list(_MASKS).index(usual),
        _MASKS.__getitem__,
        key=key,
        help=NOT_MASKED["personal"],
        width=270,
    )
    return level


def signing_key(key: str) -> Key | None:
    """A visitor of a shared server never has its account's own keys, only the one that its operator gave."""
    given = current_settings().signing_key
    keys = [Key(given, may_ask=False)] if given else []
    if not current_site().access.shared:
        keys += (own for own in own_keys() if own not in keys)
    names = {each: f"The key {each.name}" for each in keys} | {
        each: "The operator's key" for each in keys[:1] if given
    }
    if not keys:
        markup.line(
            "It is not signed: the server has no key."
            if current_site().access.shared
            else "It is not signed: your .ssh folder has no key. Make one with ssh-keygen."
        )
        return None
    picked: Key | None = st.selectbox(
        "Sign with",
        keys,
        0 if given else None,
        names.__getitem__,
        key=key,
        placeholder="Not signed",
        width=220,
    )
    return picked
