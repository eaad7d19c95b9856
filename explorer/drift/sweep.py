"""A sweep: every decision of a plan is asked over many seeds, and the graphs are ranked."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean

from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.phrases import listing
from explorer.statements import Statement, stated
from .call_sweep import sweep_calls
from .dispatch import Dispatch, Estimate
from .early_stopping import Budget
from .plan import Plan, describe_obstacles
from .records.graph_sweep import most_calls
from .results import Fragility, NodeSweep, Sweep


def estimate_sweep(plan: Plan, seeds: int, outcome: str | None) -> Estimate:
    for_records = sum(most_calls(records, seeds, outcome) for records in plan.records.graphs.values())
    most = for_records + plan.records.stand_in_trials + seeds * len(plan.calls.sent)
    steps = seeds * (len(plan.records.graphs) + len(plan.calls.sent))
    return Estimate(steps, most, plan.announcement(seeds))


def run_sweep(plan: Plan, budget: Budget, outcome: str | None, dispatch: Dispatch) -> Sweep:
    seeds = budget.seeds
    if not 1 <= seeds <= LIMITS.seeds or dispatch.workers < 1:
        raise ArgumentError(f"A sweep takes 1 to {LIMITS.seeds:,} seeds, and at least 1 worker.")
    known = dict.fromkeys(node.id for graph in plan.graphs for node in graph.decisions)
    if outcome is not None and outcome not in known:
        raise ArgumentError(
            f"There is no decision {outcome!r} to take as the outcome. The nodes are: {listing(known)}."
        )
    dispatch.begin(estimate_sweep(plan, seeds, outcome), plan.job_name("sweep", budget))
    rows = plan.records.sweep(budget, outcome, dispatch) + sweep_calls(plan.calls, budget, dispatch)
    stopped = any(len(row.answers) < seeds and not (row.obstacle or row.left_early) for row in rows)
    dispatch.end(stopped)
    stand_ins = plan.records.try_stand_ins(dispatch)
    graphs = [_fragility(list(own), outcome) for _, own in groupby(rows, lambda row: row.graph)]
    is_simulated = stand_ins or any(call.basis == "simulated" for call in plan.calls.sent)
    is_simulated = is_simulated or any(record.lacks_a_setting for record in plan.records.rows)
    was_asked = any(row.flip_rate is not None for row in rows)
    return Sweep(
        nodes=rows,
        graphs=sorted(graphs, key=lambda graph: 1 if graph.fragility is None else -graph.fragility),
        provider_calls=dispatch.calls,
        kept_replies=dispatch.kept_replies,
        seeds=seeds,
        outcome=outcome,
        basis="simulated" if is_simulated else "re-executed" if was_asked else "recorded",
        stopped=stopped,
        stop_early=budget.stop_early,
        stand_ins=stand_ins,
        warnings=[*plan.warnings(), *([] if stand_ins else _not_reproduced(rows)), *_failures(rows)],
        not_run=list(_not_run(rows)),
        providers=plan.providers,
    )


def _fragility(rows: Sequence[NodeSweep], outcome: str | None) -> Fragility:
    graph = rows[0].graph
    wanted = [row for row in rows if outcome in (None, row.node)]
    rated = [row for row in wanted if row.flip_rate is not None]
    if not wanted:
        return Fragility(graph, None, stated("sweep_outcome_absent", outcome=outcome))
    if not rated:
        code = "sweep_outcome_not_run" if outcome else "sweep_nothing_run"
        return Fragility(graph, None, stated(code, outcome=outcome))
    subject = max(rated, key=lambda row: row.flip_rate or 0)
    if subject.flip_rate:
        name = subject.recorded or stated("sweep_a_reply") if subject.is_model_call else subject.node
        summary = _with_blame(stated("sweep_changes", name=name, rate=subject.flip_rate), rows, outcome)
    else:
        code = "sweep_outcome_steady" if outcome else "sweep_all_steady"
        summary = stated(code, outcome=outcome, runs=min(row.runs for row in rated))
    if moved := max(row.arguments_rate or 0 for row in rated):
        summary = stated("sweep_arguments_change", summary=summary, rate=moved)
    if gaps := list(_gaps(wanted, rated)):
        summary = stated("sweep_with_gaps", gaps=gaps, summary=summary)
    return Fragility(graph, fmean(row.flip_rate or 0 for row in rated), summary)


def _gaps(wanted: Sequence[NodeSweep], rated: Sequence[NodeSweep]) -> Iterator[Statement]:
    if len(rated) < len(wanted):
        yield stated("sweep_gap_not_run", number=len(wanted) - len(rated), total=len(wanted))
    if left_out := max(row.left_out for row in rated):
        yield stated("sweep_gap_left_out", number=left_out)
    if held := dict.fromkeys(row.held_fixed for row in rated if row.held_fixed):
        yield stated("sweep_gap_held", nodes=list(held))


def _with_blame(summary: Statement, rows: Sequence[NodeSweep], outcome: str | None) -> Statement:
    blamed = sorted((row for row in rows if row.blame), key=lambda row: -(row.blame or 0))
    if not blamed or not blamed[0].blame_interval:
        return summary
    leader = stated("sweep_own_seed") if blamed[0].node == outcome else blamed[0].node
    # Where another node's blame lies within the leader's interval, the runs do not tell them apart.
    rivals = [row.node for row in blamed[1:] if (row.blame or 0) >= blamed[0].blame_interval[0]]
    code = "sweep_through_several" if rivals else "sweep_through"
    return stated(code, summary=summary, leader=leader, rivals=rivals)


def _not_reproduced(rows: Sequence[NodeSweep]) -> Iterator[Statement]:
    if failed := [row for row in rows if row.reproduced is False]:
        names = [stated("drift_node_in", node=row.node, graph=row.graph) for row in failed[:3]]
        yield stated("sweep_not_reproduced", number=len(failed), decisions=names)


def _failures(rows: Sequence[NodeSweep]) -> Iterator[Statement]:
    if failed := [row for row in rows if row.error]:
        first = failed[0]
        yield stated(
            "sweep_calls_failed", number=len(failed), node=first.node, graph=first.graph, error=first.error
        )


def _not_run(rows: Sequence[NodeSweep]) -> Iterator[Statement]:
    if missed := sum(row.flip_rate is None for row in rows):
        yield stated("drift_not_run", number=missed, total=len(rows))
    yield from _failures(rows)
    yield from describe_obstacles(row.obstacle for row in rows)
    if held := sum(row.held_fixed is not None for row in rows):
        yield stated("sweep_others_held", number=held)
