"""Settles how each column of text is read, and says which cells could not be read so."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc

from explorer.inputs.arrow_cells import flags, highest_byte
from explorer.inputs.cell_types import ERROR, UNCALCULATED, DecimalMark, plain_spelling
from explorer.inputs.column_types import TextColumn, Votes
from explorer.inputs.grids import first_of
from explorer.phrases import clip
from explorer.statements import stated

if TYPE_CHECKING:
    from .table import Table

_MISFITS = {
    "number": "table_no_number",
    "truth": "table_no_truth",
    "date": "table_no_date",
    "structure": "table_no_structure",
}
_NAMED = 6
_CATEGORIES = 200
"""A column with more values holds free text, in which two spellings are no slip."""


def usual_mark(delimiter: str | None) -> DecimalMark:
    return "," if delimiter == ";" else "."


def mark_for(column: TextColumn, of_file: Votes, delimiter: str | None) -> DecimalMark | None:
    """For a column with a cell such as 2,500. None where only the delimiter makes it a fraction."""
    if mark := column.votes.settled:
        return mark
    mark = (of_file.settled if delimiter else None) or usual_mark(delimiter)
    if mark == "," and not of_file.comma and column.has_whole_numbers:
        has_comma = pc.any(pc.match_substring(column.texts.filter(column.doubtful), ",")).as_py()
        return None if has_comma else mark
    return mark


def error_rows(cells: Any) -> np.ndarray:
    """Of a column of text."""
    if highest_byte(cells) < ord("A"):
        return np.zeros(0, int)
    starts = flags(pc.or_(pc.starts_with(cells, "#"), pc.starts_with(cells, "Err:")))
    rows = np.flatnonzero(starts)
    if not len(rows):
        return rows
    return np.extract(flags(pc.match_substring_regex(cells.take(rows), f"^(?:{ERROR.pattern})$")), rows)


def report_errors(table: "Table", heading: str, cells: Any, lines: np.ndarray) -> np.ndarray:
    """Gives the rows that have one."""
    rows = error_rows(cells)
    if not len(rows):
        return rows
    is_uncalculated = flags(pc.equal(cells.take(rows), UNCALCULATED))
    for code, picked in (
        ("table_cells_in_error", rows[~is_uncalculated]),
        ("table_cells_uncalculated", rows[is_uncalculated]),
    ):
        if len(picked):
            message = stated(
                code,
                number=len(picked),
                heading=heading,
                cell=cells[int(picked[0])].as_py(),
                lines=first_of(lines[picked]),
            )
            table.grid.note(int(lines[picked[0]]), message, harmless=False)
    return rows


def report_column(table: "Table", heading: str) -> None:
    codes, column = table.text_column(heading)
    if column.kind == "text":
        if len(column.counts) <= _CATEGORIES:
            report_twins(table, heading)
        return
    if date := column.open_date(table.order):
        table.grid.note(None, stated("table_dates_open", heading=heading, cell=date))
        return
    mark = table.mark_of(heading)
    if column.kind == "number" and mark:
        _report_mark(table, heading, mark)
    misfits = column.filled & ~column.fitting(mark, table.order)
    if table.grid.is_handmade:
        misfits &= ~column.errors
    if misfits.any():
        rows = np.flatnonzero(misfits[codes])
        named = [
            stated(
                "table_cell_on_line", cell=clip(column.texts[codes[row]].as_py(), 40), line=table.line(row)
            )
            for row in rows[:_NAMED].tolist()
        ]
        message = stated(_MISFITS[column.kind], heading=heading, number=len(rows), cells=named)
        table.grid.note(table.line(int(rows[0])), message)


def _report_mark(table: "Table", heading: str, mark: DecimalMark) -> None:
    codes, column = table.text_column(heading)
    votes = column.votes
    if not votes.doubtful or (votes.settled and not (votes.point and votes.comma)):
        return
    doubtful = column.doubtful
    if mark == "." and table.grid.delimiter in (",", None):
        # There nobody takes 1.234 for a thousand.
        doubtful = doubtful & flags(pc.match_substring(column.texts, ","))
    if doubtful.any():
        row = int(np.argmax(doubtful[codes]))
        cell = column.texts[codes[row]].as_py()
        code = "table_read_as_decimal" if mark in cell else "table_read_as_thousands"
        table.grid.note(table.line(row), stated(code, heading=heading, cell=cell))


def report_twins(table: "Table", heading: str) -> None:
    """A slip in typing splits one value in two, and a rule about one would miss the other."""
    codes, cells = table.named(heading, as_written=True)
    spellings: dict[str, list[int]] = {}
    for code, cell in enumerate(cells):
        if cell:
            spellings.setdefault(plain_spelling(cell), []).append(code)
    groups = [twins for twins in spellings.values() if len(twins) > 1]
    first_row = dict(zip(*np.unique(codes, return_index=True), strict=True)) if groups else {}
    for twins in groups:
        if len(present := [code for code in twins if code in first_row]) > 1:
            names = [repr(clip(cells[code], 40)) for code in present]
            message = stated("table_near_twins", heading=heading, cells=names)
            table.grid.note(table.line(first_row[present[1]]), message)
