"""The trace formats, and how each one's files become graphs of decisions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from explorer.analysis.extraction import decision_graph
from explorer.execution import Trace
from explorer.formats.files import InputFile
from explorer.formats.keys import Keys
from explorer.formats.reader import Format, Reading
from explorer.formats.traces.assembly import assemble
from explorer.formats.traces.containers import (
    agentflow,
    chat,
    execution_graph,
    jaeger,
    langfuse,
    langsmith,
    openai_agents,
    otlp,
    sdk_spans,
)
from explorer.formats.traces.source import Source
from explorer.formats.traces.span import Span

_Read = Callable[[Sequence[Source], Reading], Iterable[Trace]]


def _format(
    name: str, description: str, keys: Keys, fits: Callable[[dict[str, Any]], bool], traces: _Read
) -> Format:
    def claim(files: Sequence[InputFile]) -> list[InputFile]:
        return [file for file in files if any(map(fits, map(keys.respell, file.objects)))]

    def read(files: Sequence[InputFile], reading: Reading) -> None:
        sources = [Source(file, reading, keys) for file in files]
        problems = len(reading.problems)
        reading.graphs.extend(map(decision_graph, traces(sources, reading)))
        for source in sources:
            source.report_remarks()
        heard_from = {problem.file for problem in reading.problems[problems:]}
        heard_from.update(file for graph in reading.graphs if graph.trace for file in graph.trace.files)
        for source in sources:
            if source.name not in heard_from:
                source.problem(None, "It holds no spans. Check that the run was traced, and export it again.")

    return Format(name, description, claim, read)


def _whole(traces: Callable[[Source], Iterable[Trace]]) -> _Read:
    return lambda sources, _: (trace for source in sources for trace in traces(source))


def _pooled(spans: Callable[[Source], Iterable[Span]]) -> _Read:
    """A trace may go on in another file. Files that share a span are two recordings, and stay apart."""

    def traces(sources: Sequence[Source], reading: Reading) -> Iterator[Trace]:
        pools: dict[str, list[tuple[set[str], list[Span]]]] = {}
        for source in sources:
            parts: dict[str, list[Span]] = {}
            for span in spans(source):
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
            for _, pooled in recordings:
                yield assemble(trace_id, pooled, named, reading)

    return traces


FORMATS = (
    _format("otlp", "OTLP/JSON", otlp.KEYS, otlp.fits, _pooled(otlp.spans)),
    _format("agentflow", "AgentFlow", agentflow.KEYS, agentflow.fits, _whole(agentflow.traces)),
    _format(
        "execution-graph",
        "ExecutionGraph",
        execution_graph.KEYS,
        execution_graph.fits,
        _whole(execution_graph.traces),
    ),
    _format("jaeger", "Jaeger", jaeger.KEYS, jaeger.fits, _pooled(jaeger.spans)),
    _format(
        "openai-agents",
        "OpenAI Agents SDK",
        openai_agents.KEYS,
        openai_agents.fits,
        _pooled(openai_agents.spans),
    ),
    _format(
        "sdk-spans", "OpenTelemetry console spans", sdk_spans.KEYS, sdk_spans.fits, _pooled(sdk_spans.spans)
    ),
    _format("langfuse", "Langfuse", langfuse.KEYS, langfuse.fits, _pooled(langfuse.spans)),
    _format("langsmith", "LangSmith", langsmith.KEYS, langsmith.fits, _pooled(langsmith.spans)),
    _format("chat", "chat transcripts", chat.KEYS, chat.fits, _whole(chat.traces)),
)
