"""MLflow's traces. Version 3 writes a span as OTLP does, and version 2 as the SDK prints one."""

from collections.abc import Iterator
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import first, mapping, objects, word
from explorer.traces.spans.span import Span
from explorer.traces.trace_file import TraceFile, with_lines
from . import otlp, sdk_spans
from .trace_format import TraceFormat, pooled

_SPAN = Keys("context")
_TRACE = {"info": Keys("trace_id request_id"), "data": Keys("spans")}
KEYS = Keys("", traces=Keys("", **_TRACE), **_TRACE)


def _traces(value: dict[str, Any]) -> list[dict[str, Any]]:
    return objects(value.get("traces")) or [value]


def fits(value: dict[str, Any]) -> bool:
    info = mapping(_traces(value)[0].get("info"))
    return "trace_id" in info or "request_id" in info


def spans(source: TraceFile) -> Iterator[Span]:
    for item in source.items(fits, "info", "data"):
        found = [
            (word(first(mapping(trace.get("info")), "trace_id", "request_id")), value)
            for trace in _traces(item.value)
            for value in source.objects(item.line, "spans", mapping(trace.get("data")).get("spans"))
        ]
        for line, (name, value) in with_lines(item, found, "span_id"):
            layout = sdk_spans if "context" in _SPAN.respell(value) else otlp
            if span := layout.span_of(source, line, value):
                span.trace = name or span.trace
                yield span


FORMAT = TraceFormat("mlflow", "MLflow traces", KEYS, fits, pooled(spans), runs="by trace")
