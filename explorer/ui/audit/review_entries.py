"""Showing the entries of a review."""

from functools import partial

import pandas as pd
import streamlit as st

from explorer.model import Ref
from explorer.phrases import clip, count
from explorer.review.entries import Entry, Retraction
from explorer.review.overlay import with_states
from explorer.review.verdicts import agreement_in
from explorer.statements import stated
from explorer.times import describe_time
from explorer.ui.widgets import markup, muted, tag, value
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.reviewer_name import reviewer
from explorer.ui.widgets.tables import table_about
from .review_writer import outcome, writer

_LATEST = 10
_MEANING = {
    "stale": "Stale: the record has changed, or another column is its answer, so this no longer counts.",
    "record gone": "Its record is not in this version, so this no longer counts.",
    "retracted": "Retracted by a later entry.",
}


def describe(assessment: Assessment, entry: Entry, state: str | None, where: str) -> None:
    """An entry in full. Its own reviewer can retract it here."""
    was = entry.seen[0] if entry.seen else None
    saw = f"{was.columns.choice} = {was.choice}" if was and was.columns else was and was.choice
    markup.show(
        tag("b", entry.kind.capitalize()),
        muted(f" by {entry.reviewer}, {describe_time(entry.time)}"),
        tag(
            "div", value(entry.wording) if where == "history" else tag("span", entry.wording, style="dx-text")
        ),
        state and tag("div", tag("b", _MEANING[state])),
        tag("div", f"The answer that the reviewer saw: {clip(saw, 200)}")
        if saw and state == "stale"
        else None,
        entry.written_on and tag("div", muted(f"Written on {entry.written_on}.")),
    )
    if entry.reviewer == reviewer() and state != "retracted" and not isinstance(entry.act, Retraction):
        retract = writer(assessment, f"retract-{where}", partial(Retraction, entry.hash))
        st.button("Retract", key=f"retract-{where}-{entry.hash}", type="tertiary", on_click=retract)


def history(assessment: Assessment, ref: Ref) -> None:
    entries = [(e, state) for e, state in with_states(assessment.review.entries) if e.ref == ref]
    outcome("retract-history")
    for entry, state in entries[: -_LATEST - 1 : -1]:
        describe(assessment, entry, state, "history")
    if len(entries) > _LATEST:
        markup.line(f"{len(entries) - _LATEST:,} earlier ones are in the ledger.")


def ledger(assessment: Assessment, selected: Ref | None) -> None:
    entries = with_states(assessment.review.entries)[::-1]
    if assessment.review.elsewhere:
        markup.line(stated("entries_elsewhere", number=assessment.review.elsewhere))
    if assessment.withheld:
        markup.line(stated("entries_withheld", number=assessment.withheld))
    if agreement := agreement_in(assessment.verdicts):
        markup.line(agreement.statement)
    if not entries:
        markup.line(
            "Nobody has reviewed these files yet. Reviews are kept in the workspace, apart from the files."
        )
        return
    refs = [entry.ref for entry, _ in entries]
    rows = [
        (e.kind, state, *(ref or e.subject)[::-1], e.wording, e.reviewer, e.time)
        for (e, state), ref in zip(entries, refs, strict=True)
    ]
    markup.line(
        f"{count(len(entries), 'entry', 'entries')} in the ledger, latest first. Click a row to read it "
        "whole."
    )
    frame = pd.DataFrame(rows, columns=["Entry", "State", "Node", "Graph", "Text", "Reviewer", "Time"])
    picked = table_about("ledger", frame, refs, selected)
    outcome("retract-ledger")
    if picked is not None:
        with st.container(border=True):
            describe(assessment, *entries[picked], "ledger")
