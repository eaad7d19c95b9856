"""The table of runs, from which a run is picked anywhere in the app."""

from collections.abc import Callable, Container

import pandas as pd
import streamlit as st

from explorer.evaluation.runs import RunTable
from explorer.phrases import clip, count
from explorer.traces.arguments import readable
from . import markup
from .tables import matching, table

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
        texts = [
            " ".join(
                str(each or "")
                for each in (
                    r.graph,
                    r.task,
                    readable(r.request or ""),
                    r.started,
                    *(t.name for t in r.traits),
                )
            ).lower()
            for r in runs.runs
        ]
        held = st.session_state["run-frame"] = runs, _frame(runs), pd.Series(texts, dtype="str")
    _, frame, searched = held
    with markup.row():
        words = st.text_input(
            "Find a run",
            placeholder="Words of its request, a tool, a task or a date",
            icon=":material/search:",
            label_visibility="collapsed",
            key=f"{key}-find",
            persist_state="session",
        )
        frame = frame[matching(searched, words)]
        if "Success" in frame:
            ending = st.segmented_control(
                "Ending", [SUCCESS[True], SUCCESS[False]], label_visibility="collapsed", key=f"{key}-ending"
            )
            frame = frame[frame["Success"] == ending] if ending else frame
        frame = frame if only is None else frame[[name in only for name in frame["Run"]] or slice(0)]
        markup.line(
            f"{len(frame):,} of {count(len(runs.runs), 'run')}. Click one to open it, or a heading to sort."
        )
    table(key, frame, lambda row: st.session_state.update({f"{key}-picked": runs.runs[row].graph}), rows=rows)
    if graph := st.session_state.pop(f"{key}-picked", None):
        on_pick(graph)
