"""Reads a table whose columns a reviewer has named, and a workbook or Parquet file in our own headings.

Arrow takes long to import, so nothing here loads it until a file may be a table.
"""

import csv
import io
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from explorer.errors import ArgumentError, InputError
from explorer.inputs import Format, InputFile, Reading
from explorer.inputs.parts import Part
from explorer.inputs.signatures import PARQUET, WORKBOOK
from explorer.model import Case, CaseFile
from explorer.model.columns import Columns
from explorer.phrases import listing
from . import tables

if TYPE_CHECKING:
    from explorer.inputs.grids import Grid
    from explorer.records.own_tables.proposal import Preview


def _grids(file: InputFile, wanted: str | None = None) -> "list[Grid]":
    if (
        file.binary
        or file.foreign not in (None, PARQUET, WORKBOOK)
        or file.data[:200].lstrip().startswith((b"{", b"[{"))
    ):
        return []
    from explorer.inputs.grids import grids_of

    with suppress(InputError):
        return [grid for grid in grids_of(file, wanted) if grid.size]
    return []


def fault_of(file: InputFile) -> str:
    """Why a workbook or a Parquet file gives no table."""
    from explorer.inputs.grids import grids_of

    try:
        grids_of(file)
    except InputError as error:
        return str(error).removeprefix(f"{file.name}: ")
    return f"it is {file.foreign} with no rows under a header."


def previews_of(file: InputFile) -> "list[Preview]":
    """Of each sheet that looks like a table."""
    if not (grids := [grid for grid in _grids(file) if file.foreign or _is_regular(grid)]):
        return []
    from explorer.records.own_tables.proposal import preview_of

    return list(map(preview_of, grids))


def _is_regular(grid: "Grid") -> bool:
    """Prose has commas too, but not as many in every line."""
    return len(grid.headings) > 1 and grid.uneven * 2 < grid.size


def _chosen(file: InputFile, columns: Columns) -> "Grid | None":
    if not (grids := _grids(file, columns.choice)):
        return None
    from explorer.records.own_tables.table import heading_for

    names = listing(repr(grid.sheet) for grid in grids)
    if columns.sheet and grids[0].sheet:
        found = [grid for grid in grids if (grid.sheet or "").casefold() == columns.sheet.casefold()]
        if not found:
            raise ArgumentError(
                f"{file.name}: it has no sheet {columns.sheet!r} with a table. Name one of: {names}."
            )
        return found[0]
    fitting = [grid for grid in grids if heading_for(grid, columns.choice)]
    if fitting[1:]:
        raise ArgumentError(
            f"{file.name}: several sheets have the column {columns.choice!r}. Name one with --sheet: {names}."
        )
    if fitting and grids[1:]:
        fitting[0].note(
            None, f"Of its sheets, {names}, only {fitting[0].sheet!r} has {columns.choice!r} and was read."
        )
    return next(iter(fitting), None)


def _as_ours(file: InputFile) -> InputFile | None:
    """As CSV, if just one of its sheets has our headings."""
    from explorer.inputs.grids import cell_text

    ours = [grid for grid in _grids(file) if tables.has_our_headings(grid.headings)]
    if len(ours) != 1:
        return None
    written = io.StringIO()
    columns = (map(cell_text, ours[0].cells(n).to_pylist()) for n in range(len(ours[0].headings)))
    csv.writer(written).writerows([ours[0].headings, *zip(*columns, strict=True)])
    return InputFile(file.name, written.getvalue().encode())


def take(files: Sequence[InputFile], reading: Reading) -> list[InputFile]:
    """Reads those that it can, and gives them. Only reading a table shows whether it has a column."""
    candidates = files if reading.columns else (file for file in files if file.foreign)
    return [
        file for file in candidates if reading.recall_files("table", [file], partial(_take, file, reading))
    ]


def _take(file: InputFile, reading: Reading) -> bool:
    if reading.columns and (grid := _chosen(file, reading.columns)):
        from explorer.records.own_tables.graph import TableGraph
        from explorer.records.own_tables.table import Table

        table = Table(grid, reading.columns)
        reading.graphs += [TableGraph(file.path.stem, table)] * bool(table.size)
        reading.problems += grid.problems
        return True
    if ours := file.foreign in (PARQUET, WORKBOOK) and _as_ours(file):
        tables.FORMAT.read([ours], reading)
    return bool(ours)


def _parts(case: Case, file: CaseFile) -> list[Part]:
    """Each row as it is written, whether or not it is a decision."""
    from explorer.inputs.grids import cell_text
    from explorer.records.own_tables.graph import TableGraph

    tables = (graph.table for graph in case.graphs.values() if isinstance(graph, TableGraph))
    table = next((each for each in tables if each.grid.file == file.name), None)
    parts = []
    for grid in [table.grid] if table else _grids(InputFile(file.name, file.data)):
        names = (
            dict(
                zip(range(table.size) if table.rows is None else table.rows.tolist(), table.ids, strict=True)
            )
            if table
            else {}
        )
        columns = (map(cell_text, grid.cells(n).to_pylist()) for n in range(len(grid.headings)))
        parts.append(Part("header", None, None, None, [grid.title, grid.headings], "header"))
        parts += (
            Part("row", names.get(n), None, grid.line(n), row, siblings=1)
            for n, row in enumerate(zip(*columns, strict=True))
        )
    return parts


FORMAT = Format(
    "table",
    "any table (CSV, Excel, ODS or Parquet)",
    lambda files: [],
    lambda files, reading: None,
    take=take,
    parts=_parts,
)
