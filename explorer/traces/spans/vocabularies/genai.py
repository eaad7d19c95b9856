"""The OpenTelemetry GenAI conventions, old and new, with the keys that vendors add to them."""

from itertools import starmap
from typing import Any

from explorer.inputs.values import first, mapping, objects, parsed, unflatten, word
from explorer.traces.messages import offered_tools
from explorer.traces.spans.span import Span, note_calls
from explorer.traces.steps import APPROVED, REFUSED, StepKind

_OPERATIONS: dict[str | None, StepKind] = {
    "execute_tool": "tool",
    "invoke_agent": "agent",
    "chat": "model",
    "generate_content": "model",
    "text_completion": "model",
    "call_llm": "model",
    "retrieval": "step",
    "agent_handoff": "handoff",
    "handoff": "handoff",
}
_TRACELOOP_KINDS: dict[str | None, StepKind] = {"tool": "tool", "agent": "agent", "handoff": "handoff"}
_SPEAKERS: dict[str | None, str] = {
    f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")
}
_BLOCK_KEYS = frozenset(
    ["text", "toolUse", "toolResult", "tool_use_id", "input", "image", "reasoningContent"]
)
_MERGED = "(merged tools)"
"""Google ADK adds a tool span of this name that repeats a turn's parallel calls."""


def describe(span: Span) -> None:
    keys, step = span.attributes, span.step
    operation = keys.get("gen_ai.operation.name")
    if operation is not None:
        kind = _OPERATIONS.get((word(operation) or "").strip().lower())
    elif "traceloop.span.kind" in keys:
        kind = _TRACELOOP_KINDS.get(word(keys["traceloop.span.kind"]))
    elif "gen_ai.tool.name" in keys or keys.get("mcp.method.name") == "tools/call":
        kind = "tool"
    elif "gen_ai.request.model" in keys and keys.get("llm.request.type") != "embedding":
        kind = "model"
    else:
        return
    if step.kind == "plumbing" and kind:
        step.kind = kind
    agent = word(keys.get("gen_ai.agent.name"))
    if step.kind == "handoff":
        target = word(keys.get("gen_ai.handoff.to_agent"))
        step.name, span.unnamed = target or step.name, kind == "handoff" and target is None
        agent = word(keys.get("gen_ai.handoff.from_agent")) or agent
    if step.kind == "agent":
        has_name = agent is not None or step.name.startswith("invoke_agent ")
        span.unnamed = span.unnamed or (kind == "agent" and operation is not None and not has_name)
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
    span.is_mcp = "mcp.method.name" in keys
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
        elif event.name == "pydantic_ai.approval.decision":
            step.approval = APPROVED if event.attributes.get("pydantic_ai.approval.approved") else REFUSED


def _model(span: Span) -> None:
    for event in span.events:
        if event.name == "gen_ai.client.inference.operation.details":
            span.attributes = {**event.attributes, **span.attributes}
    keys, step = span.attributes, span.step
    step.model = step.model or word(keys.get("gen_ai.response.model") or keys.get("gen_ai.request.model"))
    step.temperature = step.temperature or word(keys.get("gen_ai.request.temperature"))
    step.seed = step.seed or word(first(keys, "gen_ai.request.seed", "gen_ai.openai.request.seed"))
    if (definitions := tools(span)) is not None:
        step.offered = offered_tools(definitions)
    if not span.calls and (answer := reply(span)):
        note_calls(span, answer)


def tools(span: Span) -> Any:
    keys = span.attributes
    if "llm.request.functions.0.name" in keys and "gen_ai.tool.definitions" not in keys:
        return unflatten(keys, "llm.request.functions")
    request = mapping(parsed(keys.get("gcp.vertex.agent.llm_request")))
    return keys.get("gen_ai.tool.definitions", mapping(request.get("config")).get("tools"))


def reply(span: Span) -> Any:
    keys = span.attributes
    choices = (event.attributes for event in span.events if event.name == "gen_ai.choice")
    return (
        first(keys, "gen_ai.output.messages", "gen_ai.output", "gcp.vertex.agent.llm_response")
        or unflatten(keys, "gen_ai.completion")
        or [_message("assistant", choice.get("message")) for choice in choices]
    )


def prompt(span: Span) -> Any:
    keys = span.attributes
    said = ((_SPEAKERS[e.name], dict(e.attributes)) for e in span.events if e.name in _SPEAKERS)
    return (
        first(keys, "gen_ai.input.messages", "gcp.vertex.agent.llm_request", "gen_ai.prompt")
        or unflatten(keys, "gen_ai.prompt")
        or list(starmap(_message, said))
    )


def _message(role: str, body: Any) -> dict[str, Any]:
    """An event's body is a message without its role, or only the content, whose blocks may be JSON text."""
    message = mapping(parsed(body)) or {"content": body}
    content = parsed(message.get("content"))
    blocks = objects(content) and all(not _BLOCK_KEYS.isdisjoint(block) for block in objects(content))
    return message | {"role": role} | ({"content": content} if blocks else {})
