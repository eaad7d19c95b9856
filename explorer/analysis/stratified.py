"""The exact test for two sorts of run within each of several tasks, and the correction for trying many."""

import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

LEVEL = 0.05


class Stratum(NamedTuple):
    """One task: its runs and their hits, and those among them that are singled out."""

    size: int
    hits: int
    drawn: int
    drawn_hits: int

    @property
    def weight(self) -> float:
        """Mantel and Haenszel's."""
        return self.drawn * (self.size - self.drawn) / self.size

    @property
    def excess(self) -> float:
        return self.drawn_hits - self.drawn * self.hits / self.size

    @property
    def variance(self) -> float:
        """Of the excess, if the sort of run has no bearing."""
        return self.weight * self.hits * (self.size - self.hits) / (self.size * max(self.size - 1, 1))


@cached(LRUCache(256), lock=threading.Lock())
def _chances(size: int, hits: int, drawn: int) -> np.ndarray:
    """They are kept, since most tasks have the same few counts and each call of scipy is slow."""
    from scipy.stats import hypergeom

    # `pmf` takes seconds for tens of thousands of runs.
    chances: np.ndarray = np.exp(hypergeom.logpmf(np.arange(drawn + 1), size, hits, drawn))
    return chances


def by_chance(strata: Iterable[Stratum]) -> tuple[np.ndarray, int]:
    """The chances of 0, 1, 2 and more hits among the runs singled out, and how many there were."""
    chances, seen = np.ones(1), 0
    for size, hits, drawn, drawn_hits in strata:
        if 0 < drawn < size and 0 < hits < size:
            chances, seen = np.convolve(chances, _chances(size, hits, drawn)), seen + drawn_hits
    return chances, seen


def holm(p_values: Sequence[float], weights: Sequence[float] | None = None) -> list[float]:
    """Each corrected for the others. One with more weight gets more of the level."""
    shares = weights or [1.0] * len(p_values)
    corrected, left, worst = [1.0] * len(p_values), sum(shares), 0.0
    for place in sorted(range(len(p_values)), key=lambda place: p_values[place] / shares[place]):
        worst = corrected[place] = min(max(worst, p_values[place] * left / shares[place]), 1.0)
        left -= shares[place]
    return corrected
