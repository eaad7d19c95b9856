"""Decisions to which two rules apply that no answer can satisfy together."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from explorer.analysis.fields import Fields, distinct
from explorer.limits import LIMITS
from explorer.model import Finding
from explorer.statements import NotDone, stated
from .judging import Judged, judge_decisions
from .rule_file import OwnRule


def conflicts_among(judged: Mapping[OwnRule, Judged], fields: Fields, not_checked: NotDone) -> list[Finding]:
    """Where two rules conflict, the recorded answer breaks one. Only rules that name the choice can."""
    choosy = [rule for rule in judged if rule.when.uses("choice") or rule.require.uses("choice")]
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
                tried = [judge_decisions(rule, fields, own, answer) for rule in (one, other)]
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
                        severity="medium",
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
