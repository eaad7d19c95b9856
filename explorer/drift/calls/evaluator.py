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
from .planned_calls import PlannedCall, RecordedChoice, plan_calls
from .requests import not_sent_as_recorded, request_for
from .tool_lists import ToolList
from .verdicts import judged, matched


class Attempt(NamedTuple):
    planned: PlannedCall
    offset: int
    withheld: Message | None = None

    def prompt(self) -> Prompt:
        assert self.planned.call is not None
        request = request_for(self.planned.call, self.planned.tools, self.offset, self.withheld)
        return Prompt(self.planned.provider, request, self.offset)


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
        answered = [(attempts[number], answers[number]) for number in sorted(answers)]
        self._kept_at += [received.kept_at for _, received in answered if received.kept_at]
        for attempt, received in answered:
            self._remarks += _remarks_on(attempt.planned, received)
        return answered

    def warnings(self) -> list[Statement]:
        warnings = [remark for call in self.sent for remark in call.remarks()] + self._remarks
        if self._kept_at:
            since = describe_time(min(self._kept_at))
            warnings.append(stated("call_replies_kept", number=len(self._kept_at), since=since))
        return list(dict.fromkeys(warnings))

    def replay(self, seed_offset: int, dispatch: Dispatch) -> list[Outcome]:
        def ask(calls: list[PlannedCall], offset: int) -> dict[PlannedCall, Received]:
            answered = self.send([Attempt(call, offset) for call in calls], dispatch)
            return {attempt.planned: received for attempt, received in answered}

        answers = ask(self.sent, seed_offset)
        doubtful = [call for call in answers if seed_offset and _needs_control(call, answers[call])]
        dispatch.steps += len(doubtful)
        controls = ask(doubtful, 0)
        for call in set(doubtful) - controls.keys():
            del answers[call]
        outcomes: list[Outcome] = []
        for call in self.planned:
            if call.obstacle or call in answers:
                outcomes += _outcomes(call, seed_offset, answers.get(call, Received()), controls.get(call))
        return list(self._with_consequences(outcomes))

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
    planned: PlannedCall, offset: int, received: Received, control: Received | None
) -> Iterator[Outcome]:
    call = planned.call
    reply = received.reply
    for number, pair in enumerate(matched(planned.chosen, reply.calls if reply else ())):
        further = number - len(planned.chosen) + 1
        choice = pair.chosen or RecordedChoice(f"{call.step if call else ''}+{further}", None, None)
        row = planned.row(choice)
        category: Category
        if planned.obstacle:
            category, note = "not_replayable", planned.obstacle
        elif received.error:
            category, note = "error", stated("call_failed", error=received.error)
        else:
            category, note = judged(planned, pair, number, control)
        ran = category not in NOT_RUN
        has_seed = planned.answerer and not planned.goes_to_responses
        yield converted(
            row,
            Outcome,
            replayed=pair.tool if ran else None,
            category=category,
            basis=planned.basis if ran else "recorded",
            decision_agreed=category == "no_change" if ran else None,
            seed=(row.recorded_seed or 0) + offset if has_seed else None,
            note=joined(note, *planned.remarks()) if ran else note,
            recorded_arguments=choice.arguments,
            replayed_arguments=pair.arguments if ran else None,
            replayed_text=reply.text if reply else None,
            not_recorded=list(not_sent_as_recorded(call)) if call else [],
            kept_at=received.kept_at,
            error=(control or received).error if category == "error" else None,
        )
