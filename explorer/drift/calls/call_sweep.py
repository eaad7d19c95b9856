"""A plan's calls over many seeds: how often each goes another way, and which ways."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from explorer.analysis.intervals import wilson
from explorer.drift.graph_replay import REPLY
from explorer.drift.graph_sweep import NodeSweep
from .dispatch import Dispatch, Received, Sending
from .plan import Plan, PlannedCall
from .verdicts import describe_choice, matched


def sweep_calls_of(
    plan: Plan, seeds: int, dispatch: Dispatch, advance: Callable[[], None]
) -> Iterator[NodeSweep]:
    answers: dict[PlannedCall, dict[int, Received]] = {each: {} for each in plan.calls}
    # A seed at a time, so that a stopped sweep has as much of every call.
    for sending, received in dispatch.send(
        Sending(each, offset) for offset in range(1, seeds + 1) for each in plan.sent
    ):
        answers[sending.planned][sending.offset] = received
        advance()
    for each, received_by_seed in answers.items():
        for number in range(len(each.chosen)):
            yield rates_of(each, number, [received_by_seed[offset] for offset in sorted(received_by_seed)])


def rates_of(planned: PlannedCall, number: int, received: Sequence[Received]) -> NodeSweep:
    """For one of a call's recorded choices. A reply with a further call is another choice for each."""
    chosen, by_seed = planned.chosen[number], list[str | None]()
    changes, others = Counter[str](), Counter[str]()
    for reply in (each.reply for each in received):
        if reply is None:
            by_seed.append(None)
            continue
        pairs = matched(planned.chosen, reply)
        pair = pairs[number]
        if pair.change != "choice" and len(pairs) > len(planned.chosen):
            pair = pairs[-1]
        by_seed.append(f"also {pair.tool}" if pair.chosen is None else pair.tool or REPLY)
        changes[pair.change] += 1
        if pair.change != "none":
            others["also " * (pair.chosen is None) + describe_choice(pair.tool, pair.arguments)] += 1
    runs = changes.total()
    return NodeSweep(
        graph=planned.graph.id,
        node=chosen.node,
        recorded=chosen.tool,
        flip_rate=changes["choice"] / runs if runs else None,
        flip_interval=wilson(changes["choice"], runs) if runs else None,
        blame=None,
        blame_interval=None,
        answers=by_seed,
        reproduced=None,
        error=next((each.error for each in received if each.error), None),
        left_out=len(received) - runs,
        arguments_rate=changes["arguments"] / runs if runs else None,
        arguments_interval=wilson(changes["arguments"], runs) if runs else None,
        others={choice: times / runs for choice, times in others.most_common()},
        obstacle=planned.obstacle,
    )
