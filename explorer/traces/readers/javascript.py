"""The calls of `tools.NAME(...)` that are written in a script. Nothing is run."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from explorer.inputs import printable
from explorer.inputs.values import parsed
from explorer.traces.messages import ToolCall

_TOKEN = re.compile(
    r"""
    (?P<comment> //[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?P<pattern> (?<=[(,=:]) [ ]? /(?![*/]) (?:\\.|[^/\\\n])++ /? )
    | (?P<string> "(?:\\.|[^"\\\n])*+"? | '(?:\\.|[^'\\\n])*+'? | `(?:\\.|[^`\\])*+`? )
    | (?P<number> -?\d[\w.]* )
    | (?P<name> [\w$]+ )
    | \S
    """,
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_AS_IN_JSON = frozenset([*"{}[]:,", "true", "false", "null"])

_Token = re.Match[str]


def calls_written_in(script: str) -> list[ToolCall]:
    """In their order. Arguments that are not spelled out are given as their source text."""
    tokens = [token for token in _TOKEN.finditer(script) if token.lastgroup != "comment"]
    words = [token[0] for token in tokens]
    opened = [
        at + 3
        for at in range(len(words) - 3)
        if words[at] == "tools" and words[at + 1] == "." and words[at + 3] == "(" and words[at - 1] != "."
    ]
    closed, constants = _closing(words), _constants(tokens)
    calls = []
    for start, following in zip(opened, [*opened[1:], len(words)], strict=False):
        name, end = words[start - 1], closed.get(start)
        if end is None or end > following:
            calls.append(ToolCall(None, name, None, is_computed=True))
        elif (value := _literal(tokens[start + 1 : end], constants)) is not None:
            calls.append(ToolCall(None, name, value))
        else:
            source = script[tokens[start].end() : tokens[end].start()]
            calls.append(ToolCall(None, name, source, is_computed=True))
    return calls


def _closing(words: Sequence[str]) -> dict[int, int]:
    closed, opened = {}, []
    for at, word in enumerate(words):
        if word == "(":
            opened.append(at)
        elif word == ")" and opened:
            closed[opened.pop()] = at
    return closed


def _constants(tokens: Sequence[_Token]) -> dict[str, str | None]:
    """The text of each `const name = "text";`. None for a name that is declared otherwise, or twice."""
    constants: dict[str, str | None] = {}
    for at in range(len(tokens) - 4):
        if tokens[at][0] in ("const", "let", "var"):
            name, equals, value, end = tokens[at + 1 : at + 5]
            is_plain = (tokens[at][0], equals[0], end[0]) == ("const", "=", ";") and name[0] not in constants
            constants[name[0]] = _string(value) if is_plain else None
    return constants


def _literal(tokens: Sequence[_Token], constants: dict[str, str | None]) -> Any:
    if not tokens:
        return {}
    if len(tokens) == 1:
        return _string(tokens[0]) or constants.get(tokens[0][0])
    parts = []
    for token, following in zip(tokens, [*(token[0] for token in tokens[1:]), ")"], strict=True):
        if token[0] == "," and following in ("}", "]", ")"):
            continue
        if token.lastgroup == "name" and following == ":":
            parts.append(json.dumps(token[0]))
        elif token[0] in _AS_IN_JSON or token.lastgroup == "number":
            parts.append(token[0])
        elif (said := constants.get(token[0], _string(token))) is not None:
            parts.append(json.dumps(said))
        else:
            return None
    value = parsed(written := " ".join(parts))
    return None if value is written else value


def _string(token: _Token) -> str | None:
    written = token[0]
    if token.lastgroup != "string" or len(written) < 2 or written[0] != written[-1]:
        return None
    if written[0] == "`" and "${" in _ESCAPE.sub("", written):
        return None
    said = _ESCAPE.sub(_unescaped, written[1:-1])
    with suppress(UnicodeError):
        # Two escapes may spell one character.
        said = said.encode("utf-16", "surrogatepass").decode("utf-16")
    return printable(said)


def _unescaped(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2] or escape[3]
    return chr(int(digits, 16)) if digits else _ESCAPED.get(escape[4], escape[4])
