"""A case's decisions and edges in order of time, so that a step to another moment goes through none of them.

It gives the answers of `time_travel.py`, by the same rules.
"""

from collections.abc import Iterable
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from explorer.model import Case, Graph, Progress, Ref, unwatched
from .time_travel import edge_span

_TIMES = ["Time", "Answered", "Valid from", "Valid until"]
_VALIDITIES = ["not_yet_valid", "expired", "in_force"]
_UTC = pd.DatetimeTZDtype("us", UTC)


def _instants(times: Iterable[datetime | None]) -> np.ndarray:
    return pd.Series(list(times), dtype=_UTC).to_numpy("datetime64[us]")


class TimeIndex:
    def __init__(self, case: Case, progress: Progress = unwatched) -> None:
        self._graphs = list(case.graphs.values())
        made, spans = [], []
        for number, graph in enumerate(self._graphs):
            made += [(number, node) for node in graph.decisions if node.timestamp]
            spans += [(number, *span) for edge in graph.edges if (span := edge_span(graph, edge))]
            progress(number + 1, len(self._graphs))
        self.undated = case.decision_count - len(made)
        owners = np.array([number for number, _ in made], int)
        columns = {
            "Graph": pd.Categorical.from_codes(owners, pd.Index(list(case.graphs))),
            "Node": pd.Series([node.id for _, node in made], dtype="string[pyarrow]"),
            "Question": pd.Categorical([node.question for _, node in made]),
            "Answer": pd.Categorical([node.choice for _, node in made]),
        }
        for name, field in zip(
            _TIMES, ("timestamp", "answered_at", "valid_from", "valid_until"), strict=True
        ):
            columns[name] = pd.Series([getattr(node, field) for _, node in made], dtype=_UTC)
        frame = pd.DataFrame(columns)[["Graph", "Node", "Time", "Question", "Answer", *_TIMES[1:]]]
        starts, ends = (_instants(span[1] for span in spans), _instants(span[2] for span in spans))
        of_edges = np.array([span[0] for span in spans], int)
        events = [(frame[name].to_numpy("datetime64[us]"), owners) for name in _TIMES]
        events += [(starts, of_edges), (ends, of_edges)]
        times, graphs = (np.concatenate(part) for part in zip(*events, strict=True))
        order = np.argsort(times)[: np.count_nonzero(~np.isnat(times))]
        self._events, self._graph_of_event = times[order], graphs[order]
        self._made, self._starts, self._ends = np.sort(events[0][0]), np.sort(starts), np.sort(ends)
        frame = frame.sort_values("Time", ascending=False, kind="stable", ignore_index=True)
        self._frame = frame[
            [name for name in frame if name in ("Graph", "Node") or frame[name].notna().any()]
        ]

    def decisions_by(self, moment: datetime) -> int:
        return int(self._made.searchsorted(_instants([moment])[0], "right"))

    def edges_at(self, moment: datetime) -> int:
        at = _instants([moment])[0]
        return int(self._starts.searchsorted(at, "right") - self._ends.searchsorted(at))

    def _rows(self, moment: datetime) -> pd.DataFrame:
        return self._frame.iloc[len(self._frame) - self.decisions_by(moment) :]

    def table(self, moment: datetime) -> pd.DataFrame:
        """The decisions made by then, latest first, as they stood then."""
        rows = self._rows(moment)
        if "Answered" in rows and "Answer" in rows:
            rows = rows.assign(Answer=rows["Answer"].mask(rows["Answered"] > moment))
        if "Valid from" in rows or "Valid until" in rows:
            start, end = (
                rows[n] if n in rows else pd.Series(index=rows.index, dtype=_UTC) for n in _TIMES[2:]
            )
            codes = np.select([start > moment, end < moment, start.notna() | end.notna()], [0, 1, 2], -1)
            rows = rows.assign(Validity=pd.Categorical.from_codes(codes, pd.Index(_VALIDITIES)))
        return rows.drop(columns="Answered", errors="ignore")

    def unfinished(self, moment: datetime) -> list[Ref]:
        """Those that had begun, and whose answer came later."""
        rows = self._rows(moment)
        if "Answered" not in rows or "Answer" not in rows:
            return []
        rows = rows[(rows["Answered"] > moment) & rows["Answer"].notna()]
        return list(map(Ref, rows["Graph"], rows["Node"]))

    def graphs_changed(self, start: datetime, end: datetime) -> list[Graph]:
        """No other graph differs between the two moments."""
        first, last = _instants([start, end])
        between = slice(self._events.searchsorted(first), self._events.searchsorted(last, "right"))
        return [self._graphs[number] for number in np.unique(self._graph_of_event[between])]
