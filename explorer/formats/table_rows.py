"""The rows of a CSV file and their line numbers. A row that does not parse loses only its first line."""

import csv
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.formats.json_stream import BadItem, too_long
from explorer.limits import LIMITS

# The setting is the whole process's, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), LIMITS.line_length))


class Row(NamedTuple):
    line: int
    cells: list[str]


def rows(
    lines: Sequence[str], delimiter: str, start: int = 0, *, padded: bool = True
) -> Iterator[Row | BadItem]:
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
                yield too_long(start + 1) if longest > LIMITS.line_length else Row(start + 1, cells)
                start = first + reader.line_num
        except csv.Error:
            spare -= first + reader.line_num - start
            start += 1
            message = (
                "Skipped this line: a quoted cell is cut off or not closed. "
                'Close it, and write a quote inside a cell as "".'
            )
            yield too_long(start) if len(lines[start - 1]) > LIMITS.line_length else BadItem(start, message)
