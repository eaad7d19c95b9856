"""MLflow's attributes, each of which is JSON text."""

from explorer.inputs.values import mapping, parsed, word
from explorer.traces.messages import looks_like_a_call, offered_tools
from explorer.traces.spans.span import Span
from .openinference import KINDS

_KINDS = KINDS | {"CHAT_MODEL": KINDS["LLM"]}


def describe(span: Span) -> None:
    keys, step = span.attributes, span.step
    kind = (word(parsed(keys["mlflow.spanType"])) or "").upper()
    if step.kind == "plumbing":
        step.kind = _KINDS.get(kind, "plumbing")
    if kind not in _KINDS and looks_like_a_call(kind):
        span.strange = [kind]
    span.input, span.output = (parsed(keys.get(f"mlflow.span{end}")) for end in ("Inputs", "Outputs"))
    metadata = mapping(parsed(keys.get("metadata")))
    span.graph_node = word(metadata.get("langgraph_node"))
    if step.kind != "agent":
        step.agent = step.agent or word(metadata.get("lc_agent_name"))
    if step.kind == "tool" and keys.get("tool_call_id") != "null":
        span.call_id = word(parsed(keys.get("tool_call_id")))
    elif step.kind == "model":
        span.settings = mapping(parsed(keys.get("invocation_params")))
        span.tools = (
            keys.get("mlflow.chat.tools") or span.settings.get("tools") or mapping(span.input).get("tools")
        )
        span.usage = mapping(parsed(keys.get("mlflow.chat.tokenUsage")))
        step.model = word(parsed(keys.get("mlflow.llm.model")) or mapping(span.input).get("model"))
        step.note_sampling({**mapping(span.input), **span.settings})
        step.offered = offered_tools(span.tools)
