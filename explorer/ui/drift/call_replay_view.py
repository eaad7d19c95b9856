"""Sending a trace's model calls again, and showing which went another way."""

from collections import Counter

import streamlit as st

from explorer.drift.calls.verdicts import describe_choice
from explorer.drift.case_replay import ReplayReport, replay_case
from explorer.drift.graph_replay import DRIFT, NOT_RUN, REPLY, Outcome
from explorer.model import Case
from explorer.phrases import count, listing
from explorer.server.open_case import OpenCase
from explorer.times import describe_time
from explorer.traces.arguments import leaves
from explorer.traces.graph import TraceGraph
from explorer.ui import visit
from explorer.ui.canvas import marks
from explorer.ui.widgets import badge, charts, controls, jobs, markup, tag, value
from . import bench, call_setup, replay_view, runs

_ARGUMENTS_SHOWN = 30


def show(opened: OpenCase, graph: TraceGraph) -> None:
    case = opened.case
    places = bench.lay_out(case, (5, 4))
    settings = _controls(opened, graph, places)
    with places.said:
        report: ReplayReport | None = runs.result("replay", settings)
        outcomes = report.nodes if report else []
        changed = [each for each in outcomes if each.decision_agreed is False]
        if report:
            replay_view.verdict(report, len(changed))
    here = {each.node: each for each in outcomes if each.graph == graph.id}
    with places.bar:
        controls.graph_picker(case, remarks={each.graph: "drifted" for each in changed}, offer_all=False)
    with places.left:
        states = {node: marks.REPLAY[_state(each)] for node, each in here.items()}
        captions = {node: f"→ {each.shown}" for node, each in here.items() if each.decision_agreed is False}
        call_setup.draw("replay-canvas", case, graph, states, captions)
    with places.answer:
        if report is None:
            bench.headline(case)
            return markup.info(
                "Each model call is sent again with the context that was recorded. No tool is run, so a "
                "replay says that a step could have gone another way, and not what would have followed."
            )
        first = next((each for each in changed if each.graph == graph.id), None)
        if shown := here.get(call_setup.subject(case, graph) or "", first):
            _side_by_side(case, shown)
        else:
            markup.line("Click a tool call to see its record beside its replay.")
        markup.section("All calls that were replayed", basis=report.basis)
        charts.mark_counts("replay-counts", Counter(map(_state, outcomes)), marks.REPLAY)
    rows = (
        (
            o,
            (
                describe_choice(o.recorded, o.recorded_arguments),
                _replayed(o),
                o.category,
                o.basis,
                _kept(o),
                o.note,
            ),
        )
        for o in sorted(outcomes, key=lambda each: each.category not in DRIFT)
    )
    columns = "Recorded", "Replayed", "Category", "Basis", "Kept from", "Note"
    with places.left:
        return call_setup.rows_table("replayed-calls", case, graph, columns, rows)


def _controls(opened: OpenCase, graph: TraceGraph, places: bench.Bench) -> jobs.Given:
    with places.row:
        graphs, node = call_setup.scope_field(opened, graph)
        offset = replay_view.offset_field()
        buttons = st.container(horizontal=True, width="content")
    setup = call_setup.set_up(opened, graph, graphs, node, places)
    with buttons:
        pressed, offset = replay_view.seed_buttons(offset, disabled=not setup.plan.sent)
    with places.said:
        setup.announce(controls=bool(offset))
    settings = setup.settings(seed_offset=offset)
    if pressed:
        setup.start("replay", f"Replaying {count(len(setup.plan.sent), 'model call')}", replay_case, settings)
    return settings


def _state(outcome: Outcome) -> str:
    return "after_drift" if outcome.after_drift and outcome.decision_agreed else outcome.category


def _replayed(outcome: Outcome) -> str | None:
    ran = outcome.category not in NOT_RUN
    return describe_choice(outcome.replayed, outcome.replayed_arguments) if ran else outcome.shown


def _kept(outcome: Outcome) -> str | None:
    return describe_time(outcome.kept_at) if outcome.kept_at else None


def _side_by_side(case: Case, outcome: Outcome) -> None:
    def ablate_it() -> None:
        call_setup.select(case, outcome.graph, outcome.node)
        visit.update(view="ablate")

    mark = marks.REPLAY[_state(outcome)]
    markup.section(outcome.recorded or "A reply")
    markup.notice(
        "warning" if outcome.category in DRIFT else "info",
        tag("b", f"{mark.sign} {mark.word}. "),
        outcome.note,
    )
    if outcome.category in NOT_RUN:
        return
    was, now = (
        dict(leaves(given or {})) for given in (outcome.recorded_arguments, outcome.replayed_arguments)
    )
    paths = sorted(was | now, key=lambda path: was.get(path) == now.get(path))
    rows = [
        ("Tool", outcome.recorded or REPLY, outcome.shown),
        *((p, was.get(p), now.get(p)) for p in paths[:_ARGUMENTS_SHOWN]),
    ]
    markup.show(markup.beside(badge("recorded"), tag("span", "replay: ", badge(outcome.basis)), rows))
    facts = {
        "Not listed": len(paths) > _ARGUMENTS_SHOWN and count(len(paths) - _ARGUMENTS_SHOWN, "more argument"),
        "It said": outcome.replayed_text and value(outcome.replayed_text),
        "Seed sent": outcome.seed is not None and str(outcome.seed),
        "Kept from": _kept(outcome),
        "Not in the trace": outcome.not_recorded and listing(outcome.not_recorded, 12),
    }
    markup.show(markup.facts((name, fact) for name, fact in facts.items() if fact))
    if outcome.decision_agreed is False:
        with markup.buttons():
            st.button("How often?", on_click=lambda: visit.update(view="sweep"))
            st.button("What did it depend on?", on_click=ablate_it)
