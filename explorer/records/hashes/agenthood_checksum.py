"""agenthood's checksum, byte for byte: JavaScript's way of reading and writing JSON."""

import hashlib
import json
import math
import re
from decimal import Decimal
from typing import Any, NoReturn

from explorer.statements import stated

TOMBSTONE_KEYS = frozenset({"invalidated", "invalidatedAt", "invalidatedBy", "invalidatedReason"})
_UNHASHED = TOMBSTONE_KEYS | {"checksum", "sequenceId", "previousChecksum", "__proto__"}
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Punctuation(str):
    """Text that is written as it is."""


def _refuse(word: str) -> NoReturn:
    raise ValueError(stated("agenthood_not_json", word=word))


def parse(text: str) -> Any:
    """As `JSON.parse`: every number is a float, and a byte-order mark, NaN or Infinity is a ValueError."""
    try:
        return json.loads(text, parse_int=float, parse_constant=_refuse)
    except RecursionError:
        raise ValueError(stated("agenthood_too_deep")) from None


def code_units(text: str) -> bytes:
    """The text as JavaScript sorts, measures and cuts it, at two bytes a unit."""
    return text.encode("utf-16-be", "surrogatepass")


def checksum(entry: dict[str, Any], previous: str) -> str:
    return hashlib.sha256(f"{hashed_text(entry)}\n{previous}".encode(errors="replace")).hexdigest()


def hashed_text(entry: dict[str, Any]) -> str:
    """`JSON.stringify(entry, keys)`: at every depth, only keys that the top level has are written."""
    rank = {key: place for place, key in enumerate(sorted(entry.keys() - _UNHASHED, key=code_units))}
    written: list[str] = []
    pending: list[Any] = [entry]
    while pending:
        value = pending.pop()
        if isinstance(value, _Punctuation):
            written.append(value)
        elif isinstance(value, dict | list):
            if isinstance(value, dict):
                keys = sorted(filter(rank.__contains__, value), key=rank.__getitem__)
                brackets, members = "{}", [(f"{_string(key)}:", value[key]) for key in keys]
            else:
                brackets, members = "[]", [("", member) for member in value]
            written.append(brackets[0])
            pending.append(_Punctuation(brackets[1]))
            for place, (prefix, member) in reversed(list(enumerate(members))):
                pending += [member, _Punctuation(f",{prefix}" if place else prefix)]
        elif isinstance(value, str):
            written.append(_string(value))
        else:
            written.append(number_text(value) if isinstance(value, float) else json.dumps(value))
    return "".join(written)


def _string(text: str) -> str:
    return _SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", json.dumps(text, ensure_ascii=False))


def number_text(number: float) -> str:
    if not math.isfinite(number):
        return "null"
    if number == 0:
        return "0"
    if 1e-6 <= abs(number) < 1e21:
        return format(Decimal(repr(number)), "f").removesuffix(".0")
    digits, _, exponent = repr(number).partition("e")
    return f"{digits}e{int(exponent):+}"
