"""Which model calls can be sent again, to whom, and why not the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.drift.answerers import Answerer, Answerers, PlannedRow
from explorer.errors import ArgumentError
from explorer.inputs.values import parsed, word
from explorer.model import Basis, Case, Graph
from explorer.phrases import listing
from explorer.providers.chat import can_chat
from explorer.statements import Statement, stated
from explorer.traces.calls.model_call import ModelCall, ToolDefinition
from explorer.traces.graph import TraceGraph, traces_among
from .requests import recorded_seed
from .tool_lists import ToolList

UNNAMED = "*"
"""Stands for the model of calls that name none."""


class RecordedChoice(NamedTuple):
    """One tool call of a reply, or with no tool the reply as a whole."""

    node: str
    tool: str | None
    arguments: Any


@dataclass(eq=False)
class PlannedCall:
    graph: TraceGraph
    call: ModelCall | None
    chosen: list[RecordedChoice]
    obstacle: Statement | None = None
    answerer: Answerer | None = None
    tools: Sequence[ToolDefinition] = ()
    lacks_tools: bool = False
    supplied: ToolList | None = None
    """Where its tools come from, if not from the trace."""

    @property
    def provider(self) -> Any:
        return self.answerer.provider if self.answerer else None

    @property
    def basis(self) -> Basis:
        if self.answerer is None:
            return "recorded"
        is_drafted = self.supplied and self.supplied.inferred
        return "simulated" if self.answerer.stand_in or is_drafted else "re-executed"

    @property
    def sends_its_seed(self) -> bool:
        """Whether the recorded seed reaches the model, so that a control means something."""
        return self.call is not None and recorded_seed(self.call) is not None and not self.goes_to_responses

    @property
    def goes_to_responses(self) -> bool:
        uses_responses = getattr(self.provider, "uses_responses", lambda: False)
        return bool(self.call and self.call.on_responses and uses_responses())

    def remarks(self) -> Iterator[Statement]:
        """How what is sent differs from what was recorded."""
        if self.call is None or self.answerer is None:
            return
        if self.answerer.stand_in:
            model = model_of(self.call) or stated("call_unnamed_model")
            yield stated("call_stand_in", stand_in=self.answerer.stand_in, model=model)
        if self.supplied:
            yield stated("call_tools_drafted" if self.supplied.inferred else "call_tools_supplied")
        if self.call.on_responses and not self.goes_to_responses:
            yield stated("call_translated")

    def number_of(self, node: str) -> int | None:
        """Which of its choices a decision's or a step's id names. Its own step names the first."""
        step = self.graph.nodes[node].step if node in self.graph.nodes else node
        names = node, self.graph.call_id(step)
        found = (number for number, choice in enumerate(self.chosen) if choice.node in names)
        return next(found, 0 if self.call and self.call.step == step else None)

    def row(self, choice: RecordedChoice) -> PlannedRow:
        return PlannedRow(
            kind="call",
            graph=self.graph.id,
            node=choice.node,
            recorded=choice.tool,
            provider=model_of(self.call) if self.call else None,
            recorded_seed=recorded_seed(self.call) if self.call else None,
            answerer=self.answerer,
            obstacle=self.obstacle,
        )


def model_of(call: ModelCall) -> str | None:
    return word(call.settings.get("model")) or call.model or None


def names_of(call: ModelCall) -> list[str]:
    """As requested, and as replied."""
    return list(dict.fromkeys(filter(None, (word(call.settings.get("model")), call.model)))) or [UNNAMED]


def with_model_calls(graphs: Sequence[Graph]) -> list[TraceGraph]:
    return [graph for graph in traces_among(graphs) if graph.flow.calls.calls]


def model_names(graphs: Sequence[Graph]) -> dict[str, list[str]]:
    """Each name of a model, with all the names of the first call that has it."""
    calls = (call for graph in with_model_calls(graphs) for call in graph.flow.calls.calls.values())
    found = dict.fromkeys(tuple(names_of(call)) for call in calls)
    return {name: list(names) for names in reversed(found) for name in names}


def plan_calls(graph: TraceGraph, answerers: Answerers, supplied: ToolList | None) -> Iterator[PlannedCall]:
    calls = graph.flow.calls.calls.values()
    ran_in: dict[str | None, list[RecordedChoice]] = {}
    for node in graph.tool_calls:
        if step := graph.step_of(node):
            call = graph.flow.call_of(step)
            choice = RecordedChoice(node.id, step.name, parsed(step.arguments or {}))
            ran_in.setdefault(call.step if call else None, []).append(choice)
    records_tools = any(call.tools for call in calls)
    asked: set[str] = set()
    for call in calls:
        planned = PlannedCall(graph, call, _chosen_in(graph, call, ran_in.get(call.step, [])))
        asked.update(choice.node for choice in planned.chosen)
        _find_tools(planned, call, records_tools, supplied)
        answerer = answerers.named(*names_of(call))
        planned.obstacle = _obstacle(planned, call, answerer)
        planned.answerer = None if planned.obstacle else answerer
        yield planned
    if others := [choice for ran in ran_in.values() for choice in ran if choice.node not in asked]:
        yield PlannedCall(graph, None, others, stated("call_not_in_trace"))


def _find_tools(
    planned: PlannedCall, call: ModelCall, records_tools: bool, supplied: ToolList | None
) -> None:
    recorded = call.tools or ()
    if any(tool.parameters is not None for tool in recorded):
        planned.tools = recorded
        return
    had_none = records_tools and not recorded and planned.chosen[0].tool is None
    planned.lacks_tools = not (had_none or call.gap)
    if planned.lacks_tools and supplied:
        named = {tool.name for tool in recorded}
        planned.tools = [tool for tool in supplied.tools if tool.name in named or not named]
        planned.supplied = supplied


def _obstacle(planned: PlannedCall, call: ModelCall, answerer: Answerer | None) -> Statement | None:
    if call.gap:
        return stated("call_context_cut", gap=call.gap)
    if not call.reply and planned.chosen[0].tool is None:
        return stated("call_without_reply")
    if answerer is None and model_of(call) is None:
        return stated("call_names_no_model")
    if answerer is None:
        return stated("drift_no_provider", name=model_of(call), target="endpoint:MODEL@URL")
    if not can_chat(answerer.provider):
        return stated("call_cannot_chat", name=answerer.name)
    if planned.lacks_tools and not planned.supplied:
        return stated("call_tools_lost")
    offered = {tool.name for tool in planned.tools}
    absent = [choice.tool for choice in planned.chosen if choice.tool and choice.tool not in offered]
    if planned.supplied and absent:
        return stated("call_tools_incomplete", names=list(dict.fromkeys(absent)))
    return None


def graph_holding(case: Case, node: str, graph: str | None) -> Graph:
    """Of a decision, or of a model call's step, which may hold no decision."""
    holders = [each for each in with_model_calls(case.select(graph)) if node in each.flow.calls.calls]
    if len(holders) > 1:
        raise ArgumentError(
            f"The step {node!r} is in several graphs. Name one (--graph) of: "
            f"{listing(g.id for g in holders)}."
        )
    return holders[0] if holders else case.find(node, graph)[0]


def _chosen_in(graph: TraceGraph, call: ModelCall, ran: list[RecordedChoice]) -> list[RecordedChoice]:
    """What its reply asked for. Where that is lost, the tools that ran stand for it."""
    if not call.reply:
        return ran or [RecordedChoice(call.step, None, None)]
    asked = [part for place in call.reply if (part := call.conversation.messages[place]).kind == "call"]
    return [
        RecordedChoice(
            graph.call_id(part.step) or f"{call.step}#{number}", part.name, parsed(part.text or {})
        )
        for number, part in enumerate(asked, 1)
    ] or [RecordedChoice(call.step, None, None)]
