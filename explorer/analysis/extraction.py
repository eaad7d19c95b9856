"""The decisions in an execution graph. `docs/traces.md` gives the rules in full.

| Shape                   | Decision      |
| a tool step             | `tool_choice` |
| a branch edge, a router | `branch`      |
| a retry edge            | `retry`       |
| a sub-agent, a hand-off | `delegation`  |
| a failed step           | `failure`     |
| a decision event        | `explicit`    |

One step can give several. An id is `graph:step:type`, so it is the same whenever the trace is read.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache

from explorer.analysis.execution_graph import (
    CONTAINS,
    FOLLOWED,
    START,
    failures,
    inferred_retries,
    leading_to,
)
from explorer.errors import ArgumentError
from explorer.execution import BRANCHED, RETRIED, Declaration, Link, Step, Trace, moment
from explorer.model import Alternative, Basis, Case, Edge, Graph, Node
from explorer.phrases import listing

ROOT = "start"
"""The id of the node that every path begins at. It is no decision."""
SAME_STEP = "same step"
WORDS = {
    "tool_choice": "tool choice",
    "branch": "branch",
    "retry": "retry",
    "delegation": "delegation",
    "failure": "failure",
    "explicit": "stated decision",
}
"""Each type of decision, as it is shown."""
_TAGS = {kind: ("graph-inferred", kind) for kind in WORDS}


def decision_graph(trace: Trace) -> Graph:
    """The trace's decisions, each joined to the root by the path that led to it."""
    if not trace.records_retries and (retries := inferred_retries(trace)):
        trace = replace(trace, links=(*trace.links, *retries))
    failed = failures(trace)
    stated: dict[str | None, list[Node]] = {}
    for each in trace.declarations:
        earlier = stated.setdefault(each.step, [])
        earlier.append(_explicit(trace, each, len(earlier) + 1))
    marked = {*failed, *stated, *trace.links_into}
    at: dict[str, list[Node]] = {}
    for step in trace.steps.values():
        if step.id in marked or step.delegated or step.kind in ("tool", "router"):
            decisions = stated.get(step.id, []) + _inferred(trace, step, step.id in failed)
            if decisions:
                at[step.id] = decisions

    nodes = {ROOT: _root(trace)}
    nodes.update((node.id, node) for decisions in (*at.values(), stated.get(None, ())) for node in decisions)
    edges = _edges(trace, at) + [Edge(ROOT, node.id, "stated") for node in stated.get(None, ())]
    return Graph(trace.id, nodes, tuple(edges), trace.files[0], trace.id, trace=trace)


def _root(trace: Trace) -> Node:
    first = next(iter(trace.steps.values()), None)
    return Node(
        id=ROOT,
        type="start",
        is_decision=False,
        outside=True,
        label=trace.request or trace.agent or trace.id,
        timestamp=moment(first.start) if first else None,
        file=trace.files[0],
    )


def _inferred(trace: Trace, step: Step, failed: bool) -> list[Node]:
    decisions = []
    if links := trace.links_into.get(step.id):
        if branches := [link for link in links if link.type == BRANCHED]:
            listed = [link.alternatives for link in branches if link.alternatives is not None]
            options = tuple(dict.fromkeys(option for each in listed for option in each)) if listed else None
            decisions.append(_decision(trace, step, "branch", step.name, options, step.status))
        if retry := _retry_into(trace, step.id):
            decisions.append(_decision(trace, step, "retry", step.name, None, retry.outcome or step.status))
    if step.kind == "tool":
        decisions.append(_decision(trace, step, "tool_choice", step.name, step.offered, step.status))
    elif step.kind == "router":
        decisions.append(_decision(trace, step, "branch", step.output or "", None, None))
    elif step.delegated:
        options = step.offered if step.kind == "handoff" else None
        decisions.append(_decision(trace, step, "delegation", step.name, options, step.status))
    if failed:
        decisions.append(_decision(trace, step, "failure", step.name, None, step.status))
    return decisions


def _retry_into(trace: Trace, step: str) -> Link | None:
    return next((link for link in trace.links_into.get(step, ()) if link.type == RETRIED), None)


def _decision(
    trace: Trace, step: Step, kind: str, choice: str, options: tuple[str, ...] | None, outcome: str | None
) -> Node:
    failure = kind == "failure"
    return Node(
        id=f"{trace.id}:{step.id}:{kind}",
        type=kind,
        origin="inferred",
        label=WORDS[kind],
        question=step.request,
        choice=choice,
        alternatives=None if options is None else _others(options, choice),
        agent=step.agent,
        timestamp=moment(step.end or step.start if failure else step.start),
        outcome=outcome,
        error=step.error if failure else None,
        confidence="medium",
        tags=_TAGS[kind],
        step=step.id,
        file=step.file,
        line=step.line,
        raw=step.raw,
    )


@lru_cache(maxsize=1024)
def _others(options: tuple[str, ...], choice: str) -> tuple[Alternative, ...]:
    return tuple(Alternative(option) for option in options if option != choice)


def _explicit(trace: Trace, stated: Declaration, number: int) -> Node:
    step = trace.steps.get(stated.step or "")
    return Node(
        id=f"{trace.id}:{stated.step or ''}:explicit{f'-{number}' if number > 1 else ''}",
        type="explicit",
        label=WORDS["explicit"],
        question=step.request if step else trace.request,
        choice=stated.choice,
        alternatives=None if stated.alternatives is None else _others(stated.alternatives, stated.choice),
        agent=step.agent if step else trace.agent,
        timestamp=moment(stated.time),
        rationale=stated.rationale,
        outcome=stated.outcome,
        confidence="high" if stated.confidence is None else stated.confidence,
        tags=("explicit",),
        step=stated.step,
        file=stated.file,
        line=stated.line,
        raw=stated.raw,
    )


def _edges(trace: Trace, at: dict[str, list[Node]]) -> list[Edge]:
    """The first edge into each decision is the one on its path from the root."""
    edges: dict[tuple[str, str], Edge] = {}
    for source, target, kind in leading_to(trace, at):
        decisions = at[target]
        if source == START:
            start = ROOT
        else:
            before = at[source]
            # What a step contains began before the step could fail.
            start = before[-2 if kind == CONTAINS and before[-1].type == "failure" and before[1:] else -1].id
        edges[start, decisions[0].id] = Edge(start, decisions[0].id, kind)
        for index in range(1, len(decisions)):
            ends = decisions[index - 1].id, decisions[index].id
            edges[ends] = Edge(*ends, SAME_STEP)
    for link in trace.links:
        if link.source in at and link.target in at and link.source != link.target:
            ends = at[link.source][-1].id, at[link.target][0].id
            on_path = ends in edges or trace.ordered_by_links or link.type in (BRANCHED, RETRIED)
            if link.type != "sequence" or ends not in edges:
                edges[ends] = Edge(*ends, FOLLOWED if link.type == "sequence" else link.type, on_path)
    return list(edges.values())


def path_to(graph: Graph, node: str) -> list[Node]:
    """The decisions from the root to this one, which comes last."""
    path = []
    while node != ROOT:
        path.append(graph.nodes[node])
        node = graph.incoming[node][0].source if graph.incoming[node] else ROOT
    return path[::-1]


def next_after(graph: Graph, node: Node) -> list[Node]:
    """The decisions of the steps that directly followed this one's, a retry of it included."""
    following: dict[str, Node] = {}
    same_step = [node]
    for each in same_step:
        for edge in graph.outgoing[each.id]:
            if edge.type == SAME_STEP:
                same_step.append(graph.nodes[edge.target])
            elif edge.explains and (edge.type != CONTAINS or node.type != "failure"):
                following[edge.target] = graph.nodes[edge.target]
    return sorted(following.values(), key=lambda each: graph.position[each.id])


def step_of(graph: Graph, node: Node) -> Step | None:
    return graph.trace.steps.get(node.step) if graph.trace and node.step else None


def tries_of(graph: Graph, node: Node) -> int | None:
    retry = (
        _retry_into(graph.trace, node.step) if graph.trace and node.step and node.type == "retry" else None
    )
    return retry.tries if retry else None


def decision_named(case: Case, name: str, graph: str | None) -> str:
    """A step's own id names the last decision at that step. Any other name stays as it is."""
    graphs = case.select(graph)
    holders = [each for each in graphs if each.trace and name in each.trace.steps]
    if not holders or any(name in each.nodes for each in graphs):
        return name
    if len(holders) > 1:
        names = listing(each.id for each in holders)
        raise ArgumentError(f"The step {name!r} is in several graphs. Name one (--graph) of: {names}.")
    if found := [node.id for node in holders[0].decisions if node.step == name]:
        return found[-1]
    raise ArgumentError(f"The step {name!r} holds no decision. The decisions command lists those that do.")


@dataclass(slots=True)
class ExtractedDecision:
    """One decision of a trace, with what was captured about it. None means "not recorded"."""

    id: str
    graph: str
    step: str | None
    type: str
    origin: Basis
    question: str | None
    choice: str | None
    alternatives: list[str] | None
    agent: str | None
    """Who decided. For a delegation, the parent agent."""
    timestamp: datetime | None
    confidence: float | str | None
    tags: tuple[str, ...]
    rationale: str | None
    arguments: str | None
    duration_ms: float | None
    outcome: str | None
    """For a retry, how the last try ended."""
    retry_count: int | None
    error: str | None
    _holder: Graph = field(repr=False, compare=False)

    @property
    def path(self) -> list[str]:
        """The ids of the steps from the root to this decision's own."""
        return list(dict.fromkeys(node.step for node in path_to(self._holder, self.id) if node.step))


def extract_decisions(case: Case, graph: str | None = None) -> list[ExtractedDecision]:
    """Every decision in the case's traces, or in one of them. The list is never cut short."""
    return [_extracted(each, node) for each in case.select(graph) if each.trace for node in each.decisions]


def _extracted(graph: Graph, node: Node) -> ExtractedDecision:
    step = step_of(graph, node)
    return ExtractedDecision(
        node.id,
        graph.id,
        node.step,
        node.type or "",
        node.origin,
        node.question,
        node.choice,
        None if node.alternatives is None else [each.option for each in node.alternatives],
        node.agent,
        node.timestamp,
        node.confidence,
        node.tags,
        node.rationale,
        step.input if step else None,
        step.duration_ms if step else None,
        node.outcome,
        tries_of(graph, node),
        node.error,
        graph,
    )
