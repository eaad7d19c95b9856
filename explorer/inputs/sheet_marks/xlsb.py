"""The marks of an .xlsb file, but for its formulas. The records are those of Microsoft's [MS-XLSB]."""

import posixpath
import struct
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import fromstring

from .marks import Marks, zero_padded, zero_pattern

_ROW = 0
_SHORT_NUMBER = 2
_ERROR_CELLS = (3, 11)
_NUMBER_CELLS = (_SHORT_NUMBER, 5, 9)
_NUMBER_FORMAT = 44
_STYLE = 47
_SHEET = 156
_MERGED_RANGE = 176
_CELL_STYLES_BEGIN = 617
_HAS_NO_HEIGHT = 0x10
_ERRORS = {
    0x00: "#NULL!",
    0x07: "#DIV/0!",
    0x0F: "#VALUE!",
    0x17: "#REF!",
    0x1D: "#NAME?",
    0x24: "#NUM!",
    0x2A: "#N/A",
    0x2B: "#GETTING_DATA",
}


def of_xlsb(archive: zipfile.ZipFile) -> dict[str, Marks]:
    links = fromstring(archive.read("xl/_rels/workbook.bin.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    patterns = _zero_styles(archive.read("xl/styles.bin")) if "xl/styles.bin" in archive.namelist() else {}
    sheets = {}
    for kind, body in _records(archive.read("xl/workbook.bin")):
        if kind != _SHEET:
            continue
        link, end = _text_at(body, 8)
        name, _ = _text_at(body, end)
        if link in targets:
            path = posixpath.normpath(posixpath.join("xl", targets[link])).lstrip("/")
            sheets[name] = _of_worksheet(archive.read(path), patterns)
    return sheets


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, at = _count_at(data, at)
        size, at = _count_at(data, at)
        yield kind, data[at : at + size]
        at += size


def _count_at(data: bytes, at: int) -> tuple[int, int]:
    """A number in up to four bytes of seven bits, and where it ends."""
    count = 0
    for step in range(4):
        count |= (data[at + step] & 0x7F) << 7 * step
        if data[at + step] < 0x80:
            break
    return count, at + step + 1


def _text_at(body: bytes, at: int) -> tuple[str, int]:
    """A text, and where it ends. One that is absent has the length -1."""
    (length,) = struct.unpack_from("<i", body, at)
    end = at + 4 + 2 * max(length, 0)
    return body[at + 4 : end].decode("utf-16-le"), end


def _zero_styles(data: bytes) -> dict[int, str]:
    formats: dict[int, str | None] = {}
    styles: list[int] = []
    for kind, body in _records(data):
        if kind == _NUMBER_FORMAT:
            formats[int.from_bytes(body[:2], "little")] = zero_pattern(_text_at(body, 2)[0])
        elif kind == _CELL_STYLES_BEGIN:
            # Those before it are named styles, to which no cell points.
            styles.clear()
        elif kind == _STYLE:
            styles.append(int.from_bytes(body[2:4], "little"))
    return {number: pattern for number, style in enumerate(styles) if (pattern := formats.get(style))}


def _of_worksheet(data: bytes, patterns: dict[int, str]) -> Marks:
    marks = Marks()
    row = 0
    for kind, body in _records(data):
        first = int.from_bytes(body[:4], "little")
        if kind == _ROW:
            row = first
            if body[11] & _HAS_NO_HEIGHT:
                marks.hidden.append(range(row, row + 1))
        elif kind == _MERGED_RANGE:
            top, bottom, left, right = struct.unpack("<4I", body)
            marks.merged.append(((top, left), (bottom, right)))
        elif kind in _ERROR_CELLS:
            marks.errors[row, first] = _ERRORS.get(body[8], "#VALUE!")
        elif kind in _NUMBER_CELLS:
            pattern = patterns.get(int.from_bytes(body[4:7], "little"))
            if pattern and (text := zero_padded(_number(kind, body), pattern)):
                marks.padded[row, first] = text
    return marks


def _number(kind: int, body: bytes) -> float:
    if kind != _SHORT_NUMBER:
        return float(struct.unpack_from("<d", body, 8)[0])
    # Two flags, and then a whole number or the first 30 bits of a float.
    (bits,) = struct.unpack_from("<i", body, 8)
    is_in_hundredths, is_whole = bits & 1, bits & 2
    number = bits >> 2 if is_whole else struct.unpack("<d", struct.pack("<ii", 0, bits & ~3))[0]
    return float(number) / (100 if is_in_hundredths else 1)
