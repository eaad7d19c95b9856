"""Gathers spans into traces. A trace may go on in another file, and its messages may be in yet another.

Files that differ on a span are two recordings, and stay apart.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from explorer.inputs import Reading
from explorer.inputs.values import parsed
from explorer.traces.steps import Trace
from explorer.traces.trace_file import TraceFile
from .assembly import assemble
from .span import Span, SpanLog
from .split_runs import ends_of, joined
from .vocabularies import conventions

LOGS_OF = "logs of "
"""Before the id of a trace, for the ties of its log records."""
Gathered = tuple[dict[str, list[Span]], list[SpanLog]]
"""The spans of one file by their traces, and its log records."""
_Logs = Mapping[tuple[str, str], Sequence[SpanLog]]


def gathered(found: Iterable[Span | SpanLog]) -> Gathered:
    parts: dict[str, list[Span]] = {}
    logs: list[SpanLog] = []
    for span in found:
        if isinstance(span, SpanLog):
            logs.append(span)
        else:
            parts.setdefault(span.trace, []).append(span)
    return parts, logs


def _pooled(by_file: Mapping[TraceFile, Gathered]) -> tuple[dict[str, list["_Pool"]], _Logs]:
    pools: dict[str, list[_Pool]] = {}
    logs: dict[tuple[str, str], list[SpanLog]] = {}
    for source, (parts, records) in by_file.items():
        for record in records:
            source.tie([record.trace], LOGS_OF + record.trace)
            logs.setdefault((record.trace, record.span), []).append(record)
        for trace_id, part in parts.items():
            source.tie([trace_id], trace_id)
            recordings = pools.setdefault(trace_id, [])
            if not (recordings and any(pool.takes(part) for pool in recordings)):
                recordings.append(_Pool([*part]))
    return pools, logs


def pooled_traces(by_file: Mapping[TraceFile, Gathered], reading: Reading) -> Iterator[Trace]:
    pools, logs = _pooled(by_file)
    named = {source.name: source for source in by_file}
    found = [(trace_id, [*pool.spans]) for trace_id, recordings in pools.items() for pool in recordings]
    logged = {}
    for trace_id, spans in found:
        logged[trace_id] = _describe(spans, logs)
        named[spans[0].step.file].tie(_joints(spans), trace_id)
    for trace_id, spans in joined(found):
        parts = {span.trace for span in spans} if logs else ()
        files = sorted(file for part in parts for file in logged[part])
        trace = assemble(trace_id, spans, named, reading)
        yield replace(trace, files=tuple(dict.fromkeys([*trace.files, *files]))) if files else trace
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


def _describe(spans: list[Span], logs: _Logs) -> list[str]:
    """Gives the files that their log records are from."""
    files = []
    for span in spans:
        # A batch that was sent again has the same times, which two equal messages do not.
        if logs and (records := {each.raw: each for each in logs.get((span.trace, span.step.id), ())}):
            span.events = [*span.events, *(record.event for record in records.values())]
            span.step.logs = f"[{','.join(records)}]"
            files += [record.file for record in records.values()]
        conventions.describe(span)
    return files


def _joints(spans: Sequence[Span]) -> Iterator[str]:
    """The calls by which a trace of another id may be the same run."""
    for calls in ends_of(spans):
        yield from map(ascii, calls)
