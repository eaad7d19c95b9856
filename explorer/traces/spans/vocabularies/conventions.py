"""Asks each vocabulary about a span, and applies the conventions that all of them share."""

import re
from collections.abc import Mapping
from typing import Any

from explorer.inputs.values import text, unflatten, word
from explorer.statements import stated
from explorer.traces.messages import user_request
from explorer.traces.spans.span import Span, note_calls
from explorer.traces.steps import INTERRUPTED, WAITING
from . import beeai, genai, mlflow, monocle, openinference, traceloop, vercel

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
_NO_FAILURES = {
    "ParentCommand": "handed off",
    "GraphInterrupt": INTERRUPTED,
    "NodeInterrupt": INTERRUPTED,
    "CallDeferred": INTERRUPTED,
    "ApprovalRequired": WAITING,
    "GeneratorExit": "closed early",
}
"""What is raised to pass control to another agent or a person, or to close a stream."""
_CONTROL_FLOW = re.compile(rf"(?:[\w.]+\.)?({'|'.join(_NO_FAILURES)})\b")
_TYPE_KEYS = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "span.type")
_NAMES_A_TOOL = frozenset(["tool.name", "tool_name", "tool_call.function.name", "mcp.tool.name"])
_SPAN_OF_A_CALL = re.compile(r"tool|function|mcp|[_.]call$", re.IGNORECASE)
_TOOL_TYPES = ("execute_tool", "tool")
_TOOL_AFFIX = re.compile(
    r"^(?:execute_tool |running tool: |tool: |tool_call |tools/call )|\.tool$", re.IGNORECASE
)


def describe(span: Span) -> None:
    keys, step = span.attributes, span.step
    if keys:
        _ask_vocabularies(span)
        _apply_common_keys(span, keys)
    if step.kind == "agent" and span.graph_node == step.name == "agent":
        # LangGraph's ready-made agent calls its model in a node of this name, which gets typed by that name.
        step.kind = "plumbing"
    elif step.kind == "tool":
        step.name = tool_name(step.name)
    elif step.kind == "model" and not span.calls and span.output is not None:
        note_calls(span, span.output)
    if deferral := keys.get("pydantic_ai.tool.deferral.name"):
        step.failed, step.status = False, _NO_FAILURES.get(word(deferral) or "", INTERRUPTED)
    elif step.failed:
        _failure(span)
    elif step.status is None and step.end is not None:
        step.status = "completed"
    step.set_duration()


def _ask_vocabularies(span: Span) -> None:
    keys = span.attributes
    if "ai.operationId" in keys or "ai.toolCall.name" in keys:
        span.library = "vercel"
        vercel.describe(span)
    if "openinference.span.kind" in keys:
        span.library = "openinference"
        openinference.describe(span)
        if "target" in keys:
            beeai.describe(span)
    if "span.type" in keys:
        span.library = "monocle"
        monocle.describe(span)
    if "mlflow.spanType" in keys:
        span.library = "mlflow"
        mlflow.describe(span)
    genai.describe(span)
    if "traceloop.span.kind" in keys:
        span.library = "traceloop"
        traceloop.describe(span)


def _apply_common_keys(span: Span, keys: Mapping[str, Any]) -> None:
    step = span.step
    if step.kind == "plumbing" and span.library != "beeai" and (kind := _strange_type(keys)):
        span.strange = [kind]
    if step.kind == "plumbing" and not _TRANSPORT_KEYS.isdisjoint(keys):
        step.kind = "transport"
    if "error.type" in keys and step.status is None:
        step.failed = True


def _strange_type(keys: Mapping[str, Any]) -> str | None:
    kinds = [kind for key in _TYPE_KEYS if (kind := word(keys.get(key)))]
    if not kinds and not _NAMES_A_TOOL.isdisjoint(keys):
        return stated("call_type_none", key=min(_NAMES_A_TOOL.intersection(keys)))
    return next(
        (kind for kind in kinds if _SPAN_OF_A_CALL.search(kind) and kind.lower() not in _TOOL_TYPES), None
    )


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
    step.status = _NO_FAILURES[control[1]] if control else "failed"


def prompt(span: Span) -> object:
    """What a model or an agent was given. Prompts are large, so one is read only when it is needed."""
    keys = span.attributes
    return unflatten(keys, "llm.input_messages") or genai.prompt(span) or vercel.prompt(span) or span.input


def request(span: Span) -> str | None:
    return user_request(prompt(span)) or user_request(span.input)


def reply(span: Span) -> object:
    keys = span.attributes
    return unflatten(keys, "llm.output_messages") or genai.reply(span) or vercel.reply(span) or span.output


def tools(span: Span) -> object:
    keys = span.attributes
    return span.tools or unflatten(keys, "llm.tools") or genai.tools(span) or keys.get("ai.prompt.tools")
