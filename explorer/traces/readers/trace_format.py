"""What every trace format shares: how its files become graphs of decisions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from explorer.inputs import Format, InputFile, Keys, Reading
from explorer.limits import MB
from explorer.model import Problem, unwatched
from explorer.phrases import count
from explorer.traces.decisions import decision_graph
from explorer.traces.graph import TraceGraph
from explorer.traces.spans.span import Span, SpanLog
from explorer.traces.steps import Trace
from .pools import pooled_traces, spans_in
from .source import TraceFile, report_remarks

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

    def is_own(file: InputFile) -> object:
        return any(map(fits, map(keys.respell, file.objects))) or (printed and printed(file))

    def claim(files: Sequence[InputFile]) -> list[InputFile]:
        own = [file for file in files if file.fits(name, is_own)]
        names = {file.name for file in own}
        return (
            own + members(own, [file for file in files if file.name not in names]) if own and members else own
        )

    def read(files: Sequence[InputFile], reading: Reading) -> None:
        sources = [TraceFile(file, reading, keys) for file in files]
        problems = len(reading.problems)
        graphs = [
            reading.recall(trace, None, partial(decision_graph, trace))
            for trace in traces(_Watched(sources, reading), reading)
        ]
        reading.graphs += graphs
        report_remarks(reading)
        heard_from = {problem.file for problem in reading.problems[problems:]}
        heard_from.update(file for graph in graphs for file in graph.trace.files)
        for source in sources:
            if reading.selection:
                # Unless the format has said otherwise, any of its files may bear on any other.
                reading.selection.ties.setdefault(source.name, {name})
            if source.name not in heard_from and not source.is_used:
                source.problem(
                    None,
                    "It holds no spans or messages. Check that the run was recorded, and export it again.",
                )
        _explain_silence(graphs, reading)

    def recalled(files: Sequence[InputFile], reading: Reading) -> None:
        reading.recall_files(name, files, partial(read, files, reading))

    return Format(name, description, claim, recalled, beside=beside)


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
    """Each file stands alone."""

    def listed(source: TraceFile) -> list[Trace]:
        source.tie()
        return list(traces(source))

    return lambda sources, reading: (
        trace
        for source in sources
        for trace in reading.recall_files("traces", [source.input], partial(listed, source))
    )


def pooled(spans: Callable[[TraceFile], Iterable[Span | SpanLog]], *, by_line: bool = False) -> _Read:
    """`by_line` says that `spans` makes the same of a line, whatever came before it or follows."""
    return partial(pooled_traces, lambda source: spans_in(source, spans, by_line))
