"""Running a replay, and showing what drifted."""

from collections import Counter
from functools import partial

import pandas as pd
import streamlit as st

from explorer.drift.calls.plan import graphs_with
from explorer.drift.case_replay import ReplayReport, replay_calls, replay_case
from explorer.drift.graph_replay import DRIFT, NOT_RUN, Outcome
from explorer.drift.replay_records import replay_as_records
from explorer.drift.stand_ins import Binding
from explorer.limits import LIMITS
from explorer.model import Case, Ref, values_read
from explorer.phrases import clip
from explorer.server.open_case import OpenCase
from explorer.ui import canvas, visit
from explorer.ui.canvas import marks
from explorer.ui.widgets import badge, charts, controls, jobs, markup, tag
from explorer.ui.widgets.tables import node_table
from explorer.workspace.results import ResultKind
from . import bench, provider_choice, runs


def show(opened: OpenCase) -> None:
    provider_choice.require_replayable(opened.case)
    places = bench.lay_out(opened.case)
    show_report("replay", opened.case, _controls(opened, places), places)


def offset_field() -> int:
    return st.number_input(
        "Seed offset",
        value=1,
        step=1,
        width=230,
        key="set-seed-offset",
        persist_state="session",
        help="Added to the seed of every sampled decision.",
    )


def seed_buttons(offset: int, disabled: bool = False) -> tuple[bool, int]:
    """Whether one was just pressed, and the offset of the latest."""
    moved = st.button("Replay with moved seeds", type="primary", icon=":material/casino:", disabled=disabled)
    stored = st.button("Replay with the stored seeds", icon=":material/replay:", disabled=disabled)
    if moved or stored:
        st.session_state["set-stored-seeds"] = stored
    return moved or stored, 0 if st.session_state.get("set-stored-seeds") else offset


def _controls(opened: OpenCase, places: bench.Bench) -> jobs.Given:
    case = opened.case
    with places.row:
        pressed, offset = seed_buttons(offset_field())
        one_graph = len(case.graphs) > 1 and st.toggle(
            "Only the graph shown",
            case.decision_count > LIMITS.nodes_drawn,
            key=f"set-one-graph-{opened.id}",
            persist_state="session",
        )
    graph = visit.current_graph(case).id if one_graph else None
    records = graphs_with(case, calls=False)
    graphs = records.select(graph)
    with places.setup:
        answering = provider_choice.pick(opened, graphs)
    usual, most = replay_calls(graphs, Binding(graphs, *answering))
    calls = f"about {usual:,} to {most:,} provider calls"
    with places.row:
        markup.line(f"Takes {calls}." if most else "No provider to call.")
    settings = provider_choice.given(opened, graphs, answering, seed_offset=offset)
    if pressed:
        provider_choice.start(
            "replay", opened, f"Replaying, with {calls}", partial(replay_case, records), settings
        )
    return settings


def show_report(kind: ResultKind, case: Case, settings: jobs.Given, places: bench.Bench) -> None:
    """The graph marked by category, the figures, and the selected node's record beside its replay."""
    key = f"{kind}-canvas"
    with places.said:
        report: ReplayReport | None = runs.result(kind, settings)
        outcomes = {Ref(o.graph, o.node): o for o in report.nodes} if report else {}
        changed = {
            ref: f"{o.recorded} → {o.replayed}" for ref, o in outcomes.items() if o.recorded != o.replayed
        }
        if report:
            verdict(report, len(changed))
    selected = visit.selected(case)
    with places.bar:
        graphs = controls.graph_picker(case, remarks={graph: "drifted" for graph, _ in changed})
    with places.left:
        marked = {ref: marks.REPLAY[_state(outcome)] for ref, outcome in outcomes.items()}
        canvas.draw(case, key, graphs, selected, visit.select, marks=marked.get, captions=changed)
    with places.answer:
        bench.headline(case)
        if report is None:
            markup.info("This is the graph as recorded. Nothing has been asked again yet.")
            return
        if selected and selected in outcomes:
            _side_by_side(case, selected, outcomes[selected])
        else:
            markup.line("Click a replayed node to see its record beside its replay.")
        markup.section("All replayed decisions", basis=report.basis)
        charts.mark_counts(f"{key}-counts", Counter(map(_state, report.nodes)), marks.REPLAY)
    with places.left:
        _table(key, case, report, settings)


def _table(key: str, case: Case, report: ReplayReport, settings: jobs.Given) -> None:
    ordered = sorted(report.nodes, key=lambda outcome: outcome.category not in DRIFT)
    rows = [(o.graph, o.node, o.recorded, o.shown, o.category, o.basis, o.note) for o in ordered]
    columns = ["Graph", "Node", "Recorded", "Replayed", "Category", "Basis", "Note"]
    node_table(f"{key}-table", pd.DataFrame(rows, columns=columns), visit.selected(case))
    registered = settings.options["providers"]
    markup.download(
        "Download this replay as records", lambda: replay_as_records(case, report, registered), "replay.jsonl"
    )


def _state(outcome: Outcome) -> str:
    return "held" if outcome.held_fixed and outcome.decision_agreed else outcome.category


def verdict(report: ReplayReport, changed: int) -> None:
    if report.not_run:
        markup.warning(tag("b", report.not_run[0]), " ", " ".join(report.not_run[1:]))
    total = len(report.nodes) + report.remaining
    figures: list[tuple[object, str]] = [(f"{report.asked:,} of {total:,}", "re-executed")]
    if (agreement := report.decision_agreement) is not None:
        figures += [
            (f"{agreement:.1%}", "agreement among those" if report.not_run else "agreement"),
            *[(f"{report.hash_changed:.1%}", "of hashes changed")] * report.has_hashes,
            (f"{changed:,}", "answer changed" if changed == 1 else "answers changed"),
        ]
    seeds = (f"{report.seed_offset:+}", "seed offset") if report.seed_offset else ("stored", "seeds")
    markup.figures(*figures, seeds, (badge(report.basis), ""))
    provider_choice.caveats(report.stand_ins, report.warnings)


def _side_by_side(case: Case, ref: Ref, outcome: Outcome) -> None:
    graph, node = case.graphs[ref.graph], case.node(ref)
    mark, call = marks.REPLAY[_state(outcome)], node.call
    markup.notice(
        "warning" if outcome.category in DRIFT else "info",
        tag("b", f"{mark.sign} {mark.word}. "),
        outcome.note,
    )
    if outcome.category in NOT_RUN:
        return
    before = values_read(graph, node)
    rows = [
        ("Answer", outcome.recorded, outcome.replayed),
        ("Seed", call.seed, outcome.seed),
        ("State hash", call.state_hash, outcome.state_hash),
        *((f"Read: {clip(field, 60)}", before.get(field), now) for field, now in outcome.state.items()),
    ]
    markup.show(markup.beside(badge("recorded"), tag("span", "replay: ", badge(outcome.basis)), rows))
