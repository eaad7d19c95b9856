"""Runs and decisions as pandas frames, and those as files."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import msgspec

from explorer.evaluation.expected import KINDS
from explorer.evaluation.runs import RunTable, list_runs
from explorer.inputs import printable
from explorer.masking.masker import Masker
from explorer.model import Case, Graph, Ref, arguments_of, each_graph
from explorer.records.record import SCHEMA_VERSION
from explorer.review.entries import Entry
from explorer.review.recognition import REVIEW_COLUMNS
from .passes import repeatable
from .review_columns import remarks_on
from .tables import successes, table_as_csv

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 20_000
_RUN = {
    **dict.fromkeys(("graph", "task", "trial", "request"), "string"),
    **{"success": "boolean", "reward": "Float64"},
    **dict.fromkeys(("calls", "failures", "findings", "tokens"), "Int64"),
    **{"started": "datetime64[us, UTC]", "seconds": "Float64"},
    **dict.fromkeys(KINDS, "object"),
}
_DECISION = {
    **dict.fromkeys(("graph", "id", "type", "origin", "question", "choice", "agent", "outcome"), "string"),
    **{"time": "datetime64[us, UTC]", "inputs": "object", "arguments": "object", "success": "boolean"},
}


def _frame(rows: list[list[Any]], types: dict[str, str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=list(types), dtype=object).astype(types)


def _run_rows(table: RunTable) -> list[list[Any]]:
    return [
        [msgspec.to_builtins(getattr(run, key)) if key in KINDS else getattr(run, key) for key in _RUN]
        for run in table.runs
    ]


def runs_frame(case: Case, table: RunTable | None = None) -> "pd.DataFrame":
    """A row for each run. `table` is from `list_runs`, for other than its usual options."""
    return _frame(_run_rows(table or list_runs(case)), _RUN)


def decisions_frame(case: Case, table: RunTable | None = None) -> "pd.DataFrame":
    """A row for each decision, with its inputs or arguments, and the success of its run."""
    return _frame(list(_decision_rows(case, table)), _DECISION)


def _decision_rows(case: Case, table: RunTable | None) -> Iterator[list[Any]]:
    succeeded = successes(case, table)
    for graph, rows in each_graph(case, case.graphs.values(), _rows_of):
        yield from ([*row, succeeded.get(graph.id)] for row in rows)


def _rows_of(case: Case, graph: Graph) -> list[list[Any]]:
    rows = []
    for node, facts in zip(graph.decisions, graph.facts(case.actions), strict=True):
        is_call = arguments_of(graph, node) is not None
        inputs = None if is_call else dict(facts.inputs) or None
        arguments = dict(facts.arguments) if is_call else None
        known_as = graph.id, node.id, node.type, node.basis
        said = node.question, node.choice, node.agent, node.outcome, node.timestamp
        rows.append([*known_as, *said, inputs, arguments])
    return rows


def runs_as_csv(case: Case, table: RunTable | None = None, masker: Masker | None = None) -> Iterator[bytes]:
    return table_as_csv(list(_RUN), _run_rows(table or list_runs(case)), masker)


def decisions_as_parquet(
    case: Case, runs: RunTable | None = None, review: Sequence[Entry] = (), masker: Masker | None = None
) -> Iterator[bytes]:
    remarks = remarks_on(review)
    columns = REVIEW_COLUMNS if review else ()

    def frames() -> Iterator["pd.DataFrame"]:
        rows = (
            [*row, *map(remarks.get(Ref(*row[:2]), {}).get, columns)] for row in _decision_rows(case, runs)
        )
        types = _DECISION | dict.fromkeys(columns, "string")
        yield _frame(list(islice(rows, _ROWS_AT_ONCE)), types)
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            yield _frame(some, types)

    return as_parquet(repeatable(case, frames), masker)


def as_parquet(frames: Iterable["pd.DataFrame"], masker: Masker | None = None) -> Iterator[bytes]:
    """The frames have the same columns, and are gone through twice."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    masker = masker or Masker("none")
    masker.learn_from(text for frame in frames for text in _texts_in(_as_texts(frame)))
    written, writer = io.BytesIO(), None
    for frame in frames:
        table = pa.Table.from_pandas(_masked(_as_texts(frame), masker), preserve_index=False)
        writer = writer or pq.ParquetWriter(written, table.schema)
        writer.write_table(table)
        yield written.getvalue()
        written.seek(0)
        written.truncate()
    assert writer
    writer.close()
    yield written.getvalue()


def _as_texts(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Lists and objects are JSON text, as in CSV."""
    import pandas as pd

    frame = frame.copy()
    for name in frame.columns[frame.dtypes == "object"]:
        texts = [
            None if each is None else printable(json.dumps(each, ensure_ascii=False, default=str))
            for each in frame[name]
        ]
        frame[name] = pd.array(texts, "string")
    frame.insert(0, "schema_version", SCHEMA_VERSION)
    return frame


def _text_columns(frame: "pd.DataFrame") -> list[str]:
    return [str(name) for name in frame.columns if frame[name].dtype == "string"]


def _texts_in(frame: "pd.DataFrame") -> Iterable[str]:
    return dict.fromkeys(text for name in _text_columns(frame) for text in frame[name].dropna())


def _masked(frame: "pd.DataFrame", masker: Masker) -> "pd.DataFrame":
    import pandas as pd

    if masker.has_work:
        masked = {text: masker.text(text) for text in _texts_in(frame)}
        for name in _text_columns(frame):
            frame[name] = pd.array([masked.get(text) for text in frame[name]], "string")
    return frame
