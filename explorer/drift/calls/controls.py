"""Asks again until it shows whether a seed is what changed a choice.

A server may take a seed and ignore it, and then one control gives the recorded choice by chance. So the
recorded seed and the new one are tried in turns, and each must keep to its own choice.
"""

from explorer.drift.dispatch import Received
from explorer.providers.functions import SEED_TRIALS
from explorer.statements import Statement
from .matching import matched
from .planned_calls import PlannedCall


def most_controls(planned: PlannedCall) -> int:
    """Of a provider that we run ourselves, it is known that it honours seeds."""
    if not planned.sends_its_seed:
        return 0
    return 2 * SEED_TRIALS - 1 if getattr(planned.provider, "may_ignore_seed", True) else 1


class Controls:
    """The replies to one call whose first reply, with a new seed, differed from the record."""

    def __init__(self, planned: PlannedCall, first: Received) -> None:
        self.planned = planned
        self.recorded_seed: list[Received] = []
        self.new_seed = [first]

    @property
    def is_new_seed_next(self) -> bool:
        return len(self.recorded_seed) == len(self.new_seed)

    @property
    def next_side(self) -> list[Received]:
        return self.new_seed if self.is_new_seed_next else self.recorded_seed

    @property
    def error(self) -> Statement | None:
        return next(filter(None, (received.error for received in self.recorded_seed + self.new_seed)), None)

    @property
    def varies(self) -> bool:
        """Whether one seed gave different choices."""
        return any(len(set(map(_tools, side)) - {None}) > 1 for side in (self.recorded_seed, self.new_seed))

    @property
    def is_settled(self) -> bool:
        if not self.recorded_seed:
            return False
        asked = len(self.recorded_seed) + len(self.new_seed) - 1
        if self.error or self.varies or asked >= most_controls(self.planned):
            return True
        # Only what flipped with the new seed, and not with the recorded one, can be put down to the seed.
        return not self._flipped(self.new_seed[0]) - self._flipped(self.recorded_seed[0])

    def _flipped(self, received: Received) -> set[int]:
        pairs = matched(self.planned.chosen, received.reply.calls if received.reply else ())
        return {number for number, pair in enumerate(pairs) if pair.change == "choice"}


def _tools(received: Received) -> tuple[str, ...] | None:
    return tuple(sorted(tool for tool, _ in received.reply.calls)) if received.reply else None
