"""Why, where and impact in an event log, where edges point away from the decision and nodes are shared.

- why, of a decision: its inputs, policies, exceptions, approvers and cited precedents, in log order.
- why, of an action: those that its decision had recorded by the action's last event.
- where: the inputs that those policies read, with the values that this decision had observed.
- impact: every decision and action whose why contains the node, and of a decision its own actions too.

A cited decision is a cause, and its own causes are not: a walk along the edges would pass through shared
inputs, policies and people into decisions that had nothing to do with this one.
"""

from collections.abc import Container, Iterable, Iterator
from typing import Any

from explorer.phrases import as_text
from .events import Event, EventLog, LogNode
from .projection import decision_node, subject_node

ACTIONS = ("ActionProposed", "ActionCommitted")
GROUNDS = ("InputObserved", "PolicyEvaluated", "ExceptionRequested", "ApprovalRecorded", "PrecedentCited")


def why(log: EventLog, node: LogNode) -> list[str]:
    causes = (subject_node(event) for event in events_before(log, node) if event.type in GROUNDS)
    return [cause for cause in dict.fromkeys(causes) if cause and cause != node.id]


def impact(log: EventLog, node_ids: Container[str]) -> list[str]:
    """Of several nodes together, in one pass. Nothing rests on itself."""
    reached: set[str] = set()
    effects: dict[str | None, None] = {}
    for event in log.by_id.values():
        if event.type in GROUNDS:
            cause, decision = subject_node(event), decision_node(event)
            if cause in node_ids:
                reached.add(event.decision_id)
                if cause != decision:
                    effects[decision] = None
        elif event.type in ACTIONS and (event.decision_id in reached or decision_node(event) in node_ids):
            effects[subject_node(event)] = None
    return [effect for effect in effects if effect]


def reads(events: Iterable[Event]) -> tuple[tuple[str, ...], dict[str, Any]]:
    """The inputs that policies read, and the facts of those that were observed by their last reading."""
    observed: dict[tuple[str, str | None], dict[str, str]] = {}
    read: dict[str, dict[str, str] | None] = {}
    for event in events:
        if event.type == "InputObserved":
            observed[event.decision_id, subject_node(event)] = dict(facts(event))
        elif event.type == "PolicyEvaluated":
            for name in (f"input:{as_text(name)}" for name in event.items("inputs")):
                read[name] = observed.get((event.decision_id, name), read.get(name))
    return tuple(read), {name: values for name, values in read.items() if values is not None}


def facts(event: Event) -> Iterator[tuple[str, str]]:
    """The name and value of each fact. The format does not enforce that shape, so another is kept whole."""
    for number, fact in enumerate(event.items("facts"), 1):
        if isinstance(fact, dict) and "key" in fact:
            yield as_text(fact["key"]), plain(fact.get("value"))
        else:
            yield f"fact {number}", as_text(fact)


def plain(value: Any) -> str:
    """A typed value without its wrapping."""
    return as_text(value["value"] if isinstance(value, dict) and value.keys() == {"type", "value"} else value)


def events_before(log: EventLog, node: LogNode) -> Iterator[Event]:
    if node.type == "trace":
        yield from (event for event in log.decisions.get(node.id.partition(":")[2], ()) if event.counts)
    elif node.type == "action":
        own = (log.by_id[event_id] for event_id in node.events)
        for decision_id, last in {event.decision_id: event for event in own if event.type in ACTIONS}.items():
            for event in log.decisions[decision_id]:
                if event is last:
                    break
                if event.counts:
                    yield event
