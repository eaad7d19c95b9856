"""A table out of CSV, a workbook or Parquet: its headings, and its cells a column at a time."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.errors import InputError
from explorer.limits import LIMITS, MB
from explorer.model import Problem
from explorer.phrases import clip
from explorer.statements import Statement, stated
from .arrow_cells import as_dictionary, flags, highest_byte, is_readable, readable
from .cell_types import cell_text
from .csv_body import CsvBody, any_rows, even_rows
from .csv_rows import SEP_LINE, Header, HeaderTest, find_header, first_lines, is_wanted, possible_headers
from .files import InputFile, unpacked_size
from .signatures import PARQUET, WORKBOOK
from .workbooks import DamagedWorkbookError, Sheet, sheets_of

_TOTAL = re.compile(
    r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt(?:summe)?|totaal|totale|average)\b.{0,30}"
)
"""A checkpoint of version 2 has no row that starts so and has no other word, so this cannot change."""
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
    is_handmade: bool = True
    """Whether it may hold totals, notes and a spreadsheet's errors. All its columns are then text."""
    problems: list[Problem] = field(default_factory=list)
    places: Sequence[int] = ()
    """Of each column in its file or sheet."""
    stored: dict[int, Any] = field(default_factory=dict)
    """The values in those columns of a sheet that read otherwise, as merged cells and errors do."""
    covered: dict[int, set[int]] = field(default_factory=dict)
    """By column, the rows that have the value of a merged cell."""
    code_columns: set[int] = field(default_factory=set)
    """Those that a sheet shows with leading zeros."""
    fraction_columns: set[int] = field(default_factory=set)
    """Those in which a sheet stores a fraction, which is written with a point."""
    unlisted: set[int] = field(default_factory=set)
    """The rows that store no value or plainly look like totals. Checkpoints of version 2 lack them."""
    unquoted_lines: frozenset[int] = frozenset()
    """Those with a stray quote, which is read as any other sign."""
    with_all_quotes: "Grid | None" = None
    """Where there are such lines, the table as checkpoints of version 2 have it."""
    _distinct: dict[int, Any] = field(default_factory=dict)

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

    def distinct(self, place: int) -> Any:
        """A column as an Arrow dictionary."""
        if place not in self._distinct:
            self._distinct[place] = as_dictionary(self.cells(place))
        return self._distinct[place]

    def type_of(self, place: int) -> Any:
        return self.columns[place].type

    def texts(self, heading: str) -> Iterator[str]:
        return map(cell_text, self.cells(self.headings.index(heading)).to_pylist())

    def is_read_as_stored(self, place: int) -> bool:
        return place not in self.stored

    def stored_cells(self, place: int) -> Any:
        return self.stored.get(place, self.columns[place])

    def earlier_rows(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        """The line and the cells of each row, as the releases db52512 and d2a7bd8 read and hashed them."""
        columns = (map(cell_text, self.stored_cells(n).to_pylist()) for n in range(len(self.headings)))
        for row, cells in enumerate(zip(*columns, strict=True)):
            if row not in self.unlisted:
                yield self.line(row), cells

    def note(self, line: int | None, message: Statement, *, harmless: bool = True) -> None:
        self.problems.append(Problem(self.file, line, message, harmless))


def grids_of(file: InputFile, is_header: HeaderTest | None = None) -> list[Grid]:
    """One for each sheet. The header is the first row that passes the test, or else the first full one."""
    if unpacked_size(file) > LIMITS.file_bytes:
        raise UnreadableTableError(file, stated("table_too_large", megabytes=LIMITS.file_bytes // MB))
    try:
        if file.foreign == PARQUET:
            return [_ParquetGrid(file)]
        if file.foreign == WORKBOOK:
            return _workbook(file, is_header)
    except (pa.ArrowException, OSError, DamagedWorkbookError) as error:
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
        super().__init__(file.name, [], self._about.num_rows, is_handmade=False)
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
        return readable(self.stored_cells(place))

    def type_of(self, place: int) -> Any:
        kind = self._fields[place].type
        return kind if is_readable(kind) else readable(pa.nulls(0, kind)).type

    def is_read_as_stored(self, place: int) -> bool:
        return is_readable(self._fields[place].type)

    def stored_cells(self, place: int) -> Any:
        return self._read(place, range(len(self._groups)), coded=self._fields[place].type in _TEXTS)

    def cells_at(self, place: int, rows: np.ndarray) -> Any:
        starts = np.cumsum([0, *(group.num_rows for group in self._groups)])
        holders = np.searchsorted(starts, rows, "right") - 1
        groups = np.unique(holders)
        offsets = np.cumsum([0, *np.diff(starts)[groups]])
        cells = self._read(place, groups.tolist(), coded=False)
        wanted = rows - starts[holders] + offsets[np.searchsorted(groups, holders)]
        return (
            readable(cells).take(wanted) if cells.type == pa.string_view() else readable(cells.take(wanted))
        )

    def undated_rows(self, place: int) -> int | None:
        kind = self._fields[place].type
        paths = [column.path for column in self._about.schema]
        if not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)) or self._names[place] not in paths:
            return None
        counts = [group.column(paths.index(self._names[place])).statistics for group in self._groups]
        is_stated = all(count and count.has_null_count for count in counts)
        return sum(count.null_count for count in counts) if is_stated else None


def parquet_columns(file: InputFile) -> tuple[list[str], list[Any]]:
    """The names and the stored cells of all, with the index of a data frame."""
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(file.data), pre_buffer=False).read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(file, error) from None
    return table.column_names, table.columns


def _workbook(file: InputFile, is_header: HeaderTest | None) -> list[Grid]:
    grids = []
    sheets = sheets_of(file.data)
    for sheet in sheets:
        listed = sheet.rows
        top = [[*map(cell_text, row)] for row in listed[:_LOOKED_AT]]
        wanted = (n for n, cells in enumerate(top) if is_header and is_wanted(cells, is_header))
        header = next(wanted, _first_full(top))
        if header is None:
            continue
        columns = list(zip(*listed[header + 1 :], strict=True)) or [()] * len(top[header])
        texts = [pa.array([*map(cell_text, column)], pa.string()) for column in columns]
        lines = np.arange(header + 2, len(listed) + 1)
        in_error = {row + 1 for row, _ in sheet.marks.errors}
        grid = _tidied(file.name, top[header], texts, lines, top[:header], header + 1, in_error)
        grid.sheet = sheet.name
        grid.sheets = [other.name for other in sheets]
        for place, column in enumerate(grid.places):
            if any(type(cell) is float and not cell.is_integer() for cell in columns[column]):
                grid.fraction_columns.add(place)
        _read_as_shown(grid, sheet, header)
        _report_hidden(grid, sheet)
        grids.append(grid)
    return grids


def _read_as_shown(grid: Grid, sheet: Sheet, header: int) -> None:
    """Puts in the errors, the leading zeros, and the value of a merged cell for each row that it spans."""
    covered = sheet.covered(header + 1)
    if not (covered or sheet.shown):
        return
    row_at = {grid.line(row) - 1: row for row in range(grid.size)}
    place_at = {column: place for place, column in enumerate(grid.places)}
    shown: dict[int, dict[int, str]] = {}
    padded: Counter[int] = Counter()
    for cell, text in (sheet.shown | covered).items():
        row, place = row_at.get(cell[0]), place_at.get(cell[1])
        if row is not None and place is not None:
            shown.setdefault(place, {})[row] = text
            padded[place] += cell in sheet.marks.padded
            if cell in covered:
                grid.covered.setdefault(place, set()).add(row)
    grid.columns = columns = list(grid.columns)
    for place, texts in sorted(shown.items()):
        grid.stored[place] = columns[place]
        cells = [texts.get(row, cell) for row, cell in enumerate(columns[place].to_pylist())]
        columns[place] = pa.array(cells, pa.string())
        if 2 * padded[place] > sum(map(bool, cells)) and any(re.match(r"0\d", cell) for cell in cells):
            grid.code_columns.add(place)
        if merged := grid.covered.get(place):
            message = stated("table_cells_merged", heading=grid.headings[place], number=len(merged))
            grid.note(grid.line(min(merged)), message)


def _report_hidden(grid: Grid, sheet: Sheet) -> None:
    if not sheet.has_marks:
        has_gaps = any(pc.any(pc.equal(column, "")).as_py() for column in grid.columns)
        grid.note(None, stated("table_marks_unseen"), harmless=not has_gaps)
    is_hidden = np.zeros(len(sheet.rows) + 1, bool)
    for hidden in sheet.marks.hidden:
        is_hidden[hidden.start + 1 : hidden.stop + 1] = True
    if grid.lines is not None and len(lines := grid.lines[is_hidden[grid.lines]]):
        grid.note(int(lines[0]), stated("table_rows_hidden", number=len(lines), lines=first_of(lines)))


def first_of(lines: np.ndarray) -> list[str]:
    """Some line numbers, for a statement."""
    shown = list(map(str, lines[:6].tolist()))
    return [*shown, "…"] if len(lines) > len(shown) else shown


def csv_grid(file: InputFile, header: Header, *, is_verbatim: bool = False) -> Grid:
    body = None if is_verbatim else even_rows(file, header)
    body = body or any_rows(file, header, is_verbatim)
    if not body.stray_quotes:
        return _csv_grid(file, header, body, is_verbatim)
    unquoted = frozenset(line for lines in body.stray_quotes for line in lines)
    mended = _csv_grid(file, header, any_rows(file, header, is_verbatim, unquoted), is_verbatim)
    mended.unquoted_lines = unquoted
    trusted = even_rows(file, header, trusts_quotes=True) or body
    mended.with_all_quotes = _csv_grid(file, header, trusted, is_verbatim)
    for lines in body.stray_quotes:
        code = "table_quotes_stray" if len(lines) > 1 else "table_quote_stray"
        mended.note(lines[0], stated(code, first=lines[0], last=lines[-1]), harmless=False)
    return mended


def _csv_grid(file: InputFile, header: Header, body: CsvBody, is_verbatim: bool) -> Grid:
    above = [
        [cell.strip('" \r\n') for cell in line.split(header.delimiter)]
        for line in first_lines(file)[: header.line - 1]
        if not SEP_LINE.fullmatch(line)
    ]
    grid = _tidied(file.name, header.cells, body.columns, body.lines, above, header.line)
    grid.delimiter = header.delimiter
    grid.is_verbatim = is_verbatim
    grid.is_handmade = not is_verbatim
    if is_verbatim and len(set(map(str.strip, header.cells))) == len(grid.headings) == len(header.cells):
        grid.headings = header.cells
    if body.short_rows:
        kept = set(map(grid.line, range(grid.size)))
        grid.short_rows = {line: cells for line, cells in body.short_rows.items() if line in kept}
    grid.problems += body.problems
    return grid


def _tidied(
    name: str,
    headings: Sequence[str],
    columns: list[Any],
    lines: np.ndarray,
    above: Sequence[Sequence[str]],
    at: int,
    in_error: Container[int] = (),
) -> Grid:
    """Without empty rows and columns, and a repeated header. A line with an error is not empty."""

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
    odd = flags(pc.is_in(first, pa.array(["", grid.headings[0], f"\ufeff{grid.headings[0]}"])))
    if highest_byte(first) >= ord("A"):
        odd = odd | flags(pc.match_substring_regex(first, f"^{_TOTAL.pattern}$"))
    suspects = np.flatnonzero(odd)
    unlisted = np.zeros(len(lines), bool)
    keep = np.ones(len(lines), bool)
    cells = zip(*(map(cell_text, columns[n].take(suspects).to_pylist()) for n in places), strict=True)
    for row, values in zip(suspects, cells, strict=True):
        filled = [value for value in values if value]
        if not filled:
            keep[row] = lines[row] in in_error
            unlisted[row] = True
        elif [values[0].lstrip("\ufeff"), *values[1:]] == [headings[n].strip() for n in places]:
            keep[row] = False
            grid.note(int(lines[row]), stated("table_header_repeated"))
        elif _TOTAL.fullmatch(filled[0]) and not any(re.search(r"[^\W\d]{2}", value) for value in filled[1:]):
            unlisted[row] = True
    grid.places = places
    grid.unlisted = set(np.flatnonzero(unlisted[keep]).tolist())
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
