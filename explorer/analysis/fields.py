"""All decisions of a case as columns, each of which is built when it is first asked for."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import chain, groupby
from typing import Any

import numpy as np

from explorer.errors import ArgumentError
from explorer.model import Case, Ref, per_case
from explorer.model.columns import Coded, Columnar, Facts, coded
from explorer.phrases import as_text, listing
from explorer.times import format_time

OWN_FIELDS = ("id", "graph", "type", "question", "choice", "agent", "time", "outcome")


def text_of(value: Any) -> str | None:
    return None if value is None else format_time(value) if isinstance(value, datetime) else as_text(value)


class Listed:
    """Decisions that are no table."""

    other_names: Sequence[str] = ()

    def __init__(self, facts: Sequence[Facts]) -> None:
        self.facts, self.size = facts, len(facts)

    @cached_property
    def input_names(self) -> Sequence[str]:
        return list(dict.fromkeys(name for each in self.facts for name in each.inputs))

    def field(self, name: str) -> Coded:
        return coded([each.field(name) for each in self.facts])

    def named(self, name: str, *, as_written: bool = False) -> Coded:
        cells = [each.inputs.get(name) for each in self.facts]
        return coded(map(text_of, cells) if as_written else cells)

    def places(self, rows: Sequence[int]) -> list[tuple[str, str, int | None]]:
        return [(each.id, each.file, each.line) for each in map(self.facts.__getitem__, rows)]


class Fields:
    """A row is a decision's place among all of them, graph after graph."""

    def __init__(self, graphs: Iterable[tuple[str, Columnar | list[Facts]]]) -> None:
        held: dict[str, Any] = dict(graphs)
        self.graphs = list(held)
        self.facts = [own if isinstance(own, list) else None for own in held.values()]
        """Of each graph. None for a table."""
        self.parts: list[Columnar] = []
        for is_listed, run in groupby(held.values(), lambda own: isinstance(own, list)):
            members = list(run)
            self.parts += [Listed(list(chain.from_iterable(members)))] if is_listed else members
        sizes = [len(own) if isinstance(own, list) else own.size for own in held.values()]
        self.starts = np.cumsum([0, *sizes])
        self.size = int(self.starts[-1])
        self._built: dict[tuple[str, str], Coded] = {}

    @cached_property
    def input_names(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.parts for name in part.input_names))

    @cached_property
    def argument_names(self) -> list[str]:
        decisions = chain.from_iterable(filter(None, self.facts))
        return list(dict.fromkeys(name for decision in decisions for name in decision.arguments))

    @cached_property
    def names(self) -> list[str]:
        """Of every column that a table or an input has."""
        return list(
            dict.fromkeys([*self.input_names, *(name for part in self.parts for name in part.other_names)])
        )

    def column(self, holder: str, name: str) -> Coded:
        """`holder` is `field`, `inputs`, `arguments`, or for any column `typed` or `written`."""
        if (holder, name) not in self._built:
            if (holder, name) == ("field", "graph"):
                made = Coded(np.repeat(np.arange(len(self.graphs)), np.diff(self.starts)), self.graphs)
            else:
                made = _joined([_of_part(part, holder, name) for part in self.parts])
            self._built[holder, name] = made
        return self._built[holder, name]

    def resolve(self, given: str, *, as_written: bool = True) -> tuple[str, Coded]:
        """The column that a person means: by its heading, as `inputs.NAME`, or one of OWN_FIELDS."""
        holder = "written" if as_written else "typed"
        for name in (given, given.removeprefix("inputs."), given.removeprefix("arguments.")):
            alike = [known for known in self.names if _squeezed(known) == _squeezed(name)]
            if name in alike or (alike and given not in OWN_FIELDS):
                return (found := name if name in alike else alike[0]), self.column(holder, found)
        if given not in OWN_FIELDS:
            raise ArgumentError(
                f"There is no field {given!r}. The fields are: {listing([*self.names, *OWN_FIELDS], 100)}."
            )
        codes, values = self.column("field", given)
        return given, Coded(codes, list(map(text_of, values)) if as_written else values)

    def graph_of(self, rows: Sequence[int] | np.ndarray) -> list[int]:
        return list((np.searchsorted(self.starts, rows, "right") - 1).tolist())

    def places(self, rows: Sequence[int] | np.ndarray) -> Iterator[tuple[Ref, str, int | None]]:
        """Each decision, with its file and line."""
        wanted, start = np.asarray(rows, int), 0
        found: list[Any] = [None] * len(wanted)
        for part in self.parts:
            own = np.flatnonzero((wanted >= start) & (wanted < start + part.size))
            for index, place in zip(own.tolist(), part.places((wanted[own] - start).tolist()), strict=True):
                found[index] = place
            start += part.size
        for graph, (name, file, line) in zip(self.graph_of(wanted), found, strict=True):
            yield Ref(self.graphs[graph], name), file, line

    def refs(self, rows: Sequence[int] | np.ndarray) -> list[Ref]:
        return [ref for ref, _, _ in self.places(rows)]


def _squeezed(name: str) -> str:
    return "".join(name.casefold().split())


def _of_part(part: Columnar, holder: str, name: str) -> Coded:
    if holder == "field" and name == "inputs" and not isinstance(part, Listed):
        columns = {each: part.named(each) for each in part.input_names}
        first, codes = distinct(list(columns.values()), part.size)
        rows = ({key: column.values[column.codes[row]] for key, column in columns.items()} for row in first)
        return Coded(codes, [{key: value for key, value in row.items() if value is not None} for row in rows])
    if holder == "field":
        return part.field(name)
    if holder == "arguments" and isinstance(part, Listed):
        return coded([each.arguments.get(name) for each in part.facts])
    if holder == "arguments" or (holder == "inputs" and name in part.other_names):
        return Coded(np.zeros(part.size, np.int8), [None])
    return part.named(name, as_written=holder == "written")


def _joined(columns: Sequence[Coded]) -> Coded:
    if len(columns) == 1:
        return columns[0]
    merged = coded(value for column in columns for value in column.values)
    codes = [np.zeros(0, np.int32)]
    start = 0
    for column in columns:
        codes.append(merged.codes[start : start + len(column.values)][column.codes])
        start += len(column.values)
    return Coded(np.concatenate(codes), merged.values)


def distinct(
    columns: Sequence[Coded], size: int, rows: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """One row for each combination of values that occurs, and for each row the number of its combination."""
    size = size if rows is None else len(rows)
    key, span = np.zeros(size, np.int64), 1
    for codes, values in columns:
        if span * len(values) > 2**62:
            kept, key = np.unique(key, return_inverse=True)
            span = len(kept)
        key, span = key * len(values) + (codes if rows is None else codes[rows]), span * len(values)
    if span > max(4 * size, 1_000):
        _, first, numbers = np.unique(key, return_index=True, return_inverse=True)
    else:
        holder = np.full(span, -1)
        holder[key[::-1]] = np.arange(size)[::-1]
        first, numbers = holder[holder >= 0], (np.cumsum(holder >= 0) - 1)[key]
    return (first if rows is None else rows[first]), numbers


@per_case
def fields_of(case: Case) -> Fields:
    graphs = case.graphs.values()
    return Fields((g.id, list(g.facts(case.actions)) if g.columnar is None else g.columnar) for g in graphs)
