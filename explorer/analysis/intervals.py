"""95% confidence intervals for shares, and for differences of shares."""

import math
from collections.abc import Iterable
from statistics import NormalDist

Interval = tuple[float, float]

_Z = NormalDist().inv_cdf(0.975)


def wilson(hits: float, trials: float) -> Interval:
    """Wilson's score interval for one share."""
    centre = (hits + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(hits * (trials - hits) / trials + _Z**2 / 4) / (trials + _Z**2)
    return (0.0 if hits == 0 else centre - half), (1.0 if hits == trials else centre + half)


def difference(before: float, of_before: float, after: float, of_after: float) -> Interval:
    """Newcombe's interval for the later share minus the earlier, from independent samples."""
    a, b = before / of_before, after / of_after
    (a_low, a_high), (b_low, b_high) = wilson(before, of_before), wilson(after, of_after)
    return b - a - math.hypot(b - b_low, a_high - a), b - a + math.hypot(b_high - b, a - a_low)


def paired_difference(lost: float, gained: float, pairs: float) -> Interval:
    """Agresti and Min's interval for the change of a share among the same cases, decided twice."""
    size = pairs + 2
    centre = (gained - lost) / size
    half = _Z * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / size) / size
    return max(-1.0, centre - half), min(1.0, centre + half)


def in_percent(interval: Interval) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}"


def pooled_ratio(strata: Iterable[tuple[int, int, int, int]]) -> tuple[float | None, Interval | None]:
    """Mantel and Haenszel's ratio of two shares, with Greenland and Robins' interval.

    A stratum is the hits and the size of a group, and then those of the group that it is compared with.
    """
    above = below = spread = 0.0
    for hits, size, other_hits, other_size in strata:
        if size and other_size:
            total = size + other_size
            above += hits * other_size / total
            below += other_hits * size / total
            spread += (size * other_size * (hits + other_hits) - hits * other_hits * total) / total**2
    if not (above and below):
        return (0.0 if below else None), None
    reach = math.exp(_Z * math.sqrt(max(spread, 0) / (above * below)))
    return above / below, (above / below / reach, above / below * reach)
