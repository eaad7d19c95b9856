"""A grid with a meaning given to its columns. Only rows with a choice are decisions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.errors import ArgumentError
from explorer.inputs.cell_types import (
    NULL_WORDS,
    DecimalMark,
    decimal_marks,
    order_of_dates,
    plain_spelling,
    typed,
)
from explorer.inputs.grids import Grid, cell_text
from explorer.inputs.parts import canonical
from explorer.limits import LIMITS
from explorer.model.columns import Coded, Columns, coded
from explorer.phrases import clip, listing
from explorer.statements import stated
from explorer.times import DateOrder, date_orders, parse_time
from .headings import heading_for

_SAMPLED = 300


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
        self._leave_out(self.undecided_rows())
        self.size = grid.size if self.rows is None else len(self.rows)
        if not self.size:
            grid.note(grid.header_line, stated("table_without_decisions"), harmless=False)
        self.report_twins(self.roles["choice"])
        self.mark = self._decimal_mark()
        self.dated = self._count_dated()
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

    def _leave_out(self, undecided: np.ndarray) -> None:
        """Keeps only the other rows, and reports these and the short ones."""
        grid = self.grid
        if len(undecided):
            self.rows = np.delete(np.arange(grid.size), undecided)
            self._built = {
                key: Coded(codes[self.rows], values) for key, (codes, values) in self._built.items()
            }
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
        return [self.text_of(cell) or "" for cell in _plain(self.grid.cells_at(place, wanted))]

    def report_twins(self, heading: str) -> None:
        """A slip in typing splits one answer or graph in two, and a rule about one would miss the other."""
        codes, cells = self.named(heading, as_written=True)
        spellings: dict[str, list[int]] = {}
        for code, cell in enumerate(cells):
            if cell:
                spellings.setdefault(plain_spelling(cell), []).append(code)
        groups = [twins for twins in spellings.values() if len(twins) > 1]
        first_row = dict(zip(*np.unique(codes, return_index=True), strict=True)) if groups else {}
        for twins in groups:
            names = [repr(clip(cells[code], 40)) for code in twins]
            line = self.line(first_row[twins[1]]) if twins[1] in first_row else None
            self.grid.note(line, stated("table_near_twins", heading=heading, cells=names))

    def _decimal_mark(self) -> DecimalMark:
        if self.grid.delimiter is None:
            return "."
        first = range(min(self.size, _SAMPLED))
        marks = {name: decimal_marks(set(self.cells_at(name, first))) for name in self.input_names}
        shown = {mark for found, _ in marks.values() for mark in found}
        mark: DecimalMark = shown.pop() if len(shown) == 1 else "," if self.grid.delimiter == ";" else "."
        for name, (found, doubtful) in marks.items():
            if (
                doubtful
                and len(found) != 1
                and not (mark == "." and "," not in doubtful and self.grid.delimiter == ",")
            ):
                code = "table_read_as_decimal" if mark in doubtful else "table_read_as_thousands"
                self.grid.note(None, stated(code, heading=name, cell=doubtful))
        return mark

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
        is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
        cells = pc.utf8_trim_whitespace(cells) if is_text else cells
        if (
            len(pc.unique(cells)) == self.size
            and not cells.null_count
            and not (is_text and pc.any(pc.equal(cells, "")).as_py())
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
        return f"row {(row if self.rows is None else int(self.rows[row])) + 1}"

    @cached_property
    def ids(self) -> list[str]:
        if "id" not in self.roles:
            return list(map(self._numbered, range(self.size)))
        names: dict[str, None] = {}
        for row, name in enumerate(map(self.text_of, _plain(self.cells(self.roles["id"])))):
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

    def rows_as_json(self) -> Iterator[str]:
        columns = []
        for heading in sorted(self.grid.headings):
            codes, cells = self.named(heading, as_written=True)
            key = canonical(heading)
            members = [f"{key}:{canonical(cell)}" for cell in cells]
            columns.append(map(members.__getitem__, codes.tolist()))
        return (f"{{{','.join(row)}}}" for row in zip(*columns, strict=True))

    def values(self, heading: str, rows: Sequence[int], *, as_written: bool = False) -> list[Any]:
        """The cells of these rows as JSON has them, so a date is text."""
        codes, values = self.named(heading, as_written=as_written)
        picked = map(values.__getitem__, codes[rows].tolist())
        return [cell_text(value) if type(value) is datetime else value for value in picked]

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
            codes, cells = encoded(self.cells(name))
            if as_written or all(cell is None or type(cell) is str for cell in cells):
                values: Sequence[Any] = list(map(self.text_of, cells))
                if not as_written:
                    values = typed(
                        values, np.bincount(codes, minlength=len(values)).tolist(), self.mark, self.order
                    )
            else:
                values = list(map(_native, cells))
            if any(type(value) is float for value in values):
                # One type for the column, as CEL does no arithmetic across the two.
                values = [float(value) if type(value) is int else value for value in values]
            # " a" and "a" are one value, and so are 1.5 and 1.50.
            merged = coded(values)
            self._built[name, as_written] = (
                Coded(codes, values)
                if len(merged.values) == len(values)
                else Coded(merged.codes[codes], merged.values)
            )
        return self._built[name, as_written]


def _plain(cells: Any) -> list[Any]:
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.timestamp("us", cells.type.tz), safe=False)
    try:
        return list(cells.to_pylist())
    except (OverflowError, ValueError):
        return list(cells.cast(pa.string()).to_pylist())


def encoded(cells: Any) -> tuple[np.ndarray, list[Any]]:
    if pa.types.is_nested(cells.type) or pa.types.is_null(cells.type) or not len(cells):
        codes, values = coded(_plain(cells))
        return codes, list(values)
    chunks = pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells
    whole = pc.dictionary_encode(chunks).unify_dictionaries().combine_chunks()
    values, indices = _plain(whole.dictionary), whole.indices
    if indices.null_count:
        indices, values = indices.cast(pa.int32()).fill_null(len(values)), [*values, None]
    return indices.to_numpy(), values


def _native(cell: Any) -> Any:
    if isinstance(cell, date):
        return parse_time(cell)
    if isinstance(cell, Decimal | float):
        cell = float(cell)
        return None if cell != cell else int(cell) if abs(cell) < 1e15 and cell == int(cell) else float(cell)
    return cell if cell is None or type(cell) in (bool, int, list, dict) else cell_text(cell)
