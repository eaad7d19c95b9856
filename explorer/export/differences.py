"""Where the facts of a report differ from those that are worked out now."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from explorer.inputs.parts import canonical
from explorer.phrases import as_text, clip
from explorer.statements import Statement, from_fact
from .report_page import as_data

_ABSENT = "no such key"


class Change(NamedTuple):
    path: str
    reported: str
    now: str


def changes_between(reported: object, recomputed: object) -> Iterator[Change]:
    """Objects are compared key by key, and lists as the items that only one side has."""
    pending = [("", _plain(reported), _plain(recomputed))]
    while pending:
        path, was, now = pending.pop()
        if canonical(was) == canonical(now):
            continue
        if isinstance(was, dict) and isinstance(now, dict) and not (_is_statement(was) or _is_statement(now)):
            keys = reversed(list(was | now))
            pending += [
                (f"{path}.{key}" if path else key, was.get(key, _ABSENT), now.get(key, _ABSENT))
                for key in keys
            ]
        elif isinstance(was, list) and isinstance(now, list):
            yield from _changes_in_list(path, was, now)
        else:
            yield Change(path, _brief(was), _brief(now))


def _plain(facts: object) -> Any:
    """The last digits of a figure may depend on the machine."""
    return json.loads(as_data(facts), parse_float=lambda number: float(f"{float(number):.10g}"))


def _changes_in_list(path: str, was: list[Any], now: list[Any]) -> Iterator[Change]:
    if len(was) != len(now):
        yield Change(path, f"{len(was):,} of these", f"{len(now):,}")
    items = {canonical(item): item for item in (*was, *now)}
    before, after = Counter(map(canonical, was)), Counter(map(canonical, now))
    for key in before - after:
        yield Change(path, _brief(items[key]), "it less often" if key in after else "none like it")
    for key in after - before:
        yield Change(path, "it less often" if key in before else "none like it", _brief(items[key]))
    if before == after:
        yield Change(path, "these in one order", "another")


def _is_statement(value: object) -> bool:
    return isinstance(value, dict) and value.keys() == {"statement", "values"}


def _brief(value: Any) -> str:
    if isinstance(value, dict) and _is_statement(value.get("message")):
        value = value["message"]
    if _is_statement(value):
        return f"“{clip(from_fact(Statement, value), 300)}”"
    return "nothing" if value is None else clip(as_text(value), 300)
