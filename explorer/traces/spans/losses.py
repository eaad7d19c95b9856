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
    if span.dropped or len(keys) == ATTRIBUTE_LIMIT:
        how = "dropped" if span.dropped else f"probably dropped, as it has exactly {ATTRIBUTE_LIMIT},"
        remark = (
            f"attributes were {how} at the limit on their number, so calls may be missing. Raise "
            "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
        )
        source.remark(line, "span", remark, harmless=True)
    if not _JSON_KEYS.isdisjoint(keys):
        unclosed = (
            v
            for key in _JSON_KEYS.intersection(keys)
            if type(v := keys[key]) is str and not v.endswith(("]", "}"))
        )
        if longest := max((len(value) for value in unclosed if is_cut_json(value)), default=0):
            is_limit = longest >= max(len(value) for value in keys.values() if type(value) is str)
            at = f" at {longest:,} characters" * is_limit
            source.remark(
                line,
                "span",
                f"its JSON was cut{at} by a limit on length, so the question or calls may be missing. "
                "Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT.",
                harmless=True,
            )
    # A tool answers for its own workings.
    for kind in () if in_tool and span.step.kind != "model" else span.strange:
        source.not_understood(line, kind, "item" if span.step.kind == "model" else "span")
