"""Tables that page, sort and select. Their cells are plain text."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import streamlit as st

from explorer.inputs import printable
from explorer.limits import LIMITS
from explorer.model import Ref
from explorer.phrases import clip, count, short_digest
from explorer.ui import secrecy, visit
from . import fields, markup

Source = TypeVar("Source")
Prepared = TypeVar("Prepared")
_ROW_PIXELS = 33
_CELL_CHARACTERS = 300
_SCRIPT = files(__package__).joinpath("rows.js").read_text(encoding="utf-8")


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
    shown = (frame.apply(_clipped) if len(frame) else frame).rename(columns=secrecy.shown)
    height = _ROW_PIXELS * (min(len(frame), rows) + 1) + 3
    if on_pick:
        return _rows_to_pick(
            key,
            shown,
            lambda place: on_pick(labels[place]),
            labels.index(picked) if picked in labels else None,
            height,
        )
    times = {
        str(name): st.column_config.DatetimeColumn(format="YYYY-MM-DD HH:mm:ss", timezone="UTC")
        for name in frame.select_dtypes("datetimetz")
    }
    st.dataframe(
        shown, hide_index=True, height=height, row_height=_ROW_PIXELS, placeholder="", column_config=times
    )
    return None


def _rows_to_pick(
    key: str, frame: pd.DataFrame, on_pick: Callable[[int], None], current: int | None, height: int
) -> None:
    """Streamlit's own grid selects a cell as soon as it has the focus, and cannot mark the current row."""
    cells = [list(map(_cell, row)) for row in frame.itertuples(index=False)]
    data = {"headings": [printable(str(name)) for name in frame.columns], "rows": cells}
    digest = short_digest((data, frame.index.tolist()))

    def clicked() -> None:
        click = st.session_state[f"{key}-rows-picked"].get("picked") or {}
        # A click on rows that have been replaced since would pick another one.
        if click.get("of") == digest and click.get("place") in range(len(cells)):
            on_pick(click["place"])

    st.components.v2.component("explorer_rows", js=_SCRIPT, isolate_styles=False)(
        key=f"{key}-rows-picked",
        data=data | {"digest": digest, "current": current, "height": height},
        on_picked_change=clicked,
    )


def _cell(value: Any) -> str | float | None:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}" if value.tzinfo else f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, int | float | np.number) and abs(float(value)) < 2**53:
        # As many digits as a float holds for certain, so that 0.1 + 0.2 is 0.3.
        return float(value) if float(value).is_integer() else float(f"{value:.15g}")
    return printable(str(value))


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
    cells = secrecy.shown(column.tolist())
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
