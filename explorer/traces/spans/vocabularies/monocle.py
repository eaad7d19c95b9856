"""Monocle's vocabulary: a `span.type`, numbered entities, and content in events."""

from explorer.inputs.values import mapping, parsed, word
from explorer.traces.messages import requested_calls
from explorer.traces.spans.span import Span
from explorer.traces.steps import StepKind

_KINDS: dict[str, StepKind] = {
    "agentic.invocation": "agent",
    "agentic.tool.invocation": "tool",
    "agentic.delegation": "handoff",
    "inference": "model",
    "retrieval": "step",
}


def describe(span: Span) -> None:
    keys, step = span.attributes, span.step
    span_type = word(keys["span.type"]) or ""
    if step.kind == "plumbing":
        step.kind = _KINDS.get("inference" if span_type.startswith("inference.") else span_type, "plumbing")
    for event in span.events:
        if event.name in ("data.input", "data.output") and event.attributes:
            content = next(iter(event.attributes.values())) if len(event.attributes) == 1 else None
            if event.name == "data.input":
                span.input = content or event.attributes.get("input") or dict(event.attributes)
            else:
                span.output = content or event.attributes.get("response") or dict(event.attributes)
    if step.kind in ("agent", "tool"):
        step.name = word(keys.get("entity.1.name")) or step.name
    elif step.kind == "handoff":
        step.name = word(keys.get("entity.1.to_agent")) or step.name
        step.agent = word(keys.get("entity.1.from_agent"))
    elif step.kind == "model":
        step.model = step.model or word(keys.get("entity.2.name"))
        span.calls = span.calls or requested_calls(parsed(mapping(parsed(span.output)).get("ai")))
