"""What can be asked again, who answers, and why not the rest. Nothing here calls a provider."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from explorer.errors import ArgumentError
from explorer.model import Case, Graph, per_case
from explorer.phrases import listing
from explorer.providers.registry import BUILT_IN_PROVIDERS
from explorer.statements import NotDone, Statement, stated
from .answerers import Answerers, PlannedRow, ProviderFor, Providers
from .calls.evaluator import Attempt, CallEvaluator
from .calls.planned_calls import graph_holding, model_names, with_model_calls
from .calls.tool_lists import Tools, tool_list
from .records.evaluator import RecordEvaluator, provider_names
from .results import RowKind


class Plan:
    def __init__(
        self,
        case: Case,
        providers: Providers | None = None,
        graph: str | None = None,
        node: str | None = None,
        stand_ins: Mapping[str, str] | None = None,
        tools: Tools = None,
        only: RowKind | None = None,
        force: Mapping[str, str] | None = None,
        provider_for: ProviderFor | None = None,
    ) -> None:
        """`explorer.uses.drift` says what the arguments mean."""
        graphs = case.select(graph) if node is None else [graph_holding(case, node, graph)]
        self.graphs = _of_kind(case, graphs, only) if only else graphs
        providers = {**BUILT_IN_PROVIDERS, **(providers or {})}
        if stand_ins:
            _check_stand_ins(stand_ins, providers, case.only(self.graphs))
        answerers = Answerers(providers, stand_ins or {}, provider_for)
        forced = _forced_answers(case, graph, force or {})
        self.calls = CallEvaluator(
            with_model_calls(case, self.graphs), answerers, tool_list(tools, case), node
        )
        self.records = RecordEvaluator(_of_kind(case, self.graphs, "record"), answerers, forced)
        self.rows: list[PlannedRow] = [*self.records.rows, *self.calls.rows]

    @property
    def providers(self) -> list[str]:
        return sorted({row.answerer.name for row in self.rows if row.answerer})

    def announcement(self, times: int = 1, controls: int = 0) -> str | None:
        """What goes where, if each model call is sent so many `times`."""
        sentences = self.records.announcement(), self.calls.announcement(times, controls)
        return " ".join(filter(None, sentences)) or None

    def job_name(self, *settings: object) -> str | None:
        """The same for two runs only if they put the same prompts to the same models, with these settings."""
        prompts = [Attempt(call, 0).prompt().key() for call in self.calls.sent]
        return hashlib.sha256(json.dumps([settings, prompts]).encode()).hexdigest() if prompts else None

    def warnings(self) -> list[Statement]:
        """What a reviewer should know of those who answered."""
        return self.records.warnings() + self.calls.warnings()


def describe_obstacles(obstacles: Iterable[Statement | None]) -> NotDone:
    counts = Counter(filter(None, obstacles))
    return [stated("drift_obstacle", rows=rows, obstacle=obstacle) for obstacle, rows in counts.most_common()]


@per_case
def graphs_of(case: Case, kind: RowKind) -> list[Graph]:
    return _of_kind(case, case.select(None), kind)


def _of_kind(case: Case, graphs: Sequence[Graph], kind: RowKind) -> list[Graph]:
    """A trace that recorded no model call counts among the records, since it has only its decisions."""
    traces = {graph.id for graph in with_model_calls(case, graphs)}
    return [graph for graph in graphs if (graph.id in traces) == (kind == "call")]


def _check_stand_ins(stand_ins: Mapping[str, str], providers: Providers, case: Case) -> None:
    known = [*provider_names(case.select(None)), *model_names(case)]
    for name, target in stand_ins.items():
        if name not in known:
            raise ArgumentError(f"No decision here names the provider {name!r}. They name: {listing(known)}.")
        if target not in providers:
            raise ArgumentError(
                f"{target!r} is not a registered provider. Choose from: {listing(providers, 20)}."
            )


def _forced_answers(case: Case, graph: str | None, force: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """By graph and node."""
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
