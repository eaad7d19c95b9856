"""What every trace format shares: how its files become graphs of decisions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from explorer.inputs import Format, InputFile, Keys, Reading
from explorer.inputs.values import parsed
from explorer.limits import MB
from explorer.model import Problem, unwatched
from explorer.phrases import count
from explorer.traces.decisions import decision_graph
from explorer.traces.graph import TraceGraph
from explorer.traces.spans.assembly import assemble
from explorer.traces.spans.span import Span, SpanLog
from explorer.traces.spans.split_runs import joined
from explorer.traces.steps import Trace
from explorer.traces.vocabularies import conventions
from .source import TraceFile

_Read = Callable[[Sequence[TraceFile], Reading], Iterable[Trace]]
_Beside = Callable[[Sequence[InputFile], Sequence[InputFile]], list[InputFile]]


def trace_format(
    name: str,
    description: str,
    keys: Keys,
    fits: Callable[[dict[str, Any]], bool],
    traces: _Read,
    *,
    beside: _Beside | None = None,
    members: _Beside | None = None,
    printed: Callable[[InputFile], object] | None = None,
) -> Format:
    """`beside` picks the files that a tool keeps with its logs. `members` picks further parts of a log,
    and `printed` knows a file that is not JSON."""

    def claim(files: Sequence[InputFile]) -> list[InputFile]:
        own = [
            file
            for file in files
            if any(map(fits, map(keys.respell, file.objects))) or (printed and printed(file))
        ]
        names = {file.name for file in own}
        return (
            own + members(own, [file for file in files if file.name not in names]) if own and members else own
        )

    def read(files: Sequence[InputFile], reading: Reading) -> None:
        sources = [TraceFile(file, reading, keys) for file in files]
        problems = len(reading.problems)
        graphs = list(map(decision_graph, traces(_Watched(sources, reading), reading)))
        reading.graphs += graphs
        for source in sources:
            source.report_remarks()
        heard_from = {problem.file for problem in reading.problems[problems:]}
        heard_from.update(file for graph in graphs for file in graph.trace.files)
        for source in sources:
            if source.name not in heard_from and not source.is_used:
                source.problem(
                    None,
                    "It holds no spans or messages. Check that the run was recorded, and export it again.",
                )
        _explain_silence(graphs, reading)

    return Format(name, description, claim, read, beside=beside)


class _Watched(list[TraceFile]):
    """Going through it tells the reading how far it is."""

    def __init__(self, sources: Iterable[TraceFile], reading: Reading) -> None:
        super().__init__(sources)
        self._progress = reading.progress

    def __iter__(self) -> Iterator[TraceFile]:
        done, total = 0, sum(len(source.input.data) for source in super().__iter__())
        progress, self._progress = self._progress, unwatched
        for source in super().__iter__():
            yield source
            if (done + len(source.input.data)) // MB > done // MB:
                progress(done + len(source.input.data), total)
            done += len(source.input.data)


def _explain_silence(graphs: Sequence[TraceGraph], reading: Reading) -> None:
    """Says why files with model calls hold no decision."""
    deciding = {file for graph in graphs if graph.decisions for file in graph.trace.files}
    silent: dict[str, dict[str, None]] = {}
    for graph in (graph for graph in graphs if deciding.isdisjoint(graph.trace.files)):
        if any(step.kind == "model" for step in graph.trace.steps.values()):
            calls = graph.flow.calls
            why = "the model only replied, and asked for no tool."
            if not (
                graph.trace.is_transcript
                or (calls.calls and all(call.reply for call in calls.calls.values()))
            ):
                why = f"the model's replies were not recorded, nor any tool. {calls.advice or 'Record them.'}"
            silent.setdefault(why, {})[graph.trace.files[0]] = None
    for why, (file, *others) in silent.items():
        more = f" The same goes for {count(len(others), 'other file')}." * bool(others)
        reading.problems.append(
            Problem(file, None, f"It has model calls and no decision: {why}{more}", harmless=True)
        )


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
    """A trace may go on in another file. Files that differ on a span are two recordings, and stay apart."""

    def traces(sources: Sequence[TraceFile], reading: Reading) -> Iterator[Trace]:
        pools: dict[str, list[tuple[dict[str, str | None], list[Span]]]] = {}
        logs: dict[tuple[str, str], list[SpanLog]] = {}
        for source in sources:
            parts: dict[str, list[Span]] = {}
            for span in spans(source):
                if isinstance(span, SpanLog):
                    logs.setdefault((span.trace, span.span), []).append(span)
                else:
                    parts.setdefault(span.trace, []).append(span)
            for trace_id, part in parts.items():
                written = {span.step.id: span.step.raw for span in part}
                recordings = pools.setdefault(trace_id, [])
                if pool := next((pool for pool in recordings if _agree(written, pool[0])), None):
                    pool[0].update(written)
                    pool[1].extend(part)
                else:
                    recordings.append((written, part))
        named = {source.name: source for source in sources}
        found = [(trace_id, together) for trace_id, recordings in pools.items() for _, together in recordings]
        logged = {trace_id: _add_logs(together, logs) for trace_id, together in found} if logs else {}
        for _, together in found:
            for span in together:
                conventions.describe(span)
        for trace_id, together in joined(found):
            trace = assemble(trace_id, together, named, reading)
            files = [file for each in {span.trace for span in together} for file in logged.get(each, ())]
            yield (
                replace(trace, files=tuple(dict.fromkeys([*trace.files, *sorted(files)]))) if files else trace
            )
        for (trace_id, span_id), records in logs.items():
            if not any(span_id in ids for ids, _ in pools.get(trace_id, ())):
                remark = (
                    "log records hold its messages, but it is not in these files. Open the spans with them."
                )
                named[records[0].file].remark(records[0].line, "span", remark)

    return traces


def _agree(one: Mapping[str, str | None], other: Mapping[str, str | None]) -> bool:
    return all(
        one[key] == other[key] or parsed(one[key]) == parsed(other[key]) for key in one.keys() & other.keys()
    )
