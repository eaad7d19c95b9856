"""A table out of CSV, a workbook or Parquet: its headings, and its cells a column at a time."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cache
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.errors import InputError
from explorer.model import Problem
from explorer.phrases import as_text, clip, count, listing
from .csv_rows import SEP_LINE, CsvRow, first_lines, lines_of_table, possible_headers, rows
from .files import Budget, InputFile, unpacked_size
from .signatures import PARQUET, WORKBOOK
from .text import decode

_TOTAL = re.compile(
    r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt(?:summe)?|totaal|totale|average)\b.{0,30}"
)
_LOOKED_AT = 30


@dataclass
class Grid:
    file: str
    headings: list[str]
    size: int
    cells: Callable[[int], Any]
    """A column by its place, as an Arrow array: text, unless the file gives its cells a type."""
    lines: np.ndarray | None = None
    """Of each row in its file or sheet. None where they are just its number."""
    title: str = ""
    delimiter: str | None = None
    sheet: str | None = None
    sheets: Sequence[str] = ()
    """All those of its workbook."""
    uneven: int = 0
    """How many rows are longer or shorter than the header."""
    problems: list[Problem] = field(default_factory=list)
    some: Callable[[int, np.ndarray], Any] | None = None
    """The cells of a few rows in one column, where that is quicker than the whole of it."""
    empty_cells: Callable[[int], int | None] = lambda place: None

    def line(self, row: int) -> int:
        return row + 1 if self.lines is None else int(self.lines[row])

    def note(self, line: int | None, message: str, *, harmless: bool = True) -> None:
        self.problems.append(Problem(self.file, line, message, harmless))


def folded(heading: str) -> str:
    return "".join(heading.split()).replace("_", "").casefold()


def cell_text(cell: Any) -> str:
    """The same for a cell of a workbook or of Parquet as for that cell saved as CSV."""
    if type(cell) is str:
        return cell.strip()
    if cell is None or cell != cell:
        return ""
    if type(cell) is float:
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else f"{cell:.15g}"
    if isinstance(cell, datetime):
        return cell.date().isoformat() if cell.time() == time() and not cell.utcoffset() else cell.isoformat()
    return (
        cell.isoformat()
        if isinstance(cell, date | time)
        else as_text(cell)
        if type(cell) in (bool, list, dict)
        else str(cell)
    )


def grids_of(file: InputFile, wanted: str | None = None) -> list[Grid]:
    """One for each sheet. The header is the row with the heading `wanted`, or else the first full one."""
    Budget().check(file.name, unpacked_size(file))
    try:
        if file.foreign == PARQUET:
            return [_parquet(file)]
        if file.foreign == WORKBOOK:
            return _workbook(file, wanted)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(file, error) from None
    return [] if file.foreign or not (grid := _csv(file, wanted)) else [grid]


def _damaged(file: InputFile, error: Exception) -> InputError:
    remedy = "If it has a password, save it without one. Otherwise get a complete copy."
    return InputError(f"{file.name}: the table cannot be read ({clip(str(error), 120)}). {remedy}")


def _header_among(candidates: Sequence[Sequence[str]], wanted: str | None) -> int | None:
    if wanted:
        named = (
            n
            for n, cells in enumerate(candidates)
            if folded(wanted) in map(folded, cells) and sum(map(bool, cells)) > 1
        )
        if (found := next(named, None)) is not None:
            return found
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in candidates]
    return next((n for n, size in enumerate(filled) if size > 0.6 * max(filled)), None)


def _parquet(file: InputFile) -> Grid:
    import pyarrow.parquet as pq

    plain = pq.ParquetFile(pa.BufferReader(file.data))
    names, about = plain.schema_arrow.names, plain.metadata
    groups = [about.row_group(n) for n in range(about.num_row_groups)]
    kept = [name for name in names if not name.startswith("__index_level_")]

    def read(place: int, parts: Sequence[int], *, coded: bool) -> Any:
        try:
            reader = pq.ParquetFile(
                pa.BufferReader(file.data), metadata=about, read_dictionary=[kept[place]] if coded else None
            )
            return reader.read_row_groups(parts, [kept[place]]).column(kept[:place].count(kept[place]))
        except (pa.ArrowException, OSError) as error:
            raise _damaged(file, error) from None

    def some(place: int, wanted: np.ndarray) -> Any:
        starts = np.cumsum([0, *(group.num_rows for group in groups)])
        holders = np.searchsorted(starts, wanted, "right") - 1
        parts = np.unique(holders)
        offsets = np.cumsum([0, *np.diff(starts)[parts]])
        return read(place, parts.tolist(), coded=False).take(
            wanted - starts[holders] + offsets[np.searchsorted(parts, holders)]
        )

    def empty_cells(place: int) -> int | None:
        paths = [about.schema.column(n).path for n in range(about.num_columns)]
        stated: list[Any] = (
            [group.column(paths.index(kept[place])).statistics for group in groups]
            if kept[place] in paths
            else [None]
        )
        return (
            sum(each.null_count for each in stated)
            if all(each and each.has_null_count for each in stated)
            else None
        )

    grid = Grid(
        file.name,
        kept,
        about.num_rows,
        lambda place: read(
            place, range(len(groups)), coded=plain.schema_arrow.field(names.index(kept[place])).type in _TEXTS
        ),
    )
    grid.some, grid.empty_cells = some, empty_cells
    grid.headings = _distinct(grid, kept, None)
    return grid


_TEXTS = (pa.string(), pa.large_string())


def _workbook(file: InputFile, wanted: str | None) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    grids = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        sheets = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names
        }
    except CalamineError as error:
        raise _damaged(file, error) from None
    for name, listed in sheets.items():
        top = [[*map(cell_text, row)] for row in listed[:_LOOKED_AT]]
        if (header := _header_among(top, wanted)) is None or header + 1 == len(listed):
            continue
        columns = list(zip(*listed[header + 1 :], strict=True))
        texts = [pa.array([*map(cell_text, column)], pa.string()) for column in columns]
        grid = _tidied(
            file.name, top[header], texts, np.arange(header + 2, len(listed) + 1), top[:header], header + 1
        )
        grid.sheet = name
        grid.sheets = list(sheets)
        grids.append(grid)
    return grids


def _csv(file: InputFile, wanted: str | None) -> Grid | None:
    top = first_lines(file)
    if not top or "\0" in top[0] or top[0].lstrip().startswith(("{", "[{", "<")):
        return None
    candidates = []
    for row, delimiter in possible_headers(top):
        candidates.append((row, delimiter))
        if wanted and folded(wanted) in map(folded, row.cells) and sum(map(bool, row.cells)) > 1:
            break
    if (place := _header_among([row.cells for row, _ in candidates], wanted)) is None:
        return None
    header, delimiter = candidates[place]
    start = header.line + sum(cell.count("\n") for cell in header.cells)
    problems: list[Problem] = []
    uneven: list[int] = []
    columns, lines = _even_rows(file, header, delimiter, start) or _uneven_rows(
        file, header, delimiter, problems, uneven
    )
    above = [
        [cell.strip('" \r\n') for cell in line.split(delimiter)]
        for line in top[: header.line - 1]
        if not SEP_LINE.fullmatch(line)
    ]
    grid = _tidied(file.name, header.cells, columns, lines, above, header.line)
    grid.delimiter = delimiter
    grid.problems += problems
    grid.uneven = len(uneven)
    return grid


def _even_rows(
    file: InputFile, header: CsvRow, delimiter: str, start: int
) -> tuple[list[Any], np.ndarray] | None:
    """Arrow's reader, for a file whose rows are all as long as its header and whose quotes all close."""
    from pyarrow import csv

    *_, body = decode(file.data).split("\n", start)
    names = [str(place) for place in range(len(header.cells))]
    is_quoted = '"' in body
    if is_quoted and (body.count('"') % 2 or f'{delimiter} "' in body):
        return None
    try:
        table = csv.read_csv(
            pa.BufferReader(body.encode()),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=is_quoted, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    lines = np.arange(start + 1, start + 1 + len(table))
    if is_quoted and body.count("\n") + (not body.endswith("\n")) != len(table):
        inside = sum(pc.count_substring(column, "\n").to_numpy() for column in table.columns)
        lines += np.cumsum(inside) - inside
    return table.columns, lines


def _uneven_rows(
    file: InputFile, header: CsvRow, delimiter: str, problems: list[Problem], uneven: list[int]
) -> tuple[list[Any], np.ndarray]:
    kept, width, short = [], len(header.cells), []
    needed = max(place for place, cell in enumerate(header.cells, 1) if cell.strip())
    for row in islice(rows(lines_of_table(file.data), delimiter, header.line - 1), 1, None):
        if not isinstance(row, CsvRow):
            problems.append(Problem(file.name, row.line, row.message))
        elif "".join(row.cells[width:]).strip():
            message = (
                f"Skipped this row: it has {len(row.cells)} cells and the header {width}. Put quotes "
                f"around a cell that holds {delimiter!r}."
            )
            problems.append(Problem(file.name, row.line, message))
        elif "".join(row.cells).strip("\x1a \t"):
            kept.append(row)
            short += [row.line] * (len(row.cells) < needed)
    uneven += [*short, *(problem.line or 0 for problem in problems)]
    if short:
        message = (
            f"{count(len(short), 'row')}: fewer cells than headings, so the last were taken to be empty. "
            "Check that none is cut off."
        )
        problems.append(Problem(file.name, short[0], message))
    columns = islice(zip_longest([""] * width, *(row.cells for row in kept), fillvalue=""), width)
    return [pa.array(column[1:], pa.string()) for column in columns], np.array(
        [row.line for row in kept], int
    )


def _tidied(
    name: str,
    headings: Sequence[str],
    columns: list[Any],
    lines: np.ndarray,
    above: Sequence[Sequence[str]],
    at: int,
) -> Grid:
    """Without empty rows and columns, a repeated header and totals."""
    trimmed = cache(lambda place: pc.utf8_trim_whitespace(columns[place]))
    places = [
        n
        for n, heading in enumerate(headings)
        if heading.strip() or pc.any(pc.not_equal(trimmed(n), "")).as_py()
    ]
    grid = Grid(name, [], 0, trimmed, title=" ".join(" ".join(filter(None, row)) for row in above).strip())
    if grid.title:
        grid.note(
            1,
            f"What stands above the header on line {at} was taken for a title: "
            f"{clip(' '.join(grid.title.split()), 60)!r}.",
        )
    grid.headings = _distinct(grid, [headings[n].strip() for n in places], at)
    # Any of those rows gives itself away in the first column.
    first = trimmed(places[0])
    odd = pc.or_(
        pc.is_in(first, pa.array(["", grid.headings[0]])),
        pc.match_substring_regex(first, f"^{_TOTAL.pattern}$"),
    )
    suspects = np.flatnonzero(odd.to_numpy(zero_copy_only=False))
    keep = np.ones(len(lines), bool)
    cells = (
        zip(*(map(cell_text, columns[n].take(suspects).to_pylist()) for n in places), strict=True)
        if len(suspects)
        else ()
    )
    for row, values in zip(suspects, cells, strict=True):
        filled = [value for value in values if value]
        if not filled:
            keep[row] = False
        elif list(values) == [headings[n].strip() for n in places]:
            keep[row] = False
            grid.note(int(lines[row]), "The header is repeated here, and was passed over.")
        elif _TOTAL.fullmatch(filled[0]) and not any(re.search(r"[^\W\d]{2}", value) for value in filled[1:]):
            keep[row] = False
            grid.note(
                int(lines[row]), f"The row {clip(filled[0], 40)!r} was taken for totals, and is no decision."
            )
    mask = None if keep.all() else pa.array(keep)
    grid.cells = lambda n: columns[places[n]] if mask is None else columns[places[n]].filter(mask)
    grid.lines, grid.size = lines[keep], int(keep.sum())
    return grid


def _distinct(grid: Grid, written: Sequence[str], line: int | None) -> list[str]:
    names: dict[str, None] = {}
    repeated = []
    for number, heading in enumerate(written, 1):
        name = base = " ".join(heading.split()) or f"column {number}"
        copy = 1
        while name in names:
            name = f"{base} ({(copy := copy + 1)})"
        repeated += [repr(name)] * (copy > 1)
        names[name] = None
    if repeated:
        grid.note(line, f"Some headings are repeated. The later columns are called {listing(repeated)}.")
    return list(names)
