"""Having a model judge a rule in plain words, and measuring that judge before it is believed."""

from functools import partial

import pandas as pd
import streamlit as st

from explorer.evaluation.prices import Prices
from explorer.limits import LIMITS
from explorer.model import Case, per_case
from explorer.phrases import clip, short_digest
from explorer.providers.chat import can_chat, provider_identity
from explorer.review.entries import RuleAnswer
from explorer.review.validation import draw, measured, sample_for
from explorer.rules.asking.answers import Answers
from explorer.rules.asking.subjects import subject_of
from explorer.rules.own_rules import Rules
from explorer.rules.rule_file import OwnRule
from explorer.server.settings import current_settings
from explorer.ui import shell, visit
from explorer.ui.drift import endpoint_form
from explorer.ui.widgets import fields, jobs, markup, muted, tag, value
from explorer.ui.widgets.assessment import Assessment
from explorer.ui.widgets.tables import table
from explorer.uses import judge as judging
from .review_writer import outcome, writer

_TRIED = 10
_OF_EACH = 25
_LATEST = 8


@per_case
def _estimate(case: Case, rules: Rules, rule_id: str, judge: judging.NamedJudge) -> str:
    rule = next(rule for rule in rules.asking if rule.id == rule_id)
    return judging.estimate(case, rules, rule, judge, Prices(current_settings().prices))


def show(assessment: Assessment) -> None:
    rules = assessment.own_rules
    if rules is None or not rules.asking:
        markup.stop("No rule is in plain words yet. Write one under “Your rules”.")
    by_id = {rule.id: rule for rule in rules.asking}
    rule = by_id[
        fields.choice("Rule", "rule", list(by_id), next(iter(by_id)), label_visibility="collapsed", width=340)
    ]
    left, right = st.columns(2, border=True)
    with left, shell.errors_shown():
        markup.section("Ask a judge", value(rule.ask))
        _asking(assessment, rules, rule)
    with right, shell.errors_shown():
        markup.section("Measure it", basis="supplied")
        if given := rules.answers_to(rule):
            _measuring(assessment, rule, given)
        else:
            markup.line("Once the judge has answered, you answer for a blind sample of the same cases.")


def _judge(assessment: Assessment) -> judging.NamedJudge | None:
    offered = {name: provider for name, provider in visit.providers().items() if can_chat(provider)}
    name = fields.choice(
        "Judge", "judge", list(offered), None, placeholder="Pick a registered model", width=340
    )
    if name:
        return judging.NamedJudge(name, offered[name])
    typed = endpoint_form.show(assessment.opened, None, None) if endpoint_form.is_offered() else None
    return judging.NamedJudge(typed.model, typed) if typed else None


def _asking(assessment: Assessment, rules: Rules, rule: OwnRule) -> None:
    if (judge := _judge(assessment)) is None:
        return
    case, version = assessment.case, assessment.opened.version
    markup.info(_estimate(case, rules.answered(()), rule.id, judge))
    work = partial(judging.ask, case, rules, rule, judge, source=assessment.source)
    about = short_digest((rules.text, rule.id, provider_identity(judge.provider)))
    trial, whole = f"judge-trial-{about}", f"judge-{about}"
    is_tried = jobs.finished(trial, version) is not None
    with markup.buttons():
        if st.button("Try ten first", type="secondary" if is_tried else "primary"):
            jobs.start(trial, jobs.JobSettings(version, {"most": _TRIED}), "Asking the judge", work)
        is_asked = st.button(
            "Ask about all", type="primary" if is_tried else "secondary", disabled=not is_tried
        )
    if is_asked:
        jobs.start(whole, jobs.JobSettings(version, {}), "Asking the judge", work)
    if job := jobs.current(whole, jobs.JobSettings(version, {})):
        job.awaited()
        del jobs.held()[whole]
        st.rerun()
    if job := jobs.current(trial, jobs.JobSettings(version, {"most": _TRIED})):
        tried: Answers = job.awaited()
        if not is_tried:
            st.rerun()
        rows = [
            (
                answer.node or answer.graph,
                answer.said or "unchecked",
                answer.fault or answer.quote_in(case.graphs[answer.graph]),
            )
            for answer in tried.answers
        ]
        markup.section("What it said of these", basis="judged")
        table("tried", pd.DataFrame(rows, columns=["About", "Answer", "Its quote, or why"]))


def _measuring(assessment: Assessment, rule: OwnRule, given: Answers) -> None:
    entries, case = assessment.review.entries, assessment.case
    found = next(counted for counted in assessment.audit.rules if counted.id == rule.id)
    markup.line(
        f"{given.judge.model} flagged {found.broken:,} of {found.applied:,}, "
        f"and {found.unchecked:,} are unchecked."
    )
    markup.info(measured(given, entries))
    members = [member for member in sample_for(given, entries) if member.ref]
    waiting = [member.ref for member in members if member.ref and member.holds is None]
    if not waiting:
        with markup.row("bottom"):
            st.number_input(
                "Passed and flagged, of each", 1, LIMITS.rows_shown, _OF_EACH, key="judge-size", width=220
            )
            write = writer(assessment, "judge", lambda: draw(case, given, st.session_state["judge-size"]))
            st.button("Draw a blind sample", on_click=write)
        return outcome("judge")
    ref = waiting[0]
    markup.show(tag("b", f"{len(members) - len(waiting) + 1:,} of {len(members):,}. "), value(rule.ask))
    with markup.buttons():
        for label, holds in (("Yes", True), ("No", False)):
            act = partial(RuleAnswer, *ref, rule.ask, holds)
            st.button(
                label, key=f"judge-{label}-{short_digest(ref)}", on_click=writer(assessment, "judge", act)
            )
    outcome("judge")
    subject = subject_of(case.graphs[ref.graph], None if rule.is_about_runs else ref.node)
    said = [
        (muted(clip(speaker, 30)), value(text)) for speaker, text in (subject.passages if subject else ())
    ]
    if said[:-_LATEST]:
        with st.expander(f"The {len(said) - _LATEST:,} before these"):
            markup.show(markup.facts(said[:-_LATEST]))
    return markup.show(markup.facts(said[-_LATEST:]))
