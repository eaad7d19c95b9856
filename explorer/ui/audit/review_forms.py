"""Writing to the review ledger, and showing what is in it."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import pandas as pd
import streamlit as st

from explorer.analysis.time_travel import moment_typed
from explorer.errors import ArgumentError, ExplorerError
from explorer.limits import LIMITS
from explorer.model import Ref
from explorer.phrases import clip, count
from explorer.records.readers.amendments import LINK_TYPES
from explorer.review.entries import Act, Judgement, LinkAct, NamedSnapshot, Note, Ruling, TombstoneAct
from explorer.review.overlay import ref_of
from explorer.server import visitor
from explorer.times import describe_time, format_time
from explorer.ui import visit
from explorer.ui.widgets import markup, muted, tag, value
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import table_about

_RULINGS: dict[Ruling, str] = {"accept": "check", "flag": "flag", "reject": "close"}
_LATEST = 10


def name_box() -> None:
    if visitor.signed_in_name():
        return
    st.text_input(
        "Your name",
        key="reviewer",
        placeholder="Your name, for the review",
        icon=":material/person:",
        label_visibility="collapsed",
        persist_state="session",
        max_chars=LIMITS.name_characters,
        width=260,
    )


def writer(assessment: Assessment, form: str, make: Callable[[], Act]) -> Callable[[], None]:
    """A button's callback. The text stays in its box unless the ledger has taken it."""

    def write() -> None:
        try:
            reviewer, act = visitor.signed_in_name() or st.session_state.get("reviewer", ""), make()
            if guest := visitor.guest():
                guest.check_room(len(repr(act)))
            entry = assessment.ledger.append(reviewer, act)
        except ExplorerError as error:
            st.session_state[f"{form}-result"] = "error", str(error)
        else:
            st.session_state[f"{form}-text"] = ""
            st.session_state[f"{form}-result"] = "success", f"Saved as entry {entry.number:,}."

    return write


def outcome(form: str) -> None:
    with st.container():
        if result := st.session_state.pop(f"{form}-result", None):
            markup.notice(*result)


def form(assessment: Assessment, ref: Ref) -> None:
    """Judge, annotate, link or tombstone one node."""
    # A draft belongs to its node, so that it cannot be saved onto the next one by mistake.
    key = f"review-{hash((assessment.ledger.digest, ref))}"

    def text() -> str:
        return str(st.session_state[f"{key}-text"]).strip()

    def judgement(ruling: Ruling) -> Act:
        return Judgement(*ref, ruling, text())

    def link() -> Act:
        if not (source := st.session_state[f"{key}-source"]):
            raise ArgumentError("Pick the node that the link comes from.")
        return LinkAct(*ref, source, st.session_state[f"{key}-type"], text())

    markup.section("Your review", basis="supplied")
    with st.form(key, border=False, enter_to_submit=False):
        st.text_area(
            "Note",
            key=f"{key}-text",
            height=80,
            placeholder="A note, or your reason",
            label_visibility="collapsed",
        )
        with markup.buttons():
            for ruling, icon in _RULINGS.items():
                write = writer(assessment, key, partial(judgement, ruling))
                st.form_submit_button(ruling.capitalize(), icon=f":material/{icon}:", on_click=write)
            st.form_submit_button("Add note", on_click=writer(assessment, key, lambda: Note(*ref, text())))
        with st.expander("Link or tombstone"):
            graph = assessment.case.graphs[ref.graph]
            start = max(graph.position[ref.node] - LIMITS.rows_shown // 2, 0)
            near = [name for name in list(graph.nodes)[start : start + LIMITS.rows_shown] if name != ref.node]
            labels = {name: f"{name} · {label}" for name in near if (label := graph.nodes[name].label)}
            st.selectbox(
                "Link from",
                near,
                index=None,
                format_func=lambda name: clip(labels.get(name) or name, 120),
                accept_new_options=len(near) + 1 < len(graph.nodes),
                placeholder="Pick a node, or type its id",
                key=f"{key}-source",
            )
            st.selectbox("Type of link", LINK_TYPES, key=f"{key}-type")
            with markup.buttons():
                st.form_submit_button("Add link", on_click=writer(assessment, key, link))
                st.form_submit_button(
                    "Tombstone this decision",
                    on_click=writer(assessment, key, lambda: TombstoneAct(*ref, text())),
                    help="Says that it no longer holds, with the note as the reason. This cannot be undone.",
                )
    outcome(key)
    _history(assessment, ref)


def _history(assessment: Assessment, ref: Ref) -> None:
    entries = [entry for entry in assessment.review.entries if ref_of(assessment.case, entry.act) == ref]
    markup.show(
        *(
            tag(
                "p",
                tag("b", entry.kind.capitalize()),
                muted(f" by {entry.reviewer}, {describe_time(entry.at)}"),
                tag("div", value(entry.wording)),
            )
            for entry in entries[: -_LATEST - 1 : -1]
        ),
        muted(f"{len(entries) - _LATEST:,} earlier ones are in the ledger.")
        if len(entries) > _LATEST
        else None,
    )


def ledger(assessment: Assessment, selected: Ref | None) -> None:
    entries = assessment.review.entries[::-1]
    if not entries:
        markup.line(
            "Nobody has reviewed these files yet. Reviews are kept in the workspace, apart from the files."
        )
        return
    refs = [ref_of(assessment.case, entry.act) for entry in entries]
    rows = [
        (e.number, e.kind, *(ref or e.subject)[::-1], e.wording, e.reviewer, e.at)
        for e, ref in zip(entries, refs, strict=True)
    ]
    markup.line(
        f"{count(len(entries), 'entry', 'entries')} in the ledger, latest first. Click a row to open it."
    )
    frame = pd.DataFrame(rows, columns=["No.", "Entry", "Node", "Graph", "Text", "Reviewer", "Time"])
    table_about("ledger", frame, refs, selected)


def snapshots(assessment: Assessment) -> None:
    def snapshot() -> Act:
        moment = datetime.now(UTC).replace(microsecond=0)
        if typed := st.session_state["snapshot-at"].strip():
            moment = moment_typed(assessment.case, typed)
        return NamedSnapshot(st.session_state["snapshot-text"].strip(), moment)

    markup.section(
        "Named snapshots",
        muted("Name the state of the case at one moment. The Timeline page then finds it."),
        basis="supplied",
    )
    with st.form("snapshot", border=False), markup.row("bottom"):
        st.text_input("Snapshot name", key="snapshot-text", max_chars=120)
        st.text_input("As of (UTC)", key="snapshot-at", placeholder="Now, or a date")
        st.form_submit_button("Take snapshot", on_click=writer(assessment, "snapshot", snapshot))
    outcome("snapshot")
    for entry in assessment.review.entries:
        if isinstance(entry.act, NamedSnapshot):
            with markup.row():
                markup.show(
                    tag("b", entry.act.name), muted(f" {describe_time(entry.act.at)}, by {entry.reviewer}")
                )
                if st.button("Show on the timeline", key=f"snapshot-{entry.number}", type="tertiary"):
                    visit.go("timeline", at=format_time(entry.act.at))
