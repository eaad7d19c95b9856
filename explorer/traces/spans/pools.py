"""Gathers spans into traces. A trace may go on in another file, and its messages may be in yet another.

Files that differ on a span are two recordings, and stay apart. Where a reading is remembered, each stage
works on copies of the spans, and is done again only for the traces whose spans have changed.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial

from msgspec import structs

from explorer.inputs import Reading
from explorer.inputs.values import parsed
from explorer.traces.steps import Trace
from explorer.traces.trace_file import TraceFile
from .assembly import assemble
from .span import Span, SpanLog
from .split_runs import Ends, ends_of, joined
from .vocabularies import conventions

Gathered = tuple[dict[str, list[Span]], list[SpanLog]]
"""The spans of one file by their traces, and its log records."""
_Logs = Mapping[tuple[str, str], Sequence[SpanLog]]


def gathered(found: Iterable[Span | SpanLog], earlier: Gathered | None = None) -> Gathered:
    parts: dict[str, list[Span]] = {}
    logs: list[SpanLog] = []
    for span in found:
        if isinstance(span, SpanLog):
            logs.append(span)
        else:
            parts.setdefault(span.trace, []).append(span)
    if earlier is None:
        return parts, logs
    longer = {trace_id: earlier[0].get(trace_id, []) + part for trace_id, part in parts.items()}
    return earlier[0] | longer, earlier[1] + logs


def _pooled(by_file: Mapping[TraceFile, Gathered]) -> tuple[dict[str, list["_Pool"]], _Logs]:
    pools: dict[str, list[_Pool]] = {}
    logs: dict[tuple[str, str], list[SpanLog]] = {}
    for source, (parts, records) in by_file.items():
        source.tie([*parts, *(record.trace for record in records)])
        for record in records:
            logs.setdefault((record.trace, record.span), []).append(record)
        for trace_id, part in parts.items():
            recordings = pools.setdefault(trace_id, [])
            if not (recordings and any(pool.takes(part) for pool in recordings)):
                recordings.append(_Pool([*part]))
    return pools, logs


def pooled_traces(by_file: Mapping[TraceFile, Gathered], reading: Reading) -> Iterator[Trace]:
    pools, logs = _pooled(by_file)
    named = {source.name: source for source in by_file}
    found, logged = [], {}
    for trace_id, spans in ((trace_id, pool.spans) for trace_id, each in pools.items() for pool in each):
        own = {key: logs[key] for span in spans if (key := (trace_id, span.step.id)) in logs} if logs else {}
        work = partial(_described, spans, own, reading)
        described, logged[trace_id] = reading.recall(_key("described", spans), (spans, own), work)
        found.append((trace_id, [*described]))
        if reading.selection:
            named[spans[0].step.file].tie(_joints(described))

    def ends(spans: Sequence[Span]) -> Ends:
        return reading.recall(_key("ends", spans), [*spans], partial(ends_of, spans))

    for trace_id, spans in joined(found, ends):
        parts = {span.trace for span in spans} if logs else ()
        files = sorted(file for part in parts for file in logged[part])
        assembled = partial(_assembled, trace_id, spans, files, named, reading)
        yield reading.recall(_key("assembled", spans), (spans, files), assembled)
    for (trace_id, span_id), records in logs.items():
        if not any(span_id in pool.written for pool in pools.get(trace_id, ())):
            named[records[0].file].remark(records[0].line, "span_only_in_logs")


class _Pool:
    """One recording of a trace."""

    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans

    @cached_property
    def written(self) -> dict[str, str | None]:
        return {span.step.id: span.step.raw for span in self.spans}

    def takes(self, part: list[Span]) -> bool:
        """Adds the spans, unless it has another of the same id."""
        one, other = self.written, _Pool(part).written
        shared = one.keys() & other.keys()
        if agrees := all(one[key] == other[key] or parsed(one[key]) == parsed(other[key]) for key in shared):
            one.update(other)
            self.spans += part
        return agrees


def _key(stage: str, spans: Sequence[Span]) -> tuple[str, str, str]:
    return stage, spans[0].trace, spans[0].step.file


def _own(spans: list[Span], reading: Reading) -> list[Span]:
    return [structs.replace(span, step=copy(span.step)) for span in spans] if reading.memory else spans


def _described(spans: list[Span], logs: _Logs, reading: Reading) -> tuple[list[Span], list[str]]:
    """With the files that their log records are from."""
    files = []
    for span in (spans := _own(spans, reading)):
        # A batch that was sent again has the same times, which two equal messages do not.
        if logs and (records := {each.raw: each for each in logs.get((span.trace, span.step.id), ())}):
            span.events = [*span.events, *(record.event for record in records.values())]
            span.step.logs = f"[{','.join(records)}]"
            files += [record.file for record in records.values()]
        conventions.describe(span)
    return spans, files


def _assembled(
    trace_id: str, spans: list[Span], files: list[str], sources: Mapping[str, TraceFile], reading: Reading
) -> Trace:
    trace = assemble(trace_id, _own(spans, reading), sources, reading)
    return replace(trace, files=tuple(dict.fromkeys([*trace.files, *files]))) if files else trace


def _joints(spans: Sequence[Span]) -> Iterator[str]:
    """The calls by which a trace of another id may be the same run."""
    return (hashlib.sha256(ascii(key).encode()).hexdigest()[:16] for keys in ends_of(spans) for key in keys)
