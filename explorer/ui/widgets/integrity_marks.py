"""Integrity on the graph: the marks, and what is said about the selected node."""

from collections.abc import Container

import streamlit as st

from explorer.model import Integrity, Ref
from explorer.phrases import listing
from explorer.ui import visit
from explorer.ui.canvas.marks import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, Mark, Marks
from . import markup
from .assessment import Assessment
from .markup import tag

INTEGRITY: dict[Integrity, Mark] = {
    "altered": Mark("✖", "altered", RED, "it does not match its hash or the checkpoint", True),
    "tombstoned": Mark("†", "tombstoned", PURPLE, "somebody said that it no longer holds", True),
    "unprotected": Mark("○", "unprotected", GREY, "an edit would leave no trace"),
    "partly_protected": Mark("◐", "partly protected", BLUE, "only some of its fields are hashed"),
    "protected": Mark("●", "protected", GREEN, "the whole record matches its hash"),
}
VERDICT_MARKS = {
    "reject": Mark("✖", "rejected", RED, "by a reviewer", True),
    "flag": Mark("⚑", "flagged", ORANGE, "by a reviewer", True),
    "accept": Mark("✓", "accepted", GREEN, "by its reviewers"),
    "disputed": Mark("≠", "disputed", ORANGE, "its reviewers differ, and a third is to settle it", True),
}


def marks_of(assessment: Assessment, states: Container[Integrity] = INTEGRITY) -> Marks:
    standings = assessment.standings

    def mark(ref: Ref) -> Mark | None:
        state = standings.of(ref).state
        return INTEGRITY[state] if state in states and not assessment.reviewed.node(ref).outside else None

    return mark


def warning_marks(assessment: Assessment) -> Marks:
    """For pages about something else. Where nothing is protected, marking every node would say nothing."""
    if not assessment.is_due:
        return lambda ref: None
    if assessment.verification.checked:
        return marks_of(assessment, ("altered", "tombstoned", "unprotected"))
    return marks_of(assessment, ("altered", "tombstoned"))


def show(assessment: Assessment, ref: Ref) -> None:
    """Where the node stands, and what it rests on."""
    if assessment.reviewed.node(ref).outside:
        return
    standings = assessment.standings
    standing, beneath = standings.of(ref), standings.beneath(ref)
    mark, states = INTEGRITY[standing.state], {standing.state, *beneath}
    # Where the files have no hashes at all, the Audit page says so once.
    if not assessment.verification.checked and states.isdisjoint(("altered", "tombstoned")):
        return
    words = tag("b", f"{mark.word.capitalize()}. "), standing.reason, " ", tag("b", standings.rests_on(ref))
    markup.notice("error" if "altered" in states else "warning" if "tombstoned" in states else "info", *words)


def in_inspector(assessment: Assessment, ref: Ref) -> None:
    if assessment.is_due:
        show(assessment, ref)
    else:
        markup.line("Not verified yet: a case of this size is verified when you open the Audit page.")
    with markup.row():
        if st.button("Review it", icon=":material/flag:", type="tertiary"):
            visit.go("audit", view="review")
        if rulings := assessment.verdicts.get(ref):
            markup.line(listing(f"{VERDICT_MARKS[ruling].word} by {who}" for who, ruling in rulings.items()))
