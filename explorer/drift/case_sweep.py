"""Sweeps the graphs of a case independently, on threads or on a Dask cluster, and ranks them."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from itertools import count as counter
from itertools import groupby
from statistics import fmean
from typing import Any

from msgspec import UNSET, Struct

from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.model import Basis, Case, Graph, Progress, unwatched
from explorer.phrases import count, listing
from explorer.providers.caller import Caller
from explorer.providers.demo_agent import DEMO_AGENT, DemoAgent
from explorer.providers.functions import FAKES, Provider
from .calls.call_sweep import sweep_calls_of
from .calls.dispatch import Dispatch, Replies
from .calls.plan import Plan, describe_obstacles, graph_holding, unplanned
from .calls.tool_lists import ToolList
from .case_replay import StandIn, try_stand_ins
from .executors import executor_for, result_of
from .graph_sweep import GraphSweep, NodeSweep, Swept, most_calls
from .stand_ins import Binding

WORKERS = 4
_Swept = tuple[list[NodeSweep], int]


class Fragility(Struct, frozen=True):
    graph: str
    fragility: float | None
    """The flip rate of the outcome; without an outcome, the mean flip rate."""
    summary: str


class Sweep(Struct, frozen=True):
    nodes: list[NodeSweep]
    graphs: list[Fragility]
    """The most fragile first."""
    provider_calls: int
    seeds: int
    """As asked for. `extent` says how many were run."""
    outcome: str | None
    basis: Basis
    stopped: bool
    """Whether it ended early. Each node's `answers` show how far it got."""
    stand_ins: list[StandIn]
    warnings: list[str]
    not_run: list[str] = []
    """What was not re-executed, and why. Whoever shows the figures leads with it."""

    def extent(self, graph: str | None = None) -> str:
        """Such as "3 of 50 seeds", for one graph or for all."""
        done = sorted(
            {len(node.answers) for node in self.nodes if graph in (None, node.graph) and not node.obstacle}
        ) or [0]
        if done == [self.seeds]:
            return count(self.seeds, "seed")
        return f"{done[0]:,}{f' to {done[-1]:,}' * (len(done) > 1)} of {count(self.seeds, 'seed')}"


def _decisions(graph: Graph, binding: Binding) -> list[Swept]:
    calls = ((node, node.call) for node in graph.decisions)
    return [
        Swept(
            node.id,
            node.choice,
            node.consumed or (),
            call if call.provider in binding.providers and call.is_askable else None,
        )
        for node, call in calls
    ]


def sweep_calls(graphs: Sequence[Graph], binding: Binding, seeds: int, outcome: str | None) -> int:
    """The most provider calls that a sweep can make."""
    return binding.stand_in_records + sum(
        most_calls(_decisions(graph, binding), seeds, outcome) for graph in graphs
    )


def sweep(
    case: Case,
    providers: Mapping[str, Provider] | None = None,
    seeds: int = 20,
    *,
    outcome: str | None = None,
    graph: str | None = None,
    stand_ins: Mapping[str, str] | None = None,
    node: str | None = None,
    tools: str | os.PathLike[str] | ToolList | None = None,
    fresh: bool = False,
    replies: Replies | None = None,
    workers: int = WORKERS,
    scheduler: str | None = None,
    timeout: float | None = LIMITS.provider_seconds,
    stop: threading.Event | None = None,
    progress: Progress = unwatched,
) -> Sweep:
    """Each node's flip rate over seed offsets 1 to `seeds`, and each sampled node's blame for `outcome`.

    `providers` are by name. Setting `stop`, or Ctrl-C, ends it early with what is finished.
    `node`, `tools`, `fresh` and `replies` are for the model calls of traces, which have no blame.
    """
    graphs = case.select(graph) if node is None else [graph_holding(case, node, graph)]
    if not 1 <= seeds <= LIMITS.seeds or workers < 1:
        raise ArgumentError(f"A sweep takes 1 to {LIMITS.seeds:,} seeds, and at least 1 worker.")
    if outcome is not None and not any(outcome in g.nodes and g.nodes[outcome].is_decision for g in graphs):
        known = listing(dict.fromkeys(node.id for g in graphs for node in g.decisions))
        raise ArgumentError(
            f"There is no decision {outcome!r} to take as the outcome. The nodes are: {known}."
        )
    providers = FAKES | {DEMO_AGENT: DemoAgent()} | dict(providers or {})
    binding, plan = (
        Binding(graphs, providers, stand_ins),
        Plan(case, graphs, providers, stand_ins, tools, node),
    )
    graphs = unplanned(graphs, plan)
    stop = stop or threading.Event()
    finished: list[None] = []

    with executor_for(scheduler, workers) as executor:
        local: dict[str, Any] = {} if scheduler else {"stop": stop, "on_seed": lambda: finished.append(None)}
        futures = [
            executor.submit(
                _sweep_graph,
                g.id,
                _decisions(g, binding),
                binding.providers,
                seeds,
                outcome,
                timeout,
                **local,
            )
            for g in graphs
        ]
        pending = set(futures)
        while pending and not stop.is_set():
            try:
                pending = wait(pending, 0.2).not_done
                progress(max(len(finished), seeds * (len(futures) - len(pending))), seeds * len(futures))
            except KeyboardInterrupt:
                stop.set()
        for future in pending if scheduler else ():
            future.cancel()
        results = [result_of(future, scheduler) for future in futures if not future.cancelled()]

    dispatch, done = Dispatch(replies, fresh, timeout, stop, scheduler), counter(1)
    of_calls = list(
        sweep_calls_of(plan, seeds, dispatch, lambda: progress(next(done), seeds * len(plan.sent)))
    )
    by_graph = [nodes for nodes, _ in results if nodes]
    by_graph += [list(own) for _, own in groupby(of_calls, lambda each: each.graph)]
    nodes = [node for swept in by_graph for node in swept]
    with Caller(timeout, stop) as caller:
        tried = try_stand_ins(graphs, binding, caller)
    ranked = sorted(
        (_fragility(swept, outcome) for swept in by_graph),
        key=lambda f: 1 if f.fragility is None else -f.fragility,
    )
    executed = any(node.flip_rate is not None for node in nodes)
    return Sweep(
        nodes=nodes,
        graphs=ranked,
        provider_calls=caller.calls + dispatch.calls + sum(calls for _, calls in results),
        seeds=seeds,
        outcome=outcome,
        basis="simulated"
        if binding.stand_ins or plan.basis == "simulated"
        else "re-executed"
        if executed
        else "recorded",
        stopped=len(results) < len(graphs)
        or any(len(node.answers) < seeds and not node.obstacle for node in nodes),
        stand_ins=tried,
        warnings=[
            *binding.warnings(),
            *_warnings(nodes, binding),
            *_failures(nodes),
            *plan.remarks(),
            *dispatch.remarks(),
        ],
        not_run=[*_not_run(nodes), *describe_obstacles(plan)],
    )


def _sweep_graph(
    graph: str,
    decisions: list[Swept],
    providers: Mapping[str, Provider],
    seeds: int,
    outcome: str | None,
    timeout: float | None,
    stop: threading.Event | None = None,
    on_seed: Callable[[], None] = lambda: None,
) -> _Swept:
    with Caller(timeout, stop) as caller:
        return GraphSweep(decisions, providers, caller).run(graph, seeds, outcome, on_seed), caller.calls


def _fragility(nodes: list[NodeSweep], outcome: str | None) -> Fragility:
    graph = nodes[0].graph
    rated = {node.node: node for node in nodes if node.flip_rate is not None}
    if outcome is not None and outcome not in rated:
        known = any(node.node == outcome for node in nodes)
        return Fragility(graph, None, f"{outcome} {'could not be re-executed' if known else 'is not in it'}")
    if not rated:
        return Fragility(graph, None, "nothing could be re-executed")
    about = list(rated.values()) if outcome is None else [rated[outcome]]
    subject = max(about, key=lambda node: node.flip_rate or 0)
    gaps = []
    if outcome is None and len(rated) < len(nodes):
        gaps.append(f"{len(nodes) - len(rated):,} of {count(len(nodes), 'decision')} not re-executed")
    if left_out := max(node.left_out for node in about):
        gaps.append(f"{count(left_out, 'run')} left out for failed calls")
    if held := dict.fromkeys(node.held_fixed for node in about if node.held_fixed):
        gaps.append(f"{listing(held, 3)} held at the recorded answer")
    summary = f"with {' and '.join(gaps)}, " if gaps else ""
    if subject.flip_rate:
        name = subject.node if subject.others is UNSET else subject.recorded or "a reply"
        summary += f"{name} changes in {subject.flip_rate:.0%} of runs{_through(nodes, outcome)}"
    else:
        runs = count(min(node.runs for node in about), "run")
        summary += f"{f'{outcome} did not change' if outcome else 'no answer changed'} in {runs}"
    if moved := max(node.arguments_rate or 0 for node in about):
        summary += f"; arguments change in up to {moved:.0%}"
    return Fragility(graph, fmean(node.flip_rate or 0 for node in about), summary)


def _through(nodes: list[NodeSweep], outcome: str | None) -> str:
    blamed = sorted((node for node in nodes if node.blame), key=lambda node: -(node.blame or 0))
    if not blamed or not blamed[0].blame_interval:
        return ""
    # Where another node's blame lies within the leader's interval, the runs do not tell them apart.
    rivals = [node.node for node in blamed[1:] if (node.blame or 0) >= blamed[0].blame_interval[0]]
    leader = "its own seed" if blamed[0].node == outcome else blamed[0].node
    return f", mostly through {leader}" + (f", with {listing(rivals, 3)} close behind" if rivals else "")


def _failures(nodes: list[NodeSweep]) -> Iterator[str]:
    if errors := [node for node in nodes if node.error]:
        yield (
            f"Calls failed for {count(len(errors), 'decision')}. Those replays are left out for them, "
            "and for "
            f"all that depend on them. At {errors[0].node} in {errors[0].graph}: {errors[0].error}."
        )


def _not_run(nodes: list[NodeSweep]) -> Iterator[str]:
    if missed := sum(node.flip_rate is None for node in nodes):
        yield f"{missed:,} of {count(len(nodes), 'decision')} could not be re-executed."
    yield from _failures(nodes)
    if unasked := sum(bool(node.answers) and not (node.runs or node.left_out) for node in nodes):
        yield f"For {unasked:,}, there is no provider to ask."
    if held := sum(node.held_fixed is not None for node in nodes):
        yield f"{count(held, 'other')} ran on recorded answers that were held fixed, so may flip more often."


def _warnings(nodes: list[NodeSweep], binding: Binding) -> list[str]:
    warnings = []
    if failed := [node for node in nodes if node.reproduced is False and not binding.stand_ins]:
        warnings.append(
            "The recorded seed and state do not give the recorded answer for "
            f"{count(len(failed), 'decision')} "
            f"({listing((f'{node.node} in {node.graph}' for node in failed), 3)}). The provider has changed "
            "or is not repeatable, so flips there are not due to the seed alone."
        )
    return warnings
