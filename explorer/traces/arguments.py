"""The values in a call's arguments, and recorded JSON as a person reads it."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from explorer.inputs import printable
from explorer.inputs.values import parsed
from explorer.phrases import as_text

_PLAIN_KEY = re.compile(r"[^\s.\[\]\"]+")
_COLOURS = re.compile(r"(?:\x1b|\\x1b)\[[0-9;]*[mK]")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")


def leaves(arguments: Any) -> Iterator[tuple[str, Any]]:
    """Each value with its path, such as `flights[0].date`. A lone value without a name is `input`."""
    top = parsed(arguments)
    if type(top) not in (dict, list):
        if top not in (None, ""):
            yield "input", top
        return
    pending = [("", top)]
    while pending:
        path, value = pending.pop()
        if type(value) is dict:
            pending += [(_member(path, key), value[key]) for key in reversed(value)]
        elif type(value) is list:
            pending += [(f"{path}[{index}]", value[index]) for index in reversed(range(len(value)))]
        else:
            yield path, value


def _member(path: str, key: str) -> str:
    if key.isidentifier() or _PLAIN_KEY.fullmatch(key):
        return f"{path}.{key}" if path else key
    return f"{path}[{json.dumps(key, ensure_ascii=False)}]"


def readable(recorded: str) -> str:
    """Without a terminal's colours or JSON's escapes, at any depth: 東京, not \\u6771\\u4eac."""
    text = recorded
    if "\\" in recorded:
        value = parsed(recorded)
        text = _unescaped(value) if type(value) is str else _spelled(value, 0)
    return _COLOURS.sub("", text) if "\x1b" in text or "\\x1b" in text else text


def _unescaped(said: str) -> str:
    """For JSON that stands inside other text, or is cut off."""
    if "\\u" not in said:
        return said
    return printable(_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), said))


def _spelled(value: Any, depth: int) -> str:
    if type(value) is str and type(value := parsed(value)) is str:
        return f'"{_unescaped(value)}"'
    if depth > 40 or type(value) not in (dict, list):
        return as_text(value)
    if type(value) is list:
        return f"[{', '.join(_spelled(each, depth + 1) for each in value)}]"
    return "{" + ", ".join(f'"{key}": {_spelled(each, depth + 1)}' for key, each in value.items()) + "}"


def main_arguments(given: Mapping[str, Any]) -> str:
    """The few that tell one call of a tool from another: those at the top, and short ones before long."""
    ranked = sorted(given.items(), key=lambda each: (each[0].count("."), len(str(each[1])) > 40))
    told = [as_text(value) for _, value in ranked if value is not None and type(value) is not bool]
    return ", ".join(told[:3]) or ("(no arguments)" if not given else ", ".join(given))
