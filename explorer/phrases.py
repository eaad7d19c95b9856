"""Small pieces of wording that messages share."""

import json
from collections.abc import Iterable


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


def as_text(value: object) -> str:
    """A string as it is, and any other JSON value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
