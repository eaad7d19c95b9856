"""Asks each vocabulary about a span, and applies the conventions that all of them share."""

import re

from explorer.inputs.values import text, unflatten, word
from explorer.traces.messages import requested_calls, user_request
from explorer.traces.spans.span import Span
from . import genai, monocle, openinference, vercel

_TRANSPORT_KEYS = frozenset(
    {
        "http.method",
        "http.request.method",
        "http.status_code",
        "http.response.status_code",
        "http.url",
        "url.full",
        "rpc.system",
        "rpc.system.name",
        "db.system",
        "db.system.name",
        "messaging.system",
    }
)
# LangGraph passes control to another agent, or to a person, by raising these.
_CONTROL_FLOW = re.compile(r"(?:[\w.]+\.)?(ParentCommand|GraphInterrupt|NodeInterrupt)\b")
_TOOL_AFFIX = re.compile(
    r"^(?:execute_tool |running tool: |tool: |tool_call |tools/call )|\.tool$", re.IGNORECASE
)


def describe(span: Span) -> None:
    keys, step = span.attributes, span.step
    if keys:
        if "ai.operationId" in keys or "ai.toolCall.name" in keys:
            vercel.describe(span)
        if "openinference.span.kind" in keys:
            openinference.describe(span)
        if "span.type" in keys:
            monocle.describe(span)
        genai.describe(span)
        if step.kind == "plumbing" and not _TRANSPORT_KEYS.isdisjoint(keys):
            step.kind = "transport"
        if "error.type" in keys and step.status is None:
            step.failed = True
    if step.kind == "agent" and span.graph_node == step.name == "agent":
        # LangGraph's ready-made agent calls its model in a node of this name, which gets typed by that name.
        step.kind = "plumbing"
    elif step.kind == "tool":
        step.name = tool_name(step.name)
    elif step.kind == "model" and not span.calls and span.output is not None:
        span.calls = requested_calls(span.output)
    if step.failed:
        _failure(span)
    elif step.status is None and step.end is not None:
        step.status = "completed"
    if step.start is not None and step.end is not None and step.end >= step.start:
        step.duration_ms = (step.end - step.start) / 1e6


def tool_name(span_name: str) -> str:
    return span_name if span_name.isidentifier() else _TOOL_AFFIX.sub("", span_name) or span_name


def _failure(span: Span) -> None:
    step = span.step
    exceptions = [event.attributes for event in span.events if event.name == "exception"]
    raised = exceptions[-1] if exceptions else {}
    kind = word(raised.get("exception.type")) or word(span.attributes.get("error.type"))
    message = text(raised.get("exception.message")) or text(span.attributes.get("error.message"))
    step.error = step.error or ": ".join(filter(None, (kind, message))) or None
    control = _CONTROL_FLOW.match(kind or "") or _CONTROL_FLOW.match(step.error or "")
    step.failed = not control
    step.status = (
        "failed" if not control else "handed off" if control[1] == "ParentCommand" else "interrupted"
    )


def prompt(span: Span) -> object:
    """What a model or an agent was given. Prompts are large, so one is read only when it is needed."""
    return openinference.prompt(span) or genai.prompt(span) or vercel.prompt(span) or span.input


def request(span: Span) -> str | None:
    return user_request(prompt(span)) or user_request(span.input)


def reply(span: Span) -> object:
    keys = span.attributes
    return unflatten(keys, "llm.output_messages") or genai.reply(span) or vercel.reply(span) or span.output


def tools(span: Span) -> object:
    keys = span.attributes
    return span.tools or unflatten(keys, "llm.tools") or genai.tools(span) or keys.get("ai.prompt.tools")
