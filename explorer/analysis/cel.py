"""One CEL expression, and the fields that it names, so that no other has to be built.

The library runs it. It does not expose its syntax tree, so the names are read off the tokens.
"""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from explorer.errors import ArgumentError
from explorer.phrases import clip
from explorer.statements import Statement, stated

DECISION = (
    *("id", "graph", "type", "question", "choice", "agent", "time", "outcome"),
    *("inputs", "arguments", "result", "last_user_message"),
)
RUN = ("graph", "request", "success", "decisions", "messages")
_TOKEN = re.compile(
    r"""//[^\n]*|[rR][bB]?(?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"\n]*"|'[^'\n]*')"""
    r"""|"{3}(?:\\.|.)*?"{3}|'{3}(?:\\.|.)*?'{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    r"|\d[\w.]*|\w+|&&|\|\||\.\??|\S",
    re.DOTALL,
)
_FAULT = re.compile(r"ERROR: <input>:(\d+):(\d+): ([^\n]*)")
_MIXED = re.compile(r"no matching overload .* applied to '\((?:u?int|double), (?:u?int|double)\)'")
_ON_COLLECTIONS = ("exists", "exists_one", "all", "map", "filter")
_OPENS, _CLOSES = "([{", ")]}"


class Fault(NamedTuple):
    """Why an expression has no value."""

    reason: Statement


class Token(NamedTuple):
    text: str
    start: int
    end: int


def tokens_of(source: str) -> list[Token]:
    return [Token(m[0], m.start(), m.end()) for m in _TOKEN.finditer(source) if not m[0].startswith("//")]


def depths(tokens: Sequence[Token]) -> list[int]:
    """How many brackets are open after each."""
    found, depth = [], 0
    for token in tokens:
        depth += (token.text in _OPENS) - (token.text in _CLOSES)
        found.append(depth)
    return found


@cache
def _environment(variables: tuple[str, ...]) -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_math, ext_optional, ext_strings

    extensions = [ext_strings.ExtStrings(), ext_math.ExtMath(), ext_optional.ExtOptional()]
    return cel.NewEnv(variables=dict.fromkeys(map(key_of, variables), cel.Type.DYN), extensions=extensions)


def key_of(name: str) -> str:
    """`type` is a name of CEL's own. The stand-in is as long, so that an error's column stays right."""
    return "typ_" if name == "type" else name


class Expression:
    def __init__(self, source: str, variables: Sequence[str], place: str) -> None:
        self.source, self.tokens = source, tokens_of(source)
        words = ["", *(token.text for token in self.tokens), "", "", ""]
        self.paths: dict[tuple[str, str], None] = {}
        """`("field", "choice")`, or `("inputs", "amount")` where only some keys of an object are named."""
        self.selected = {word.strip("\"'") for before, word in pairwise(words) if before in (".", ".?", "[")}
        self.wants_json = False
        """Whether it treats a `result` as an object or a list, and not as text."""
        runnable = source
        for at, word in enumerate(words[1:-3], 1):
            dot, key, after = words[at + 1 : at + 4]
            if word == "result":
                is_selected = dot in (".", ".?") and (after != "(" or key in _ON_COLLECTIONS)
                self.wants_json |= is_selected or dot == "[" or words[at - 1] == "in"
            if word not in variables or words[at - 1] in (".", ".?") or dot == "(":
                continue
            token = self.tokens[at - 1]
            runnable = runnable[: token.start] + key_of(word) + runnable[token.end :]
            if word in ("inputs", "arguments") and dot in (".", ".?") and after != "(":
                self.paths[word, key] = None
            elif (
                word in ("inputs", "arguments")
                and dot == "["
                and after == "]"
                and re.fullmatch(r"""(["'])[^\\"']*\1""", key)
            ):
                self.paths[word, key[1:-1]] = None
            else:
                self.paths["field", word] = None
        self.paths = {path: None for path in self.paths if ("field", path[0]) not in self.paths}
        self._evaluate = _compiled(runnable, tuple(variables), place).eval

    def names(self, field: str) -> bool:
        return ("field", field) in self.paths

    def holds(self, data: Mapping[str, Any]) -> bool | Fault:
        """`data` is by `key_of`, and made of what `for_cel` gives."""
        try:
            result = self._evaluate(data=data)
        except RuntimeError as error:
            is_too_long = "budget" in str(error)
            return Fault(stated("too_many_items" if is_too_long else "quoted", text=clip(str(error), 200)))
        value = result.value()
        return value if type(value) is bool else Fault(_reason(str(result.type()), value))


def _compiled(source: str, variables: tuple[str, ...], place: str) -> Any:
    environment = _environment(variables)
    try:
        program = environment.compile(source)
    except RuntimeError as error:
        faults = _FAULT.findall(str(error))
        if faults and all(_MIXED.search(message) for _, _, message in faults):
            # Whole and decimal numbers do compare. Only the type checker does not know it.
            return environment.compile(source, disable_check=True)
        line, column, message = next(
            (f for f in faults if not _MIXED.search(f[2])), ("1", "1", clip(str(error), 200))
        )
        at = f"line {line}, column {column}" if "\n" in source.strip() else f"column {column}"
        message = message.removesuffix(" (in container '')").replace("typ_", "type")
        known = f' The names are {", ".join(variables)}, and a column is inputs.NAME or inputs["A name"].' * (
            "undeclared" in message
        )
        raise ArgumentError(f"{place}, {at}: {message}.{known} Correct the expression.") from None
    if str(program.return_type()) not in ("BOOL", "DYN"):
        raise ArgumentError(
            f"{place}: it gives a {str(program.return_type()).lower()}, not true or false. Compare it with "
            "something."
        )
    return program


def _reason(kind: str, value: object) -> Statement:
    told = str(value)
    if kind != "ERROR":
        return stated("no_truth_value", value=clip(told, 40))
    if missing := re.search(r'Key not found in map : "?(.*?)"?$', told):
        return stated("name_not_there", name=missing[1])
    if misfit := re.search(r"No matching overloads found : _?([^(]+?)_?\((.*)\)", told):
        types = misfit[2].replace("64", "").replace("_type", "").split(", ")
        code = "numbers_misfit" if set(types) == {"int", "double"} else "types_misfit"
        return stated(code, operator=misfit[1], types=" and ".join(types))
    return stated("quoted", text=clip(told.partition(": ")[2] or told, 200))


def for_cel(value: Any) -> Any:
    kind = type(value)
    if kind is str or kind is float or kind is bool or value is None:
        return value
    if kind is int:
        return value if -(2**63) <= value < 2**63 else float(min(max(value, -(10**308)), 10**308))
    if isinstance(value, datetime):
        from google.protobuf.timestamp_pb2 import Timestamp

        stamp = Timestamp()
        stamp.FromDatetime(value)
        return stamp
    if isinstance(value, Mapping):
        return {str(key): for_cel(each) for key, each in value.items()}
    return list(map(for_cel, value)) if isinstance(value, list | tuple) else str(value)


def written_name(holder: str, key: str) -> str:
    """As a rule names an input or an argument."""
    return (
        f"{holder}.{key}"
        if key.isascii() and key.isidentifier()
        else f"{holder}[{json.dumps(key, ensure_ascii=False)}]"
    )
