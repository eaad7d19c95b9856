"""Finds the lines of a CSV file in which a quote is only a sign, as in `pipe 12"`, and opens no cell.

Two of them make one cell of all the rows between. That is valid CSV, so only the content tells it from a cell
with line breaks: taken as they stand, its lines have the header's length and look like the other rows.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

Reading = Literal["rows", "cell", "unknown"]
_NUMBER = re.compile(r"[-+$€£]?\d[\d.,:/ T-]*")
_QUOTED = re.compile(r'"[^"]+"|""')
_COMPARED = 1_000


def cells_in(line: str, delimiter: str) -> list[str]:
    """Cut at every delimiter. Only the quotes around a whole cell are taken off."""
    cells = line.rstrip("\r\n").split(delimiter)
    return [cell[1:-1] if _QUOTED.fullmatch(cell) else cell for cell in cells]


def may_be_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether most of these lines have as many cells as the header."""
    fits = [line.count(delimiter) + 1 == width for line in lines if line.strip()]
    return width > 1 and 2 * sum(fits) > len(fits)


class QuoteJudge:
    def __init__(self, clean_rows: Sequence[Sequence[str]], delimiter: str, width: int) -> None:
        self.delimiter, self.width = delimiter, width
        self._clean_rows = [cells for cells in clean_rows[:_COMPARED] if len(cells) == width]

    @cached_property
    def _known(self) -> list[set[str]]:
        return [{cells[place].strip() for cells in self._clean_rows} for place in range(self.width)]

    @cached_property
    def _numeric(self) -> list[bool]:
        """Of each column, whether every clean row has a number or a date in it."""
        return [bool(known) and all(map(_NUMBER.fullmatch, known)) for known in self._known]

    def reading_of(self, lines: Sequence[str]) -> Reading:
        """Of the lines that a quote holds together, or of one line whose quote does not close."""
        if not may_be_rows(lines, self.delimiter, self.width):
            return "cell"
        rows = [cells_in(line, self.delimiter) for line in lines]
        cells = [(place, cell) for row in rows for place, cell in enumerate(row[: self.width])]
        quoted = [number for number, (_, cell) in enumerate(cells) if '"' in cell]
        bare = [(place, cell.strip()) for place, cell in cells if '"' not in cell]
        fits = [bool(_NUMBER.fullmatch(cell)) for place, cell in bare if self._numeric[place]]
        if not quoted or 5 * fits.count(False) > len(fits):
            return "cell"
        # Rows of other lengths leave a doubt.
        as_rows: Reading = "rows" if len(rows[0]) == len(rows[-1]) == self.width else "unknown"
        if self.delimiter == "\t" or len(lines) == len(quoted) == 1:
            return as_rows
        inside = cells[quoted[0] + 1 : quoted[-1]]
        if len(lines) == 1 or any('""' in cell for _, cell in cells):
            return "cell"
        if any(self._is_familiar(place, cell.strip()) for place, cell in inside):
            return as_rows
        is_prose = any(cell.startswith(" ") for _, cell in cells[quoted[0] + 1 : quoted[-1] + 1])
        return "cell" if is_prose else "unknown"

    def _is_familiar(self, place: int, cell: str) -> bool:
        return bool(cell) and (cell in self._known[place] or self._numeric[place])
