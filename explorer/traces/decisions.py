"""The decisions in a trace. `docs/traces.md` gives the rules in full.

| Shape                   | Decision      |
| a tool step             | `tool_choice` |
| a branch edge, a router | `branch`      |
| a retry edge            | `retry`       |
| a sub-agent, a hand-off | `delegation`  |
| a failed step           | `failure`     |
| a decision event        | `explicit`    |

One step can give several. An id is `graph:step:type`, so it is the same whenever the trace is read.
"""

from dataclasses import replace

from explorer.model import Contents, Edge
from .graph import ROOT, SAME_STEP, TraceGraph, TraceNode
from .shape import CONTAINS, FOLLOWED, START, failures, inferred_retries, leading_to
from .steps import BRANCHED, RETRIED, Declaration, Step, Trace, moment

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


def decision_graph(trace: Trace) -> TraceGraph:
    """The trace's decisions, each joined to the root by the path that led to it."""
    if not trace.records_retries and (retries := inferred_retries(trace)):
        trace = replace(trace, links=(*trace.links, *retries))
    failed = failures(trace)
    stated: dict[str | None, list[TraceNode]] = {}
    for each in trace.declarations:
        earlier = stated.setdefault(each.step, [])
        earlier.append(_explicit(trace, each, len(earlier) + 1))
    marked = {*failed, *stated, *trace.links_into}
    at: dict[str, list[TraceNode]] = {}
    for step in trace.steps.values():
        if step.id in marked or step.delegated or step.kind in ("tool", "router"):
            decisions = stated.get(step.id, []) + _inferred(trace, step, step.id in failed)
            if decisions:
                at[step.id] = decisions

    nodes = {ROOT: _root(trace)}
    nodes.update((node.id, node) for decisions in (*at.values(), stated.get(None, ())) for node in decisions)
    edges = _edges(trace, at) + [Edge(ROOT, node.id, "stated") for node in stated.get(None, ())]
    return TraceGraph(trace.id, Contents(nodes, tuple(edges)), trace.files[0], trace)


def _root(trace: Trace) -> TraceNode:
    first = next(iter(trace.steps.values()), None)
    return TraceNode(
        id=ROOT,
        type="start",
        is_decision=False,
        outside=True,
        label=trace.request or trace.agent or trace.id,
        timestamp=moment(first.start) if first else None,
        file=trace.files[0],
    )


def _inferred(trace: Trace, step: Step, failed: bool) -> list[TraceNode]:
    decisions = []
    if links := trace.links_into.get(step.id):
        if branches := [link for link in links if link.type == BRANCHED]:
            listed = [link.alternatives for link in branches if link.alternatives is not None]
            options = tuple(dict.fromkeys(option for each in listed for option in each)) if listed else None
            decisions.append(_decision(trace, step, "branch", step.name, options, step.status))
        if retry := trace.retry_into(step.id):
            decisions.append(_decision(trace, step, "retry", step.name, None, retry.outcome or step.status))
    if step.kind == "tool":
        outcome = ", ".join(filter(None, (step.approval, step.status))) or None
        decisions.append(_decision(trace, step, "tool_choice", step.name, step.offered, outcome))
    elif step.kind == "router":
        decisions.append(_decision(trace, step, "branch", step.output or "", None, None))
    elif step.delegated:
        options = step.offered if step.kind == "handoff" else None
        decisions.append(_decision(trace, step, "delegation", step.name, options, step.status))
    if failed:
        decisions.append(_decision(trace, step, "failure", step.name, None, step.status))
    return decisions


def _decision(
    trace: Trace, step: Step, kind: str, choice: str, options: tuple[str, ...] | None, outcome: str | None
) -> TraceNode:
    failure = kind == "failure"
    return TraceNode(
        id=f"{trace.id}:{step.id}:{kind}",
        type=kind,
        basis="inferred",
        label=WORDS[kind],
        question=step.request,
        choice=choice,
        offered=options,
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


def _explicit(trace: Trace, stated: Declaration, number: int) -> TraceNode:
    step = trace.steps.get(stated.step or "")
    return TraceNode(
        id=f"{trace.id}:{stated.step or ''}:explicit{f'-{number}' if number > 1 else ''}",
        type="explicit",
        label=WORDS["explicit"],
        question=step.request if step else trace.request,
        choice=stated.choice,
        offered=stated.alternatives,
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


def _edges(trace: Trace, at: dict[str, list[TraceNode]]) -> list[Edge]:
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
