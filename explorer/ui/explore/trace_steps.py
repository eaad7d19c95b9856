"""Every recorded step of a trace, plumbing included."""

import pandas as pd
import streamlit as st

from explorer.model import Case, Contents, Edge, Graph, Node, Ref, per_case
from explorer.model.lines import converted
from explorer.phrases import clip, count
from explorer.search.terms import Searchable
from explorer.traces.arguments import readable
from explorer.traces.calls.model_call import Conversation
from explorer.traces.graph import TraceGraph
from explorer.traces.shape import failures
from explorer.traces.steps import Step, moment
from explorer.ui import canvas, visit
from explorer.ui.canvas.marks import GREEN, GREY, ORANGE, PURPLE, RED, Mark
from explorer.ui.widgets import badge, inspector, markup, muted, tag, value
from explorer.ui.widgets.tables import table
from . import trace_facts

DECISION_MARKS = {
    "failure": Mark("✖", "failure", RED, "a step that failed", True),
    "retry": Mark("↻", "retry", ORANGE, "tried again"),
    "delegation": Mark("⇢", "delegation", PURPLE, "passed to another agent"),
    "branch": Mark("◇", "branch", GREY, "one way of several"),
    "explicit": Mark("✎", "stated", GREEN, "recorded by the agent itself"),
}
OTHER_ERROR = Mark("!", "error", ORANGE, "in transport, inside a tool or passed on: no failed decision")
DECIDING_STEP = Mark("●", "decision", PURPLE, "a decision was found here")
_DEEPEST_INDENT = 12


def show(case: Case, graph: TraceGraph, query: str) -> None:
    """The steps as a tree and as a table. The selected one stands in the URL."""
    if not (trace := graph.trace).steps:
        return markup.info("This trace records no steps.")
    drawn, marks, frame, texts = _prepared(case, graph)
    selected = trace.steps.get(visit.get("step") or "")
    canvas.draw(
        case,
        "steps",
        [drawn],
        Ref(graph.id, selected.id) if selected else None,
        lambda ref: visit.update(step=ref.node if ref else None),
        marks=marks.get,
    )
    found = frame[texts.matching(query)]
    markup.line(f"{len(found):,} of {count(len(frame), 'step')}, in the order in which they began.")
    picked = drawn.position[selected.id] if selected else None
    return table("steps", found, lambda row: visit.update(step=str(frame.at[row, "Id"])), picked)


def inspect(graph: TraceGraph) -> None:
    step = graph.trace.steps.get(visit.get("step") or "")
    if step is None:
        return markup.section("Pick a step", "Click a node, or a row of the table below the graph.")
    markup.show(
        tag("p", muted(step.kind, " "), badge("recorded")),
        tag("p", value(step.name), style="dx-answer"),
        tag(
            "p",
            value(step.status, "no status was recorded"),
            *((": ", value(step.error)) if step.error else ()),
        ),
        trace_facts.of_step(graph, step),
    )
    with markup.buttons():
        for number, node in enumerate(node for node in graph.decisions if node.step == step.id):
            if st.button(f"Open its {node.label}", key=f"decision-{number}"):
                visit.go("explore", graph=graph.id, node=node.id)
    return inspector.raw_record(_node(step))


def _node(step: Step) -> Node:
    return converted(step, Node, type=step.kind, is_decision=False, label=step.name, agent=None)


@per_case
def _prepared(case: Case, graph: TraceGraph) -> tuple[Graph, dict[Ref, Mark], pd.DataFrame, Searchable]:
    trace, steps = graph.trace, graph.trace.steps
    edges = [Edge(step.parent, step.id) for step in steps.values() if step.parent and step.parent in steps]
    edges += [Edge(link.source, link.target, link.type) for link in trace.links]
    decided: dict[str | None, list[str]] = {}
    for node in graph.decisions:
        decided.setdefault(node.step, []).append(node.label or "")
    failed = failures(trace)
    marks, rows = {}, []
    depth: dict[str | None, int] = {}
    for step in steps.values():
        if step.failed:
            marks[Ref(graph.id, step.id)] = DECISION_MARKS["failure"] if step.id in failed else OTHER_ERROR
        elif step.id in decided:
            marks[Ref(graph.id, step.id)] = DECIDING_STEP
        depth[step.id] = depth.get(step.parent, -1) + 1
        name = "· " * min(depth[step.id], _DEEPEST_INDENT) + clip(step.name, 120)
        decisions = ", ".join(decided.get(step.id, ())) or None
        rows.append((name, step.kind, decisions, step.status, moment(step.start), step.duration_ms, step.id))
    frame = pd.DataFrame(rows, columns=["Step", "Kind", "Decisions", "Status", "Began", "ms", "Id"])
    frame = frame.dropna(axis="columns", how="all")
    # A model step has the messages that are new in its call, so that each is found once.
    said: dict[str, list[str]] = {}
    reached: dict[Conversation, int] = {}
    for call in graph.flow.calls.calls.values() if not trace.is_transcript else ():
        start = reached.get(call.conversation, 0)
        end = max([call.shown, *(place + 1 for place in call.reply)])
        said[call.step] = [message.text for message in call.conversation.messages[start:end]]
        reached[call.conversation] = end
    fields = (
        (s.id, s.name, s.kind, s.status, s.error, s.arguments, s.output, *said.get(s.id, ()))
        for s in steps.values()
    )
    texts = ("\n".join(map(readable, filter(None, each))) for each in fields)
    drawn = Graph(graph.id, Contents({step.id: _node(step) for step in steps.values()}, tuple(edges)))
    return drawn, marks, frame, Searchable(texts, [moment(step.start) for step in steps.values()])
