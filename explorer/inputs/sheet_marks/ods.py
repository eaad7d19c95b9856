"""The marks of an ODS file."""

import re
import zipfile
from itertools import product
from xml.etree.ElementTree import Element, iterparse

from explorer.inputs.cell_types import UNCALCULATED
from explorer.limits import LIMITS
from .marks import Marks, relative

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


def of_ods(archive: zipfile.ZipFile) -> dict[str, Marks]:
    sheets = {}
    marks = Marks()
    row = 0
    for _, element in iterparse(archive.open("content.xml")):
        if element.tag == f"{_TABLE}table":
            sheets[element.get(f"{_TABLE}name", "")] = marks
            marks = Marks()
            row = 0
        elif element.tag == f"{_TABLE}table-row":
            rows = range(row, row + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
            if element.get(f"{_TABLE}visibility") in ("collapse", "filter"):
                marks.hidden.append(rows)
            column = 0
            for cell in element:
                columns = range(column, column + int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
                _mark_ods_cell(marks, cell, rows, columns)
                column = columns.stop
            row = rows.stop
            element.clear()
    return sheets


def _mark_ods_cell(marks: Marks, cell: Element, rows: range, columns: range) -> None:
    """One element may stand for a block of equal cells."""
    formula, kind = cell.get(f"{_TABLE}formula"), cell.get(f"{_OFFICE}value-type")
    text = "".join(piece for paragraph in cell.iterfind("{*}p") for piece in paragraph.itertext())
    down = int(cell.get(f"{_TABLE}number-rows-spanned", 1)) - 1
    across = int(cell.get(f"{_TABLE}number-columns-spanned", 1)) - 1
    error = None
    if cell.get(_CALC_TYPE) == "error":
        error = text or UNCALCULATED
    elif formula and kind is None and cell.find("{*}p") is None:
        error = UNCALCULATED
    is_padded = kind == "float" and re.fullmatch(r"0[\d -]*\d", text)
    if not (formula or error or is_padded or down or across):
        return
    if len(marks.formulas) + len(marks.merged) + len(rows) * len(columns) > LIMITS.cells_built:
        raise ValueError("too many repeated cells")
    for place in product(rows, columns):
        if formula:
            marks.formulas[place] = relative(formula, place)
        if error:
            marks.errors[place] = error
        if is_padded:
            marks.padded[place] = text
        if down or across:
            marks.merged.append((place, (place[0] + down, place[1] + across)))
