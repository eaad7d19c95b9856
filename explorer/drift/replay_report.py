"""A replay of a whole case with named providers: its figures, its stand-ins and its warnings."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from explorer.analysis.ancestry import recorded_state
from explorer.analysis.coverage import can_be_asked_again
from explorer.drift.providers import FAKES, Provider, ask
from explorer.drift.replaying import Outcome, categorise, replay_graph
from explorer.errors import ArgumentError, ProviderError
from explorer.model import Basis, Case, Graph
from explorer.phrases import as_text, clip, count, listing
from explorer.record import GraphRecord


class StandIn(Struct, frozen=True):
    """A provider that the reviewer put in another's place, and how well it imitates the records."""

    name: str
    provider: str
    reproduced: int
    records: int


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


def is_fake_in_disguise(record: GraphRecord, provider: Provider) -> bool:
    """A built-in fake answers for somebody else whenever the record names another provider."""
    return any(provider is fake and record.provider != name for name, fake in FAKES.items())


def provider_names(graphs: Sequence[Graph]) -> Counter[str]:
    """How many decisions could be asked again of each named provider."""
    nodes = (node for graph in graphs for node in graph.decisions if can_be_asked_again(node))
    return Counter(node.record.provider for node in nodes if node.record and node.record.provider)


def replay_case(
    case: Case,
    providers: Mapping[str, Provider],
    *,
    graph: str | None = None,
    seed_offset: int = 0,
    stand_ins: Mapping[str, str] | None = None,
    force: Mapping[str, str] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ReplayReport:
    """Replay with registered `providers`. `stand_ins` binds a name in the file to a registered name."""
    graphs = case.select(graph)
    names = provider_names(graphs)
    stand_ins = dict(stand_ins or {})
    for name, target in stand_ins.items():
        if name not in names:
            raise ArgumentError(f"No decision here names the provider {name!r}. They name: {listing(names)}.")
        if target not in providers:
            raise ArgumentError(
                f"{target!r} is not a registered provider. Choose from: {listing(providers)}."
            )
    bound = {name: providers[target] for name in names if (target := stand_ins.get(name, name)) in providers}
    stand_ins |= {
        name: fake_name
        for name in names.keys() - stand_ins.keys()
        for fake_name, fake in FAKES.items()
        if providers.get(name) is fake and name != fake_name
    }
    forced = _forced_answers(case, graph, force or {})

    total = sum(len(selected.decisions) for selected in graphs)
    outcomes: list[Outcome] = []
    for selected in graphs:
        for outcome in replay_graph(
            selected,
            lambda record: bound.get(record.provider or ""),
            seed_offset,
            forced.get(selected.id),
            lambda record, _: record.provider in stand_ins,
        ):
            outcomes.append(outcome)
            progress(len(outcomes), total)

    agreed = [outcome.decision_agreed for outcome in outcomes if outcome.decision_agreed is not None]
    simulated = any(outcome.basis == "simulated" for outcome in outcomes)
    return ReplayReport(
        nodes=outcomes,
        categories=categorise(outcomes),
        decision_agreement=sum(agreed) / len(agreed) if agreed else None,
        hash_changed=sum(outcome.hash_changed for outcome in outcomes) / total if total else 0.0,
        basis="simulated" if simulated else "re-executed" if agreed else "recorded",
        seed_offset=seed_offset,
        stand_ins=[
            _try_stand_in(graphs, name, target, bound[name]) for name, target in sorted(stand_ins.items())
        ],
        warnings=_warnings(graphs, names, bound),
    )


def _forced_answers(case: Case, graph: str | None, force: Mapping[str, str]) -> dict[str, dict[str, str]]:
    forced: dict[str, dict[str, str]] = {}
    for node_id, answer in force.items():
        holder, node = case.find(node_id, graph)
        allowed = (node.record.answer_set if node.record else None) or []
        if answer not in allowed:
            raise ArgumentError(
                f"{node_id!r} cannot be forced to {answer!r}. Its answer set is: "
                f"{listing(allowed) or 'not recorded'}."
            )
        forced.setdefault(holder.id, {})[node_id] = answer
    return forced


def _try_stand_in(graphs: Sequence[Graph], name: str, target: str, provider: Provider) -> StandIn:
    """Count the records that the stand-in reproduces from their own seed and state."""
    reproduced = records = 0
    for graph in graphs:
        for node in graph.decisions:
            record = node.record
            if record and record.provider == name and can_be_asked_again(node):
                records += 1
                state = recorded_state(graph, node)
                try:
                    answer = ask(
                        provider, record.question, record.answer_set or (), state, record.provider_seed
                    )
                except ProviderError:
                    continue
                reproduced += answer == node.choice
    return StandIn(name, target, reproduced, records)


def _warnings(graphs: Sequence[Graph], names: Counter[str], bound: Mapping[str, Provider]) -> list[str]:
    warnings = [
        f"The provider {name!r} is not registered, so {count(uses, 'decision')} could not be replayed. "
        f"Register it with --provider {name}=module:function, or pick a stand-in."
        for name, uses in names.items()
        if name not in bound
    ]
    differing: Counter[tuple[str, str, str]] = Counter()
    for record in (node.record for graph in graphs for node in graph.decisions if node.record):
        if record.provider and record.provider in bound and record.provider_fingerprint is not None:
            current = getattr(bound[record.provider], "fingerprint", None)
            if current != record.provider_fingerprint:
                now = "none" if current is None else as_text(current)
                differing[record.provider, as_text(record.provider_fingerprint), now] += 1
    return warnings + [
        f"The fingerprint of {name!r} differs in {count(uses, 'decision')}: "
        f"recorded {clip(was, 200)}, now {clip(now, 200)}."
        for (name, was, now), uses in differing.items()
    ]
