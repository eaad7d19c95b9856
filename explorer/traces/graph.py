"""The graph of a trace's decisions. Its edges show order and nesting, not cause."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

from msgspec import structs

from explorer.errors import ArgumentError
from explorer.inputs.values import parsed
from explorer.model import Alternative, Contents, FilePart, Graph, Node
from explorer.model.columns import Facts
from explorer.model.graph import facts_of
from explorer.phrases import clip, count, end_of_path
from explorer.statements import Statement
from explorer.times import describe_time
from .alignment import align_traces
from .arguments import leaves, main_arguments, readable
from .calls.model_call import Conversation, said_by_step
from .effects.calls import Call
from .effects.tool_kinds import is_action
from .shape import CONTAINS
from .sources.flow import Flow, TracedValue
from .steps import INTERRUPTED, Step, Trace, is_aside

ROOT = "start"
"""The id of the node that every path begins at. It is no decision."""


SAME_STEP = "same step"
_AFTER_CD = re.compile(r"^cd \S+ && ")
_ENDS_A_RUN = ("final_answer", "final_result", "finish", "submit")
_REWARDS: dict[float, str] = {0: "failed", 1: "succeeded"}


class TraceNode(Node, frozen=True, kw_only=True, gc=False):
    step: str | None = None
    """The step at which it was made."""
    offered: tuple[str, ...] | None = None
    """What could have been chosen."""
    error: str | None = None
    confidence: float | str | None = None

    @property
    def alternatives(self) -> tuple[Alternative, ...] | None:
        others = (Alternative(option) for option in self.offered or () if option != self.choice)
        return None if self.offered is None else tuple(others)

    @property
    def subject(self) -> str | None:
        return "\n".join(filter(None, (self.error, self.question)))


class TraceGraph(Graph):
    shows_cause = False
    ids_are_readable = False
    nodes: Mapping[str, TraceNode]
    decisions: tuple[TraceNode, ...]

    def __init__(self, graph_id: str, contents: Contents, recording: str, trace: Trace) -> None:
        super().__init__(graph_id, contents, recording)
        self.trace = trace

    @property
    def run(self) -> "TraceGraph":
        return self

    @cached_property
    def lasting_id(self) -> str:
        if self.trace.id[-11:-10] != "-" or not self.trace.id.endswith(self.trace.digest):
            return self.recorded_id
        first = self.decisions[0].step if self.decisions else None
        opening = takewhile(lambda step: step.id != first, self.trace.steps.values())
        return hashlib.sha256(ascii([step.raw for step in opening]).encode()).hexdigest()[:20]

    @cached_property
    def is_named_after_file(self) -> bool:
        """A session's file may be named after the session instead."""
        first = next(iter(self.trace.steps.values()), None)
        return super().is_named_after_file and not (first and f'"{self.trace.id}"' in (first.raw or ""))

    @property
    def id_prefix(self) -> str:
        return f"{self.trace.id}:"

    @property
    def step_count(self) -> int:
        return len(self.trace.steps)

    @property
    def explicit_count(self) -> int:
        """Of the decisions that the agent stated itself."""
        return sum(node.basis == "recorded" for node in self.decisions)

    @property
    def call_count(self) -> int:
        return len(self.tool_calls)

    @property
    def lacks(self) -> Statement | None:
        return self.trace.lacks

    def content(self, node: Node) -> dict[str, Any]:
        content = super().content(node)
        evidence = [name.removeprefix(self.id_prefix) for name in content["evidence"] or ()]
        said = self.said_with(node) or None
        return content | {"evidence": evidence, "arguments": self.arguments(node), "said": said}

    def stages(self, node: Node) -> list[Any]:
        """A call is made, then gets its result, and then more is said. An agent's span ends last of all."""
        step = self.step_of(self.nodes[node.id])
        if step is None:
            return []
        is_pending = self.passing_alias(node) is not None
        has_ended = step.output is not None or step.failed or step.status == "completed"
        # An agent's span ends after those inside it, and until then they seem to be another agent's.
        knows_agent = self.trace.is_transcript or self._is_enclosed(step)
        # A call inside a script is known by the script, which is what the file holds.
        script = step.script or {}
        call = script.get("name", node.choice), script.get("arguments", step.arguments)
        stages = [
            (node.type, *call, node.rationale),
            None if is_pending else node.timestamp,
            node.agent if knows_agent else None,
            (node.outcome, step.output, step.error) if has_ended and not is_pending else None,
        ]
        if self.trace.is_transcript:
            question = self._asked_in_turn.get(step.id, node.question)
            return [*stages, (question,), *((text,) for text in self._said_around.get(step.id, ()))]
        # Spans arrive in any order, so only the prompt of the model call that asked for it is settled.
        return [*stages, (self._last_said(self.nodes[node.id]),) if self.flow.has_context(step) else None]

    @cached_property
    def _asked_in_turn(self) -> dict[str, str | None]:
        """Of each step whose question was typed mid-turn, the one that began the turn."""
        asked: dict[str, str | None] = {}
        began: dict[str | None, str | None] = {}
        latest = None
        for step in self.trace.steps.values():
            if is_aside(step.id) and step.request != latest:
                began[step.request] = began.get(latest, latest)
            latest = step.request
            if latest in began:
                asked[step.id] = began[latest]
        return asked

    def _is_enclosed(self, step: Step) -> bool:
        """Whether every span has arrived from the step up to its agent's, or to the top."""
        while step.parent is not None:
            if step.parent not in self.trace.steps:
                return False
            step = self.trace.steps[step.parent]
            if step.kind == "agent":
                break
        return True

    def passing_alias(self, node: Node) -> str | None:
        step = self.step_of(self.nodes[node.id])
        if step is None or node.type != "tool_choice" or self.trace.is_transcript:
            return None
        return _alias_of(step) if step.requested_only or step.status == INTERRUPTED else None

    def calls_known_as(self, alias: str) -> list[str]:
        return [name for name, step in self.call_steps() if _alias_of(step) == alias]

    @cached_property
    def _said_around(self) -> dict[str | None, list[str]]:
        steps = dict.fromkeys(node.step for node in self.decisions)
        return said_by_step(self.flow.calls, steps, also_under_the_last=True)

    def relied_on(self, node: Node) -> dict[str, datetime | None]:
        """Without times, since a step that holds another may well end after it."""
        return dict.fromkeys(self.contents.recorded(super().relied_on(node)))

    def sources(self) -> Iterator[tuple[FilePart, str]]:
        return ((FilePart(node.file, node.step or ""), node.id) for node in self.decisions)

    def named(self, name: str) -> list[str]:
        """A step's own id names the last decision at that step, and a call's own id its tool choice."""
        if name not in self.trace.steps:
            return [call for call, step in self.call_steps() if step.call_id == name]
        if found := [node.id for node in self.decisions if node.step == name]:
            return found[-1:]
        raise ArgumentError(
            f"The step {name!r} holds no decision. The decisions command lists those that do."
        )

    def align(self, others: Sequence[Node]) -> dict[int, Node]:
        return align_traces(self.decisions, others)

    @property
    def task(self) -> tuple[str, str | None] | None:
        trace = self.trace
        if trace.task:
            return f"Task {trace.task}", trace.task_text
        if trace.request:
            return " ".join(trace.request.split()), None
        return (f"Runs of {trace.agent} (no request is recorded)", None) if trace.agent else None

    @property
    def is_under_way(self) -> bool:
        return self.trace.is_under_way

    @property
    def has_task(self) -> bool:
        return bool(self.trace.task or self.trace.request)

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.trace)

    @property
    def tool_calls(self) -> list[TraceNode]:
        return [node for node in self.decisions if node.type == "tool_choice"]

    def call_steps(self) -> list[tuple[str, Step]]:
        """The id of each tool choice, with its step."""
        return [(node.id, step) for node in self.tool_calls if (step := self.step_of(node))]

    @cached_property
    def calls(self) -> dict[str, Call]:
        """With their effects, by the id of each tool choice."""
        return {name: Call(name, step) for name, step in self.call_steps()}

    @cached_property
    def _read_only(self) -> dict[str, bool]:
        lists = {id(call.tools): call.tools for call in self.flow.calls.calls.values()}
        tools = (tool for listed in lists.values() for tool in listed or ())
        return {tool.name: tool.read_only for tool in tools if tool.read_only is not None}

    def is_action(self, call: Call, corrected: Mapping[str, bool]) -> bool | None:
        """False for a look-up, and None where nothing says. `corrected` is a reviewer's word."""
        return is_action(call, self._read_only, corrected)

    def conversation_of(self, step: Step) -> Conversation | None:
        """That of the agent whose run this step is."""
        recorded = (conversation for conversation in self.flow.calls.conversations if conversation.messages)
        return next((conversation for conversation in recorded if conversation.scope == step.id), None)

    def call_id(self, step: str | None) -> str | None:
        """The id of the tool choice at a step."""
        return name if (name := f"{self.trace.id}:{step}:tool_choice") in self.nodes else None

    def call_at(self, node_id: str) -> TraceNode | None:
        """The tool choice at a decision's step, such as the call that failed."""
        return self.nodes.get(self.call_id(self.nodes[node_id].step) or "")

    def values_of(self, node: TraceNode) -> list[TracedValue]:
        return self.flow.values.get(node.step or "", [])

    def _traced(self, node: Node, find: Callable[[str], list[str]]) -> list[str] | None:
        step = self.step_of(self.nodes[node.id])
        if step is None or step.kind != "tool" or not self.flow.has_context(step):
            return None
        return list(filter(None, map(self.call_id, find(step.id))))

    def suppliers(self, node: Node) -> list[str] | None:
        return self._traced(node, self.flow.suppliers)

    def users(self, node: Node) -> list[str] | None:
        return self._traced(node, self.flow.users)

    def impact(self, node_id: str) -> list[str]:
        """What followed it, and the calls that used its result, which a parallel call has on no path."""
        return self._listed({*super().impact(node_id), *(self.users(self.nodes[node_id]) or ())})

    def arguments(self, node: Node) -> Mapping[str, Any] | None:
        step = self.step_of(self.nodes[node.id])
        if step is None or step.kind != "tool" or step.arguments is None:
            return None
        return dict(leaves(step.arguments))

    @cached_property
    def _said(self) -> dict[str | None, list[str]]:
        return said_by_step(self.flow.calls, dict.fromkeys(node.step for node in self.decisions))

    def said_with(self, node: Node) -> str:
        if (step := self.step_of(self.nodes[node.id])) is None:
            return ""
        return "\n".join(map(readable, [*self._said.get(step.id, ()), step.output or ""]))

    def rows(self) -> Iterator[Facts]:
        return (facts_of(node, self.arguments(node) or {}) for node in self.decisions)

    def facts(self, actions: Mapping[str, bool]) -> Iterator[Facts]:
        for node in self.decisions:
            step = self.step_of(node)
            is_call = step is not None and step.kind == "tool"
            given = parsed(step.arguments) if step and is_call else None
            given = given if type(given) is dict else {} if given is None else {"input": given}
            yield structs.replace(
                facts_of(node, given),
                answers=node.offered,
                arguments=given,
                result=(step.output or step.error) if step and is_call else None,
                last_user_message=self._last_said(node),
                detail=partial(self._detail, node, actions),
            )

    def _detail(self, node: TraceNode, actions: Mapping[str, bool], name: str) -> Any:
        """A call's effects are its tool choice's, and not again those of its failure or its retry."""
        if (call := self.calls.get(node.id)) is None:
            return {"effects": [], "sources": {}, "is_action": False}.get(name)
        if name == "sources":
            traced = (value for value in self.values_of(node) if value.status != "not_checked")
            return {value.argument: self.flow.roles_of(value) for value in traced}
        if name == "is_action":
            return self.is_action(call, actions)
        return call.as_facts() if name == "effects" else call.step.mode

    @cached_property
    def _user_places(self) -> dict[Conversation, list[int]]:
        conversations = self.flow.calls.conversations
        return {each: [n for n, m in enumerate(each.messages) if m.kind == "user"] for each in conversations}

    def _last_said(self, node: TraceNode) -> str | None:
        """In a transcript that is the question. A span's question is its agent's first request."""
        step = self.step_of(node)
        if step and not self.trace.is_transcript and (call := self.flow.call_of(step)):
            places = self._user_places[call.conversation]
            if said := bisect_left(places, call.shown):
                return call.conversation.messages[places[said - 1]].text
        return node.question

    @property
    def success(self) -> bool | None:
        return self.trace.success

    @property
    def reward(self) -> float | None:
        return self.trace.reward

    def run_facts(self) -> dict[str, Any]:
        messages = [message for each in self.flow.calls.conversations for message in each.as_facts()]
        return {
            "request": self.trace.request,
            "success": self.success,
            "messages": messages or ([] if self.trace.is_transcript else None),
        }

    def card(self, node: Node) -> tuple[str, str]:
        given = self.arguments(node)
        if node.type == "failure":
            return f"{node.choice} failed", readable(node.error or "(no error was recorded)")
        if node.type == "delegation" and (step := self.trace.steps.get(self.nodes[node.id].step or "")):
            own = self.conversation_of(step)
            if task := readable((own and own.opening) or step.input or ""):
                return f"to {node.choice}", task
        if node.type != "tool_choice":
            return super().card(node)
        call = self.calls.get(node.id)
        if (
            call
            and (paths := [path for kind, path in call.touched if kind != "network"])
            and not call.command
        ):
            return node.choice or "", ", ".join(map(end_of_path, paths))
        if call and call.command:
            return node.choice or "", _AFTER_CD.sub("", call.command)
        return node.choice or "", "(arguments not recorded)" if given is None else main_arguments(given)

    @property
    def final_answer(self) -> str | None:
        """The model's last words in its last call, or what it gave to a tool that ends a run."""
        if self.is_under_way:
            return None
        calls = [*self.flow.calls.calls.values()]
        if self.trace.is_transcript:
            calls = [call for call in calls if call.conversation.scope is None]
        if last := next(reversed(calls), None):
            reply = [last.conversation.messages[place] for place in last.reply]
            ending = [each.text for each in reply if each.kind == "call" and each.name in _ENDS_A_RUN]
            if said := ending or [each.text for each in reply if each.kind == "assistant"]:
                return readable("\n".join(said)) or None
        outer = next((step for step in self.trace.steps.values() if step.kind == "agent"), None)
        return readable(outer.output) if outer and outer.output else None

    @cached_property
    def title(self) -> str:
        trace, began = self.trace, self.nodes[ROOT].timestamp
        failures = sum(node.type == "failure" for node in self.decisions)
        result = None if trace.reward is None else _REWARDS.get(trace.reward, f"reward {trace.reward:g}")
        result = "under way" if self.is_under_way else result
        parts = (
            clip(readable(trace.request or trace.agent or "(no request recorded)"), 70),
            result,
            count(failures, "failed step") if failures else None if result else "no failed step",
            began and describe_time(began.replace(microsecond=0)),
        )
        return " · ".join(part for part in parts if part)

    def step_of(self, node: TraceNode) -> Step | None:
        return self.trace.steps.get(node.step) if node.step else None

    def tries_of(self, node: TraceNode) -> int | None:
        retry = self.trace.retry_into(node.step) if node.step and node.type == "retry" else None
        return retry.tries if retry else None

    def path_to(self, node_id: str) -> list[TraceNode]:
        """The decisions from the root to this one, which comes last."""
        path = []
        while node_id != ROOT:
            path.append(self.nodes[node_id])
            node_id = self.incoming[node_id][0].source if self.incoming[node_id] else ROOT
        return path[::-1]

    def next_after(self, node: Node) -> list[TraceNode]:
        """The decisions of the steps that directly followed this one's, a retry of it included."""
        following, same_step = set(), [node.id]
        for each in same_step:
            for edge in self.outgoing[each]:
                if edge.type == SAME_STEP:
                    same_step.append(edge.target)
                elif edge.explains and (edge.type != CONTAINS or node.type != "failure"):
                    following.add(edge.target)
        return [self.nodes[each] for each in sorted(following, key=self.position.__getitem__)]


def _alias_of(call: Step) -> str | None:
    """A call's own span may lack its id, but is still paired with the model call that asked for it."""
    return f"{call.turn} {call.name}" if call.turn else call.call_id


def traces_among(graphs: Iterable[Graph]) -> list[TraceGraph]:
    return [graph for graph in graphs if isinstance(graph, TraceGraph)]
