"""Writing rules with the names of the fields at hand, and seeing at once what each one finds."""

import json
from datetime import datetime
from typing import Any

import streamlit as st

from explorer.analysis.cel.names import written_name
from explorer.analysis.fields import fields_of, text_of
from explorer.inputs import decode
from explorer.model import Case, per_case
from explorer.phrases import clip, count
from explorer.review.validation import measured
from explorer.rules.own_rules import Rules
from explorer.rules.rule_file import entries_in
from explorer.ui import visit
from explorer.ui.widgets import Html, badge, markup, muted, tag, uploads
from explorer.ui.widgets.assessment import Assessment
from . import rule_draft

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
def _names(case: Case) -> list[tuple[str, str]]:
    """How each field is written in a rule, and some of its values."""
    fields, rows = fields_of(case), []
    holder = "arguments" if fields.argument_names else "inputs"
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
        with st.container():
            _kept(assessment, entries)
        with st.container(border=True):
            rule_draft.show(assessment, entries)
    with right:
        rule_draft.offer_drafts(assessment)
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


def _of_judge(assessment: Assessment, rule_id: str) -> Html | None:
    answers = assessment.own_rules.answers if assessment.own_rules else ()
    said = (measured(given, assessment.review.entries) for given in answers if given.rule == rule_id)
    return next((tag("div", badge("judged"), " ", muted(words)) for words in said), None)


def _kept(assessment: Assessment, entries: list[dict[str, Any]]) -> None:
    def remove(entry: dict[str, Any]) -> None:
        assessment.keep_rules([other for other in entries if other is not entry])
        st.session_state[removed_key] = entry

    def put_back() -> None:
        assessment.keep_rules([*entries, st.session_state.pop(removed_key)])

    removed_key = f"rule-removed-{assessment.opened.id}"
    removed = st.session_state.get(removed_key)
    if removed and all(entry["id"] != removed["id"] for entry in entries):
        with markup.row():
            markup.line(f"The rule {removed['id']} was removed.")
            st.button("Put it back", on_click=put_back, type="tertiary")
    if not entries:
        return
    markup.section("Your rules", basis="supplied")
    for entry, found in zip(entries, assessment.audit.rules, strict=True):
        with markup.row(wrap=False):
            markup.show(tag("b", found.id), " ", rule_draft.tally(found), _of_judge(assessment, found.id))
            st.button(
                "Edit", key=f"edit-{found.id}", on_click=rule_draft.fill, args=(entry,), type="tertiary"
            )
            st.button("Remove", key=f"remove-{found.id}", on_click=remove, args=(entry,), type="tertiary")
    if conflicts := sum(finding.kind == "rules_conflict" for finding in assessment.audit.findings):
        markup.warning(f"Two rules cannot both be kept in {count(conflicts, 'decision')}.")
    if any(found.broken for found in assessment.audit.rules):
        st.button("See what breaks them", on_click=lambda: visit.update(view="checks"))
