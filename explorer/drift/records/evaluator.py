"""Plans the records of a case, and has each graph replayed or swept."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

from explorer.drift.answerers import Answerers
from explorer.drift.dispatch import Dispatch, Task
from explorer.drift.early_stopping import Budget
from explorer.drift.results import NodeSweep, Outcome, StandIn
from explorer.errors import ProviderError
from explorer.model import Graph, Node, values_read
from explorer.phrases import count, describe_difference, listing
from explorer.providers.caller import Caller
from explorer.providers.endpoint import Endpoint
from explorer.providers.functions import BUILT_IN, LEARNT_KEYS
from explorer.statements import Statement, stated
from .graph_replay import GraphReplay, PlannedRecord, shared_note
from .graph_sweep import Draws, draw_graph, rates_of


def provider_names(graphs: Sequence[Graph]) -> list[str]:
    """Those of the decisions that could be asked again."""
    calls = (node.call for graph in graphs for node in graph.decisions)
    return list(dict.fromkeys(call.provider or "" for call in calls if call.is_askable))


def fingerprint_of(provider: object) -> Any:
    """None if it has none, or cannot be reached to tell. Its calls then report why."""
    try:
        return getattr(provider, "fingerprint", None)
    except ProviderError:
        return None


class RecordEvaluator:
    def __init__(
        self, graphs: Sequence[Graph], answerers: Answerers, forced: Mapping[str, Mapping[str, str]]
    ) -> None:
        self.graphs = {
            graph: [_planned(graph, node, answerers) for node in graph.decisions] for graph in graphs
        }
        self.rows = [record for records in self.graphs.values() for record in records]
        self.stand_in_trials = sum(bool(record.stand_in) for record in self.rows)
        self._forced = forced

    def announcement(self) -> str | None:
        """Where the records go. Every endpoint is named, however many there are."""
        places = Counter[str | None]()
        local = []
        for answerer, records in Counter(record.answerer for record in self.rows).items():
            if answerer:
                places[answerer.destination] += records
                local += [] if answerer.destination else [answerer.name]
        here = f"{listing(dict.fromkeys(local), 3)} on this machine"
        sent = [f"of {count(records, 'record')} go to {place or here}" for place, records in places.items()]
        return f"The question and inputs {'; those '.join(sent)}." if sent else None

    def replay(self, seed_offset: int, dispatch: Dispatch) -> list[Outcome]:
        outcomes = []
        with dispatch.in_turn() as caller:
            for graph, records in self.graphs.items():
                replay = GraphReplay(graph, caller, seed_offset, self._forced.get(graph.id, {}))
                for record in records:
                    outcomes.append(replay.outcome_of(record))
                    dispatch.advance()
        return outcomes

    def sweep(self, budget: Budget, outcome: str | None, dispatch: Dispatch) -> list[NodeSweep]:
        draws = {graph: Draws() for graph in self.graphs}
        # A cluster tells of its progress only by whole graphs.
        on_seed = None if dispatch.scheduler else dispatch.advance

        def take(graph: Graph, drawn: Draws) -> None:
            draws[graph] = drawn
            dispatch.advance(0 if on_seed else budget.seeds)

        tasks = [
            Task(partial(draw_graph, records, budget, outcome, on_seed), partial(take, graph))
            for graph, records in self.graphs.items()
        ]
        if tasks:
            dispatch.side_by_side(tasks, dispatch.workers)
        return [
            row
            for graph, drawn in draws.items()
            for row in rates_of(self.graphs[graph], outcome, drawn, budget)
        ]

    def try_stand_ins(self, dispatch: Dispatch) -> list[StandIn]:
        """Count the records that each stand-in reproduces from their own seed and state."""
        trials: dict[tuple[str, str], list[bool]] = {
            (row.provider or "", row.stand_in): [] for row in self.rows if row.stand_in
        }
        with dispatch.in_turn() as caller:
            for graph, records in self.graphs.items():
                for record in records:
                    if record.stand_in:
                        is_same = _reproduces(graph, record, caller)
                        trials[record.provider or "", record.stand_in].append(is_same)
        return [StandIn(*names, sum(same), len(same)) for names, same in sorted(trials.items())]

    def warnings(self) -> list[Statement]:
        current = cache(lambda answerer: fingerprint_of(answerer.provider))
        remarks = Counter[tuple[str | None, Statement]]()
        for record in self.rows:
            if record.answerer and (remark := _on_fingerprint(record, current(record.answerer))):
                remarks[record.provider, remark] += 1
        providers = {id(row.answerer.provider): row.answerer.provider for row in self.rows if row.answerer}
        return [
            stated("provider_fingerprint", name=name, uses=uses, remark=remark)
            for (name, remark), uses in remarks.items()
        ] + [
            remark
            for provider in providers.values()
            if isinstance(provider, Endpoint)
            for remark in provider.remarks
        ]


def _planned(graph: Graph, node: Node, answerers: Answerers) -> PlannedRecord:
    call = node.call
    answerer = None
    obstacle = None
    if not call.is_askable:
        obstacle = shared_note("replay_record_incomplete")
    elif not (answerer := answerers.of_record(node, call.provider or "")):
        obstacle = stated("drift_no_provider", name=call.provider, target="module:function")
    return PlannedRecord(
        kind="record",
        graph=graph.id,
        node=node.id,
        recorded=node.choice,
        provider=call.provider,
        recorded_seed=call.seed,
        answerer=answerer,
        obstacle=obstacle,
        reads=node.consumed or (),
        call=call,
    )


def _reproduces(graph: Graph, record: PlannedRecord, caller: Caller) -> bool:
    state = values_read(graph, graph.nodes[record.node])
    try:
        return record.ask(caller, state, record.recorded_seed) == record.recorded
    except ProviderError:
        return False


def _on_fingerprint(record: PlannedRecord, current: Any) -> Statement | None:
    recorded = record.call.fingerprint
    if recorded is None:
        needs_none = record.stand_in or (record.provider or "").startswith(BUILT_IN)
        return None if needs_none else shared_note("provider_fingerprint_absent")
    if isinstance(recorded, dict) and isinstance(current, dict):
        unknown = {key for key in LEARNT_KEYS if key not in recorded or key not in current}
        recorded = {key: value for key, value in recorded.items() if key not in unknown}
        current = {key: value for key, value in current.items() if key not in unknown}
    if recorded == current:
        return None
    return stated("provider_fingerprint_differs", how=describe_difference(recorded, current))
