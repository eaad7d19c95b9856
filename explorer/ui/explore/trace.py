"""How a trace is shown: its decisions, with the plumbing folded away until it is asked for."""

from collections import Counter

import streamlit as st

from explorer.model import Case, Ref, per_case
from explorer.phrases import clip, count
from explorer.traces.decisions import WORDS
from explorer.traces.graph import TraceGraph, traces_among
from explorer.ui import canvas, visit
from explorer.ui.canvas.marks import Mark
from explorer.ui.widgets import controls, decision_table, markup, muted, tag, value
from explorer.ui.widgets.assessment import Assessment
from . import trace_facts, trace_steps
from .trace_steps import DECISION_MARKS
from .view import View

_FAILURES_LISTED = 8


class TraceView(View[TraceGraph]):
    has_trials = True

    def explore(self, assessment: Assessment) -> None:
        case, graph, trace = self.case, self.graph, self.graph.trace
        selected = visit.selected(case)
        left, right = st.columns([5, 3])
        panel = right.container(border=True, key="inspector")
        with left:
            graphs = controls.graph_picker(case, remarks=_remarks(case))
            with markup.row():
                view = controls.view_switch({"decisions": "Decisions", "steps": "All steps"})
                if view == "decisions":
                    folded = len(trace.steps.keys() - {node.step for node in graph.decisions})
                    markup.line(
                        f"{folded:,} of {count(len(trace.steps), 'step')} hold no decision, ",
                        "and are folded away.",
                    )
            if view == "steps":
                trace_steps.show(case, graph)
                with panel:
                    return trace_steps.inspect(graph)
            if not graph.decisions:
                markup.info(
                    "This trace holds no decisions: no tool call, branch, retry, delegation or failure. "
                    "“All steps” shows what it did record."
                )
            if any(each.decisions for each in graphs):
                canvas.draw(case, "explore", graphs, selected, visit.select, ancestry=True, marks=self._mark)
            if case.decision_count:
                decision_table.show(case)
        with panel:
            return self.inspect(selected, assessment)

    def _mark(self, ref: Ref) -> Mark | None:
        return DECISION_MARKS.get(self.case.node(ref).type or "")

    def overview(self) -> None:
        graph, trace = self.graph, self.graph.trace
        kinds = Counter(node.type for node in graph.decisions)
        markup.section(
            "The request",
            value(trace.request),
            markup.title("Decisions in this trace"),
            markup.facts((word, f"{kinds[kind]:,}") for kind, word in WORDS.items() if kinds[kind])
            if kinds
            else "None.",
            tag("p", muted("Click one to see its path from the root, and the step it came from."))
            if kinds
            else None,
            basis="recorded",
        )
        failures = [node for node in graph.decisions if node.type == "failure"]
        for number, node in enumerate(failures[:_FAILURES_LISTED]):
            with st.container(border=True, gap="xsmall"):
                markup.show(
                    tag("b", "✖ ", clip(node.choice or "", 80)), tag("p", clip(node.error or "", 160))
                )
                controls.selects(Ref(graph.id, node.id), "Light its path", f"failure-{number}")
        if len(failures) > _FAILURES_LISTED:
            markup.line(
                f"{count(len(failures) - _FAILURES_LISTED, 'more failure')}: find “failure” in the table."
            )

    def details(self, node_id: str) -> None:
        trace_facts.of_decision(self.graph, self.graph.nodes[node_id])

    def sequel(self, node_id: str) -> str | None:
        return trace_facts.what_came_next(self.graph, self.graph.nodes[node_id])


@per_case
def _remarks(case: Case) -> dict[str, str]:
    return {graph.id: _remark(graph) for graph in traces_among(case.graphs.values())}


def _remark(graph: TraceGraph) -> str:
    failures = sum(node.type == "failure" for node in graph.decisions)
    parts = (
        count(len(graph.decisions), "decision"),
        failures and count(failures, "failure"),
        graph.trace.reward is not None and f"reward {graph.trace.reward:g}",
        clip(graph.trace.request or graph.trace.agent or "", 60),
    )
    return " · ".join(part for part in parts if part)
