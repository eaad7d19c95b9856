"""Whether the share of one answer differs between two sides, whose decisions come in related groups.

- The same groups decided twice: an exact sign test on the groups whose count changed.
- Otherwise Fisher's exact test, on counts that are divided by the design effect (Rao and Scott). So ten
  decisions of a group count as ten where they are unrelated, and as one where they always agree.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from .intervals import Interval, difference, paired_difference


class Tally(NamedTuple):
    """Of one group: how many of its decisions gave the answer."""

    hits: int
    size: int


class Moved(NamedTuple):
    """Of one group that was decided twice: how many of its decisions left the answer, and came to it."""

    lost: float
    gained: float


def paired_test(groups: Sequence[Moved], decisions: int) -> tuple[float, Interval]:
    from scipy import stats

    lost, gained = (sum(side) for side in zip(*groups, strict=True))
    rose, fell = sum(g.gained > g.lost for g in groups), sum(g.gained < g.lost for g in groups)
    effect = max(1, sum((g.gained - g.lost) ** 2 for g in groups) / max(lost + gained, 1))
    p_value = stats.binomtest(rose, rose + fell).pvalue if (rose - fell) * (gained - lost) > 0 else 1
    return float(p_value), paired_difference(lost / effect, gained / effect, decisions / effect)


def unpaired_test(
    before: Sequence[Tally], after: Sequence[Tally], *, only_rises: bool = False
) -> tuple[float, Interval]:
    from scipy import stats

    alike = _correlation([*before, *after])
    (a, of_a), (b, of_b) = (_effective(side, alike) for side in (before, after))
    sizes = max(round(of_a), 1), max(round(of_b), 1)
    hits = round(a / of_a * sizes[0]), round(b / of_b * sizes[1])
    table = [[each, size - each] for each, size in zip(hits, sizes, strict=True)]
    p_value = stats.fisher_exact(table, "less" if only_rises else "two-sided").pvalue
    return float(p_value), difference(a, of_a, b, of_b)


def _effective(groups: Sequence[Tally], alike: float) -> tuple[float, float]:
    """The hits and the size of an independent sample that tells as much."""
    size = sum(group.size for group in groups)
    effect = 1 + alike * (sum(group.size**2 for group in groups) / size - 1)
    return sum(group.hits for group in groups) / effect, size / effect


def _correlation(groups: Sequence[Tally]) -> float:
    """Between two decisions of one group, if nothing changed."""
    share = fmean(hits / size for hits, size in groups)
    if not 0 < share < 1:
        return 1
    products = [
        ((hits - size * share) ** 2 - hits * (1 - share) ** 2 - (size - hits) * share**2)
        / (size * (size - 1))
        for hits, size in groups
        if size > 1
    ]
    # One more group that agrees throughout, since a few groups can look unrelated by chance.
    return min(max((sum(products) / (share * (1 - share)) + 1) / (len(products) + 1), 0), 1)
