"""An export goes through its rows more than once, to learn what to mask before it writes any."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from explorer.model import Case

T = TypeVar("T")


class _MadeAgain(Generic[T]):
    def __init__(self, make: Callable[[], Iterator[T]]) -> None:
        self._make = make

    def __iter__(self) -> Iterator[T]:
        return self._make()


def repeatable(case: Case, make: Callable[[], Iterator[T]]) -> Iterable[T]:
    """Those of a large case are made anew for each pass, so that they are never all in memory."""
    return _MadeAgain(make) if case.store else list(make())
