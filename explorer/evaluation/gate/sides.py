"""The runs of two cases, by the tasks that they attempt."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from explorer.analysis.share_tests import Tally
from explorer.errors import ArgumentError
from explorer.evaluation.prices import Prices
from explorer.evaluation.runs import AgentRun, run_table
from explorer.model import Case
from explorer.phrases import clip
from explorer.rules.audit import Audit, audit_case
from explorer.rules.own_rules import Rules
from explorer.traces.graph import TraceGraph, traces_among
from .rises import Counts


class Side(NamedTuple):
    graphs: Mapping[str, TraceGraph]
    runs: list[AgentRun]
    audit: Audit
    actions: Mapping[str, bool]


def side_of(case: Case, name: str, rules: Rules | None, success: str | None, prices: Prices) -> Side:
    if not (graphs := traces_among(case.graphs.values())):
        raise ArgumentError(f"The {name} side holds no runs of an agent. For other decisions, use `shifts`.")
    case = case.only(graphs) if len(graphs) < len(case.graphs) else case
    audit = audit_case(case, own=rules)
    table = run_table(case, audit.findings, frozenset(), success, prices)
    return Side({graph.id: graph for graph in graphs}, table.runs, audit, rules.actions if rules else {})


class Task(NamedTuple):
    name: str
    base: list[AgentRun]
    new: list[AgentRun]

    def counts(self, in_base: Callable[[AgentRun], bool], in_new: Callable[[AgentRun], bool]) -> Counts:
        return Counts(
            Tally(sum(map(in_base, self.base)), len(self.base)),
            Tally(sum(map(in_new, self.new)), len(self.new)),
        )


def tasks_of(base: Side, new: Side) -> list[Task]:
    """By id, or else by request. The wording tells tasks apart only where one side uses an id twice."""
    groups = Counter(task for side in (base, new) for task, _ in {(run.task, run.group) for run in side.runs})
    ids = Counter(task for side in (base, new) for task in {run.task for run in side.runs})
    tasks: dict[Hashable, Task] = {}
    for number, side in enumerate((base, new), 1):
        for run in side.runs:
            key: Hashable = " ".join(run.request.split()) if run.request else (number, run.graph)
            if run.task:
                _, wording = side.graphs[run.graph].task or (None, None)
                key = run.task, wording if groups[run.task] > ids[run.task] else None
            task = tasks.setdefault(key, Task(run.task or clip(run.request or run.graph, 80), [], []))
            (task.base if side is base else task.new).append(run)
    return list(tasks.values())


def is_paired(tasks: Sequence[Task]) -> bool:
    """Requests that happen to recur in two days' traffic are no set of tasks."""
    shared = [task for task in tasks if task.base and task.new]
    if any(task.base[0].task for task in shared):
        return True
    return bool(shared) and 2 * sum(len(task.new) for task in shared) >= sum(len(task.new) for task in tasks)
