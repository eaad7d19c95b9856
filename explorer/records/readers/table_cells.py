"""The keys of a record in a table's cells, as spreadsheets, data frames and our own export write them.

A cell that cannot be read as its column's type stays text, and the record reader reports it.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from explorer.inputs.cell_types import NULL_WORDS, json_in, number_in, structure

FORMULA = re.compile(r"\Z|['\t\r\n]|\s*[=+\-@＝＋－＠]")
"""Text that our export puts an apostrophe in front of."""
INNER_FORMULA = re.compile(r"""(?<=[;|\t\r\n])(?=[ '"]*[=+\-@＝＋－＠])""")
"""Where a formula would start, if a spreadsheet split on something else than commas. It gets one too."""
_INNER_GUARD = re.compile(f"{INNER_FORMULA.pattern}'")
GUARDED = "guarded_inside"
MASKED = "masked_values"
"""The column that says so. Without it, an apostrophe there belongs to the text."""
BOOLEANS = dict.fromkeys(("true", "wahr", "vrai", "verdadero", "vero", "waar"), True)
BOOLEANS |= dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), False)
"""As spreadsheets in several languages write them."""
_TRUTH = BOOLEANS | dict.fromkeys(("yes", "y", "t", "1"), True) | dict.fromkeys(("no", "n", "f", "0"), False)
_EXPONENT = re.compile(r"(-?\d)(?:[.,](\d{1,30}))?[eE]\+?(\d\d?)")
_DIGITS = re.compile(r"-?\d{1,30}", re.ASCII)
_JSON_SCALAR = re.compile(r"true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]\d\d)?", re.ASCII)


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def without_inner_guards(cell: str) -> str:
    return _INNER_GUARD.sub("", cell)


def value_of(key: str, cell: str) -> Any:
    """The value of a cell that is not empty, in the column of this key."""
    if (read := _READERS.get(key)) is None:
        return cell
    text = cell.strip()
    return None if text.lower() in NULL_WORDS else read(text)


def exported_value(cell: str) -> Any:
    """The value of a further key in our export, which writes anything but text as JSON."""
    value = json_in(cell) if _JSON_SCALAR.fullmatch(cell) else structure(cell)
    # Python would not have written the number 1.50, so that was text.
    return cell if type(value) is float and repr(value) != cell else value


def _list(text: str) -> Any:
    if text.startswith("['"):
        value = structure(f"{{'':{text}}}")
        return value.get("") if isinstance(value, dict) else text
    if text.startswith(("[", "{")):
        return structure(text)
    separator = next((mark for mark in "\n|;" if mark in text), ",")
    return [part.strip() for part in text.split(separator) if part.strip()]


def _number(text: str) -> int | float | None:
    """None unless it reads the same with either decimal mark, or with only one."""
    readings = {number_in(text, "."), number_in(text, ",")} - {None}
    number = readings.pop() if len(readings) == 1 else None
    return float(number) if isinstance(number, Decimal) else number


def _whole_number(text: str) -> int | str:
    if _DIGITS.fullmatch(text):
        return int(text)
    if (match := _EXPONENT.fullmatch(text)) and len(match[2] or "") == int(match[3]):
        return int(match[1] + (match[2] or ""))
    number = None if match else _number(text)
    if number is None or number % 1 or abs(number) > 2**53:
        # In quotes, since the record reader would take "1.000", or a seed rounded to "1.2E+15", for a number.
        return f"“{text}”"
    return int(number)


def _decimal(text: str) -> float | str:
    number = _number(text.removesuffix("%").strip())
    return text if number is None else number / (100 if text.endswith("%") else 1)


_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("answer_set", "evidence", "consumed_fields", "tags", "alternatives"), _list),
    **dict.fromkeys(("inputs", "links"), structure),
    **dict.fromkeys(("provider_fingerprint", "chain"), json_in),
    **dict.fromkeys(("provider_seed", "schema_version"), _whole_number),
    **dict.fromkeys(("timestamp", "valid_from", "valid_until", "state_hash", "origin"), str),
    "basis": str.lower,
    "deterministic": lambda text: _TRUTH.get(text.lower(), text),
    "confidence": _decimal,
}
TYPED_KEYS = frozenset(_READERS)
