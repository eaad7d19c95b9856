"""Sends the planned model calls. Each runs on its recorded context, so no change carries on to the next."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from explorer.drift.answerers import Answerers
from explorer.drift.dispatch import Dispatch, Prompt, Received
from explorer.drift.results import NOT_RUN, Category, Outcome
from explorer.errors import ArgumentError
from explorer.model.lines import converted
from explorer.phrases import clip, count, listing
from explorer.statements import Statement, joined, stated
from explorer.times import describe_time
from explorer.traces.calls.model_call import Message
from explorer.traces.graph import TraceGraph
from .controls import Controls
from .matching import matched
from .planned_calls import PlannedCall, RecordedChoice, plan_calls
from .requests import free_text, not_sent_as_recorded, request_for
from .tool_lists import ToolList
from .verdicts import judged
from .written_calls import holds_a_call

_DRAWS_APART = 2**64
"""No offset is so large, so a repeat is never taken for a reply that is kept."""


class Attempt(NamedTuple):
    planned: PlannedCall
    offset: int
    withheld: Message | None = None
    repeat: int = 0
    """How often the same was asked before in this run."""

    def prompt(self) -> Prompt:
        assert self.planned.call is not None
        assert self.planned.answerer is not None
        sealed = not self.planned.answerer.stand_in
        request = request_for(
            self.planned.call, self.planned.tools, self.offset, self.withheld, sealed=sealed
        )
        return Prompt(self.planned.provider, request, self.offset + self.repeat * _DRAWS_APART)


class CallEvaluator:
    def __init__(
        self, graphs: Sequence[TraceGraph], answerers: Answerers, tools: ToolList | None, node: str | None
    ) -> None:
        """`node` is a decision or a model call's step, in the one graph that is given."""
        self.planned = [call for graph in graphs for call in plan_calls(graph, answerers, tools)]
        if node is not None:
            self.planned = [call for call in self.planned if call.number_of(node) is not None]
            if not self.planned:
                raise ArgumentError(
                    f"{node!r} is no tool call or model call of a trace. Name one that `replay` lists."
                )
        self.sent = [call for call in self.planned if call.answerer]
        self.rows = [call.row(choice) for call in self.planned for choice in call.chosen]
        self._graphs = {graph.id: graph for graph in graphs}
        self._remarks: list[Statement] = []
        self._kept_at: list[datetime] = []

    def announcement(self, times: int = 1, controls: int = 0) -> str | None:
        """Where the prompts will go, and what it takes if no reply is kept yet."""
        if not self.sent:
            return None
        calls = count(len(self.sent) * times, "call")
        if controls:
            calls += f" (and up to {count(controls, 'control')})"
        tokens = float(f"{sum(map(_tokens, self.sent)) * times:.2g}")
        destinations = (str(getattr(call.provider, "destination", "this machine")) for call in self.sent)
        places = listing(dict.fromkeys(destinations))
        return f"The recorded prompts go to {places}: {calls}, of about {tokens:,.0f} tokens in all."

    def send(self, attempts: Sequence[Attempt], dispatch: Dispatch) -> list[tuple[Attempt, Received]]:
        """Those that were answered, in their own order."""
        if not attempts:
            return []
        providers = {id(call.provider): call.provider for call in self.sent}
        width = sum(getattr(provider, "concurrency", 1) for provider in providers.values())
        answers = dispatch.ask_models(map(Attempt.prompt, attempts), width)
        answered = [
            (attempts[number], _vetted(attempts[number].planned, answers[number]))
            for number in sorted(answers)
        ]
        self._kept_at += [received.kept_at for _, received in answered if received.kept_at]
        for attempt, received in answered:
            self._remarks += _remarks_on(attempt.planned, received)
            if received.reply:
                attempt.planned.learn_from(received.reply)
        return answered

    def warnings(self) -> list[Statement]:
        warnings = [remark for call in self.sent for remark in call.remarks()] + self._remarks
        if self._kept_at:
            since = describe_time(min(self._kept_at))
            warnings.append(stated("call_replies_kept", number=len(self._kept_at), since=since))
        return list(dict.fromkeys(warnings))

    def replay(self, seed_offset: int, dispatch: Dispatch) -> list[Outcome]:
        answered = self.send([Attempt(call, seed_offset) for call in self.sent], dispatch)
        answers = {attempt.planned: received for attempt, received in answered}
        controls = {
            call: Controls(call, received)
            for call, received in answers.items()
            if seed_offset and _needs_control(call, received)
        }
        self._ask_controls(list(controls.values()), seed_offset, dispatch)
        unsteady = {id(call.provider) for call in controls if controls[call].varies}
        outcomes: list[Outcome] = []
        for call in self.planned:
            is_settled = call in answers and (call not in controls or controls[call].is_settled)
            if call.obstacle or is_settled:
                received = answers.get(call, Received())
                ignores_seed = id(call.provider) in unsteady
                outcomes += _outcomes(call, seed_offset, received, controls.get(call), ignores_seed)
        return list(self._with_consequences(outcomes))

    def _ask_controls(self, controls: list[Controls], seed_offset: int, dispatch: Dispatch) -> None:
        """One round after another, until each is settled or the run is stopped."""
        while unsettled := {control.planned: control for control in controls if not control.is_settled}:
            attempts = [
                Attempt(call, seed_offset if control.is_new_seed_next else 0, repeat=len(control.next_side))
                for call, control in unsettled.items()
            ]
            dispatch.steps += len(attempts)
            answered = self.send(attempts, dispatch)
            for attempt, received in answered:
                unsettled[attempt.planned].next_side.append(received)
            if len(answered) < len(attempts):
                return

    def _with_consequences(self, outcomes: list[Outcome]) -> Iterator[Outcome]:
        """Marks each later decision that used a drifted one's result, without inventing what it would be."""
        drifted: dict[str, dict[str, list[str]]] = {}
        for outcome in outcomes:
            graph = self._graphs[outcome.graph]
            earlier = drifted.setdefault(outcome.graph, {})
            is_node = outcome.node in graph.nodes
            used = graph.suppliers(graph.nodes[outcome.node]) if earlier and is_node else None
            causes = list(dict.fromkeys(cause for name in used or () for cause in earlier.get(name, ())))[:5]
            if outcome.changed or causes:
                earlier[outcome.node] = [outcome.node] if outcome.changed else causes
            if causes:
                tools = [graph.nodes[cause].choice or cause for cause in causes]
                note = joined(outcome.note, stated("call_after_drift", tools=tools))
                outcome = msgspec.structs.replace(outcome, after_drift=causes, note=note)
            yield outcome


def _tokens(planned: PlannedCall) -> int:
    """As the trace counted them, or else one for every four characters."""
    call = planned.call
    assert call is not None
    read = call.input_tokens or (sum(len(part.text) for part in call.context) + len(str(planned.tools))) // 4
    said = call.output_tokens or sum(len(call.conversation.messages[place].text) for place in call.reply) // 4
    return read + said


def _vetted(planned: PlannedCall, received: Received) -> Received:
    """What can be told of a reply only beside the tools that were offered."""
    reply = received.reply
    if reply is None:
        return received
    if holds_a_call(reply.text or "", planned.tools):
        return received._replace(reply=None, error=stated("reply_call_as_text"))
    custom = {tool.name for tool in planned.tools if tool.kind == "custom"}
    calls = [(tool, free_text(given) if tool in custom else given) for tool, given in reply.calls]
    return received._replace(reply=msgspec.structs.replace(reply, calls=calls))


def _was_not_offered(error: Statement) -> bool:
    cause = error.values.get("text", error)
    return isinstance(cause, Statement) and cause.code == "custom_tools_not_offered"


def _remarks_on(planned: PlannedCall, received: Received) -> Iterator[Statement]:
    if received.reply and planned.call:
        yield from received.reply.remarks
        was = planned.call.back_end
        now = received.reply.back_end
        if was and now and was != now:
            yield stated("call_back_end_changed", was=clip(was, 40), now=clip(now, 40))


def _needs_control(planned: PlannedCall, received: Received) -> bool:
    if not (received.reply and planned.sends_its_seed):
        return False
    return any(pair.change != "none" for pair in matched(planned.chosen, received.reply.calls))


def _outcomes(
    planned: PlannedCall, offset: int, received: Received, controls: Controls | None, ignores_seed: bool
) -> Iterator[Outcome]:
    call = planned.call
    reply = received.reply
    remarks = list(planned.remarks())
    basis = planned.basis
    for number, pair in enumerate(matched(planned.chosen, reply.calls if reply else ())):
        further = number - len(planned.chosen) + 1
        choice = pair.chosen or RecordedChoice(f"{call.step if call else ''}+{further}", None, None)
        row = planned.row(choice)
        category: Category
        if planned.obstacle:
            category, note = "not_replayable", planned.obstacle
        elif received.error:
            category = "not_replayable" if _was_not_offered(received.error) else "error"
            note = stated("call_failed", error=received.error)
        else:
            category, note = judged(planned, pair, number, controls, ignores_seed)
        ran = category not in NOT_RUN
        has_seed = planned.answerer and planned.takes_a_seed
        yield converted(
            row,
            Outcome,
            replayed=pair.tool if ran else None,
            category=category,
            basis=basis if ran else "recorded",
            decision_agreed=category == "no_change" if ran else None,
            seed=(row.recorded_seed or 0) + offset if has_seed else None,
            note=joined(note, *remarks) if ran else note,
            recorded_arguments=choice.arguments,
            replayed_arguments=pair.arguments if ran else None,
            replayed_text=reply.text if reply else None,
            not_recorded=list(not_sent_as_recorded(call, planned.left_out)) if call else [],
            kept_at=received.kept_at,
            error=None if ran else received.error or (controls and controls.error),
        )
