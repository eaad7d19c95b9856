"""All decisions of a case as columns, each of which is built when it is first asked for."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import chain, groupby
from typing import Any

import numpy as np
from msgspec import structs

from explorer.errors import ArgumentError
from explorer.model import Case, Graph, Ref, each_graph, per_case
from explorer.model.columns import DETAILS, Coded, Columnar, Facts, coded
from explorer.phrases import as_text, listing
from explorer.times import format_time

OWN_FIELDS = ("id", "graph", "type", "question", "choice", "agent", "time", "outcome")


def text_of(value: Any) -> str | None:
    return None if value is None else format_time(value) if isinstance(value, datetime) else as_text(value)


class Listed:
    """Decisions that are no table."""

    other_names: Sequence[str] = ()

    def __init__(self, graphs: Sequence[list[Facts]]) -> None:
        self._listed = list(chain.from_iterable(graphs))
        self.size = len(self._listed)

    @property
    def facts(self) -> Iterable[Facts]:
        return self._listed

    @cached_property
    def input_names(self) -> Sequence[str]:
        return list(dict.fromkeys(name for each in self.facts for name in each.inputs))

    @cached_property
    def argument_names(self) -> Sequence[str]:
        return list(dict.fromkeys(name for each in self.facts for name in each.arguments))

    def field(self, name: str) -> Coded:
        return coded(each.field(name) for each in self.facts)

    def named(self, name: str, *, as_written: bool = False) -> Coded:
        cells = (each.inputs.get(name) for each in self.facts)
        return coded(map(text_of, cells) if as_written else cells)

    def places(self, rows: Sequence[int]) -> list[tuple[str, str, int | None]]:
        return [(each.id, each.file, each.line) for each in map(self._listed.__getitem__, rows)]


class Stored(Listed):
    """The decisions of a large case's runs. They are gone through for each column, and never all held."""

    def __init__(self, case: Case, graphs: Sequence[Graph]) -> None:
        self._case, self._graphs = case, graphs
        self._starts = np.cumsum([0, *(graph.decision_count for graph in graphs)])
        self.size = int(self._starts[-1])

    @property
    def facts(self) -> Iterable[Facts]:
        return (one for _, own in each_graph(self._case, self._graphs, _short_facts) for one in own)

    def field(self, name: str) -> Coded:
        if name not in DETAILS:
            return super().field(name)
        return coded(
            cell for _, cells in each_graph(self._case, self._graphs, _details, name) for cell in cells
        )

    def places(self, rows: Sequence[int]) -> list[tuple[str, str, int | None]]:
        numbers = (np.searchsorted(self._starts, rows, "right") - 1).tolist()
        wanted = sorted(set(numbers))
        found = each_graph(self._case, [self._graphs[number] for number in wanted], _short_facts)
        places = {
            number: [(one.id, one.file, one.line) for one in own]
            for number, (_, own) in zip(wanted, found, strict=True)
        }
        return [places[number][row - self._starts[number]] for row, number in zip(rows, numbers, strict=True)]


def _short_facts(case: Case, graph: Graph) -> list[Facts]:
    return [structs.replace(one, result=None, detail=None) for one in graph.facts(case.actions)]


def _details(case: Case, graph: Graph, name: str) -> list[Any]:
    return [one.field(name) for one in graph.facts(case.actions)]


class _Results(Sequence[Any]):
    """The result of each decision. Those of a large case are most of its bytes, so they stay in its files."""

    def __init__(self, fields: "Fields") -> None:
        self._fields = fields

    def __len__(self) -> int:
        return self._fields.size

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[number] for number in range(len(self))[row]]
        (graph,) = self._fields.graph_of([row])
        facts = self._fields.facts_of(graph)
        return None if facts is None else facts[row - self._fields.starts[graph]].result


class Fields:
    """A row is a decision's place among all of them, graph after graph."""

    def __init__(
        self, graphs: Iterable[tuple[str, Columnar | list[Facts] | Graph]], case: Case | None = None
    ) -> None:
        """A graph is given as its table, as its facts, or, if it is a stored one of the `case`, as itself."""
        held: dict[str, Any] = dict(graphs)
        self.graphs, self._held, self._case = list(held), list(held.values()), case or Case({})
        self.parts: list[Columnar] = []
        for _, alike in groupby(self._held, type):
            members = list(alike)
            if isinstance(members[0], Graph):
                self.parts.append(Stored(self._case, members))
            else:
                self.parts += [Listed(members)] if isinstance(members[0], list) else members
        self.starts = np.cumsum([0, *map(_size_of, self._held)])
        self.size = int(self.starts[-1])
        self.has_listed = any(isinstance(part, Listed) and part.size for part in self.parts)
        """Whether any decision is no row of a table."""
        self._built: dict[tuple[str, str], Coded] = {}
        self._latest: tuple[int, list[Facts]] = -1, []
        if any(isinstance(part, Stored) for part in self.parts):
            self._built["field", "result"] = Coded(np.arange(self.size), _Results(self))

    def facts_of(self, graph: int) -> list[Facts] | None:
        """None for a table."""
        held = self._held[graph]
        if not isinstance(held, Graph):
            return held if isinstance(held, list) else None
        number, facts = self._latest
        if number != graph:
            facts = list(held.built.facts(self._case.actions))
            self._latest = graph, facts
        return facts

    @cached_property
    def input_names(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.parts for name in part.input_names))

    @cached_property
    def argument_names(self) -> list[str]:
        listed = (part for part in self.parts if isinstance(part, Listed))
        return list(dict.fromkeys(name for part in listed for name in part.argument_names))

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


def _size_of(held: Columnar | list[Facts] | Graph) -> int:
    if isinstance(held, Graph):
        return held.decision_count
    return len(held) if isinstance(held, list) else held.size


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
        return coded(each.arguments.get(name) for each in part.facts)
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
    if any(isinstance(values, _Results) for _, values in columns):
        # In their order, so that each run is built once.
        return np.arange(size) if rows is None else rows, np.arange(size)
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
    def held(graph: Graph) -> Columnar | list[Facts] | Graph:
        if graph.columnar is not None:
            return graph.columnar
        return graph if graph.is_stored else list(graph.facts(case.actions))

    return Fields(((graph.id, held(graph)) for graph in case.graphs.values()), case)
