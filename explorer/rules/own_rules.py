"""A reviewer's own rules, run over a case or over one decision before it is acted on."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import combinations
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET, Struct

from explorer.analysis.cel import Expression, Fault, for_cel, written_name
from explorer.analysis.conditions import FALSE, TRUE, UNKNOWN, Condition, entry_of
from explorer.analysis.fields import Fields, distinct, fields_of, text_of
from explorer.inputs import decode
from explorer.inputs.files import read_file
from explorer.limits import LIMITS
from explorer.model import Case, Finding, state_of
from explorer.model.columns import Facts
from explorer.phrases import as_text, clip
from explorer.records.record import GraphRecord
from explorer.statements import NotDone, Statement, joined, stated
from explorer.times import parse_time
from .rule_file import OwnRule, parse_rules


class RuleCount(Struct, frozen=True):
    id: str
    applied: int
    broken: int
    unchecked: int


class Checked(NamedTuple):
    findings: list[Finding]
    counts: list[RuleCount]
    not_checked: NotDone


class _Judged(NamedTuple):
    """The rows of each kind."""

    applied: np.ndarray
    broken: np.ndarray
    unchecked: np.ndarray
    reason: Statement | None


class Rules:
    """Rules in CEL, from a TOML file. Two with the same text are equal."""

    def __init__(self, text: str, name: str = "The rules") -> None:
        self.text, self._rules = text, parse_rules(name, text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Rules":
        return cls(decode(read_file(path)), os.fspath(path))

    def check(
        self, record: GraphRecord | Mapping[str, Any], before: Iterable[GraphRecord | Mapping[str, Any]] = ()
    ) -> list[Finding]:
        """The findings for one decision. A rule that cannot be evaluated is one too: `rule_unchecked`."""
        earlier: dict[str, str] = {}
        facts = [_facts(each, earlier) for each in (*before, record)]
        graph = record.get("graph_id") if isinstance(record, Mapping) else record.graph_id
        fields, rows = Fields([(graph or "", facts)]), np.array([len(facts) - 1])
        judged = {
            rule: _judge(rule, fields, rows) for rule in self._rules if isinstance(rule.require, Condition)
        }
        findings = [each for rule, found in judged.items() for each in _broken(rule, fields, found.broken)]
        for rule, found in judged.items():
            if len(found.unchecked):
                message = stated("rule_unevaluated", rule=rule.id, reason=found.reason)
                findings.append(
                    Finding(
                        "rule_unchecked",
                        facts[-1].id,
                        message,
                        "",
                        None,
                        graph,
                        facts[-1].id,
                        decision=facts[-1].id,
                        rule=rule.id,
                    )
                )
        return findings + _conflicts(judged, fields, [])

    def run(self, case: Case) -> Checked:
        fields, result = fields_of(case), Checked([], [], [])
        judged: dict[OwnRule, _Judged] = {}
        if not self._rules:
            result.not_checked.append(stated("no_rules"))
        for rule in self._rules:
            if isinstance(rule.require, Condition):
                found = judged[rule] = _judge(rule, fields, np.arange(fields.size))
                result.findings.extend(_broken(rule, fields, found.broken))
            else:
                found = _judge_runs(rule, case, fields)
                result.findings.extend(_broken_run(rule, case, fields.graphs[n]) for n in found.broken)
            result.counts.append(RuleCount(rule.id, *map(len, found[:3])))
            if len(found.unchecked):
                code = "rule_unevaluated_on_decisions" if rule in judged else "rule_unevaluated_on_runs"
                result.not_checked.append(
                    stated(code, rule=rule.id, number=len(found.unchecked), reason=found.reason)
                )
            elif not len(found.applied):
                result.not_checked.append(stated("rule_applied_to_nothing", rule=rule.id))
        result.findings.extend(_conflicts(judged, fields, result.not_checked))
        return result


GivenRules = Rules | str | os.PathLike[str] | None


def as_rules(given: GivenRules) -> Rules | None:
    return given if given is None or isinstance(given, Rules) else Rules.load(given)


def _facts(record: GraphRecord | Mapping[str, Any], earlier: dict[str, str]) -> Facts:
    keys = record if isinstance(record, Mapping) else msgspec.structs.asdict(record)
    read, given, time = keys.get("consumed_fields"), keys.get("inputs") or {}, keys.get("timestamp")
    name, choice = keys.get("node_id") or "", text_of(keys.get("decision"))
    made = (
        name,
        keys.get("kind", "decision"),
        parse_time(time) if time else None,
        keys.get("question"),
        choice,
    )
    inputs = given if read is None else state_of(read, given, earlier)
    earlier.update({} if choice is None else {name: choice})
    return Facts(
        *made,
        keys.get("agent") or keys.get("provider"),
        keys.get("outcome"),
        inputs,
        answers=keys.get("answer_set"),
        arguments=keys.get("arguments") or {},
    )


def _validity(rule: OwnRule, time: datetime | None) -> int:
    if not (rule.valid_from or rule.valid_until):
        return TRUE
    if time is None:
        return UNKNOWN
    return int(
        not (rule.valid_from and time < rule.valid_from)
        and not (rule.valid_until and time >= rule.valid_until)
    )


_NO_TIME = stated("no_time_for_rule")


def _judge(rule: OwnRule, fields: Fields, rows: np.ndarray, choice: str | None = None) -> _Judged:
    assert isinstance(rule.when, Condition) and isinstance(rule.require, Condition)
    undated = np.zeros(len(rows), bool)
    if rule.valid_from or rule.valid_until:
        codes, times = fields.column("field", "time")
        valid = np.array([_validity(rule, time) for time in times], np.int8)[codes[rows]]
        rows, undated = rows[valid != FALSE], valid[valid != FALSE] == UNKNOWN
    when, reason = rule.when.truths(fields, rows, choice)
    applied, undated = rows[(when == TRUE) & ~undated], undated & (when == TRUE)
    required, later = rule.require.truths(fields, applied, choice)
    unchecked = np.concatenate([rows[(when == UNKNOWN) | undated], applied[required == UNKNOWN]])
    return _Judged(applied, applied[required == FALSE], unchecked, reason or later or _NO_TIME)


def _broken(rule: OwnRule, fields: Fields, rows: np.ndarray) -> Iterator[Finding]:
    assert isinstance(rule.when, Condition) and isinstance(rule.require, Condition)
    paths = [*dict.fromkeys([*rule.require.paths, *rule.when.paths])] if len(rows) else []
    names = [name if holder == "field" else written_name(holder, name) for holder, name in paths]
    columns = [fields.column(*path) for path in paths]
    first, numbers = distinct(columns, fields.size, rows)
    opening = stated("rule_broken", rule=rule.id, demand=_demand(rule, rule.require.expression))
    plain: list[dict[int, tuple[Any, Statement]]] = [{} for _ in columns]
    worded = []
    for codes in zip(*(column.codes[first].tolist() for column in columns), strict=True) if columns else [()]:
        for known, name, column, code in zip(plain, names, columns, codes, strict=True):
            if code not in known:
                known[code] = _shown(name, column.values[code])
        shown = [known[code] for known, code in zip(plain, codes, strict=True)]
        values = {name: value for name, (value, _) in zip(names, shown, strict=True)}
        here = stated("rule_saw", values=[value for _, value in shown]) if shown else None
        worded.append((values, joined(opening, here)))
    for (ref, file, line), number in zip(fields.places(rows), numbers.tolist(), strict=True):
        values, message = worded[number]
        yield Finding(
            "rule_broken",
            ref.node,
            message,
            file,
            line,
            *ref,
            decision=ref.node,
            rule=rule.id,
            severity=rule.severity or UNSET,
            values=values,
        )


def _demand(rule: OwnRule, required: Expression) -> str:
    return rule.message or stated("rule_requires", expression=required.source)


def _shown(name: str, value: Any) -> tuple[Any, Statement]:
    if value is None:
        return None, stated("value_absent", name=name)
    if type(value) in (int, float, bool):
        return value, stated("value_is", name=name, value=as_text(value))
    text = clip(text_of(value) or "", 200)
    return text, stated("value_is", name=name, value=repr(text))


def _judge_runs(rule: OwnRule, case: Case, fields: Fields) -> _Judged:
    applied, broken, unchecked, reasons = [], [], [], []
    for number, (name, facts) in enumerate(zip(fields.graphs, fields.facts, strict=True)):
        if facts is None:
            continue

        def holds(
            expression: Condition | Expression, name: str = name, facts: Sequence[Facts] = facts
        ) -> bool | Fault:
            assert isinstance(expression, Expression)
            data: dict[str, Any] = {"graph": name, "request": None, "success": None, "messages": None}
            if any(map(expression.names, ("request", "success", "messages"))):
                data |= run.run_facts() if (run := case.graphs[name].run) else {}
            data = {key: for_cel(value) for key, value in data.items() if expression.names(key)}
            return expression.holds(
                data | {"decisions": [entry_of(each, name, expression) for each in facts]}
            )

        valid = _validity(rule, next((each.time for each in facts if each.time), None))
        when = valid != FALSE and holds(rule.when)
        when = Fault(_NO_TIME) if when is True and valid == UNKNOWN else when
        required = holds(rule.require) if when is True else None
        applied += [number] * (when is True)
        broken += [number] * (required is False)
        if fault := next((each for each in (when, required) if isinstance(each, Fault)), None):
            unchecked.append(number)
            reasons.append(fault.reason)
    return _Judged(
        np.array(applied, int), np.array(broken, int), np.array(unchecked, int), next(iter(reasons), None)
    )


def _broken_run(rule: OwnRule, case: Case, name: str) -> Finding:
    assert isinstance(rule.require, Expression)
    message = stated("rule_broken_by_run", run=name, rule=rule.id, demand=_demand(rule, rule.require))
    return Finding(
        "rule_broken",
        name,
        message,
        case.graphs[name].recording,
        None,
        name,
        decision=None,
        rule=rule.id,
        severity=rule.severity or UNSET,
    )


def _conflicts(judged: Mapping[OwnRule, _Judged], fields: Fields, not_checked: NotDone) -> list[Finding]:
    """Where two rules conflict, the recorded answer breaks one. Only rules that name the choice can."""
    choosy = [
        rule
        for rule in judged
        if any(isinstance(c, Condition) and c.expression.names("choice") for c in (rule.when, rule.require))
    ]
    findings, skipped = [], set()
    for one, other in combinations(choosy, 2):
        both = np.intersect1d(judged[one].applied, judged[other].applied, assume_unique=True)
        rows = both[np.isin(both, judged[one].broken) | np.isin(both, judged[other].broken)]
        for answers, own in _by_answers(fields, rows).items():
            if len(answers) > LIMITS.answers_tried:
                skipped.update(own.tolist())
                continue
            allowed, refused = np.zeros((2, len(own)), bool), np.ones(len(own), bool)
            for answer in answers:
                tried = [_judge(rule, fields, own, answer) for rule in (one, other)]
                broken = np.array([np.isin(own, each.broken) for each in tried])
                allowed |= ~broken & ~np.array([np.isin(own, each.unchecked) for each in tried])
                refused &= broken.any(axis=0)
            message = stated("rules_conflict", one=one.id, other=other.id, answers=list(map(repr, answers)))
            for ref, file, line in fields.places(own[refused & allowed.all(axis=0)]):
                findings.append(
                    Finding(
                        "rules_conflict",
                        ref.node,
                        message,
                        file,
                        line,
                        *ref,
                        decision=ref.node,
                        rules=[one.id, other.id],
                    )
                )
    if skipped:
        not_checked.append(stated("conflicts_not_sought", number=len(skipped), most=LIMITS.answers_tried))
    return findings


def _by_answers(fields: Fields, rows: np.ndarray) -> dict[tuple[str, ...], np.ndarray]:
    """By each decision's answer set, or else by the answers that the case gives to its question."""
    if not len(rows):
        return {}
    questions, choices, sets = (fields.column("field", name) for name in ("question", "choice", "answers"))
    given: dict[int, list[str]] = {}
    for row in np.sort(distinct([questions, choices], fields.size)[0]).tolist():
        given.setdefault(int(questions.codes[row]), []).extend(
            filter(None, [choices.values[choices.codes[row]]])
        )
    first, numbers = distinct([questions, sets], fields.size, rows)
    groups: dict[tuple[str, ...], list[int]] = {}
    answers = [tuple(sets.values[sets.codes[row]] or given[int(questions.codes[row])]) for row in first]
    for row, number in zip(rows.tolist(), numbers.tolist(), strict=True):
        groups.setdefault(answers[number], []).append(row)
    return {each: np.array(own) for each, own in groups.items()}
