"""The telemetry of the Vercel AI SDK."""

from typing import Any

from explorer.inputs.values import first, word
from explorer.traces.messages import offered_tools, requested_calls
from explorer.traces.spans.span import Span


def describe(span: Span) -> None:
    keys, step = span.attributes, span.step
    if name := word(keys.get("ai.toolCall.name")):
        step.kind, step.name = "tool", name
        span.call_id = word(keys.get("ai.toolCall.id"))
        span.input = first(keys, "ai.toolCall.args", "ai.toolCall.input") or span.input
        span.output = first(keys, "ai.toolCall.result", "ai.toolCall.output") or span.output
    elif (word(keys.get("ai.operationId")) or "").endswith((".doGenerate", ".doStream")):
        step.kind = "model"
        step.model = step.model or word(keys.get("ai.model.id"))
        step.note_sampling({name: keys.get(f"ai.settings.{name}") for name in ("temperature", "seed")})
        step.offered = step.offered or offered_tools(keys.get("ai.prompt.tools"))
        span.calls = span.calls or requested_calls({"tool_calls": keys.get("ai.response.toolCalls")})


def prompt(span: Span) -> Any:
    return first(span.attributes, "ai.prompt.messages", "ai.prompt")


def reply(span: Span) -> Any:
    said, calls = (span.attributes.get(f"ai.response.{key}") for key in ("text", "toolCalls"))
    return (said or calls) and {"role": "assistant", "content": said, "tool_calls": calls}
