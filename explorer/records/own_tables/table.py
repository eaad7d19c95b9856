"""A grid with a meaning given to its columns. Only rows with a choice are decisions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.errors import ArgumentError
from explorer.inputs.cell_types import DecimalMark, decimal_marks, order_of_dates, plain_spelling, typed
from explorer.inputs.grids import Grid, cell_text, folded
from explorer.inputs.parts import canonical
from explorer.limits import LIMITS
from explorer.model.columns import Coded, Columns, coded
from explorer.phrases import clip, count, listing
from explorer.times import DateOrder, date_orders, parse_time

_SAMPLED = 300


def heading_for(grid: Grid, given: str) -> str | None:
    alike = [heading for heading in grid.headings if folded(heading) == folded(given)]
    return given if given in alike else next(iter(alike), None)


class Table:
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
        choices = self.named(self.roles["choice"], as_written=True)
        empty = [code for code, value in enumerate(choices.values) if value is None]
        if empty and len(rows := np.flatnonzero(choices.codes != empty[0])) < grid.size:
            first = int(np.argmax(choices.codes == empty[0]))
            grid.note(
                grid.line(first),
                f"{count(grid.size - len(rows), 'row')}: {self.roles['choice']!r} is empty, so it is no "
                "decision.",
            )
            self.rows, self._built = (
                rows,
                {(self.roles["choice"], True): Coded(choices.codes[rows], choices.values)},
            )
        self.size = grid.size if self.rows is None else len(self.rows)
        self._report_twins(choices.values)
        self.mark = self._decimal_mark()
        self.dated = self._count_dated()
        if "id" in self.roles and self.size <= LIMITS.rows_compared:
            self._report_ids()
        elif "id" in self.roles:
            grid.note(
                None, f"With over {LIMITS.rows_compared:,} rows, ids are not searched for repeats on opening."
            )

    def _heading(self, given: str) -> str:
        if (heading := heading_for(self.grid, given)) is None:
            raise ArgumentError(
                f"{self.grid.file}: there is no column {given!r}. The headings are: "
                f"{listing(self.grid.headings, 100)}."
            )
        return heading

    def _cells(self, heading: str) -> Any:
        cells = self.grid.cells(self.grid.headings.index(heading))
        return cells if self.rows is None else cells.take(self.rows)

    def cells_at(self, heading: str, rows: Sequence[int]) -> list[str]:
        """As text, and without building the column."""
        place, wanted = self.grid.headings.index(heading), np.asarray(rows, int)
        wanted = wanted if self.rows is None else self.rows[wanted]
        found = (
            self.grid.some(place, wanted)
            if self.grid.some and len(wanted)
            else self.grid.cells(place).take(wanted)
        )
        return list(map(cell_text, _plain(found)))

    def _report_twins(self, choices: Sequence[str | None]) -> None:
        """A slip in typing splits one answer in two, and a rule about one would miss the other."""
        spellings: dict[str, list[str]] = {}
        for choice in filter(None, choices):
            spellings.setdefault(plain_spelling(choice), []).append(repr(clip(choice, 40)))
        for twins in (twins for twins in spellings.values() if twins[1:]):
            self.grid.note(
                None,
                f"{self.roles['choice']!r} has {listing(twins)}, which are kept apart. If they mean the "
                "same, spell them alike.",
            )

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
                how = "a decimal mark" if mark in doubtful else "a separator of thousands"
                self.grid.note(
                    None,
                    f"In {name!r}, {doubtful!r} was read with {how}. If that is wrong, save the numbers "
                    "without separators of thousands, or as a workbook.",
                )
        return mark

    def _count_dated(self) -> int:
        if (heading := self.roles.get("time")) is None:
            return 0
        place = self.grid.headings.index(heading)
        empty = self.grid.empty_cells(place)
        if empty is not None and self.grid.some and self.grid.size and (not empty or self.rows is None):
            kind = self.grid.some(place, np.zeros(1, int)).type
            if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
                return self.size - empty
        return int(self.size - self._times.null_count)

    @cached_property
    def _times(self) -> Any:
        cells, kind = self._cells(self.roles["time"]), pa.timestamp("us", "UTC")
        if pa.types.is_string(cells.type) and pc.any(empty := pc.equal(cells, "")).as_py():
            cells = pc.if_else(empty, None, cells)
        if pa.types.is_temporal(cells.type) or pa.types.is_string(cells.type):
            for stated in (pa.timestamp("us"), kind):
                with suppress(pa.ArrowException):
                    return cells.cast(stated, safe=pa.types.is_string(cells.type)).cast(kind)
        codes, written = self.named(self.roles["time"], as_written=True)
        filled = [cell for cell in written if cell]
        if (settled := order_of_dates(filled)) and (
            doubtful := next((c for c in filled if len(date_orders(c)) == 2), None)
        ):
            self.order = settled[0]
            self.grid.note(
                None,
                f"Dates such as {doubtful!r} were read as {self.order}, because this file also has "
                f"{settled[1]!r}. Write dates as 2026-03-04 to leave no doubt.",
            )
        moments: list[datetime | None] = [None] * len(written)
        faults: dict[int, ArgumentError] = {}
        for code, cell in enumerate(written):
            try:
                moments[code] = parse_time(cell, self.order) if cell else None
            except ArgumentError as error:
                faults[code] = error
        if len(rows := np.flatnonzero(np.isin(codes, list(faults)))):
            message = (
                f"{count(len(rows), 'row')}: {self.roles['time']!r} is treated as unknown: "
                f"{faults[codes[rows[0]]]}"
            )
            self.grid.note(self.line(int(rows[0])), message, harmless=False)
        return pa.array(moments, kind).take(codes)

    def _report_ids(self) -> None:
        cells = self._cells(self.roles["id"])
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
        odd = [row for row, (own, name) in enumerate(zip(written, self.ids, strict=True)) if own != name]
        if odd:
            message = (
                f"{count(len(odd), 'row')}: {self.roles['id']!r} is empty or repeats an earlier row's. "
                "Each is kept, "
                f"under a name such as {clip(self.ids[odd[0]], 60)!r}. If it is no id, pick another column "
                "or none."
            )
            self.grid.note(self.line(odd[0]), message, harmless=False)

    def line(self, row: int) -> int:
        return self.grid.line(row if self.rows is None else int(self.rows[row]))

    def _numbered(self, row: int) -> str:
        return f"row {(row if self.rows is None else int(self.rows[row])) + 1}"

    @cached_property
    def ids(self) -> list[str]:
        if "id" not in self.roles:
            return list(map(self._numbered, range(self.size)))
        names: dict[str, None] = {}
        for row, name in enumerate(map(cell_text, _plain(self._cells(self.roles["id"])))):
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

    def field(self, name: str) -> Coded:
        if name == "id":
            return Coded(np.arange(self.size), self.ids)
        if name == "time" and name in self.roles:
            if ("", False) not in self._built:
                codes, moments = _encoded(self._times)
                self._built["", False] = Coded(codes, [each and each.replace(tzinfo=UTC) for each in moments])
            return self._built["", False]
        if name in self.roles:
            return self.named(self.roles[name], as_written=True)
        constant = {"type": "decision", "question": self.roles["choice"], "arguments": {}}.get(name)
        return Coded(np.zeros(self.size, np.int8), [constant])

    def named(self, name: str, *, as_written: bool = False) -> Coded:
        if name not in self.grid.headings:
            return Coded(np.zeros(self.size, np.int8), [None])
        if (name, as_written) not in self._built:
            codes, cells = _encoded(self._cells(name))
            if as_written or all(cell is None or type(cell) is str for cell in cells):
                values: Sequence[Any] = [cell_text(cell) or None for cell in cells]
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


def _encoded(cells: Any) -> tuple[np.ndarray, list[Any]]:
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
        return parse_time(cell if isinstance(cell, datetime) else datetime.combine(cell, time()))
    if isinstance(cell, Decimal | float):
        cell = float(cell)
        return None if cell != cell else int(cell) if abs(cell) < 1e15 and cell == int(cell) else float(cell)
    return cell if cell is None or type(cell) in (bool, int, list, dict) else cell_text(cell)
