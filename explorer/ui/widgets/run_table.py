"""The table of runs, from which a run is picked anywhere in the app."""

from collections.abc import Container

import pandas as pd

from explorer.evaluation.runs import AgentRun, RunTable
from explorer.phrases import clip, count
from explorer.search.terms import Searchable
from explorer.traces.arguments import readable
from . import fields, markup
from .tables import kept_for_tab, row_opened

SUCCESS = {True: "✓ succeeded", False: "✕ failed", None: None}


def _row(run: AgentRun) -> dict[str, object]:
    return {
        "Task": run.task,
        "Trial": run.trial,
        "Request": clip(readable(run.request or "(no request recorded)"), 90),
        "Success": "… under way" if run.under_way else SUCCESS[run.success],
        "Score": run.score and str(run.score),
        "Error": run.error,
        "Calls": run.calls,
        "Failures": run.failures,
        "Findings": run.findings,
        "Missing": None if run.missing is None else len(run.missing),
        "Other arguments": None if run.other_arguments is None else len(run.other_arguments),
        "Extra": None if run.extra is None else len(run.extra),
        "Tokens": run.tokens,
        "Dollars": None if run.cost is None else round(run.cost, 4),
        "Started": run.started,
        "Seconds": run.seconds and round(run.seconds, 1),
        "Run": run.graph,
    }


def _prepared(runs: RunTable) -> tuple[pd.DataFrame, Searchable]:
    frame = pd.DataFrame(map(_row, runs.runs))
    frame = frame.astype(dict.fromkeys(("Missing", "Other arguments", "Extra", "Tokens"), "Int64"))
    for name in ("Task", "Trial"):
        names = frame[name].astype("string").str.removesuffix(".0")
        frame[name] = names.astype("Int64") if names.str.fullmatch(r"0|[1-9]\d{0,8}").all() else names
    texts = (
        "\n".join([r.graph, r.task or "", readable(r.request or ""), *(t.name or "" for t in r.traits)])
        for r in runs.runs
    )
    return frame.dropna(axis="columns", how="all"), Searchable(texts, [run.started for run in runs.runs])


def show(key: str, runs: RunTable, only: Container[str] | None = None, rows: int = 12) -> str | None:
    """Returns the graph of the run that was just clicked."""
    frame, searched = kept_for_tab("run-frame", _prepared, runs)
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
    row = row_opened(key, frame, rows)
    return None if row is None else runs.runs[row].graph
