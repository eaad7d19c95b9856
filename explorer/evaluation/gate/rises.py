"""Whether something bad befalls more runs on the new side, and how small a drop in success would show."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from explorer.analysis.intervals import Interval
from explorer.analysis.share_tests import Tally, unpaired_test
from explorer.analysis.stratified import LEVEL, Stratum, by_chance

POWER = 0.8
_NORMAL = NormalDist()
_MOST_TIMES = 10_000


class Counts(NamedTuple):
    """Of one task. A side that did not try it has no runs."""

    base: Tally
    new: Tally

    @property
    def stratum(self) -> Stratum:
        return Stratum(
            self.base.size + self.new.size, self.base.hits + self.new.hits, self.new.size, self.new.hits
        )


class Rise(NamedTuple):
    base: float
    new: float
    interval: Interval
    """For the change, at 95%."""
    p: float
    """Of a rise this large, if both sides are one agent."""
    least_p: float
    """That any sharing out of these hits could give."""


def rise_in(tasks: Sequence[Counts], *, is_paired: bool) -> Rise:
    if not is_paired:
        sides = [[task[side] for task in tasks if task[side].size] for side in (0, 1)]
        base, new = (sum(each.hits for each in side) / sum(each.size for each in side) for side in sides)
        p_value, interval = unpaired_test(*sides, only_rises=True)
        chances, _ = by_chance([_pooled(tasks).stratum])
        return Rise(base, new, interval, p_value, _least_p(chances))
    strata = [task.stratum for task in tasks]
    weight = sum(stratum.weight for stratum in strata)
    base, new = (
        sum(task.stratum.weight * task[side].hits / task[side].size for task in tasks) / weight
        for side in (0, 1)
    )
    chances, seen = by_chance(strata)
    # As if one run more had gone each way, so that agreement throughout does not read as certainty.
    reach = _NORMAL.inv_cdf(0.975) * math.sqrt(sum(stratum.variance for stratum in strata) + 0.5) / weight
    interval = max(new - base - reach, -base), min(new - base + reach, 1 - base)
    return Rise(base, new, interval, min(float(chances[seen:].sum()), 1), _least_p(chances))


def _least_p(chances: np.ndarray) -> float:
    return float(chances[chances > 0][-1])


def _pooled(tasks: Sequence[Counts]) -> Counts:
    base, new = (Tally(*map(sum, zip(*side, strict=True))) for side in zip(*tasks, strict=True))
    return Counts(base, new)


class Reach:
    """The chance of showing a drop, if the new side lost a like share of its successes in every task.

    It is the normal approximation to the exact test. A task's chance of success and its square are estimated
    from both sides, without bias, so tasks that always pass or always fail count for what they tell.
    """

    def __init__(self, failures: Sequence[Counts], *, is_paired: bool) -> None:
        tasks = failures if is_paired else [_as_independent(failures)]
        self._base, self._new = (np.array([task[side].size for task in tasks], float) for side in (0, 1))
        size = self._base + self._new
        wins = size - np.array([task.stratum.hits for task in tasks])
        self._chance, self._square = wins / size, wins * (wins - 1) / (size * (size - 1))
        self.success = float(np.average(self._chance, weights=self._base * self._new / size))

    def power(self, drop: float, times: float = 1) -> float:
        """With so many `times` the trials of each task."""
        base, new, chance, square = self._base * times, self._new * times, self._chance, self._square
        kept, size = 1 - drop / self.success, base + new
        weight = base * new / size
        before, after = chance - square, kept * chance - kept**2 * square
        across = chance * (1 + kept) - 2 * kept * square
        unlike = (base * (base - 1) * before + new * (new - 1) * after + base * new * across) / (
            size * (size - 1)
        )
        needed = _NORMAL.inv_cdf(1 - LEVEL / 2) * math.sqrt((weight * unlike).sum()) + 0.5
        spread = math.sqrt(max((weight**2 * (before / base + after / new)).sum(), 1e-12))
        return _NORMAL.cdf(((weight * chance).sum() * (1 - kept) - needed) / spread)

    @cached_property
    def least_drop(self) -> float | None:
        """To the point. None if not even the loss of every success would show."""
        drops = (min(points / 100, self.success) for points in range(1, math.ceil(100 * self.success) + 1))
        return next((drop for drop in drops if self.power(drop) >= POWER), None)

    def times_for(self, drop: float) -> int | None:
        if not 0 < drop <= self.success:
            return None
        return next((times for times in range(2, _MOST_TIMES) if self.power(drop, times) >= POWER), None)


def _as_independent(tasks: Sequence[Counts]) -> Counts:
    """The trials of one task hang together, so a task counts once."""
    sides = [[task[side] for task in tasks if task[side].size] for side in (0, 1)]
    base, new = (Tally(round(sum(each.hits / each.size for each in side)), len(side)) for side in sides)
    return Counts(base, new)
