"""The forms by which a reviewer judges, annotates, links, withdraws and names a moment."""

import hashlib
from datetime import UTC, datetime
from functools import partial
from itertools import islice

import streamlit as st

from explorer.analysis.time_travel import moment_typed
from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.model import Ref
from explorer.phrases import clip
from explorer.records.readers.amendments import LINK_TYPES
from explorer.review.entries import (
    Act,
    Judgement,
    LinkAcross,
    LinkAct,
    NamedSnapshot,
    Note,
    Ruling,
    TombstoneAct,
)
from explorer.review.overlay import standing
from explorer.server import visitor
from explorer.times import describe_time, format_time
from explorer.ui import secrecy, visit
from explorer.ui.widgets import drafts, markup, muted, tag
from explorer.ui.widgets.assessment import Assessment
from .review_entries import history
from .review_writer import last_saved, outcome, text_key, writer

_RULINGS: dict[Ruling, str] = {"accept": "check", "flag": "flag", "reject": "close"}


def form(assessment: Assessment, ref: Ref) -> None:
    """Judge, annotate, link or tombstone one node."""
    # A draft belongs to its writer and its node, so that it is saved under no other name and onto no other.
    subject = hashlib.sha256(ascii((assessment.log, ref)).encode()).hexdigest()[:16]
    key = drafts.form_key(visitor.owner(), subject)

    box = text_key(key)

    def text() -> str:
        return str(st.session_state.get(box, "")).strip()

    def judgement(ruling: Ruling) -> Act:
        return Judgement(*ref, ruling, text())

    def link() -> Act:
        if not (source := st.session_state[f"{key}-source"]):
            raise ArgumentError("Pick the node that the link comes from.")
        if (there := st.session_state.get(f"{key}-graph") or ref.graph) != ref.graph:
            return LinkAcross(*ref, source, st.session_state[f"{key}-type"], text(), source_graph=there)
        return LinkAct(*ref, source, st.session_state[f"{key}-type"], text())

    markup.section("Your review", basis="supplied")
    with st.form(key, border=False, enter_to_submit=False):
        st.text_area(
            "Note",
            key=box,
            height=80,
            placeholder="A note, or your reason",
            label_visibility="collapsed",
        )
        with markup.buttons():
            for ruling, icon in _RULINGS.items():
                write = writer(assessment, key, partial(judgement, ruling))
                st.form_submit_button(ruling.capitalize(), icon=f":material/{icon}:", on_click=write)
            st.form_submit_button("Add note", on_click=writer(assessment, key, lambda: Note(*ref, text())))
        outcome(key)
        drafts.keep_text(f"{key}-text", box, last_saved(key))
        with st.expander("Link or tombstone"):
            graph = assessment.case.graphs[ref.graph]
            if len(graphs := assessment.case.graphs) > 1:
                st.selectbox(
                    "The link starts in the graph",
                    list(islice(graphs, LIMITS.rows_shown)),
                    index=None,
                    accept_new_options=len(graphs) > LIMITS.rows_shown,
                    placeholder="This one",
                    help="For another graph, type the node's id below.",
                    key=f"{key}-graph",
                )
            start = max(graph.position[ref.node] - LIMITS.rows_shown // 2, 0)
            near = [name for name in list(graph.nodes)[start : start + LIMITS.rows_shown] if name != ref.node]
            labels = {name: f"{name} · {label}" for name in near if (label := graph.nodes[name].label)}
            st.selectbox(
                "Link from",
                near,
                index=None,
                format_func=lambda name: clip(secrecy.shown(labels.get(name) or name), 120),
                accept_new_options=len(graphs) > 1 or len(near) + 1 < len(graph.nodes),
                placeholder="Pick a node, or type its id",
                key=f"{key}-source",
            )
            st.selectbox("Type of link", LINK_TYPES, key=f"{key}-type")
            with markup.buttons():
                st.form_submit_button("Add link", on_click=writer(assessment, key, link))
                is_withdrawing = st.form_submit_button(
                    "Tombstone this decision",
                    help="Says that it no longer holds, with the note as the reason. It asks first.",
                )
            if is_withdrawing:
                markup.warning(
                    tag("b", "Withdraw this decision? "),
                    "It is then marked as no longer holding, with your note as the reason, and whatever "
                    "relies on it gets a finding.",
                )
                with markup.buttons():
                    write = writer(assessment, key, lambda: TombstoneAct(*ref, text()))
                    st.form_submit_button("Yes, withdraw it", on_click=write)
                    st.form_submit_button("Keep it")
    history(assessment, ref)


def snapshots(assessment: Assessment) -> None:
    box = text_key("snapshot")

    def snapshot() -> Act:
        moment = datetime.now(UTC).replace(microsecond=0)
        if typed := st.session_state["snapshot-at"].strip():
            moment = moment_typed(assessment.case, typed)
        return NamedSnapshot(st.session_state.get(box, "").strip(), moment)

    markup.section(
        "Named snapshots",
        muted("Name the state of the case at one moment. The Timeline page then finds it."),
        basis="supplied",
    )
    with st.form("snapshot", border=False), markup.row("bottom"):
        st.text_input("Snapshot name", key=box, max_chars=120)
        st.text_input("As of (UTC)", key="snapshot-at", placeholder="Now, or a date")
        st.form_submit_button("Take snapshot", on_click=writer(assessment, "snapshot", snapshot))
    outcome("snapshot")
    for entry in standing(assessment.review.entries):
        if isinstance(entry.act, NamedSnapshot):
            with markup.row():
                markup.show(
                    tag("b", entry.act.name), muted(f" {describe_time(entry.act.at)}, by {entry.reviewer}")
                )
                if st.button("Show on the timeline", key=f"snapshot-{entry.hash}", type="tertiary"):
                    visit.go("timeline", at=format_time(entry.act.at))
