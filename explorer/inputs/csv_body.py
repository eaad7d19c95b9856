"""The rows below the header of a CSV file, a column at a time."""

import re
from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.model import Problem
from explorer.statements import stated
from .cell_types import NOTE
from .csv_rows import CsvRow, Header, lines_of_table, rows
from .files import InputFile
from .json_stream import BadItem
from .stray_quotes import QuoteJudge, Reading, may_be_rows
from .text import decode


class CsvBody(NamedTuple):
    columns: list[Any]
    lines: np.ndarray
    short_rows: dict[int, int]
    problems: list[Problem]
    stray_quotes: Sequence[range] = ()
    """The lines that each such quote, or pair of them, has spoilt."""


def even_rows(file: InputFile, header: Header, *, trusts_quotes: bool = False) -> CsvBody | None:
    """Arrow's reader, for a file whose rows are all as long as its header and whose quotes all close."""
    from pyarrow import csv

    delimiter = header.delimiter
    start = header.line + sum(cell.count("\n") for cell in header.cells)
    *_, body = decode(file.data).split("\n", start)
    names = [str(place) for place in range(len(header.cells))]
    is_quoted = '"' in body
    if is_quoted and (body.count('"') % 2 or f'{delimiter} "' in body):
        return None
    # In Arrow's own memory, which its threads can free while Python exits.
    copy = pa.BufferOutputStream()
    copy.write(body.encode())
    try:
        table = csv.read_csv(
            pa.BufferReader(copy.getvalue()),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=is_quoted, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    lines = np.arange(start + 1, start + 1 + len(table))
    if is_quoted and body.count("\n") + (not body.endswith("\n")) != len(table):
        inside = np.sum([pc.count_substring(column, "\n").to_numpy() for column in table.columns], axis=0)
        lines += np.cumsum(inside) - inside
        if not trusts_quotes and _may_hide_rows(body, header, lines - start - 1, inside):
            return None
    return CsvBody(table.columns, lines, {}, [])


def _may_hide_rows(body: str, header: Header, starts: np.ndarray, line_breaks: np.ndarray) -> bool:
    """Arrow takes the rows between two stray quotes for one cell."""
    border = re.escape(f"{header.delimiter}\n")
    if not re.fullmatch(rf'(?:[^"]*+(?<![^{border}])"(?:[^"]++|"")*+"(?![^{border}]))*+[^"]*+', body):
        return True
    lines = body.split("\n")
    spans = (lines[starts[row] : starts[row] + line_breaks[row] + 1] for row in np.flatnonzero(line_breaks))
    return any(may_be_rows(span, header.delimiter, len(header.cells)) for span in spans)


def any_rows(
    file: InputFile, header: Header, is_verbatim: bool, unquoted: frozenset[int] = frozenset()
) -> CsvBody:
    lines = lines_of_table(file.data)
    width = len(header.cells)
    needed = max(place for place, cell in enumerate(header.cells, 1) if cell.strip())
    unfinished_line = None if lines[-1].endswith(("\n", "\r")) else len(lines)
    kept, problems = [], []
    listed = list(rows(lines, header.delimiter, header.line - 1, padded=not is_verbatim, unquoted=unquoted))[
        1:
    ]
    for row in listed:
        if not isinstance(row, CsvRow):
            problems.append(Problem(file.name, row.line, row.message))
        elif not "".join(row.cells).strip("\x1a \t"):
            continue
        elif "".join(row.cells[width:]).strip():
            message = stated(
                "table_row_too_long", cells=len(row.cells), headings=width, delimiter=header.delimiter
            )
            problems.append(Problem(file.name, row.line, message))
        elif row.line == unfinished_line and len(row.cells) < needed and not NOTE.match(row.cells[0]):
            problems.append(
                Problem(file.name, row.line, stated("table_cut_off", cells=len(row.cells), headings=width))
            )
        else:
            kept.append(row)
    spans = {} if is_verbatim else _quoted_spans(lines, listed, header, unfinished_line)
    for span in (span for span, reading in spans.items() if reading == "unknown"):
        message = stated("table_quotes_doubtful", first=span[0], last=span[-1])
        problems.append(Problem(file.name, span[0], message))
    columns = islice(zip_longest([""] * width, *(row.cells for row in kept), fillvalue=""), width)
    return CsvBody(
        [pa.array(column[1:], pa.string()) for column in columns],
        np.array([row.line for row in kept], int),
        {row.line: len(row.cells) for row in kept if len(row.cells) < needed},
        problems,
        [span for span, reading in spans.items() if reading == "rows"],
    )


def _quoted_spans(
    lines: Sequence[str], listed: Sequence[CsvRow | BadItem], header: Header, unfinished_line: int | None
) -> dict[range, Reading]:
    """How to read the lines of each row that has several, or whose quote does not close."""
    spans, clean = [], []
    for row, end in zip(listed, [*(row.line for row in listed[1:]), len(lines) + 1], strict=False):
        if isinstance(row, CsvRow) and end == row.line + 1:
            clean.append(row.cells)
        elif row.line != unfinished_line and (
            isinstance(row, CsvRow) or row.message.code == "table_quote_open"
        ):
            spans.append(range(row.line, end))
    judge = QuoteJudge(clean, header.delimiter, len(header.cells))
    return {span: judge.reading_of(lines[span.start - 1 : span.stop - 1]) for span in spans}
