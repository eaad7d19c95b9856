"""Writing rules with the names of the fields at hand, and seeing at once what each one finds."""

import json
from datetime import datetime
from typing import Any

import pandas as pd
import streamlit as st

from explorer.analysis.cel.names import written_name
from explorer.analysis.fields import fields_of, text_of
from explorer.inputs import decode
from explorer.limits import LIMITS
from explorer.model import Case, per_case
from explorer.phrases import clip, count
from explorer.rules.own_rules import Checked, Rules
from explorer.rules.rule_file import as_toml, entries_in, rule_of
from explorer.ui import shell, visit
from explorer.ui.widgets import markup, muted, tag, uploads
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import table

_KEYS = ("id", "when", "require", "message", "valid_from", "valid_until", "severity", "scope")
_FURTHER_FIELDS = (
    "type",
    "question",
    "agent",
    "outcome",
    "time",
    "result",
    "last_user_message",
    "permission_mode",
)
_EXAMPLES, _NAMES = 4, 200


@per_case
def _tried(case: Case, text: str) -> Checked:
    return Rules(text).run(case)


@per_case
def _names(case: Case) -> list[tuple[str, str]]:
    """How each field is written in a rule, and some of its values."""
    fields, rows = fields_of(case), []
    holder = "arguments" if any(each and each[0].arguments for each in fields.facts) else "inputs"
    inputs = [(holder, name) for name in fields.input_names[:_NAMES]]
    for kind, name in [("field", "choice"), *inputs, *(("field", name) for name in _FURTHER_FIELDS)]:
        values = [value for value in fields.column(kind, name).values[:50] if value is not None]
        written = name if kind == "field" else written_name(kind, name)
        if values:
            more = ", …" if len(values) > _EXAMPLES else ""
            rows.append((written, ", ".join(map(_literal, values[:_EXAMPLES])) + more))
    return rows


def _literal(value: Any) -> str:
    if isinstance(value, datetime):
        return f'timestamp("{text_of(value)}")'
    if type(value) is str:
        return json.dumps(clip(value, 30), ensure_ascii=False)
    return clip(text_of(value) or "", 30)


def show(assessment: Assessment) -> None:
    def take(name: str, data: bytes) -> None:
        assessment.keep("rules", Rules(decode(data), name).text.encode())

    entries = entries_in("The rules", assessment.rules) if assessment.rules else []
    left, right = st.columns([5, 3])
    with left:
        _kept(assessment, entries)
        with st.container(border=True):
            _draft(assessment, entries)
    with right:
        rows = [(tag("code", name), muted(values)) for name, values in _names(assessment.case)]
        markup.section(
            "What a rule can name",
            muted(
                "Compare with == != < > and in [...]. Join with && (and), || (or) and ! (not). "
                'has(inputs.x) tests for a value, and so does "A heading" in inputs. ',
                "before.exists(d, d.choice == …) looks at the earlier decisions of a run. ",
                'In a trace, effects.exists(e, e.kind == "delete") looks at what a call did, and '
                '"user" in sources.NAME at where an argument came from.',
            ),
            markup.grid(("Name", "Such as"), rows),
            muted(f"Only the first {_NAMES} inputs are listed.")
            if len(fields_of(assessment.case).input_names) > _NAMES
            else None,
        )
        uploads.one_file("rule-file", "Or use a rule file, in place of these rules", take)
        if assessment.rules:
            markup.download("Download the rules", assessment.rules, "rules.toml")


def _kept(assessment: Assessment, entries: list[dict[str, Any]]) -> None:
    def edit(entry: dict[str, Any]) -> None:
        st.session_state.update({f"rule-{key}": str(entry.get(key, "")) for key in _KEYS[:-1]})
        st.session_state["rule-scope"] = entry.get("scope") == "run"

    def remove(entry: dict[str, Any]) -> None:
        edit(entry)
        assessment.keep_rules([other for other in entries if other is not entry])

    if not entries:
        return
    markup.section("Your rules", basis="supplied")
    for entry, found in zip(entries, assessment.audit.rules, strict=True):
        with markup.row(wrap=False):
            markup.show(tag("b", found.id), " ", _tally(found.applied, found.broken, found.unchecked))
            st.button("Edit", key=f"edit-{found.id}", on_click=edit, args=(entry,), type="tertiary")
            st.button("Remove", key=f"remove-{found.id}", on_click=remove, args=(entry,), type="tertiary")
    if conflicts := sum(finding.kind == "rules_conflict" for finding in assessment.audit.findings):
        markup.warning(f"Two rules cannot both be kept in {count(conflicts, 'decision')}.")
    if any(found.broken for found in assessment.audit.rules):
        st.button("See what breaks them", on_click=lambda: visit.update(view="checks"))


def _tally(applied: int, broken: int, unchecked: int) -> object:
    if not (applied or unchecked):
        return tag("span", "○ It applies to nothing.", style="dx-partly")
    sign, style = ("✕", "dx-no") if broken else ("◐", "dx-partly") if unchecked else ("✓", "dx-yes")
    words = (
        f"{sign} Broken by {broken:,} of the {applied:,} that it applies to."
        + f" {unchecked:,} could not be checked." * bool(unchecked)
    )
    return tag("span", words, style=style)


def _draft(assessment: Assessment, entries: list[dict[str, Any]]) -> None:
    entry: dict[str, str] = {}

    def box(label: str, key: str, example: str, place: Any = st) -> None:
        typed = place.text_input(label, key=f"rule-{key}", placeholder=example, persist_state="session")
        entry[key] = typed.strip()

    markup.section("Write a rule")
    box("When", "when", 'choice == "approve" && inputs.amount > 5000   (empty: always)')
    box("Require", "require", 'inputs.level == "senior"')
    name, message = st.columns([1, 2])
    taken = {each["id"] for each in entries}
    unused = next(f"rule-{n}" for n in range(1, len(taken) + 2) if f"rule-{n}" not in taken)
    box("Name", "id", unused, name)
    entry["id"] = entry["id"] or unused
    box("In words", "message", "An approval over 5,000 needs a senior.", message)
    with st.expander("Dates, severity and scope"):
        start, end, severity = st.columns(3)
        box("Valid from", "valid_from", "2026-03-01", start)
        box("Until, and not on", "valid_until", "2026-04-01", end)
        box("Severity", "severity", "high", severity)
        about_runs = st.toggle(
            "About a whole run",
            key="rule-scope",
            help="It then names graph, request, success, decisions and messages.",
        )
    entry = {key: text for key, text in (entry | {"scope": "run" * about_runs}).items() if text}
    if not ("require" in entry or "when" in entry):
        return markup.line("Its matches show here when you press Enter.")

    def save() -> None:
        others = [other for other in entries if other["id"] != entry["id"]]
        assessment.keep_rules([*others, entry])
        st.session_state.update({f"rule-{key}": "" for key in _KEYS[:-1]})

    with shell.errors_shown():
        rule_of({"require": "true"} | entry, f"The rule {entry['id']!r}")
        found = _tried(assessment.case, as_toml([{"require": "true"} | entry], assessment.actions))
        tally = found.counts[0]
        with markup.row(wrap=False):
            if "require" in entry:
                st.button(
                    "Replace the rule" if entry["id"] in taken else "Add the rule",
                    type="primary",
                    on_click=save,
                )
                markup.show(_tally(tally.applied, tally.broken, tally.unchecked))
            else:
                markup.line(f"It applies to {tally.applied:,}. Now say what it requires of them.")
        unchecked = [finding.message for finding in found.findings if finding.kind == "rule_unchecked"]
        for sentence in (*unchecked, *found.not_checked):
            markup.warning(sentence)
        if shown := found.findings[len(unchecked) :][: LIMITS.rows_shown]:
            rows = [
                {"Decision": each.subject} | {k: text_of(v) for k, v in (each.values or {}).items()}
                for each in shown
            ]
            table("matches", pd.DataFrame(rows), rows=6)
