"""OpenInference, the vocabulary of Arize Phoenix."""

from explorer.inputs.values import first, mapping, parsed, unflatten, word
from explorer.traces.messages import offered_tools, requested_calls
from explorer.traces.spans.span import Span
from explorer.traces.steps import StepKind

KINDS: dict[str, StepKind] = {
    "LLM": "model",
    "TOOL": "tool",
    "AGENT": "agent",
    "RETRIEVER": "step",
    "GUARDRAIL": "step",
    "EVALUATOR": "step",
}


def describe(span: Span) -> None:
    keys, step = span.attributes, span.step
    if step.kind == "plumbing":
        step.kind = KINDS.get((word(keys["openinference.span.kind"]) or "").upper(), "plumbing")
    if span.input is None:
        span.input = keys.get("input.value")
    if span.output is None:
        span.output = keys.get("output.value")
    if step.kind == "tool":
        step.name = word(keys.get("tool.name")) or step.name
        span.call_id = span.call_id or word(first(keys, "tool.id", "tool_call.id"))
    elif step.kind == "agent":
        name = word(first(keys, "agent.name", "graph.node.id", "gen_ai.agent.name"))
        step.name, span.unnamed = name or step.name, name is None
    elif step.kind == "model":
        settings = mapping(parsed(keys.get("llm.invocation_parameters")))
        step.model = step.model or word(keys.get("llm.model_name"))
        step.note_sampling(settings)
        step.offered = step.offered or offered_tools(unflatten(keys, "llm.tools") or settings.get("tools"))
        span.calls = span.calls or requested_calls(unflatten(keys, "llm.output_messages"))
    if step.kind in ("agent", "plumbing") and "metadata" in keys:
        span.graph_node = span.graph_node or word(mapping(parsed(keys["metadata"])).get("langgraph_node"))
