"""The open case with its verification, its review and its audit checks, each computed once."""

from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

import streamlit as st

from explorer.demos.catalogue import DEMOS
from explorer.errors import ExplorerError, InputError, WorkspaceError
from explorer.evaluation.runs import RunOptions, RunTable, run_table
from explorer.integrity.checkpoint import Checkpoint
from explorer.integrity.standings import Standings
from explorer.integrity.verification import Verification, examine
from explorer.limits import LIMITS
from explorer.model import Case, Finding, Locator, Ref, Standing, per_case
from explorer.review.entries import Entry, LinkAct, Ruling, TombstoneAct, digest_of
from explorer.review.news import News, inventory_of, news_since
from explorer.review.overlay import standing, verdicts, with_review
from explorer.rules.audit import Audit, audit_case, with_rules
from explorer.rules.own_rules import Rules
from explorer.server import visitor
from explorer.server.settings import current_settings
from explorer.ui import visit
from explorer.workspace.checkpoints import KeptCheckpoint
from explorer.workspace.ledger import Review
from explorer.workspace.library import OpenCase
from explorer.workspace.reviews import SourceReview
from explorer.workspace.settings import keep_rules, kept_rules
from explorer.workspace.store import Workspace
from explorer.workspace.versions import Version, Versions


@per_case
def _examined(case: Case, held: Checkpoint | None) -> tuple[Verification, dict[Ref, Standing]]:
    return examine(case, held)


@per_case
def _source(case: Case, home: Path, case_id: str, place: str) -> SourceReview:
    return SourceReview(Workspace(home), case, case_id, place)


@per_case
def _news(case: Case, rules: str | None, home: Path, earlier: str) -> News | None:
    inventory = Versions(Workspace(home)).inventory(earlier)
    return news_since(inventory, case, _audit(case, rules).findings) if inventory else None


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
        self._place = self._library.place_of(opened)
        self.source = _source(self.case, self._library.workspace.home, opened.id, self._place)
        self._before: list[Version] = []
        """The earlier versions of its log, the latest first."""
        try:
            if all(demo.case_id != opened.id for demo in DEMOS):
                self._before = self.source.earlier_versions()
            self.review = self.source.read()
        except WorkspaceError as error:
            self.review = Review((), (str(error),))
        self._places = [self._place, *(version.place for version in self._before if version.place)]
        self.kept = KeptCheckpoint(self._library.workspace, self._places)
        self.held, self.checkpoint_fault = None, None
        try:
            self.held = self.kept.read()
        except InputError as error:
            self.checkpoint_fault = str(error)

    @property
    def log(self) -> str:
        """The same for each version of a log."""
        return self._before[-1].digest if self._before else self.source.digest

    @property
    def earlier(self) -> Version | None:
        return next(iter(self._before), None)

    @cached_property
    def earlier_case(self) -> Case | None:
        """The last version, where the workspace or the server still holds its bytes."""
        with suppress(ExplorerError):
            if self.earlier and self.earlier.case_id:
                opened = self._library.open(self.earlier.case_id)
                return opened.case if opened.version[1] == self.earlier.digest else None
        return None

    def remember(self) -> None:
        """Keep what the next version will be compared with."""
        if self.is_due and self._place not in (demo.case_id for demo in DEMOS):
            with suppress(WorkspaceError):
                self._remember(self.case)

    def _remember(self, case: Case | None) -> None:
        if case and not self.source.versions.has_inventory(digest_of(case)):
            inventory = inventory_of(case, _audit(case, self.rules).findings)
            self.source.versions.keep_inventory(digest_of(case), inventory)

    @cached_property
    def news(self) -> News | None:
        if self.earlier is None:
            return None
        if not self.source.versions.has_inventory(self.earlier.digest):
            self._remember(self.earlier_case)
        return _news(self.case, self.rules, self._library.workspace.home, self.earlier.digest)

    @cached_property
    def rules(self) -> str | None:
        """The text of those that a reviewer kept for this case, or else of its demo's or the server's."""
        kept = kept_rules(self._library.workspace, self._places)
        demo = next((demo for demo in DEMOS if demo.case_id == self.opened.id), None)
        return kept or (demo.rules if demo else current_settings().rules)

    def keep_rules(self, text: str) -> None:
        if guest := visitor.guest():
            guest.check_room(len(text))
        keep_rules(self._library.workspace, self._place, text)

    @cached_property
    def stale_since(self) -> datetime | None:
        """When the files were read, if they have changed on disk since."""
        return self.opened.read_at if self._library.is_stale(self.opened) else None

    @cached_property
    def reviewed(self) -> Case:
        """The case with the reviewers' links and tombstones."""
        drawn: list[Entry] = [
            e for e in standing(self.review.entries) if isinstance(e.act, LinkAct | TombstoneAct)
        ]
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
