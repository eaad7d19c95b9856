"""The OpenTelemetry GenAI conventions, old and new, with the keys that vendors add to them."""

from typing import Any

from explorer.inputs.values import first, mapping, parsed, unflatten, word
from explorer.traces.messages import offered_tools, requested_calls
from explorer.traces.spans.span import Span
from explorer.traces.steps import StepKind

_OPERATIONS: dict[str | None, StepKind] = {
    "execute_tool": "tool",
    "invoke_agent": "agent",
    "chat": "model",
    "generate_content": "model",
    "text_completion": "model",
    "call_llm": "model",
    "retrieval": "step",
}
_TRACELOOP_KINDS: dict[str | None, StepKind] = {"tool": "tool", "agent": "agent"}
_MERGED = "(merged tools)"
"""Google ADK adds a tool span of this name that repeats a turn's parallel calls."""


def describe(span: Span) -> None:
    keys, step = span.attributes, span.step
    operation = keys.get("gen_ai.operation.name")
    if operation is not None:
        kind = _OPERATIONS.get((word(operation) or "").strip().lower())
    elif "traceloop.span.kind" in keys:
        kind = _TRACELOOP_KINDS.get(word(keys["traceloop.span.kind"]))
    elif "gen_ai.tool.name" in keys:
        kind = "tool"
    elif "gen_ai.request.model" in keys and keys.get("llm.request.type") != "embedding":
        kind = "model"
    else:
        return
    if step.kind == "plumbing" and kind:
        step.kind = kind
    agent = word(keys.get("gen_ai.agent.name"))
    if step.kind == "agent":
        step.name = agent or word(first(keys, "traceloop.entity.name", "gen_ai.agent.id")) or step.name
        step.name = step.name.removeprefix("invoke_agent ")
        step.offered = step.offered or offered_tools(
            first(keys, "gen_ai.tool.definitions", "gen_ai.agent.tools")
        )
        return
    step.agent = step.agent or agent
    if step.kind == "tool":
        _tool(span)
    elif step.kind == "model":
        _model(span)


def _tool(span: Span) -> None:
    keys, step = span.attributes, span.step
    step.name = word(keys.get("gen_ai.tool.name") or keys.get("traceloop.entity.name")) or step.name
    if step.name == _MERGED:
        step.kind = "plumbing"
    step.failed = step.failed or keys.get("gen_ai.tool.status") == "error"
    span.call_id = span.call_id or word(keys.get("gen_ai.tool.call.id"))
    if span.input is None:
        span.input = first(
            keys,
            "gen_ai.tool.call.arguments",
            "gen_ai.tool.args",
            "gcp.vertex.agent.tool_call_args",
            "tool_arguments",
            "traceloop.entity.input",
        )
    if span.output is None:
        span.output = first(
            keys,
            "gen_ai.tool.call.result",
            "gen_ai.output",
            "gcp.vertex.agent.tool_response",
            "tool_response",
            "traceloop.entity.output",
        )
    for event in span.events:
        if event.name == "gen_ai.tool.message" and span.input is None:
            span.input = event.attributes.get("content")
        elif event.name == "gen_ai.choice" and span.output is None:
            span.output = event.attributes.get("message")


def _model(span: Span) -> None:
    keys, step = span.attributes, span.step
    step.model = step.model or word(keys.get("gen_ai.response.model") or keys.get("gen_ai.request.model"))
    step.temperature = step.temperature or word(keys.get("gen_ai.request.temperature"))
    step.seed = step.seed or word(first(keys, "gen_ai.request.seed", "gen_ai.openai.request.seed"))
    if "gen_ai.tool.definitions" in keys:
        step.offered = offered_tools(keys["gen_ai.tool.definitions"])
    elif "llm.request.functions.0.name" in keys:
        step.offered = offered_tools(unflatten(keys, "llm.request.functions"))
    elif "gcp.vertex.agent.llm_request" in keys:
        request = mapping(parsed(keys["gcp.vertex.agent.llm_request"]))
        step.offered = offered_tools(mapping(request.get("config")).get("tools"))
    answer = (
        first(keys, "gen_ai.output.messages", "gen_ai.output", "gcp.vertex.agent.llm_response")
        or unflatten(keys, "gen_ai.completion")
        or [parsed(event.attributes.get("message")) for event in span.events if event.name == "gen_ai.choice"]
    )
    if answer and not span.calls:
        span.calls = requested_calls(answer)


def prompt(span: Span) -> Any:
    keys = span.attributes
    said = (event.attributes.get("content") for event in span.events if event.name == "gen_ai.user.message")
    return (
        first(keys, "gen_ai.input.messages", "gcp.vertex.agent.llm_request", "gen_ai.prompt")
        or unflatten(keys, "gen_ai.prompt")
        or [{"role": "user", "content": parsed(content)} for content in said]
    )
