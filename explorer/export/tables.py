"""Tables as CSV that a spreadsheet opens without running anything.

- An empty cell is null. Lists, objects, numbers and booleans are JSON.
- A text that is empty, or starts with an apostrophe or as a formula does, gets one apostrophe in front.
  So dropping one leading apostrophe, wherever there is one, gives back the exact text.
- A spreadsheet that splits on `;`, `|` or tabs ignores the quotes, and starts a cell after any of those or a
  line break. What would be a formula there gets an apostrophe too, and a last column then says so.
- The first column is the format's version.
"""

import csv
import json
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

from cachetools import LRUCache, cached

from explorer.evaluation.runs import RunTable
from explorer.inputs import printable
from explorer.masking.masker import Masker, describe_masks
from explorer.model import EVIDENCE, Case, Graph, Node, Ref, each_graph
from explorer.records.readers.table_cells import FORMULA, GUARDED, INNER_FORMULA, MASKED
from explorer.records.record import KEYS, SCHEMA_VERSION
from explorer.review.entries import Entry
from explorer.times import format_time
from .passes import repeatable
from .review_columns import remarks_on

_COLUMNS = ("graph_id", *(key for key in KEYS if key not in ("schema_version", "graph_id")))
_CELLS_KEPT = 4_096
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


def table_as_csv(
    headers: Sequence[str], rows: Iterable[Sequence[object]], masker: Masker | None = None
) -> Iterator[bytes]:
    return _as_csv(headers, [list(map(cell, row)) for row in rows], masker)


def _as_csv(headers: Sequence[str], rows: Iterable[list[str]], masker: Masker | None) -> Iterator[bytes]:
    """The rows are gone through several times."""
    masker = masker or Masker("none")
    headings = list(map(cell, headers))
    masker.learn_from(text for row in chain([headings], rows) for text in row)
    masked: Callable[[str], str] = cached(LRUCache(_CELLS_KEPT))(masker.text) if masker.has_work else str
    hashes = {place for place, heading in enumerate(headings) if heading in ("state_hash", "chain")}
    is_guarded = False
    for row in chain([headings], rows):
        for text in map(masked, row):
            is_guarded = is_guarded or bool(INNER_FORMULA.search(text))
    what = describe_masks(counts) if (counts := masker.counts()) else None

    def written(row: list[str], first: str, last: list[str], blank: Container[int]) -> list[str]:
        cells = ["" if place in blank else masked(text) for place, text in enumerate(row)]
        return [first, *(INNER_FORMULA.sub("'", text) if is_guarded else text for text in cells), *last]

    # Once masked, the hashes of records would no longer hold, and a guess could be tried against them.
    further = {MASKED: what, GUARDED: "true" if is_guarded else None}
    further = {heading: value for heading, value in further.items() if value}
    writer = csv.writer(_Text())
    # Without a byte-order mark, Excel reads UTF-8 as Windows-1252.
    yield writer.writerow(written(headings, "schema_version", list(further), ())).encode("utf-8-sig")
    for row in rows:
        cells = written(row, str(SCHEMA_VERSION), list(map(str, further.values())), hashes if what else ())
        yield writer.writerow(cells).encode()


class _Text:
    """A writer gives back what it has written to this."""

    def write(self, text: str) -> str:
        return printable(text)


def successes(case: Case, table: RunTable | None) -> dict[str, bool | None]:
    """Whether each run succeeded: by the table if there is one, or else by its file."""
    known = {run.graph: run.success for run in table.runs} if table else {}
    return {name: known.get(name, graph.run.success) for name, graph in case.graphs.items() if graph.run}


def decisions_as_csv(
    case: Case, table: RunTable | None = None, review: Sequence[Entry] = (), masker: Masker | None = None
) -> Iterator[bytes]:
    """A row for each decision, with the keys of a record as columns, and then any further keys."""
    remarks, succeeded = remarks_on(review), successes(case, table)

    def keyed() -> Iterator[dict[str, str]]:
        for graph, own in each_graph(case, case.graphs.values(), _cells_of):
            for node, row in own:
                further = {"success": succeeded.get(graph.id), **remarks.get(Ref(graph.id, node), {})}
                yield row | {key: cell(value) for key, value in further.items() if value is not None}

    rows = repeatable(case, keyed)
    headers = list(dict.fromkeys(chain(_COLUMNS, ["origin"], chain.from_iterable(rows))))
    return _as_csv(
        headers, repeatable(case, lambda: ([row.get(key, "") for key in headers] for row in rows)), masker
    )


def _cells_of(case: Case, graph: Graph) -> list[tuple[str, dict[str, str]]]:
    """Each decision's id, and its cells by their headings."""
    rows = []
    for node, facts in zip(graph.decisions, graph.facts(case.actions), strict=True):
        row = _row(graph, node) | ({"arguments": facts.arguments} if facts.arguments else {})
        rows.append((node.id, {key: cell(value) for key, value in row.items()}))
    return rows


def _row(graph: Graph, node: Node) -> dict[str, Any]:
    row = graph.as_record(node)
    row.pop("schema_version", None)
    row |= {key: json.dumps(row[key], ensure_ascii=False) for key in _JSON_COLUMNS if key in row}
    links = [{"type": e.type, "source": e.source} for e in graph.causes(node) if e.type != EVIDENCE]
    return {"origin": node.basis} | row | {"graph_id": graph.id, "links": links or None}
