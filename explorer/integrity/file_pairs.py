"""Which file of today is which file of an earlier list, after a move, a rename or a zip."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Protocol

from explorer.model import match_in_order


class Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def sha256(self) -> str: ...


def pair_files(old: Sequence[Named], new: Sequence[Named]) -> dict[int, int]:
    """Old index to new: by the longest ending that their paths share, and failing that by content."""
    partners: dict[int, int] = {}

    def match(key: Callable[[Named], Hashable]) -> None:
        if len(partners) < min(len(old), len(new)):
            match_in_order(enumerate(map(key, old)), enumerate(map(key, new)), partners)

    def ending(length: int) -> Callable[[Named], Hashable]:
        return lambda file: tuple(file.name.split("/")[-length:])

    match(lambda file: file.name)
    for length in range(max((file.name.count("/") + 1 for file in old), default=0), 0, -1):
        match(ending(length))
    match(lambda file: file.sha256)
    return partners


def pair_by_overlap(
    old: Mapping[int, Iterable[Hashable]], new: Mapping[int, Iterable[Hashable]], partners: dict[int, int]
) -> None:
    """Add the files that were both renamed and changed, known by something that both hold."""
    holders = {key: index for index, keys in reversed(list(new.items())) for key in keys}
    taken = set(partners.values())
    for index, keys in old.items():
        found = next((holders[key] for key in keys if key in holders and holders[key] not in taken), None)
        if found is not None:
            partners[index] = found
            taken.add(found)
