"""What a decision in a trace depended on, on its graph and in its conversation."""

import pandas as pd
import streamlit as st

from explorer.analysis.intervals import in_percent
from explorer.drift.calls.ablation import AblatedPart, Ablation, ablate, parts_of_call
from explorer.drift.calls.verdicts import describe_others
from explorer.model import Case, Edge, Graph, per_case
from explorer.phrases import clip, count
from explorer.server.open_case import OpenCase
from explorer.traces.arguments import readable
from explorer.traces.graph import TraceGraph
from explorer.ui import visit
from explorer.ui.canvas import marks
from explorer.ui.canvas.drawings import VALUE
from explorer.ui.explore import trace_conversation
from explorer.ui.explore.trace_values import speaker_of, with_flow
from explorer.ui.widgets import badge, charts, controls, jobs, markup, tag
from explorer.ui.widgets.tables import table
from . import bench, call_setup, provider_choice, runs
from .sweep_view import rate_cells

_CHARTED = 10


def show(opened: OpenCase, graph: TraceGraph) -> None:
    case = opened.case
    places = bench.lay_out(case, (2, 1))
    setup, settings = _controls(opened, graph, places)
    with places.said:
        result: Ablation | None = runs.result("ablate", settings)
        if result:
            _statement(result)
    parts = result.parts if result else []
    returned = {part.decision: part for part in parts if part.decision}
    causes = tuple(node for node, part in returned.items() if part.cause and node in graph.nodes)
    with places.bar:
        controls.graph_picker(case, offer_all=False)
    left, middle = places.left.columns(2)
    with left:
        states = {node: marks.ABLATION[_state(part)] for node, part in returned.items()}
        captions = {
            node: f"without it: flips {part.flip_rate:.0%}" for node, part in returned.items() if part.runs
        }
        label = f"caused, {result.basis}" if result else ""
        call_setup.draw(
            "ablation-canvas",
            case,
            graph,
            states,
            captions,
            _with_causes(case, graph, causes, settings.options["node"], label),
        )
    call = next((each.call for each in setup.plan.calls), None)
    if call is None:
        return
    with middle:
        remarks = {part.place: (_remark(part), part.cause or part.changes_arguments) for part in parts}
        trace_conversation.show(graph, visit.selected(case), None, call, remarks)
    with places.answer:
        if result is None:
            bench.headline(case)
            markup.info(
                "The call is asked again with one part of its context withheld at a time, and once with "
                "nothing withheld. A part is a cause only if its flip rate clears that control's."
            )
            return
        speakers = [speaker_of(call.conversation.messages[part.place]) for part in parts]
        markup.section("With each part withheld, and 95% intervals", basis=result.basis)
        charts.flip_rates(
            "ablation-rates",
            [*speakers[:_CHARTED], "Nothing (the control)"],
            [*parts[:_CHARTED], result.control],
        )
        if len(parts) > _CHARTED:
            markup.line(f"The chart shows {_CHARTED} of {len(parts):,} parts. The table has them all.")
    rows = [
        (
            speaker,
            readable(part.text),
            *rate_cells(part.flip_rate, part.flip_interval),
            marks.ABLATION[_state(part)].word,
            describe_others(part.others),
        )
        for speaker, part in zip(speakers, parts, strict=True)
    ]
    table(
        "ablated",
        pd.DataFrame(
            rows, columns=["Withheld", "Its text", "Flip rate, %", "Flip, 95%", "Verdict", "Instead"]
        ),
    )


def _controls(
    opened: OpenCase, graph: TraceGraph, places: bench.Bench
) -> tuple[call_setup.Setup, jobs.Given]:
    case, labels = opened.case, call_setup.labels_in(opened.case, graph)
    node = chosen if (chosen := call_setup.subject(case, graph)) in labels else None
    with places.row:
        st.session_state["ablated-call"] = node
        st.selectbox(
            "Decision",
            list(labels),
            index=None,
            format_func=lambda each: clip(labels[each], 60),
            key="ablated-call",
            width=360,
            placeholder="Pick one, or click it on the graph",
            on_change=lambda: call_setup.select(case, graph.id, st.session_state["ablated-call"]),
        )
        seeds, button = call_setup.seeds_field(20, "set-ablation-seeds"), st.container(width="content")
    setup = call_setup.set_up(opened, graph, [graph] if node else [], node, places)
    times = seeds * (1 + sum(len(parts_of_call(each)) for each in setup.plan.sent))
    if node:
        with places.said:
            setup.announce(times)
    settings = setup.settings(seeds=seeds)
    if button.button("Find what it depended on", type="primary", disabled=not setup.plan.sent):
        setup.start("ablate", f"Withholding each part, with {count(times, 'call')}", ablate, settings)
    return setup, settings


def _statement(result: Ablation) -> None:
    if result.not_run:
        markup.warning(" ".join(result.not_run))
    about = f" {count(result.seeds, 'seed')}, {count(result.provider_calls, 'provider call')}. "
    markup.info(tag("b", result.summary), about, badge(result.basis))
    provider_choice.caveats((), result.warnings)


def _state(part: AblatedPart) -> str:
    return (
        "cause"
        if part.cause
        else "arguments"
        if part.changes_arguments
        else "cleared"
        if part.runs
        else "not_run"
    )


def _remark(part: AblatedPart) -> str:
    mark = marks.ABLATION[_state(part)]
    rate = (
        f" Without it, the choice flips in {part.flip_rate:.0%} ({in_percent(part.flip_interval)})."
        if part.flip_interval
        else ""
    )
    return f"{mark.sign} {mark.word.capitalize()}.{rate}"


@per_case
def _with_causes(case: Case, graph: TraceGraph, causes: tuple[str, ...], node: str, label: str) -> Graph:
    """The one place where a trace's edge says "caused". The edges of values are left out."""
    order = [edge for edge in with_flow(case, graph).edges if edge.type != VALUE]
    caused = [
        Edge(cause, node, VALUE, explains=False, label=label) for cause in causes if node in graph.nodes
    ]
    return graph.holding(graph.nodes, (*order, *caused))
