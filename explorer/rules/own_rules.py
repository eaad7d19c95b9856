"""A reviewer's own rules, run over a case or over one decision before it is acted on."""

import copy
import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from explorer.analysis.cel.names import written_name
from explorer.analysis.conditions import Condition
from explorer.analysis.fields import Fields, distinct, fields_of, text_of
from explorer.analysis.unknown_names import unknown_names
from explorer.inputs import decode
from explorer.inputs.files import read_file
from explorer.masking.masker import hidden
from explorer.model import Case, Finding, per_case, state_of
from explorer.model.columns import Facts
from explorer.phrases import as_text, clip
from explorer.records.record import GraphRecord
from explorer.statements import NotDone, Statement, joined, stated
from explorer.times import parse_time
from .asking.answers import Answers, Judge
from .conflicts import conflicts_among
from .judging import Judged, judge_decisions, judge_runs
from .rule_file import OwnRule, actions_in, parse_rules

_NAMED = 5
_Subject = tuple[str | None, str | None]
"""A graph, and a decision in it."""


class RuleCount(Struct, frozen=True):
    id: str
    applied: int
    broken: int
    unchecked: int
    judge: Judge | UnsetType | None = UNSET
    validation: Statement | UnsetType = UNSET
    """These two are of a rule in plain words."""


class Checked(NamedTuple):
    findings: list[Finding]
    counts: list[RuleCount]
    not_checked: NotDone


class Rules:
    """Rules in CEL, from a TOML file. Two with the same text and answers are equal."""

    def __init__(self, text: str, name: str = "The rules") -> None:
        self.text, self._rules = text, parse_rules(name, text)
        self.actions = actions_in(name, text)
        self.asking = [rule for rule in self._rules if rule.ask]
        self.answers: tuple[Answers, ...] = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and (other.text, other.answers) == (self.text, self.answers)

    def __hash__(self) -> int:
        return hash(self.text)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Rules":
        return cls(decode(read_file(path)), os.fspath(path))

    def answered(self, answers: Iterable[Answers]) -> "Rules":
        """With what a judge said of one case. Answers to another question are left out."""
        rules, asked = copy.copy(self), {(rule.id, rule.ask) for rule in self.asking}
        rules.answers = tuple(given for given in answers if (given.rule, given.ask) in asked)
        return rules

    def answers_to(self, rule: OwnRule) -> Answers | None:
        return next((given for given in self.answers if given.rule == rule.id), None)

    def asked_of(self, case: Case, rule: OwnRule) -> list[tuple[str, str | None]]:
        """All that a rule's `when` chooses."""
        case = self.applied_to(case)
        fields = fields_of(case)
        return [subject for subject, _, _ in _places(rule, case, fields, _judged(rule, case, fields).applied)]

    def check(
        self, record: GraphRecord | Mapping[str, Any], before: Iterable[GraphRecord | Mapping[str, Any]] = ()
    ) -> list[Finding]:
        """The findings for one decision. A rule that cannot be evaluated is one too: `rule_unchecked`."""
        earlier: dict[str, str] = {}
        facts = [_facts(each, earlier) for each in (*before, record)]
        graph = record.get("graph_id") if isinstance(record, Mapping) else record.graph_id
        fields, rows = Fields([(graph or "", facts)]), np.array([len(facts) - 1])
        judged = {rule: judge_decisions(rule, fields, rows) for rule in self._rules if not rule.is_about_runs}
        for rule in judged.keys() & set(self.asking):
            found = judged[rule]
            judged[rule] = found._replace(
                unchecked=np.union1d(found.applied, found.unchecked), reason=stated("judge_not_named")
            )
        findings: list[Finding] = []
        for rule, found in judged.items():
            findings += _broken(rule, fields, found.broken)
        name = facts[-1].id
        for rule, found in judged.items():
            if len(found.unchecked):
                message = stated("rule_unevaluated", rule=rule.id, reason=found.reason)
                findings.append(_finding("rule_unchecked", rule, message, "", None, (graph, name)))
        return findings + conflicts_among(judged, fields, [])

    def applied_to(self, case: Case) -> Case:
        """The case with what the file says of its tools."""
        return _with_actions(case, self) if self.actions and self.actions != case.actions else case

    def run(self, case: Case) -> Checked:
        """A rule that could not be evaluated everywhere comes first among the findings."""
        case = self.applied_to(case)
        fields = fields_of(case)
        unchecked: list[Finding] = []
        broken: list[Finding] = []
        counts = []
        not_checked = [] if self._rules or self.actions else [stated("no_rules")]
        of_decisions = {}
        for rule in self._rules:
            found, given = _judged(rule, case, fields), self.answers_to(rule)
            if rule.ask:
                found, flagged = _by_judge(rule, given, found, case, fields)
                broken += flagged
                not_checked += given.remarks if given else ()
            elif rule.is_about_runs:
                broken += (_broken_run(rule, case, fields.graphs[number]) for number in found.broken)
            else:
                of_decisions[rule] = found
                broken += _broken(rule, fields, found.broken)
            counted = RuleCount(rule.id, len(found.applied), len(found.broken), len(found.unchecked))
            if rule.ask:
                counted = replace(
                    counted, judge=given and given.judge, validation=stated("judge_not_validated")
                )
            counts.append(counted)
            if len(found.unchecked):
                unchecked.append(_unchecked(rule, found, case, fields))
                continue
            not_checked += _names_not_there(rule, fields)
            if not len(found.applied):
                not_checked.append(stated("rule_applied_to_nothing", rule=rule.id))
        conflicts = conflicts_among(of_decisions, fields, not_checked)
        return Checked([*unchecked, *broken, *conflicts], counts, not_checked)


def _judged(rule: OwnRule, case: Case, fields: Fields) -> Judged:
    if rule.is_about_runs:
        return judge_runs(rule, case, fields)
    return judge_decisions(rule, fields, np.arange(fields.size))


def _places(
    rule: OwnRule, case: Case, fields: Fields, rows: np.ndarray
) -> Iterator[tuple[tuple[str, str | None], str, int | None]]:
    if not rule.is_about_runs:
        return fields.places(rows)
    names = (fields.graphs[number] for number in rows)
    return (((name, None), case.graphs[name].recording, None) for name in names)


def _by_judge(
    rule: OwnRule, given: Answers | None, chosen: Judged, case: Case, fields: Fields
) -> tuple[Judged, list[Finding]]:
    """Whatever has no yes, and no no with a quote, is unchecked."""
    answers = {(answer.graph, answer.node): answer for answer in given.answers} if given else {}
    findings, broken, faults = [], [], {}
    for row, (subject, file, line) in zip(
        chosen.applied, _places(rule, case, fields, chosen.applied), strict=True
    ):
        answer = answers.get(subject)
        if given is None or answer is None or answer.said is None:
            faults[row] = (answer and answer.fault) or stated(
                "judge_not_asked" if given else "judge_not_named"
            )
        elif answer.said == "no":
            quote, judge = answer.quote_in(case.graphs[answer.graph]), given.judge
            message = stated(
                "judge_said_no",
                rule=rule.id,
                demand=rule.message or rule.ask,
                quote=quote,
                model=judge.model,
                version=judge.prompt_version,
            )
            finding = _finding("rule_broken", rule, message, file, line, subject)
            findings.append(replace(finding, quote=quote, judge=judge.name, basis="judged"))
            broken.append(row)
    unchecked = np.array([*chosen.unchecked, *faults], int)
    reason = chosen.reason or next(iter(faults.values()), None)
    return Judged(chosen.applied, np.array(broken, int), unchecked, reason), findings


@per_case
def _with_actions(case: Case, rules: Rules) -> Case:
    return dataclasses.replace(case, actions=rules.actions)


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


def _finding(
    kind: str, rule: OwnRule, message: Statement, file: str, line: int | None, subject: _Subject
) -> Finding:
    graph, node = subject
    found = Finding(kind, node or graph or rule.id, message, file, line, graph, node)
    return replace(found, decision=node, rule=rule.id, severity=rule.severity)


def _names_not_there(rule: OwnRule, fields: Fields) -> list[Statement]:
    unknown = unknown_names(rule.when, fields).all | unknown_names(rule.require, fields).all
    return [stated("rule_names_unknown", rule=rule.id, reason=reason) for reason in unknown.values()]


def _unchecked(rule: OwnRule, found: Judged, case: Case, fields: Fields) -> Finding:
    """It is about no one decision, and names the first few."""
    first = found.unchecked[:_NAMED]
    if rule.is_about_runs:
        names = [fields.graphs[number] for number in first]
        file, line = case.graphs[names[0]].recording, None
    else:
        places = list(fields.places(first))
        names = [ref.node for ref, _, _ in places]
        _, file, line = places[0]
    code = "rule_unevaluated_on_runs" if rule.is_about_runs else "rule_unevaluated_on_decisions"
    extent = stated(code, rule=rule.id, number=len(found.unchecked), names=list(map(repr, names)))
    unknown = _names_not_there(rule, fields)
    is_said = any(statement.values["reason"] == found.reason for statement in unknown)
    why = None if is_said else stated("rule_first_fault", name=names[0], reason=found.reason)
    return _finding("rule_unchecked", rule, joined(*unknown, extent, why), file, line, (None, None))


def _broken(rule: OwnRule, fields: Fields, rows: np.ndarray) -> Iterator[Finding]:
    assert isinstance(rule.when, Condition) and isinstance(rule.require, Condition)
    paths = [*dict.fromkeys([*rule.require.paths, *rule.when.paths])] if len(rows) else []
    names = [name if holder == "field" else written_name(holder, name) for holder, name in paths]
    columns = [fields.column(*path) for path in paths]
    first, numbers = distinct(columns, fields.size, rows)
    opening = stated("rule_broken", rule=rule.id, demand=_demand(rule))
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
        yield replace(_finding("rule_broken", rule, message, file, line, ref), values=values)


def _demand(rule: OwnRule) -> str:
    return rule.message or stated("rule_requires", expression=rule.require.source)


def _shown(name: str, value: Any) -> tuple[Any, Statement]:
    if value is None:
        return None, stated("value_absent", name=name)
    if type(value) is Decimal:
        return str(value), stated("value_is", name=name, value=str(value))
    if type(value) in (int, float, bool):
        return value, stated("value_is", name=name, value=as_text(value))
    text = clip(hidden(text_of(value) or ""), 200)
    return text, stated("value_is", name=name, value=repr(text))


def _broken_run(rule: OwnRule, case: Case, name: str) -> Finding:
    message = stated("rule_broken_by_run", run=name, rule=rule.id, demand=_demand(rule))
    return _finding("rule_broken", rule, message, case.graphs[name].recording, None, (name, None))
