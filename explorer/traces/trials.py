"""Several trials of one task: where they part, and how each branch ended.

Traces are trials of one task if their file gives them the same task id, or else if they begin with the
same request. Runs of one agent that record neither are grouped too, and named as such.
They part at the first tool, branch or delegation that they do not all choose. Arguments are
not compared. A trial succeeded only if its file says so.
"""

from collections import deque
from collections.abc import Sequence

from msgspec import Struct

from explorer.model import Case, Node, light_graphs
from .graph import TraceGraph, traces_among

_COMPARED = ("tool_choice", "branch", "delegation")


class Trial(Struct, frozen=True):
    graph: str
    decisions: list[Node]
    reward: float | None
    succeeded: bool | None


class Parting(Struct, frozen=True):
    position: int
    """How many decisions the trials had in common."""
    branches: list[list[Trial]]
    """The trials, grouped by what they chose next. Those that chose nothing more are a group too."""


class Task(Struct, frozen=True):
    name: str
    trials: list[Trial]


def tasks(case: Case) -> list[Task]:
    """Every task that was tried more than once."""
    groups: dict[tuple[str, str | None], list[TraceGraph]] = {}
    for graph in traces_among(case.graphs.values()):
        if key := graph.task:
            groups.setdefault(key, []).append(graph)
    repeated = {key: graphs for key, graphs in groups.items() if len(graphs) > 1}
    wanted = (graph for graph in traces_among(case.graphs.values()) if graph.task in repeated)
    trials = {graph.id: _trial(graph) for graph in light_graphs(case, wanted)}
    return [Task(name, [trials[graph.id] for graph in graphs]) for (name, _), graphs in repeated.items()]


def _trial(graph: TraceGraph) -> Trial:
    # A branch to a tool or a sub-agent is one decision.
    decisions = {node.step: node for node in graph.decisions if node.type in _COMPARED}
    return Trial(graph.id, list(decisions.values()), graph.reward, graph.success)


def partings(trials: Sequence[Trial]) -> list[Parting]:
    """Each place where trials that had agreed so far chose differently, the first one first."""
    found = []
    pending = deque([(0, list(trials))])
    while pending:
        position, together = pending.popleft()
        branches: dict[tuple[str | None, str | None] | None, list[Trial]] = {}
        for trial in together:
            node = trial.decisions[position] if position < len(trial.decisions) else None
            branches.setdefault((node.type, node.choice) if node else None, []).append(trial)
        if len(branches) > 1:
            found.append(Parting(position, list(branches.values())))
        pending.extend((position + 1, group) for key, group in branches.items() if key and len(group) > 1)
    return found
