"""A grid with a meaning given to its columns. Only rows with a choice are decisions."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.errors import ArgumentError
from explorer.inputs.arrow_cells import encoded, is_text, plain
from explorer.inputs.cell_types import NULL_WORDS, DecimalMark, cell_text, narrowed, order_of_dates
from explorer.inputs.column_types import TextColumn, Votes, has_only_plain_numbers, votes_over
from explorer.inputs.grids import Grid
from explorer.inputs.parts import canonical
from explorer.limits import LIMITS
from explorer.model.columns import Coded, Columns, coded
from explorer.phrases import clip, listing
from explorer.statements import stated
from explorer.times import DateOrder, date_orders, parse_time
from .cell_checks import mark_for, report_column, report_errors, report_twins, usual_mark
from .headings import heading_for
from .other_rows import OtherRows


class Table:
    is_preset = False
    """Whether our own headings gave the columns their meaning, and no reviewer."""

    def __init__(self, grid: Grid, columns: Columns) -> None:
        self.grid, self._built = grid, dict[tuple[str, bool], Coded]()
        self.roles = {role: self._heading(name) for role, name in columns.roles.items()}
        self.columns = Columns(self.roles["choice"], self.roles.get("id"), sheet=grid.sheet)
        self.sheets = grid.sheets
        others = dict.fromkeys([*self.roles.values(), *map(self._heading, columns.ignore)])
        self.other_names = list(others)
        self.input_names = [heading for heading in grid.headings if heading not in others]
        self.order: DateOrder | None = None
        self.rows: np.ndarray | None = None
        """Those of the grid that are decisions, unless all are."""
        self.renamed: dict[int, str] = {}
        """The id cell of each row in which it is empty or a repeat."""
        self.lines_aside: set[int] = set()
        """Those of totals and notes."""
        self._text_columns: dict[str, tuple[np.ndarray, TextColumn]] = {}
        self._unnumbered: list[int] = []
        self._leave_out(self._other_rows(), self.undecided_rows())
        self.size = grid.size if self.rows is None else len(self.rows)
        if not self.size:
            grid.note(grid.header_line, stated("table_without_decisions"), harmless=False)
        report_twins(self, self.roles["choice"])
        self.dated = self._count_dated()
        if self.size and not grid.is_verbatim:
            self._report_cells()
        if "id" in self.roles and self.size <= LIMITS.rows_compared:
            self._report_ids()
        elif "id" in self.roles:
            grid.note(None, stated("table_ids_not_compared", number=LIMITS.rows_compared))

    def text_of(self, cell: Any) -> str | None:
        return cell_text(cell) or None

    def undecided_rows(self) -> np.ndarray:
        return self.empty_rows(self.roles["choice"])

    def time_cells(self) -> Any:
        return self.cells(self.roles["time"])

    def empty_rows(self, heading: str) -> np.ndarray:
        codes, values = self.named(heading, as_written=True)
        return np.flatnonzero(codes == values.index(None)) if None in values else np.zeros(0, int)

    def _other_rows(self) -> list[int]:
        """Reports and gives the rows that are no decision, whatever stands in the choice's column."""
        grid = self.grid
        if not grid.is_handmade or grid.lines is None:
            return []
        place = grid.headings.index(self.roles["choice"])
        found = OtherRows(grid, place)
        for code, labels in (("table_totals", found.totals), ("table_note", found.notes)):
            for row, label in labels.items():
                grid.note(grid.line(row), stated(code, label=clip(label, 40)))
                grid.short_rows.pop(grid.line(row), None)
                self.lines_aside.add(grid.line(row))
        aside = [*found.totals, *found.notes]
        rows = np.delete(np.arange(grid.size), aside)
        choices = grid.cells(place).take(rows) if aside else grid.cells(place)
        unreadable = rows[report_errors(self, self.roles["choice"], choices, grid.lines[rows])]
        return [*aside, *unreadable.tolist(), *self._continuing_rows(place)]

    def _continuing_rows(self, choice: int) -> list[int]:
        """Where both the id and the choice are merged cells, their rows are one decision."""
        grid = self.grid
        ids = grid.covered.get(grid.headings.index(self.roles["id"]), set()) if "id" in self.roles else set()
        if rows := sorted(ids & grid.covered.get(choice, set())):
            grid.note(grid.line(rows[0]), stated("table_rows_continued", number=len(rows)), harmless=False)
        return rows

    def _leave_out(self, others: list[int], undecided: np.ndarray) -> None:
        """Keeps only the remaining rows, and reports the undecided and the short ones."""
        grid = self.grid
        left_out = np.union1d(undecided, np.array(others, int))
        undecided = np.setdiff1d(undecided, others)
        if len(left_out):
            self.rows = np.delete(np.arange(grid.size), left_out)
            self._unnumbered = sorted(grid.unlisted.intersection(left_out.tolist()))
            self._built = {key: _of_rows(column, self.rows) for key, column in self._built.items()}
        lines = undecided + 1 if grid.lines is None else grid.lines[undecided]
        place = grid.headings.index(self.roles["choice"])
        ending_early = {line for line, cells in grid.short_rows.items() if cells <= place}
        is_short = np.isin(lines, list(ending_early))
        for line in lines[is_short].tolist():
            grid.note(line, stated("table_row_too_short", cells=grid.short_rows[line]), harmless=False)
        if len(empty := lines[~is_short]):
            grid.note(
                int(empty[0]), stated("table_rows_undecided", number=len(empty), heading=self.roles["choice"])
            )
        if short := sorted(grid.short_rows.keys() - set(lines[is_short].tolist())):
            grid.note(short[0], stated("table_rows_short", number=len(short)), harmless=False)

    def _heading(self, given: str) -> str:
        if (heading := heading_for(self.grid.headings, given)) is None:
            raise ArgumentError(
                f"{self.grid.file}: there is no column {given!r}. The headings are: "
                f"{listing(self.grid.headings, 100)}."
            )
        return heading

    def cells(self, heading: str) -> Any:
        cells = self.grid.cells(self.grid.headings.index(heading))
        return cells if self.rows is None else cells.take(self.rows)

    def cells_at(self, heading: str, rows: Sequence[int]) -> list[str]:
        """As text, and without building the column."""
        place, wanted = self.grid.headings.index(heading), np.asarray(rows, int)
        wanted = wanted if self.rows is None else self.rows[wanted]
        return [self.text_of(cell) or "" for cell in plain(self.grid.cells_at(place, wanted))]

    def _has_text(self, heading: str) -> bool:
        return is_text(self.grid.type_of(self.grid.headings.index(heading)))

    def _report_cells(self) -> None:
        grid = self.grid
        if grid.is_handmade and grid.lines is not None:
            lines = grid.lines if self.rows is None else grid.lines[self.rows]
            read = grid.headings if self.is_preset else [*self.roles.values(), *self.input_names]
            for heading in dict.fromkeys(read):
                report_errors(self, heading, self.cells(heading), lines)
        texts = list(filter(self._has_text, self.input_names))
        if texts and not grid.is_handmade and self.size > LIMITS.rows_compared:
            grid.note(None, stated("table_cells_not_compared", number=LIMITS.rows_compared))
            return
        for heading in texts:
            if not (grid.is_handmade and has_only_plain_numbers(self.cells(heading))):
                report_column(self, heading)
        if "agent" in self.roles:
            report_twins(self, self.roles["agent"])

    def text_column(self, heading: str) -> tuple[np.ndarray, TextColumn]:
        """With the place of each row's cell in it."""
        if heading not in self._text_columns:
            place = self.grid.headings.index(heading)
            whole = self.grid.distinct(place)
            texts, indices = whole.dictionary.cast(pa.string()), whole.indices
            if indices.null_count:
                indices = indices.cast(pa.int32()).fill_null(len(texts))
                texts = pa.concat_arrays([texts, pa.array([""])])
            codes = indices.to_numpy() if self.rows is None else indices.to_numpy()[self.rows]
            counts = np.bincount(codes, minlength=len(texts))
            column = TextColumn(self.texts_of(texts), counts, is_code=place in self.grid.code_columns)
            self._text_columns[heading] = codes, column
        return self._text_columns[heading]

    def texts_of(self, cells: Any) -> Any:
        """As `text_of`, for an array of text. An empty cell is ""."""
        return pc.utf8_trim_whitespace(cells)

    @cached_property
    def _votes(self) -> Votes:
        """A CSV file has one decimal mark, so its other columns tell too."""
        inputs = self.input_names if self.grid.delimiter else []
        return votes_over(self.text_column(heading)[1] for heading in inputs)

    def mark_of(self, heading: str) -> DecimalMark | None:
        _, column = self.text_column(heading)
        if column.kind != "number" or self.grid.headings.index(heading) in self.grid.fraction_columns:
            return "."
        if not column.votes.doubtful:
            return column.votes.leading or usual_mark(self.grid.delimiter)
        return mark_for(column, self._votes, self.grid.delimiter)

    def _count_dated(self) -> int:
        if (heading := self.roles.get("time")) is None:
            return 0
        undated = self.grid.undated_rows(self.grid.headings.index(heading))
        if undated is not None and (not undated or self.rows is None):
            return self.size - undated
        return int(self.size - self._times.null_count)

    @cached_property
    def _times(self) -> Any:
        cells = self.time_cells()
        kind = pa.timestamp("us", "UTC")
        if pa.types.is_string(cells.type) and pc.any(empty := pc.equal(cells, "")).as_py():
            cells = pc.if_else(empty, None, cells)
        if pa.types.is_temporal(cells.type) or pa.types.is_string(cells.type):
            for attempt in (pa.timestamp("us"), kind):
                with suppress(pa.ArrowException):
                    return cells.cast(attempt, safe=pa.types.is_string(cells.type)).cast(kind)
        codes, distinct = encoded(cells)
        written = [None if text.lower() in NULL_WORDS else text for text in map(cell_text, distinct)]
        filled = [cell for cell in written if cell]
        settled = order_of_dates(filled)
        doubtful = next((cell for cell in filled if len(date_orders(cell)) == 2), None)
        if settled and doubtful:
            self.order, settling = settled
            self.grid.note(
                None, stated("input_date_order", example=doubtful, order=self.order, settling=settling)
            )
        moments: list[datetime | None] = [None] * len(written)
        faults: dict[int, ArgumentError] = {}
        for code, cell in enumerate(written):
            try:
                moments[code] = parse_time(cell, self.order) if cell else None
            except ArgumentError as error:
                faults[code] = error
        if len(rows := np.flatnonzero(np.isin(codes, list(faults)))):
            heading, fault = self.roles["time"], faults[codes[rows[0]]]
            message = stated("table_times_unknown", number=len(rows), heading=heading, error=fault)
            self.grid.note(self.line(int(rows[0])), message, harmless=False)
        return pa.array(moments, kind).take(codes)

    @cached_property
    def _coded_times(self) -> Coded:
        codes, moments = encoded(self._times)
        return Coded(codes, [moment and moment.replace(tzinfo=UTC) for moment in moments])

    def _report_ids(self) -> None:
        cells = self.cells(self.roles["id"])
        cells = cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
        cells = pc.utf8_trim_whitespace(cells) if is_text(cells.type) else cells
        if (
            len(pc.unique(cells)) == self.size
            and not cells.null_count
            and not (is_text(cells.type) and pc.any(pc.equal(cells, "")).as_py())
        ):
            return
        written = self.cells_at(self.roles["id"], range(self.size))
        self.renamed = {row: cell for row, cell in enumerate(written) if cell != self.ids[row]}
        if self.renamed:
            first = next(iter(self.renamed))
            name = clip(self.ids[first], 60)
            message = stated(
                "table_ids_renamed", number=len(self.renamed), heading=self.roles["id"], name=name
            )
            self.grid.note(self.line(first), message, harmless=False)

    def line(self, row: int) -> int:
        return self.grid.line(row if self.rows is None else int(self.rows[row]))

    def _numbered(self, row: int) -> str:
        place = row if self.rows is None else int(self.rows[row])
        return f"row {place + 1 - bisect(self._unnumbered, place)}"

    @cached_property
    def ids(self) -> list[str]:
        if "id" not in self.roles:
            return list(map(self._numbered, range(self.size)))
        names: dict[str, None] = {}
        for row, name in enumerate(map(self.text_of, plain(self.cells(self.roles["id"])))):
            given = name or self._numbered(row)
            while given in names:
                given = f"{given} ({self._numbered(row)})"
            names[given] = None
        return list(names)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    def places(self, rows: Sequence[int]) -> list[tuple[str, str, int | None]]:
        if "id" not in self.roles:
            names = list(map(self._numbered, rows))
        elif self.size > LIMITS.rows_compared:
            names = [
                name or self._numbered(row)
                for name, row in zip(self.cells_at(self.roles["id"], rows), rows, strict=True)
            ]
        else:
            names = list(map(self.ids.__getitem__, rows))
        return [(name, self.grid.file, self.line(row)) for name, row in zip(names, rows, strict=True)]

    def rows_as_json(self, *, as_stored: bool = False) -> Iterator[str]:
        columns = []
        for heading in sorted(self.grid.headings):
            codes, cells = self._stored(heading) if as_stored else self.named(heading, as_written=True)
            key = canonical(heading)
            members = [f"{key}:{canonical(cell)}" for cell in cells]
            columns.append(map(members.__getitem__, codes.tolist()))
        return (f"{{{','.join(row)}}}" for row in zip(*columns, strict=True))

    def _stored(self, heading: str) -> Coded:
        place = self.grid.headings.index(heading)
        if self.grid.is_read_as_stored(place):
            return self.named(heading, as_written=True)
        column = coded(map(self.text_of, plain(self.grid.stored_cells(place))))
        return column if self.rows is None else _of_rows(column, self.rows)

    def values(self, heading: str, rows: Sequence[int], *, as_written: bool = False) -> list[Any]:
        """The cells of these rows as JSON has them, so a date is text, and so is a Decimal."""
        codes, values = self.named(heading, as_written=as_written)
        picked = map(values.__getitem__, codes[rows].tolist())
        return [cell_text(value) if type(value) in (datetime, Decimal) else value for value in picked]

    def field(self, name: str) -> Coded:
        if name == "id":
            return Coded(np.arange(self.size), self.ids)
        if name == "time" and name in self.roles:
            return self._coded_times
        if name in self.roles:
            return self.named(self.roles[name], as_written=True)
        constant = {"type": "decision", "question": self.roles["choice"], "arguments": {}}.get(name)
        return Coded(np.zeros(self.size, np.int8), [constant])

    def named(self, name: str, *, as_written: bool = False) -> Coded:
        if name not in self.grid.headings:
            return Coded(np.zeros(self.size, np.int8), [None])
        if (name, as_written) not in self._built:
            values: Sequence[Any]
            if self._has_text(name) and not as_written and self.size:
                codes, column = self.text_column(name)
                codes, values = _of_rows(Coded(codes, column.values(self.mark_of(name), self.order)))
            else:
                is_kept = self.grid.is_handmade and self.rows is None and self.grid.size
                place = self.grid.headings.index(name)
                codes, cells = encoded(self.grid.distinct(place) if is_kept else self.cells(name))
                values = list(map(self.text_of if as_written else _native, cells))
            if any(type(value) is float for value in values):
                # One type for the column, as CEL does no arithmetic across the two.
                values = [float(n) if type(n) is int and abs(n) < 2**53 else n for n in values]
            # " a" and "a" are one value, and so are 1.5 and 1.50.
            merged = coded(values)
            self._built[name, as_written] = (
                Coded(codes, values)
                if len(merged.values) == len(values)
                else Coded(merged.codes[codes], merged.values)
            )
        return self._built[name, as_written]


def _of_rows(column: Coded, rows: np.ndarray | None = None) -> Coded:
    """Without the values that none of these rows has."""
    codes = column.codes if rows is None else column.codes[rows]
    occurs = np.zeros(len(column.values), bool)
    occurs[codes] = True
    if occurs.all():
        return Coded(codes, column.values)
    return Coded((np.cumsum(occurs, dtype=np.int32) - 1)[codes], list(compress(column.values, occurs)))


def _native(cell: Any) -> Any:
    if isinstance(cell, date):
        return parse_time(cell)
    cell = narrowed(cell) if isinstance(cell, Decimal) else cell
    if isinstance(cell, float):
        return None if cell != cell else int(cell) if abs(cell) < 1e15 and cell == int(cell) else float(cell)
    return cell if cell is None or type(cell) in (bool, int, Decimal, list, dict) else cell_text(cell)
