"""A case's decisions and edges in order of time, so that a step to another moment goes through none of them.

It gives the answers of `time_travel.py`, by the same rules.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from explorer.model import Case, Graph, Progress, Ref, per_case, unwatched
from explorer.model.timing import Timing
from explorer.times import EPOCH

_TIMES = ["Time", "Answered", "Valid from", "Valid until"]
_VALIDITIES = ["not_yet_valid", "expired", "in_force"]
_AT_ONCE = 10_000
_UTC = pd.DatetimeTZDtype("us", UTC)


def _instants(times: Sequence[datetime | None]) -> np.ndarray:
    return np.asarray(pa.array(times, pa.timestamp("us")))


@per_case
def _made(case: Case) -> list["TimeIndex"]:
    """A place for its index, since how that reports its progress is no part of it."""
    return []


def time_index(case: Case, progress: Progress = unwatched) -> "TimeIndex":
    if not (made := _made(case)):
        made.append(TimeIndex(case, progress))
    return made[0]


class _Moments(Sequence[datetime]):
    """They are kept as numbers, which take a tenth of the room."""

    def __init__(self, microseconds: np.ndarray) -> None:
        self._microseconds = microseconds

    def __len__(self) -> int:
        return len(self._microseconds)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return list(_Moments(self._microseconds[place]))
        return EPOCH + timedelta(microseconds=int(self._microseconds[place]))


class _Columns:
    """What graphs say of their times, as arrays. Only some of it is ever held as objects."""

    def __init__(self, case: Case, progress: Progress) -> None:
        self._arrays: defaultdict[str, list[np.ndarray]] = defaultdict(list)
        self._ids: list[Any] = []
        self._codes: dict[str, dict[str | None, int]] = {"Question": {None: -1}, "Answer": {None: -1}}
        timing = Timing([], {}, [], {}, {snapshot.taken_at for snapshot in case.snapshots})
        first, made, begun = 0, [0], [0]
        for number, graph in enumerate(case.light_graphs(), 1):
            graph.time_into(timing)
            made.append(len(timing.made))
            begun.append(len(timing.starts))
            if made[-1] > _AT_ONCE:
                self._add(timing, first, made, begun)
                timing, first, made, begun = Timing([], {}, [], {}, set()), number, [0], [0]
                progress(number, len(case.graphs))
        self._add(timing, first, made, begun)

    def _add(self, timing: Timing, first: int, made: list[int], begun: list[int]) -> None:
        """`made` and `begun` say where each graph's decisions and edges end, from the graph `first` on."""
        ids, times, questions, choices = (list(map(itemgetter(place), timing.made)) for place in range(4))
        numbers = np.arange(first, first + len(made) - 1)
        of_edges = np.repeat(numbers, np.diff(begun))
        arrays = {
            "Graph": np.repeat(numbers, np.diff(made)),
            "Time": _instants(times),
            "starts": _instants(timing.starts),
            "graphs of starts": of_edges,
            "ends": _instants(list(timing.ends.values())),
            "graphs of ends": of_edges[list(timing.ends)],
            "others": _instants(list(timing.others)),
        }
        for place, name in enumerate(_TIMES[1:]):
            arrays[name] = np.full(len(ids), None, "datetime64[us]")
            arrays[name][list(timing.later)] = _instants([own[place] for own in timing.later.values()])
        for (name, codes), texts in zip(self._codes.items(), (questions, choices), strict=True):
            arrays[name] = np.array([codes.setdefault(text, len(codes) - 1) for text in texts], np.int32)
        self._ids.append(pd.Series(ids, dtype="string[pyarrow]"))
        for name, array in arrays.items():
            self._arrays[name].append(array)

    def __getitem__(self, name: str) -> np.ndarray:
        return np.concatenate(self._arrays[name])

    def decisions(self, graphs: list[str]) -> pd.DataFrame:
        columns: dict[str, Any] = {
            "Graph": pd.Categorical.from_codes(self["Graph"], pd.Index(graphs)),
            "Node": pd.concat(self._ids, ignore_index=True),
            "Time": None,
        }
        for name, codes in self._codes.items():
            texts = pd.Categorical.from_codes(self[name], pd.Index(list(codes)[1:], dtype="object"))
            columns[name] = texts.reorder_categories(sorted(texts.categories))
        return pd.DataFrame(columns | {name: pd.Series(self[name]).dt.tz_localize(UTC) for name in _TIMES})


class TimeIndex:
    def __init__(self, case: Case, progress: Progress = unwatched) -> None:
        self._graphs = list(case.graphs.values())
        columns = _Columns(case, progress)
        frame, starts, ends = columns.decisions(list(case.graphs)), columns["starts"], columns["ends"]
        self.undated = case.decision_count - len(frame)
        every = np.concatenate([columns["Time"], columns["others"]])
        self.moments = _Moments(np.unique(every[~np.isnat(every)].view(np.int64)))
        events = [(columns[name], columns["Graph"]) for name in _TIMES]
        events += [(starts, columns["graphs of starts"]), (ends, columns["graphs of ends"])]
        times, graphs = (np.concatenate(part) for part in zip(*events, strict=True))
        dated = np.flatnonzero(~np.isnat(times))
        order = dated[np.argsort(times[dated].view(np.int64))]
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
