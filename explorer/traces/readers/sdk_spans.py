"""Spans as an OpenTelemetry SDK prints them: the console exporter, any-agent, and flat dumps."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from explorer.inputs import BadItem, Item, Keys, scan
from explorer.inputs.values import first, mapping, number, objects, parsed, text, word
from explorer.statements import stated
from explorer.traces.spans.span import Span, SpanEvent
from explorer.traces.steps import Step
from explorer.traces.trace_file import TraceFile, raw_of, with_lines
from .trace_format import TraceFormat, pooled

KEYS = Keys("spans")
_KEYS = Keys(
    "name context kind parent parent_id parent_span_id trace_id span_id start_time end_time status "
    "status_code status_message attributes events span_events links resource spans "
    "code description message timestamp event_name"
)
_ARRAY = re.compile(r"\s*\[\s*\{")
# What the exporter prints starts with a brace, or is an indented key, value or bracket.
_LOG_LINE = re.compile(
    r"^(?![ \t]*$|[ \t]*\{[ \t]*(?:\"|$)|\}|\[[ \t]*(?:\{|$)|\][ \t]*$"
    r"|[ \t]+(?:[\"\]}]|[\[{][\]}]?,?[ \t]*$|[-+.\w]+,?[ \t]*$))"
    r"(?:.*?(?=\{\s*\"name\": ?\"[^\"\n]*\",\s*\"context\":)|.+)",
    re.MULTILINE,
)


def fits(value: dict[str, Any]) -> bool:
    return _is_span(value) or any(map(_is_span, objects(value.get("spans"))[:20]))


def _is_span(value: dict[str, Any]) -> bool:
    value = _KEYS.respell(value)
    in_context = "span_id" in _KEYS.of(value.get("context")) and "name" in value
    return in_context or "context.span_id" in value or ("span_id" in value and "attributes" in value)


def spans(source: TraceFile) -> Iterator[Span]:
    for item in source.items(fits, "context", "span_id", found=_without_log_lines(source)):
        located: Iterable[tuple[int, Any]] = [(item.line, item.value)]
        if not _is_span(item.value):
            located = with_lines(item, source.objects(item.line, "spans", item.value["spans"]), "start_time")
        for line, value in located:
            if span := span_of(source, line, value, raw_of(item, value)):
                yield span


def _without_log_lines(source: TraceFile) -> Iterable[Item | BadItem]:
    """The console exporter shares its stream with the program's own output."""
    content = source.input.text
    if _ARRAY.match(content):
        return source.input.items()
    items = []
    for item in source.input.items():
        if type(item) is not Item or type(item.value) is not dict:
            break
        items.append(item)
    else:
        return items
    line, position = 1, 0

    def pass_over(match: re.Match[str]) -> str:
        nonlocal line, position
        line, position = line + content.count("\n", position, match.start()), match.start()
        if '"span_id"' in match[0]:
            source.problem(line, stated("span_cut_off"))
        else:
            source.remark(line, "other_output_passed_over", harmless=True)
        return ""

    return scan(_LOG_LINE.sub(pass_over, content))


def span_of(source: TraceFile, line: int, spelled: dict[str, Any], raw: str | None = None) -> Span | None:
    value = _KEYS.respell(spelled)
    ids = _KEYS.of(value.get("context")) or value
    written = word(first(ids, "trace_id", "context.trace_id")) or ""
    in_decimal = len(written) > 32 and written.isdecimal()
    trace = _id(first(ids, "trace_id", "context.trace_id"), 32, in_decimal)
    span_id = _id(first(ids, "span_id", "context.span_id"), 16, in_decimal)
    if trace is None or span_id is None:
        source.drop(line, "a_span", "trace_id", "span_id")
        return None
    status = _KEYS.of(value.get("status"))
    code = first(status, "status_code", "code") or first(value, "status_code", "status")
    code = (word(code) or "").upper()
    failed = code.endswith("ERROR") or code == "2"
    error = first(status, "description", "message") or value.get("status_message")
    parent = first(value, "parent_id", "parent_span_id") or _KEYS.of(value.get("parent")).get("span_id")
    step = Step(
        id=span_id,
        name=word(value.get("name")) or span_id,
        parent=_id(parent, 16, in_decimal),
        start=source.time(line, "start_time", value.get("start_time")),
        end=source.time(line, "end_time", value.get("end_time")),
        status="completed" if code.endswith("OK") or code == "1" else None,
        failed=failed,
        error=text(error) if failed and error else None,
        file=source.name,
        line=line,
        raw=raw or text(spelled),
    )
    attributes = parsed(value.get("attributes"))
    if attributes and type(attributes) is not dict:
        source.remark(line, "span_attributes_malformed")
    events = [
        SpanEvent(
            word(first(event, "name", "event_name")),
            source.time(line, "timestamp", event.get("timestamp")),
            mapping(event.get("attributes")),
        )
        for event in map(_KEYS.respell, source.objects(line, "events", first(value, "events", "span_events")))
    ]
    dropped = number(first(value, "dropped_attributes", "dropped_attributes_count"))
    return Span(trace, step, mapping(attributes), events, dropped=bool(dropped))


def _id(value: object, digits: int, in_decimal: bool) -> str | None:
    """Hex, also for an integer that was saved as text."""
    if type(value) is str and value.isdecimal() and len(value) < 40 and (in_decimal or len(value) > digits):
        value = int(value)
    written = f"{value:0{digits}x}" if type(value) is int else word(value) or ""
    if written.startswith("0x"):
        written = written[2:].lower()
    return written if written.strip("0") and written != "None" else None


def _reopen(source: TraceFile, value: dict[str, Any]) -> Span | None:
    return span_of(source, 0, value, "{}") if _is_span(value) else None


FORMAT = TraceFormat(
    "sdk-spans", "OpenTelemetry console spans", KEYS, fits, pooled(spans), runs="by trace", reopen=_reopen
)
