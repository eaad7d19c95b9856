"""What a reader says of its format, and the two usual ways from its files to traces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from explorer.inputs import InputFile, Keys, Reading
from explorer.inputs.stretches import read_on
from explorer.traces.spans.pools import Gathered, gathered, pooled_traces
from explorer.traces.spans.span import Span, SpanLog
from explorer.traces.steps import Trace
from explorer.traces.trace_file import TraceFile

_Read = Callable[[Iterator[TraceFile], Reading], Iterable[Trace]]
_Pick = Callable[[Sequence[InputFile], Sequence[InputFile]], list[InputFile]]


@dataclass(frozen=True)
class TraceFormat:
    name: str
    description: str
    keys: Keys
    fits: Callable[[dict[str, Any]], bool]
    traces: _Read
    beside: _Pick | None = None
    """Given its files and the others, those that its tool keeps with its logs."""
    repeats: Callable[[Sequence[InputFile]], list[InputFile]] | None = None
    """Of all files, those that hold its runs again in another format."""
    members: _Pick | None = None
    """Given the same, the further parts of its logs."""
    printed: Callable[[InputFile], bool] = lambda file: False
    """Knows a file that is not JSON."""
    reopen: Callable[[TraceFile, dict[str, Any]], Span | None] = lambda source, value: None
    """For a format of spans, the span again from a step's JSON. None for another format's."""
    rules_out: Callable[[list[dict[str, Any]]], object] = lambda values: False
    """Given a file's first objects, whether it is in another format although some of them fit."""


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

    def gather(source: TraceFile) -> Gathered:
        if by_line:
            return read_on(source, lambda lines, earlier: gathered(spans(lines), earlier), spans)
        return source.reading.recall_files("spans", [source.input], lambda: gathered(spans(source)))

    return lambda sources, reading: pooled_traces({source: gather(source) for source in sources}, reading)
