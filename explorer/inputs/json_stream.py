"""JSON values and their line numbers, from JSON Lines, an array or values printed one after another.

A value that does not parse becomes a `BadItem`, and reading goes on with the next one.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache  # noqa: TID251
from typing import Any, NamedTuple

import msgspec

from explorer.limits import LIMITS, MB
from explorer.statements import Statement, stated
from .text import printable


class Item(NamedTuple):
    line: int
    value: Any
    text: str

    @property
    def exact_value(self) -> Any:
        """The scanner replaces half an emoji for display, and two different halves must not hash alike."""
        return json.loads(self.text) if "\\ud" in self.text or "\\uD" in self.text else self.value


class BadItem(NamedTuple):
    line: int
    message: Statement


_decode_line = msgspec.json.Decoder().decode
_decode_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_list = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_prefix = json.JSONDecoder().raw_decode
# Files joined with `cat` have byte-order marks between values, and DOS tools end with Ctrl-Z.
_GAP = re.compile(r"[\s,\ufeff\x1a]*")
_ARRAY_START = re.compile(r"\[\s*[{\]]")
_INDENTED_KEY = re.compile(r'\n\s*"')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def scan(text: str, line: int = 1) -> Iterator[Item | BadItem]:
    """Every top-level value in order. Top-level arrays of objects give their elements."""
    start = position = 0
    while len(text) - position > LIMITS.line_length:
        if (end := text.rfind("\n", position, position + LIMITS.line_length + 1)) >= 0:
            position = end + 1
            continue
        yield from _values(text[start:position], line)
        line += text.count("\n", start, position)
        yield too_long(line)
        start = position = _line_end(text, position)
    yield from _values(text[start:], line)


def _values(text: str, line: int) -> Iterator[Item | BadItem]:
    position = open_arrays = 0
    while position < len(text):
        if text[position] == "{" and (position == 0 or text[position - 1] == "\n"):
            end = _line_end(text, position)
            if item := _whole_line(text[position:end], line):
                yield item
                position, line = end + 1, line + 1
                continue
        start = position
        position = _GAP.match(text, position).end()  # type: ignore[union-attr]
        if position > start:
            pass
        elif _ARRAY_START.match(text, position):
            position, open_arrays = position + 1, open_arrays + 1
        elif open_arrays and text[position] == "]":
            position, open_arrays = position + 1, open_arrays - 1
        else:
            found, position = _next_value(text, position, line)
            yield found
        line += text.count("\n", start, position)
    if open_arrays:
        last = line - text.endswith("\n")
        yield BadItem(last, stated("json_array_not_closed"))


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def _whole_line(piece: str, line: int) -> Item | BadItem | None:
    """The fast path: a line that is exactly one object."""
    try:
        return _within_limits(Item(line, _decode_line(piece), piece))
    except (msgspec.DecodeError, RecursionError):
        return None


def _next_value(text: str, position: int, line: int) -> tuple[Item | BadItem, int]:
    """The value at `position` and the position after it, or the error and where to go on."""
    # A JSONDecodeError counts the lines before it, so parsing in windows keeps many errors linear.
    size = 2048
    while True:
        window = text[position : position + size]
        complete = position + size >= len(text)
        try:
            value, length = _decode_prefix(window)
        except json.JSONDecodeError as error:
            if complete or window.find("\n", error.pos) >= 0:
                return _syntax_error(text, position, line, error)
        except RecursionError:
            # Many lines that each end in the middle of a value look like one deep value.
            first = window.partition("\n")[0]
            if first.strip() != "{" and first != window and not _INDENTED_KEY.match(window, len(first)):
                return _next_value(first, 0, line)[0], position + len(first)
            return _too_deep(line), _resume(text, position)
        except ValueError:
            return BadItem(line, stated("json_number_too_long")), _resume(text, position)
        else:
            if complete or length < len(window):
                item = _within_limits(Item(line, value, window[:length]))
                if isinstance(item, Item) and _SURROGATE_ESCAPE.search(item.text):
                    item = item._replace(value=json.loads(printable(json.dumps(value, ensure_ascii=False))))
                # "2026-03-02 started" begins with a number, and is one bad line rather than several values.
                return item, position + length if isinstance(value, dict) else _after(text, position + length)
        size *= 8


def _after(text: str, position: int) -> int:
    return position if text[position : position + 1] in ",]" else _line_end(text, position)


# The bad lines of a file mostly fail alike, and a statement for each would take many times the file's size.
# These hold nothing of the file, so keeping them keeps no case alive.
_shared = lru_cache(maxsize=256)(stated)


def _syntax_error(text: str, position: int, line: int, error: json.JSONDecodeError) -> tuple[BadItem, int]:
    resume = _resume(text, position)
    spans_lines = resume > _line_end(text, position)
    if position + error.pos >= resume or error.msg.startswith(("Unterminated", "Invalid control")):
        cause = _shared("json_cut_off")
    else:
        indent = position - text.rfind("\n", 0, position) - 1 if error.lineno == 1 else 0
        said = error.msg[0].lower() + error.msg[1:]
        cause = _shared("json_error_at", error=said, column=error.colno + indent)
    if spans_lines:
        part = stated("json_value_from", line=line)
    elif text[text.rfind("\n", 0, position) + 1 : position].strip():
        part = _shared("json_rest_of_line")
    else:
        part = _shared("json_whole_line")
    at = line + text.count("\n", position, min(position + error.pos, resume))
    return BadItem(at, _shared("json_invalid", cause=cause, part=part)), resume


def _resume(text: str, position: int) -> int:
    """Where the bad value at `position` ends: with its line, or with its indented block."""
    end = _line_end(text, position)
    if not _INDENTED_KEY.match(text, end):
        return end
    indent = min(position - text.rfind("\n", 0, position) - 1, 64)
    outdent = re.compile(rf"\n[ \t]{{0,{indent}}}(?:\}}|(?=\{{))").search(text, end)
    return outdent.end() if outdent else len(text)


def _within_limits(item: Item) -> Item | BadItem:
    if len(item.text) < 2 * LIMITS.nesting or item.text.count("{") + item.text.count("[") <= LIMITS.nesting:
        return item
    level = [item.value] if isinstance(item.value, dict | list) else []
    for _ in range(LIMITS.nesting):
        children = (value.values() if isinstance(value, dict) else value for value in level)
        level = [child for values in children for child in values if isinstance(child, dict | list)]
        if not level:
            return item
    return _too_deep(item.line)


def too_long(line: int) -> BadItem:
    return BadItem(line, stated("input_line_too_long", megabytes=LIMITS.line_length // MB))


def _too_deep(line: int) -> BadItem:
    return BadItem(line, stated("json_too_deep", levels=LIMITS.nesting))


def members(item: Item, key: str) -> Iterator[Item]:
    """The elements of the list `item.value[key]`."""
    try:
        listed = _decode_object(item.text)[key]
        texts = [bytes(raw).decode() for raw in _decode_list(listed)]
    except (msgspec.DecodeError, KeyError):
        # NaN or half an emoji, which only the lenient parser reads. The object's line has to do.
        yield from (
            Item(item.line, value, json.dumps(value, ensure_ascii=False)) for value in item.value[key]
        )
        return
    position = item.text.find(bytes(listed).decode())
    line = item.line + item.text.count("\n", 0, position)
    for value, text in zip(item.value[key], texts, strict=True):
        start = item.text.find(text, position)
        line += item.text.count("\n", position, start)
        yield Item(line, value, text)
        line, position = line + text.count("\n"), start + len(text)
