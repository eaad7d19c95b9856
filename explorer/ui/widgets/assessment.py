"""The open case with its verification, its review and its audit checks, each computed once."""

from datetime import datetime
from functools import cached_property
from pathlib import Path

import streamlit as st

from explorer.demos.catalogue import DEMOS
from explorer.errors import InputError, WorkspaceError
from explorer.evaluation.runs import RunOptions, RunTable, run_table
from explorer.integrity.checkpoint import Checkpoint
from explorer.integrity.standings import Standings
from explorer.integrity.verification import Verification, examine
from explorer.limits import LIMITS
from explorer.model import Case, Finding, Locator, Ref, Standing, per_case
from explorer.review.entries import Entry, LinkAct, Ruling, TombstoneAct
from explorer.review.overlay import verdicts, with_review
from explorer.rules.audit import Audit, audit_case, with_rules
from explorer.rules.own_rules import Rules
from explorer.server import visitor
from explorer.server.settings import current_settings
from explorer.ui import visit
from explorer.workspace.checkpoints import KeptCheckpoint
from explorer.workspace.ledger import Ledger, Review
from explorer.workspace.library import OpenCase
from explorer.workspace.settings import keep_rules, kept_rules
from explorer.workspace.store import Workspace


@per_case
def _examined(case: Case, held: Checkpoint | None) -> tuple[Verification, dict[Ref, Standing]]:
    return examine(case, held)


@per_case
def _ledger(case: Case, home: Path) -> Ledger:
    return Ledger(Workspace(home), case)


_with_review = per_case(with_review)


@per_case
def _built_in(case: Case) -> Audit:
    return audit_case(case)


@per_case
def _audit(case: Case, rules: str | None) -> Audit:
    return with_rules(_built_in(case), case, Rules(rules)) if rules else _built_in(case)


@per_case
def _from_reading(case: Case) -> list[Finding]:
    return list(map(Locator(case).located, case.findings))


@per_case
def _runs(case: Case, rules: str | None, options: RunOptions, is_due: bool) -> RunTable:
    findings = _audit(case, rules).findings if is_due else _from_reading(case)
    return run_table(case, findings, frozenset(options.ignore_tools), options.success)


@per_case
def _broken_rules(case: Case, rules: str) -> dict[Ref, list[Finding]]:
    broken: dict[Ref, list[Finding]] = {}
    for finding in _audit(case, rules).findings:
        if finding.ref and (finding.rule or finding.rules):
            broken.setdefault(finding.ref, []).append(finding)
    return broken


def run_options() -> RunOptions:
    return RunOptions(tuple(visit.several("ignore")), visit.get("success"))


class Assessment:
    """Made on every run of a page. The ledger and the checkpoint are read again: others may have written."""

    def __init__(self, opened: OpenCase) -> None:
        self.opened, self.case, self._library = opened, opened.case, visit.library()
        self.ledger = _ledger(self.case, self._library.workspace.home)
        self.kept = KeptCheckpoint(self._library.workspace, self._library.source_of(opened))
        self.held, self.checkpoint_fault = None, None
        try:
            self.held = self.kept.read()
        except InputError as error:
            self.checkpoint_fault = str(error)
        try:
            self.review = self.ledger.read()
        except WorkspaceError as error:
            self.review = Review((), (str(error),))

    @cached_property
    def rules(self) -> str | None:
        """The text of those that a reviewer kept for this case, or else of its demo's or the server's."""
        kept = kept_rules(self._library.workspace, self._library.source_of(self.opened))
        demo = next((demo for demo in DEMOS if demo.case_id == self.opened.id), None)
        return kept or (demo.rules if demo else current_settings().rules)

    def keep_rules(self, text: str) -> None:
        if guest := visitor.guest():
            guest.check_room(len(text))
        keep_rules(self._library.workspace, self._library.source_of(self.opened), text)

    @cached_property
    def stale_since(self) -> datetime | None:
        """When the files were read, if they have changed on disk since."""
        return self.opened.read_at if self._library.is_stale(self.opened) else None

    @cached_property
    def reviewed(self) -> Case:
        """The case with the reviewers' links and tombstones."""
        drawn: list[Entry] = [e for e in self.review.entries if isinstance(e.act, LinkAct | TombstoneAct)]
        return _with_review(self.case, tuple(drawn))

    @property
    def is_due(self) -> bool:
        """A large case is verified and audited only once the reviewer has been to the Audit page."""
        small = self.case.decision_count <= LIMITS.decisions_at_once
        return small or st.session_state.get("audited") == visit.get("case")

    def make_due(self) -> None:
        with st.spinner("Checking every record. A large case takes a while, once."):
            _examined(self.case, self.held)
            _audit(self.reviewed, self.rules)
        st.session_state["audited"] = visit.get("case")

    @property
    def findings_so_far(self) -> list[Finding]:
        return self.audit.findings if self.is_due else _from_reading(self.case)

    @property
    def verification(self) -> Verification:
        return _examined(self.case, self.held)[0]

    @property
    def standings(self) -> Standings:
        return Standings(self.reviewed, _examined(self.case, self.held)[1])

    @property
    def audit(self) -> Audit:
        return _audit(self.reviewed, self.rules)

    @cached_property
    def broken_rules(self) -> dict[Ref, list[Finding]]:
        return _broken_rules(self.reviewed, self.rules) if self.rules and self.is_due else {}

    @property
    def runs(self) -> RunTable:
        return _runs(self.reviewed, self.rules, run_options(), self.is_due)

    @cached_property
    def verdicts(self) -> dict[Ref, dict[str, Ruling]]:
        return verdicts(self.case, self.review.entries)
