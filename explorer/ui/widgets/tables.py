"""Tables that page, sort and select. Their cells are plain text."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from explorer.limits import LIMITS
from explorer.model import Ref
from explorer.phrases import clip, count
from explorer.ui import visit
from . import fields, markup

Source = TypeVar("Source")
Prepared = TypeVar("Prepared")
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
    shown = frame.apply(_clipped) if len(frame) else frame
    options: dict[str, Any] = {}
    if on_pick:
        # A selection is a row number, so it must not outlive the rows that it was made in.
        rounds = f"{key}-round"
        widget = f"{key}-{hash(tuple(labels))}-{st.session_state.get(rounds, 0)}"

        def clicked() -> int | None:
            cells = st.session_state.get(widget, {}).get("selection", {}).get("cells")
            return labels[cells[0][0]] if cells else None

        def pick() -> None:
            if (label := clicked()) is not None:
                on_pick(label)

        if clicked() not in (None, picked):
            # Something else was selected since. A cleared table would ignore a click on the same cell.
            st.session_state[rounds] = st.session_state.get(rounds, 0) + 1
            widget = f"{key}-{hash(tuple(labels))}-{st.session_state[rounds]}"
        options = {"key": widget, "on_select": pick, "selection_mode": "single-cell"}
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


def row_chosen(key: str, name: str, frame: pd.DataFrame, usual: int = 0, rows: int = 10) -> int:
    """A table of which one row is always chosen. Its number stands in the URL as `name`."""
    linked = fields.row_picked(name, len(frame))
    chosen = usual if linked is None else linked
    table(key, frame, lambda row: visit.update(**{name: str(row)}), chosen, rows)
    return chosen


def row_opened(key: str, frame: pd.DataFrame, rows: int) -> int | None:
    """A table whose rows lead to another page, which its callback cannot. Returns the row just clicked."""
    table(key, frame, lambda row: st.session_state.update({f"{key}-opened": row}), rows=rows)
    opened: int | None = st.session_state.pop(f"{key}-opened", None)
    return opened


def node_table(
    key: str,
    frame: pd.DataFrame,
    selected: Ref | None,
    on_select: Callable[[Ref], None] = visit.select,
    rows: int = 10,
) -> None:
    """A table with Graph and Node columns, whose rows select their node."""
    picked: Any = (
        frame.index[(frame["Graph"] == selected.graph) & (frame["Node"] == selected.node)] if selected else []
    )
    table(
        key,
        frame,
        lambda row: on_select(Ref(str(frame.at[row, "Graph"]), str(frame.at[row, "Node"]))),
        next(iter(picked), None),
        rows,
    )


def table_about(
    key: str, frame: pd.DataFrame, refs: Sequence[Ref | None], selected: Ref | None, rows: int = 6
) -> int | None:
    """A short table whose rows select `refs`, of which several may be one node. Returns the row picked."""

    def pick(row: int) -> None:
        visit.update(**{f"{key}-row": str(row)})
        visit.select(refs[row])

    picked = visit.place(f"{key}-row", len(refs))
    picked = picked if picked is not None and refs[picked] == selected else None
    table(key, frame, pick, picked, rows)
    return picked


def kept_for_tab(key: str, prepare: Callable[[Source], Prepared], source: Source) -> Prepared:
    """The rows of a table, which are made again only for another source."""
    held: tuple[Source, Prepared] | None = st.session_state.get(key)
    if held is None or held[0] is not source:
        held = st.session_state[key] = source, prepare(source)
    return held[1]


def _page(key: str, frame: pd.DataFrame) -> pd.DataFrame:
    size = LIMITS.rows_shown
    if len(frame) <= size:
        return frame
    with markup.row("bottom"):
        column = fields.choice("Sort all rows by", f"{key}-sort", frame.columns, None, width=200)
        descending = fields.switch("Descending", f"{key}-descending")
        page = page_of(len(frame), size, f"{key}-page")
        markup.line(f"Rows {page.start + 1:,} to {page.stop:,} of {len(frame):,}")
    if column is not None:
        frame = frame.sort_values(column, ascending=not descending, kind="stable")
    return frame.iloc[page]


def _clipped(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Long text ends in an ellipsis. A categorical column leaves its unused categories behind."""
    if column.dtype.kind != "O":
        return column
    cells = column.tolist()
    cut = [
        clip(c, _CELL_CHARACTERS) if isinstance(c, str) and len(c) > _CELL_CHARACTERS else c for c in cells
    ]
    return pd.Series(cut, column.index)


def page_of(total: int, size: int, key: str, noun: str = "") -> slice:
    """Which of so many things to show. If they are too many, it asks for the page."""
    pages = -(-total // size)
    label = f"Page, of {pages:,}" + (f" ({count(total, noun)})" if noun else "")
    page = fields.number(label, key, 1, 1, pages, 220 if noun else 160) if pages > 1 else 1
    return slice((page - 1) * size, min(page * size, total))
