"""Tables that page, sort, search and select. Their cells are plain text."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import pandas as pd
import streamlit as st

from explorer.analysis.ancestry import recorded_state
from explorer.limits import LIMITS
from explorer.model import Case, Ref
from explorer.phrases import as_text, clip, count
from explorer.times import describe_day, format_time
from explorer.ui import markup, visit

_ROW_PIXELS = 33
_CELL_CHARACTERS = 300


def table(
    key: str,
    frame: pd.DataFrame,
    on_pick: Callable[[int], None] | None = None,
    picked: int | None = None,
    rows: int = 10,
) -> None:
    """Show a frame. `on_pick` gets the index label of a clicked row, and `picked` is the one now selected."""
    with st.container():
        frame = _page(key, frame)
    labels = frame.index.tolist()
    shown = frame.map(lambda cell: clip(cell, _CELL_CHARACTERS) if isinstance(cell, str) else cell)
    options: dict[str, Any] = {}
    if on_pick:
        # A selection is a row number, so it must not outlive the rows that it was made in.
        key = f"{key}-{hash(tuple(labels))}"

        def clicked() -> int | None:
            cells = st.session_state.get(key, {}).get("selection", {}).get("cells")
            return labels[cells[0][0]] if cells else None

        def pick() -> None:
            if (label := clicked()) is not None:
                on_pick(label)

        if clicked() not in (None, picked):
            st.session_state[key] = {"selection": {"cells": []}}
        options = {"key": key, "on_select": pick, "selection_mode": "single-cell"}
    times = {
        str(name): st.column_config.DatetimeColumn(format="YYYY-MM-DD HH:mm:ss", timezone="UTC")
        for name in frame.select_dtypes("datetimetz")
    }
    st.dataframe(
        shown,
        hide_index=True,
        height=_ROW_PIXELS * (min(len(frame), rows) + 1) + 3,
        row_height=_ROW_PIXELS,
        placeholder="",
        column_config=times,
        **options,
    )


def node_table(key: str, frame: pd.DataFrame, selected: Ref | None) -> None:
    """A table with Graph and Node columns, whose rows select their node."""
    rows: Any = (
        frame.index[(frame["Graph"] == selected.graph) & (frame["Node"] == selected.node)] if selected else []
    )
    table(
        key,
        frame,
        lambda row: visit.select(Ref(str(frame.at[row, "Graph"]), str(frame.at[row, "Node"]))),
        next(iter(rows), None),
    )


def _page(key: str, frame: pd.DataFrame) -> pd.DataFrame:
    size = LIMITS.rows_shown
    if len(frame) <= size:
        return frame
    pages = -(-len(frame) // size)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = st.selectbox("Sort all rows by", frame.columns, index=None, key=f"{key}-sort", width=200)
        descending = st.toggle("Descending", key=f"{key}-descending")
        page = st.number_input(f"Page, of {pages:,}", 1, pages, key=f"{key}-page-{pages}", width=160)
        markup.line(f"Rows {(page - 1) * size + 1:,} to {min(page * size, len(frame)):,} of {len(frame):,}")
    if column is not None:
        frame = frame.sort_values(column, ascending=not descending, kind="stable")
    return frame.iloc[(page - 1) * size : page * size]


@lru_cache(maxsize=4)
def _decisions(case: Case) -> tuple[pd.DataFrame, "pd.Series[str]"]:
    rows, texts = [], []
    for graph, node in case.decisions():
        read = "; ".join(f"{field}: {as_text(value)}" for field, value in recorded_state(graph, node).items())
        rows.append((graph.id, node.id, node.timestamp, node.question, node.choice, node.agent, read or None))
        when = f"{format_time(node.timestamp)} {describe_day(node.timestamp)}" if node.timestamp else ""
        parts = (
            graph.id,
            node.id,
            node.question,
            node.choice,
            node.agent,
            read,
            node.outcome,
            node.error,
            *node.tags,
            when,
        )
        texts.append(" ".join(part for part in parts if part).lower())
    frame = pd.DataFrame(
        rows, columns=["Graph", "Node", "Time", "Question", "Answer", "Agent", "Values read"]
    )
    if any(graph.trace for graph in case.graphs.values()):
        # A trace's ids say little, so what was decided comes first.
        frame.insert(0, "Type", [node.type for _, node in case.decisions()])
        frame = frame[["Type", "Answer", "Agent", "Time", "Question", "Values read", "Graph", "Node"]]
    unused = [name for name in ("Time", "Agent", "Values read") if frame[name].isna().all()]
    return frame.drop(columns=unused), pd.Series(texts, dtype="str")


def matching(texts: "pd.Series[str]", query: str) -> "pd.Series[bool]":
    """Rows that hold every word. A day such as "3 March" counts as one word, and is not 13 March."""
    found = pd.Series(True, index=texts.index)
    months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    for day, word in re.findall(rf"(\b\d\d? (?:{months})[a-z]*)|(\S+)", query.lower()):
        found &= texts.str.contains(f" {day.lstrip('0')}" if day else word, regex=False)
    return found


def decision_table(case: Case) -> None:
    """Every decision of the case. Picking a row selects its node."""
    frame, texts = _decisions(case)
    query = st.text_input(
        "Find a decision",
        placeholder="Any words: an id, an answer, a value, or a day such as 3 March",
        icon=":material/search:",
        key="find",
    )
    found = frame[matching(texts, query)] if query.strip() else frame
    markup.line(
        f"{len(found):,} of {count(len(frame), 'decision')}. Click a row to select it, or a heading to sort."
    )
    node_table("decisions", found, visit.selected(case))
