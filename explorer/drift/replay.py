"""A replay: every decision of a plan is asked once more."""

from collections import Counter
from collections.abc import Iterator, Sequence

from explorer.statements import Statement, stated
from .calls.controls import most_controls
from .dispatch import Dispatch, Estimate
from .plan import Plan, describe_obstacles
from .results import NOT_RUN, Outcome, Replay, categorise


def estimate_replay(plan: Plan, seed_offset: int) -> Estimate:
    """The usual number of calls is that of a replay without drift. Controls can raise it."""
    asked = [record for record in plan.records.rows if record.answerer]
    claims = sum(not record.sampled for record in asked)
    sent = plan.calls.sent
    controls = sum(most_controls(call) for call in sent) if seed_offset else 0
    repeats = sum(record.seed_repeats for record in asked) * 2 if seed_offset else 0
    once = len(asked) + len(sent) + plan.records.stand_in_trials
    return Estimate(
        steps=len(plan.records.rows) + len(sent),
        most=once + 2 * len(asked) - claims + controls + repeats,
        prompts=plan.announcement(1, controls),
        usual=once + claims,
    )


def run_replay(plan: Plan, seed_offset: int, dispatch: Dispatch) -> Replay:
    dispatch.begin(estimate_replay(plan, seed_offset), plan.job_name("replay", seed_offset))
    # A row that a stop kept from being asked has no outcome.
    outcomes = plan.records.replay(seed_offset, dispatch) + plan.calls.replay(seed_offset, dispatch)
    stand_ins = plan.records.try_stand_ins(dispatch)
    reached = {outcome.ref for outcome in outcomes}
    remaining = sum(row.ref not in reached for row in plan.rows)
    dispatch.end(stopped=remaining > 0)
    agreed = [outcome.decision_agreed for outcome in outcomes if outcome.decision_agreed is not None]
    is_simulated = any(outcome.basis == "simulated" for outcome in outcomes)
    return Replay(
        nodes=outcomes,
        categories=categorise(outcomes),
        decision_agreement=sum(agreed) / len(agreed) if agreed else None,
        hash_changed=sum(outcome.hash_changed for outcome in outcomes) / len(outcomes) if outcomes else 0.0,
        basis="simulated" if is_simulated else "re-executed" if agreed else "recorded",
        seed_offset=seed_offset,
        stand_ins=stand_ins,
        warnings=[*plan.warnings(), *_warnings(plan, outcomes)],
        provider_calls=dispatch.calls,
        kept_replies=dispatch.kept_replies,
        remaining=remaining,
        not_run=list(_not_run(plan, outcomes, remaining)),
        providers=plan.providers,
    )


def _warnings(plan: Plan, outcomes: Sequence[Outcome]) -> Iterator[Statement]:
    if not all(call.sends_its_seed for call in plan.calls.sent):
        yield stated("replay_one_draw")
    if broken := [row for row in outcomes if row.claim_held is False]:
        names = [stated("drift_node_in", node=row.node, graph=row.graph) for row in broken[:3]]
        yield stated("replay_claim_broken", number=len(broken), decisions=names)


def _not_run(plan: Plan, outcomes: Sequence[Outcome], remaining: int) -> Iterator[Statement]:
    missed = {outcome.ref for outcome in outcomes if outcome.category in NOT_RUN}
    if not (missed or remaining):
        return
    yield stated("drift_not_run", number=len(missed) + remaining, total=len(outcomes) + remaining)
    if failures := Counter(outcome.error for outcome in outcomes if outcome.error):
        ((cause, times),) = failures.most_common(1)
        code = "replay_calls_failed" if len(failures) == 1 else "replay_calls_failed_variously"
        yield stated(code, number=failures.total(), times=times, cause=cause)
    yield from describe_obstacles(row.obstacle for row in plan.rows if row.ref in missed)
    if remaining:
        yield stated("replay_stopped", number=remaining)
    if held := sum(outcome.held_fixed is not None for outcome in outcomes):
        yield stated("replay_others_held", number=held)
