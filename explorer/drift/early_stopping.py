"""Stopping a sweep or an ablation once its ranking is settled.

The rates are looked at after every few seeds. Such a run reports `anytime` intervals, which hold whenever and
why ever it stops. So the rules here decide only where calls are spent, and may use Wilson's narrower ones.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from explorer.analysis.intervals import Interval, anytime, wilson

Key = TypeVar("Key")
_FIRST_LOOK = 6


class Share(NamedTuple):
    hits: int
    runs: int

    @classmethod
    def of(cls, rate: float | None, runs: int) -> "Share":
        return cls(round((rate or 0) * runs), runs)


class Budget(NamedTuple):
    seeds: int
    stop_early: bool = False

    def interval(self, share: Share) -> Interval | None:
        if not share.runs:
            return None
        return anytime(*share, self.seeds) if self.stop_early else wilson(*share)

    def next_offsets(self, done: int) -> range:
        """The seed offsets from one look to the next."""
        until = max(_FIRST_LOOK, done + 2, done + done // 8) if self.stop_early else self.seeds
        return range(done + 1, min(until, self.seeds) + 1)

    def rounds(self) -> Iterator[range]:
        done = 0
        while offsets := self.next_offsets(done):
            yield offsets
            done = offsets[-1]

    def clears(self, share: Share, other: Share) -> bool:
        """Whether its interval lies wholly above the other's."""
        above = self.interval(share)
        below = self.interval(other)
        return bool(above and below and above[0] > below[1])

    def leader(self, shares: Sequence[Share]) -> Share:
        """The one that is surely highest."""
        return max(shares, key=lambda share: self.interval(share) or (0, 0))

    def is_settled(self, shares: Sequence[Share]) -> bool:
        """Whether one clears all the others. A single one is no ranking, and gets all its seeds."""
        if not self.stop_early or len(shares) < 2:
            return False
        leader = self.leader(shares)
        return sum(self.clears(leader, share) for share in shares) == len(shares) - 1

    def contenders(self, shares: Mapping[Key, Share]) -> list[Key]:
        """Those whose interval still reaches the highest rate, until the ranking is settled."""
        if not self.stop_early or not shares:
            return list(shares)
        if self.is_settled(list(shares.values())):
            return []
        highest = max(share.hits / max(share.runs, 1) for share in shares.values())
        return [key for key, share in shares.items() if _ordinary(share)[1] >= highest]

    def could_clear(self, share: Share, control: Share) -> bool:
        """Whether all the seeds would show it, at the top of its interval and the foot of the control's."""
        at_best = Share(math.floor(_ordinary(share)[1] * self.seeds), self.seeds)
        at_least = Share(math.ceil(_ordinary(control)[0] * self.seeds), self.seeds)
        return self.clears(at_best, at_least)


def _ordinary(share: Share) -> Interval:
    return wilson(*share) if share.runs else (0.0, 1.0)
