"""Which runs descend from one another. A file may say anything, so no run is let descend from itself."""

from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Families(Generic[T]):
    def __init__(self) -> None:
        self._above: dict[T, T] = {}

    def head_of(self, member: T) -> T:
        passed = []
        while member in self._above:
            passed.append(member)
            member = self._above[member]
        self._above.update(dict.fromkeys(passed, member))
        return member

    def adopt(self, parent: T, child: T) -> bool:
        """Unless the child has a parent, or is above this one."""
        if child in self._above or self.head_of(parent) == child:
            return False
        self._above[child] = parent
        return True
