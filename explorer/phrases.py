"""Small pieces of wording that messages share."""

import hashlib
import json
from collections.abc import Iterable
from decimal import Decimal
from typing import Any


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], most: int = 6) -> str:
    """Items joined by commas, with a count of those left out."""
    names = list(items)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def place(file: str, line: int | None) -> str:
    return file if line is None else f"{file}, line {line}"


def clip(text: str, length: int) -> str:
    """One line of at most `length` characters, with an ellipsis where it was cut."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def end_of_path(path: str) -> str:
    """Its name, and its folder's if both are short. The start of a path is the same for most files."""
    *folders, name = path.replace("\\", "/").rstrip("/").split("/")
    return f"{folders[-1]}/{name}" if folders and len(folders[-1] + name) < 24 else name or path


def as_text(value: object) -> str:
    """A string as it is, and any other JSON value as JSON."""
    if isinstance(value, Decimal):
        return str(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def text_or_none(value: object) -> str | None:
    return None if value is None else as_text(value)


def describe_difference(was: Any, now: Any) -> str:
    """Such as "model: small → large", naming only the keys that differ."""

    def brief(value: Any) -> str:
        return "none" if value is None else clip(as_text(value), 80)

    if not isinstance(was, dict) or not isinstance(now, dict):
        return f"{brief(was)} → {brief(now)}"
    changed = [key for key in was | now if was.get(key) != now.get(key)]
    return "; ".join(
        f"{key} changed"
        if brief(was.get(key)) == brief(now.get(key))
        else f"{key}: {brief(was.get(key))} → {brief(now.get(key))}"
        for key in changed
    )


def short_digest(content: object) -> str:
    """The same in every process, for naming a field after text that may be long."""
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:12]


def in_bytes(size: int) -> str:
    """A limit, as people say it."""
    megabytes = size // 2**20
    return f"{megabytes // 1024:,} GB" if megabytes > 1024 and not megabytes % 1024 else f"{megabytes:,} MB"
