"""What the text of a table's cells stands for: a number, a date, a truth value, JSON, or itself."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Literal

from explorer.phrases import as_text
from explorer.times import DateOrder, date_orders
from .json_stream import Item, scan
from .values import parsed

DecimalMark = Literal[".", ","]
_SIGN, _MONEY = "[-+\u2212]?", "[$€£¥]"
NUMBERS = {
    mark: re.compile(
        rf"({_SIGN})(?:{_MONEY}\s?)?({_SIGN})"
        rf"((?:[1-9]\d{{0,2}}(?:[{other}'’ ]\d{{3}})+|\d+)(?:\{mark}\d+)?|\{mark}\d+)"
        rf"([eE][-+]?\d{{1,2}})?(?:\s?{_MONEY})?",
        re.ASCII,
    )
    for mark, other in ((".", ","), (",", "."))
}
"""By the decimal mark. Arrow matches these patterns too, and the next two."""
UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula that has no stored value."""
ERROR = re.compile(
    r"#(?:N/A|NV|NAME\?|GETTING_DATA|(?:DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN"
    r"|PYTHON|ERROR|WERT|BEZUG|ZAHL|VALEUR|UNCALCULATED)!)|Err:\d{3}"
)
NOTE = re.compile(
    r"[*†‡©]|[\[(]\d\d?[\])] |(?i:(?:foot)?notes?|sources?|n\.?b\.?|quelle|hinweis|anmerkung)(?: \d+)? ?:"
    r"|(?i:generated|exported|printed|prepared|last updated)(?::| on| by| at)"
)
"""How a footnote starts."""
LONGEST_NUMBER = 200
NULL_WORDS = {"null", "none", "nan", "nat", "n/a", "#n/a", "na", "-", "\\n"}
"""How databases and data frames write a missing time or number, in lower case."""


def cell_text(cell: Any) -> str:
    """The same for a cell of a workbook or of Parquet as for that cell saved as CSV."""
    if type(cell) is str:
        return cell.strip()
    if cell is None or cell != cell:
        return ""
    if type(cell) is float:
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else f"{cell:.15g}"
    if isinstance(cell, datetime):
        return cell.date().isoformat() if cell.time() == time() and not cell.utcoffset() else cell.isoformat()
    if isinstance(cell, date | time):
        return cell.isoformat()
    return as_text(cell) if type(cell) in (bool, list, dict) else str(cell)


def number_in(cell: str, mark: DecimalMark) -> int | float | Decimal | None:
    if cell.isascii() and cell.isdecimal() and len(cell) <= LONGEST_NUMBER:
        return int(cell)
    match = (
        NUMBERS[mark].fullmatch(unicodedata.normalize("NFKC", cell)) if len(cell) <= LONGEST_NUMBER else None
    )
    if not match:
        return None
    sign = "-" if {match[1], match[2]} & {"-", "\u2212"} else ""
    digits = re.sub(rf"[^\d{mark}]", "", match[3]).replace(",", ".")
    written = sign + digits + (match[4] or "")
    if digits.isdecimal() and not match[4]:
        return int(written)
    return float(written) if len(digits) < 16 else narrowed(Decimal(written))


def narrowed(number: Decimal) -> int | float | Decimal:
    """A Decimal only where a float would lose digits."""
    if Decimal(repr(float(number))) == number and abs(number) < 2**53:
        return float(number)
    if number == int(number):
        return int(number)
    return Decimal(format(number, "f").rstrip("0"))


def order_of_dates(cells: Iterable[str]) -> tuple[DateOrder, str] | None:
    """The order on which all dates that have only one agree, and such a date."""
    shown = {orders[0]: cell for cell in cells if len(orders := date_orders(cell)) == 1}
    return next(iter(shown.items())) if len(shown) == 1 else None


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
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".") or cell
