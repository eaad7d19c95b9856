"""What a count over decisions owes to the way in which they were typed in and read."""

from collections.abc import Collection

import numpy as np

from explorer.inputs.cell_types import plain_spelling
from explorer.model import Case
from explorer.model.columns import Coded
from explorer.phrases import clip, place
from explorer.statements import Statement, stated

_NAMED = 6
_OF_ROWS = {"table_rows_hidden", "table_totals", "table_note", "table_rows_undecided", "table_marks_unseen"}


def spelled_alike(name: str, column: Coded, warnings: list[Statement]) -> Coded:
    """Texts that differ only in case, spacing or a final stop are one value, in its commonest spelling."""
    codes, values = column
    spellings: dict[str, list[int]] = {}
    for code, value in enumerate(values):
        if type(value) is str:
            spellings.setdefault(plain_spelling(value), []).append(code)
    if not (groups := [twins for twins in spellings.values() if len(twins) > 1]):
        return column
    sizes = np.bincount(codes, minlength=len(values))
    usual = np.arange(len(values))
    for number, twins in enumerate(groups):
        twins.sort(key=lambda code: -sizes[code])
        usual[twins] = twins[0]
        if number < _NAMED:
            spelled = [repr(clip(values[code], 40)) for code in twins]
            warnings.append(stated("spellings_joined", field=name, spellings=spelled, usual=spelled[0]))
    if len(groups) > _NAMED:
        warnings.append(stated("more_spellings_joined", field=name, number=len(groups) - _NAMED))
    kept, renumbered = np.unique(usual, return_inverse=True)
    return Coded(renumbered.astype(np.int32)[codes], [values[code] for code in kept])


def spelling_among(given: str, values: Collection[str | None]) -> str:
    """The one of these values that a person means, or else what they gave."""
    if given in values:
        return given
    alike = (value for value in values if value and plain_spelling(value) == plain_spelling(given))
    return next(alike, given)


def reading_warnings(case: Case, fields: Collection[str | None]) -> list[Statement]:
    """The problems of the case's tables that bear on which rows count, or on these fields."""
    headings = {*fields, *(graph.columnar.columns.choice for graph in case.graphs.values() if graph.columnar)}
    warnings = []
    for problem in case.problems:
        message = problem.message
        # Many that are alike are listed as the first of them and a count.
        first = message.values["parts"][0] if getattr(message, "code", "") == "sentences" else message
        code = getattr(first, "code", "")
        if not code.startswith("table_") or code == "table_near_twins":
            continue
        is_of_a_field = first.values.get("heading") in headings and code != "table_one_sheet_read"
        is_of_rows = code in _OF_ROWS or not (problem.harmless or "heading" in first.values)
        if is_of_a_field or is_of_rows:
            warnings.append(stated("table_as_read", place=place(problem.file, problem.line), message=message))
    return warnings
