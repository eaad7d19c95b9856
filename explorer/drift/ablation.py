"""What a decision depended on: ask again with one part of its context withheld at a time.

A neutral placeholder stands in the part's place, so that the conversation keeps its shape. A part is a cause
only if its flip rate's interval lies wholly above that of a control with nothing withheld.
"""

from collections.abc import Iterator, Sequence

from explorer.analysis.intervals import Interval, wilson
from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.model.lines import converted
from explorer.statements import Statement, stated
from explorer.traces.calls.model_call import Message
from explorer.traces.sources.shown import SOURCES
from .calls.evaluator import Attempt
from .calls.planned_calls import PlannedCall
from .calls.verdicts import rates_of
from .dispatch import Dispatch, Estimate, Received
from .plan import Plan
from .results import AblatedPart, Ablation, Flips

_WITHHELD = ("system", "user", "result")


def _parts_of(planned: PlannedCall) -> list[Message]:
    return [part for part in planned.call.context if part.kind in _WITHHELD] if planned.call else []


def estimate_ablation(plan: Plan, seeds: int) -> Estimate:
    calls = sum(seeds * (1 + len(_parts_of(planned))) for planned in plan.calls.sent)
    return Estimate(calls, calls, plan.calls.announcement(calls))


def run_ablation(plan: Plan, node: str, seeds: int, dispatch: Dispatch) -> Ablation:
    """The plan is that of this one node."""
    if not 1 <= seeds <= LIMITS.seeds:
        raise ArgumentError(f"An ablation takes 1 to {LIMITS.seeds:,} seeds.")
    planned = plan.calls.planned[0]
    if planned.obstacle or planned.call is None:
        raise ArgumentError(f"{node!r} cannot be asked again. {planned.obstacle}")
    number = planned.number_of(node) or 0
    withheld = [None, *_parts_of(planned)]
    attempts = [Attempt(planned, offset, part) for offset in range(1, seeds + 1) for part in withheld]
    dispatch.begin(estimate_ablation(plan, seeds))
    answered = plan.calls.send(attempts, dispatch)
    answers: dict[int, list[Received]] = {id(part): [] for part in withheld}
    for attempt, received in answered:
        answers[id(attempt.withheld)].append(received)

    control = converted(rates_of(planned, number, answers[id(None)]), Flips)
    places = {id(message): place for place, message in enumerate(planned.call.conversation.messages)}
    parts = []
    for part in _parts_of(planned):
        rates = rates_of(planned, number, answers[id(part)])
        ablated = converted(
            rates,
            AblatedPart,
            role=SOURCES[part.kind],
            decision=planned.graph.call_id(part.step) if part.kind == "result" else None,
            text=part.text,
            cause=_clears(rates.flip_interval, control.flip_interval),
            changes_arguments=_clears(rates.arguments_interval, control.arguments_interval),
            place=places[id(part)],
        )
        parts.append(ablated)
    warnings = plan.warnings()
    if control.runs and not _clears(wilson(control.runs, control.runs), control.flip_interval):
        warnings.append(stated("ablation_control_flips", rate=control.flip_rate, runs=control.runs))
    return converted(
        planned.row(planned.chosen[number]),
        Ablation,
        control=control,
        parts=sorted(parts, key=lambda part: (-(part.flip_rate or 0), -(part.arguments_rate or 0))),
        provider_calls=dispatch.calls,
        seeds=seeds,
        basis=planned.basis,
        stopped=len(answered) < len(attempts),
        not_run=list(_not_run([received for _, received in answered], len(attempts))),
        warnings=warnings,
        providers=plan.providers,
    )


def _not_run(answers: Sequence[Received], attempts: int) -> Iterator[Statement]:
    if errors := [received.error for received in answers if received.error]:
        yield stated("ablation_calls_failed", number=len(errors), total=len(answers), error=errors[0])
    if len(answers) < attempts:
        yield stated("ablation_stopped", number=len(answers), total=attempts)


def _clears(interval: Interval | None, control: Interval | None) -> bool:
    return bool(interval and control and interval[0] > control[1])
