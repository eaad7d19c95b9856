"""Facts as a code and values, and their wording.

Every problem, finding and caveat is a `Statement`. A report stores its code and values, and never its words,
so a later release may word it better and still compare it. A code keeps its meaning once it is released.

The wording is in `wording/*.toml`, by code. It is written as for `str.format`, with these further forms:

    {number:count line}             1 line, 2,500 lines
    {number:count entry|entries}    1 entry, 2 entries
    {number:noun line}              line, lines
    {names:list}                    a, b, c, d, e, f and 4 more
    {names:list 3}                  a, b, c and 7 more
    {names:and}                     a and b
    {sentences:join}                each of a list, with a space between
"""

import tomllib
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any

import msgspec

from explorer.phrases import count, listing


class Statement(str):
    """A code and its values. It is also the text that words them, so it can be printed and searched."""

    __slots__ = ("code", "values")
    code: str
    values: dict[str, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return _worded, (self.code, self.values)


NotDone = list[Statement]
"""What a result did not run, check or cover. Whoever shows the result says these too."""


def stated(code: str, /, **values: Any) -> Statement:
    """A value is text, a number, a further statement, an error, or a list. Clip text from a file first."""
    return _worded(code, {name: _cause(value) for name, value in values.items()})


def joined(*parts: Statement | None) -> Statement:
    """One after the other, without those that are None."""
    given = [part for part in parts if part]
    return given[0] if len(given) == 1 else stated("sentences", parts=given)


def _cause(value: Any) -> Any:
    if not isinstance(value, Exception):
        return value
    is_stated = len(value.args) == 1 and isinstance(value.args[0], Statement)
    return value.args[0] if is_stated else str(value)


@cache
def catalogue() -> dict[str, str]:
    wording: dict[str, str] = {}
    for file in files(__package__).joinpath("wording").iterdir():
        wording |= tomllib.loads(file.read_text(encoding="utf-8"))
    return wording


@cache
def _pieces(code: str) -> list[tuple[str, str | None, str | None, str | None]]:
    return list(Formatter().parse(catalogue()[code]))


def _worded(code: str, values: dict[str, Any]) -> Statement:
    words = []
    for text, name, form, conversion in _pieces(code):
        words.append(text)
        if name:
            words.append(_formatted(repr(values[name]) if conversion else values[name], form or ""))
    return _statement("".join(words), code, values)


def _statement(text: str, code: str, values: dict[str, Any]) -> Statement:
    statement = Statement(text)
    statement.code = code
    statement.values = values
    return statement


def _formatted(value: Any, form: str) -> str:
    name, _, detail = form.partition(" ")
    if name == "count":
        return count(value, *detail.split("|"))
    if name == "noun":
        return count(value, *detail.split("|")).partition(" ")[2]
    if name == "list":
        return listing(value, int(detail or 6))
    if name == "and":
        return " and ".join(value)
    if name == "join":
        return " ".join(value)
    return format(value, form)


def as_fact(value: object) -> object:
    """The `enc_hook` of whatever is stored."""
    if isinstance(value, Statement):
        return {"statement": value.code, "values": value.values}
    raise NotImplementedError(f"{type(value).__name__} cannot be stored")


def as_words(value: object) -> object:
    """The `enc_hook` of whatever is shown."""
    if isinstance(value, Statement):
        return str(value)
    raise NotImplementedError(f"{type(value).__name__} cannot be shown")


class StoredStatement(msgspec.Struct, forbid_unknown_fields=True):
    statement: str
    values: dict[str, Any]


def from_fact(kind: type, stored: object) -> Statement:
    """The `dec_hook` of whatever is stored. An earlier release stored words, which are quoted as they are."""
    if isinstance(stored, str):
        return stated("quoted", text=stored)
    fact = msgspec.convert(stored, StoredStatement)
    values = {name: _restored(value) for name, value in fact.values.items()}
    try:
        return _worded(fact.statement, values)
    except (KeyError, TypeError, ValueError, OverflowError):
        # A release that had another code, or other values for it, stored it.
        return _statement(f"{fact.statement}: {values}", fact.statement, values)


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_restored, value))
    is_fact = isinstance(value, dict) and value.keys() == {"statement", "values"}
    return from_fact(Statement, value) if is_fact else value
