"""A CEL expression over many decisions. Those that are equal in what it names are evaluated once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import ArgumentError
from explorer.inputs.values import parsed
from explorer.model.columns import DETAILS, Coded, Facts
from explorer.phrases import listing
from explorer.statements import Statement, stated
from .cel.earlier import Earlier
from .cel.expression import Expression
from .cel.names import DECISION, Path
from .cel.values import Fault
from .fields import Fields, distinct
from .unknown_names import unknown_names

FALSE, TRUE, UNKNOWN = 0, 1, 2


class Truths(NamedTuple):
    states: np.ndarray
    """FALSE, TRUE or UNKNOWN, for each row that was asked about."""
    reason: Statement | None
    """Of the first that is unknown."""


def entry_of(facts: Facts, graph: str, expression: Expression) -> dict[str, Any]:
    """A decision as the expression sees it."""
    named = (name for name in DECISION if name not in DETAILS or ("decision", name) in expression.names.keys)
    entry = {name: graph if name == "graph" else facts.field(name) for name in named}
    if expression.names.wants_json:
        entry["result"] = parsed(entry["result"])
    return entry


class Condition(Expression):
    """An expression about a decision."""

    def __init__(self, source: str, place: str) -> None:
        super().__init__(source, (*DECISION, "before"), place)
        self.paths = [path for path in self.names.paths if path != ("field", "before")]

    def truths(
        self,
        fields: Fields,
        rows: np.ndarray | None = None,
        choice: str | None = None,
        *,
        any_column: bool = False,
    ) -> Truths:
        """`rows` ascend. `choice` stands in for the recorded one. `any_column` admits ignored ones."""
        columns = {
            (holder, name): fields.column("typed" if any_column and holder == "inputs" else holder, name)
            for holder, name in self.paths
        }
        if choice is not None:
            columns["field", "choice"] = Coded(np.zeros(fields.size, np.int8), [choice])
        if self.uses("before") and fields.has_listed:
            evaluated = np.arange(fields.size) if rows is None else rows
            numbers = np.arange(len(evaluated))
            scopes = self._with_earlier(fields, evaluated, self._scopes(evaluated, columns))
        else:
            evaluated, numbers = distinct(list(columns.values()), fields.size, rows)
            scopes = self._scopes(evaluated, columns)
        unknown = unknown_names(self, fields, any_column=any_column).impossible
        results = [self.holds(scope, unknown) for scope in scopes]
        states = np.array([result if type(result) is bool else UNKNOWN for result in results], np.int8)
        states = states[numbers]
        at_fault = (results[number] for number in numbers[states == UNKNOWN][:1])
        return Truths(states, next((fault.reason for fault in at_fault if isinstance(fault, Fault)), None))

    def _scopes(self, rows: np.ndarray, columns: Mapping[Path, Coded]) -> Iterator[dict[str, Any]]:
        holders = {holder for holder, _ in columns} - {"field"}
        cells = [self._cells(path, column, rows) for path, column in columns.items()]
        for row in zip(*cells, strict=True) if cells else [()] * len(rows):
            scope: dict[str, Any] = {"before": []}
            for holder in holders:
                scope[holder] = {}
            for (holder, name), value in zip(columns, row, strict=True):
                (scope if holder == "field" else scope[holder])[name] = value
            yield scope

    def _cells(self, path: Path, column: Coded, rows: np.ndarray) -> Iterator[Any]:
        cells = map(column.values.__getitem__, column.codes[rows].tolist())
        return map(parsed, cells) if path == ("field", "result") and self.names.wants_json else cells

    def _with_earlier(
        self, fields: Fields, rows: np.ndarray, scopes: Iterator[dict[str, Any]]
    ) -> Iterator[dict[str, Any]]:
        current, earlier = -1, Earlier()
        for row, graph, scope in zip(rows.tolist(), fields.graph_of(rows), scopes, strict=True):
            if graph != current:
                current, earlier = graph, Earlier()
            facts: Sequence[Facts] = fields.facts_of(graph) or []
            since = facts[len(earlier) : row - int(fields.starts[graph])]
            earlier += (entry_of(decision, fields.graphs[graph], self) for decision in since)
            yield scope | {"before": earlier}


def rows_where(fields: Fields, where: str | None, warnings: list[Statement]) -> np.ndarray | None:
    """The rows that a filter lets through. None stands for all."""
    if not where or not where.strip():
        return None
    states, reason = Condition(where, "The filter").truths(fields, any_column=True)
    if unknown := int((states == UNKNOWN).sum()):
        if unknown == fields.size:
            raise ArgumentError(
                f"The filter cannot be evaluated on any decision: {reason}. The inputs are: "
                f"{listing(fields.names, 100)}."
            )
        warnings.append(stated("left_out_by_filter", number=unknown, reason=reason))
    return np.flatnonzero(states == TRUE)
