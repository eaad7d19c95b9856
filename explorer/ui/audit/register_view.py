"""The register of findings: like ones as a group, and the form that gives them a status."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st

from explorer.model import Finding, Ref
from explorer.phrases import clip, count, short_digest
from explorer.review.entries import Act, Status
from explorer.review.register import STATUSES, Group, grouped, settling, shared_owner
from explorer.ui import visit
from explorer.ui.widgets import markup, muted, tag
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import kept_for_tab, table
from . import finding_list
from .review_writer import outcome, text_key, writer

_ACTS: dict[Status, str] = {
    "confirmed": "Confirm",
    "dismissed": "Dismiss",
    "fixed": "Fixed",
    "open": "Reopen",
}
_IN_SIGHT = 7


def name_of(group: Group) -> str:
    return short_digest(group.key)


def _source_of(group: Group) -> str:
    if group.findings[0].judge:
        return "a model's judgement"
    return "your rules" if group.is_own else "built in"


def _own_first(findings: Sequence[Finding]) -> list[Group]:
    return sorted(grouped(findings), key=lambda group: not group.is_own)


def groups(assessment: Assessment, selected: Ref | None) -> tuple[Group, Finding | None]:
    """The list of groups over the findings of one. Gives that group, and the finding that is picked."""
    every = kept_for_tab("groups", _own_first, assessment.register)
    linked = (n for n, group in enumerate(every) if name_of(group) == visit.get("group"))
    holding = (n for n, group in enumerate(every) if any(selected == each.ref for each in group.findings))
    place = next(linked, next(holding, 0) if selected else 0)

    def pick(row: int) -> None:
        visit.update(
            group=name_of(every[row]),
            node=None,
            **dict.fromkeys(("checks-row", "checks-page", "checks-find")),
        )

    rows = [
        (
            group.title,
            group.severity,
            _source_of(group),
            *(group.statuses.get(status, 0) for status in STATUSES),
        )
        for group in every
    ]
    frame = pd.DataFrame(rows, columns=["Findings", "Severity", "From", *map(str.capitalize, STATUSES)])
    table("groups", frame, pick, place, _IN_SIGHT)
    return every[place], finding_list.show("checks", every[place].findings, selected)


def form(assessment: Assessment, group: Group, picked: Finding | None) -> None:
    picked = picked or (group.findings[0] if len(group.findings) == 1 else None)
    still_open = [finding for finding in group.findings if finding.status == "open"]
    scopes = {"This finding": [picked]} if picked else {}
    if 0 < len(still_open) < len(group.findings):
        scopes[f"The {len(still_open):,} open"] = still_open
    if len(group.findings) > 1:
        scopes[f"All {len(group.findings):,}"] = group.findings
    # What is typed belongs to these findings, and is saved onto no others.
    key = f"settle-{name_of(group)}-{picked and picked.id}"
    box = text_key(key)
    scope_key = f"{key}-scope-{short_digest(list(scopes))}"

    def act(status: Status) -> Act:
        state = st.session_state
        findings = scopes[state.get(scope_key) or next(iter(scopes))]
        owner = state[f"{key}-owner"].strip() or shared_owner(findings)
        return settling(assessment.reviewed, findings, status, owner, state.get(box, ""))

    about = (
        f"{picked.id}: {picked.status}"
        if picked
        else f"{count(len(group.findings), 'finding')}: {group.tally}"
    )
    markup.section("Status", tag("b", clip(group.title, 80)), " ", muted(about), basis="supplied")
    if picked and picked.ref is None:
        finding_list.describe([picked])
    with st.form(key, border=False, enter_to_submit=False):
        if len(scopes) > 1:
            st.radio("Which", list(scopes), key=scope_key, horizontal=True, label_visibility="collapsed")
        with markup.row(wrap=False):
            st.text_input("Reason", key=box, placeholder="Your reason", label_visibility="collapsed")
            st.text_input(
                "Owner", key=f"{key}-owner", placeholder="Owner", label_visibility="collapsed", width=130
            )
        with markup.buttons():
            for status, label in _ACTS.items():
                st.form_submit_button(label, on_click=writer(assessment, key, partial(act, status)))
    outcome(key)
