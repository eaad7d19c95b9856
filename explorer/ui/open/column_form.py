"""Asks what the columns of a table mean. It offers an answer, which the reviewer has to confirm."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd
import streamlit as st

from explorer.inputs import InputFile
from explorer.inputs.archives import unpack
from explorer.inputs.files import inputs_of
from explorer.model.columns import ROLES, Columns
from explorer.phrases import clip, count
from explorer.records.readers.tables import previews_of
from explorer.server.open_case import OpenCase
from explorer.ui import shell, visit
from explorer.ui.widgets import markup, muted
from explorer.ui.widgets.tables import table
from explorer.workspace import uploads

if TYPE_CHECKING:
    from explorer.records.tables.proposal import Preview

_LABELS = {
    "choice": "The decision",
    "id": "Its id",
    "time": "When it was made",
    "question": "The question",
    "agent": "Who made it",
    "rationale": "The reason",
    "outcome": "The later outcome",
}


class _Waiting(NamedTuple):
    files: Sequence[InputFile]
    previews: "list[Preview]"
    opened: OpenCase | None
    """The case whose columns are to be changed."""


def ask(files: Sequence[InputFile], opened: OpenCase | None = None) -> None:
    """The form shows from the next run of the Open page on."""
    previews = [preview for file in unpack(files)[0] if not file.objects for preview in previews_of(file)]
    st.session_state["unnamed"] = _Waiting(files, sorted(previews, key=lambda each: -each.size), opened)


def open_instead(case_id: str) -> None:
    """A later upload takes the place of a table that nobody answered for."""
    st.session_state.pop("unnamed", None)
    visit.switch_case(case_id)


def is_asking() -> bool:
    return "unnamed" in st.session_state


def statement(opened: OpenCase) -> None:
    if columns := opened.case.columns:
        with markup.row(wrap=False):
            told = "; ".join(f"{_LABELS[role].lower()}: {heading}" for role, heading in columns.roles.items())
            markup.line(
                f"Columns, as a reviewer named them. {told[0].upper()}{told[1:]}.",
                f" Left out: {', '.join(columns.ignore)}." * bool(columns.ignore),
            )
            st.button("Change the columns", on_click=ask, args=(inputs_of(opened.case), opened))


def show() -> None:
    waiting: _Waiting = st.session_state["unnamed"]
    previews, workspace = waiting.previews, visit.library().workspace
    markup.section("Which column is the decision?")
    names = [" · ".join(filter(None, (each.file, each.sheet, count(each.size, "row")))) for each in previews]
    current = waiting.opened.case.columns if waiting.opened else None
    open_now = next((n for n, table in enumerate(previews) if current and table.sheet == current.sheet), 0)
    picked = st.selectbox("Table", range(len(names)), open_now, names.__getitem__) if previews[1:] else 0
    preview = previews[picked]
    fitting = current if current and current.choice in preview.headings else None
    earlier = fitting or uploads.chosen_columns(workspace, preview.headings)
    offer, headings = earlier or preview.proposed, preview.headings
    markup.line(
        f"{names[picked]}. ",
        "These columns were chosen before, for the same headings."
        if earlier
        else "This is a guess from the headings, so check it.",
    )
    table("first-rows", pd.DataFrame(preview.rows, columns=headings), rows=4)
    key, chosen = f"columns-{hash((*headings, offer))}", dict[str, Any]()
    for role, place in zip(ROLES, [*st.columns(4), *st.columns(4)], strict=False):
        # A box can be cleared only if it starts without an index.
        st.session_state.setdefault(
            f"{key}-{role}", given if (given := getattr(offer, role)) in headings else None
        )
        chosen[role] = place.selectbox(
            _LABELS[role],
            headings,
            None,
            lambda name: clip(name, 60),
            placeholder="None",
            key=f"{key}-{role}",
        )
    ignore = st.multiselect(
        "Leave out",
        headings,
        [name for name in offer.ignore if name in headings],
        placeholder="Nothing",
        key=f"{key}-ignore",
    )
    inputs = [name for name in headings if name not in (*chosen.values(), *ignore)]
    markup.show(
        muted(
            f"The other {count(len(inputs), 'column')} are what each decision read. Leave out any that "
            "holds facts from after it."
        )
    )
    with markup.buttons():
        confirmed = st.button("Open the table", type="primary", disabled=not chosen["choice"])
        st.button("Cancel", on_click=lambda: st.session_state.pop("unnamed"))
    if confirmed:
        with shell.errors_shown():
            has_sheets = sum(each.file == preview.file for each in previews) > 1
            columns = Columns(**chosen, ignore=tuple(ignore), sheet=preview.sheet if has_sheets else None)
            if waiting.opened:
                opened = visit.library().change_columns(waiting.opened, columns)
            else:
                opened = visit.library().add(waiting.files, columns=columns)
            uploads.choose_columns(workspace, visit.source_review(opened).register(), headings, columns)
            del st.session_state["unnamed"]
            visit.switch_case(opened.id)
            st.rerun()
