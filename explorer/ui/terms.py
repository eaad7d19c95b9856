"""Short help for our terms, at the head of each page."""

import streamlit as st

from .widgets import badge, markup

_TERMS = {
    "Case": "The files that were opened together.",
    "Graph": "The decisions of one run, such as one ticket, joined by what rested on what.",
    "Why": "Every earlier decision that this one rested on, directly or through others.",
    "Where": "The values that it actually read, and where each came from.",
    "Impact": "Every later decision or action that the files record as resting on it.",
    "Provider": "The model or rule that gave the answer.",
    "Seed": "The number that fixes a provider's random draw. A decision that uses one is sampled.",
    "Replay": "Asking the providers the recorded questions again. Any difference is drift.",
    "State hash": "A short code of all answers so far. It changes if any of them does.",
    "Fingerprint": "A provider's model, revision, prompt and settings.",
    "Snapshot": "A saved picture of what the system knew at one moment.",
    "Precedent": "An earlier decision on a similar case.",
    "Trace": "A log of the steps that an agent took. Its decisions are inferred from them.",
    "Source": "A message or a result in which a value stood before an agent used it in a call.",
    "Hash chain": "Each record carries a code of itself and the one before, so that an edit shows.",
    "Checkpoint": "A small file that you keep, against which any later change shows.",
    "Tombstone": "A statement that a decision no longer holds. The decision itself stays.",
}


def popover() -> None:
    with st.popover("Terms", icon=":material/help:", type="tertiary"):
        markup.section(
            "Where a value comes from",
            markup.facts((badge(basis), meaning) for basis, meaning in markup.BASES.items()),
            markup.title("Words"),
            markup.facts(_TERMS.items()),
        )
