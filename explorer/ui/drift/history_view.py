"""How each question's answers shift over time."""

from collections import Counter

import pandas as pd
import streamlit as st

from explorer.analysis.answer_history import NO_ANSWER, PERIODS, answer_history, repeated_questions
from explorer.model import Case, per_case
from explorer.phrases import clip, count
from explorer.ui import visit
from explorer.ui.widgets import charts, fields, markup
from explorer.ui.widgets.tables import table

_asked = per_case(repeated_questions)


def show(case: Case) -> None:
    with st.spinner("Counting the answers"):
        asked = _asked(case)
    if not asked:
        markup.info("No question is asked more than once in this case, so its answers have no history.")
        return
    selected = visit.selected(case)
    questions = {text: f"{clip(text, 200)} ({len(asked[text]):,} times)" for text in asked}
    wanted = (case.node(selected).question if selected else None) or ""
    with markup.row("bottom"):
        question = fields.choice(
            "Question", "question", questions, wanted if wanted in asked else next(iter(asked))
        )
        period = fields.choice("By", "period", list(PERIODS), None, placeholder="best fit", width=140)
        shares = fields.switch("As shares", "shares")
    history = answer_history(asked[question], period)
    markup.section(f"Answers by {history.period}", basis=case.bases)
    if history.counts:
        charts.answers_over_time("history", history, shares)
    if history.undated:
        markup.warning(f"The chart leaves out {count(history.undated, 'decision')} without a time.")
    markup.line(
        "A shift may come from other inputs or from chance, and not only from a change in the system."
    )
    totals = Counter(NO_ANSWER if node.choice is None else node.choice for node in asked[question])
    rows = [
        (answer, number, round(100 * number / totals.total(), 1)) for answer, number in totals.most_common()
    ]
    table("answers", pd.DataFrame(rows, columns=["Answer", "Times", "%"]))
