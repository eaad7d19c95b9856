"""What a decision in a trace depended on, on its graph and in its conversation."""

import streamlit as st

from explorer.analysis.intervals import in_percent
from explorer.drift.ablation import estimate_ablation
from explorer.drift.display import ablation_summary, ablation_table, describe_effort
from explorer.drift.results import AblatedPart, Ablation
from explorer.model import Case, Edge, Graph, Ref, per_case
from explorer.server.open_case import OpenCase
from explorer.traces.calls.model_call import ModelCall
from explorer.traces.graph import TraceGraph
from explorer.ui import secrecy, visit
from explorer.ui.canvas import marks
from explorer.ui.canvas.drawings import VALUE
from explorer.ui.explore import trace_conversation
from explorer.ui.explore.trace_values import speaker_of, with_flow
from explorer.ui.widgets import badge, charts, fields, jobs, markup, tag
from explorer.ui.widgets.tables import table
from explorer.uses.drift import ablate
from . import kept_results
from .bench import Bench, frame_of
from .run_setup import Setup, seeds_field, stop_early_field, with_caveats

_CHARTED = 10


def show(opened: OpenCase, trace: TraceGraph) -> None:
    bench = Bench(opened, (2, 1))
    held: Ablation | None = jobs.finished("ablate", opened.version)
    if held and held.graph == trace.id:
        # To click a cause is to look at it, and not to ask about it instead.
        bench.still_about = {part.decision: held.node for part in held.parts if part.decision}
    call, result = _run(bench)
    parts = result.parts if result else []
    returned = {Ref(trace.id, part.decision): part for part in parts if part.decision}
    causes = tuple(ref.node for ref, part in returned.items() if part.cause and ref.node in trace.nodes)
    label = f"caused, {result.basis}" if result else ""
    left, middle = bench.left.columns(2)
    with left:
        bench.draw(
            "ablation-canvas",
            {ref: marks.ABLATION[part.state] for ref, part in returned.items()},
            {ref: f"without it: flips {part.flip_rate:.0%}" for ref, part in returned.items() if part.runs},
            drawn=_with_causes(bench.case, trace, causes, result.node if result else "", label),
        )
    if call is None:
        return
    with middle:
        remarks = {part.place: (_remark(part), bool(part.cause or part.changes_arguments)) for part in parts}
        trace_conversation.show(trace, visit.selected(bench.case), None, call, remarks)
    with bench.answer:
        if result is None:
            kept_results.latest(opened, "ablate")
            bench.headline()
            markup.info(
                "The call is asked again with one part of its context withheld at a time, and once with "
                "nothing withheld. A part is a cause only if its flip rate clears that control's."
            )
            return
        speakers = [speaker_of(call.conversation.messages[part.place]) for part in parts]
        names = [*speakers[:_CHARTED], "Nothing (the control)"]
        markup.section("With each part withheld, and 95% intervals", basis=result.basis)
        charted = [*parts[:_CHARTED], result.control]
        series = {"another choice": [(part.flip_rate, part.flip_interval) for part in charted]}
        if any(part.arguments_rate for part in charted):
            series["other arguments"] = [(part.arguments_rate, part.arguments_interval) for part in charted]
        charts.rates("ablation-rates", names, series)
        if len(parts) > _CHARTED:
            markup.line(f"The chart shows {_CHARTED} of {len(parts):,} parts. The table has them all.")
    table("ablated", frame_of({"Part": [*speakers, None]} | ablation_table(result)))


def _run(bench: Bench) -> tuple[ModelCall | None, Ablation | None]:
    """The call that is picked, and its ablation."""
    node = bench.subject.node if bench.subject else None

    def ask_about(decision: str) -> None:
        if decision in bench.still_about:
            del jobs.held()["ablate"]
            visit.update(result=None)
        bench.select(Ref(bench.graph.id, decision))

    with bench.fields:
        st.selectbox(
            "Decision",
            list(bench.labels),
            index=None,
            format_func=lambda name: secrecy.shown(bench.label(name)),
            width=360,
            placeholder="Pick one, or click it on the graph",
            **fields.showing("ablated-call", node, ask_about),
        )
        seeds = seeds_field(20, "set-ablation-seeds")
        stop_early = stop_early_field()
    setup = Setup(bench, "decision")
    pressed = bench.fields.button("Find what it depended on", type="primary", disabled=not setup.is_ready)
    with bench.said:
        estimate = estimate_ablation(setup.plan, seeds)
        result: Ablation | None = setup.result(
            "ablate", ablate, estimate, pressed, seeds=seeds, stop_early=stop_early
        )
        if result:
            about = f" {describe_effort(result).capitalize()}. "
            with with_caveats(result):
                markup.info(tag("b", ablation_summary(result)), about, badge(result.basis))
    return setup.plan.calls.planned[0].call if node else None, result


def _remark(part: AblatedPart) -> str:
    mark = marks.ABLATION[part.state]
    verdict = f"{mark.sign} {mark.word.capitalize()}."
    if part.flip_interval is None:
        return verdict
    return (
        f"{verdict} Without it, the choice flips in {part.flip_rate:.0%} ({in_percent(part.flip_interval)})."
    )


@per_case
def _with_causes(case: Case, graph: TraceGraph, causes: tuple[str, ...], node: str, label: str) -> Graph:
    """The one place where a trace's edge says "caused". The edges of values are left out."""
    order = [edge for edge in with_flow(case, graph).edges if edge.type != VALUE]
    caused = [
        Edge(cause, node, VALUE, explains=False, label=label) for cause in causes if node in graph.nodes
    ]
    return graph.holding(graph.nodes, (*order, *caused))
