"""How the files of any trace format become graphs of decisions."""

from collections.abc import Iterator, Sequence
from functools import partial

from explorer.inputs import Format, InputFile, Reading
from explorer.limits import MB
from explorer.model import Problem, Progress
from explorer.statements import Statement, joined, stated
from .copies import counted_once, ties_of
from .decisions import decision_graph
from .graph import TraceGraph
from .readers.trace_format import TraceFormat
from .trace_file import TraceFile, report_remarks


def as_format(trace_format: TraceFormat) -> Format:
    def read(files: Sequence[InputFile], reading: Reading) -> None:
        reading.recall_files(trace_format.name, files, partial(_read, trace_format, files, reading))

    return Format(
        trace_format.name,
        trace_format.description,
        partial(_claim, trace_format),
        read,
        beside=trace_format.beside,
        repeats=trace_format.repeats,
    )


def _claim(trace_format: TraceFormat, files: Sequence[InputFile]) -> list[InputFile]:
    def is_own(file: InputFile) -> bool:
        respelled = map(trace_format.keys.respell, file.objects)
        if any(map(trace_format.fits, respelled)):
            return not trace_format.rules_out(file.objects)
        return trace_format.printed(file)

    logs = [file for file in files if file.fits(trace_format.name, is_own)]
    if logs and trace_format.members:
        names = {file.name for file in logs}
        logs += trace_format.members(logs, [file for file in files if file.name not in names])
    return logs


def _read(trace_format: TraceFormat, files: Sequence[InputFile], reading: Reading) -> None:
    sources = [TraceFile(file, reading, trace_format.keys, trace_format.name) for file in files]
    problems = len(reading.problems)
    named = {source.name: source for source in sources}
    traces = list(trace_format.traces(_watched(sources, reading.progress), reading))
    graphs = [
        reading.recall(trace, None, partial(decision_graph, trace)) for trace in counted_once(traces, named)
    ]
    reading.graphs += graphs
    report_remarks(reading)
    heard_from = {problem.file for problem in reading.problems[problems:]}
    heard_from.update(file for graph in graphs for file in graph.trace.files)
    for source in sources:
        if reading.selection:
            # Unless the format has said otherwise, any of its files may bear on any other.
            reading.selection.ties.setdefault(source.name, {trace_format.name})
        if source.name not in heard_from and not source.is_used:
            source.problem(None, stated("trace_file_empty"))
    for trace in traces if reading.selection else ():
        source = named[trace.files[0]]
        source.tie(ties_of(trace, source))
    _explain_silence(graphs, reading)


def _watched(sources: Sequence[TraceFile], progress: Progress) -> Iterator[TraceFile]:
    """Going through them tells how far the reading is, at each megabyte."""
    done, total = 0, sum(len(source.input.data) for source in sources)
    for source in sources:
        yield source
        before = done
        done += len(source.input.data)
        if done // MB > before // MB:
            progress(done, total)


def _explain_silence(graphs: Sequence[TraceGraph], reading: Reading) -> None:
    """Says why files with model calls hold no decision."""
    deciding = {file for graph in graphs if graph.decisions for file in graph.trace.files}
    silent: dict[Statement, dict[str, None]] = {}
    for graph in (graph for graph in graphs if deciding.isdisjoint(graph.trace.files)):
        if any(step.kind == "model" for step in graph.trace.steps.values()):
            silent.setdefault(_why_silent(graph), {})[graph.trace.files[0]] = None
    for why, (file, *others) in silent.items():
        more = stated("likewise_in_other_files", number=len(others)) if others else None
        reading.problems.append(Problem(file, None, joined(why, more), harmless=True))


def _why_silent(graph: TraceGraph) -> Statement:
    calls = graph.flow.calls
    if graph.trace.is_transcript or (calls.calls and all(call.reply for call in calls.calls.values())):
        return stated("model_only_replied")
    return stated("replies_not_recorded", advice=calls.advice or stated("record_replies"))
