"""Forcing an answer or swapping a provider, and seeing what follows."""

from functools import partial

import streamlit as st

from explorer.drift.case_replay import replay_calls, replay_case
from explorer.drift.stand_ins import Binding
from explorer.phrases import clip
from explorer.server.open_case import OpenCase
from explorer.ui import visit
from explorer.ui.widgets import markup
from . import bench, provider_choice, replay_view


def show(opened: OpenCase) -> None:
    case = opened.case
    provider_choice.require_replayable(case)
    graph, selected = visit.current_graph(case), visit.selected(case)
    forced: dict[str, str] = st.session_state.setdefault(f"set-forced-{opened.id}", {}).setdefault(
        graph.id, {}
    )
    answers = case.node(selected).call.answers if selected else ()

    def force() -> None:
        if selected:
            forced.pop(selected.node, None)
            if st.session_state["forced-answer"] is not None:
                forced[selected.node] = st.session_state["forced-answer"]

    places = bench.lay_out(case)
    with places.row:
        st.session_state["forced-answer"] = forced.get(selected.node) if selected else None
        st.selectbox(
            "Force the selected node to answer",
            answers,
            index=None,
            disabled=not answers,
            placeholder="Pick an answer" if answers else "Click a node first",
            key="forced-answer",
            on_change=force,
            width=460,
        )
        run = st.button("See what follows", type="primary")
        st.button("Clear", on_click=forced.clear, disabled=not forced)
        chosen = ", ".join(f"{clip(node, 60)} = {clip(answer, 60)}" for node, answer in forced.items())
        markup.line(f"Forced: {chosen}" if forced else "Nothing is forced yet. The stored seeds are used.")
    with places.setup:
        answering = provider_choice.pick(opened, [graph], "Or swap a provider for another")
    settings = provider_choice.given(opened, [graph], answering, force=dict(forced))
    with places.said.container():
        if run and not (forced or answering.stand_ins):
            markup.info("Force an answer or swap a provider first.")
        elif run:
            most = replay_calls([graph], Binding([graph], *answering))[1]
            doing = f"Replaying, with at most {most:,} provider calls"
            provider_choice.start("what-if", opened, doing, partial(replay_case, case), settings)
    replay_view.show_report("what-if", case, settings, places)
