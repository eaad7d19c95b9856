"""What one reading of some paths worked out, so that the next does only the work that has changed."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from .files import InputFile

T = TypeVar("T")
_Kept = tuple[object, Any, Any]
"""The inputs, the result, and what was recalled in working it out."""


class Memory:
    """A result is given again only for inputs that are equal. One that a reading does not use is dropped."""

    def __init__(self) -> None:
        self._earlier: dict[Hashable, _Kept] = {}
        self._latest: dict[Hashable, _Kept] = {}
        self._members: dict[str, InputFile] = {}

    def recall(self, key: Hashable, inputs: object, work: Callable[[], T]) -> tuple[T, bool]:
        """The result, and whether it is an earlier one."""
        outer, kept = self._latest, self._earlier.get(key)
        if kept is not None and kept[0] == inputs:
            _, result, inner = kept
            was_kept = True
        else:
            inner = self._latest = {}
            try:
                result, was_kept = work(), False
            finally:
                self._latest = outer
        outer.update(inner)
        outer[key] = inputs, result, inner or ()
        return result, was_kept

    def end_reading(self) -> None:
        self._earlier, self._latest = self._latest, {}

    def follow(self, members: Sequence[InputFile]) -> None:
        """Join the files that came out of archives to their last reading."""
        for file in members:
            file.after(self._members.get(file.name))
        self._members = {
            file.name: InputFile(file.name, file.data, bookmark=file.bookmark) for file in members
        }
