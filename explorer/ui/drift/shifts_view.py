"""What changed on Tuesday: the questions whose answers shifted, beyond sampling noise."""

from collections import Counter
from datetime import datetime

import pandas as pd
import streamlit as st

from explorer.analysis.shifts import Shift, Shifts, find_shifts, provider_switches
from explorer.errors import ArgumentError
from explorer.model import Case, per_case
from explorer.phrases import clip, count, listing
from explorer.server.open_case import OpenCase
from explorer.times import describe_time, parse_time
from explorer.ui import visit
from explorer.ui.widgets import badge, charts, fields, markup, muted, tag
from explorer.ui.widgets.tables import row_chosen
from . import comparison_view

_CHARTED = 15
_MODES = {"date": "Before and after a date", "recordings": "Against a second recording"}
_shifts = per_case(find_shifts)


@per_case
def suggested_split(case: Case) -> tuple[datetime, bool] | None:
    """The first change of provider or fingerprint, else the middle of the decisions; and which it is."""
    if switches := provider_switches(case):
        return switches[0], True
    times = sorted(node.timestamp for _, node in case.decisions() if node.timestamp)
    return (times[len(times) // 2], False) if times else None


def show(opened: OpenCase) -> None:
    two = bool(visit.get("other")) or len(opened.case.recordings) > 1
    with (row := markup.row(key="settings")):
        first = "recordings" if two else "date"
        mode = fields.choice("Compare", "between", _MODES, first, in_a_row=True)
    if mode == "recordings":
        with row:
            sides = comparison_view.choose_sides(opened)
        if sides:
            _results(_shifts(*sides))
        return
    if (suggestion := suggested_split(opened.case)) is None:
        raise ArgumentError("No decision in this case has a time, so it cannot be split at a date.")
    with row:
        meaning = "Decisions from this moment on are 'after'. A bare day means its start."
        split = fields.moment("Split at (UTC)", "split", suggestion[0], parse_time, 340, help=meaning)
        if suggestion[1]:
            markup.line(
                f"A provider or its fingerprint first changed on {suggestion[0]:%A}, "
                f"{describe_time(suggestion[0])}."
            )
    _results(_shifts(opened.case, at=split))


def _verdict(shifts: list[Shift]) -> None:
    real = [shift for shift in shifts if shift.real]
    if not shifts:
        markup.info("No question is asked on both sides, so there is nothing to test.")
    elif real:
        markup.warning(
            tag("b", f"{len(real):,} of {count(len(shifts), 'question')} shifted beyond sampling noise. "),
            badge("inferred"),
            *(
                f"\n{clip(s.question, 120)} From {clip(s.from_answer or '', 40)} towards "
                f"{clip(s.to_answer or '', 40)}: {s.in_points}."
                for s in real[:5]
            ),
        )
    elif all(shift.verdict == "too few to tell" for shift in shifts):
        markup.info("These files cannot tell a shift from sampling noise.")
    else:
        markup.success(
            tag("b", f"No real shift in {count(len(shifts), 'question')}. "),
            "The differences are within sampling noise. A small shift can hide in few decisions: "
            "see the intervals. ",
            badge("inferred"),
        )


def _results(result: Shifts) -> None:
    shifts = result.shifts
    _verdict(shifts)
    for caveat in result.caveats:
        markup.line(caveat)
    if changes := list(dict.fromkeys(change for shift in shifts for change in shift.provider_changes)):
        markup.info(tag("b", "What changed with it "), badge("recorded"), *(f"\n{c}" for c in changes))
    elif shifts:
        markup.line("No change of provider or fingerprint is recorded. Other inputs can shift answers too.")
    for side, questions in (("before", result.only_before), ("after", result.only_after)):
        if questions:
            markup.line(f"Asked only {side}, so not tested: {listing((clip(q, 80) for q in questions), 4)}")
    if result.undated:
        markup.line(f"Left out, for lack of a time: {count(result.undated, 'decision')}.")
    if shifts:
        _details(shifts)


def _details(shifts: list[Shift]) -> None:
    left, right = st.columns(2)
    with left:
        markup.section("The answer that moved most clearly, with its 95% interval", basis="inferred")
        charts.shift_intervals("shift-intervals", shifts[:_CHARTED])
        if len(shifts) > _CHARTED:
            markup.line(f"The clearest {_CHARTED} of {len(shifts):,}. The table has them all.")
    rows = [(s.question, s.verdict, *s.cells, sum(s.before.values()), sum(s.after.values())) for s in shifts]
    headings = ["Question", "Verdict", "From", "To", "Change", "p, corrected", "Before", "After"]
    shift = shifts[row_chosen("shifts", "shift", pd.DataFrame(rows, columns=headings))]
    with right:
        markup.section(clip(shift.question, 120), muted("Click a row below for another question."))
        charts.answer_shares("shift-shares", {"before": Counter(shift.before), "after": Counter(shift.after)})
