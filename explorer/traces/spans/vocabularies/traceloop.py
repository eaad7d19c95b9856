"""What Traceloop adds: LangGraph's nodes, and a wrapper around every input and output."""

from typing import Any

from explorer.inputs.values import first, mapping, parsed, word
from explorer.traces.spans.span import Span

_WRAPPER = frozenset(["inputs", "input_str", "outputs", "output", "tags", "metadata", "args", "kwargs"])


def describe(span: Span) -> None:
    keys, step = span.attributes, span.step
    if step.kind == "model":
        return
    span.input = _unwrapped(keys.get("traceloop.entity.input") if span.input is None else span.input)
    span.output = _unwrapped(keys.get("traceloop.entity.output") if span.output is None else span.output)
    span.graph_node = span.graph_node or word(keys.get("traceloop.association.properties.langgraph_node"))
    if step.kind == "plumbing":
        step.name = word(keys.get("traceloop.entity.name")) or step.name


def _unwrapped(recorded: Any) -> Any:
    value = mapping(parsed(recorded))
    if "kwargs" not in value or not value.keys() <= _WRAPPER:
        return recorded
    if "args" not in value:
        return first(value, "inputs", "input_str", "outputs", "output")
    # A decorated function's own arguments.
    return {"args": value["args"], **mapping(value["kwargs"])} if value["args"] else value["kwargs"]
