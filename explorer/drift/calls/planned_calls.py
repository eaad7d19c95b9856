"""Which model calls can be sent again, to whom, and why not the others."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple

from explorer.drift.answerers import Answerer, Answerers, PlannedRow
from explorer.errors import ArgumentError
from explorer.inputs.values import parsed, word
from explorer.model import Basis, Case, Graph, each_graph, per_case
from explorer.phrases import clip, listing
from explorer.providers.chat import ChatReply, can_chat
from explorer.providers.chat_api import THOUGHT_SIGNATURE
from explorer.providers.model_names import same_model
from explorer.statements import Statement, stated
from explorer.traces.calls.model_call import ModelCall, ToolDefinition
from explorer.traces.graph import TraceGraph, traces_among
from .requests import bears_on_choice, free_text, recorded_seed, settings_left_out
from .tool_lists import ToolList
from .written_calls import holds_a_call

UNNAMED = "*"
"""Stands for the model of calls that name none."""
_API_NAMES = {"chat": "Chat Completions", "responses": "Responses", "messages": "Messages"}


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
    unsent: set[str] = field(default_factory=set)
    apis: set[str] = field(default_factory=set)
    models: set[str] = field(default_factory=set)
    """These three are learnt from its replies: what did not reach the model, and where and who that was."""

    def learn_from(self, reply: ChatReply) -> None:
        self.unsent.update(reply.unsent)
        self.apis.add(reply.api)
        if reply.model:
            self.models.add(reply.model)

    @property
    def provider(self) -> Any:
        return self.answerer.provider if self.answerer else None

    @property
    def basis(self) -> Basis:
        if self.answerer is None:
            return "recorded"
        is_drafted = self.supplied and self.supplied.inferred
        is_another = self.answerer.stand_in or self._strangers()
        return "simulated" if is_another or is_drafted or self._lacking() else "re-executed"

    @property
    def api(self) -> str:
        """The one that it goes to, as far as is known."""
        api_for = getattr(self.provider, "api_for", None)
        return str(api_for(self.call.api)) if api_for and self.call else "chat"

    @property
    def takes_a_seed(self) -> bool:
        return "seed" not in self.unsent and (self.apis or {self.api}) == {"chat"}

    @property
    def sends_its_seed(self) -> bool:
        """Whether the recorded seed reaches the model, so that a control means something."""
        return self.call is not None and recorded_seed(self.call) is not None and self.takes_a_seed

    @property
    def left_out(self) -> list[str]:
        """The names of the recorded settings that do not reach the model."""
        return settings_left_out(self.call, self.tools, self.unsent) if self.call else []

    def _lacking(self) -> list[str | Statement]:
        """What the model had when it was recorded, and has not now, if that can bear on its choice."""
        call = self.call
        assert call is not None
        lacking: list[str | Statement] = [
            clip(name, 60) for name in self.left_out if bears_on_choice(call, name, self.tools)
        ]
        built_in = (tool.name for tool in call.tools or () if tool.kind == "built_in")
        lacking += (stated("request_built_in_tool", name=clip(name, 60)) for name in built_in)
        if THOUGHT_SIGNATURE in self.unsent or self._loses_thoughts(call):
            lacking.append(stated("request_thoughts"))
        return lacking

    def _loses_thoughts(self, call: ModelCall) -> bool:
        """Of those since the user last spoke. Servers drop earlier ones themselves."""
        turn = list(takewhile(lambda part: part.kind != "user", reversed(call.context)))
        thoughts = [part for part in turn if part.kind == "reasoning"]
        if call.api == "chat":
            return bool(thoughts) and not any(part.sealed for part in turn)
        is_translated = (self.apis or {self.api}) != {call.api}
        return any(is_translated or not part.sealed for part in thoughts)

    def _strangers(self) -> list[str]:
        """The models that answered, and are neither the one asked for nor the one recorded."""
        names = [*names_of(self.call), getattr(self.provider, "model", "")] if self.call else []
        known = [name for name in names if type(name) is str]
        return sorted(model for model in self.models if not any(same_model(model, name) for name in known))

    def remarks(self) -> Iterator[Statement]:
        """How what is sent, or who answers, differs from what was recorded."""
        if self.call is None or self.answerer is None:
            return
        model = model_of(self.call) or stated("call_unnamed_model")
        if self.answerer.stand_in:
            yield stated("call_stand_in", stand_in=self.answerer.stand_in, model=model)
        strangers = self._strangers()
        for other in sorted(self.models):
            if other in strangers:
                yield stated("call_unknown_model", answered=clip(other, 80), model=model)
            elif not self.answerer.stand_in and self._is_news(self.call, other):
                yield stated(
                    "reply_from_other_model", answered=clip(other, 80), asked=self.call.model or model
                )
        if self.supplied:
            yield stated("call_tools_drafted" if self.supplied.inferred else "call_tools_supplied")
        for api in sorted((self.apis or {self.api}) - {self.call.api}):
            yield stated("call_other_api", recorded=_API_NAMES[self.call.api], sent=_API_NAMES[api])
        if lacking := self._lacking():
            yield stated("call_lacks", names=lacking)
        if "seed" in self.unsent and recorded_seed(self.call) is not None:
            yield stated("endpoint_left_out_setting", name="seed")

    @staticmethod
    def _is_news(call: ModelCall, answered: str) -> bool:
        """Where the trace has only the name that was asked for, a version of that model is none."""
        names = names_of(call)
        if answered in names:
            return False
        return len(names) > 1 or not (same_model(answered, names[0]) and len(answered) > len(names[0]))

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


def with_model_calls(case: Case, graphs: Iterable[Graph]) -> list[TraceGraph]:
    return [graph for graph, names in each_graph(case, traces_among(graphs), _names_in) if names]


@per_case
def model_names(case: Case) -> dict[str, list[str]]:
    """Each name of a model, with all the names of the first call that has it."""
    of_runs = each_graph(case, traces_among(case.graphs.values()), _names_in)
    found = dict.fromkeys(names for _, own in of_runs for names in own)
    return {name: list(names) for names in reversed(found) for name in names}


def _names_in(case: Case, graph: TraceGraph) -> list[tuple[str, ...]]:
    return list(dict.fromkeys(tuple(names_of(call)) for call in graph.flow.calls.calls.values()))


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
        custom = {tool.name for tool in planned.tools if tool.kind == "custom"}
        planned.chosen = [
            choice._replace(arguments=free_text(choice.arguments)) if choice.tool in custom else choice
            for choice in planned.chosen
        ]
        answerer = answerers.named(*names_of(call))
        planned.obstacle = _obstacle(planned, call, answerer)
        planned.answerer = None if planned.obstacle else answerer
        yield planned
    in_scripts = {node for node, step in graph.call_steps() if step.script}
    others: dict[str, list[RecordedChoice]] = {}
    for choice in (choice for ran in ran_in.values() for choice in ran if choice.node not in asked):
        reason = "call_inside_script" if choice.node in in_scripts else "call_not_in_trace"
        others.setdefault(reason, []).append(choice)
    for reason, choices in others.items():
        yield PlannedCall(graph, None, choices, stated(reason))


def _find_tools(
    planned: PlannedCall, call: ModelCall, records_tools: bool, supplied: ToolList | None
) -> None:
    recorded = [tool for tool in call.tools or () if tool.kind != "built_in"]
    has_only_built_in = call.tools and not recorded
    if has_only_built_in or any(tool.parameters is not None or tool.kind == "custom" for tool in recorded):
        planned.tools = recorded
        return
    had_none = records_tools and not recorded and planned.chosen[0].tool is None
    planned.lacks_tools = not (had_none or call.gap)
    if planned.lacks_tools and supplied:
        named = {tool.name for tool in recorded}
        usable = (tool for tool in supplied.tools if tool.kind != "built_in")
        planned.tools = [tool for tool in usable if tool.name in named or not named]
        planned.supplied = supplied


def _obstacle(planned: PlannedCall, call: ModelCall, answerer: Answerer | None) -> Statement | None:
    if call.gap:
        return stated("call_context_cut", gap=call.gap)
    if not call.reply and planned.chosen[0].tool is None:
        return stated("call_without_reply")
    if unfinished := _unfinished(planned, call):
        return stated("call_recorded_unfinished", reason=unfinished)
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
    if absent:
        return stated("call_tools_not_offered", names=[clip(name, 60) for name in dict.fromkeys(absent)])
    return None


def _unfinished(planned: PlannedCall, call: ModelCall) -> str | Statement | None:
    """Why its recorded reply is no choice."""
    if call.unfinished:
        return call.unfinished
    custom = {tool.name for tool in planned.tools if tool.kind == "custom"}
    for choice in planned.chosen:
        is_cut = type(choice.arguments) is str and choice.arguments.lstrip().startswith("{")
        if is_cut and choice.tool not in custom:
            return stated("recorded_arguments_cut")
    reply = (call.conversation.messages[place] for place in call.reply)
    said = "\n".join(part.text for part in reply if part.kind == "assistant")
    if planned.chosen[0].tool is None and holds_a_call(said, planned.tools):
        return stated("recorded_call_as_text")
    return None


def graph_holding(case: Case, node: str, graph: str | None) -> Graph:
    """Of a decision, or of a model call's step, which may hold no decision."""
    holders = [each for each in with_model_calls(case, case.select(graph)) if node in each.flow.calls.calls]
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
