"""How often each of a trace's model calls goes another way, and which ways."""

import streamlit as st

from explorer.drift.calls.verdicts import describe_others
from explorer.drift.case_sweep import Sweep, sweep
from explorer.drift.graph_replay import REPLY
from explorer.drift.graph_sweep import NodeSweep
from explorer.phrases import clip, count
from explorer.server.open_case import OpenCase
from explorer.traces.graph import TraceGraph
from explorer.ui.canvas import marks
from explorer.ui.widgets import charts, controls, jobs, markup
from . import bench, call_setup, runs, sweep_view
from .sweep_view import rate_cells

_CHARTED = 10


def show(opened: OpenCase, graph: TraceGraph) -> None:
    case = opened.case
    places = bench.lay_out(case, (5, 4))
    settings = _controls(opened, graph, places)
    with places.said:
        result: Sweep | None = runs.result("sweep", settings)
        if result:
            sweep_view.statement(result, graph.id)
    here = {each.node: each for each in result.nodes if each.graph == graph.id} if result else {}
    rated = sorted((each for each in here.values() if each.flip_rate is not None), key=_fragility)
    with places.bar:
        controls.graph_picker(case, offer_all=False)
    with places.left:
        states = {node: marks.SWEEP[each.state] for node, each in here.items()}
        call_setup.draw("sweep-canvas", case, graph, states, {each.node: _caption(each) for each in rated})
    with places.answer:
        if result is None:
            bench.headline(case)
            return markup.info(
                "A sweep sends each model call again with many seeds. Its flip rate is how often the model "
                "makes another choice. That tells chance from change, as one replay cannot."
            )
        labels = call_setup.labels_in(case, graph)
        if shown := here.get(call_setup.subject(case, graph) or "", next(iter(rated), None)):
            _instead(labels.get(shown.node, shown.node), shown, result)
        if charted := rated[:_CHARTED]:
            markup.section("How often it goes another way, with 95% intervals", basis=result.basis)
            charts.flip_rates("sweep-rates", [labels.get(each.node, each.node) for each in charted], charted)
        if len(rated) > _CHARTED:
            markup.line(f"The chart shows {_CHARTED} of {len(rated):,} calls. The table has them all.")
    columns = "Recorded", "Flip rate, %", "Flip, 95%", "Other arguments, %", "Arguments, 95%", "Instead"
    rows = (
        (
            n,
            (
                n.recorded or REPLY,
                *rate_cells(*n.rates[0]),
                *rate_cells(n.arguments_rate or (0 if n.runs else None), n.arguments_interval or None),
                n.note or describe_others(n.others or {}),
            ),
        )
        for n in sorted(result.nodes, key=_fragility)
    )
    with places.left:
        return call_setup.rows_table("swept-calls", case, graph, columns, rows)


def _controls(opened: OpenCase, graph: TraceGraph, places: bench.Bench) -> jobs.Given:
    with places.row:
        graphs, node = call_setup.scope_field(opened, graph)
        seeds, button = call_setup.seeds_field(20, "set-call-seeds"), st.container(width="content")
    setup = call_setup.set_up(opened, graph, graphs, node, places)
    with places.said:
        setup.announce(seeds)
    settings = setup.settings(seeds=seeds)
    if button.button("Run the sweep", type="primary", icon=":material/casino:", disabled=not setup.plan.sent):
        setup.start("sweep", f"Sweeping, with {count(seeds * len(setup.plan.sent), 'call')}", sweep, settings)
    return settings


def _fragility(node: NodeSweep) -> tuple[float, float]:
    return -(node.flip_rate or 0), -(node.arguments_rate or 0)


def _caption(node: NodeSweep) -> str:
    return f"flips {node.flip_rate:.0%}" + (
        f" · arguments {node.arguments_rate:.0%}" if node.arguments_rate else ""
    )


def _instead(label: str, node: NodeSweep, result: Sweep) -> None:
    markup.section(f"Instead of {clip(label, 60)}", basis=result.basis)
    if node.note:
        markup.warning(node.note)
    if others := list((node.others or {}).items()):
        rows = [(f"{share:.0%}", choice) for choice, share in others[:_CHARTED]]
        if rest := others[_CHARTED:]:
            rows.append((f"{sum(share for _, share in rest):.0%}", count(len(rest), "other thing")))
        markup.show(markup.facts(rows))
    elif node.runs:
        markup.line(f"Nothing: it did the same in {count(node.runs, 'run')}.")
