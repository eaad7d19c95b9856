"""How fragile is a decision, and which step makes it so?"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from explorer.analysis.intervals import Interval, in_percent
from explorer.drift.calls.plan import graphs_with
from explorer.drift.case_sweep import Sweep, sweep, sweep_calls
from explorer.drift.graph_sweep import NodeSweep
from explorer.drift.stand_ins import Binding
from explorer.limits import LIMITS
from explorer.model import Case, Graph, Ref, per_case
from explorer.phrases import clip, count, short_digest
from explorer.server.open_case import OpenCase
from explorer.server.settings import current_settings
from explorer.ui import canvas, visit
from explorer.ui.canvas import marks
from explorer.ui.widgets import badge, charts, controls, jobs, markup, tag
from explorer.ui.widgets.tables import node_table, table
from . import bench, provider_choice, runs

_CHARTED = 30


def show(opened: OpenCase) -> None:
    case = opened.case
    provider_choice.require_replayable(case)
    places = bench.lay_out(case, (5, 4))
    settings = _controls(opened, places)
    graph, selected = visit.current_graph(case), visit.selected(case)
    with places.said:
        result: Sweep | None = runs.result("sweep", settings)
        if result:
            statement(result, graph.id)
    swept = {Ref(node.graph, node.node): node for node in result.nodes} if result else {}
    here = [node for node in swept.values() if node.graph == graph.id]
    with places.bar:
        graphs = controls.graph_picker(case)
    with places.left:
        canvas.draw(
            case,
            "sweep-canvas",
            graphs,
            selected,
            visit.select,
            marks={ref: marks.SWEEP[node.state] for ref, node in swept.items()}.get,
            captions={ref: _caption(node) for ref, node in swept.items() if node.flip_rate is not None},
        )
        if result:
            _details(result, here, selected)
    with places.answer:
        bench.headline(case)
        if result is None:
            markup.info(
                "A sweep replays the graph with many seeds. A node's flip rate is how often its answer "
                "changes. Its blame is how often the outcome changes when only that node's seed moves."
            )
        elif here:
            if selected and selected in swept:
                _spread(swept[selected], result)
            _ranking(result, here)


def _controls(opened: OpenCase, places: bench.Bench) -> jobs.Given:
    case, row = opened.case, places.row
    kept: dict[str, Any] = {"persist_state": "session"}
    most_seeds = (current_settings().demo or LIMITS).seeds
    seeds = row.number_input("Seeds", 1, most_seeds, 50, 10, width=190, key="set-seeds", **kept)
    place = row.container(width=300)
    everything = len(case.graphs) > 1 and row.toggle(
        f"All {len(case.graphs):,} graphs", key=f"set-sweep-all-{opened.id}", **kept
    )
    records = graphs_with(case, calls=False)
    graphs = records.select(None if everything else visit.current_graph(case).id)
    nodes, likely = _outcomes(case, tuple(graphs))
    outcome = place.selectbox(
        "Outcome",
        nodes,
        likely,
        help="The node whose changes are blamed on the sampled nodes.",
        key=f"set-outcome-{short_digest((opened.id, sorted(nodes)))}",
        **kept,
    )
    with places.setup:
        answering = provider_choice.pick(opened, graphs)
    most = sweep_calls(graphs, Binding(graphs, *answering), seeds, outcome)
    run = row.button("Run the sweep", type="primary", icon=":material/casino:")
    with row:
        markup.line(f"At most {count(most, 'provider call')}.")
    settings = provider_choice.given(opened, graphs, answering, seeds=seeds, outcome=outcome)
    if run:
        doing = f"Sweeping, with at most {most:,} provider calls"
        provider_choice.start("sweep", opened, doing, partial(sweep, records), settings)
    return settings


@per_case
def _outcomes(case: Case, graphs: tuple[Graph, ...]) -> tuple[list[str], int | None]:
    """The decisions on offer, and the one with the most behind it, which is usually the verdict."""
    behind = {node.id: len(graph.incoming[node.id]) for graph in graphs for node in graph.decisions}
    nodes = list(behind)[-LIMITS.rows_shown :]
    return nodes, max(reversed(range(len(nodes))), key=lambda place: behind[nodes[place]], default=None)


def _caption(node: NodeSweep) -> str:
    if node.state == "held":
        return "input held fixed"
    return f"flips {node.flip_rate:.0%}" + ("" if node.blame is None else f" · blame {node.blame:.0%}")


def statement(result: Sweep, graph: str) -> None:
    summary = next((each.summary for each in result.graphs if each.graph == graph), None)
    about = f" {result.extent(graph)}, {count(result.provider_calls, 'provider call')}. "
    if result.not_run:
        markup.warning(tag("b", result.not_run[0]), " ", " ".join(result.not_run[1:]))
    if summary:
        markup.info(tag("b", f"{summary}."), about, badge(result.basis))
    else:
        markup.info("This graph was not part of the last sweep.")
    if result.stopped:
        markup.warning(f"Stopped early. The figures rest on {result.extent()}.")
    provider_choice.caveats(result.stand_ins, [w for w in result.warnings if w not in result.not_run])


def _ranking(result: Sweep, nodes: Sequence[NodeSweep]) -> None:
    ranked = sorted(
        (n for n in nodes if n.flip_rate is not None), key=lambda n: (-(n.blame or 0), -(n.flip_rate or 0))
    )
    if ranked:
        markup.section("Flip rate and blame, with 95% intervals", basis=result.basis)
        series = {"flip rate": [(n.flip_rate, n.flip_interval) for n in ranked[:_CHARTED]]}
        if result.outcome:
            series[f"blame for {result.outcome}"] = [(n.blame, n.blame_interval) for n in ranked[:_CHARTED]]
        charts.rates("sweep-rates", [node.node for node in ranked[:_CHARTED]], series)
    if len(ranked) > _CHARTED:
        markup.line(f"The charts show {_CHARTED} of {len(ranked):,} nodes. The table has them all.")


def _spread(node: NodeSweep, result: Sweep) -> None:
    if node.note:
        markup.warning(node.note)
    if node.spread:
        markup.section("Its answers over the seeds", basis=result.basis)
        charts.answer_shares("sweep-spread", {"replays": node.spread})


def _percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 1)


def rate_cells(share: float | None, interval: Interval | None) -> tuple[float | None, str | None]:
    return _percent(share), in_percent(interval) if interval else None


def _answers(node: NodeSweep) -> str:
    return ", ".join(f"{clip(answer, 40)} ×{times}" for answer, times in node.spread.most_common())


def _details(result: Sweep, here: Sequence[NodeSweep], selected: Ref | None) -> None:
    if shown := [node for node in here if node.flip_rate is not None][:_CHARTED]:
        markup.section("Which seeds change which node", basis=result.basis)
        charts.flips_by_seed("sweep-heat", {node.node: (node.recorded, node.answers) for node in shown})
    if len(result.graphs) > 1:
        markup.section("The most fragile graphs", basis=result.basis)
        rows = [(each.graph, _percent(each.fragility), each.summary) for each in result.graphs]
        frame = pd.DataFrame(rows, columns=["Graph", "Changes, % of runs", "In words"])
        picked = next(
            (row for row, each in enumerate(result.graphs) if each.graph == visit.get("graph")), None
        )
        table(
            "fragile",
            frame,
            lambda row: visit.update(graph=result.graphs[row].graph, node=None),
            picked,
            rows=6,
        )
    columns = ["Graph", "Node", "Recorded", "Flip rate, %", "Flip, 95%", "Blame, %", "Blame, 95%", "Answers"]
    nodes = [
        (
            n.graph,
            n.node,
            n.recorded,
            *rate_cells(*n.rates[0]),
            *rate_cells(*n.rates[1]),
            n.note or _answers(n),
        )
        for n in result.nodes
    ]
    node_table("swept", pd.DataFrame(nodes, columns=columns), selected)
