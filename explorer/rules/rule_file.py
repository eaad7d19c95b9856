"""The TOML file of a reviewer's rules."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from explorer.analysis.cel.expression import Expression
from explorer.analysis.cel.names import RUN
from explorer.analysis.conditions import Condition
from explorer.errors import ArgumentError, InputError, check_version
from explorer.phrases import listing
from explorer.times import parse_time

RULES_VERSION = 1
_KEYS = ("id", "scope", "when", "require", "message", "severity", "valid_from", "valid_until")


@dataclass(frozen=True, eq=False)
class OwnRule:
    id: str
    when: Expression
    require: Expression
    """Conditions for a rule about a decision, and expressions for one about a run."""
    message: str | None
    severity: str | None
    valid_from: datetime | None
    valid_until: datetime | None

    @property
    def is_about_runs(self) -> bool:
        return not isinstance(self.require, Condition)


def entries_in(name: str, text: str) -> list[dict[str, Any]]:
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name}: it is not TOML ({error}). Correct it.") from None
    check_version(name, content.get("format_version", RULES_VERSION), RULES_VERSION)
    entries = content.get("rule", [] if "format_version" in content else None)
    if (unknown := content.keys() - {"format_version", "rule"}) or type(entries) is not list:
        found = f"it has {listing(sorted(unknown))}" if unknown else "it has no rule"
        raise InputError(f"{name}: {found}. Start each rule with a line [[rule]].")
    return entries


def parse_rules(name: str, text: str) -> list[OwnRule]:
    rules: dict[str, OwnRule] = {}
    for number, entry in enumerate(entries_in(name, text), 1):
        called = entry.get("id") if type(entry) is dict else None
        place = f"{name}: rule {called!r}" if called else f"{name}: rule {number}"
        try:
            rule = rule_of(entry if type(entry) is dict else {}, place)
        except ArgumentError as error:
            raise InputError(str(error)) from None
        if rules.setdefault(rule.id, rule) is not rule:
            raise InputError(f"{place}: an earlier rule has this id. Give each its own.")
    return list(rules.values())


def rule_of(entry: Mapping[str, Any], place: str) -> OwnRule:
    if unknown := entry.keys() - set(_KEYS):
        raise ArgumentError(
            f"{place}: {listing(sorted(unknown))} is no key of a rule. The keys are {', '.join(_KEYS)}."
        )
    for key in _KEYS[:6]:
        if type(entry.get(key, "")) is not str or (
            key in ("id", "require") and not entry.get(key, "").strip()
        ):
            raise ArgumentError(f"{place}: it needs `{key}`, as text in quotes.")
    if (scope := entry.get("scope", "decision")) not in ("decision", "run"):
        raise ArgumentError(f'{place}: `scope` is {scope!r}. Write "decision" or "run".')

    def compiled(key: str) -> Expression:
        source, at = entry.get(key, "").strip() or "true", f"{place}, `{key}`"
        return Expression(source, RUN, at) if scope == "run" else Condition(source, at)

    def moment(key: str) -> datetime | None:
        try:
            return parse_time(str(entry[key])) if key in entry else None
        except ArgumentError as error:
            raise ArgumentError(f"{place}, `{key}`: {error}") from None

    start, end = moment("valid_from"), moment("valid_until")
    if start and end and end <= start:
        raise ArgumentError(
            f"{place}: `valid_until` is not after `valid_from`, so it never holds. Correct them."
        )
    return OwnRule(
        entry["id"],
        compiled("when"),
        compiled("require"),
        entry.get("message"),
        entry.get("severity"),
        start,
        end,
    )


def merged_rules(first: str, second: str) -> str:
    """The rules of both texts. Where two differ under one id, the second is renamed."""
    entries = entries_in("The rules", first)
    for entry in [entry for entry in entries_in("The rules", second) if entry not in entries]:
        while any(entry["id"] == earlier["id"] for earlier in entries):
            entry["id"] += "-2"
        entries.append(entry)
    return as_toml(entries)


def as_toml(entries: Iterable[Mapping[str, Any]]) -> str:
    def quoted(value: object) -> str:
        text = str(value)
        return (
            f"'{text}'"
            if text.isprintable() and "'" not in text
            else json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
        )

    blocks = (
        "".join(f"{key} = {quoted(entry[key])}\n" for key in _KEYS if entry.get(key)) for entry in entries
    )
    return f"format_version = {RULES_VERSION}\n" + "".join(f"\n[[rule]]\n{block}" for block in blocks)
