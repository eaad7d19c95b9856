"""What the operators do. Wherever the answer would be a guess, they raise a `Fault`.

- Values of different kinds do not compare, and NaN compares with nothing.
- Whole and decimal numbers mix, whole ones have any length, and `/` is true division.
- A key whose value is null is not there.
"""

import math
import operator
from collections.abc import Callable, Collection
from decimal import Decimal
from typing import Any

from .library import library_function
from .values import SPAN, TIME, Absent, Fault, Optional, frozen, kind_of, misfit, type_of

_ORDERED = ("number", "string", "bool", "bytes", TIME, SPAN)
_SUMS = {("string", "string"), ("bytes", "bytes"), (TIME, SPAN), (SPAN, TIME), (SPAN, SPAN)}
_DIFFERENCES = {(TIME, TIME), (TIME, SPAN), (SPAN, SPAN)}


def _applied(symbol: str, function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if type(left) is Decimal or type(right) is Decimal:
        left, right = Decimal(str(left)), Decimal(str(right))
    try:
        return function(left, right)
    except (ArithmeticError, TypeError, ValueError):
        raise misfit(symbol, left, right) from None


def _comparison(symbol: str, compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def compared(left: Any, right: Any) -> bool:
        kind = kind_of(left)
        if kind != kind_of(right):
            raise misfit(symbol, left, right)
        if symbol in ("==", "!=") and kind != "string":
            return compare(frozen(left), frozen(right))
        if kind not in _ORDERED:
            raise misfit(symbol, left, right)
        return bool(_applied(symbol, compare, left, right))

    return compared


def _arithmetic(
    symbol: str, function: Callable[[Any, Any], Any], others: Collection[tuple[str, str]] = ()
) -> Callable[[Any, Any], Any]:
    def result(left: Any, right: Any) -> Any:
        kinds = kind_of(left), kind_of(right)
        if symbol == "+" and kinds == ("list", "list"):
            return [*left, *right]
        if kinds != ("number", "number") and kinds not in others:
            raise misfit(symbol, left, right)
        return _applied(symbol, function, left, right)

    return result


def _remainder(left: Any, right: Any) -> Any:
    """With the sign of the dividend, as in CEL."""
    return abs(left) % abs(right) * (-1 if left < 0 else 1)


def truth(value: Any) -> bool:
    if type(value) is not bool:
        raise Fault("no_truth_value", operands=[value])
    return value


def item_of(container: Any, key: Any) -> Any:
    """It raises `Absent` where there is none."""
    kind = kind_of(container)
    if kind == "optional_type":
        return optional_item(container, key)
    if kind == "list" and kind_of(key) == "number" and key % 1 == 0:
        value = container[int(key)] if 0 <= key < len(container) else None
    elif kind == "map" and kind_of(key) == kind_of(next(iter(container), key)) and kind_of(key) in _ORDERED:
        value = container.get(key)
    else:
        raise Fault("no_such_part", operands=[container], name=str(key))
    if value is None:
        raise Absent("name_not_there", name=str(key))
    return value


def optional_item(container: Any, key: Any) -> Optional:
    container = container.value if type(container) is Optional else container
    try:
        return Optional(None if container is None else item_of(container, key))
    except Absent:
        return Optional()


def _has(container: Any, key: Any) -> bool:
    return optional_item(container, key).value is not None


def _is_in(value: Any, container: Any) -> bool:
    if kind_of(container) == "map":
        return _has(container, value)
    if kind_of(container) != "list":
        raise misfit("in", value, container)
    kind, wanted = kind_of(value), frozen(value)
    if any(kind_of(item) == kind and frozen(item) == wanted for item in container):
        return True
    for item in container:
        if item is not None and kind_of(item) != kind:
            raise misfit("in", value, item)
    return False


def items_of(value: Any) -> Any:
    """What a macro goes through: the items of a list, or the keys of a map."""
    if kind_of(value) == "map":
        return [key for key, item in value.items() if item is not None]
    if kind_of(value) != "list":
        raise Fault("no_list", operands=[value])
    return value


def _size(value: Any) -> int:
    if kind_of(value) not in ("string", "bytes", "list", "map"):
        raise misfit("size", value)
    return len(value if isinstance(value, str | bytes) else items_of(value))


def _on(name: str, kinds: tuple[str, ...], function: Callable[..., Any]) -> Callable[..., Any]:
    def result(*arguments: Any) -> Any:
        if tuple(map(kind_of, arguments)) != kinds:
            raise misfit(name, *arguments)
        return function(*arguments)

    return result


def _value_of(optional: Optional) -> Any:
    if optional.value is None:
        raise Fault("optional_is_empty")
    return optional.value


def _extreme(name: str, pick: Callable[..., Any]) -> Callable[..., Any]:
    def result(*arguments: Any) -> Any:
        numbers = arguments[0] if len(arguments) == 1 and kind_of(arguments[0]) == "list" else arguments
        if set(map(kind_of, numbers)) != {"number"}:
            raise misfit(name, *(numbers or arguments))
        return pick(numbers)

    return result


def _converted(name: str, exactly: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The library's numbers have 64 bits, so it does not get those that are longer."""
    by_library = library_function(name, is_method=False)

    def result(value: Any) -> Any:
        is_exact = type(value) is int or (type(value) is Decimal and math.isfinite(value))
        return exactly(value) if is_exact else by_library(value)

    return result


OPERATORS: dict[str, Callable[..., Any]] = {
    "_==_": _comparison("==", operator.eq),
    "_!=_": _comparison("!=", operator.ne),
    "_<_": _comparison("<", operator.lt),
    "_<=_": _comparison("<=", operator.le),
    "_>_": _comparison(">", operator.gt),
    "_>=_": _comparison(">=", operator.ge),
    "_+_": _arithmetic("+", operator.add, _SUMS),
    "_-_": _arithmetic("-", operator.sub, _DIFFERENCES),
    "_*_": _arithmetic("*", operator.mul),
    "_/_": _arithmetic("/", operator.truediv),
    "_%_": _arithmetic("%", _remainder),
    "-_": _on("-", ("number",), operator.neg),
    "!_": lambda value: not truth(value),
    "_[_]": item_of,
    "_[?_]": optional_item,
    "@in": _is_in,
    "has": _has,
    "math.@max": _extreme("math.greatest", max),
    "math.@min": _extreme("math.least", min),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "size": _size,
    "type": type_of,
    "dyn": lambda value: value,
    "int": _converted("int", int),
    "string": _converted("string", str),
    "contains": _on("contains", ("string", "string"), operator.contains),
    "startsWith": _on("startsWith", ("string", "string"), str.startswith),
    "endsWith": _on("endsWith", ("string", "string"), str.endswith),
    "optional.of": Optional,
    "optional.none": Optional,
    "optional.ofNonZeroValue": lambda value: Optional(value or None),
    "hasValue": _on("hasValue", ("optional_type",), lambda optional: optional.value is not None),
    "value": _on("value", ("optional_type",), _value_of),
    "first": _on("first", ("list",), lambda items: optional_item(items, 0)),
    "last": _on("last", ("list",), lambda items: optional_item(items, len(items) - 1)),
}
"""Those that the library would get wrong, or whose values it cannot hand back. It has all others."""
