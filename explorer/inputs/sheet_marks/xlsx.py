"""The marks of an .xlsx file. calamine gives its merged cells."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring, iterparse

from explorer.inputs.cell_types import UNCALCULATED
from .marks import Marks, Place, column_number, relative, zero_padded, zero_pattern

_CELL_NAME = re.compile(r"([A-Z]+)(\d+)")
_MARKED = re.compile(rb"""[<:]f[ />]|t=["']e["']|hidden=["'][1t]""")


def _is_set(element: Element, attribute: str) -> bool:
    return element.get(attribute) in ("1", "true")


def of_xlsx(archive: zipfile.ZipFile) -> dict[str, Marks]:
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
        if path.lower() not in members:
            continue
        xml = read(path)
        if patterns or _MARKED.search(xml):
            sheets[sheet.get("name", "")] = _of_worksheet(xml, patterns, awaits_calculation)
    return sheets


def _zero_styles(styles: Element) -> dict[str, str]:
    formats = {
        entry.get("numFmtId"): zero_pattern(entry.get("formatCode", ""))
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
                shared[formula.get("si")] = relative(formula.text, place)
            marks.formulas[place] = shared.get(formula.get("si"), "")
            results.add(value)
            if not value and kind != "inlineStr" and (value is None or kind != "str"):
                marks.errors[place] = UNCALCULATED
        if kind == "e" and value:
            marks.errors[place] = value
        pattern = patterns.get(cell.get("s", "0"))
        if pattern and kind == "n" and value and (text := zero_padded(float(value), pattern)):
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
            column = column_number(name[1]) if name else column + 1
            yield (row, column), cell, space
        element.clear()
