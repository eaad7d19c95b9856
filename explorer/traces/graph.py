"""The graph of a trace's decisions. Its edges show order and nesting, not cause."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from explorer.errors import ArgumentError
from explorer.model import Alternative, Contents, FilePart, Graph, Node
from .alignment import align_traces
from .shape import CONTAINS
from .steps import Step, Trace

ROOT = "start"
"""The id of the node that every path begins at. It is no decision."""


SAME_STEP = "same step"


class TraceNode(Node, frozen=True, kw_only=True, gc=False):
    step: str | None = None
    """The step at which it was made."""
    offered: tuple[str, ...] | None = None
    """What could have been chosen."""
    error: str | None = None
    confidence: float | str | None = None

    @property
    def alternatives(self) -> tuple[Alternative, ...] | None:
        others = (Alternative(option) for option in self.offered or () if option != self.choice)
        return None if self.offered is None else tuple(others)

    @property
    def subject(self) -> str | None:
        return "\n".join(filter(None, (self.error, self.question)))


class TraceGraph(Graph):
    shows_cause = False
    ids_are_readable = False
    nodes: Mapping[str, TraceNode]
    decisions: tuple[TraceNode, ...]

    def __init__(self, graph_id: str, contents: Contents, recording: str, trace: Trace) -> None:
        super().__init__(graph_id, contents, recording)
        self.trace = trace

    def relied_on(self, node: Node) -> dict[str, datetime | None]:
        """Without times, since a step that holds another may well end after it."""
        return dict.fromkeys(self.recorded(super().relied_on(node)))

    def sources(self) -> Iterator[tuple[FilePart, str]]:
        return ((FilePart(node.file, node.step or ""), node.id) for node in self.decisions)

    def named(self, name: str) -> list[str]:
        """A step's own id names the last decision at that step."""
        if name not in self.trace.steps:
            return []
        if found := [node.id for node in self.decisions if node.step == name]:
            return found[-1:]
        raise ArgumentError(
            f"The step {name!r} holds no decision. The decisions command lists those that do."
        )

    def align(self, other: Graph) -> dict[int, Node] | None:
        return align_traces(self.decisions, other.decisions) if isinstance(other, TraceGraph) else None

    @property
    def task(self) -> tuple[str, str | None] | None:
        trace = self.trace
        if trace.task:
            return f"Task {trace.task}", trace.task_text
        if trace.request:
            return " ".join(trace.request.split()), None
        return (f"Runs of {trace.agent} (no request is recorded)", None) if trace.agent else None

    def step_of(self, node: TraceNode) -> Step | None:
        return self.trace.steps.get(node.step) if node.step else None

    def tries_of(self, node: TraceNode) -> int | None:
        retry = self.trace.retry_into(node.step) if node.step and node.type == "retry" else None
        return retry.tries if retry else None

    def path_to(self, node_id: str) -> list[TraceNode]:
        """The decisions from the root to this one, which comes last."""
        path = []
        while node_id != ROOT:
            path.append(self.nodes[node_id])
            node_id = self.incoming[node_id][0].source if self.incoming[node_id] else ROOT
        return path[::-1]

    def next_after(self, node: Node) -> list[TraceNode]:
        """The decisions of the steps that directly followed this one's, a retry of it included."""
        following, same_step = set(), [node.id]
        for each in same_step:
            for edge in self.outgoing[each]:
                if edge.type == SAME_STEP:
                    same_step.append(edge.target)
                elif edge.explains and (edge.type != CONTAINS or node.type != "failure"):
                    following.add(edge.target)
        return [self.nodes[each] for each in sorted(following, key=self.position.__getitem__)]


def traces_among(graphs: Iterable[Graph]) -> list[TraceGraph]:
    return [graph for graph in graphs if isinstance(graph, TraceGraph)]
