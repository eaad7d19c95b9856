"""What the first page of a report says, from the data in the report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.drift import display
from explorer.drift.results import Replay
from explorer.phrases import count
from explorer.review.entries import Entry, SampleAct, Status
from explorer.review.overlay import sample_of, standing
from explorer.review.register import STATUSES, Group
from explorer.review.verdicts import Outcome, agreement_in, error_rate_of, outcome_of, same_name, verdicts
from explorer.rules.asking.answers import Judge
from .report import Report

_OUTCOMES: dict[Outcome, str] = {
    "accept": "accepted",
    "flag": "flagged",
    "reject": "rejected",
    "disputed": "disputed",
}


class Reviewer(NamedTuple):
    name: str
    how: str


def reviewers_of(report: Report) -> list[Reviewer]:
    ways: dict[str, dict[str, None]] = {}
    names: dict[str, str] = {}
    named = [(entry.reviewer, _how_named(entry)) for entry in report.review]
    if report.reviewer and same_name(report.reviewer) not in (same_name(name) for name, _ in named):
        named.append((report.reviewer, "name typed"))
    for name, how in named:
        ways.setdefault(names.setdefault(same_name(name), name), {})[how] = None
    return [Reviewer(name, " or ".join(how)) for name, how in ways.items()]


def _how_named(entry: Entry) -> str:
    if entry.format_version == 1:
        return "not recorded whether signed in"
    return "signed in" if entry.is_signed_in else "name typed"


def by_severity(groups: Sequence[Group]) -> list[tuple[str, list[int]]]:
    """Each with how many findings have each status."""
    numbers: dict[str, Counter[Status]] = {}
    for group in groups:
        numbers.setdefault(group.severity, Counter()).update(group.statuses)
    return [(severity, [counted[status] for status in STATUSES]) for severity, counted in numbers.items()]


def further_results(report: Report) -> Iterator[tuple[str, str]]:
    """A line for each part that the report has, with its heading."""
    given, runs = verdicts(report.review), report.results.runs
    if given:
        outcomes = Counter(map(outcome_of, given.values()))
        tally = ", ".join(f"{outcomes[key]:,} {word}" for key, word in _OUTCOMES.items() if outcomes[key])
        yield "Verdicts", f"Reviewers judged {count(len(given), 'decision')}: {tally}."
    for entry in standing(report.review):
        if isinstance(entry.act, SampleAct):
            yield entry.kind.capitalize(), error_rate_of(sample_of(entry, entry.act.drawn), given)
    if agreement := agreement_in(given):
        yield "Agreement", agreement.statement
    for rule in report.results.audit.rules:
        if isinstance(rule.judge, Judge):
            by = f"{rule.judge.model}, with prompt version {rule.judge.prompt_version}"
            yield "Judged by a model", f"The rule {rule.id} was judged by {by}. {rule.validation}"
    if runs and runs.pass_hat_k:
        yield "Runs", runs.statement
    for result in (report.drift, *(each.result for each in report.drift_results if each.title is None)):
        if isinstance(result, Replay):
            yield f"Replay ({result.basis})", " ".join([*result.not_run[:1], display.replay_summary(result)])
