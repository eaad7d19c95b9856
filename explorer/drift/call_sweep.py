"""The sweep of model calls. No answer reaches another call, so there is no blame."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from msgspec.structs import replace

from .calls.evaluator import Attempt, CallEvaluator
from .calls.planned_calls import PlannedCall
from .calls.verdicts import rates_of
from .dispatch import Dispatch, Received
from .early_stopping import Budget, Share
from .results import NodeSweep

Answers = Mapping[PlannedCall, Sequence[Received]]


def sweep_calls(calls: CallEvaluator, budget: Budget, dispatch: Dispatch) -> list[NodeSweep]:
    answers: dict[PlannedCall, list[Received]] = {call: [] for call in calls.planned}
    wanted = calls.sent
    with dispatch.until_stopped():
        while wanted and not dispatch.is_stopped:
            attempts = [
                Attempt(call, offset) for call in wanted for offset in budget.next_offsets(len(answers[call]))
            ]
            # A seed at a time, so that a stopped sweep has as much of every call.
            attempts.sort(key=lambda attempt: attempt.offset)
            for attempt, received in calls.send(attempts, dispatch):
                answers[attempt.planned].append(received)
            wanted = list(_wanted(calls.sent, answers, budget))
    left = {call for call in calls.sent if len(answers[call]) < budget.seeds} - set(wanted)
    return [
        replace(
            row,
            flip_interval=budget.interval(Share.of(row.flip_rate, row.runs)),
            arguments_interval=budget.interval(Share.of(row.arguments_rate, row.runs)),
            left_early=call in left,
        )
        for call in calls.planned
        for row in _rows(call, answers)
    ]


def _rows(call: PlannedCall, answers: Answers) -> list[NodeSweep]:
    return [rates_of(call, number, answers[call]) for number in range(len(call.chosen))]


def _wanted(calls: Sequence[PlannedCall], answers: Answers, budget: Budget) -> Iterator[PlannedCall]:
    """Calls are ranked within their run, each by its most fragile choice."""
    for _, of_run in groupby(calls, lambda call: call.graph.id):
        shares = {
            call: max(Share.of(row.flip_rate, row.runs) for row in _rows(call, answers)) for call in of_run
        }
        yield from (call for call in budget.contenders(shares) if len(answers[call]) < budget.seeds)
