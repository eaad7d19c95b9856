"""A replay of a whole case with named providers: its figures, its stand-ins and its warnings."""

import os
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct

from explorer.errors import ArgumentError, ProviderError
from explorer.limits import LIMITS
from explorer.model import Basis, Case, Graph, Progress, Ref, unwatched, values_read
from explorer.phrases import count, listing
from explorer.providers.caller import Caller, Stopped
from explorer.providers.functions import Provider
from .calls.call_replay import ONE_DRAW, replay_calls_of
from .calls.dispatch import Dispatch, Replies
from .calls.plan import Plan, describe_obstacles, graph_holding, unplanned
from .calls.tool_lists import ToolList
from .graph_replay import CARRIED_ON, NOT_RUN, Outcome, categorise, replay_graph
from .stand_ins import Binding, askable


class StandIn(Struct, frozen=True):
    """A provider that the reviewer put in another's place, and how well it imitates the records."""

    name: str
    provider: str
    reproduced: int
    records: int
    """How many were tried: all of that name's, unless the run was stopped."""

    def __str__(self) -> str:
        return (
            f"Simulated: {self.provider} stood in for {self.name}. With the recorded seeds and state it "
            f"reproduces {self.reproduced:,} of {count(self.records, 'record')}."
        )


class ReplayReport(Struct, frozen=True):
    nodes: list[Outcome]
    categories: dict[str, int]
    decision_agreement: float | None
    """The share of re-executed decisions that gave the recorded answer; None if there were none."""
    hash_changed: float
    """The share of all decisions whose state hash differs."""
    basis: Basis
    seed_offset: int
    stand_ins: list[StandIn]
    warnings: list[str]
    provider_calls: int = 0
    remaining: int = 0
    """Decisions not reached, because the replay was stopped."""
    not_run: list[str] = []
    """What was not re-executed, and why. Whoever shows the figures leads with it."""

    @property
    def asked(self) -> int:
        """The decisions that `decision_agreement` is about."""
        return sum(outcome.decision_agreed is not None for outcome in self.nodes)

    @property
    def has_hashes(self) -> bool:
        return any(outcome.state_hash for outcome in self.nodes)

    @property
    def settings(self) -> str:
        return f"seed offset {self.seed_offset:+}" if self.seed_offset else "the stored seeds"


def replay_calls(graphs: Sequence[Graph], binding: Binding) -> tuple[int, int]:
    """The provider calls of a replay without drift, and the most that its controls can raise that to."""
    calls = [call for call in askable(graphs) if call.provider in binding.providers]
    claims = sum(bool(call.deterministic) for call in calls)
    return binding.stand_in_records + len(calls) + claims, binding.stand_in_records + 3 * len(calls) - claims


def replay_case(
    case: Case,
    providers: Mapping[str, Provider],
    *,
    graph: str | None = None,
    seed_offset: int = 0,
    stand_ins: Mapping[str, str] | None = None,
    force: Mapping[str, str] | None = None,
    node: str | None = None,
    tools: str | os.PathLike[str] | ToolList | None = None,
    fresh: bool = False,
    replies: Replies | None = None,
    timeout: float | None = LIMITS.provider_seconds,
    stop: threading.Event | None = None,
    progress: Progress = unwatched,
) -> ReplayReport:
    """Replay with registered `providers`. Setting `stop`, or Ctrl-C, ends it early with what is finished.

    `node`, `tools`, `fresh` and `replies` are for the model calls of traces.
    """
    graphs = case.select(graph) if node is None else [graph_holding(case, node, graph)]
    binding, plan = (
        Binding(graphs, providers, stand_ins),
        Plan(case, graphs, providers, stand_ins, tools, node),
    )
    graphs = unplanned(graphs, plan)
    forced = _forced_answers(case, graph, force or {})
    total = sum(len(selected.decisions) for selected in graphs) + sum(len(each.chosen) for each in plan.calls)
    stop = stop or threading.Event()
    outcomes: list[Outcome] = []
    with Caller(timeout, stop) as caller:
        try:
            for selected in graphs:
                for outcome in replay_graph(
                    selected,
                    lambda node: binding.providers.get(node.call.provider or ""),
                    caller,
                    seed_offset,
                    forced.get(selected.id),
                    lambda name, _: name in binding.stand_ins,
                ):
                    outcomes.append(outcome)
                    progress(len(outcomes), total)
        except (Stopped, KeyboardInterrupt):
            stop.set()
        tried = try_stand_ins(graphs, binding, caller)

    dispatch, done = Dispatch(replies, fresh, timeout, stop), len(outcomes)

    def advance(rows: int) -> None:
        nonlocal done
        progress(done := done + rows, total)

    of_calls = replay_calls_of(plan, seed_offset, dispatch, advance)
    planned = {(each.graph.id, chosen.node) for each in plan.calls for chosen in each.chosen}
    remaining = total - len(outcomes) - sum((each.graph, each.node) in planned for each in of_calls)
    outcomes += of_calls
    warnings = [*binding.warnings(), *plan.remarks(), *dispatch.remarks()]
    if any(not each.sends_its_seed for each in plan.sent):
        warnings.append(ONE_DRAW)
    if broken := [f"{o.node} in {o.graph}" for o in outcomes if o.claim_held is False]:
        warnings.append(
            "A same-seed control contradicts the claim to be deterministic of "
            f"{count(len(broken), 'decision')}: {listing(broken, 3)}."
        )
    agreed = [outcome.decision_agreed for outcome in outcomes if outcome.decision_agreed is not None]
    simulated = any(outcome.basis == "simulated" for outcome in outcomes)
    return ReplayReport(
        nodes=outcomes,
        categories=categorise(outcomes),
        decision_agreement=sum(agreed) / len(agreed) if agreed else None,
        hash_changed=sum(outcome.hash_changed for outcome in outcomes) / len(outcomes) if outcomes else 0.0,
        basis="simulated" if simulated else "re-executed" if agreed else "recorded",
        seed_offset=seed_offset,
        stand_ins=tried,
        warnings=warnings,
        provider_calls=caller.calls + dispatch.calls,
        remaining=remaining,
        not_run=list(_not_run(case, outcomes, len(outcomes) + remaining, plan)),
    )


def _not_run(case: Case, outcomes: Sequence[Outcome], total: int, plan: Plan) -> Iterator[str]:
    missed = [outcome for outcome in outcomes if outcome.category in NOT_RUN]
    if not (number := len(missed) + total - len(outcomes)):
        return
    yield f"{number:,} of {count(total, 'decision')} could not be re-executed."
    failures = Counter(o.note.removesuffix(CARRIED_ON).rstrip(".") for o in missed if o.category == "error")
    if failures:
        ((cause, times),) = failures.most_common(1)
        share = f", {times:,} of them thus" if len(failures) > 1 else ""
        yield f"{count(failures.total(), 'call')} failed{share}: {cause}."
    calls = [
        case.node(Ref(o.graph, o.node)).call
        for o in missed
        if o.category == "not_replayable" and not o.is_model_call
    ]
    yield from describe_obstacles(plan)
    if names := Counter(call.provider or "" for call in calls if call.is_askable):
        yield f"For {names.total():,}, the provider is not registered: {listing(names)}."
    if bare := len(calls) - names.total():
        yield f"For {bare:,}, the file does not record a provider, an answer set and the fields read."
    if total > len(outcomes):
        yield f"Stopped early. Not reached: {count(total - len(outcomes), 'decision')}."
    if held := sum(outcome.held_fixed is not None for outcome in outcomes):
        yield (
            f"{count(held, 'other')} ran on the recorded answers of those, which were held fixed, "
            "so drift that would have come through them is not seen."
        )


def _forced_answers(case: Case, graph: str | None, force: Mapping[str, str]) -> dict[str, dict[str, str]]:
    forced: dict[str, dict[str, str]] = {}
    for node_id, answer in force.items():
        holder, node = case.find(node_id, graph)
        allowed = node.call.answers
        if answer not in allowed:
            raise ArgumentError(
                f"{node_id!r} cannot be forced to {answer!r}. Its answer set is: "
                f"{listing(allowed) or 'not recorded'}."
            )
        forced.setdefault(holder.id, {})[node_id] = answer
    return forced


def try_stand_ins(graphs: Sequence[Graph], binding: Binding, caller: Caller) -> list[StandIn]:
    """Count the records that each stand-in reproduces from their own seed and state."""
    results: dict[str, list[bool]] = {name: [] for name in sorted(binding.stand_ins)}
    nodes = ((graph, node) for graph in graphs for node in graph.decisions) if results else ()
    with suppress(Stopped, KeyboardInterrupt):
        for graph, node in nodes:
            call = node.call
            if call.provider and call.provider in results and call.is_askable:
                provider, answer = binding.providers[call.provider], None
                with suppress(ProviderError):
                    answer = caller.ask(provider, call, values_read(graph, node), call.seed)
                results[call.provider].append(answer is not None and answer == node.choice)
    return [StandIn(name, binding.stand_ins[name], sum(same), len(same)) for name, same in results.items()]
