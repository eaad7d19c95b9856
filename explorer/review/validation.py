"""How good a judge is, by a reviewer's answers on a blind sample of what it passed and of what it flagged."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from explorer.analysis.intervals import Interval, exact
from explorer.analysis.samples import Drawn
from explorer.errors import ArgumentError
from explorer.model import Case, Ref
from explorer.rules.asking.answers import Answers
from explorer.rules.audit import Audit
from explorer.statements import Statement, stated
from .entries import Entry, JudgeSample, RuleAnswer
from .overlay import standing


class Share(Struct, frozen=True):
    value: float
    interval: Interval

    def __str__(self) -> str:
        return f"{self.value:.0%} ({self.interval[0]:.0%} to {self.interval[1]:.0%})"


class Validation(Struct, frozen=True):
    """Each is None where there is nothing to take a share of."""

    precision: Share | None
    recall: Share | None
    breaches: Share


class Stratum(NamedTuple):
    """What the judge flagged, or what it passed."""

    size: int
    sampled: int
    breaches: int


def validation_of(flagged: Stratum, passed: Stratum) -> Validation:
    """The intervals are Clopper and Pearson's, joined by Zou and Donner's method for the rate of breaches."""
    (found, found_low, found_high), (missed, missed_low, missed_high) = map(_breaches_in, (flagged, passed))
    total, size = found + missed, flagged.size + passed.size
    low = total - math.hypot(found - found_low, missed - missed_low)
    high = total + math.hypot(found_high - found, missed_high - missed)
    precision = recall = None
    if flagged.size:
        precision = Share(found / flagged.size, (found_low / flagged.size, found_high / flagged.size))
    if total:
        least, most = found_low / (found_low + missed_high), found_high / (found_high + missed_low)
        recall = Share(found / total, (least, most))
    return Validation(precision, recall, Share(total / size, (max(low, 0) / size, min(high, size) / size)))


def _breaches_in(stratum: Stratum) -> tuple[float, float, float]:
    if not stratum.size:
        return 0, 0, 0
    low, high = exact(stratum.breaches, stratum.sampled)
    return stratum.size * stratum.breaches / stratum.sampled, stratum.size * low, stratum.size * high


def draw(case: Case, given: Answers, size: int) -> JudgeSample:
    """Up to `size` of each, in an order that tells nothing. It is the same each time."""
    judged = [answer for answer in given.answers if answer.said]
    judged.sort(
        key=lambda answer: hashlib.sha256(ascii((given.ask, answer.graph, answer.node)).encode()).digest()
    )
    chosen = [answer for said in ("yes", "no") for answer in [a for a in judged if a.said == said][:size]]
    if not chosen:
        raise ArgumentError("The judge has passed and flagged nothing yet. Ask it first.")
    chosen.sort(key=lambda answer: hashlib.sha256(ascii((answer.graph, answer.node)).encode()).digest())
    members = (
        Drawn(answer.graph, answer.node or next(iter(case.graphs[answer.graph].nodes)), answer.said)
        for answer in chosen
    )
    return JudgeSample(given.rule, given.ask, given.judge, tuple(members))


class Member(NamedTuple):
    ref: Ref | None
    """None if its record has changed or gone."""
    by_judge: str | None
    holds: bool | None
    """By the reviewer. None until they have answered."""


def sample_for(given: Answers, entries: Sequence[Entry]) -> list[Member]:
    """The latest that was drawn for this question and this judge."""
    members: list[tuple[Ref | None, str | None]] = []
    said: dict[Ref | None, bool] = {}
    for entry in standing(entries):
        act = entry.act
        if isinstance(act, JudgeSample) and (act.ask, act.judge) == (given.ask, given.judge):
            refs = (place.ref if place.fate == "same" else None for place in entry.places)
            members = list(zip(refs, (drawn.stratum for drawn in act.members), strict=False))
        elif isinstance(act, RuleAnswer) and act.ask == given.ask and entry.ref:
            said[entry.ref] = act.holds
    return [Member(ref, by_judge, said.get(ref)) for ref, by_judge in members]


def measured(given: Answers, entries: Sequence[Entry]) -> Statement:
    """Only a whole sample counts, or the hard cases could be left out of it."""
    members = [member for member in sample_for(given, entries) if member.ref]
    sizes = Counter(answer.said for answer in given.answers)
    flagged, passed = (
        Stratum(sizes[said], len(own), own.count(False))
        for said in ("no", "yes")
        for own in [[member.holds for member in members if member.by_judge == said]]
    )
    is_whole = bool(members) and all(member.holds is not None for member in members)
    if (
        not is_whole
        or any(stratum.size and not stratum.sampled for stratum in (flagged, passed))
        or not flagged.size + passed.size
    ):
        return stated("judge_not_validated")
    found = validation_of(flagged, passed)
    return stated(
        "judge_validated",
        number=len(members),
        precision=str(found.precision or "none, as it flagged nothing"),
        recall=str(found.recall or "unknown, as the sample has no breach"),
        breaches=str(found.breaches),
        judged=flagged.size + passed.size,
    )


def with_validations(audit: Audit, answers: Sequence[Answers], entries: Sequence[Entry]) -> Audit:
    said = {given.rule: measured(given, entries) for given in answers}
    counts = [
        structs.replace(rule, validation=said[rule.id]) if rule.id in said else rule for rule in audit.rules
    ]
    return structs.replace(audit, rules=counts)
