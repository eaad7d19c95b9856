"""What goes with failure. It is association: a habit may be a symptom of trouble as well as its cause.

Where most runs are one of several trials of a task, runs are compared only within their task, by the exact
test for stratified tables. Otherwise all are one stratum, which is Fisher's test. Holm's method corrects for
the number tried.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from explorer.analysis.intervals import Interval, in_percent, wilson
from explorer.analysis.stratified import LEVEL, Stratum, by_chance, holm
from explorer.statements import Statement, stated

_CODES = {
    "tool": "trait_tool",
    "error": "reason_error",
    "failure": "trait_failure",
    "finding": "trait_finding",
    "rule": "trait_rule",
    "missing": "trait_missing",
    "other_arguments": "trait_other_arguments",
    "extra": "trait_extra",
}
NO_CAUSE = (
    "This is association, not cause: a habit may be a symptom of trouble. Replay or ablate a decision to "
    "test it."
)


class Trait(NamedTuple):
    kind: str
    name: str | None
    """Of the tool, the finding or the rule. None for any tool."""

    @property
    def label(self) -> Statement:
        return stated(_CODES[self.kind], name=self.name or stated("any_tool"))


class Share(Struct, frozen=True):
    runs: int
    successes: int
    rate: float
    interval: Interval


class Association(Struct, frozen=True):
    kind: str
    name: str | None
    label: Statement
    with_it: Share
    without_it: Share
    difference: float | None
    """In the rate of success, among comparable runs. None if no task has runs of both sorts."""
    within_tasks: bool
    p_value: float
    corrected_p_value: float = 1
    significant: bool = False


class Judged(NamedTuple):
    task: Hashable
    success: bool
    traits: Collection[Trait]


Tally = tuple[Counter[Hashable], Counter[Hashable]]


def tally_of(runs: Sequence[Judged]) -> Tally:
    """How many of the runs each task has, and how many of those succeeded."""
    return Counter(run.task for run in runs), Counter(run.task for run in runs if run.success)


def associations_in(runs: Sequence[Judged]) -> list[Association]:
    """Those that go with failure first, the surest first."""
    trials, _ = tally_of(runs)
    within = 2 * sum(size for size in trials.values() if size > 1) >= len(runs)
    if not within:
        runs = [run._replace(task=None) for run in runs]
    having: dict[Trait, list[Judged]] = {}
    for run in runs:
        for trait in run.traits:
            having.setdefault(trait, []).append(run)
    overall = tally_of(runs)
    found = [_tested(trait, own, overall, within) for trait, own in having.items() if len(own) < len(runs)]
    found.sort(key=lambda each: (each.p_value, each.name is None, each.kind, each.name))
    corrected = zip(found, holm([each.p_value for each in found]), strict=True)
    found = [replace(each, corrected_p_value=p, significant=p <= LEVEL) for each, p in corrected]
    return sorted(found, key=lambda each: (each.difference or 0) >= 0)


def _share(successes: int, runs: int) -> Share:
    return Share(runs, successes, successes / runs, wilson(successes, runs))


def _tested(trait: Trait, runs: Sequence[Judged], overall: Tally, within: bool) -> Association:
    held, won = tally_of(runs)
    sizes, wins = overall
    strata = [Stratum(sizes[task], wins[task], drawn, won[task]) for task, drawn in held.items()]
    chances, seen = by_chance(strata)
    weight, excess = sum(each.weight for each in strata), sum(each.excess for each in strata)
    p_value = min(float(chances[chances <= chances[seen] * (1 + 1e-9)].sum()), 1)
    with_it = _share(won.total(), held.total())
    without_it = _share(wins.total() - won.total(), sizes.total() - held.total())
    difference = excess / weight if weight else None
    return Association(*trait, trait.label, with_it, without_it, difference, within, p_value)


def association_rows(found: Sequence[Association]) -> tuple[list[str], list[list[str]]]:
    def share(each: Share) -> str:
        return f"{each.rate:.0%} of {each.runs:,} ({in_percent(each.interval)})"

    rows = [
        [
            each.label,
            share(each.with_it),
            share(each.without_it),
            "no task has both" if each.difference is None else f"{100 * each.difference:+.0f} points",
            f"{'yes' if each.significant else 'no'} (p "
            f"{'< 0.001' if each.corrected_p_value < 0.001 else f'= {each.corrected_p_value:.3f}'})",
        ]
        for each in found
    ]
    where = "Within a task" if found and found[0].within_tasks else "Difference"
    return ["Trait", "Success with it", "Without it", where, "Beyond chance"], rows


def statement_on(found: Sequence[Association]) -> str:
    if not found:
        return "Nothing can be compared. That takes runs that succeeded and runs that failed."
    named = [each.label for each in found if each.significant and (each.difference or 0) < 0]
    how = (
        "within each task"
        if found[0].within_tasks
        else "across all tasks, as few were tried twice, so a hard task can look like a bad habit"
    )
    verdict = (
        f"{len(named):,} of {len(found):,} traits go with failure beyond chance. The surest: {named[0]}."
        if named
        else f"None of {len(found):,} traits goes with failure beyond chance."
    )
    return f"{verdict} Runs are compared {how}, and p is corrected for the number tried."


def beyond_chance(found: Sequence[Association]) -> list[Association]:
    return [each for each in found if each.significant]
