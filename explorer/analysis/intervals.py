"""95% confidence intervals for shares, and for differences of shares."""

import math
from collections.abc import Iterable
from statistics import NormalDist
from threading import Lock

from cachetools import LRUCache, cached

Interval = tuple[float, float]

_Z = NormalDist().inv_cdf(0.975)
_RISK_ON_THE_WAY = 0.01
_RISK_AT_THE_END = 0.04


def wilson(hits: float, trials: float) -> Interval:
    """Wilson's score interval for one share."""
    centre = (hits + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(hits * (trials - hits) / trials + _Z**2 / 4) / (trials + _Z**2)
    return (0.0 if hits == 0 else centre - half), (1.0 if hits == trials else centre + half)


@cached(LRUCache(4096), lock=Lock())
def anytime(hits: int, trials: int, most: int) -> Interval:
    """A confidence sequence: with 95% confidence, the share is in it after every one of up to `most` trials.

    Before the last trial it is Robbins' mixture, with Jeffreys' prior. At the last it is Clopper and
    Pearson's interval. Their risks add up to 5%, and most is kept for the end, where it is then little
    wider than Wilson's.
    """
    return _anytime_floor(hits, trials, most), 1 - _anytime_floor(trials - hits, trials, most)


def _anytime_floor(hits: int, trials: int, most: int) -> float:
    from scipy.optimize import brentq
    from scipy.special import betaincinv, betaln, xlog1py, xlogy

    misses = trials - hits
    if not hits:
        return 0.0
    if trials == most:
        return float(betaincinv(hits, misses + 1, _RISK_AT_THE_END / 2))
    least_likelihood = betaln(hits + 0.5, misses + 0.5) - betaln(0.5, 0.5) + math.log(_RISK_ON_THE_WAY)

    def margin(share: float) -> float:
        return float(xlogy(hits, share) + xlog1py(misses, -share) - least_likelihood)

    return float(brentq(margin, 1e-15, hits / trials))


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


def exact(hits: int, trials: int) -> Interval:
    """Clopper and Pearson's interval, which covers at least 95% however rare the hits are."""
    from scipy.special import betaincinv

    low = float(betaincinv(hits, trials - hits + 1, 0.025)) if hits else 0.0
    return low, float(betaincinv(hits + 1, trials - hits, 0.975)) if hits < trials else 1.0
