"""A case at a glance: its decisions over time, and its graphs ranked, each a click from its picture."""

from collections import Counter
from typing import Any

import pandas as pd
import streamlit as st

from explorer.analysis.answer_history import AnswerHistory, best_period, start_of_period
from explorer.model import Case, per_case
from explorer.phrases import count
from explorer.traces.graph import traces_among
from explorer.ui import visit
from explorer.ui.widgets import charts, fields, jobs, markup, run_table
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.decision_table import frame_of
from explorer.ui.widgets.tables import row_opened

_BY = ("Agent", "Outcome", "Answer")


@per_case
def _over_time(case: Case) -> dict[str, AnswerHistory]:
    frame = frame_of(case)
    dated = frame[frame["Time"].notna()]
    if dated.empty:
        return {}
    period = best_period(dated["Time"].max() - dated["Time"].min(), len(dated))
    # Counting by minute or day first leaves few enough times to place one by one.
    rough = dated["Time"].dt.floor("min" if period in ("minute", "hour") else "D")
    histories = {}
    for name in (name for name in _BY if frame[name].notna().any()):
        counts: Counter[Any] = Counter()
        sizes: Any = dated.groupby([rough, name], observed=True, dropna=False).size()
        for (moment, value), number in sizes.items():
            start = start_of_period(period, moment.to_pydatetime())
            counts[start, "(not recorded)" if pd.isna(value) else value] += number
        histories[name] = AnswerHistory(period, dict(sorted(counts.items())), len(frame) - len(dated))
    return histories


@per_case
def _graphs(case: Case) -> pd.DataFrame:
    grouped = frame_of(case).groupby("Graph", observed=True, sort=False)["Time"]
    frame = pd.DataFrame({"Started": grouped.min(), "Decisions": grouped.size()})
    frame = frame.reset_index().astype({"Graph": "str"})
    if titles := {graph.id: graph.run.title for graph in case.graphs.values() if graph.run}:
        frame.insert(0, "Run", frame["Graph"].map(titles))
    return frame


def show(assessment: Assessment) -> None:
    case = assessment.case
    if len(traces_among(case.graphs.values())) > 1:
        markup.section("Runs", assessment.runs.statement)
        if graph := run_table.show("runs", assessment.runs, rows=8):
            visit.go("explore", graph=graph, node=None)
    if not case.decision_count:
        return
    with st.container():
        histories = _over_time(case)
    left, right = st.columns(2, border=True)
    with left:
        markup.section("Decisions over time", basis=case.bases)
        if histories:
            first = next(iter(histories))
            by = fields.choice("By", "by", list(histories), first, in_a_row=True)
            charts.answers_over_time("overview", histories[by], shares=False, counted="Decisions", height=300)
            if histories[by].undated:
                markup.line(f"Not drawn, for lack of a time: {count(histories[by].undated, 'decision')}.")
        else:
            markup.line("No decision has a time.")
    with right:
        _ranking(assessment)


def _ranking(assessment: Assessment) -> None:
    found = Counter(finding.graph for finding in assessment.findings_so_far if finding.graph)
    frame = _graphs(assessment.case)
    frame = frame.assign(Findings=frame["Graph"].map(dict(found)).fillna(0).astype(int))
    frame = frame.sort_values("Findings", ascending=False, kind="stable")
    if replay := jobs.finished("replay", assessment.opened.version):
        # Where nothing was re-executed it stays blank, rather than showing no drift.
        asked = Counter(o.graph for o in replay.nodes if o.decision_agreed is not None)
        drifted = Counter(o.graph for o in replay.nodes if o.decision_agreed is False)
        frame = frame.assign(Drifted=frame["Graph"].map({g: drifted[g] for g in asked}).astype("Int64"))
        if replay.not_run:
            rows = Counter(o.graph for o in replay.nodes if o.is_model_call)
            totals = frame["Graph"].map(dict(rows)).fillna(frame["Decisions"]).astype(int)
            frame["Not replayed"] = totals - frame["Graph"].map(asked)
        frame = frame.sort_values("Drifted", ascending=False, kind="stable")
        markup.section("Graphs, ranked by drift", basis=replay.basis)
        markup.line(" ".join([*replay.not_run[:1], f"The replay used {replay.settings}."]))
    else:
        markup.section("Graphs, ranked by what the checks found")
    markup.line(
        "Click one to open it. ",
        None
        if assessment.is_due
        else "Only what came up in reading is counted until the Audit page has run. ",
        None if replay else "After a replay on the Drift page, they are ranked by drift.",
    )
    if (row := row_opened("graphs", frame, 8)) is not None:
        visit.go("explore", graph=str(frame.at[row, "Graph"]), node=None)
