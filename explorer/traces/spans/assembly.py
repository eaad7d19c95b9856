"""From the spans of one trace to its steps.

- A step belongs to the nearest agent around it. Spans that lost their parent belong to the trace's
  agent, if it has only one.
- An agent inside a different agent was delegated to. So was one that starts after a call that transfers
  to it. A hand-off span stands for the delegation, and the agent that follows it adds none.
- A wrapper that is typed as an agent, and a proxy of the same agent, are plumbing.
- A call counts once, whether it shows as a model's request, a tool span, a tool span inside that, or an
  untyped span of the requested name. Requests stand in for tool spans only where the trace has none.
- A chain that holds model calls is a sub-agent if a call transferred to it, if it is a whole graph inside a
  tool call, or if it names another agent than the chain around it.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from msgspec import Struct

from explorer.inputs import Reading
from explorer.inputs.values import mapping, parsed, text, word
from explorer.traces.messages import messages_in, replies_in
from explorer.traces.steps import Declaration, Step, Trace, agent_key
from explorer.traces.trace_file import TraceFile
from . import langgraph
from .calls import Request, Requests, judge_exit_code, judge_result, record_results
from .losses import report_losses
from .repeats import fold_nested, fold_siblings
from .span import Span
from .sub_agents import graphs_with_models, move_into_callers
from .tree import in_order, unique
from .vocabularies import conventions

_TRANSFER = re.compile(r"(?:transfer|handoff|hand_off|delegate)[ _-](?:back[ _-])?to[ _-](.+)", re.IGNORECASE)


class _Scope(Struct, gc=False):
    """One run of one agent, or the top of the trace."""

    id: str | None = None
    span: Span | None = None
    outer: "_Scope | None" = None
    agent: str | None = None
    request: str | None = None
    turn: Step | None = None
    inherited: str | None = None
    """The name of its caller, which LangChain hands down to the runs of a sub-agent without one."""


def assemble(trace_id: str, spans: list[Span], sources: Mapping[str, TraceFile], reading: Reading) -> Trace:
    """The vocabularies have described the spans."""
    files = tuple(dict.fromkeys(span.step.file for span in spans))
    by_id = {span.step.id: span for span in reversed(spans)}
    if len(by_id) < len(spans):
        spans = [by_id[step.id] for step in unique((span.step for span in spans), reading)]
    if any(span.graph_node for span in spans):
        spans = [*spans, *langgraph.jumps(spans)]
        by_id = {span.step.id: span for span in spans}
    move_into_callers(spans)
    steps = in_order([span.step for span in spans], reading)
    return _Assembly([by_id[step.id] for step in steps], sources).trace(trace_id, files)


class _Assembly:
    def __init__(self, spans: list[Span], sources: Mapping[str, TraceFile]) -> None:
        self.spans = spans
        self.sources = sources
        self.by_id: dict[str | None, Span] = {span.step.id: span for span in spans}
        self.around = fold_nested(spans, self.by_id)
        """The nearest agent, tool or model around each span."""
        self.requests = Requests()
        self.top = _Scope()
        self.scopes: dict[str | None, _Scope] = {}
        self.handed_to: str | None = None
        self.open_handoff: Step | None = None
        """One that names no agent, as Traceloop's. The next agent to start is the delegation instead."""
        self.transfer: tuple[str, str | None] | None = None
        """The agent that the latest transferring call named, and the agent that called."""

    def trace(self, trace_id: str, files: tuple[str, ...]) -> Trace:
        fold_siblings(self.spans)
        if any(span.graph_node for span in self.spans):
            langgraph.mark_routers(self.spans, self.by_id)
        # An agent that was started by a tool call did not make the calls around it.
        agents = [
            span.step.name
            for span in self.spans
            if span.step.kind == "agent" and not self._is_inside_tool(span)
        ]
        if len(set(map(agent_key, agents))) == 1:
            self.top.agent = agents[0]
        typed = {span.step.name for span in self.spans if span.step.kind == "tool"}
        for span in self.spans:
            self._place(span, typed)
            report_losses(
                span, self.sources[span.step.file], in_tool=bool(span.strange) and self._is_inside_tool(span)
            )
        self._share_requests()
        steps = self._with_requested_calls(bool(typed))
        return Trace(
            id=trace_id,
            steps={step.id: step for step in steps},
            files=tuple(dict.fromkeys([*(step.file for step in steps), *files])),
            declarations=tuple(self._declarations()),
            agent=agents[0] if agents else None,
            request=self.top.request,
        )

    def _is_inside_tool(self, span: Span) -> bool:
        outer = self.around[span.step.id]
        return outer is not None and outer.step.kind == "tool"

    def _place(self, span: Span, typed_tools: set[str]) -> None:
        step = span.step
        scope = self.scopes[step.id] = self.scopes.get(step.parent, self.top)
        if step.kind == "agent":
            self._enter_agent(span, scope)
        elif step.kind == "plumbing" and step.parent and (caller := self._caller_of_chain(span, scope)):
            step.kind = "agent"
            self._enter_agent(span, scope)
            step.delegated, step.agent = True, caller[0]
            self.scopes[step.id].inherited = caller[0]
        else:
            self._place_work(span, scope, typed_tools)

    def _place_work(self, span: Span, scope: _Scope, typed_tools: set[str]) -> None:
        step = span.step
        is_own = step.agent and scope.agent and agent_key(step.agent) == agent_key(scope.agent)
        if not step.agent or step.agent == scope.inherited or is_own:
            step.agent = scope.agent
        if step.kind == "model":
            scope.turn = step
            if scope.request is None:
                scope.request = conventions.request(span)
            self.requests.add(span, scope.id)
            for call in span.calls:
                self._note_transfer(call.name, call.arguments, step.agent)
        elif step.kind == "tool":
            self._run_tool(span, scope, self.requests.answer(span.call_id, step.name, scope.id, span.input))
        elif step.kind == "handoff":
            step.delegated, self.handed_to = True, agent_key(step.name)
            self.open_handoff = step if span.unnamed else None
            step.turn = scope.turn.id if scope.turn else None
            step.offered = scope.span.handoffs if scope.span else None
        elif step.kind != "router":
            name = conventions.tool_name(step.name)
            if name not in typed_tools and (request := self.requests.answer(None, name, scope.id)):
                step.kind, step.name = "tool", name
                self._run_tool(span, scope, request)
            elif scope is self.top and scope.request is None and span.input is not None:
                scope.request = conventions.request(span)

    @cached_property
    def _chains(self) -> tuple[set[str | None], set[str | None]]:
        return graphs_with_models(self.spans)

    def _caller_of_chain(self, span: Span, scope: _Scope) -> tuple[str | None] | None:
        """If this chain is a sub-agent, the name of the agent that called it, which may be unknown."""
        step, parent = span.step, self.by_id.get(span.step.parent)
        is_transferred = self.transfer and span.graph_node and self.transfer[0] == agent_key(step.name)
        if parent is None or not (is_transferred or step.agent or parent.step.kind == "tool"):
            return None
        holding, whole = self._chains
        if step.id not in holding or (scope.agent and agent_key(scope.agent) == agent_key(step.name)):
            return None
        if is_transferred and self.transfer:
            return (self.transfer[1],)
        outer = scope.agent if parent is scope.span else parent.step.agent
        is_other = step.agent not in (None, outer, scope.inherited)
        if (parent.step.kind == "tool" and step.id in whole) or (is_other and outer and step.id in whole):
            step.name = (is_other and step.agent) or step.name
            return (outer,)
        return None

    def _enter_agent(self, span: Span, outer: _Scope) -> None:
        step, caller = span.step, self.around[span.step.id]
        if caller and caller.step.kind == "tool":
            # Claude's sub-agents all have one name. The call that starts each says which it is.
            step.name = word(mapping(parsed(caller.input)).get("subagent_type")) or step.name
        key = agent_key(step.name)
        step.agent = step.name
        if self.open_handoff and not self._is_inside_tool(span):
            step.delegated, step.agent = True, self.open_handoff.agent
            self.open_handoff.delegated = False
            self.open_handoff = None
        elif self.handed_to == key:
            self.handed_to = None
        elif outer.span:
            step.delegated, step.agent = True, outer.agent
        elif caller and caller.step.kind == "tool":
            step.delegated, step.agent = True, caller.step.agent
        elif self.transfer and self.transfer[0] == key:
            step.delegated, step.agent = True, self.transfer[1]
        self.transfer = None
        step.input, step.output = text(span.input), text(span.output)
        self.scopes[step.id] = _Scope(step.id, span, outer, step.name, conventions.request(span))

    def _note_transfer(self, tool: str, arguments: object, caller: str | None) -> None:
        if match := _TRANSFER.fullmatch(tool):
            target = word(mapping(parsed(arguments)).get("agent_name")) or match[1]
            self.transfer = agent_key(target), caller

    def _run_tool(self, span: Span, scope: _Scope, request: Request | None) -> None:
        step = span.step
        turn = request.asker.step if request else scope.turn
        step.turn = turn.id if turn else None
        if request and scope is self.top:
            step.agent = request.asker.step.agent or step.agent
        step.offered = (turn and turn.offered) or (scope.span.step.offered if scope.span else None)
        step.input = text(request.call.arguments if request and span.input is None else span.input)
        step.output, step.call_id = text(span.output), span.call_id
        if request and span.input is not None:
            step.asked = text(request.call.arguments)
        if span.states_failure:
            judge_exit_code(step)
        else:
            judge_result(step)
        self._note_transfer(step.name, span.input, step.agent)

    def _share_requests(self) -> None:
        """An agent without a recorded request served that of the agent around it."""
        scopes = [self.scopes[span.step.id] for span in self.spans if span.step.kind == "agent"]
        first_request = next((scope.request for scope in scopes if scope.request), None)
        self.top.request = self.top.request or first_request
        for scope in scopes:
            scope.request = scope.request or (scope.outer or self.top).request
        for span in self.spans:
            scope = self.scopes[span.step.id]
            if span.step.delegated and scope.span is span:
                scope = scope.outer or scope
            span.step.request = scope.request

    def _with_requested_calls(self, has_tool_spans: bool) -> list[Step]:
        handed_over = any(span.step.delegated for span in self.spans)
        asked: dict[str, list[Request]] = {}
        for request in self.requests.unanswered():
            asker = request.asker.step
            if handed_over and _TRANSFER.fullmatch(request.call.name):
                continue
            if has_tool_spans and not request.call.by_server:
                self.sources[asker.file].remark(asker.line, "call_never_ran", harmless=True)
            else:
                asked.setdefault(asker.id, []).append(request)
        steps = []
        awaited: dict[str | None, Step] = {}
        latest: list[Step] = []
        for span in self.spans:
            steps.append(span.step)
            if (awaited or latest) and span.step.kind == "model":
                record_results(messages_in(conventions.prompt(span)), awaited, latest)
            if requests := asked.get(span.step.id):
                latest = [_requested_step(request, number) for number, request in enumerate(requests, 1)]
                steps += latest
                awaited.update((step.call_id, step) for step in latest if step.call_id)
                # A tool that the server ran has its result in the same reply.
                record_results(replies_in(conventions.reply(span)), awaited, [])
        return steps

    def _declarations(self) -> Iterator[Declaration]:
        for span in self.spans:
            for event in span.events:
                if event.name == "decision":
                    step, source = span.step, self.sources[span.step.file]
                    yield from source.declaration(step.line, event.attributes, step.id, event.time, step.raw)


def _requested_step(request: Request, number: int) -> Step:
    asker = request.asker.step
    return asker.derived(
        id=f"{asker.id}#{number}",
        name=request.call.name,
        kind="tool",
        parent=asker.id,
        start=asker.end or asker.start,
        agent=asker.agent,
        turn=asker.id,
        requested_only=True,
        offered=asker.offered,
        input=text(request.call.arguments),
        call_id=request.call.id,
    )
