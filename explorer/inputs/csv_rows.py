"""The rows of a CSV file and their line numbers. A row that does not parse loses only its first line."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.limits import LIMITS, MB
from .files import InputFile
from .json_stream import BadItem, too_long
from .text import decode

# The setting is the whole process's, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), LIMITS.line_length))

DELIMITERS = ",;\t|"
SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
"""The first line, in which Excel names the delimiter."""
_LINE = re.compile(r"[^\r\n]+(?:\r{0,3}\n|\r)?|\r{0,3}\n|\r")
_TITLE_LINES = 30


class CsvRow(NamedTuple):
    line: int
    cells: list[str]


def rows(
    lines: Sequence[str], delimiter: str, start: int = 0, *, padded: bool = True
) -> Iterator[CsvRow | BadItem]:
    """The rows from the index `start` on. `padded` allows spaces before a cell's opening quote."""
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
            message = (
                "Skipped this line: a quoted cell is cut off or not closed. "
                'Close it, and write a quote inside a cell as "".'
            )
            yield too_long(start) if len(lines[start - 1]) > LIMITS.line_length else BadItem(start, message)


def lines_of_table(data: bytes) -> list[str]:
    return _LINE.findall(decode(data, line_feeds=False))


def first_lines(file: InputFile) -> list[str]:
    return [] if file.foreign or file.binary else lines_of_table(file.data[: MB // 16])[:_TITLE_LINES]


def possible_headers(lines: Sequence[str], known: str | None = None) -> Iterator[tuple[CsvRow, str]]:
    """The row that starts on each line, with its own delimiter, since a title may have another."""
    named = SEP_LINE.fullmatch(lines[0]) if lines else None
    for start in range(1 if named else 0, len(lines)):
        delimiter = named[1] if named and named[1] not in '"\r\n ' else known or _sniffed(lines[start])
        if delimiter and isinstance(row := next(rows(lines, delimiter, start), None), CsvRow):
            yield row, delimiter


def _sniffed(line: str) -> str | None:
    import clevercsv

    try:
        return getattr(
            clevercsv.Detector().detect(line[:4096].replace("\0", ""), list(DELIMITERS)), "delimiter", None
        )
    except clevercsv.Error:
        return None
