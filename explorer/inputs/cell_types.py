"""What the text of a table's cells stands for: a number, a date, a truth value, JSON, or itself.

A column is typed as a whole, and a cell that does not fit stays text, so "n/a" is never a number.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from explorer.times import DateOrder, date_orders, time_or_none
from .json_stream import Item, scan
from .values import parsed

DecimalMark = Literal[".", ","]
_SIGN, _MONEY = r"[-+\u2212]?", r"[$€£¥]"
_NUMBERS = {
    mark: re.compile(
        rf"({_SIGN})(?:{_MONEY}\s?)?({_SIGN})([1-9]\d{{0,2}}(?:[{other}'’ ]\d{{3}})+|\d{{0,18}})"
        rf"((?:\{mark}\d+)?(?:[eE][-+]?\d{{1,2}})?)(?:\s?{_MONEY})?",
        re.ASCII,
    )
    for mark, other in ((".", ","), (",", "."))
}
_CODE = re.compile(r"0\d+|\d{19,}|\d+[eE]\d+")
_DATE = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?\b|\d{4}-\d\d-\d\dT|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{4}\b"
)
_TRUTHS = {"true": True, "false": False}
NULL_WORDS = {"null", "none", "nan", "nat", "n/a", "#n/a", "na", "-", "\\n"}
"""How databases and data frames write a missing time or number, in lower case."""


def number_in(cell: str, mark: DecimalMark) -> int | float | None:
    if cell.isascii() and cell.isdecimal() and len(cell) < 19:
        return int(cell)
    match = _NUMBERS[mark].fullmatch(unicodedata.normalize("NFKC", cell)) if len(cell) < 40 else None
    if not match or not (match[3] or match[4][:1] == mark):
        return None
    sign = -1 if {match[1], match[2]} & {"-", "\u2212"} else 1
    whole = re.sub(r"\D", "", match[3]) or "0"
    return sign * (float(whole + match[4].replace(",", ".")) if match[4] or len(whole) > 18 else int(whole))


def decimal_marks(cells: Iterable[str]) -> tuple[set[DecimalMark], str | None]:
    """The marks that some cell can only be read with, and a cell that reads otherwise with each."""
    shown: set[DecimalMark] = set()
    doubtful = None
    for cell in cells:
        if ("." in cell or "," in cell) and (point := number_in(cell, ".")) != (
            comma := number_in(cell, ",")
        ):
            if point is None or comma is None:
                shown.add("," if point is None else ".")
            else:
                doubtful = doubtful or cell
    return shown, doubtful


def order_of_dates(cells: Iterable[str]) -> tuple[DateOrder, str] | None:
    """The order on which all dates that have only one agree, and such a date."""
    shown = {orders[0]: cell for cell in cells if len(orders := date_orders(cell)) == 1}
    return next(iter(shown.items())) if len(shown) == 1 else None


def typed(
    cells: Sequence[str | None], counts: Sequence[int], mark: DecimalMark, order: DateOrder | None
) -> Sequence[Any]:
    """Each distinct cell of a column, with how many rows have it. `mark` and `order` are the file's."""
    filled = [cell for cell in cells if cell]
    if all(cell.lower() in _TRUTHS for cell in filled):
        return [cell and _TRUTHS[cell.lower()] for cell in cells]
    if all(cell.startswith(("[", "{")) for cell in filled):
        return [cell and structure(cell) for cell in cells]
    if any(map(_CODE.fullmatch, filled)):
        return cells
    values: list[Any]
    if any(map(_DATE.match, filled[:50])):
        order = own[0] if (own := order_of_dates(filled)) else order
        if order is None and any(len(date_orders(cell)) == 2 for cell in filled):
            return cells
        values = [time_or_none(cell, order) if cell and _DATE.match(cell) else None for cell in cells]
    else:
        shown, _ = decimal_marks(filled)
        mark = shown.pop() if len(shown) == 1 else mark
        values = [number_in(cell, mark) if cell else None for cell in cells]
    fitting = sum(rows for rows, value in zip(counts, values, strict=True) if value is not None)
    if 2 * fitting < sum(rows for rows, cell in zip(counts, cells, strict=True) if cell):
        return cells
    return [cell if value is None else value for cell, value in zip(cells, values, strict=True)]


def structure(text: str) -> Any:
    """The list or object that a cell spells out as JSON or as Python prints it. Anything else as it is."""
    if not text.startswith(("[", "{")):
        return text
    value = json_in(text)
    return parsed(text) if value is text and text.startswith(("{'", "[{'")) else value


def json_in(text: str) -> Any:
    # Read as a member of an object, so that a list stays whole and the limit on nesting holds.
    items = scan(f'{{"":{text}}}')
    item = next(items)
    whole = isinstance(item, Item) and len(item.text) == len(text) + 5 and len(item.value) == 1
    return item.value[""] if isinstance(item, Item) and whole else text


def plain_spelling(cell: str) -> str:
    """The same for cells that differ only by a slip in typing."""
    return unicodedata.normalize("NFKC", cell).casefold().strip().rstrip(".")
