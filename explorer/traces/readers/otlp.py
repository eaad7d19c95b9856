"""OTLP/JSON: one request, an array of them, or the Collector's one a line. Grafana Tempo downloads too."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from explorer.inputs import Item, Keys
from explorer.inputs.values import first, mapping, number, objects, parsed, text, word
from explorer.traces.spans.span import Span, SpanEvent, SpanLog
from explorer.traces.steps import Step
from explorer.traces.trace_file import NANOSECONDS, TraceFile, with_lines
from .trace_format import TraceFormat, pooled

KEYS = Keys("trace result resourceLogs resourceMetrics")
_INNER = Keys("key value values code message")
_OUTER = Keys(
    ["resourceSpans", "batches", "resource", "scopeSpans", "instrumentationLibrarySpans", "scope", "spans"]
)
_SPAN = Keys(
    "traceId spanId parentSpanId traceState flags name kind startTimeUnixNano endTimeUnixNano attributes "
    "events links status droppedAttributesCount droppedEventsCount droppedLinksCount timeUnixNano"
)
_VALUE = Keys(
    ["stringValue", "boolValue", "intValue", "doubleValue", "bytesValue", "arrayValue", "kvlistValue"]
)
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")
_HEX = re.compile("[0-9a-fA-F]+")
_LOG = Keys("scopeLogs logRecords eventName body attributes traceId spanId")
_OTHER_SIGNALS = ("resourceLogs", "resourceMetrics")


def fits(value: dict[str, Any]) -> bool:
    request = _request(value)
    batches = objects(request.get("batches"))
    return (
        "resourceSpans" in request
        or any(map(_is_message, _log_records(value)))
        or any(_scopes(batch) is not None for batch in batches)
        or _is_span(value)
    )


def _is_span(written: dict[str, Any]) -> bool:
    """One without its request, as stores keep them."""
    value = _SPAN.respell(written)
    return {"traceId", "spanId", "startTimeUnixNano"} <= value.keys() and not mapping(value.get("attributes"))


def _request(value: dict[str, Any]) -> dict[str, Any]:
    """Tempo's API wraps the request in `trace`, and Jaeger's in `result`."""
    return _OUTER.respell(mapping(first(value, "trace", "result")) or value)


def _scopes(resource: dict[str, Any]) -> Any:
    return first(_OUTER.respell(resource), "scopeSpans", "instrumentationLibrarySpans")


def _log_records(value: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for resource in objects(value.get("resourceLogs")):
        for scope in objects(_LOG.respell(resource).get("scopeLogs")):
            yield from map(_LOG.respell, objects(_LOG.respell(scope).get("logRecords")))


def _event_name(record: dict[str, Any]) -> str:
    return word(record.get("eventName") or _pairs(objects(record.get("attributes"))).get("event.name")) or ""


def _is_message(record: dict[str, Any]) -> bool:
    return _event_name(record).startswith("gen_ai.")


def event_of(source: TraceFile, line: int, record: dict[str, Any]) -> SpanEvent:
    """A log record says in its body what a span event says in its attributes."""
    keys = _attributes(source, line, record.get("attributes")) | mapping(parsed(_value(record.get("body"))))
    return SpanEvent(_event_name(record), None, keys)


def _logs(source: TraceFile, item: Item) -> Iterator[SpanLog]:
    records = list(_log_records(item.value))
    for record in filter(_is_message, records):
        trace, span_id = _id(record.get("traceId")) or "", _id(record.get("spanId")) or ""
        event = event_of(source, item.line, record)
        yield SpanLog(trace, span_id, event, text(record) or "", source.name, item.line)
    if not records or not all(map(_is_message, records)):
        source.remark(item.line, "otlp_signal_not_read", harmless=True)


def spans(source: TraceFile) -> Iterator[Span | SpanLog]:
    def is_otlp(value: dict[str, Any]) -> bool:
        return fits(value) or any(key in value for key in _OTHER_SIGNALS)

    for item in source.items(is_otlp, "resourceSpans"):
        resources = first(_request(item.value), "resourceSpans", "batches")
        if resources is None and _is_span(item.value):
            if span := span_of(source, item.line, item.value):
                yield span
            continue
        if resources is None or "resourceLogs" in item.value:
            yield from _logs(source, item)
        found = [
            span
            for resource in source.objects(item.line, "resourceSpans", resources)
            for scope in source.objects(item.line, "scopeSpans", _scopes(resource))
            for span in source.objects(item.line, "spans", _OUTER.respell(scope).get("spans"))
        ]
        for line, value in with_lines(item, found, "spanId", "startTimeUnixNano"):
            if span := span_of(source, line, value):
                yield span


def span_of(source: TraceFile, line: int, written: dict[str, Any]) -> Span | None:
    value = _SPAN.respell(written)
    trace, span_id = _id(value.get("traceId")), _id(value.get("spanId"))
    if trace is None or span_id is None:
        source.drop(line, "a_span", "traceId", "spanId")
        return None
    step = Step(
        id=span_id,
        name=word(value.get("name")) or span_id,
        parent=_id(value.get("parentSpanId")),
        start=_time(source, line, value, "startTimeUnixNano"),
        end=_time(source, line, value, "endTimeUnixNano"),
        file=source.name,
        line=line,
        raw=text(written),
    )
    if status := value.get("status"):
        status = _INNER.respell(status) if type(status) is dict else status
        code = (word(mapping(status).get("code")) or "").upper()
        if code in ("2", "STATUS_CODE_ERROR", "ERROR"):
            step.failed, step.error = True, text(status.get("message")) or None
        elif code in ("1", "STATUS_CODE_OK", "OK"):
            step.status = "completed"
        elif type(status) is not dict or code not in ("", "0", "STATUS_CODE_UNSET", "UNSET"):
            source.remark(line, "span_status_unknown")
    span = Span(trace, step, _attributes(source, line, value.get("attributes")))
    if "droppedAttributesCount" in value:
        span.dropped = bool(number(value["droppedAttributesCount"]))
    if events := value.get("events"):
        span.events = [
            SpanEvent(
                word(event.get("name")),
                _time(source, line, event, "timeUnixNano"),
                _attributes(source, line, event.get("attributes")),
            )
            for event in map(_SPAN.respell, source.objects(line, "events", events))
        ]
    return span


def _time(source: TraceFile, line: int, value: dict[str, Any], key: str) -> int | None:
    time = value.get(key)
    if type(time) is str and len(time) == 19 and time < "9" and time.isdecimal():
        return int(time) or None
    return source.time(line, key, time, NANOSECONDS)


def _id(value: object) -> str | None:
    """Lower-case hex, whether it was written as hex or as base64. All zeros is no id."""
    written = value if type(value) is str else word(value)
    if not written or not written.strip("0"):
        return None
    if written[-1] == "=" and _BASE64_ID.fullmatch(written):
        return _id(base64.b64decode(written).hex())
    return written.lower() if not written.islower() and _HEX.fullmatch(written) else written


def _attributes(source: TraceFile, line: int, pairs: Any) -> dict[str, Any]:
    if type(pairs) is dict:
        return pairs
    try:
        return {
            pair["key"] + "": value["stringValue"]
            if "stringValue" in (value := pair["value"])
            else _value(value)
            for pair in pairs
        }
    except (KeyError, TypeError):
        found = list(map(_INNER.respell, source.objects(line, "attributes", pairs)))
        if not all(type(pair.get("key")) is str for pair in found):
            source.remark(line, "span_attribute_keyless")
        return _pairs(found)


def _pairs(pairs: list[dict[str, Any]]) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value")) for pair in pairs if type(pair.get("key")) is str}


def _listed(content: Any) -> list[dict[str, Any]]:
    return objects(_INNER.of(content).get("values"))


def _value(value: Any) -> Any:
    """The content of an AnyValue. The limit on nesting bounds its depth."""
    if type(value) is not dict:
        return value
    for kind, content in _VALUE.respell(value).items():
        if content is None:
            # Phoenix writes every kind, and null for all but one.
            continue
        if kind == "arrayValue":
            return list(map(_value, _listed(content)))
        if kind == "kvlistValue":
            return _pairs(list(map(_INNER.respell, _listed(content))))
        if kind in _VALUE.names:
            return content
    return None


def _reopen(source: TraceFile, value: dict[str, Any]) -> Span | None:
    is_span = "startTimeUnixNano" in _SPAN.respell(value) or "spanId" in value
    return span_of(source, 0, value) if is_span else None


FORMAT = TraceFormat(
    "otlp", "OTLP, as JSON or protobuf", KEYS, fits, pooled(spans), runs="by trace", reopen=_reopen
)
