"""Running a replay, and showing what drifted."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from explorer.analysis.ancestry import recorded_state
from explorer.drift.replay_report import ReplayReport, provider_names, replay_case
from explorer.drift.replaying import DRIFT, Outcome
from explorer.model import Case, Ref
from explorer.phrases import clip, count, listing
from explorer.ui import canvas, charts, controls, inspector, marks, markup, visit
from explorer.ui.markup import muted, tag
from explorer.ui.tables import node_table
from explorer.workspace.library import OpenCase

_STAND_INS_OFFERED = 20


def show(opened: OpenCase) -> None:
    case = opened.case
    names = provider_names(list(case.graphs.values()))
    if not names:
        markup.notice(
            "info",
            "This case cannot be replayed: no decision records its provider, "
            "its answer set and the fields it read. "
            "You can still compare it with a second recording.",
        )
        return
    with st.container():
        _controls(opened, list(names))
    case_id, report = st.session_state.get("replay", (None, None))
    show_report("replay-canvas", case, report if case_id == opened.id else None)


def _controls(opened: OpenCase, names: list[str]) -> None:
    providers = visit.providers()
    missing = [name for name in names if name not in providers]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        offset = st.number_input(
            "Seed offset",
            value=1,
            step=1,
            width=150,
            key="seed-offset",
            persist_state="session",
            help="Added to the seed of every sampled decision.",
        )
        moved = st.button("Replay with moved seeds", type="primary", icon=":material/casino:")
        stored = st.button("Replay with the stored seeds", icon=":material/replay:")
        one_graph = len(opened.case.graphs) > 1 and st.toggle("Only the graph shown")
    stand_ins = {}
    with st.expander("Providers and stand-ins", expanded=bool(missing)):
        for number, name in enumerate(sorted(names, key=lambda name: name in providers)[:_STAND_INS_OFFERED]):
            about, choice = st.columns([3, 2], vertical_alignment="center")
            with about:
                hint = (
                    f"is not registered. To call it, serve with: --provider {clip(name, 80)}=module:function"
                )
                markup.show(
                    tag("b", clip(name, 80)), " ", muted("is registered." if name in providers else hint)
                )
            stand_in = choice.selectbox(
                "Stand-in",
                [other for other in providers if other != name],
                index=None,
                placeholder="Pick a stand-in (the result is then simulated)",
                label_visibility="collapsed",
                key=f"stand-in-{opened.id}-{number}",
                persist_state="session",
            )
            if stand_in:
                stand_ins[name] = stand_in
        if len(names) > _STAND_INS_OFFERED:
            markup.line(
                f"{len(names) - _STAND_INS_OFFERED:,} more providers can be bound with `replay --stand-in`."
            )
    if moved or stored:
        graph = visit.current_graph(opened.case).id if one_graph else None
        used = provider_names(opened.case.select(graph))
        with st.empty():
            report = replay_case(
                opened.case,
                providers,
                graph=graph,
                seed_offset=offset if moved else 0,
                stand_ins={name: other for name, other in stand_ins.items() if name in used},
                progress=_progress_bar(),
            )
            st.empty()
        st.session_state["replay"] = opened.id, report


def _progress_bar() -> Callable[[int, int], None]:
    def advance(done: int, total: int) -> None:
        if done % max(1, total // 100) == 0:
            st.progress(done / total, f"Replayed {done:,} of {total:,} decisions")

    return advance


def show_report(key: str, case: Case, report: ReplayReport | None) -> None:
    """The graph marked by category, the figures, and the selected node's record beside its replay."""
    outcomes = {Ref(o.graph, o.node): o for o in report.nodes} if report else {}
    changed = {ref: f"{o.recorded} → {o.replayed}" for ref, o in outcomes.items() if o.recorded != o.replayed}
    selected = visit.selected(case)
    with st.container():
        if report:
            _verdict(report, len(changed))
    left, right = st.columns([5, 3])
    with left:
        drifted = {graph: "drifted" for graph, _ in changed}
        marked = {ref: marks.REPLAY[outcome.category] for ref, outcome in outcomes.items()}
        graphs = controls.graph_picker(case, remarks=drifted)
        canvas.draw(key, graphs, selected, visit.select, marks=marked, captions=changed)
    with right:
        if report is None:
            markup.notice("info", "This is the graph as recorded. Run a replay to ask the providers again.")
            return
        markup.show(markup.title("All replayed decisions", report.basis))
        charts.mark_counts(f"{key}-counts", report.categories, marks.REPLAY)
        if selected and selected in outcomes:
            _side_by_side(case, selected, outcomes[selected])
        else:
            markup.line("Click a replayed node to see its record beside its replay.")
    ordered = sorted(report.nodes, key=lambda outcome: outcome.category not in DRIFT)
    rows = [(o.graph, o.node, o.recorded, o.replayed, o.category, o.basis, o.note) for o in ordered]
    columns = ["Graph", "Node", "Recorded", "Replayed", "Category", "Basis", "Note"]
    node_table(f"{key}-table", pd.DataFrame(rows, columns=columns), selected)


def _verdict(report: ReplayReport, changed: int) -> None:
    agreement = report.decision_agreement
    markup.figures(
        (
            "none" if agreement is None else f"{agreement:.1%}",
            "re-executed" if agreement is None else "agreement",
        ),
        (f"{report.hash_changed:.1%}", "of hashes changed"),
        (f"{changed:,}", "answer changed" if changed == 1 else "answers changed"),
        (f"{report.seed_offset:+}", "seed offset") if report.seed_offset else ("stored", "seeds"),
        (markup.badge(report.basis), ""),
    )
    for stand_in in report.stand_ins:
        markup.notice(
            "warning",
            f"Simulated: {stand_in.provider} stood in for {stand_in.name}. "
            "With the recorded seeds and state it "
            f"reproduces {stand_in.reproduced:,} of {count(stand_in.records, 'record')}.",
        )
    if report.warnings:
        markup.notice("warning", "\n".join(report.warnings[:5]), listing(report.warnings[5:], 0))


def _side_by_side(case: Case, ref: Ref, outcome: Outcome) -> None:
    graph, node = case.graphs[ref.graph], case.node(ref)
    mark, record = marks.REPLAY[outcome.category], node.record
    markup.show(inspector.headline(graph, node))
    markup.notice(
        "warning" if outcome.category in DRIFT else "info",
        tag("b", f"{mark.sign} {mark.word}. "),
        outcome.note,
    )
    before = recorded_state(graph, node)
    rows = [
        ("Answer", outcome.recorded, outcome.replayed),
        ("Seed", record and record.provider_seed, outcome.seed),
        ("State hash", record and record.state_hash, outcome.state_hash),
        *((f"Read: {clip(field, 60)}", before.get(field), now) for field, now in outcome.state.items()),
    ]
    markup.show(
        markup.beside(markup.badge("recorded"), tag("span", "replay: ", markup.badge(outcome.basis)), rows)
    )
