"""Sub-agents that their spans do not show as an agent inside its caller."""

from collections.abc import Mapping, Sequence

from explorer.traces.arguments import leaves
from explorer.traces.steps import Step, agent_key
from .span import Span
from .vocabularies import conventions

_PARALLEL = 64


def move_into_callers(spans: Sequence[Span]) -> None:
    """An agent that runs wholly within a call of its name, or with that call's input, was started by it."""
    if sum(span.step.kind == "agent" for span in spans) < 2:
        return
    parents = {span.step.id: span.step.parent for span in spans}
    holders = {span.step.id for span in spans if span.step.kind == "tool"}
    running: list[Span] = []
    timed = (
        span for span in spans if span.step.kind in ("tool", "agent") and span.step.start and span.step.end
    )
    for span in sorted(timed, key=lambda span: (span.step.start, span.step.kind == "agent")):
        step = span.step
        running = [call for call in running[-_PARALLEL:] if (call.step.end or 0) >= (step.start or 0)]
        if step.kind == "tool":
            running.append(span)
        elif running and holders.isdisjoint(_above(step, parents)):
            fitting = [
                call
                for call in running
                if (call.step.end or 0) >= (step.end or 0) and step.id not in _above(call.step, parents)
            ]
            request = conventions.request(span) if fitting else None
            given = [call for call in fitting if request and any(v == request for _, v in leaves(call.input))]
            named = [
                call for call in fitting if f"_{agent_key(step.name)}_" in f"_{agent_key(call.step.name)}_"
            ]
            if caller := next(iter([call for call in given if call in named] or named or given), None):
                step.parent = parents[step.id] = caller.step.id
                running = [call for call in running if call is not caller]


def _above(step: Step, parents: Mapping[str, str | None]) -> set[str]:
    found: set[str] = set()
    at = step.parent
    while at and at not in found and len(found) < _PARALLEL:
        found.add(at)
        at = parents.get(at)
    return found


def graphs_with_models(spans: Sequence[Span]) -> tuple[set[str | None], set[str | None]]:
    """The spans that hold a model call, and of those the ones that are a whole graph or executor."""
    holding: set[str | None] = set()
    whole: set[str | None] = set()
    for span in reversed(spans):
        step = span.step
        if step.kind == "model" or step.id in holding:
            holding.add(step.parent)
            if span.graph_node == step.name:
                whole.add(step.parent)
            elif step.name == "AgentExecutor":
                whole.add(step.id)
    return holding, whole
