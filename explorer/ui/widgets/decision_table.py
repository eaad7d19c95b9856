"""Every decision of a case as one table, which is searched by words."""

from collections.abc import Callable, Iterator
from datetime import UTC
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from explorer.limits import LIMITS
from explorer.model import Case, Ref, each_graph, per_case
from explorer.phrases import count
from explorer.search.decision_rows import found_in, rows_of
from explorer.search.terms import Searchable, passage
from explorer.ui import visit
from . import fields, markup, progress
from .tables import node_table

_COLUMNS = ["Graph", "Node", "Type", "Time", "Question", "Answer", "Agent", "Outcome", "Values read"]
_TEXT = [name for name in _COLUMNS if name != "Time"]
_REPEATED = ("Graph", "Type", "Question", "Answer", "Agent", "Outcome")
_AT_ONCE = 5_000
_ROWS_ABOVE = 3


def _rows(case: Case) -> Iterator[tuple[Any, ...]]:
    most = LIMITS.characters_shown if case.store else None
    return (row for _, rows in each_graph(case, case.graphs.values(), rows_of, most) for row in rows)


@per_case
def frame_of(case: Case) -> pd.DataFrame:
    """One row a decision. It is built in parts, and keeps each repeated text once."""
    rows = _rows(case)
    parts: list[pd.DataFrame] = []
    with progress.bar("Listing the decisions") as advance:
        while (part := list(islice(rows, _AT_ONCE))) or not parts:
            frame = pd.DataFrame(part, columns=_COLUMNS).astype(dict.fromkeys(_TEXT, "string[pyarrow]"))
            dated, kind = frame["Time"].notna().any(), pd.DatetimeTZDtype("us", UTC)
            parts.append(frame.astype({"Time": kind}) if dated else frame.assign(Time=pd.Series(dtype=kind)))
            advance(min(len(parts) * _AT_ONCE, case.decision_count), case.decision_count or 1)
    columns = {}
    for name in _COLUMNS:
        # A column at a time, so that the whole is never there twice.
        column = pd.concat([part.pop(name) for part in parts], ignore_index=True)
        columns[name] = column.astype("category") if name in _REPEATED else column
    return pd.DataFrame(columns, copy=False)


@per_case
def _shown(case: Case) -> pd.DataFrame:
    frame = frame_of(case)
    order = ["Graph", "Node", "Time", "Question", "Answer", "Agent", "Values read"]
    if not all(graph.ids_are_readable for graph in case.graphs.values()):
        order = ["Type", "Answer", "Values read", "Agent", "Time", "Question", "Graph", "Node"]
    shown = frame[[name for name in order if name in ("Graph", "Node") or frame[name].notna().any()]]
    return shown if order[0] == "Graph" else shown.rename(columns={"Values read": "Arguments"})


@per_case
def _searchable(case: Case) -> tuple[Searchable, "pd.Series[str]"]:
    """With each decision's mentions."""
    frame = frame_of(case)
    with st.spinner("Preparing the search"):
        further = pd.Series(
            [each for g in case.graphs.values() for each in g.mentions()], dtype="string[pyarrow]"
        )
        shown = frame[_TEXT].astype("string[pyarrow]")
        return Searchable(further.str.cat(shown, "\n", ""), frame["Time"]), further


def _found_in_runs(case: Case, query: str) -> tuple[np.ndarray, "pd.Series[str]"]:
    """The texts of a large case are not kept, so each search goes through its files."""
    holds, passages, start = np.zeros(case.decision_count, bool), dict[int, str](), 0
    for graph, found in each_graph(case, case.graphs.values(), found_in, query):
        holds[[start + row for row in found]] = True
        if len(passages) < LIMITS.rows_shown:
            passages.update((start + row, text) for row, text in found.items())
        start += graph.decision_count
    return holds, pd.Series(passages, dtype="string[pyarrow]")


@per_case
def found_by(case: Case, query: str) -> pd.DataFrame:
    if case.store:
        holds, further = _found_in_runs(case, query)
    else:
        texts, further = _searchable(case)
        holds = texts.matching(query)
    found = _shown(case)[holds]
    # What a row does not show is quoted, or it would seem to be found for no reason.
    quoted = further[found.index[: LIMITS.rows_shown]].map(lambda text: passage(text, query)).dropna()
    if len(quoted):
        found = found.copy()
        found.insert(2, "Also found in", quoted)
    return found


def search_box() -> str:
    return fields.search(
        "Find a decision", "find", "Find a decision: any words, an amount or a day", ["decisions-page"]
    )


def show(case: Case, query: str, on_select: Callable[[Ref], None] = visit.select) -> None:
    """All decisions, or in a few rows those that were found."""
    found = found_by(case, query) if query else _shown(case)
    markup.line(
        f"{len(found):,} of {count(case.decision_count, 'decision')}. ",
        "Click a row to select it, or a heading to sort." if len(found) else "None holds all of these words.",
    )
    if len(found):
        node_table("decisions", found, visit.selected(case), on_select, _ROWS_ABOVE if query else 10)
