"""The table of runs, from which a run is picked anywhere in the app."""

from collections.abc import Callable, Container

import pandas as pd
import streamlit as st

from explorer.evaluation.runs import RunTable
from explorer.phrases import clip, count
from explorer.search.terms import Searchable
from explorer.traces.arguments import readable
from . import fields, markup
from .tables import table

SUCCESS = {True: "✓ succeeded", False: "✕ failed", None: None}


def _frame(runs: RunTable) -> pd.DataFrame:
    rows = [
        (
            *(
                run.task,
                run.trial,
                clip(readable(run.request or "(no request recorded)"), 90),
                SUCCESS[run.success],
            ),
            *(run.calls, run.failures, run.findings),
            *(each if each is None else len(each) for each in (run.missing, run.other_arguments, run.extra)),
            *(run.tokens, run.started, run.seconds and round(run.seconds, 1), run.graph),
        )
        for run in runs.runs
    ]
    names = [
        "Task",
        "Trial",
        "Request",
        "Success",
        "Calls",
        "Failures",
        "Findings",
        "Missing",
        "Other arguments",
        "Extra",
    ]
    frame = pd.DataFrame(rows, columns=[*names, "Tokens", "Started", "Seconds", "Run"]).dropna(
        axis="columns", how="all"
    )
    for name in {"Task", "Trial"}.intersection(frame.columns):
        texts = frame[name].astype("string").str.removesuffix(".0")
        frame[name] = texts.astype("Int64") if texts.str.fullmatch(r"0|[1-9]\d{0,8}").all() else texts
    return frame.astype({name: "Int64" for name in (*names[7:], "Tokens") if name in frame})


def show(
    key: str,
    runs: RunTable,
    on_pick: Callable[[str], None],
    only: Container[str] | None = None,
    rows: int = 12,
) -> None:
    held = st.session_state.get("run-frame")
    if held is None or held[0] is not runs:
        texts = (
            "\n".join([r.graph, r.task or "", readable(r.request or ""), *(t.name or "" for t in r.traits)])
            for r in runs.runs
        )
        held = st.session_state["run-frame"] = (
            runs,
            _frame(runs),
            Searchable(texts, [r.started for r in runs.runs]),
        )
    _, frame, searched = held
    with markup.row():
        hint = "Words of its request, a tool, a task or a date"
        frame = frame[searched.matching(fields.search("Find a run", f"{key}-find", hint, [f"{key}-page"]))]
        if "Success" in frame:
            endings = {"succeeded": "✓ succeeded", "failed": "✕ failed"}
            ending = fields.choice("Ending", f"{key}-ending", endings, None, in_a_row=True)
            frame = frame[frame["Success"] == endings[ending]] if ending else frame
        frame = frame if only is None else frame[[name in only for name in frame["Run"]] or slice(0)]
        markup.line(
            f"{len(frame):,} of {count(len(runs.runs), 'run')}. Click one to open it, or a heading to sort."
        )
    table(key, frame, lambda row: st.session_state.update({f"{key}-picked": runs.runs[row].graph}), rows=rows)
    if graph := st.session_state.pop(f"{key}-picked", None):
        on_pick(graph)
