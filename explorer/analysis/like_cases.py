"""Cases that are the same, or nearly, and how they were decided."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.model import Case, Ref, per_case
from explorer.statements import Statement, stated
from .conditions import rows_where
from .fields import distinct, fields_of, text_of
from .spellings import reading_warnings, spelled_alike


class LikeCases(Struct, frozen=True):
    values: dict[str, Any]
    choices: dict[str, int]
    decisions: list[str]
    graphs: list[str]
    """Of each of the decisions."""
    question: str | None


class Alike(Struct, frozen=True):
    fields: list[str]
    groups: list[LikeCases]
    warnings: list[Statement]
    basis: str = "inferred"


def alike(case: Case, fields: Sequence[str] | None = None, *, where: str | None = None) -> Alike:
    """Groups with one question, equal values in these fields (by default all inputs), and several choices."""
    held, warnings = fields_of(case), list[Statement]()
    if not (columns := dict(held.resolve(name, as_written=False) for name in fields or held.input_names)):
        raise ArgumentError("These decisions record no inputs, so name the fields to compare with --field.")
    rows = rows_where(held, where, warnings)
    rows = np.arange(held.size) if rows is None else rows
    columns = {name: spelled_alike(name, column, warnings) for name, column in columns.items()}
    choices = spelled_alike("choice", held.column("field", "choice"), warnings)
    questions = held.column("field", "question")
    telling = np.zeros(len(rows), bool)
    for codes, values in columns.values():
        telling |= np.array([value is not None for value in values], bool)[codes[rows]]
    telling &= np.array([value is not None for value in choices.values], bool)[choices.codes[rows]]
    if left := int((~telling).sum()):
        warnings.append(stated("left_out_without_fields", number=left))
    rows = rows[telling]
    if unique := [name for name, column in columns.items() if len(column.values) == held.size > 10]:
        warnings.append(stated("fields_never_equal", fields=unique))

    first, numbers = distinct([questions, *columns.values()], held.size, rows)
    mixed = np.zeros(len(first), bool)
    mixed[numbers[choices.codes[rows] != choices.codes[first][numbers]]] = True
    rows, numbers = rows[mixed[numbers]], numbers[mixed[numbers]]
    members: dict[int, list[tuple[int, Ref]]] = {}
    for number, row, ref in zip(numbers.tolist(), rows.tolist(), held.refs(rows), strict=True):
        members.setdefault(number, []).append((row, ref))
    groups = []
    for group in sorted(members.values(), key=lambda group: -len(group)):
        row = group[0][0]
        shared = {name: _as_shown(values[codes[row]]) for name, (codes, values) in columns.items()}
        made = Counter(choices.values[choices.codes[member]] for member, _ in group)
        nodes = [ref.node for _, ref in group]
        graphs = [ref.graph for _, ref in group]
        question = questions.values[questions.codes[row]]
        groups.append(LikeCases(shared, dict(made.most_common()), nodes, graphs, question))
    warnings += reading_warnings(case, columns)
    return Alike(list(columns), groups, warnings)


def _as_shown(value: Any) -> Any:
    return text_of(value) if isinstance(value, datetime | Decimal) else value


class Neighbour(Struct, frozen=True):
    ref: Ref
    choice: str | None
    distance: float
    """Gower's: the mean over the inputs, from 0 for equal to 1. Numbers count by their share of the range."""
    differences: dict[str, tuple[Any, Any]]
    """This decision's value, and the neighbour's."""


def _amount(value: Any) -> float:
    if isinstance(value, datetime):
        return value.timestamp()
    return float(value) if type(value) in (int, float, Decimal) and abs(value) < 1e300 else np.nan


@per_case
def _amounts(case: Case, name: str) -> np.ndarray:
    """Each distinct value's place in the column's range, or NaN for what is no number or date."""
    amounts = np.array(list(map(_amount, fields_of(case).column("inputs", name).values)), float)
    known = amounts[np.isfinite(amounts)]
    return amounts / (np.ptp(known) or 1) if len(known) else amounts


@per_case
def nearest(case: Case, ref: Ref, most: int = 4) -> list[Neighbour]:
    """Among the decisions of the same question. Where it has a time, those made later are no precedents."""
    held = fields_of(case)
    graph = case.graphs[ref.graph]
    start = int(held.starts[held.graphs.index(ref.graph)])
    row = start + (
        graph.position[ref.node] if graph.columnar else [node.id for node in graph.decisions].index(ref.node)
    )
    columns = {name: held.column("inputs", name) for name in held.input_names}
    distance = np.zeros(held.size)
    for name, (codes, _) in columns.items():
        amounts = _amounts(case, name)
        apart = np.nan_to_num(np.abs(amounts - amounts[codes[row]]), nan=1.0)
        apart[codes[row]] = 0
        distance += apart[codes]
    questions, choices, times = (held.column("field", name) for name in ("question", "choice", "time"))
    usable = questions.codes == questions.codes[row]
    if own := times.values[times.codes[row]]:
        usable &= np.array([time is None or time <= own for time in times.values])[times.codes]
    usable[row] = False
    rows = np.flatnonzero(usable)
    rows = rows[np.argsort(distance[rows], kind="stable")[:most]]
    return [
        Neighbour(
            other,
            choices.values[choices.codes[at]],
            float(distance[at]) / (len(columns) or 1),
            {
                name: (values[codes[row]], values[codes[at]])
                for name, (codes, values) in columns.items()
                if codes[at] != codes[row]
            },
        )
        for at, other in zip(rows.tolist(), held.refs(rows), strict=True)
    ]
