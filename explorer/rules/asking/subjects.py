"""What a judge is shown: what the agent had seen by a decision, or a whole run."""

from collections.abc import Iterable
from typing import NamedTuple

from explorer.model import Graph, Node, values_read
from explorer.phrases import as_text
from explorer.traces.arguments import readable
from explorer.traces.calls.model_call import Message
from explorer.traces.graph import TraceGraph, traces_among


class Passage(NamedTuple):
    speaker: str
    text: str


class Subject(NamedTuple):
    passages: list[Passage]
    gap: str | None = None
    """Why the log lacks part of what the agent saw."""


def subject_of(graph: Graph, node: str | None) -> Subject | None:
    """Without a node, the whole graph. None where the log does not hold what the agent saw."""
    if runs := traces_among([graph]):
        return _of_run(runs[0]) if node is None else _of_call(runs[0], node)
    decisions = graph.decisions if node is None else [graph.node(node)]
    return Subject([passage for decision in decisions for passage in _of_record(graph, decision)])


def _of_record(graph: Graph, node: Node) -> list[Passage]:
    read = (
        Passage("value read", f"{name}: {as_text(value)}") for name, value in values_read(graph, node).items()
    )
    said = {
        "question": node.question,
        "decided by": node.agent,
        "reason": node.rationale,
        "decision": node.choice,
    }
    return [*read, *(Passage(name, text) for name, text in said.items() if text)]


def _of_run(graph: TraceGraph) -> Subject | None:
    calls = graph.flow.calls
    messages = [message for conversation in calls.conversations for message in conversation.messages]
    gap = next((call.gap for call in calls.calls.values() if call.gap), None)
    return Subject(_passages(messages), gap) if calls.has_context else None


def _of_call(graph: TraceGraph, node: str) -> Subject | None:
    step = graph.step_of(graph.nodes[node])
    call = step and graph.flow.call_of(step)
    if not (step and call and call.conversation.was_recorded):
        return None
    own = call.conversation.places.get(step.id, len(call.conversation.messages))
    reply = (call.conversation.messages[place] for place in call.reply if place <= own)
    return Subject(_passages([*call.context, *reply]), call.gap)


def _passages(messages: Iterable[Message]) -> list[Passage]:
    passages = []
    for message in messages:
        text = readable(message.text)
        if message.kind == "call":
            passages.append(Passage("agent calls a tool", f"{message.name} {text}"))
        elif text and message.kind not in ("definition", "reasoning"):
            passages.append(
                Passage({"assistant": "agent", "result": "tool result"}.get(message.kind, message.kind), text)
            )
    return passages
