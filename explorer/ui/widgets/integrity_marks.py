"""Integrity on the graph: the marks, and what is said about the selected node."""

from collections.abc import Container, Iterator, Mapping

import streamlit as st

from explorer.model import Ref
from explorer.model.inspection import Integrity
from explorer.phrases import listing
from explorer.ui import visit
from explorer.ui.canvas.marks import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, Mark
from explorer.ui.widgets import markup
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.markup import tag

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
    "accept": Mark("✓", "accepted", GREEN, "by everyone who judged it"),
}


class IntegrityMarks(Mapping[Ref, Mark]):
    """Looked up for the nodes that are drawn, rather than worked out for the whole case."""

    def __init__(self, assessment: Assessment, states: Container[Integrity] = INTEGRITY) -> None:
        self._case, self._standings, self._states = assessment.case, assessment.standings, states

    def __getitem__(self, ref: Ref) -> Mark:
        state = self._standings.of(ref).state
        if state not in self._states or self._case.node(ref).outside:
            raise KeyError(ref)
        return INTEGRITY[state]

    def __iter__(self) -> Iterator[Ref]:
        refs = (Ref(graph.id, node) for graph in self._case.graphs.values() for node in graph.nodes)
        return (ref for ref in refs if ref in self)

    def __len__(self) -> int:
        return sum(1 for _ in iter(self))

    def __bool__(self) -> bool:
        return True


def warning_marks(assessment: Assessment) -> Mapping[Ref, Mark]:
    """For pages about something else. Where nothing is protected, marking every node would say nothing."""
    if not assessment.is_due:
        return {}
    if assessment.verification.checked:
        return IntegrityMarks(assessment, ("altered", "tombstoned", "unprotected"))
    return IntegrityMarks(assessment, ("altered", "tombstoned"))


def show(assessment: Assessment, ref: Ref) -> None:
    """Where the node stands, and what it rests on."""
    if assessment.case.node(ref).outside:
        return
    standings = assessment.standings
    standing, beneath = standings.of(ref), standings.beneath(ref)
    mark, states = INTEGRITY[standing.state], {standing.state, *beneath}
    words = tag("b", f"{mark.word.capitalize()}. "), standing.reason, " ", tag("b", standings.rests_on(ref))
    markup.notice("error" if "altered" in states else "warning" if "tombstoned" in states else "info", *words)


def in_inspector(assessment: Assessment, ref: Ref) -> None:
    if assessment.is_due:
        show(assessment, ref)
    else:
        markup.line("Not verified yet: a case of this size is verified when you open the Audit page.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Review it", icon=":material/flag:", type="tertiary"):
            visit.go("audit", view="review")
        if rulings := assessment.verdicts.get(ref):
            markup.line(listing(f"{VERDICT_MARKS[ruling].word} by {who}" for who, ruling in rulings.items()))
