"""Which of a transcript's messages are in its context, once turns have been undone."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter


@dataclass(frozen=True)
class Branch:
    """Stretches of places in a conversation. Each tuple is in their order, and many calls share it."""

    head: range = range(0)
    """The system prompt and the tools, which are sent first wherever they stand."""
    kept: tuple[range, ...] = ()
    start: int = 0
    """From here on, every place is in the context."""
    undone: tuple[range, ...] = ()

    def resumed(self, end: int, place: int) -> "Branch":
        """As it stood at `end`, going on at `place`."""
        kept = (*self.kept, range(self.start, end))
        return replace(self, kept=kept, start=place, undone=(*self.undone, range(end, place)))

    def with_head(self, head: range) -> "Branch":
        """`head` has just been added to the conversation."""
        return replace(self, head=head, kept=(*self.kept, range(self.start, head.start)), start=head.stop)


@dataclass(frozen=True)
class Sent:
    """The places of one prompt."""

    branch: Branch
    end: int

    def __iter__(self) -> Iterator[int]:
        return chain(self.branch.head, *self.branch.kept, range(self.branch.start, self.end))


def is_among(place: int, stretches: tuple[range, ...]) -> bool:
    index = bisect_right(stretches, place, key=attrgetter("start"))
    return index > 0 and place in stretches[index - 1]
