"""What a decision depended on: ask again with one part of its context withheld at a time.

A neutral placeholder stands in the part's place, so that the conversation keeps its shape. A part is a cause
only if its flip rate's interval lies wholly above that of a control with nothing withheld.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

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
from .early_stopping import Budget, Share
from .plan import Plan
from .results import AblatedPart, Ablation, Flips

_WITHHELD = ("system", "user", "result")


@dataclass(eq=False)
class _Arm:
    """The call with one part withheld, or the control."""

    withheld: Message | None
    answers: list[Received] = field(default_factory=list)
    flips: Share = field(default=Share(0, 0))
    arguments: Share = field(default=Share(0, 0))
    others: dict[str, float] = field(default_factory=dict)

    def tally(self, planned: PlannedCall, number: int) -> None:
        rates = rates_of(planned, number, self.answers)
        self.flips = Share.of(rates.flip_rate, rates.runs)
        self.arguments = Share.of(rates.arguments_rate, rates.runs)
        self.others = rates.others

    def rates(self, budget: Budget) -> Flips:
        runs = self.flips.runs
        return Flips(
            flip_rate=self.flips.hits / runs if runs else None,
            flip_interval=budget.interval(self.flips),
            arguments_rate=self.arguments.hits / runs if runs else None,
            arguments_interval=budget.interval(self.arguments),
            runs=runs,
            others=self.others,
        )


def _parts_of(planned: PlannedCall) -> list[Message]:
    return [part for part in planned.call.context if part.kind in _WITHHELD] if planned.call else []


def estimate_ablation(plan: Plan, seeds: int) -> Estimate:
    calls = sum(seeds * (1 + len(_parts_of(planned))) for planned in plan.calls.sent)
    return Estimate(calls, calls, plan.announcement(calls))


def run_ablation(plan: Plan, node: str, budget: Budget, dispatch: Dispatch) -> Ablation:
    """The plan is that of this one node."""
    if not 1 <= budget.seeds <= LIMITS.seeds:
        raise ArgumentError(f"An ablation takes 1 to {LIMITS.seeds:,} seeds.")
    planned = plan.calls.planned[0]
    if planned.obstacle or planned.call is None:
        raise ArgumentError(f"{node!r} cannot be asked again. {planned.obstacle}")
    number = planned.number_of(node) or 0
    control = _Arm(None)
    arms = [_Arm(part) for part in _parts_of(planned)]
    dispatch.begin(estimate_ablation(plan, budget.seeds), plan.job_name("ablation", number, budget))
    wanted = [control, *arms]
    with dispatch.until_stopped():
        while wanted and not dispatch.is_stopped:
            _ask(plan, wanted, budget, dispatch)
            for arm in wanted:
                arm.tally(planned, number)
            wanted = _wanted(control, arms, budget)
    stopped = bool(wanted)
    dispatch.end(stopped)

    places = {id(message): place for place, message in enumerate(planned.call.conversation.messages)}
    leader = budget.leader([control.flips, *(arm.flips for arm in arms)])
    parts = []
    for arm, part in zip(arms, _parts_of(planned), strict=True):
        is_left = len(arm.answers) < budget.seeds and arm not in wanted
        ablated = converted(
            arm.rates(budget),
            AblatedPart,
            role=SOURCES[part.kind],
            decision=planned.graph.call_id(part.step) if part.kind == "result" else None,
            text=part.text,
            cause=_verdict(arm.flips, control.flips, budget),
            changes_arguments=_verdict(arm.arguments, control.arguments, budget),
            outranked=is_left and budget.clears(leader, arm.flips),
            place=places[id(part)],
        )
        parts.append(ablated)
    answers = [received for arm in (control, *arms) for received in arm.answers]
    return converted(
        planned.row(planned.chosen[number]),
        Ablation,
        control=control.rates(budget),
        parts=sorted(parts, key=_rank),
        provider_calls=dispatch.calls,
        kept_replies=dispatch.kept_replies,
        seeds=budget.seeds,
        stop_early=budget.stop_early,
        basis=planned.basis if any(received.reply for received in answers) else "recorded",
        stopped=stopped,
        not_run=list(_not_run(parts, answers, budget.seeds * (1 + len(arms)), stopped)),
        warnings=[*plan.warnings(), *_warnings(control.flips, budget)],
        providers=plan.providers,
    )


def _wanted(control: _Arm, arms: Sequence[_Arm], budget: Budget) -> list[_Arm]:
    """Those that are to be asked further. One that was left comes back if the others' answers call for it."""
    everyone = [control, *arms]
    if budget.stop_early and control.answers:
        leader = budget.leader([arm.flips for arm in everyone])
        has_cause = budget.clears(leader, control.flips)
        if has_cause and budget.is_settled([arm.flips for arm in everyone]):
            return []
        contenders = [
            arm
            for arm in arms
            if not (has_cause and budget.clears(leader, arm.flips))
            and (budget.could_clear(arm.flips, control.flips) or _may_move_arguments(arm, control, budget))
        ]
        everyone = [control, *contenders] if contenders else []
    return [arm for arm in everyone if len(arm.answers) < budget.seeds]


def _may_move_arguments(arm: _Arm, control: _Arm, budget: Budget) -> bool:
    is_shown = budget.clears(arm.arguments, control.arguments)
    return not is_shown and budget.could_clear(arm.arguments, control.arguments)


def _ask(plan: Plan, arms: Sequence[_Arm], budget: Budget, dispatch: Dispatch) -> None:
    """A seed at a time, so that a stopped ablation has as much of every part."""
    attempts = [
        Attempt(plan.calls.planned[0], offset, arm.withheld)
        for arm in arms
        for offset in budget.next_offsets(len(arm.answers))
    ]
    by_part = {id(arm.withheld): arm for arm in arms}
    for attempt, received in plan.calls.send(sorted(attempts, key=lambda attempt: attempt.offset), dispatch):
        by_part[id(attempt.withheld)].answers.append(received)


def _verdict(share: Share, control: Share, budget: Budget) -> bool | None:
    """Where runs are lacking, it is False only if those would hardly have made it True."""
    if budget.clears(share, control):
        return True
    if not (share.runs and control.runs):
        return None
    at_best = Share(share.hits + budget.seeds - share.runs, budget.seeds)
    is_out_of_reach = not budget.clears(at_best, Share(control.hits, budget.seeds))
    return False if is_out_of_reach or not budget.could_clear(share, control) else None


def _rank(part: AblatedPart) -> tuple[float, float]:
    return -(part.flip_rate or 0), -(part.arguments_rate or 0)


def _warnings(control: Share, budget: Budget) -> Iterator[Statement]:
    if not control.runs:
        return
    rate = control.hits / control.runs
    if not budget.clears(Share(budget.seeds, budget.seeds), Share.of(rate, budget.seeds)):
        yield stated("ablation_control_flips", rate=rate, runs=control.runs)


def _not_run(
    parts: Sequence[AblatedPart], answers: Sequence[Received], most: int, stopped: bool
) -> Iterator[Statement]:
    if untested := sum(part.state == "not_tested" for part in parts):
        yield stated("ablation_not_tested", number=untested, total=len(parts))
    if errors := [received.error for received in answers if received.error]:
        yield stated("ablation_calls_failed", number=len(errors), total=len(answers), error=errors[0])
    if stopped:
        yield stated("ablation_stopped", number=len(answers), total=most)
