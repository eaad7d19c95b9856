"""The CEL library: its parser, and its functions for text, times and maths."""

from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from explorer.phrases import clip
from .values import Fault, kind_of, misfit


@cache
def environment(variables: tuple[str, ...] = ()) -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_math, ext_optional, ext_strings

    extensions = [ext_strings.ExtStrings(), ext_math.ExtMath(), ext_optional.ExtOptional()]
    return cel.NewEnv(variables=dict.fromkeys(variables, cel.Type.DYN), extensions=extensions)


@cache
def _program(function: str, is_method: bool, in_pieces: tuple[bool, ...]) -> Any:
    """The library cuts a text that it is given at the first NUL, so such a one goes in as its pieces."""
    names = tuple(f"a{number}" for number in range(len(in_pieces)))
    given = [f'{name}.join("\\x00")' if cut else name for name, cut in zip(names, in_pieces, strict=True)]
    target = f"{given.pop(0)}." if is_method else ""
    return environment(names).compile(f"{target}{function}({', '.join(given)})")


def result_type(function: str, is_method: bool, arity: int) -> str | None:
    """None if there is no such function."""
    try:
        return str(_program(function, is_method, (False,) * arity).return_type()).lower()
    except RuntimeError:
        return None


def library_function(function: str, is_method: bool) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        in_pieces = tuple(isinstance(argument, str) and "\0" in argument for argument in arguments)
        try:
            data = {
                f"a{number}": _handed_over(argument.split("\0") if in_pieces[number] else argument)
                for number, argument in enumerate(arguments)
            }
            result = _program(function, is_method, in_pieces).eval(data=data)
        except (RuntimeError, ValueError):
            raise misfit(function, *arguments) from None
        value = result.plain_value()
        if str(result.type()) != "ERROR":
            return value
        if "overload" in value:
            raise misfit(function, *arguments)
        cause = clip(value.partition(": ")[2], 120)
        raise Fault("function_failed", operator=function, operands=arguments, cause=cause)

    return call


def _handed_over(value: Any) -> Any:
    from google.protobuf.duration_pb2 import Duration
    from google.protobuf.timestamp_pb2 import Timestamp

    kind = kind_of(value)
    if (kind == "string" and "\0" in value) or (kind == "bytes" and b"\0" in value):
        raise ValueError("It would be cut.")
    if isinstance(value, datetime):
        stamp = Timestamp()
        stamp.FromDatetime(value)
        return stamp
    if isinstance(value, timedelta):
        span = Duration()
        span.FromTimedelta(value)
        return span
    if kind == "list":
        return list(map(_handed_over, value))
    if kind == "map":
        return {_handed_over(key): _handed_over(item) for key, item in value.items()}
    return float(value) if isinstance(value, Decimal) else value
