"""The form in which one rule is written, with what it finds."""

from typing import Any

import pandas as pd
import streamlit as st

from explorer.analysis.fields import text_of
from explorer.errors import ExplorerError
from explorer.limits import LIMITS
from explorer.model import Case, per_case
from explorer.rules.asking.drafts import as_question, obligations_in
from explorer.rules.own_rules import Checked, RuleCount, Rules
from explorer.rules.rule_file import as_toml, rule_of
from explorer.ui import secrecy, shell
from explorer.ui.widgets import Html, markup, tag
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import page_of, table

Entry = dict[str, Any]
_BOXES = ("id", "when", "require", "ask", "message", "valid_from", "valid_until", "severity")
_EDITED = "rule-edited"
_DRAFTS_A_PAGE = 12
_obligations = per_case(obligations_in)


@per_case
def _tried(case: Case, text: str) -> Checked:
    return Rules(text).run(case)


def fill(entry: Entry) -> None:
    """To edit that rule. An empty one clears the form."""
    st.session_state.update({f"rule-{key}": str(entry.get(key, "")) for key in _BOXES})
    st.session_state["rule-scope"] = entry.get("scope") == "run"
    st.session_state[_EDITED] = entry.get("id")


def _as_typed(entries: list[Entry]) -> Entry:
    state = st.session_state
    typed = {key: state.get(f"rule-{key}", "").strip() for key in _BOXES}
    typed |= {"id": typed["id"] or _unused_name(entries), "scope": "run" if state.get("rule-scope") else ""}
    return {key: text for key, text in typed.items() if text}


def _unused_name(entries: list[Entry]) -> str:
    taken = {entry["id"] for entry in entries}
    return next(f"rule-{n}" for n in range(1, len(taken) + 2) if f"rule-{n}" not in taken)


def _save(assessment: Assessment, entries: list[Entry]) -> None:
    """It reads the boxes now, since the one typed in last has only just been sent."""
    entry, edited = _as_typed(entries), st.session_state.get(_EDITED)
    others = [other for other in entries if other["id"] != edited]
    try:
        rule_of(entry, f"The rule {entry['id']!r}")
        if any(other["id"] == entry["id"] for other in others):
            raise ExplorerError(f"There is a rule {entry['id']!r} already. Edit that, or use another name.")
        in_place = [entry if other["id"] == edited else other for other in entries]
        assessment.keep_rules(in_place if len(others) < len(entries) else [*entries, entry])
    except ExplorerError as error:
        st.session_state["rule-result"] = "error", f"It was not saved. {error}"
    else:
        fill({})


def tally(found: RuleCount) -> Html:
    if not (found.applied or found.unchecked):
        return tag("span", "○ It applies to nothing.", style="dx-partly")
    sign, style = (
        ("✕", "dx-no") if found.broken else ("◐", "dx-partly") if found.unchecked else ("✓", "dx-yes")
    )
    unchecked = f" {found.unchecked:,} could not be checked." if found.unchecked else ""
    return tag(
        "span",
        f"{sign} Broken by {found.broken:,} of the {found.applied:,} that it applies to.{unchecked}",
        style=style,
    )


def _box(label: str, key: str, example: str, place: Any = st) -> None:
    place.text_input(label, key=f"rule-{key}", placeholder=example, persist_state="session")


def show(assessment: Assessment, entries: list[Entry]) -> None:
    edited = st.session_state.get(_EDITED)
    is_edit = any(entry["id"] == edited for entry in entries)
    markup.section(f"Edit the rule {edited}" if is_edit else "Write a rule")
    _box("When", "when", 'choice == "approve" && inputs.amount > 5000   (empty: always)')
    _box("Require", "require", 'inputs.level == "senior"')
    _box("Or ask a model", "ask", "Did the customer agree before the booking was changed?   (yes is right)")
    name, message = st.columns([1, 2])
    _box("Name", "id", _unused_name(entries), name)
    _box("In words", "message", "An approval over 5,000 needs a senior.", message)
    with st.expander("Dates and severity"):
        start, end, severity = st.columns(3)
        _box("Valid from", "valid_from", "2026-03-01", start)
        _box("Until, and not on", "valid_until", "2026-04-01", end)
        _box("Severity", "severity", "low, medium or high", severity)
    with markup.row():
        st.button(
            "Replace the rule" if is_edit else "Add the rule",
            type="primary",
            on_click=_save,
            args=(assessment, entries),
        )
        if is_edit:
            st.button("Cancel", on_click=fill, args=({},))
        meaning = "It then names graph, request, success, decisions and messages."
        st.toggle("About a whole run", key="rule-scope", help=meaning, persist_state="session")
    with st.container(), shell.errors_shown():
        markup.outcome("rule")
        _matches(assessment, _as_typed(entries))


def offer_drafts(assessment: Assessment) -> None:
    if obligations := _obligations(assessment.case):
        with st.expander(f"Drafts from the system prompt ({len(obligations):,})"):
            for number in range(len(obligations))[page_of(len(obligations), _DRAFTS_A_PAGE, "drafts-page")]:
                with markup.row(wrap=False):
                    markup.show(markup.value(obligations[number]))
                    draft = {"ask": as_question(secrecy.shown(obligations[number])), "scope": "run"}
                    st.button("Use", key=f"draft-{number}", on_click=fill, args=(draft,))


def _matches(assessment: Assessment, entry: Entry) -> None:
    if entry.keys().isdisjoint(("require", "when", "ask")):
        return markup.line("Its matches show here when you press Enter.")
    whole = {"require": "true"} | {key: text for key, text in entry.items() if key != "ask"}
    rule_of(whole, f"The rule {entry['id']!r}")
    found = _tried(assessment.case, as_toml([whole], assessment.actions))
    if "require" in entry:
        markup.show(tally(found.counts[0]))
    elif "ask" in entry:
        markup.line(
            f"It applies to {found.counts[0].applied:,}. Once it is added, have it asked under “Judge”."
        )
    else:
        markup.line(f"It applies to {found.counts[0].applied:,}. Now say what it requires of them.")
    unchecked = [finding.message for finding in found.findings if finding.kind == "rule_unchecked"]
    for sentence in (*unchecked, *found.not_checked):
        markup.warning(sentence)
    if shown := found.findings[len(unchecked) :][: LIMITS.rows_shown]:
        rows = [
            {"Decision": finding.subject}
            | {name: text_of(cell) for name, cell in (finding.values or {}).items()}
            for finding in shown
        ]
        table("matches", pd.DataFrame(rows), rows=6)
    return None
