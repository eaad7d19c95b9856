"""Decisions as columns, and what a reviewer says that a table's own columns mean."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np
from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.phrases import listing

DETAILS = ("effects", "sources", "is_action", "permission_mode")
ROLES = ("choice", "id", "time", "question", "agent", "rationale", "outcome")


class Columns(Struct, frozen=True, omit_defaults=True):
    """The heading of the column that has each role. The others are inputs, unless they are ignored."""

    choice: str
    id: str | None = None
    time: str | None = None
    question: str | None = None
    agent: str | None = None
    rationale: str | None = None
    outcome: str | None = None
    ignore: tuple[str, ...] = ()
    sheet: str | None = None

    @property
    def roles(self) -> dict[str, str]:
        return {role: heading for role in ROLES if (heading := getattr(self, role))}

    @property
    def pairs(self) -> list[str]:
        """As `--columns` takes them."""
        return [
            *(f"{role}={name}" for role, name in self.roles.items()),
            *(f"ignore={name}" for name in self.ignore),
        ]


def columns_from(given: "Columns | Mapping[str, Any] | None", sheet: str | None = None) -> Columns | None:
    if given is None or isinstance(given, Columns):
        return given
    if unknown := given.keys() - {*ROLES, "ignore"}:
        raise ArgumentError(
            f"--columns has no key {listing(sorted(unknown))}. The keys are {', '.join(ROLES)} and ignore."
        )
    if not given.get("choice"):
        raise ArgumentError("Say which column is the decision: --columns choice=HEADING.")
    ignored = given.get("ignore", ())
    return Columns(
        **{**given, "ignore": (ignored,) if isinstance(ignored, str) else tuple(ignored), "sheet": sheet}
    )


class Facts(Struct, gc=False):
    """What a rule or a count can know of one decision."""

    id: str
    type: str | None
    time: datetime | None
    question: str | None
    choice: str | None
    agent: str | None
    outcome: str | None
    inputs: Mapping[str, Any]
    file: str = ""
    line: int | None = None
    answers: Sequence[str] | None = None
    arguments: Mapping[str, Any] = {}
    result: str | None = None
    last_user_message: str | None = None
    detail: Callable[[str], Any] | None = None
    """Works out one of the `DETAILS` of a trace's decision, which take too long to have at hand."""

    def field(self, name: str) -> Any:
        if name in DETAILS:
            return self.detail(name) if self.detail else None
        return getattr(self, name)


class Coded(NamedTuple):
    """A column with each distinct value once. None is the value of a row that has none."""

    codes: np.ndarray
    values: Sequence[Any]


def coded(cells: Iterable[Any]) -> Coded:
    places: dict[Hashable, int] = {}
    values: list[Any] = []
    codes = []
    for cell in cells:
        key = cell if cell is None or type(cell) is str else hashable(cell)
        if (place := places.get(key)) is None:
            place = places[key] = len(values)
            values.append(cell)
        codes.append(place)
    return Coded(np.array(codes, np.int32), values)


def hashable(value: Any) -> Hashable:
    """True is not 1, and the order of keys does not count."""
    if isinstance(value, dict | list):
        return msgspec.json.encode(value, order="sorted")
    return (value,) if type(value) is bool else value


class Columnar(Protocol):
    """Some decisions, of which only the columns that are asked for are built."""

    @property
    def size(self) -> int: ...

    @property
    def input_names(self) -> Sequence[str]: ...

    @property
    def other_names(self) -> Sequence[str]:
        """Of a table's columns that are no inputs."""

    def field(self, name: str) -> Coded:
        """One of `Facts`."""

    def named(self, name: str, *, as_written: bool = False) -> Coded:
        """An input, or another column."""

    def places(self, rows: Sequence[int]) -> list[tuple[str, str, int | None]]:
        """The id, the file and the line of each."""


class Tabular(Columnar, Protocol):
    """The rows of a table in a file."""

    @property
    def columns(self) -> Columns:
        """The sheet that was read, and the headings of the choice and the id as the file spells them."""

    @property
    def sheets(self) -> Sequence[str]:
        """All those of its workbook."""

    def rows_as_json(self, *, as_stored: bool = False) -> Iterator[str]:
        """The cells of each decision by their headings, as `canonical` would write them.

        `as_stored` is without what merging, errors and formats add, as earlier releases read them.
        """
