"""What a reader says of its format, and the two usual ways from its files to traces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from explorer.inputs import InputFile, Keys, Reading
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
    runs: Literal["by file", "by trace", "together"] = "by file"
    """Unless they are read together, `traces` must `tie` whatever bears on another file."""


def whole(traces: Callable[[TraceFile], Iterable[Trace]]) -> _Read:
    """Each file stands alone."""

    return lambda sources, reading: (trace for source in sources for trace in traces(source))


def pooled(spans: Callable[[TraceFile], Iterable[Span | SpanLog]]) -> _Read:
    """A trace may have spans in any file."""
    return lambda sources, reading: pooled_traces({file: _gathered(file, spans) for file in sources}, reading)


def _gathered(source: TraceFile, spans: Callable[[TraceFile], Iterable[Span | SpanLog]]) -> Gathered:
    reading = source.reading
    if reading.share is None:
        return gathered(spans(source))
    source.reading = reading if source.name == reading.share.home else Reading(dates=reading.dates)
    found, wanted = list(spans(source)), set(reading.share.traces)
    source.reading, source.is_used = reading, bool(found)
    return gathered(span for span in found if span.trace in wanted)
