"""The TOML file of a reviewer's rules."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from types import MappingProxyType
from typing import Any

import msgspec

from explorer.analysis.cel.expression import Expression
from explorer.analysis.cel.names import RUN
from explorer.analysis.conditions import Condition
from explorer.errors import ArgumentError, InputError, check_version
from explorer.model import Severity
from explorer.phrases import listing
from explorer.times import parse_time

RULES_VERSION = 1
_KEYS = ("id", "scope", "when", "require", "ask", "message", "severity", "valid_from", "valid_until")

_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("low", "minor", "info", "note", "trivial"), "low"),
    **dict.fromkeys(("medium", "moderate", "normal", "warning", "warn", ""), "medium"),
}


class _Tools(msgspec.Struct, forbid_unknown_fields=True):
    actions: list[str] = []
    look_ups: list[str] = []


@dataclass(frozen=True, eq=False)
class OwnRule:
    id: str
    when: Expression
    require: Expression
    """Conditions for a rule about a decision, and expressions for one about a run."""
    message: str | None
    severity: Severity
    valid_from: datetime | None
    valid_until: datetime | None
    ask: str = ""
    """A question in plain words, in place of `require`. Its right answer is yes."""

    @property
    def is_about_runs(self) -> bool:
        return not isinstance(self.require, Condition)


def _content_of(name: str, text: str) -> dict[str, Any]:
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name}: it is not TOML ({error}). Correct it.") from None
    check_version(name, content.get("format_version", RULES_VERSION), RULES_VERSION)
    return content


def actions_in(name: str, text: str) -> dict[str, bool]:
    """By tool, whether the reviewer says that it acts, or only looks up."""
    try:
        tools = msgspec.convert(_content_of(name, text).get("tools", {}), _Tools)
    except msgspec.ValidationError as error:
        raise InputError(
            f'{name}: `tools` ({error}). Write actions = ["NAME"] or look_ups = ["NAME"].'
        ) from None
    if both := set(tools.actions) & set(tools.look_ups):
        raise InputError(f"{name}: {listing(sorted(both))} is both an action and a look-up. Keep one.")
    return dict.fromkeys(tools.actions, True) | dict.fromkeys(tools.look_ups, False)


def entries_in(name: str, text: str) -> list[dict[str, Any]]:
    content = _content_of(name, text)
    entries = content.get("rule", [] if content else None)
    if (unknown := content.keys() - {"format_version", "rule", "tools"}) or type(entries) is not list:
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
    if "ask" in entry and "require" in entry:
        raise ArgumentError(f"{place}: it has both `require` and `ask`. Keep one.")
    needed = "id", "ask" if "ask" in entry else "require"
    for key in _KEYS[:7]:
        if type(entry.get(key, "")) is not str or (key in needed and not entry.get(key, "").strip()):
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
        _severity_of(entry.get("severity", "")),
        start,
        end,
        entry.get("ask", "").strip(),
    )


def _severity_of(word: str) -> Severity:
    """Any other word, such as critical or P1, is high: no threshold lets a breach pass for its spelling."""
    return _SEVERITIES.get(word.strip().lower(), "high")


def merged_rules(first: str, second: str) -> str:
    """The rules of both texts. Where two differ under one id, the second is renamed."""
    entries = entries_in("The rules", first)
    for entry in [entry for entry in entries_in("The rules", second) if entry not in entries]:
        while any(entry["id"] == earlier["id"] for earlier in entries):
            entry["id"] += "-2"
        entries.append(entry)
    return as_toml(entries, actions_in("The rules", second) | actions_in("The rules", first))


def as_toml(entries: Iterable[Mapping[str, Any]], actions: Mapping[str, bool] = MappingProxyType({})) -> str:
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
    tools = "".join(
        f"{key} = [{', '.join(quoted(tool) for tool in actions if actions[tool] is acts)}]\n"
        for key, acts in (("actions", True), ("look_ups", False))
        if acts in actions.values()
    )
    head = f"format_version = {RULES_VERSION}\n" + (tools and f"\n[tools]\n{tools}")
    return head + "".join(f"\n[[rule]]\n{block}" for block in blocks)
