"""Reads tables: CSV, workbooks and Parquet, in the columns that a reviewer named or under our own headings.

Arrow takes long to import, so nothing here loads it until a file may be a table.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from explorer.errors import ArgumentError, InputError
from explorer.inputs import Format, InputFile, Reading, SourceFile, file_format
from explorer.inputs.csv_rows import Header, HeaderTest, find_header, first_lines
from explorer.inputs.parts import Part
from explorer.inputs.signatures import PARQUET, WORKBOOK
from explorer.model import Case, CaseFile
from explorer.model.columns import Columns
from explorer.phrases import clip, listing
from explorer.records.tables.headings import has_our_headings, heading_for
from explorer.records.tables.record_rows import RecordRows
from explorer.statements import Statement, stated

if TYPE_CHECKING:
    from explorer.inputs.grids import Grid
    from explorer.records.tables.proposal import Preview
    from explorer.records.tables.table import Table

_EXPORT_STARTS = ["schema_version", "graph_id", "node_id"]


def _may_be_table(file: InputFile) -> bool:
    is_json = file.data[:200].lstrip().startswith((b"{", b"[{"))
    return not (is_json or file.binary) and file.foreign in (None, PARQUET, WORKBOOK)


def filled_grids(file: InputFile, is_header: HeaderTest | None = None) -> "list[Grid]":
    """The sheets that have rows. Empty for a file that is no table."""
    if not _may_be_table(file):
        return []
    from explorer.inputs.grids import grids_of

    with suppress(InputError):
        return [grid for grid in grids_of(file, is_header) if grid.size]
    return []


def previews_of(file: InputFile) -> "list[Preview]":
    """Of each sheet that looks like a table."""
    if not (grids := [grid for grid in filled_grids(file) if file.foreign or _is_regular(grid)]):
        return []
    from explorer.records.tables.proposal import preview_of

    return list(map(preview_of, grids))


def _is_regular(grid: "Grid") -> bool:
    """Prose has commas too, but not as many in every line."""
    uneven = len(grid.short_rows) + sum(not problem.harmless for problem in grid.problems)
    return len(grid.headings) > 1 and uneven * 2 < grid.size


def describe_table(file: InputFile) -> Statement | None:
    """Why a table was not read: its columns have to be named, or it is damaged."""
    if previews := previews_of(file):
        from explorer.records.tables.proposal import describe_previews

        return describe_previews(previews)
    if not _may_be_table(file):
        return None
    from explorer.inputs.grids import UnreadableTableError, grids_of

    try:
        grids = grids_of(file)
    except UnreadableTableError as error:
        return error.fault if file.foreign else None
    for grid in grids:
        is_prose = not file.foreign and f"{grid.delimiter} " in file.text and len(grid.headings) < 4
        is_sound = all(problem.harmless for problem in grid.problems)
        if len(grid.headings) > 1 and not grid.size and is_sound and not is_prose:
            return stated("table_only_header", headings=[clip(heading, 60) for heading in grid.headings])
    return None


def _named_sheet(file: InputFile, columns: Columns) -> "Grid | None":
    def has_choice(headings: Sequence[str]) -> bool:
        return heading_for(headings, columns.choice) is not None

    grids = filled_grids(file, has_choice)
    names = listing(repr(grid.sheet) for grid in grids)
    if columns.sheet and grids and grids[0].sheet:
        found = [grid for grid in grids if (grid.sheet or "").casefold() == columns.sheet.casefold()]
        if not found:
            raise ArgumentError(
                f"{file.name}: it has no sheet {columns.sheet!r} with a table. Name one of: {names}."
            )
        return found[0]
    if sum(has_choice(grid.headings) for grid in grids) > 1:
        raise ArgumentError(
            f"{file.name}: several sheets have the column {columns.choice!r}. Name one with --sheet: {names}."
        )
    return _only_sheet(grids, has_choice, columns.choice)


def _only_sheet(grids: "list[Grid]", fits: HeaderTest, heading: str) -> "Grid | None":
    """None unless just one of them fits."""
    fitting = [grid for grid in grids if fits(grid.headings)]
    if len(fitting) != 1:
        return None
    if len(grids) > 1:
        sheets = [repr(grid.sheet) for grid in grids]
        fitting[0].note(
            None, stated("table_one_sheet_read", sheets=sheets, sheet=fitting[0].sheet, heading=heading)
        )
    return fitting[0]


def _take(files: Sequence[InputFile], reading: Reading) -> list[InputFile]:
    """Reads those that it can, and gives them. Only reading a table shows whether it has a column."""
    candidates = files if reading.columns else (file for file in files if file.foreign)
    return [file for file in candidates if _take_one(file, reading)]


def _take_one(file: InputFile, reading: Reading) -> bool:
    if reading.columns and (grid := _named_sheet(file, reading.columns)):
        from explorer.records.tables.table import Table

        _add(file, Table(grid, reading.columns), reading)
        return True
    # Text is left for `CSV_FORMAT`, which is asked after the formats of JSON.
    grids = filled_grids(file, has_our_headings) if file.foreign else []
    grid = _only_sheet(grids, has_our_headings, "decision")
    if grid:
        _add_ours(file, grid, reading)
    return grid is not None


def _add(file: InputFile, table: "Table", reading: Reading) -> None:
    from explorer.records.tables.graph import TableGraph

    reading.problems += table.grid.problems
    if table.size:
        reading.graphs.append(TableGraph(file.path.stem, table))


def _add_ours(file: InputFile, grid: "Grid", reading: Reading) -> None:
    from explorer.records.tables.our_table import OurTable

    table = OurTable(grid)
    reading.findings += table.repeated_ids()
    if table.is_plain:
        _add(file, table, reading)
    else:
        reading.problems += grid.problems
        RecordRows(file, reading, table).read()


def _our_header(file: InputFile) -> Header | None:
    return find_header(first_lines(file), has_our_headings)


class _Csv(SourceFile):
    def read(self) -> None:
        from explorer.inputs.grids import csv_grid

        header = _our_header(self.input)
        assert header is not None
        # In our own export, even the spaces around a cell are meant.
        is_verbatim = header.cells[:3] == _EXPORT_STARTS
        _add_ours(self.input, csv_grid(self.input, header, is_verbatim=is_verbatim), self.reading)


def _table_in(case: Case, file: CaseFile) -> "Table | None":
    """None where its rows were read as records, or none is a decision."""
    from explorer.records.tables.graph import TableGraph

    tables = (graph.table for graph in case.graphs.values() if isinstance(graph, TableGraph))
    return next((table for table in tables if table.grid.file == file.name), None)


def _parts(case: Case, file: CaseFile) -> list[Part]:
    from explorer.records.tables.parts import table_parts
    from explorer.records.tables.table import Table

    given, table = InputFile(file.name, file.data), _table_in(case, file)
    if table is None and case.columns and (grid := _named_sheet(given, case.columns)):
        table = Table(grid, case.columns)
    return table_parts(given, table)


def _earlier_parts(case: Case, file: CaseFile) -> list[Part]:
    """Of the sheet that was read. Under our headings, of every sheet."""
    from explorer.records.tables.parts import earlier_table_parts

    table = _table_in(case, file)
    if table and not table.is_preset:
        return earlier_table_parts([table.grid], table)
    return earlier_table_parts(filled_grids(InputFile(file.name, file.data)), None)


FORMAT = Format(
    "table",
    "any table (CSV, Excel, ODS or Parquet)",
    take=_take,
    stands_alone=True,
    parts=_parts,
    earlier_parts=_earlier_parts,
)
CSV_FORMAT = file_format("csv", "decision tables (CSV)", _our_header, _Csv)
