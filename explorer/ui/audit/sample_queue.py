"""Drawing a sample, and judging its decisions one after another."""

import pandas as pd
import streamlit as st

from explorer.analysis.fields import OWN_FIELDS, fields_of
from explorer.analysis.samples import Sample, sample
from explorer.limits import LIMITS
from explorer.model import Ref, arguments_of, values_read
from explorer.review.entries import Act, SampleAct
from explorer.review.overlay import error_rate_of, gravest, sample_of, standing
from explorer.ui import visit
from explorer.ui.explore import table_row
from explorer.ui.widgets import fields, inspector, markup, value
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import table
from . import finding_list, review_forms, review_writer


def show(assessment: Assessment) -> None:
    samples = {
        str(e.id): sample_of(e, e.act.drawn)
        for e in reversed(standing(assessment.review.entries))
        if isinstance(e.act, SampleAct)
    }
    with st.expander("Draw another sample") if samples else st.container(border=True):
        _form(assessment)
    if samples:
        number = next(iter(samples))
        if len(samples) > 1:
            number = fields.choice("Sample", "drawn", {n: each.method for n, each in samples.items()}, number)
        _queue(assessment, samples[number])


def _form(assessment: Assessment) -> None:
    case, state = assessment.case, st.session_state

    def draw() -> Act:
        visit.update(drawn=None)
        size, seed = state["sample-n"], state["sample-seed"]
        return SampleAct(sample(case, size, seed, by=state["sample-by"], where=state["sample-where"]))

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
        st.form_submit_button(
            "Draw the sample", type="primary", on_click=review_writer.writer(assessment, "sample", draw)
        )
    review_writer.outcome("sample")


def _queue(assessment: Assessment, drawn: Sample) -> None:
    case, given = assessment.case, assessment.verdicts
    refs = [Ref(each.graph, each.id) for each in drawn.decisions]
    waiting = [ref for ref in refs if ref not in given and case.has(ref)]
    picked = visit.selected(case)
    # A verdict moves the queue on, even from a row that was picked.
    if picked not in refs or st.session_state.get("sample-seen") != len(assessment.review.entries):
        picked = next(iter(waiting), None)
    st.session_state["sample-seen"] = len(assessment.review.entries)
    visit.select(picked)
    left, right = st.columns([4, 4])
    with left:
        markup.section("Sample", drawn.method, basis="supplied")
        st.progress(sum(ref in given for ref in refs) / len(refs))
        markup.notice("info" if waiting else "success", error_rate_of(drawn, given))
        for warning in drawn.warnings:
            markup.warning(warning)
        rows = [
            (
                ref.node,
                case.node(ref).choice if case.has(ref) else "(no longer in the files)",
                each.stratum,
                gravest(given[ref]) if ref in given else None,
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
            return markup.section(
                "Every decision has a verdict", "The report gives this sample, its method and its error rate."
            )
        graph, node = case.graphs[picked.graph], case.node(picked)
        markup.show(inspector.headline(graph, node))
        finding_list.describe(assessment.found_on(picked))
        review_forms.form(assessment, picked)
        read = arguments_of(graph, node) or values_read(graph, node)
        markup.section(
            "What it read", markup.facts((name, value(each)) for name, each in read.items()), basis=node.basis
        )
