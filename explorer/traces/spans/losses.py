"""Warns of what a span lost to a limit, and of what in it was not understood."""

from explorer.traces.messages import is_cut_json
from explorer.traces.trace_file import TraceFile
from .span import Span

ATTRIBUTE_LIMIT = 128
"""OpenTelemetry's default. Not every exporter says that it was reached."""
_JSON_KEYS = frozenset(
    [
        *("ai.prompt", "ai.prompt.messages", "ai.response.toolCalls", "input.value", "output.value"),
        *("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.call.arguments"),
        *("traceloop.entity.input", "gcp.vertex.agent.llm_request", "mlflow.spanInputs"),
    ]
)


def report_losses(span: Span, source: TraceFile, *, in_tool: bool) -> None:
    keys, line = span.attributes, span.step.line
    if span.dropped:
        source.remark(line, "span_attributes_dropped", harmless=True)
    elif len(keys) == ATTRIBUTE_LIMIT:
        source.remark(line, "span_attributes_at_limit", harmless=True, limit=ATTRIBUTE_LIMIT)
    if not _JSON_KEYS.isdisjoint(keys) and (length := _longest_cut(span)):
        if length >= max(len(value) for value in keys.values() if type(value) is str):
            source.remark(line, "span_json_cut_at", harmless=True, length=length)
        else:
            source.remark(line, "span_json_cut", harmless=True)
    # A tool answers for its own workings.
    for kind in () if in_tool and span.step.kind != "model" else span.strange:
        source.not_understood(line, kind)


def _longest_cut(span: Span) -> int:
    values = (span.attributes[key] for key in _JSON_KEYS.intersection(span.attributes))
    unclosed = (value for value in values if type(value) is str and not value.endswith(("]", "}")))
    return max((len(value) for value in unclosed if is_cut_json(value)), default=0)
