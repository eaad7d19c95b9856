"""Loosely typed values. Tracing tools write an object as itself, as JSON text or as Python text."""

import ast
from collections.abc import Mapping
from typing import Any

import msgspec

from explorer.limits import LIMITS
from .keys import scalar_text

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode
_NOTHING: dict[str, Any] = {}


def mapping(value: object) -> dict[str, Any]:
    """The value if it is an object, and otherwise an empty one that must not be changed."""
    return value if type(value) is dict else _NOTHING


def objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def word(value: object) -> str | None:
    """A name or an id. An empty one is none."""
    return (value if type(value) is str else None if value is None else scalar_text(value)) or None


def text(value: object) -> str | None:
    """A string as it is, and any other value as JSON."""
    if value is None or type(value) is str:
        return value
    try:
        return _encode(value).decode()
    except RecursionError:
        return "(nested too deeply to show)"


def words(value: object) -> tuple[str, ...] | None:
    return None if value is None else tuple(text(item) or "" for item in as_list(value))


def number(value: object) -> float | None:
    try:
        result = float(word(value) or "")
    except ValueError:
        return None
    return result if abs(result) < 1e18 else None


def first(source: Mapping[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := source.get(key)) is not None:
            return value
    return None


def parsed(value: Any) -> Any:
    """The object or list that a text spells out, even if it was encoded twice. Anything else as it is."""
    for _ in range(2):
        if type(value) is not str or not value[:20].lstrip().startswith(("{", "[", '"')):
            break
        try:
            value = _decode(value)
        except (msgspec.DecodeError, RecursionError):
            return _python_literal(value) if value.startswith(("{'", "[{'")) else value
    return value


def _python_literal(source: str) -> Any:
    try:
        return _decode(_encode(ast.literal_eval(source)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return source


def unflatten(attributes: Mapping[str, Any], prefix: str) -> list[Any]:
    """The list that keys such as `prefix.0.message.role` spell out."""
    prefix += "."
    top: dict[str, Any] = {}
    made: list[tuple[dict[str, Any], str]] = []
    for key in [key for key in attributes if key.startswith(prefix)]:
        *path, last = key[len(prefix) :].split(".", LIMITS.nesting)
        holder = top
        for part in path:
            if type(holder.get(part)) is not _Branch:
                holder[part] = _Branch()
                made.append((holder, part))
            holder = holder[part]
        if last not in holder:
            holder[last] = attributes[key]
    for holder, part in reversed(made):
        holder[part] = _indexed(holder[part]) or dict(holder[part])
    return _indexed(top)


class _Branch(dict[str, Any]):
    """An object that `unflatten` made, and so may add to."""


def _indexed(branch: dict[str, Any]) -> list[Any]:
    return [branch[key] for key in sorted(filter(str.isdecimal, branch), key=lambda key: (len(key), key))]


def scalars(holder: Mapping[str, Any], depth: int = 3) -> dict[str, Any]:
    """The numbers, truth values and short texts in an object, however nested, by their dotted paths."""
    found: dict[str, Any] = {}
    for key, value in holder.items():
        if type(value) is dict and depth > 1:
            found |= {f"{key}.{inner}": each for inner, each in scalars(value, depth - 1).items()}
        elif (
            type(value) is bool
            or (type(value) is str and len(value) < 20)
            or (type(value) in (int, float) and abs(value) < 1e18)
        ):
            found[key] = value
    return found
