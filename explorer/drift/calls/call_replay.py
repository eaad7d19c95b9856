"""One replay of a plan's calls. Each runs on its recorded context, so no change carries on to the next."""

from collections.abc import Callable, Iterator

import msgspec

from explorer.drift.graph_replay import NOT_RUN, Category, Outcome
from explorer.phrases import listing
from .dispatch import Dispatch, Received, Sending
from .plan import Plan, PlannedCall
from .requests import not_sent_as_recorded, recorded_seed
from .verdicts import Matched, matched

ONE_DRAW = "No seed was recorded for some calls, so one draw cannot tell chance from change. A sweep can."


def replay_calls_of(
    plan: Plan, offset: int, dispatch: Dispatch, advance: Callable[[int], None]
) -> list[Outcome]:
    """Calls that a stop kept from being answered have no outcome."""
    answers: dict[PlannedCall, Received] = {}
    for sending, received in dispatch.send(Sending(each, offset) for each in plan.sent):
        answers[sending.planned] = received
        advance(len(sending.planned.chosen))
    differing = [
        each
        for each, (reply, *_) in answers.items()
        if offset
        and reply
        and each.sends_its_seed
        and any(pair.change != "none" for pair in matched(each.chosen, reply))
    ]
    controls = {
        sending.planned: received
        for sending, received in dispatch.send(Sending(each, 0) for each in differing)
    }
    for each in set(differing) - controls.keys():
        del answers[each]

    outcomes: list[Outcome] = []
    for each in (each for each in plan.calls if each.obstacle or each in answers):
        outcomes += _outcomes(each, offset, answers.get(each), controls.get(each))
    return list(_with_consequences(plan, outcomes))


def _outcomes(
    planned: PlannedCall, offset: int, received: Received | None, control: Received | None
) -> Iterator[Outcome]:
    call, reply = planned.call, received.reply if received else None
    sent = call is not None and received is not None and not planned.goes_to_responses
    pairs = (
        matched(planned.chosen, reply)
        if reply
        else [Matched(each, each.tool, each.arguments) for each in planned.chosen]
    )
    again = matched(planned.chosen, control.reply) if control and control.reply else pairs
    for number, pair in enumerate(pairs):
        category: Category = "error" if received else "not_replayable"
        note = f"{received.error}." if received else planned.obstacle or ""
        if reply:
            category, note = _judged(planned, pair, again[number] if number < len(again) else None, control)
        ran = category not in NOT_RUN
        step = call.step if call else ""
        yield Outcome(
            graph=planned.graph.id,
            node=pair.chosen.node if pair.chosen else f"{step}+{number - len(planned.chosen) + 1}",
            recorded=pair.chosen.tool if pair.chosen else None,
            replayed=pair.tool if ran else None,
            state_hash=None,
            category=category,
            basis=planned.basis if ran else "recorded",
            decision_agreed=category == "no_change" if ran else None,
            hash_changed=False,
            seed=(recorded_seed(call) or 0) + offset if call and sent else None,
            state={},
            note=" ".join([note, *planned.remarks]) if ran else note,
            recorded_arguments=pair.chosen.arguments if pair.chosen else None,
            replayed_arguments=pair.arguments if ran else None,
            replayed_text=reply.text if reply else None,
            not_recorded=list(not_sent_as_recorded(call)) if call else [],
            kept_at=received.kept_at if received else None,
            after_drift=[],
        )


def _judged(
    planned: PlannedCall, pair: Matched, again: Matched | None, control: Received | None
) -> tuple[Category, str]:
    if pair.change == "none":
        return "no_change", "The same tool with the same arguments." if pair.tool else "Again a reply."
    reproduced = again is None or again.change != "choice"
    if pair.change == "arguments":
        same = control and control.reply and again and again.change == "none"
        return (
            "arguments_changed",
            "The same tool with other arguments."
            + " The recorded seed gives the recorded ones." * bool(same),
        )
    could = "This step could have gone another way"
    if not planned.sends_its_seed:
        return "resample_flip", f"{could}. It has no seed, so one draw cannot tell chance from change."
    if control and control.error:
        return (
            "error",
            f"The choice differed, but its control with the recorded seed failed: {control.error}.",
        )
    if control and reproduced:
        return "seed_flip", f"{could}: the recorded seed gives the recorded choice, and this one does not."
    return (
        "not_reproduced",
        "Even the recorded seed gives another choice. The model has changed, or is not repeatable.",
    )


def _with_consequences(plan: Plan, outcomes: list[Outcome]) -> Iterator[Outcome]:
    """Marks each later decision that used a drifted one's result, without inventing what it would be."""
    graphs = {graph.id: graph for graph in plan.graphs}
    drifted: dict[str, dict[str, list[str]]] = {}
    for outcome in outcomes:
        graph, earlier = graphs[outcome.graph], drifted.setdefault(outcome.graph, {})
        used = graph.suppliers(graph.nodes[outcome.node]) if earlier and outcome.node in graph.nodes else None
        causes = list(dict.fromkeys(cause for name in used or () for cause in earlier.get(name, ())))[:5]
        if outcome.decision_agreed is False or causes:
            earlier[outcome.node] = causes if outcome.decision_agreed is not False else [outcome.node]
        if causes:
            tools = listing((graph.nodes[cause].choice or cause for cause in causes), 2)
            note = f"{outcome.note} It used the result of {tools}, which could have gone another way."
            outcome = msgspec.structs.replace(outcome, after_drift=causes, note=note)
        yield outcome
