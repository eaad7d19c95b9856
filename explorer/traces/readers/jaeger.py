"""The JSON that Jaeger's interface downloads."""

from collections.abc import Iterator
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import first, number, objects, text, word
from explorer.traces.spans.span import Span, SpanEvent
from explorer.traces.steps import Step
from explorer.traces.trace_file import MICROSECONDS, TraceFile, with_lines
from .trace_format import TraceFormat, pooled

_PAIR = Keys("key value")
_SPAN = Keys(
    "traceID spanID parentSpanID operationName startTime duration",
    references=Keys("refType traceID spanID"),
    tags=_PAIR,
    logs=Keys("timestamp", fields=_PAIR),
)
KEYS = Keys("traceID", spans=_SPAN, data=Keys("traceID", spans=_SPAN))


def fits(value: dict[str, Any]) -> bool:
    traces = objects(value.get("data")) or [value]
    return any("operationName" in span for trace in traces for span in objects(trace.get("spans")))


def spans(source: TraceFile) -> Iterator[Span]:
    for item in source.items(fits, "data", "spans"):
        found = [
            (trace, span)
            for trace in source.objects(item.line, "data", item.value.get("data")) or [item.value]
            for span in source.objects(item.line, "spans", trace.get("spans"))
        ]
        for line, (trace, value) in with_lines(item, found, "operationName"):
            trace_id, span_id = word(value.get("traceID") or trace.get("traceID")), word(value.get("spanID"))
            if trace_id and span_id:
                yield _span(source, line, trace_id, span_id, value)
            else:
                source.drop(line, "a_span", "traceID", "spanID")


def _span(source: TraceFile, line: int, trace: str, span_id: str, value: dict[str, Any]) -> Span:
    def pairs(key: str, holder: dict[str, Any]) -> dict[str, Any]:
        return {word(p.get("key")) or "": p.get("value") for p in source.objects(line, key, holder.get(key))}

    tags = pairs("tags", value)
    references = source.objects(line, "references", value.get("references"))
    # Work that was queued follows from its cause, and has no other parent.
    own = [each for each in references if each.get("traceID", trace) == trace or not trace]
    parent = min(own or [{}], key=lambda each: each.get("refType") != "CHILD_OF").get("spanID")
    start = source.time(line, "startTime", value.get("startTime"), MICROSECONDS)
    duration = number(value.get("duration"))
    end = None if start is None or duration is None else start + int(duration) * MICROSECONDS
    failed = word(tags.get("error")) == "true" or tags.get("otel.status_code") == "ERROR"
    step = Step(
        id=span_id,
        name=word(value.get("operationName")) or span_id,
        parent=word(parent or value.get("parentSpanID")),
        start=start,
        end=source.time(line, "duration", end, 1),
        status="completed" if tags.get("otel.status_code") == "OK" else None,
        failed=failed,
        error=text(tags.get("otel.status_description")) if failed else None,
        file=source.name,
        line=line,
        raw=text(value),
    )
    events = []
    for log in source.objects(line, "logs", value.get("logs")):
        fields = pairs("fields", log)
        name = word(first(fields, "event", "message"))
        fields.pop("event", None)
        events.append(
            SpanEvent(name, source.time(line, "timestamp", log.get("timestamp"), MICROSECONDS), fields)
        )
    return Span(trace, step, tags, events, dropped=bool(number(tags.get("otel.dropped_attributes_count"))))


def _reopen(source: TraceFile, value: dict[str, Any]) -> Span | None:
    return _span(source, 0, "", "", value) if "operationName" in value else None


FORMAT = TraceFormat("jaeger", "Jaeger", KEYS, fits, pooled(spans), runs="by trace", reopen=_reopen)
