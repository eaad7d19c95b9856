"""The Explore page for a trace: its decisions, with the plumbing folded away until it is asked for."""

from collections import Counter
from functools import partial

import streamlit as st

from explorer.analysis.extraction import WORDS
from explorer.execution import Trace
from explorer.model import Case, Graph, Ref
from explorer.phrases import clip, count
from explorer.ui import canvas, controls, decision_table, inspector, markup, visit
from explorer.ui.audit_views import standing
from explorer.ui.audit_views.assessment import Assessment
from explorer.ui.markup import muted, tag
from explorer.ui.remembering import per_case
from explorer.ui.trace_views import signs, steps

_FAILURES_LISTED = 8


def show(case: Case, graph: Graph, trace: Trace, assessment: Assessment) -> None:
    selected = visit.selected(case)
    left, right = st.columns([5, 3])
    panel = right.container(border=True, key="inspector")
    with left:
        graphs = controls.graph_picker(case, remarks=_remarks(case))
        with st.container(horizontal=True, vertical_alignment="center"):
            view = controls.view_switch({"decisions": "Decisions", "steps": "All steps"})
            if view == "decisions":
                folded = len(trace.steps.keys() - {node.step for node in graph.decisions})
                markup.line(
                    f"{folded:,} of {count(len(trace.steps), 'step')} hold no decision, and are folded away."
                )
        if view == "steps":
            steps.show(graph, trace)
            with panel:
                return steps.inspect(graph, trace)
        if not graph.decisions:
            markup.notice(
                "info",
                "This trace holds no decisions: no tool call, branch, retry, delegation or failure. "
                "“All steps” shows what it did record.",
            )
        if any(each.decisions for each in graphs):
            marks = {
                Ref(each.id, node.id): signs.DECISIONS[node.type]
                for each in graphs
                for node in each.decisions
                if each.trace and node.type in signs.DECISIONS
            }
            canvas.draw("explore", graphs, selected, visit.select, ancestry=True, marks=marks)
        if case.decision_count:
            decision_table.show(case)
    with panel:
        return (
            inspector.inspect(case, selected, partial(standing.in_inspector, assessment))
            if selected
            else _overview(graph, trace)
        )


@per_case
def _remarks(case: Case) -> dict[str, str]:
    return {graph.id: _remark(graph) for graph in case.graphs.values() if graph.trace}


def _remark(graph: Graph) -> str:
    assert graph.trace
    failures = sum(node.type == "failure" for node in graph.decisions)
    parts = (
        count(len(graph.decisions), "decision"),
        failures and count(failures, "failure"),
        graph.trace.reward is not None and f"reward {graph.trace.reward:g}",
        clip(graph.trace.request or graph.trace.agent or "", 60),
    )
    return " · ".join(part for part in parts if part)


def _overview(graph: Graph, trace: Trace) -> None:
    kinds = Counter(node.type for node in graph.decisions)
    markup.show(
        markup.title("The request", "recorded"),
        markup.value(trace.request),
        markup.title("Decisions in this trace"),
        markup.facts((word, f"{kinds[kind]:,}") for kind, word in WORDS.items() if kinds[kind])
        if kinds
        else "None.",
        tag("p", muted("Click one to see its path from the root, and the step it came from."))
        if kinds
        else None,
    )
    failures = [node for node in graph.decisions if node.type == "failure"]
    for number, node in enumerate(failures[:_FAILURES_LISTED]):
        with st.container(border=True, gap="xsmall"):
            markup.show(tag("b", "✖ ", clip(node.choice or "", 80)), tag("p", clip(node.error or "", 160)))
            st.button(
                "Light its path",
                key=f"failure-{number}",
                on_click=visit.select,
                args=(Ref(graph.id, node.id),),
            )
    if len(failures) > _FAILURES_LISTED:
        markup.line(
            f"{count(len(failures) - _FAILURES_LISTED, 'more failure')}: find “failure” in the table."
        )
