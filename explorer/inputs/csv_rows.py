"""The rows of a CSV file and their line numbers. A row that does not parse loses only its first line."""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from explorer.limits import LIMITS, MB
from explorer.statements import stated
from .files import InputFile
from .json_stream import BadItem, too_long
from .stray_quotes import cells_in
from .text import decode

# The setting is the whole process's, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), LIMITS.line_length))

_DELIMITERS = ",;\t|"
SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
"""The first line, in which Excel names the delimiter."""
_LINE = re.compile(r"[^\r\n]+(?:\r{0,3}\n|\r)?|\r{0,3}\n|\r")
_TITLE_LINES = 30


class CsvRow(NamedTuple):
    line: int
    cells: list[str]


class Header(NamedTuple):
    line: int
    cells: list[str]
    delimiter: str


HeaderTest = Callable[[Sequence[str]], bool]
"""Whether these cells are the header that is looked for."""


def rows(
    lines: Sequence[str],
    delimiter: str,
    start: int = 0,
    *,
    padded: bool = True,
    unquoted: Collection[int] = (),
) -> Iterator[CsvRow | BadItem]:
    """The rows from the index `start` on. `padded` allows spaces before a cell's opening quote.

    On the `unquoted` lines, a quote is a sign like any other.
    """
    if unquoted:
        lines = [_requoted(text, delimiter) if n in unquoted else text for n, text in enumerate(lines, 1)]
    # An open quote reads on through the lines after it. Bounding how often keeps many of them linear.
    spare = 10 * len(lines)
    while start < len(lines):
        first, end = start, len(lines) if spare > 0 else start + 1
        reader = csv.reader(
            map(lines.__getitem__, range(first, end)),
            delimiter=delimiter,
            strict=True,
            skipinitialspace=padded,
        )
        try:
            for cells in reader:
                longest = max(map(len, lines[start : first + reader.line_num]))
                yield too_long(start + 1) if longest > LIMITS.line_length else CsvRow(start + 1, cells)
                start = first + reader.line_num
        except csv.Error:
            spare -= first + reader.line_num - start
            start += 1
            is_too_long = len(lines[start - 1]) > LIMITS.line_length
            yield too_long(start) if is_too_long else BadItem(start, stated("table_quote_open"))


def _requoted(line: str, delimiter: str) -> str:
    cells = (cell.replace('"', '""') for cell in cells_in(line, delimiter))
    return delimiter.join(f'"{cell}"' for cell in cells) + "\n"


def lines_of_table(data: bytes) -> list[str]:
    return _LINE.findall(decode(data, line_feeds=False))


def first_lines(file: InputFile) -> list[str]:
    return [] if file.foreign or file.binary else lines_of_table(file.data[: MB // 16])[:_TITLE_LINES]


def find_header(lines: Sequence[str], is_header: HeaderTest) -> Header | None:
    """The first row that passes the test with any delimiter."""
    headers = _rows_by_line(lines, lambda line: [mark for mark in _DELIMITERS if mark in line])
    return next((header for header in headers if is_wanted(header.cells, is_header)), None)


def is_wanted(cells: Sequence[str], is_header: HeaderTest) -> bool:
    """A title alone in its row is no header, whatever it says."""
    return sum(map(bool, cells)) > 1 and is_header(cells)


def possible_headers(lines: Sequence[str]) -> list[Header]:
    """The row that starts on each line, with its likeliest delimiter."""
    if not lines or "\0" in lines[0] or lines[0].lstrip().startswith(("{", "[{", "<")):
        return []
    return list(_rows_by_line(lines, _sniffed))


def _rows_by_line(lines: Sequence[str], delimiters_of: Callable[[str], list[str]]) -> Iterator[Header]:
    """Each line has its own delimiters, since a title may have another than the table."""
    named = SEP_LINE.fullmatch(lines[0]) if lines else None
    for start in range(1 if named else 0, len(lines)):
        for delimiter in [named[1]] if named and named[1] not in '"\r\n ' else delimiters_of(lines[start]):
            row = next(rows(lines, delimiter, start), None)
            if isinstance(row, CsvRow):
                yield Header(row.line, row.cells, delimiter)


def _sniffed(line: str) -> list[str]:
    import clevercsv

    try:
        dialect = clevercsv.Detector().detect(line[:4096].replace("\0", ""), list(_DELIMITERS))
    except clevercsv.Error:
        return []
    return [dialect.delimiter] if dialect and dialect.delimiter else []
