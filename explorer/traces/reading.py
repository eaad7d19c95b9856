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

_SILENCE = ("model_only_replied", "replies_not_recorded")


def as_format(trace_format: TraceFormat) -> Format:
    return Format(
        trace_format.name,
        trace_format.description,
        partial(_claim, trace_format),
        partial(_read, trace_format),
        beside=trace_format.beside,
        repeats=trace_format.repeats,
        runs=trace_format.runs,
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
    graphs = list(map(decision_graph, counted_once(traces, named)))
    reading.graphs += graphs
    report_remarks(reading)
    heard_from = {problem.file for problem in reading.problems[problems:]}
    heard_from.update(file for graph in graphs for file in graph.trace.files)
    for source in sources:
        if source.name not in heard_from and not source.is_used:
            source.problem(None, stated("trace_file_empty"))
    for trace in traces if trace_format.runs == "by file" else ():
        source = named[trace.files[0]]
        source.tie(ties_of(trace, source))
    _explain_silence(graphs, reading)


def _watched(sources: Sequence[TraceFile], progress: Progress) -> Iterator[TraceFile]:
    """Going through them tells how far the reading is, at each megabyte."""
    done, total = 0, sum(source.input.size for source in sources)
    for source in sources:
        yield source
        before = done
        done += source.input.size
        if done // MB > before // MB:
            progress(done, total)


def _explain_silence(graphs: Sequence[TraceGraph], reading: Reading) -> None:
    """Says why files with model calls hold no decision."""
    deciding = {file for graph in graphs if graph.decisions for file in graph.trace.files}
    silent: dict[Problem, None] = {}
    for graph in (graph for graph in graphs if deciding.isdisjoint(graph.trace.files)):
        if any(step.kind == "model" for step in graph.trace.steps.values()):
            silent[Problem(graph.trace.files[0], None, _why_silent(graph), harmless=True)] = None
    reading.problems += silent


def fold_silence(reading: Reading) -> None:
    """Once all files of a format are read: each reason for silence is given for one file, with a count."""
    silent: dict[Statement, list[Problem]] = {}
    problems = [problem for problem in reading.problems if problem.message.code not in _SILENCE]
    if len(problems) == len(reading.problems):
        return
    deciding = {graph.recording for graph in reading.graphs if graph.decision_count}
    for problem in reading.problems:
        if problem.message.code in _SILENCE and problem.file not in deciding:
            silent.setdefault(problem.message, []).append(problem)
    for why, (first, *others) in silent.items():
        more = stated("likewise_in_other_files", number=len(others)) if others else None
        problems.append(Problem(first.file, None, joined(why, more), harmless=True))
    reading.problems = problems


def _why_silent(graph: TraceGraph) -> Statement:
    calls = graph.flow.calls
    if graph.trace.is_transcript or (calls.calls and all(call.reply for call in calls.calls.values())):
        return stated("model_only_replied")
    return stated("replies_not_recorded", advice=calls.advice or stated("record_replies"))
