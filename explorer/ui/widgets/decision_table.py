"""Every decision of a case as one table, which is searched by words."""

import re
from collections.abc import Iterator
from datetime import UTC
from itertools import islice
from typing import Any

import pandas as pd
import streamlit as st

from explorer.model import Case, per_case
from explorer.phrases import as_text, count
from explorer.ui import visit
from . import markup, progress
from .tables import node_table

_COLUMNS = ["Graph", "Node", "Type", "Time", "Question", "Answer", "Agent", "Outcome", "Values read", "Also"]
_TEXT = [name for name in _COLUMNS if name != "Time"]
_AT_ONCE = 20_000
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_TERM = re.compile(rf"(\b\d\d? (?:{'|'.join(_MONTHS)})[a-z]*)|(\S+)")


def _rows(case: Case) -> Iterator[tuple[Any, ...]]:
    for graph in case.graphs.values():
        for *known, state, also in graph.rows():
            read = "; ".join([f"{field}: {as_text(value)}" for field, value in state.items()])
            yield graph.id, *known, read or None, also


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
    whole = pd.concat(parts, ignore_index=True)
    return whole.astype(
        dict.fromkeys(("Graph", "Type", "Question", "Answer", "Agent", "Outcome"), "category")
    )


@per_case
def _shown(case: Case) -> pd.DataFrame:
    frame = frame_of(case)
    order = ["Graph", "Node", "Time", "Question", "Answer", "Agent", "Values read"]
    if not all(graph.ids_are_readable for graph in case.graphs.values()):
        order = ["Type", "Answer", "Values read", "Agent", "Time", "Question", "Graph", "Node"]
    shown = frame[[name for name in order if name in ("Graph", "Node") or frame[name].notna().any()]]
    return shown if order[0] == "Graph" else shown.rename(columns={"Values read": "Arguments"})


@per_case
def _search(case: Case, query: str) -> pd.Index:
    """The rows that hold every word. A day such as "3 March" counts as one word, and is not 13 March."""
    frame = frame_of(case)
    for day, word in _TERM.findall(query.lower()):
        term = day or word
        found = _on_day(frame["Time"], term)
        for name in _TEXT:
            pattern = rf"\b{re.escape(term)}" if day else term
            found |= frame[name].str.contains(pattern, case=False, regex=bool(day), na=False).astype(bool)
        frame = frame[found]
    return frame.index


def _on_day(times: "pd.Series[Any]", term: str) -> "pd.Series[bool]":
    """Times on a day that is written with this term, in words or as 2026-03-03."""
    days = times.dt.floor("D")
    spelled = {day: f" {day.day} {day:%B %Y %Y-%m-%d}".lower() for day in days.dropna().unique()}
    found: pd.Series[bool] = days.isin(
        [day for day, text in spelled.items() if f" {term.lstrip('0')}" in text]
    )
    return found


def show(case: Case) -> None:
    """Picking a row selects its node."""
    query = st.text_input(
        "Find a decision",
        placeholder="Any words: an id, an answer, a value, or a day such as 3 March",
        icon=":material/search:",
        key="find",
    ).strip()
    with st.container():
        found = _shown(case)
    if query:
        found = found.loc[_search(case, query)]
    markup.line(
        f"{len(found):,} of {count(case.decision_count, 'decision')}. Click a row to select it, "
        "or a heading to sort."
    )
    node_table("decisions", found, visit.selected(case))
