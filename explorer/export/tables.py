"""Tables as CSV that a spreadsheet opens without running anything.

- An empty cell is null. Lists, objects, numbers and booleans are JSON.
- A text that is empty, or starts with an apostrophe or as a formula does, gets one apostrophe in front.
  So dropping one leading apostrophe, wherever there is one, gives back the exact text.
- A spreadsheet that splits on `;`, `|` or tabs ignores the quotes, and starts a cell after any of those or a
  line break. What would be a formula there gets an apostrophe too, and a last column then says so.
- The first column is the format's version.
"""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from explorer.evaluation.runs import RunTable
from explorer.inputs import printable
from explorer.masking.masker import Masker, describe_masks
from explorer.model import EVIDENCE, Case, Graph, Node, Ref
from explorer.model.columns import Facts
from explorer.records.readers.table_cells import FORMULA, GUARDED, INNER_FORMULA, MASKED
from explorer.records.record import KEYS, SCHEMA_VERSION
from explorer.review.entries import Entry
from explorer.times import format_time
from .review_columns import remarks_on

_COLUMNS = ("graph_id", *(key for key in KEYS if key not in ("schema_version", "graph_id")))
_JSON_COLUMNS = ("provider_fingerprint", "chain")
"""They may hold any JSON value, so even a string is written as JSON."""


def cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return format_time(value)
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    return json.dumps(value, ensure_ascii=False, default=str)


def _masked(table: list[list[str]], masker: Masker) -> list[list[str]]:
    """The hashes of records would no longer hold, and a guess could be tried against them."""
    cells = list(dict.fromkeys(text for row in table for text in row))
    masked = dict(zip(cells, masker.texts(cells), strict=True))
    if not (counts := masker.counts()):
        return table
    hashes = {place for place, heading in enumerate(table[0]) if heading in ("state_hash", "chain")}
    what = describe_masks(counts)
    rows = (["" if place in hashes else masked[text] for place, text in enumerate(row)] for row in table[1:])
    return [[*map(masked.__getitem__, table[0]), MASKED], *([*row, what] for row in rows)]


def table_as_csv(
    headers: Sequence[str], rows: Iterable[Sequence[object]], masker: Masker | None = None
) -> bytes:
    table = [list(map(cell, ("schema_version", *headers)))]
    table += [list(map(cell, (SCHEMA_VERSION, *row))) for row in rows]
    table = _masked(table, masker) if masker else table
    if any(INNER_FORMULA.search(text) for row in table for text in row):
        table = [[*(INNER_FORMULA.sub("'", text) for text in row), "true"] for row in table]
        table[0][-1] = GUARDED
    text = io.StringIO()
    csv.writer(text).writerows(table)
    # Without a byte-order mark, Excel reads UTF-8 as Windows-1252.
    return printable(text.getvalue()).encode("utf-8-sig")


def with_success(case: Case, table: RunTable | None) -> Iterator[tuple[Graph, Node, Facts, bool | None]]:
    """Each decision, with whether its run succeeded: by the table if there is one, or else by its file."""
    known = {run.graph: run.success for run in table.runs} if table else {}
    for graph in case.graphs.values():
        success = known.get(graph.id, graph.run.success if graph.run else None)
        for node, facts in zip(graph.decisions, graph.facts(case.actions), strict=True):
            yield graph, node, facts, success


def decisions_as_csv(
    case: Case, table: RunTable | None = None, review: Sequence[Entry] = (), masker: Masker | None = None
) -> bytes:
    """A row for each decision, with the keys of a record as columns, and then any further keys."""
    remarks = remarks_on(review)
    rows = []
    for graph, node, facts, success in with_success(case, table):
        further: dict[str, Any] = {"arguments": facts.arguments or None, "success": success}
        further |= remarks.get(Ref(graph.id, node.id), {})
        rows.append(_row(graph, node) | {key: value for key, value in further.items() if value is not None})
    headers = list(dict.fromkeys([*_COLUMNS, "origin", *(key for row in rows for key in row)]))
    return table_as_csv(headers, ([row.get(key) for key in headers] for row in rows), masker)


def _row(graph: Graph, node: Node) -> dict[str, Any]:
    row = graph.as_record(node)
    row.pop("schema_version", None)
    row |= {key: json.dumps(row[key], ensure_ascii=False) for key in _JSON_COLUMNS if key in row}
    links = [{"type": e.type, "source": e.source} for e in graph.causes(node) if e.type != EVIDENCE]
    return {"origin": node.basis} | row | {"graph_id": graph.id, "links": links or None}
