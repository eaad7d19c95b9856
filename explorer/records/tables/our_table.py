"""A table whose columns need no naming, since our own headings are a preset of `Columns`."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.inputs.arrow_cells import encoded
from explorer.inputs.cell_types import cell_text
from explorer.inputs.grids import Grid
from explorer.model import Finding
from explorer.model.columns import Columns
from explorer.records.readers.table_cells import GUARDED, unguarded, without_inner_guards
from explorer.statements import stated
from .cell_checks import report_twins
from .headings import INPUT, our_headings
from .table import Table

_ROLES = {
    "decision": "choice",
    "node_id": "id",
    "timestamp": "time",
    "question": "question",
    "agent": "agent",
    "rationale": "rationale",
    "outcome": "outcome",
}
_OF_A_CALL = ("schema_version", "provider", "error", "evidence", "state_hash")
"""A row with one of these and no decision is the record of a call that failed."""


class OurTable(Table):
    is_preset = True

    def __init__(self, grid: Grid) -> None:
        self.headings = our_headings(grid.headings)
        """By their keys."""
        if "time" in self.headings:
            has_whole_times = any(":" in day for day in grid.texts(self.headings["timestamp"]))
            if has_whole_times or grid.is_verbatim:
                del self.headings["time"]
        self._has_inner_guards = grid.is_verbatim and GUARDED in grid.headings
        input_names = [heading.removeprefix(INPUT) for heading in grid.headings]
        has_namesakes = len(set(input_names)) < len(input_names)
        self.is_plain = self.headings.keys() <= {*_ROLES, "kind", "time"} and not has_namesakes
        """Whether its rows say no more than those of any table. Otherwise they are read as records."""
        roles = {role: self.headings[key] for key, role in _ROLES.items() if key in self.headings}
        if self.is_plain:
            grid.headings = input_names
        else:
            # A record's time is read with its other times.
            roles.pop("time", None)
        if "graph_id" in self.headings:
            # Each graph may use an id again.
            roles.pop("id", None)
        super().__init__(grid, Columns(**roles, ignore=tuple(self.headings.values())))
        if "kind" in self.headings:
            self.roles["type"] = self.headings["kind"]
        if "graph_id" in self.headings:
            report_twins(self, self.headings["graph_id"])
        if "node_id" not in self.headings:
            grid.note(grid.header_line, stated("table_without_ids"))
        if "question" not in self.headings:
            grid.note(grid.header_line, stated("table_without_questions", heading=self.roles["choice"]))

    def text_of(self, cell: Any) -> str | None:
        """Without the apostrophes that our export puts before formulas."""
        text = cell if self.grid.is_verbatim else cell_text(cell)
        if not text:
            return None
        return unguarded(without_inner_guards(text) if self._has_inner_guards else text)

    def texts_of(self, cells: Any) -> Any:
        texts = super().texts_of(cells)
        if self.grid.is_verbatim or pc.any(pc.starts_with(texts, "'")).as_py():
            return pa.array([self.text_of(cell) or "" for cell in cells.to_pylist()], pa.string())
        return texts

    def undecided_rows(self) -> np.ndarray:
        headings = (self.headings[key] for key in ("decision", *_OF_A_CALL) if key in self.headings)
        return reduce(np.intersect1d, map(self.empty_rows, headings))

    def time_cells(self) -> Any:
        days = self.cells(self.headings["timestamp"])
        if "time" not in self.headings:
            return days
        times = self.cells(self.headings["time"])
        pairs = zip(map(cell_text, days.to_pylist()), map(cell_text, times.to_pylist()), strict=True)
        return pa.array([day and f"{day} {time}".strip() for day, time in pairs], pa.string())

    def read_column(self, cells: Any, read: Callable[[str], Any]) -> list[Any]:
        """The value of each row. Equal cells are read once, and an empty one is None."""
        codes, distinct = encoded(cells)
        values = [None if text is None else read(text) for text in map(self.text_of, distinct)]
        return list(map(values.__getitem__, codes.tolist()))

    def repeated_ids(self) -> Iterator[Finding]:
        """A column that a reviewer named may just be no id. One that is headed so has to be."""
        for row, written in self.renamed.items():
            if written:
                message = stated("table_id_repeated", id=written, name=self.ids[row])
                yield Finding("repeated_id", written, message, self.grid.file, self.line(row))
