"""A program's values as JSON, so that none of them keeps its decision out of the log."""

import json
import os
from collections.abc import Mapping
from datetime import date
from typing import Any

import msgspec


def as_builtins(value: Any) -> Any:
    """It raises a TypeError for a value that has no equal in JSON."""
    return msgspec.to_builtins(value, enc_hook=_equal)


def stand_ins(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """For each input that JSON cannot hold as it is, the nearest that it can."""
    found = {}
    for name, value in inputs.items():
        try:
            json.dumps(as_builtins(value), allow_nan=False)
        except (TypeError, ValueError, RecursionError):
            found[name] = _stand_in(value)
    return found


def _equal(value: Any) -> Any:
    """A number, truth value or text of NumPy's, or of a library like it."""
    if getattr(value, "shape", None) == () and hasattr(value, "item"):
        plain = value.item()
        is_time = getattr(getattr(value, "dtype", None), "kind", None) in ("m", "M")
        if type(plain) in (bool, int, float, str) and not is_time:
            return plain
    raise TypeError(f"a {type(value).__name__} is no JSON value")


def _stand_in(value: Any) -> Any:
    try:
        return json.loads(json.dumps(msgspec.to_builtins(value, enc_hook=_nearest)), parse_constant=str)
    except (TypeError, ValueError, RecursionError):
        return _type_of(value)


def _nearest(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if getattr(getattr(value, "dtype", None), "kind", None) in ("m", "M") and value.shape == ():
        return str(value)
    for method in ("model_dump", "to_dict", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return _type_of(value)


def _type_of(value: Any) -> str:
    """Not its `repr`, which may hold a credential."""
    return f"<{type(value).__name__}>"
