"""What a workbook says of its cells beside their values, and calamine does not pass on.

It reads an error, and a formula that was never calculated, as an empty cell. It gives no formula, no format
of a number and no hidden row, and no merged cell of an ODS file. Rows and columns count from 0.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from xml.etree.ElementTree import Element, fromstring, iterparse

from explorer.limits import LIMITS
from .cell_types import UNCALCULATED

Place = tuple[int, int]

_REFERENCE = re.compile(r""""[^"]*"|'[^']*'|(?<![\w$])(\$?)([A-Z]{1,3})(\$?)(\d{1,7})(?![\w(!])""")
_CELL_NAME = re.compile(r"([A-Z]+)(\d+)")
_ZEROS = re.compile(r"0[0 -]*0")
_MARKED = re.compile(rb"""[<:]f[ />]|t=["']e["']|hidden=["'][1t]""")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


@dataclass
class Marks:
    errors: dict[Place, str] = field(default_factory=dict)
    """With the formulas that have no value."""
    padded: dict[Place, str] = field(default_factory=dict)
    """Whole numbers in a format such as 00000, as they are shown."""
    formulas: dict[Place, str] = field(default_factory=dict)
    """With references counted from the cell, so that a formula is the same wherever its row has moved."""
    hidden: list[range] = field(default_factory=list)
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    """The first and the last cell of each range."""


def marks_of(data: bytes) -> dict[str, Marks] | None:
    """By the name of the sheet. None for an .xlsb file, in which they cannot be seen."""
    if not data.startswith(b"PK"):
        return _of_xls(data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "content.xml" in archive.namelist():
        return _of_ods(archive)
    return _of_xlsx(archive) if "xl/workbook.xml" in archive.namelist() else None


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _relative(formula: str, place: Place) -> str:
    def counted(match: re.Match[str]) -> str:
        if not match[2]:
            return match[0]
        row, column = int(match[4]) - 1, _column_number(match[2])
        down = f"R{row + 1}" if match[3] else f"R[{row - place[0]}]"
        across = f"C{column + 1}" if match[1] else f"C[{column - place[1]}]"
        return down + across

    return _REFERENCE.sub(counted, formula)


def _zero_pattern(number_format: str) -> str | None:
    pattern = re.sub(r'[\\"]', "", number_format.partition(";")[0])
    return pattern if _ZEROS.fullmatch(pattern) else None


def _padded(number: float, pattern: str) -> str | None:
    if number < 0 or not number.is_integer():
        return None
    digits = list(str(int(number)).zfill(pattern.count("0")))
    shown = [digits.pop() if sign == "0" else sign for sign in reversed(pattern)]
    return "".join([*digits, *reversed(shown)])


def _is_set(element: Element, attribute: str) -> bool:
    return element.get(attribute) in ("1", "true")


def _of_xlsx(archive: zipfile.ZipFile) -> dict[str, Marks]:
    members = {name.lower(): name for name in archive.namelist()}

    def read(path: str) -> bytes:
        return archive.read(members[path.lower()])

    book = fromstring(read("xl/workbook.xml"))
    targets = {
        link.get("Id"): link.get("Target", "") for link in fromstring(read("xl/_rels/workbook.xml.rels"))
    }
    patterns = _zero_styles(fromstring(read("xl/styles.xml"))) if "xl/styles.xml" in members else {}
    awaits_calculation = any(_is_set(setting, "fullCalcOnLoad") for setting in book.iterfind("{*}calcPr"))
    sheets = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = targets.get(link, "")
        path = target if target.startswith(("/", "xl/")) else f"xl/{target}"
        path = posixpath.normpath(path).lstrip("/")
        if path.lower() in members and (patterns or _MARKED.search(read(path))):
            sheets[sheet.get("name", "")] = _of_worksheet(read(path), patterns, awaits_calculation)
    return sheets


def _zero_styles(styles: Element) -> dict[str, str]:
    formats = {
        entry.get("numFmtId"): _zero_pattern(entry.get("formatCode", ""))
        for entry in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    patterns = (formats.get(style.get("numFmtId")) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number): pattern for number, pattern in enumerate(patterns) if pattern}


def _of_worksheet(xml: bytes, patterns: dict[str, str], awaits_calculation: bool) -> Marks:
    marks = Marks()
    shared: dict[str | None, str] = {}
    results = set()
    for place, cell, space in _worksheet_cells(xml, marks):
        kind, formula, value = cell.get("t", "n"), cell.find(f"{space}f"), cell.findtext(f"{space}v")
        if formula is not None:
            if formula.text:
                shared[formula.get("si")] = _relative(formula.text, place)
            marks.formulas[place] = shared.get(formula.get("si"), "")
            results.add(value)
            if not value and kind != "inlineStr" and (value is None or kind != "str"):
                marks.errors[place] = UNCALCULATED
        if kind == "e" and value:
            marks.errors[place] = value
        pattern = patterns.get(cell.get("s", "0"))
        if pattern and kind == "n" and value and (text := _padded(float(value), pattern)):
            marks.padded[place] = text
    if awaits_calculation and results == {"0"}:
        # XlsxWriter calculates nothing, and stores 0 for every formula.
        marks.errors |= dict.fromkeys(marks.formulas, UNCALCULATED)
    return marks


def _worksheet_cells(xml: bytes, marks: Marks) -> Iterator[tuple[Place, Element, str]]:
    """Each with its namespace. The hidden rows are noted on the way."""
    row = -1
    for _, element in iterparse(io.BytesIO(xml)):
        if not element.tag.endswith("}row") or "spreadsheetDrawing" in element.tag:
            continue
        row = int(element.get("r", row + 2)) - 1
        if _is_set(element, "hidden"):
            marks.hidden.append(range(row, row + 1))
        space = element.tag.removesuffix("row")
        column = -1
        for cell in element.iterfind(f"{space}c"):
            name = _CELL_NAME.fullmatch(cell.get("r", ""))
            column = _column_number(name[1]) if name else column + 1
            yield (row, column), cell, space
        element.clear()


def _of_ods(archive: zipfile.ZipFile) -> dict[str, Marks]:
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
            marks.formulas[place] = _relative(formula, place)
        if error:
            marks.errors[place] = error
        if is_padded:
            marks.padded[place] = text
        if down or across:
            marks.merged.append((place, (place[0] + down, place[1] + across)))


def _of_xls(data: bytes) -> dict[str, Marks] | None:
    """xlrd gives no formulas."""
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    except Exception:  # noqa: BLE001 - it is stricter than calamine, and raises errors of every kind
        return None
    formats = {key: _zero_pattern(entry.format_str or "") for key, entry in book.format_map.items()}
    patterns = {number: formats.get(style.format_key) for number, style in enumerate(book.xf_list)}
    sheets = {}
    for sheet in book.sheets():
        marks = sheets[sheet.name] = Marks()
        marks.hidden = [range(row, row + 1) for row, about in sheet.rowinfo_map.items() if about.hidden]
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                pattern = patterns.get(cell.xf_index)
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    marks.errors[row, column] = xlrd.error_text_from_code.get(cell.value, "#VALUE!")
                elif cell.ctype == xlrd.XL_CELL_NUMBER and pattern and (text := _padded(cell.value, pattern)):
                    marks.padded[row, column] = text
    return sheets
