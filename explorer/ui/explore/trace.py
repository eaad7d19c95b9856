"""How a trace is shown: its decisions, with the plumbing folded away until it is asked for."""

from collections import Counter
from collections.abc import Sequence

import msgspec
import streamlit as st

from explorer.analysis.ancestry import Explanation, explain
from explorer.evaluation.measures import labels_of
from explorer.evaluation.runs import score_of
from explorer.model import Finding, Ref
from explorer.phrases import clip, count
from explorer.traces.arguments import readable
from explorer.traces.decisions import WORDS
from explorer.traces.graph import TraceGraph, traces_among
from explorer.traces.sourced_values import describe_unsourced
from explorer.ui import canvas, visit
from explorer.ui.canvas.marks import RULE_BROKEN, Mark
from explorer.ui.runs.views import compare_button
from explorer.ui.widgets import badge, controls, decision_table, desk, markup, muted, tag, value
from explorer.ui.widgets.assessment import Assessment
from . import trace_conduct, trace_conversation, trace_expected, trace_facts, trace_steps, trace_values
from .trace_steps import DECISION_MARKS
from .trace_values import Chosen
from .view import View

_FAILURES_LISTED = 8


class TraceView(View[TraceGraph]):
    def explore(self, assessment: Assessment) -> None:
        case, graph, trace = self.case, self.graph, self.graph.trace
        selected = visit.selected(case)
        talked = graph.flow.calls.has_context
        places = desk.lay_out(case, (8, 3.6) if talked else (5, 3), _select_found, wide=True)
        with places.bar:
            view = controls.view_switch({"decisions": "Decisions", "steps": "All steps"})
            graphs = controls.graph_picker(case)
        with places.left:
            if view == "steps":
                trace_steps.show(case, graph, places.query)
                with places.panel:
                    return trace_steps.inspect(graph)
            picked = trace_values.chosen(graph, selected)
            drawn, said = st.columns([5, 4]) if talked else (st.container(), st.container())
            with drawn:
                self._draw(traces_among(graphs), selected, picked, assessment)
            if talked:
                with said:
                    steering = trace_conduct.selected_steering(case, graph, selected)
                    passage = trace_conduct.passage_of(steering) if steering else None
                    quotes = [str(finding.quote) for finding in assessment.judged_in(graph.id, selected)]
                    trace_conversation.show(graph, selected, picked, passage=passage, quotes=quotes)
            folded = len(trace.steps.keys() - {node.step for node in graph.decisions})
            markup.line(
                f"{folded:,} of {count(len(trace.steps), 'step')} hold no decision, and are folded away."
            )
            if case.decision_count and not places.query:
                decision_table.show(case, "")
        with places.panel:
            if selected is None and len(case.graphs) > 1 and (trace.task or trace.request):
                compare_button(assessment.runs, graph.id)
            return self.inspect(selected, assessment)

    def _draw(
        self,
        graphs: Sequence[TraceGraph],
        selected: Ref | None,
        picked: Chosen | None,
        assessment: Assessment,
    ) -> None:
        if not self.graph.decisions:
            markup.info(
                "This trace holds no decisions: no tool call, branch, retry, delegation or failure. "
                "“All steps” shows what it did record."
            )
        # Where no value can be followed, the path from the root is all there is to light.
        flow = any(
            each.status != "not_checked" for values in self.graph.flow.values.values() for each in values
        )
        node = self.graph.nodes[selected.node] if selected else None
        flow = flow and (node is None or node.type == "tool_choice" or picked is not None)
        lit = None
        steering = None if picked else trace_conduct.selected_steering(self.case, self.graph, selected)
        if steering:
            sources = list(filter(None, [self.graph.call_id(steering.source.step)]))
            lit, flow = Explanation(self.graph.id, steering.call.node, [], sources, [], None), True
        elif selected and flow:
            lit = trace_values.lit_by(self.graph, selected, picked)
        elif selected:
            lit = msgspec.structs.replace(explain(self.case, selected.node, selected.graph), where=[])
        drawn = trace_expected.with_missing(self.case, self.graph, trace_expected.ignored_tools())
        if any(each.decisions for each in graphs) or len(drawn.nodes) > 1:
            canvas.draw(
                self.case,
                "explore",
                graphs if graphs[1:] else [drawn],
                selected,
                lambda ref: trace_values.select(None if ref and trace_expected.is_missing(ref) else ref),
                ancestry=True,
                lit=lit,
                dim=False,
                flow=flow,
                marks=lambda ref: (
                    RULE_BROKEN if assessment.broken_rules(ref) else self._mark(ref, assessment)
                ),
            )

    def _mark(self, ref: Ref, assessment: Assessment) -> Mark | None:
        (graph,) = traces_among([self.case.graphs[ref.graph]])
        mismatch = trace_expected.mark_of(self.case, graph, ref)
        if (node := graph.nodes.get(ref.node)) is None:
            return mismatch
        if mark := trace_conduct.mark_of(graph, node.id, _on(node.id, assessment.conduct_in(graph))):
            return mark
        if node.type == "tool_choice" and any(each.is_finding for each in graph.values_of(node)):
            return trace_values.UNSOURCED_MARK
        return mismatch or DECISION_MARKS.get(node.type or "")

    def particulars(self, ref: Ref, assessment: Assessment) -> None:
        step = self.graph.step_of(self.graph.nodes[ref.node])
        if step and step.failed:
            markup.error(
                tag("b", "It failed. "),
                value(readable(step.error or step.output or "") or None, "No error was recorded."),
            )
        if call := self.graph.call_at(ref.node):
            for unsourced in (traced for traced in self.graph.values_of(call) if traced.is_finding):
                markup.warning(describe_unsourced(self.graph, call, unsourced), badge("inferred"))
            findings = _on(call.id, assessment.conduct_in(self.graph))
            trace_conduct.of_call(self.case, self.graph, self.graph.calls[call.id], findings)
            trace_values.arguments(self.graph, call, ref)
            trace_expected.describe(self.case, self.graph, call.id)

    def overview(self, assessment: Assessment) -> None:
        graph, trace = self.graph, self.graph.trace
        trace_conduct.of_run(graph, assessment.conduct_in(graph))
        for finding in assessment.judged_in(graph.id, None):
            markup.warning(finding.message, badge("judged"))
        self._what_went_wrong()
        kinds = Counter(node.type for node in graph.decisions)
        counts = [(word, f"{kinds[kind]:,}") for kind, word in WORDS.items() if kinds[kind]]
        hint = "Click one to see its path from the root, and the step it came from."
        ending, score = "not recorded", score_of(labels_of(graph), graph.trace.reward, visit.get("success"))
        if graph.tool_calls:
            ending = f"None is recorded. Its last call was {clip(graph.tool_calls[-1].choice or '', 60)}."
        trace_expected.describe(self.case, graph)
        markup.section(
            "The request",
            value(trace.request and readable(trace.request)),
            markup.title("The final answer"),
            value(graph.final_answer, ending),
            *((markup.title("Its score"), value(score)) if score else ()),
            markup.title("Decisions in this trace"),
            *([markup.facts(counts), tag("p", muted(hint))] if kinds else ["None."]),
            basis="recorded",
        )

    def _what_went_wrong(self) -> None:
        graph = self.graph
        unsourced = [
            (call, each) for call in graph.tool_calls for each in graph.values_of(call) if each.is_finding
        ]
        for number, (call, each) in enumerate(unsourced[:_FAILURES_LISTED]):
            markup.warning(describe_unsourced(graph, call, each), badge("inferred"))
            args = Ref(graph.id, call.id), each.argument
            st.button("Show the call", key=f"unsourced-{number}", on_click=trace_values.select, args=args)
        if len(unsourced) > _FAILURES_LISTED:
            markup.line(f"{len(unsourced) - _FAILURES_LISTED:,} more are among the Audit page's findings.")
        failures = [node for node in graph.decisions if node.type == "failure"]
        for number, node in enumerate(failures[:_FAILURES_LISTED]):
            with st.container(border=True, gap="xsmall"):
                markup.show(
                    tag("b", "✖ ", clip(node.choice or "", 80)),
                    tag("p", clip(readable(node.error or ""), 160)),
                )
                controls.selects(Ref(graph.id, node.id), "Light its path", f"failure-{number}")
        if len(failures) > _FAILURES_LISTED:
            markup.line(f"{count(len(failures) - _FAILURES_LISTED, 'more failure')}: search for “failure”.")

    def details(self, node_id: str) -> None:
        trace_facts.of_decision(self.graph, self.graph.nodes[node_id])

    def sequel(self, node_id: str) -> str | None:
        return trace_facts.what_came_next(self.graph, self.graph.nodes[node_id])


def _on(node: str, findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.node == node]


def _select_found(ref: Ref) -> None:
    visit.update(view=None)
    trace_values.select(ref)
