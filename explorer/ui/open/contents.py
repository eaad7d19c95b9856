"""What was recognised in the files, which questions they can answer, and what is wrong with them."""

import pandas as pd
import streamlit as st

from explorer.analysis.coverage import TOPICS
from explorer.analysis.summary import Summary, summarise
from explorer.drift.calls.planned_calls import model_names
from explorer.integrity.coverage import under_checkpoint
from explorer.model import Case, Coverage, per_case
from explorer.phrases import count, listing
from explorer.ui import visit
from explorer.ui.widgets import Html, markup, muted, tag
from explorer.ui.widgets.advice import for_a_page
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import table
from . import column_form

_summary = per_case(summarise)


def show(assessment: Assessment) -> None:
    opened = assessment.opened
    case = opened.case
    summary = _summary(case)
    read = sum(file.format is not None for file in case.files)
    markup.section(
        opened.title,
        muted(
            f"Recognised as: {', '.join(summary.formats)}. Read {read:,} of {count(len(case.files), 'file')}."
        ),
        basis=case.bases,
    )
    are_runs = all(graph.run for graph in case.graphs.values())
    further = {
        "run" if are_runs else "graph": summary.graphs,
        "snapshot": summary.snapshots,
        "warning": summary.warning_count,
    }
    sizes = {"decision": summary.decisions} | {noun: number for noun, number in further.items() if number}
    markup.figures(*((f"{number:,}", noun if number == 1 else f"{noun}s") for noun, number in sizes.items()))
    with st.container(horizontal=True):
        if case.graphs and st.button("Explore the graph", type="primary", icon=":material/account_tree:"):
            visit.go("explore")
        if any(g.run and g.run.success is False for g in case.graphs.values()) and st.button(
            "Why do runs fail?", icon=":material/table_rows:"
        ):
            visit.go("runs")
        if case.columns and st.button("Check it against your rules", icon=":material/rule:"):
            visit.go("audit", view="rules")
        if case.columns and st.button("Compare groups", icon=":material/bar_chart:"):
            visit.go("patterns", view="rates")
        if len(case.recordings) > 1 and st.button("Compare the recordings", icon=":material/difference:"):
            visit.go("drift", view="compare")
        if case.snapshots and st.button("Rewind it", icon=":material/history:"):
            visit.go("timeline")
    if any(graph.id != graph.recorded_id for graph in case.graphs.values()):
        markup.info("Several files use the same graph ids. They are kept apart, and you can compare them.")
    column_form.statement(opened)
    _warnings(summary)
    with st.expander("What these files can answer"):
        _coverage(assessment, summary)
    with st.expander("Files and their SHA-256"):
        rows = [(file.name, file.format or "not read", file.size, file.sha256) for file in case.files]
        table("files", pd.DataFrame(rows, columns=["File", "Read as", "Bytes", "SHA-256"]))


def _coverage(assessment: Assessment, summary: Summary) -> None:
    case = assessment.case
    answers = under_checkpoint(summary.coverage, case, assessment.held)
    rows = (
        (
            TOPICS[name],
            _extent(case, name, answer),
            _keyed(answer.reason),
            muted(_keyed(answer.record_next_time)),
        )
        for name, answer in answers.items()
    )
    markup.show(
        muted("This says which questions the evidence is enough for. The other pages give the answers."),
        markup.grid(("To find out", "From this evidence", "Because", "To record next time"), rows),
    )


def _keyed(sentence: str | None) -> Html:
    """A key of a record is written in backticks."""
    parts = for_a_page(sentence or "").split("`")
    return tag("span", *(tag("code", part) if n % 2 else part for n, part in enumerate(parts)))


def _extent(case: Case, name: str, answer: Coverage) -> Html:
    """Without a tick, a cross or a verdict's colour."""
    if name == "replay" and answer.available:
        missing = [p for p in case.census.providers if p not in visit.providers()]
        models = model_names(case).values()
        missing += {names[0] for names in models if visit.providers().keys().isdisjoint(names)}
        if missing:
            hint = f"Not registered: {listing(missing)}"
            return tag("span", "◐ Needs a provider", style="dx-extent", title=hint)
    if not answer.available:
        return tag("span", "○ ", answer.extent, style="dx-extent")
    return tag("span", "◐ " if answer.record_next_time else "● ", answer.extent, style="dx-extent")


def _warnings(summary: Summary) -> None:
    if not summary.warnings:
        return
    markup.warning(f"{count(summary.warning_count, 'warning')}. Everything else was opened.")
    headings = ["File", "Line", "What is wrong"]
    rows = [(warning.file, warning.line, for_a_page(warning.message)) for warning in summary.warnings]
    if len(rows) <= 12:
        markup.show(markup.grid(headings, rows))
    else:
        table("warnings", pd.DataFrame(rows, columns=headings).astype({"Line": "Int64"}))
