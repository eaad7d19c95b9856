"""The fields that narrow a search."""

from dataclasses import replace
from datetime import timedelta

import streamlit as st

from explorer.analysis.time_travel import moment_typed
from explorer.limits import LIMITS
from explorer.model import Case, Node
from explorer.phrases import clip
from explorer.search.corpus import Filters, corpus_of
from explorer.ui.widgets import fields

_ANY = "*"


def _one_of(label: str, name: str, values: list[str]) -> str | None:
    return fields.choice(
        label,
        name,
        values,
        None,
        width=160,
        disabled=not values,
        accept_new_options=len(values) >= LIMITS.rows_shown - 1,
        placeholder="Any" if values else "Not recorded",
    )


def who_and_when(case: Case, reference: Node | None) -> Filters:
    """From a decision, the date is by default just before it."""
    corpus = corpus_of(case)
    agent, outcome = (
        _one_of(name.capitalize(), name, corpus.commonest(name)) for name in ("agent", "outcome")
    )
    if reference and reference.timestamp and fields.switch("Only what was decided before it", "before", True):
        return Filters(agent, outcome, as_of=reference.timestamp - timedelta(microseconds=1))
    with st.container(width=230, gap="xsmall"):
        moment = fields.moment(
            "As of",
            "at",
            None,
            lambda text: moment_typed(case, text),
            placeholder="Such as 3 March 2026",
            help="Leaves out later decisions. A day without a time means the end of that day.",
        )
    return Filters(agent, outcome, as_of=moment)


def question_and_answer(case: Case, chosen: Filters, meant: str | None) -> Filters:
    corpus = corpus_of(case)
    asked = corpus.tally("question")
    recurring = [each for each in corpus.commonest("question") if asked[each] > 1]
    labels = {_ANY: "Any question"} | {each: clip(each, 100) for each in filter(None, [*recurring, meant])}
    picked = fields.choice("Question", "question", labels, meant or _ANY, ["answer"], width=330)
    question = None if picked == _ANY else picked
    answer = _one_of("Answer", "answer", corpus.commonest("choice", question))
    return replace(chosen, question=question, choice=answer)
