"""The sheets of a workbook: the value that each cell stores, and what a reader of the sheet sees in it."""

import io
import struct
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any
from xml.etree.ElementTree import ParseError

from explorer.limits import LIMITS
from .cell_types import cell_text
from .sheet_marks.marks import Marks, Place
from .sheet_marks.ods import of_ods
from .sheet_marks.xls import of_xls
from .sheet_marks.xlsb import of_xlsb
from .sheet_marks.xlsx import of_xlsx


class DamagedWorkbookError(Exception):
    pass


@dataclass
class Sheet:
    name: str
    rows: list[list[Any]]
    """From its first cell on, and all of one length."""
    marks: Marks
    has_marks: bool
    """False where errors and hidden rows cannot be seen."""

    @cached_property
    def shown(self) -> dict[Place, str]:
        """The cells that read otherwise than their value, apart from merging."""
        return self.marks.padded | self.marks.errors

    def text(self, place: Place) -> str:
        return self.shown.get(place) or cell_text(self.rows[place[0]][place[1]])

    def covered(self, first_row: int = 0) -> dict[Place, str]:
        """What holds in the other cells of each merged range that starts in this row or below.

        A range that is alone in its row is a banner or a note, and says nothing of the columns that it spans.
        """
        texts: dict[Place, str] = {}
        for (top, left), (bottom, right) in self.marks.merged:
            if not (first_row <= top < len(self.rows) and left < len(self.rows[top])):
                continue
            is_alone = sum(value != "" for value in self.rows[top]) == 1
            rows = range(top, min(bottom + 1, len(self.rows)))
            columns = range(left, left + 1 if is_alone else min(right + 1, len(self.rows[top])))
            if text := self.text((top, left)):
                texts |= {place: text for place in product(rows, columns) if place != (top, left)}
        return texts


def sheets_of(data: bytes) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        marked = _marks_of(data)
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name)
            marks = (marked or {}).get(name) or Marks()
            marks.merged += sheet.merged_cell_ranges or []
            rows = _reaching(sheet.to_python(skip_empty_area=False), [*marks.errors, *marks.formulas])
            sheets.append(Sheet(name, rows, marks, marked is not None))
    except (
        CalamineError,
        ParseError,
        zipfile.BadZipFile,
        struct.error,
        zlib.error,
        EOFError,
        LookupError,
        ValueError,
    ) as error:
        raise DamagedWorkbookError(error) from None
    return sheets


def _marks_of(data: bytes) -> dict[str, Marks] | None:
    """By the name of the sheet. None for a file in which they cannot be seen."""
    if not data.startswith(b"PK"):
        return of_xls(data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "content.xml" in archive.namelist():
        return of_ods(archive)
    if "xl/workbook.bin" in archive.namelist():
        return of_xlsb(archive)
    return of_xlsx(archive) if "xl/workbook.xml" in archive.namelist() else None


def _reaching(rows: list[list[Any]], places: list[Place]) -> list[list[Any]]:
    """With empty cells up to these places, where calamine has seen nothing."""
    if not places:
        return rows
    height = max(len(rows), *(row + 1 for row, _ in places))
    width = max(len(rows[0]) if rows else 0, *(column + 1 for _, column in places))
    if height * width > LIMITS.cells_built:
        raise ValueError(f"a sheet has more than {LIMITS.cells_built:,} cells")
    rows += ([] for _ in range(height - len(rows)))
    return [row + [""] * (width - len(row)) for row in rows]
