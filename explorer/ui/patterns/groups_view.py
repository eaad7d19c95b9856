"""Were like cases treated alike? Rates by group, and equal cases that were decided differently."""

import math
from datetime import datetime
from decimal import Decimal
from typing import Any

import pandas as pd
import streamlit as st

from explorer.analysis.choice_rates import NO_PROOF, PERIODS, Rates, rate_rows, rates
from explorer.analysis.fields import fields_of
from explorer.analysis.intervals import Interval
from explorer.analysis.like_cases import alike
from explorer.limits import LIMITS
from explorer.model import Case, Ref, per_case
from explorer.phrases import as_text, count
from explorer.review.entries import Act, PinnedGroups, PinnedRates
from explorer.review.overlay import standing
from explorer.ui import visit
from explorer.ui.audit import review_writer
from explorer.ui.widgets import charts, fields, markup, reviewer_name, value
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import row_chosen, row_opened, table

_CHARTED, _FEW = 16, 12
_rates, _alike = per_case(rates), per_case(alike)


def _filter() -> str | None:
    return fields.text("Only where", "where", ["group"], placeholder='inputs.region == "North"') or None


def _pin(assessment: Assessment, act: Act) -> None:
    with markup.row():
        if any(entry.act == act for entry in standing(assessment.review.entries)):
            markup.line("✓ This is pinned to the report.")
        else:
            reviewer_name.name_box()
            st.button(
                "Pin to the report",
                icon=":material/push_pin:",
                on_click=review_writer.writer(assessment, "pin", lambda: act),
            )
    review_writer.outcome("pin")


@per_case
def _first_field(case: Case, names: tuple[str, ...]) -> str:
    """One with a few groups, to start from."""
    known = fields_of(case)
    for name in names[:40]:
        if name in (*known.input_names, "agent") and 2 <= len(known.resolve(name)[1].values) <= _FEW:
            return name
    return names[0]


def show_rates(assessment: Assessment) -> None:
    case, known = assessment.case, fields_of(assessment.case)
    names = list(dict.fromkeys([*known.names, "agent", "question", "outcome", "time"]))
    answers = [
        each for each in known.column("field", "choice").values[: LIMITS.rows_shown] if each is not None
    ]
    if not answers:
        markup.stop("No decision has an answer, so there are no rates.")
    band = period = None
    with markup.row("bottom"):
        choice = fields.choice("How often", "choice", answers, answers[0], width=200)
        first = _first_field(case, tuple(names))
        by = fields.choice("By", "by", names, first, ["reference", "band", "period"], width=200)
        values = [each for each in known.resolve(by, as_written=False)[1].values if each is not None]
        numbers = [float(number) for number in values if type(number) in (int, float, Decimal)]
        if any(isinstance(each, datetime) for each in values):
            period = fields.choice("Period", "period", list(PERIODS), "month", ["reference"], width=200)
        elif len(numbers) > _FEW and 0 < (span := max(numbers) - min(numbers)) < math.inf:
            step = 10 ** math.floor(math.log10(span / 4))
            widths = [f"{step * times:.12g}" for times in (0.5, 1, 2, 5, 10)]
            usual = next(each for each in widths if span / float(each) <= _FEW)
            band = float(fields.choice("In bands of", "band", widths, usual, ["reference"], width=200))
        others = [name for name in names if name != by]
        within = fields.choice("Holding fixed", "within", others, None, placeholder="None", width=200)
        where = _filter()
    options: dict[str, Any] = {"where": where, "within": within, "band": band, "period": period}
    result = _rates(case, by, choice, **options)
    # With a field held fixed the table has two more columns, and needs the whole width.
    right, left = (st.container(), st.container()) if within else st.columns([4, 5])[::-1]
    with right:
        large = [group.value for group in result.groups if group.value and not group.small]
        reference = fields.choice(
            "Ratios to", "reference", large, result.reference, placeholder="None", width=200
        )
        result = _rates(case, by, choice, reference=reference, **options)
        headings, rows = rate_rows(result)
        table("rates", pd.DataFrame(rows, columns=[f"{name}{' ' * n}" for n, name in enumerate(headings)]))
        _pin(assessment, PinnedRates(by, choice, where, within, reference, band, period))
    with left:
        markup.section(f"How often “{choice}”, with 95% intervals", basis="inferred")
        _chart(result)
        for warning in result.warnings:
            markup.warning(warning)
        markup.info(NO_PROOF, " A small group has under 30 decisions.")


def _chart(result: Rates) -> None:
    shown = result.groups[:_CHARTED]
    names = [(group.value or "(empty)") + " (small)" * group.small for group in shown]
    series: dict[str, list[tuple[float | None, Interval | None]]] = {
        "All": [(group.rate, group.interval) for group in shown]
    }
    if result.strata:
        largest = {group.value: (group.rate, group.interval) for group in result.strata[0].groups}
        series[f"Only {result.strata[0].value or '(empty)'}"] = [
            largest.get(group.value, (None, None)) for group in shown
        ]
    charts.rates("rates", names, series)
    if hidden := len(result.groups) - len(shown):
        markup.line(f"The table has {count(hidden, 'more group')}.")


def show_alike(assessment: Assessment) -> None:
    case, known = assessment.case, fields_of(assessment.case)
    if not known.names:
        markup.stop("These decisions record no inputs, so no two can be called the same.")
    with markup.row("bottom"):
        chosen = tuple(
            fields.several("The same in", "same", known.names, ["group"], placeholder="All inputs")
        )
        where = _filter()
    found = _alike(case, chosen, where=where)
    markup.section(f"{count(len(found.groups), 'group')} of equal cases, not decided alike", basis="inferred")
    for warning in found.warnings:
        markup.warning(warning)
    if not found.groups:
        return markup.info(
            "No two cases are the same in all these fields and decided differently. Pick fewer fields to "
            "widen the groups."
        )
    left, right = st.columns([5, 4])
    with left:
        rows = [
            (
                len(group.decisions),
                "; ".join(f"{name}: {n:,}" for name, n in group.choices.items()),
                "; ".join(f"{k}: {as_text(v)}" for k, v in group.values.items() if v is not None),
            )
            for group in found.groups
        ]
        frame = pd.DataFrame(rows, columns=["Cases", "Choices", "Values"])
        group = found.groups[row_chosen("alike", "group", frame)]
        markup.info(NO_PROOF)
        _pin(assessment, PinnedGroups(chosen, where))
    with right, st.container(border=True):
        refs = [Ref(*each) for each in zip(group.graphs, group.decisions, strict=True)][: LIMITS.rows_shown]
        markup.section(
            f"{len(group.decisions):,} equal cases",
            f"Click one to open it. The first {len(refs):,} are listed."
            if len(refs) < len(group.decisions)
            else "Click one to open it.",
        )
        frame = pd.DataFrame(
            [(ref.node, case.node(ref).choice, case.node(ref).agent, ref.graph) for ref in refs],
            columns=["Decision", "Answer", "By", "Graph"],
        )
        if (row := row_opened("members", frame.dropna(axis="columns", how="all"), 6)) is not None:
            visit.go("explore", graph=refs[row].graph, node=refs[row].node)
        markup.show(markup.facts((name, value(cell, "empty")) for name, cell in group.values.items()))
