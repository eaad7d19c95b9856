"""The values in a table's cells, as spreadsheets, data frames and our own export write them.

A cell that cannot be read as its column's type stays text, and the record reader reports it.
"""

import re
from collections.abc import Callable
from typing import Any

from explorer.inputs import Item, scan
from explorer.inputs.values import parsed

FORMULA = re.compile(r"\Z|['\t\r\n]|\s*[=+\-@＝＋－＠]")
"""Text that our export puts an apostrophe in front of."""
INNER_FORMULA = re.compile(r"""(?<=[;|\t\r\n])(?=[ '"]*[=+\-@＝＋－＠])""")
"""Where a formula would start, if a spreadsheet split on something else than commas. It gets one too."""
_INNER_GUARD = re.compile(f"{INNER_FORMULA.pattern}'")
GUARDED = "guarded_inside"
"""The column that says so. Without it, an apostrophe there belongs to the text."""
_NOTHING = {"null", "none", "nan", "nat", "n/a", "#n/a", "na", "-", "\\n"}
BOOLEANS = dict.fromkeys(("true", "wahr", "vrai", "verdadero", "vero", "waar"), True)
BOOLEANS |= dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), False)
"""As spreadsheets in several languages write them."""
_TRUTH = BOOLEANS | dict.fromkeys(("yes", "y", "t", "1"), True) | dict.fromkeys(("no", "n", "f", "0"), False)
# Three digits after the mark may be thousands, so 1.000 and 1,000 match neither.
_WHOLE = re.compile(r"([+-]?\d{1,30})(?:[.,]00?)?")
_SPACED = re.compile(r"\d{1,3}(?:\s\d{3})+")
_EXPONENT = re.compile(r"(-?\d)(?:[.,](\d{1,30}))?[eE]\+?(\d\d?)")
_DECIMAL = re.compile(r"(?![+-]?[1-9]\d{0,2},\d{3}$)([+-]?\d{0,30}[.,]?\d{1,30}(?:[eE][+-]?\d\d?)?)\s?(%?)")


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def without_inner_guards(cell: str) -> str:
    return _INNER_GUARD.sub("", cell)


def value_of(key: str, cell: str) -> Any:
    """The value of a cell that is not empty, in the column of this key."""
    if (read := _READERS.get(key)) is None:
        return unguarded(cell)
    text = unguarded(cell).strip()
    return None if text.lower() in _NOTHING else read(text)


def structure(text: str) -> Any:
    """The list or object that a cell spells out as JSON or as Python prints it. Anything else as it is."""
    if not text.startswith(("[", "{")):
        return text
    value = _json(text)
    return parsed(text) if value is text and text.startswith(("{'", "[{'")) else value


def _json(text: str) -> Any:
    # Read as a member of an object, so that a list stays whole and the limit on nesting holds.
    items = scan(f'{{"":{text}}}')
    item = next(items)
    whole = isinstance(item, Item) and len(item.text) == len(text) + 5 and len(item.value) == 1
    return item.value[""] if isinstance(item, Item) and whole else text


def _list(text: str) -> Any:
    if text.startswith("['"):
        value = structure(f"{{'':{text}}}")
        return value.get("") if isinstance(value, dict) else text
    if text.startswith(("[", "{")):
        return structure(text)
    separator = next((mark for mark in "\n|;" if mark in text), ",")
    return [part.strip() for part in text.split(separator) if part.strip()]


def _whole_number(text: str) -> int | str:
    if (match := _EXPONENT.fullmatch(text)) and len(match[2] or "") == int(match[3]):
        return int(match[1] + (match[2] or ""))
    match = _WHOLE.fullmatch("".join(text.split()) if _SPACED.fullmatch(text) else text)
    # The record reader would take "1.000" or a seed that was rounded to "1.2E+15" for a number.
    return int(match[1]) if match else f"“{text}”"


def _decimal(text: str) -> float | str:
    if not (match := _DECIMAL.fullmatch(text)):
        return text
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1)


_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("answer_set", "evidence", "consumed_fields", "tags", "alternatives"), _list),
    **dict.fromkeys(("inputs", "links"), structure),
    **dict.fromkeys(("provider_fingerprint", "chain"), _json),
    **dict.fromkeys(("provider_seed", "schema_version"), _whole_number),
    **dict.fromkeys(("timestamp", "valid_from", "valid_until", "state_hash"), str),
    **dict.fromkeys(("origin", "basis"), str.lower),
    "deterministic": lambda text: _TRUTH.get(text.lower(), text),
    "confidence": _decimal,
}
TYPED_KEYS = frozenset(_READERS)
