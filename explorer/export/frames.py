"""Runs and decisions as pandas frames, and those as files."""

import io
import json
from typing import TYPE_CHECKING, Any

import msgspec

from explorer.evaluation.expected import KINDS
from explorer.evaluation.runs import RunTable, list_runs
from explorer.inputs import printable
from explorer.masking.masker import Masker
from explorer.model import Case, arguments_of
from explorer.records.record import SCHEMA_VERSION
from .tables import table_as_csv, with_success

if TYPE_CHECKING:
    import pandas as pd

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
    rows = []
    for graph, node, facts, success in with_success(case, table):
        is_call = arguments_of(graph, node) is not None
        inputs = None if is_call else dict(facts.inputs) or None
        arguments = dict(facts.arguments) if is_call else None
        known_as = graph.id, node.id, node.type, node.basis
        said = node.question, node.choice, node.agent, node.outcome, node.timestamp
        rows.append([*known_as, *said, inputs, arguments, success])
    return _frame(rows, _DECISION)


def runs_as_csv(case: Case, table: RunTable | None = None, masker: Masker | None = None) -> bytes:
    return table_as_csv(list(_RUN), _run_rows(table or list_runs(case)), masker)


def as_parquet(frame: "pd.DataFrame", masker: Masker | None = None) -> bytes:
    """Lists and objects are JSON text, as in CSV."""
    import pandas as pd

    for name in frame.columns[frame.dtypes == "object"]:
        texts = [
            None if each is None else printable(json.dumps(each, ensure_ascii=False, default=str))
            for each in frame[name]
        ]
        frame[name] = pd.array(texts, "string")
    if masker:
        _mask(frame, masker)
    frame.insert(0, "schema_version", SCHEMA_VERSION)
    frame.to_parquet(written := io.BytesIO(), index=False)
    return written.getvalue()


def _mask(frame: "pd.DataFrame", masker: Masker) -> None:
    import pandas as pd

    names = [str(name) for name in frame.columns if frame[name].dtype == "string"]
    cells = list(dict.fromkeys(text for name in names for text in frame[name].dropna()))
    masked = dict(zip(cells, masker.texts(cells), strict=True))
    for name in names if masker.counts() else ():
        frame[name] = pd.array([masked.get(text) for text in frame[name]], "string")
