"""A guess at what a table's columns mean. It is only ever offered, never applied."""

import re
import shlex
from typing import NamedTuple

import numpy as np

from explorer.inputs.cell_types import cell_text
from explorer.inputs.grids import Grid
from explorer.model.columns import Columns
from explorer.phrases import clip
from explorer.statements import Statement, stated

_LOOKED_AT = 2_000
_NAMES = {
    "choice": "decision|choice|verdict|determination|ruling|disposition|approved|answer|overall|result",
    "id": r"id|reference|ref|number|no|key|nr|rownames",
    "time": r"decided|decision|date|time|timestamp|created|datum",
    "agent": r"by|decider|approver|reviewer|officer|underwriter|assessor|judge|handler|agent|model",
    "rationale": r"reason|rationale|justification|explanation",
    "outcome": r"outcome|later|repaid|defaulted",
}
"""Words of a heading, the likeliest first."""
_ALONE = ("action", "grade", "status", "label", "class", "target", "default", "outcome")
"""These suggest the choice only as a whole heading."""
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{4}")


class Preview(NamedTuple):
    file: str
    sheet: str | None
    headings: list[str]
    rows: list[list[str]]
    size: int
    proposed: Columns


def preview_of(grid: Grid) -> Preview:
    first = np.arange(min(grid.size, _LOOKED_AT))
    size = grid.size - len(grid.unlisted)
    if len(listed := np.setdiff1d(first, list(grid.unlisted))):
        first = listed
    cells = {
        name: [*map(cell_text, grid.cells_at(place, first).to_pylist())]
        for place, name in enumerate(grid.headings)
    }
    rows = [list(row) for row in zip(*(column[:6] for column in cells.values()), strict=True)]
    return Preview(
        grid.file, grid.sheet, grid.headings, rows, size or grid.size, _proposed(cells, grid.sheet)
    )


def _proposed(cells: dict[str, list[str]], sheet: str | None) -> Columns:
    distinct = {name: {*filter(None, column)} for name, column in cells.items()}
    dates = [name for name, values in distinct.items() if values and all(map(_DATE.match, values))]
    keys = [
        name for name, column in cells.items() if len(distinct[name]) == len(column) and name not in dates
    ]
    few = [name for name, values in distinct.items() if 1 < len(values) <= 12 and name not in dates]
    fitting = {
        "choice": few,
        "id": keys,
        "time": dates,
        "agent": [*cells],
        "rationale": [*cells],
        "outcome": few,
    }
    chosen: dict[str, str] = {}
    for role, words in _NAMES.items():
        free = [
            name
            for name in fitting[role]
            if name not in chosen.values() and (role == "time" or name not in dates)
        ]
        named = (
            name
            for word in words.split("|")
            for name in free
            if word in _words(name) and (role != "agent" or word == _words(name)[-1])
        )
        unnamed = {
            "choice": [n for n in free if n.lower() in _ALONE] or (free or [*cells])[-1:],
            "time": free[:1],
        }.get(role, [])
        if heading := next(named, next(iter(unnamed), None)):
            chosen[role] = heading
    return Columns(**chosen, sheet=sheet)  # type: ignore[arg-type]


def _words(heading: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", heading)] or [""]


def describe_previews(previews: list[Preview]) -> Statement:
    best = max(previews, key=lambda preview: preview.size)
    headings = [clip(heading, 60) for heading in best.headings]
    flags = shlex.join(word for pair in best.proposed.pairs for word in ("--columns", pair))
    if len(previews) == 1:
        return stated("table_unnamed", headings=headings, flags=flags)
    flags += f" --sheet {shlex.quote(best.sheet or '')}"
    sheets = [repr(preview.sheet) for preview in previews]
    return stated("table_unnamed_among_sheets", headings=headings, sheets=sheets, flags=flags)
