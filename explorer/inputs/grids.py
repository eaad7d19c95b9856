"""A table out of CSV, a workbook or Parquet: its headings, and its cells a column at a time."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.errors import InputError
from explorer.limits import LIMITS, MB
from explorer.model import Problem
from explorer.phrases import as_text, clip
from explorer.statements import Statement, stated
from .csv_rows import (
    SEP_LINE,
    CsvRow,
    Header,
    HeaderTest,
    find_header,
    first_lines,
    is_wanted,
    lines_of_table,
    possible_headers,
    rows,
)
from .files import InputFile, unpacked_size
from .signatures import PARQUET, WORKBOOK
from .text import decode

_TOTAL = re.compile(
    r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt(?:summe)?|totaal|totale|average)\b[^?\n]{0,30}"
)
_LOOKED_AT = 30
_TEXTS = (pa.string(), pa.large_string())


class UnreadableTableError(InputError):
    def __init__(self, file: InputFile, fault: Statement) -> None:
        super().__init__(f"{file.name}: {fault}.")
        self.fault = fault


@dataclass
class Grid:
    file: str
    headings: list[str]
    size: int
    columns: Sequence[Any] = ()
    lines: np.ndarray | None = None
    """Of each row in its file or sheet. None where they are just its number."""
    title: str = ""
    header_line: int | None = None
    delimiter: str | None = None
    sheet: str | None = None
    sheets: Sequence[str] = ()
    """All those of its workbook."""
    short_rows: dict[int, int] = field(default_factory=dict)
    """By its line, how many cells each row has that ends before the last heading."""
    is_verbatim: bool = False
    """Whether the spaces and line breaks in its cells are all meant."""
    problems: list[Problem] = field(default_factory=list)

    def line(self, row: int) -> int:
        return row + 1 if self.lines is None else int(self.lines[row])

    def cells(self, place: int) -> Any:
        """A column by its place, as an Arrow array: text, unless the file gives its cells a type."""
        return self.columns[place]

    def cells_at(self, place: int, rows: np.ndarray) -> Any:
        return self.cells(place).take(rows)

    def undated_rows(self, place: int) -> int | None:
        """How many cells of a column of times are empty, if the file says so."""
        return None

    def texts(self, heading: str) -> Iterator[str]:
        return map(cell_text, self.cells(self.headings.index(heading)).to_pylist())

    def note(self, line: int | None, message: Statement, *, harmless: bool = True) -> None:
        self.problems.append(Problem(self.file, line, message, harmless))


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
    if isinstance(cell, date | time):
        return cell.isoformat()
    return as_text(cell) if type(cell) in (bool, list, dict) else str(cell)


def grids_of(file: InputFile, is_header: HeaderTest | None = None) -> list[Grid]:
    """One for each sheet. The header is the first row that passes the test, or else the first full one."""
    if unpacked_size(file) > LIMITS.file_bytes:
        raise UnreadableTableError(file, stated("table_too_large", megabytes=LIMITS.file_bytes // MB))
    try:
        if file.foreign == PARQUET:
            return [_ParquetGrid(file)]
        if file.foreign == WORKBOOK:
            return _workbook(file, is_header)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(file, error) from None
    top = first_lines(file)
    if is_header and (header := find_header(top, is_header)):
        return [csv_grid(file, header)]
    headers = possible_headers(top)
    place = _first_full([header.cells for header in headers])
    return [] if place is None else [csv_grid(file, headers[place])]


def _damaged(file: InputFile, error: Exception) -> InputError:
    return UnreadableTableError(file, stated("table_damaged", error=clip(str(error), 120)))


def _first_full(candidates: Sequence[Sequence[str]]) -> int | None:
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in candidates]
    return next((n for n, size in enumerate(filled) if size > 0.6 * max(filled)), None)


class _ParquetGrid(Grid):
    """It reads only the columns and the row groups that are asked for."""

    def __init__(self, file: InputFile) -> None:
        import pyarrow.parquet as pq

        plain = pq.ParquetFile(pa.BufferReader(file.data))
        self._input, self._about = file, plain.metadata
        self._groups = [self._about.row_group(n) for n in range(self._about.num_row_groups)]
        self._fields = [field for field in plain.schema_arrow if not field.name.startswith("__index_level_")]
        self._names = [field.name for field in self._fields]
        super().__init__(file.name, [], self._about.num_rows)
        self.headings = _distinct(self, self._names, None)

    def _read(self, place: int, groups: Sequence[int], *, coded: bool) -> Any:
        import pyarrow.parquet as pq

        name = self._names[place]
        # Without Arrow's threads: one that lets go of our bytes while Python exits aborts the process.
        try:
            reader = pq.ParquetFile(
                pa.BufferReader(self._input.data),
                metadata=self._about,
                read_dictionary=[name] if coded else None,
                pre_buffer=False,
            )
            namesakes = reader.read_row_groups(groups, [name], use_threads=False)
            return namesakes.column(self._names[:place].count(name))
        except (pa.ArrowException, OSError) as error:
            raise _damaged(self._input, error) from None

    def cells(self, place: int) -> Any:
        return self._read(place, range(len(self._groups)), coded=self._fields[place].type in _TEXTS)

    def cells_at(self, place: int, rows: np.ndarray) -> Any:
        starts = np.cumsum([0, *(group.num_rows for group in self._groups)])
        holders = np.searchsorted(starts, rows, "right") - 1
        groups = np.unique(holders)
        offsets = np.cumsum([0, *np.diff(starts)[groups]])
        cells = self._read(place, groups.tolist(), coded=False)
        return cells.take(rows - starts[holders] + offsets[np.searchsorted(groups, holders)])

    def undated_rows(self, place: int) -> int | None:
        kind = self._fields[place].type
        paths = [column.path for column in self._about.schema]
        if not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)) or self._names[place] not in paths:
            return None
        counts = [group.column(paths.index(self._names[place])).statistics for group in self._groups]
        is_stated = all(count and count.has_null_count for count in counts)
        return sum(count.null_count for count in counts) if is_stated else None


def _workbook(file: InputFile, is_header: HeaderTest | None) -> list[Grid]:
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
        wanted = (n for n, cells in enumerate(top) if is_header and is_wanted(cells, is_header))
        header = next(wanted, _first_full(top))
        if header is None or header + 1 == len(listed):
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


def csv_grid(file: InputFile, header: Header, *, is_verbatim: bool = False) -> Grid:
    body = None if is_verbatim else _even_rows(file, header)
    body = body or _any_rows(file, header, is_verbatim)
    above = [
        [cell.strip('" \r\n') for cell in line.split(header.delimiter)]
        for line in first_lines(file)[: header.line - 1]
        if not SEP_LINE.fullmatch(line)
    ]
    grid = _tidied(file.name, header.cells, body.columns, body.lines, above, header.line)
    grid.delimiter = header.delimiter
    grid.is_verbatim = is_verbatim
    if is_verbatim and len(set(map(str.strip, header.cells))) == len(grid.headings) == len(header.cells):
        grid.headings = header.cells
    if body.short_rows:
        kept = set(map(grid.line, range(grid.size)))
        grid.short_rows = {line: cells for line, cells in body.short_rows.items() if line in kept}
    grid.problems += body.problems
    return grid


class _CsvBody(NamedTuple):
    columns: list[Any]
    lines: np.ndarray
    short_rows: dict[int, int]
    problems: list[Problem]


def _even_rows(file: InputFile, header: Header) -> _CsvBody | None:
    """Arrow's reader, for a file whose rows are all as long as its header and whose quotes all close."""
    from pyarrow import csv

    delimiter = header.delimiter
    start = header.line + sum(cell.count("\n") for cell in header.cells)
    *_, body = decode(file.data).split("\n", start)
    names = [str(place) for place in range(len(header.cells))]
    is_quoted = '"' in body
    if is_quoted and (body.count('"') % 2 or f'{delimiter} "' in body):
        return None
    # In Arrow's own memory, which its threads can free while Python exits.
    copy = pa.BufferOutputStream()
    copy.write(body.encode())
    try:
        table = csv.read_csv(
            pa.BufferReader(copy.getvalue()),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=is_quoted, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    lines = np.arange(start + 1, start + 1 + len(table))
    if is_quoted and body.count("\n") + (not body.endswith("\n")) != len(table):
        # Arrow would take the rows between two stray quotes for one cell.
        border = re.escape(f"{delimiter}\n")
        if not re.fullmatch(rf'(?:[^"]*+(?<![^{border}])"(?:[^"]++|"")*+"(?![^{border}]))*+[^"]*+', body):
            return None
        inside = sum(pc.count_substring(column, "\n").to_numpy() for column in table.columns)
        lines += np.cumsum(inside) - inside
    return _CsvBody(table.columns, lines, {}, [])


def _any_rows(file: InputFile, header: Header, is_verbatim: bool) -> _CsvBody:
    lines = lines_of_table(file.data)
    width = len(header.cells)
    needed = max(place for place, cell in enumerate(header.cells, 1) if cell.strip())
    unfinished_line = None if lines[-1].endswith(("\n", "\r")) else len(lines)
    kept, problems = [], []
    for row in islice(rows(lines, header.delimiter, header.line - 1, padded=not is_verbatim), 1, None):
        if not isinstance(row, CsvRow):
            problems.append(Problem(file.name, row.line, row.message))
        elif not "".join(row.cells).strip("\x1a \t"):
            continue
        elif "".join(row.cells[width:]).strip():
            message = stated(
                "table_row_too_long", cells=len(row.cells), headings=width, delimiter=header.delimiter
            )
            problems.append(Problem(file.name, row.line, message))
        elif row.line == unfinished_line and len(row.cells) < needed:
            problems.append(
                Problem(file.name, row.line, stated("table_cut_off", cells=len(row.cells), headings=width))
            )
        else:
            kept.append(row)
    columns = islice(zip_longest([""] * width, *(row.cells for row in kept), fillvalue=""), width)
    return _CsvBody(
        [pa.array(column[1:], pa.string()) for column in columns],
        np.array([row.line for row in kept], int),
        {row.line: len(row.cells) for row in kept if len(row.cells) < needed},
        problems,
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

    def has_text(cells: Any) -> bool:
        return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(cells), "")).as_py())

    places = [n for n, heading in enumerate(headings) if heading.strip() or has_text(columns[n])]
    grid = Grid(name, [], 0, title=" ".join(" ".join(filter(None, row)) for row in above).strip())
    if grid.title:
        grid.note(1, stated("table_title", line=at, title=clip(" ".join(grid.title.split()), 60)))
    grid.header_line = at
    grid.headings = _distinct(grid, [headings[n].strip() for n in places], at)
    # Any of those rows gives itself away in the first column.
    first = pc.utf8_trim_whitespace(columns[places[0]])
    odd = pc.or_(
        pc.is_in(first, pa.array(["", grid.headings[0], f"\ufeff{grid.headings[0]}"])),
        pc.match_substring_regex(first, f"^{_TOTAL.pattern}$"),
    )
    suspects = np.flatnonzero(odd.to_numpy(zero_copy_only=False))
    keep = np.ones(len(lines), bool)
    cells = zip(*(map(cell_text, columns[n].take(suspects).to_pylist()) for n in places), strict=True)
    for row, values in zip(suspects, cells, strict=True):
        filled = [value for value in values if value]
        if not filled:
            keep[row] = False
        elif [values[0].lstrip("\ufeff"), *values[1:]] == [headings[n].strip() for n in places]:
            keep[row] = False
            grid.note(int(lines[row]), stated("table_header_repeated"))
        elif _TOTAL.fullmatch(filled[0]) and not any(re.search(r"[^\W\d]{2}", value) for value in filled[1:]):
            keep[row] = False
            grid.note(int(lines[row]), stated("table_totals", label=clip(filled[0], 40)))
    grid.columns = [columns[n] if keep.all() else columns[n].filter(keep) for n in places]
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
        if copy > 1:
            repeated.append(repr(name))
        names[name] = None
    if repeated:
        grid.note(line, stated("table_headings_repeated", names=repeated))
    return list(names)
