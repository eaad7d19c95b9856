"""Cuts a table into the parts that a checkpoint names: every row of every sheet, whatever it holds."""

from collections.abc import Iterable, Iterator
from typing import Any

from explorer.inputs import InputFile
from explorer.inputs.cell_types import cell_text
from explorer.inputs.csv_rows import CsvRow, lines_of_table, rows
from explorer.inputs.grids import Grid, parquet_columns
from explorer.inputs.parts import Part
from explorer.inputs.signatures import PARQUET, WORKBOOK
from explorer.inputs.workbooks import Sheet, sheets_of
from .table import Table

Row = tuple[int | None, Any]
"""Its line, and its content."""


def table_parts(file: InputFile, table: Table | None) -> list[Part]:
    """`table` gives the rows their ids. Only a CSV file cannot be cut without it."""
    if file.foreign == PARQUET:
        return list(_named(_parquet_rows(file), table, "row", 0))
    if file.foreign != WORKBOOK:
        assert table is not None
        return list(_named(_csv_rows(file, table.grid), table, "row", 0))
    parts = []
    for number, sheet in enumerate(sheets_of(file.data)):
        own = table if table and table.grid.sheet == sheet.name else None
        parts.append(Part("sheet", None, None, None, sheet.name, "sheet"))
        parts += _named(_sheet_rows(sheet), own, f"row of the sheet {sheet.name!r}", number)
    return parts


def _named(listed: Iterable[Row], table: Table | None, noun: str, sheet: int) -> Iterator[Part]:
    """Totals and notes are a list of their own, so that a table grows above them."""
    names = _names(table)
    aside = table.lines_aside if table else set()
    for line, content in listed:
        name = names.get(line)
        siblings = 2 * sheet + (2 if line in aside else 1)
        yield Part("row" if name else noun, name, None, line, content, siblings=siblings)


def _names(table: Table | None) -> dict[int | None, str]:
    return dict(zip(map(table.line, range(table.size)), table.ids, strict=True)) if table else {}


def _exact(cell: Any) -> str:
    """With the digits that a spreadsheet does not show."""
    text = cell_text(cell)
    return repr(cell) if type(cell) is float and text and float(text) != cell else text


def _without_empty_end(cells: list[Any]) -> list[Any]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _csv_rows(file: InputFile, grid: Grid) -> Iterator[Row]:
    lines = lines_of_table(file.data)
    header = (grid.header_line or 1) - 1
    yield from ((line, text.strip()) for line, text in enumerate(lines[:header], 1) if text.strip())
    for row in rows(lines, grid.delimiter or ",", header, unquoted=grid.unquoted_lines):
        if not isinstance(row, CsvRow):
            yield row.line, lines[row.line - 1].strip()
        elif cells := _without_empty_end([cell.strip() for cell in row.cells]):
            yield row.line, cells


def _sheet_rows(sheet: Sheet) -> Iterator[Row]:
    further: dict[int, dict[int, dict[str, str]]] = {}
    for key, texts in (
        ("shown", sheet.shown),
        ("merged", sheet.covered()),
        ("formula", sheet.marks.formulas),
    ):
        for (row, column), text in texts.items():
            further.setdefault(row, {}).setdefault(column, {})[key] = text
    for row, values in enumerate(sheet.rows):
        cells: list[Any] = list(map(_exact, values))
        for column, more in further.get(row, {}).items():
            cells[column] = {"value": cells[column], **more}
        if _without_empty_end(cells):
            yield row + 1, cells


def _parquet_rows(file: InputFile) -> Iterator[Row]:
    names, columns = parquet_columns(file)
    yield None, names
    yield from enumerate(zip(*(map(_exact, column.to_pylist()) for column in columns), strict=True), 1)


def earlier_table_parts(grids: Iterable[Grid], table: Table | None) -> list[Part]:
    """As a checkpoint of version 1 or 2 has them: the header, and the stored values of the rows below it."""
    names = _names(table)
    parts = []
    for number, grid in enumerate((grid.with_all_quotes or grid for grid in grids), 1):
        parts.append(Part("header", None, None, None, [grid.title, grid.headings], "header"))
        for line, cells in grid.earlier_rows():
            parts.append(Part("row", names.get(line), None, line, cells, siblings=number))
    return parts
