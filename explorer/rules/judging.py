"""Which decisions or runs a rule applies to, which break it, and on which it cannot be evaluated."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from explorer.analysis.cel.values import Fault
from explorer.analysis.conditions import FALSE, TRUE, UNKNOWN, Condition, entry_of
from explorer.analysis.fields import Fields
from explorer.analysis.unknown_names import unknown_names
from explorer.model import Case
from explorer.statements import Statement, stated
from .rule_file import OwnRule

_NO_TIME = "no_time_for_rule"


class Judged(NamedTuple):
    """The rows, or the graphs, of each kind."""

    applied: np.ndarray
    broken: np.ndarray
    unchecked: np.ndarray
    reason: Statement | None
    """Of the first that is unchecked."""


def _validity(rule: OwnRule, time: datetime | None) -> int:
    if not (rule.valid_from or rule.valid_until):
        return TRUE
    if time is None:
        return UNKNOWN
    is_early = rule.valid_from and time < rule.valid_from
    is_late = rule.valid_until and time >= rule.valid_until
    return FALSE if is_early or is_late else TRUE


def judge_decisions(rule: OwnRule, fields: Fields, rows: np.ndarray, choice: str | None = None) -> Judged:
    """`choice` stands in for the recorded one."""
    assert isinstance(rule.when, Condition) and isinstance(rule.require, Condition)
    undated = np.zeros(len(rows), bool)
    if rule.valid_from or rule.valid_until:
        codes, times = fields.column("field", "time")
        valid = np.array([_validity(rule, time) for time in times], np.int8)[codes[rows]]
        rows = rows[valid != FALSE]
        undated = valid[valid != FALSE] == UNKNOWN
    when = rule.when.truths(fields, rows, choice)
    applied = rows[(when.states == TRUE) & ~undated]
    required = rule.require.truths(fields, applied, choice)
    causes = [
        (rows[when.states == UNKNOWN], when.reason),
        (applied[required.states == UNKNOWN], required.reason),
        (rows[(when.states == TRUE) & undated], stated(_NO_TIME)),
    ]
    unchecked = np.concatenate([at_fault for at_fault, _ in causes])
    reason = next((reason for at_fault, reason in causes if len(at_fault)), None)
    return Judged(applied, applied[required.states == FALSE], unchecked, reason)


def judge_runs(rule: OwnRule, case: Case, fields: Fields) -> Judged:
    applied, broken, faults = [], [], {}
    for number, when, required in _results_of_runs(rule, case, fields):
        if when is True:
            applied.append(number)
        if required is False:
            broken.append(number)
        for result in (when, required):
            if isinstance(result, Fault):
                faults[number] = result
    reason = next((fault.reason for fault in faults.values()), None)
    return Judged(np.array(applied, int), np.array(broken, int), np.array(list(faults), int), reason)


def _results_of_runs(
    rule: OwnRule, case: Case, fields: Fields
) -> Iterator[tuple[int, bool | Fault, bool | Fault | None]]:
    """Of `when` and, where that holds, of `require`."""
    expressions = rule.when, rule.require
    unknown = {expression: unknown_names(expression, fields).impossible for expression in expressions}
    wants_run = any(part.uses(name) for part in expressions for name in ("request", "success", "messages"))
    for number, name in enumerate(fields.graphs):
        run, facts = case.graphs[name].run, fields.facts_of(number)
        if facts is None or (run and run.is_under_way):
            continue
        valid = _validity(rule, next((decision.time for decision in facts if decision.time), None))
        data: dict[str, Any] = {"graph": name, "request": None, "success": None, "messages": None}
        if wants_run and run:
            data |= run.run_facts()
        results = (
            part.holds(data | {"decisions": [entry_of(one, name, part) for one in facts]}, unknown[part])
            for part in expressions
        )
        when = valid != FALSE and next(results)
        if when is True and valid == UNKNOWN:
            when = Fault(_NO_TIME)
        yield number, when, next(results) if when is True else None
