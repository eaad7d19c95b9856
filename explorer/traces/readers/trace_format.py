"""What every trace format shares: how its files become graphs of decisions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from explorer.inputs import Format, InputFile, Keys, Reading
from explorer.traces.decisions import decision_graph
from explorer.traces.spans.assembly import assemble
from explorer.traces.spans.span import Span, SpanLog
from explorer.traces.steps import Trace
from .source import TraceFile

_Read = Callable[[Sequence[TraceFile], Reading], Iterable[Trace]]


def trace_format(
    name: str, description: str, keys: Keys, fits: Callable[[dict[str, Any]], bool], traces: _Read
) -> Format:
    def claim(files: Sequence[InputFile]) -> list[InputFile]:
        return [file for file in files if any(map(fits, map(keys.respell, file.objects)))]

    def read(files: Sequence[InputFile], reading: Reading) -> None:
        sources = [TraceFile(file, reading, keys) for file in files]
        problems = len(reading.problems)
        graphs = list(map(decision_graph, traces(sources, reading)))
        reading.graphs += graphs
        for source in sources:
            source.report_remarks()
        heard_from = {problem.file for problem in reading.problems[problems:]}
        heard_from.update(file for graph in graphs for file in graph.trace.files)
        for source in sources:
            if source.name not in heard_from:
                source.problem(None, "It holds no spans. Check that the run was traced, and export it again.")

    return Format(name, description, claim, read)


def whole(traces: Callable[[TraceFile], Iterable[Trace]]) -> _Read:
    return lambda sources, _: (trace for source in sources for trace in traces(source))


def _add_logs(spans: Iterable[Span], logs: Mapping[tuple[str, str], Sequence[SpanLog]]) -> list[str]:
    """Gives the files that they are from."""
    files = []
    for span in spans:
        # A batch that was sent again has the same times, which two equal messages do not.
        if records := {record.raw: record for record in logs.get((span.trace, span.step.id), ())}:
            span.events = [*span.events, *(record.event for record in records.values())]
            span.step.logs = f"[{','.join(records)}]"
            files += [record.file for record in records.values()]
    return files


def pooled(spans: Callable[[TraceFile], Iterable[Span | SpanLog]]) -> _Read:
    """A trace may go on in another file. Files that share a span are two recordings, and stay apart."""

    def traces(sources: Sequence[TraceFile], reading: Reading) -> Iterator[Trace]:
        pools: dict[str, list[tuple[set[str], list[Span]]]] = {}
        logs: dict[tuple[str, str], list[SpanLog]] = {}
        for source in sources:
            parts: dict[str, list[Span]] = {}
            for span in spans(source):
                if isinstance(span, SpanLog):
                    logs.setdefault((span.trace, span.span), []).append(span)
                else:
                    parts.setdefault(span.trace, []).append(span)
            for trace_id, part in parts.items():
                ids = {span.step.id for span in part}
                recordings = pools.setdefault(trace_id, [])
                if pool := next((pool for pool in recordings if ids.isdisjoint(pool[0])), None):
                    pool[0].update(ids)
                    pool[1].extend(part)
                else:
                    recordings.append((ids, part))
        named = {source.name: source for source in sources}
        for trace_id, recordings in pools.items():
            for _, together in recordings:
                files = _add_logs(together, logs) if logs else ()
                trace = assemble(trace_id, together, named, reading)
                yield replace(trace, files=tuple(dict.fromkeys([*trace.files, *files]))) if files else trace
        for (trace_id, span_id), records in logs.items():
            if not any(span_id in ids for ids, _ in pools.get(trace_id, ())):
                remark = (
                    "log records hold its messages, but it is not in these files. Open the spans with them."
                )
                named[records[0].file].remark(records[0].line, "span", remark)

    return traces
