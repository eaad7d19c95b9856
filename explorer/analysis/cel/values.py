"""The values of an expression, which are Python's own, and the faults that stand in for one."""

from collections.abc import Hashable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from explorer.phrases import as_text, clip
from explorer.statements import Statement, stated
from explorer.times import format_time


class Fault(Exception):
    """Why an expression has no value. Most are never shown, so it is worded only on request."""

    def __init__(self, code: str, **values: Any) -> None:
        self.code = code
        self.values = values

    @property
    def reason(self) -> Statement:
        values = dict(self.values)
        if "operands" in values:
            values["operands"] = [describe(operand) for operand in values["operands"]]
        return stated(self.code, **values)


class Absent(Fault):
    """A field is not there, is null or is an empty cell. `has`, `in`, `?` and `== null` test for it."""


class Optional(NamedTuple):
    value: Any = None
    """None if it has none."""


class TypeName(NamedTuple):
    name: str


TIME, SPAN = "timestamp", "duration"
_TYPES: dict[type, str] = {
    bool: "bool",
    int: "int",
    float: "double",
    Decimal: "double",
    str: "string",
    bytes: "bytes",
    datetime: TIME,
    timedelta: SPAN,
    type(None): "null_type",
    Optional: "optional_type",
    TypeName: "type",
    list: "list",
    tuple: "list",
    dict: "map",
    Mapping: "map",
}
TYPE_NAMES: dict[str, Any] = {name: TypeName(name) for name in _TYPES.values() if name not in (TIME, SPAN)}
TYPE_NAMES["uint"] = TypeName("int")
TYPE_NAMES["google"] = {"protobuf": {"Timestamp": TypeName(TIME), "Duration": TypeName(SPAN)}}
_KINDS = {python: "number" if name in ("int", "double") else name for python, name in _TYPES.items()}


def type_of(value: Any) -> TypeName:
    names = (name for python, name in _TYPES.items() if isinstance(value, python))
    return TypeName(next(names, type(value).__name__))


def kind_of(value: Any) -> str:
    """Only values of one kind compare. Whole and decimal numbers are one, and NaN is none."""
    kind = _KINDS.get(type(value))
    if kind is None:
        kind = type_of(value).name
    if kind in ("number", "int", "double"):
        return "number" if value == value else "NaN"
    return kind


def frozen(value: Any) -> Hashable:
    """Equal values, and only those, give equal results."""
    kind = kind_of(value)
    if kind == "list":
        return kind, tuple(map(frozen, value))
    if kind == "map":
        return kind, frozenset((frozen(key), frozen(item)) for key, item in value.items() if item is not None)
    if kind == "optional_type":
        return kind, frozen(value.value)
    if kind == "NaN" or not isinstance(value, Hashable):
        raise misfit("==", value)
    # A decimal number means what it is written as, and not the nearest binary fraction.
    return kind, Decimal(repr(value)) if type(value) is float else value


def misfit(operator: str, *operands: Any) -> Fault:
    return Fault("operands_misfit", operator=operator, operands=operands)


def describe(value: Any) -> Statement:
    kind = kind_of(value)
    if kind == "string":
        return stated("the_text", text=clip(value, 40))
    if kind == "number":
        return stated("the_number", number=clip(str(value), 40))
    if isinstance(value, datetime):
        return stated("the_time", time=format_time(value))
    if kind in ("bool", "null_type", "NaN"):
        return stated("quoted", text=as_text(value))
    return stated("a_value_of_type", type=kind)
