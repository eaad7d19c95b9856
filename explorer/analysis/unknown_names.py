"""The names in an expression that no decision has."""

from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz, process, utils

from explorer.statements import Statement, stated
from .cel.expression import Expression
from .cel.names import FIELDS, Path, written_name
from .fields import Fields

_MISTYPED = 80
"""How alike two names are, from 0 to 100, where one is taken for a slip."""


class UnknownNames(NamedTuple):
    all: dict[Path, Statement]
    impossible: dict[Path, Statement]
    """Those whose absence shows nothing.

    A log may well lack an argument, such as `force`, that a rule forbids. But a table has its columns and a
    message its fields, and a name that is nearly a known one is a slip.
    """


def unknown_names(expression: Expression, fields: Fields, *, any_column: bool = False) -> UnknownNames:
    found = UnknownNames({}, {})
    for holder, name in expression.names.keys:
        known = _names_in(holder, fields, any_column)
        if name in known:
            continue
        nearest = process.extractOne(name, known, scorer=fuzz.ratio, processor=utils.default_process)
        reason = found.all[holder, name] = _reason(holder, name, nearest and nearest[0], fields)
        is_closed = holder in FIELDS or not fields.has_listed
        if is_closed or (nearest and nearest[1] >= _MISTYPED):
            found.impossible[holder, name] = reason
    return found


def _names_in(holder: str, fields: Fields, any_column: bool) -> Sequence[str]:
    if holder == "inputs":
        return fields.names if any_column else fields.input_names
    return fields.argument_names if holder == "arguments" else FIELDS[holder]


def _reason(holder: str, name: str, nearest: str | None, fields: Fields) -> Statement:
    if holder in FIELDS:
        return stated("no_such_field", holder=holder, name=name, fields=list(FIELDS[holder]))
    written = written_name(holder, name)
    if holder == "inputs" and name in fields.names:
        return stated("column_is_no_input", name=written)
    if nearest is None:
        return stated("no_decision_has", name=written)
    return stated("no_decision_has_but", name=written, nearest=written_name(holder, nearest))
