"""Drawing a sample, and judging its decisions one after another."""

import pandas as pd
import streamlit as st

from explorer.analysis.fields import OWN_FIELDS, fields_of
from explorer.analysis.samples import Sample, sample
from explorer.limits import LIMITS
from explorer.model import Ref, arguments_of, values_read
from explorer.review.entries import Act, BlindSample, Judgement, SampleAct
from explorer.review.overlay import sample_of, standing
from explorer.review.verdicts import Rulings, agreement_in, among, error_rate_of, outcome_of, same_name
from explorer.statements import stated
from explorer.ui import visit
from explorer.ui.explore import table_row
from explorer.ui.widgets import fields, inspector, markup, value
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.reviewer_name import reviewer
from explorer.ui.widgets.tables import table
from . import finding_list, review_forms, review_writer


def show(assessment: Assessment) -> None:
    samples = {
        str(e.id): (sample_of(e, e.act.drawn), isinstance(e.act, BlindSample))
        for e in reversed(standing(assessment.review.entries))
        if isinstance(e.act, SampleAct)
    }
    with st.expander("Draw another sample") if samples else st.container(border=True):
        _form(assessment)
    if samples:
        number = next(iter(samples))
        if len(samples) > 1:
            number = fields.choice(
                "Sample", "drawn", {n: each.method for n, (each, _) in samples.items()}, number
            )
        _queue(assessment, *samples[number])


def _form(assessment: Assessment) -> None:
    case, state = assessment.case, st.session_state

    def draw() -> Act:
        visit.update(drawn=None)
        size, seed = state["sample-n"], state["sample-seed"]
        drawn = sample(case, size, seed, by=state["sample-by"], where=state["sample-where"])
        return BlindSample(drawn) if state["sample-blind"] else SampleAct(drawn)

    markup.line("The same seed draws the same decisions on any machine. The sample is kept with the review.")
    with st.form("sample", border=False), markup.row("bottom"):
        st.number_input(
            "Decisions",
            1,
            LIMITS.rows_shown * 20,
            min(30, max(case.decision_count, 1)),
            key="sample-n",
            width=130,
        )
        st.number_input("Seed", value=1, key="sample-seed", width=130)
        names = dict.fromkeys(["choice", *fields_of(case).names, *OWN_FIELDS[1:]])
        st.selectbox("Stratify by", names, None, placeholder="Nothing", key="sample-by", width=220)
        st.text_input("Only where", placeholder='choice == "approve"', key="sample-where")
        meaning = (
            "Two reviewers judge each decision, and neither sees the other's verdict before giving their own."
        )
        st.checkbox("Blind, for two reviewers", key="sample-blind", help=meaning)
        st.form_submit_button(
            "Draw the sample", type="primary", on_click=review_writer.writer(assessment, "sample", draw)
        )
    review_writer.outcome("sample")


def _is_waiting(rulings: Rulings, is_blind: bool) -> bool:
    """For the verdict of whoever is reviewing."""
    if same_name(reviewer()) in map(same_name, rulings):
        return False
    return len(rulings) < 1 + is_blind or outcome_of(rulings) == "disputed"


def _current(assessment: Assessment, refs: list[Ref], waiting: list[Ref]) -> Ref | None:
    """Only one's own verdict moves the queue on, even from a row that was picked."""
    own = same_name(reviewer())
    entries = assessment.review.entries
    judged = own, sum(isinstance(e.act, Judgement) and same_name(e.reviewer) == own for e in entries)
    before, st.session_state["sample-seen"] = st.session_state.get("sample-seen", judged), judged
    picked = visit.selected(assessment.case)
    has_judged = before[0] == own and before != judged
    if picked not in refs or has_judged or (before != judged and picked not in waiting):
        picked = next(iter(waiting), None)
    visit.select(picked)
    return picked


def _queue(assessment: Assessment, drawn: Sample, is_blind: bool) -> None:
    case, given = assessment.case, among(drawn, assessment.verdicts)
    refs = [Ref(each.graph, each.id) for each in drawn.decisions]
    waiting = [ref for ref in refs if case.has(ref) and _is_waiting(given.get(ref, {}), is_blind)]
    picked = _current(assessment, refs, waiting)
    is_open = any(outcome_of(rulings) in ("flag", "disputed") for rulings in given.values())
    is_done = len(given) == len(refs) and not is_open and all(len(each) > is_blind for each in given.values())
    left, right = st.columns([4, 4])
    with left:
        markup.section("Blind sample" if is_blind else "Sample", drawn.method, basis="supplied")
        st.progress(1 - len(waiting) / len(refs))
        agreement = agreement_in(given)
        markup.notice(
            "success" if is_done else "info",
            error_rate_of(drawn, given),
            " ",
            agreement and agreement.statement,
        )
        if assessment.withheld:
            markup.line(stated("entries_withheld", number=assessment.withheld))
        for warning in drawn.warnings:
            markup.warning(warning)
        rows = [
            (
                ref.node,
                case.node(ref).choice if case.has(ref) else "(no longer in the files)",
                each.stratum,
                outcome_of(given[ref]) if ref in given else None,
                ref.graph,
            )
            for ref, each in zip(refs, drawn.decisions, strict=True)
        ]
        frame = pd.DataFrame(rows, columns=["Decision", "Answer", "Stratum", "Verdict", "Graph"])
        at = refs.index(picked) if picked else None
        table(
            "queue",
            frame if drawn.by else frame.drop(columns="Stratum"),
            lambda row: visit.select(refs[row]),
            at,
        )
        if picked and case.graphs[picked.graph].columnar:
            table_row.neighbours(case, picked)
    with right, st.container(border=True, key="selection"):
        if picked is None:
            if is_done:
                return markup.section(
                    "Every decision has a verdict",
                    "The report gives this sample, its method and its error rate.",
                )
            return markup.section(
                "Nothing waits for you",
                "What is flagged, disputed or not judged by enough reviewers is still open.",
            )
        graph, node = case.graphs[picked.graph], case.node(picked)
        markup.show(inspector.headline(graph, node))
        finding_list.describe(assessment.found_on(picked))
        review_forms.form(assessment, picked)
        read = arguments_of(graph, node) or values_read(graph, node)
        markup.section(
            "What it read", markup.facts((name, value(each)) for name, each in read.items()), basis=node.basis
        )
