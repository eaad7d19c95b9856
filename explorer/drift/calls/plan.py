"""Which model calls can be sent again, to whom, and why not the others. Nothing here calls a provider."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.errors import ArgumentError
from explorer.inputs.values import parsed, word
from explorer.model import Basis, Case, Graph, per_case
from explorer.phrases import count, listing
from explorer.providers.chat import Json, can_chat, destination_of
from explorer.traces.calls.model_call import Message, ModelCall, ToolDefinition
from explorer.traces.graph import TraceGraph, traces_among
from .requests import recorded_seed, request_for
from .tool_lists import ToolList, tool_list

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
    obstacle: str | None = None
    """Why it cannot be sent."""
    provider: Any = None
    basis: Basis = "recorded"
    tools: Sequence[ToolDefinition] = ()
    remarks: Sequence[str] = ()
    lacks_tools: bool = False

    @property
    def sends_its_seed(self) -> bool:
        """Whether the recorded seed reaches the model, so that a control means something."""
        return self.call is not None and recorded_seed(self.call) is not None and not self.goes_to_responses

    @property
    def goes_to_responses(self) -> bool:
        uses_responses = getattr(self.provider, "uses_responses", lambda: False)
        return bool(self.call and self.call.on_responses and uses_responses())

    def number_of(self, node: str) -> int | None:
        """Which of its choices a decision's or a step's id names. Its own step names the first."""
        step = self.graph.nodes[node].step if node in self.graph.nodes else node
        names = node, self.graph.call_id(step)
        found = (number for number, each in enumerate(self.chosen) if each.node in names)
        return next(found, 0 if self.call and self.call.step == step else None)

    def request(self, offset: int, withheld: Message | None = None) -> Json:
        assert self.call is not None
        return request_for(self.call, self.tools, offset, withheld)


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


class Plan:
    def __init__(
        self,
        case: Case,
        graphs: Sequence[Graph],
        providers: Mapping[str, Any],
        stand_ins: Mapping[str, str] | None = None,
        tools: str | os.PathLike[str] | ToolList | None = None,
        node: str | None = None,
    ) -> None:
        """`node` is a decision or a model call's step, in the one graph that is given."""
        self._providers, self._stand_ins, self._tools = providers, stand_ins or {}, tool_list(tools, case)
        self.graphs = with_model_calls(graphs)
        self.calls = [each for graph in self.graphs for each in self._calls_of(graph)]
        if node is not None:
            self.calls = [each for each in self.calls if each.number_of(node) is not None]
            if not self.calls:
                raise ArgumentError(
                    f"{node!r} is no tool call or model call of a trace. Name one that `replay` lists."
                )
        self.sent = [each for each in self.calls if each.obstacle is None]

    def _calls_of(self, graph: TraceGraph) -> Iterator[PlannedCall]:
        asked_in: dict[str | None, list[RecordedChoice]] = {}
        for node in graph.tool_calls:
            if step := graph.step_of(node):
                call = graph.flow.call_of(step)
                asked_in.setdefault(call.step if call else None, []).append(
                    RecordedChoice(node.id, step.name, parsed(step.arguments or {}))
                )
        offered_somewhere = any(call.tools for call in graph.flow.calls.calls.values())
        asked: set[str] = set()
        for call in graph.flow.calls.calls.values():
            chosen = _chosen_in(graph, call, asked_in.get(call.step, []))
            asked.update(each.node for each in chosen)
            yield self._planned(graph, call, chosen, offered_somewhere)
        if others := [each for group in asked_in.values() for each in group if each.node not in asked]:
            yield PlannedCall(graph, None, others, "No model call that asked for it was recorded.")

    def _planned(
        self, graph: TraceGraph, call: ModelCall, chosen: list[RecordedChoice], offered_somewhere: bool
    ) -> PlannedCall:
        planned, names = PlannedCall(graph, call, chosen), names_of(call)
        stand_in = next((self._stand_ins[name] for name in names if name in self._stand_ins), None)
        name = stand_in or next((name for name in names if name in self._providers), None)
        described = (
            call.tools if call.tools and any(tool.parameters is not None for tool in call.tools) else None
        )
        has_none = offered_somewhere and not call.tools and chosen[0].tool is None
        planned.lacks_tools = not (described or has_none or call.gap)
        remarks = []
        if call.gap:
            planned.obstacle = f"Its context is cut or missing: {call.gap}."
        elif not call.reply and chosen[0].tool is None:
            planned.obstacle = "Its reply was not recorded, so there is nothing to compare with."
        elif name is None and names == [UNNAMED]:
            planned.obstacle = "It names no model. Pick a stand-in: --stand-in '*=PROVIDER'."
        elif name is None:
            planned.obstacle = (
                f"No provider is registered for it. Add: --provider {names[0]}=endpoint:MODEL@URL"
            )
        elif not can_chat(self._providers[name]):
            planned.obstacle = (
                f"The provider {name} cannot answer a model call. Use an endpoint or a local model."
            )
        elif planned.lacks_tools and not self._tools:
            planned.obstacle = (
                "Its tool definitions were not recorded. Give --tools FILE, or --tools inferred."
            )
        if planned.obstacle or name is None:
            return planned

        planned.provider, planned.tools = self._providers[name], described or ()
        planned.basis = "re-executed" if name in names else "simulated"
        if name not in names:
            remarks.append(
                f"Simulated: {name} stood in for "
                f"{'a model that is not named' if names == [UNNAMED] else names[0]}."
            )
        if self._tools and planned.lacks_tools:
            named = {tool.name for tool in call.tools or ()}
            planned.tools = [tool for tool in self._tools.tools if tool.name in named or not named]
            if self._tools.inferred:
                planned.basis = "simulated"
                remarks.append(
                    "Simulated: the tool definitions are a draft from the calls seen, without descriptions."
                )
            else:
                remarks.append("The tool definitions were supplied by a reviewer.")
            offered = {tool.name for tool in planned.tools}
            if absent := [each.tool for each in chosen if each.tool and each.tool not in offered]:
                planned.obstacle = (
                    f"The tool definitions that were given lack {listing(dict.fromkeys(absent))}."
                )
        if call.on_responses and not planned.goes_to_responses:
            remarks.append("It was recorded on the Responses API, and was translated to Chat Completions.")
        planned.remarks = remarks
        return planned

    @property
    def basis(self) -> Basis:
        bases = {each.basis for each in self.sent}
        return "simulated" if "simulated" in bases else "re-executed" if bases else "recorded"

    @property
    def lacking_tools(self) -> int:
        return sum(each.lacks_tools for each in self.calls)

    def remarks(self) -> list[str]:
        return list(dict.fromkeys(remark for each in self.sent for remark in each.remarks))

    def announcement(self, times: int = 1, controls: bool = False) -> str:
        """Where the prompts will go, and what it takes if no reply is kept yet."""
        if not self.sent:
            return "Nothing will be sent."
        calls, seeded = len(self.sent) * times, sum(each.sends_its_seed for each in self.sent) * controls
        more = f" (and up to {count(seeded, 'control')})" if seeded else ""
        tokens = float(f"{sum(map(_tokens, self.sent)) * times:.2g}")
        places = listing(dict.fromkeys(destination_of(each.provider) for each in self.sent))
        return (
            f"The recorded prompts go to {places}: {count(calls, 'call')}{more}, "
            f"of about {tokens:,.0f} tokens in all."
        )


def _tokens(planned: PlannedCall) -> int:
    """As the trace counted them, or else one for every four characters."""
    call = planned.call
    assert call is not None
    read = call.input_tokens or (sum(len(each.text) for each in call.context) + len(str(planned.tools))) // 4
    return read + (
        call.output_tokens or sum(len(call.conversation.messages[place].text) for place in call.reply) // 4
    )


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


def describe_obstacles(plan: Plan) -> Iterator[str]:
    obstacles = Counter(each.obstacle for each in plan.calls if each.obstacle for _ in each.chosen)
    yield from (f"For {rows:,}: {obstacle}" for obstacle, rows in obstacles.most_common())


def unplanned(graphs: Sequence[Graph], plan: Plan) -> list[Graph]:
    """The graphs that are replayed decision by decision."""
    traces = {graph.id for graph in plan.graphs}
    return [graph for graph in graphs if graph.id not in traces]


@per_case
def graphs_with(case: Case, *, calls: bool) -> Case:
    """The graphs with model calls, or the others. So no prompt is sent by what did not announce it."""
    traces = {graph.id for graph in with_model_calls(list(case.graphs.values()))}
    graphs = [graph for graph in case.graphs.values() if (graph.id in traces) == calls]
    return case if len(graphs) == len(case.graphs) else case.only(graphs)
