"""Phoenix's spans, from its API or as the rows of its data frame. Their kind stands beside the attributes."""

from collections.abc import Iterator
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import mapping, objects, parsed, word
from explorer.traces.spans.span import Span
from explorer.traces.trace_file import TraceFile, raw_of, with_lines
from .sdk_spans import span_of
from .trace_format import TraceFormat, pooled

_SPAN = Keys("span_kind attributes span_id context.span_id context.trace_id", context=Keys("span_id"))
KEYS = Keys(_SPAN.names, data=_SPAN, spans=_SPAN, **_SPAN.inner)
_KINDS = ("LLM", "TOOL", "AGENT", "CHAIN", "RETRIEVER", "EMBEDDING", "RERANKER", "GUARDRAIL", "EVALUATOR")
_KEPT_WHOLE = ("metadata", ".value", "parameters", ".json_schema", ".arguments", ".content")
"""How the keys end whose values are somebody's data."""


def fits(value: dict[str, Any]) -> bool:
    return any(span["span_kind"] in (*_KINDS, "UNKNOWN") for span in _spans_in(value))


def _is_span(value: dict[str, Any]) -> bool:
    return "span_kind" in value and ("context.span_id" in value or "span_id" in mapping(value.get("context")))


def _spans_in(value: dict[str, Any]) -> list[dict[str, Any]]:
    return (
        [value]
        if _is_span(value)
        else list(filter(_is_span, objects(value.get("data") or value.get("spans"))))
    )


def _spans(source: TraceFile) -> Iterator[Span]:
    for item in source.items(lambda value: bool(_spans_in(value)), "context", "span_kind"):
        listed = [item.value]
        if not _is_span(item.value):
            listed = source.objects(item.line, "data", item.value.get("data") or item.value.get("spans"))
        for line, value in with_lines(item, listed, "span_kind"):
            if span := _span(source, line, value, raw_of(item, value)):
                yield span


def _span(source: TraceFile, line: int, value: dict[str, Any], raw: str | None) -> Span | None:
    if span := span_of(source, line, value, raw):
        columns = {
            key.removeprefix("attributes."): value[key] for key in value if key.startswith("attributes.")
        }
        kind = word(value.get("span_kind"))
        stated = {"openinference.span.kind": kind} if kind in _KINDS else {}
        span.attributes = stated | _flattened({**span.attributes, **columns})
    return span


def _flattened(attributes: dict[str, Any]) -> dict[str, Any]:
    """Phoenix nests what OpenInference sent under dotted keys."""
    flat = {}
    pending = list(reversed(attributes.items()))
    while pending:
        key, value = pending.pop()
        if key.endswith(("_messages", "llm.tools")):
            value = parsed(value)
        if type(value) is dict and not key.endswith(_KEPT_WHOLE):
            pending += [(f"{key}.{name}", inner) for name, inner in reversed(value.items())]
        elif key.startswith("llm.") and objects(value) and not key.endswith(_KEPT_WHOLE):
            pending += reversed([(f"{key}.{index}", inner) for index, inner in enumerate(value)])
        elif value is not None:
            flat[key] = value
    return flat


def _reopen(source: TraceFile, value: dict[str, Any]) -> Span | None:
    value = _SPAN.respell(value)
    return _span(source, 0, value, "{}") if _is_span(value) else None


FORMAT = TraceFormat("phoenix", "Phoenix spans", KEYS, fits, pooled(_spans), runs="by trace", reopen=_reopen)
