"""How fragile is a decision, and which step makes it so?"""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from explorer.drift.display import describe_effort, sweep_table
from explorer.drift.results import NodeSweep, Sweep
from explorer.drift.sweep import estimate_sweep
from explorer.limits import LIMITS
from explorer.model import Case, Graph, per_case
from explorer.phrases import count, short_digest
from explorer.server.open_case import OpenCase
from explorer.ui import secrecy, visit
from explorer.ui.canvas import marks
from explorer.ui.widgets import badge, charts, markup, tag
from explorer.ui.widgets.tables import table
from explorer.uses.drift import sweep
from . import kept_results
from .bench import Bench, percent
from .run_setup import Setup, scope_field, seeds_field, stop_early_field, with_caveats

_CHARTED = 20
_OF_RECORDS = (
    "A sweep replays the graph with many seeds. A node's flip rate is how often its answer "
    "changes. Its blame is how often the outcome changes when only that node's seed moves."
)
_OF_CALLS = (
    "A sweep sends each model call again with many seeds. Its flip rate is how often the model "
    "makes another choice. That tells chance from change, as one replay cannot."
)


def show(opened: OpenCase) -> None:
    bench = Bench(opened)
    result = _run(bench)
    rows = result.nodes if result else []
    with bench.left:
        captions = {row.ref: _caption(row) for row in rows if row.flip_rate is not None}
        bench.draw("sweep-canvas", {row.ref: marks.SWEEP[row.state] for row in rows}, captions)
    if result is None:
        with bench.answer:
            kept_results.latest(opened, "sweep")
            bench.headline()
            markup.info(_OF_CALLS if bench.trace else _OF_RECORDS)
        return
    rated = [row for row in rows if row.graph == bench.graph.id and row.flip_rate is not None]
    ranked = sorted(rated, key=_fragility)
    with bench.answer:
        subject = bench.subject
        shown = (row for row in rows if row.ref == subject) if subject else iter(ranked)
        if row := next(shown, None):
            _spread(bench, row, result)
        _ranking(bench, ranked, result)
    with bench.left:
        _details(bench, rated[:_CHARTED], result)


def _run(bench: Bench) -> Sweep | None:
    with bench.fields:
        scope = scope_field(bench, "sweep")
        seeds = seeds_field(20, "set-call-seeds") if bench.trace else seeds_field(50, "set-seeds")
        stop_early = stop_early_field()
    setup = Setup(bench, scope)
    with bench.fields:
        outcome = None if bench.trace else _outcome_field(bench.opened, setup.plan.graphs)
        pressed = st.button(
            "Run the sweep", type="primary", icon=":material/casino:", disabled=not setup.is_ready
        )
    with bench.said:
        estimate = estimate_sweep(setup.plan, seeds, outcome)
        result: Sweep | None = setup.result(
            "sweep", sweep, estimate, pressed, seeds=seeds, outcome=outcome, stop_early=stop_early
        )
        if result:
            with with_caveats(result):
                _verdict(result, bench.graph.id)
    return result


def _outcome_field(opened: OpenCase, graphs: Sequence[Graph]) -> str | None:
    nodes, likely = _outcomes(opened.case, tuple(graphs))
    return st.selectbox(
        "Outcome",
        nodes,
        likely,
        secrecy.shown,
        width=300,
        help="The node whose changes are blamed on the sampled nodes.",
        key=f"set-outcome-{short_digest((opened.id, sorted(nodes)))}",
        persist_state="session",
    )


@per_case
def _outcomes(case: Case, graphs: tuple[Graph, ...]) -> tuple[list[str], int | None]:
    """The decisions on offer, and the one with the most behind it, which is usually the verdict."""
    behind = {node.id: len(graph.incoming[node.id]) for graph in graphs for node in graph.decisions}
    nodes = list(behind)[-LIMITS.rows_shown :]
    return nodes, max(reversed(range(len(nodes))), key=lambda place: behind[nodes[place]], default=None)


def _fragility(row: NodeSweep) -> tuple[float, ...]:
    return -(row.blame or 0), -(row.flip_rate or 0), -(row.arguments_rate or 0)


def _caption(row: NodeSweep) -> str:
    if row.state == "held":
        return "input held fixed"
    caption = f"flips {row.flip_rate:.0%}"
    if row.blame is not None:
        return f"{caption} · blame {row.blame:.0%}"
    return f"{caption} · arguments {row.arguments_rate:.0%}" if row.arguments_rate else caption


def _verdict(result: Sweep, graph: str) -> None:
    if summary := next((ranked.summary for ranked in result.graphs if ranked.graph == graph), None):
        about = f" {describe_effort(result, graph)}. "
        markup.info(tag("b", f"{summary}."), about, badge(result.basis))
    else:
        markup.info("This graph was not part of the last sweep.")
    if result.stopped:
        markup.warning(f"Stopped early. The figures rest on {result.extent()}.")


def _spread(bench: Bench, row: NodeSweep, result: Sweep) -> None:
    bench.headline(row.ref)
    if row.note:
        markup.warning(row.note)
    if row.spread:
        markup.section("Its answers over the seeds", basis=result.basis)
        charts.answer_shares("sweep-spread", {"replays": row.spread})
    if others := list(row.others.items()):
        facts = [(f"{share:.0%}", choice) for choice, share in others[:_CHARTED]]
        if rest := others[_CHARTED:]:
            facts.append((f"{sum(share for _, share in rest):.0%}", count(len(rest), "other thing")))
        markup.section("What it did instead", markup.facts(facts))


def _ranking(bench: Bench, ranked: Sequence[NodeSweep], result: Sweep) -> None:
    if charted := ranked[:_CHARTED]:
        markup.section("How often each goes another way, with 95% intervals", basis=result.basis)
        series = {"flip rate": [(row.flip_rate, row.flip_interval) for row in charted]}
        if result.outcome:
            series[f"blame for {result.outcome}"] = [(row.blame, row.blame_interval) for row in charted]
        elif any(row.arguments_rate for row in charted):
            series["other arguments"] = [(row.arguments_rate, row.arguments_interval) for row in charted]
        charts.rates("sweep-rates", [bench.label(row.node) for row in charted], series)
    if len(ranked) > _CHARTED:
        markup.line(f"The charts show {_CHARTED} of {len(ranked):,} decisions. The table has them all.")


def _details(bench: Bench, charted: Sequence[NodeSweep], result: Sweep) -> None:
    if charted:
        markup.section("Which seeds change which decision", basis=result.basis)
        answers = {bench.label(row.node): (row.recorded_name, row.answers) for row in charted}
        charts.flips_by_seed("sweep-heat", answers)
    if len(result.graphs) > 1:
        markup.section("The most fragile graphs", basis=result.basis)
        ids = [graph.graph for graph in result.graphs]
        rows = [(bench.name_of(g.graph), percent(g.fragility), str(g.summary)) for g in result.graphs]
        frame = pd.DataFrame(rows, columns=["Graph", "Changes, % of runs", "In words"])
        picked = ids.index(bench.graph.id) if bench.graph.id in ids and visit.get("graph") else None
        table("fragile", frame, lambda row: visit.update(graph=ids[row], node=None), picked, rows=6)
    bench.table("swept", sweep_table(sorted(result.nodes, key=_fragility)))
