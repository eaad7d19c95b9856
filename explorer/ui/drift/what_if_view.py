"""Forcing an answer or swapping a provider, and seeing what follows."""

import streamlit as st

from explorer.phrases import clip
from explorer.server.open_case import OpenCase
from explorer.ui import secrecy
from explorer.ui.widgets import fields, markup
from . import replay_view
from .bench import Bench
from .run_setup import Setup


def show(opened: OpenCase) -> None:
    bench = Bench(opened)
    selected = bench.subject
    forced: dict[str, str] = st.session_state.setdefault(f"set-forced-{opened.id}", {}).setdefault(
        bench.graph.id, {}
    )
    answers = bench.case.node(selected).call.answers if selected else ()

    def force(answer: str | None) -> None:
        if selected:
            forced.pop(selected.node, None)
            if answer is not None:
                forced[selected.node] = answer

    with bench.fields:
        st.selectbox(
            "Force the selected node to answer",
            answers,
            index=None,
            format_func=secrecy.shown,
            disabled=not answers,
            placeholder="Pick an answer" if answers else "Click a node first",
            width=460,
            **fields.showing("forced-answer", forced.get(selected.node) if selected else None, force),
        )
        run = st.button("See what follows", type="primary")
        st.button("Clear", on_click=forced.clear, disabled=not forced)
        chosen = ", ".join(f"{clip(node, 60)} = {clip(answer, 60)}" for node, answer in forced.items())
        markup.line(f"Forced: {chosen}" if forced else "Nothing is forced yet. The stored seeds are used.")
    setup = Setup(bench, "run", "Or swap a provider for another")
    differs = bool(forced or setup.options["stand_ins"])
    with bench.said.container():
        if run and not differs:
            markup.info("Force an answer or swap a provider first.")
    replay_view.run_and_show("what-if", bench, setup, run and differs, 0, dict(forced))
