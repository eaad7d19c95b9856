"""The open case with its verification, its review and its audit checks, each computed once."""

from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any

import streamlit as st

from explorer.demos.catalogue import DEMOS
from explorer.errors import ExplorerError, FileChangedError, InputError, WorkspaceError
from explorer.evaluation.prices import Prices
from explorer.evaluation.runs import RunOptions, RunTable, run_table
from explorer.inputs import decode
from explorer.integrity.checkpoint import Checkpoint, parse_checkpoint
from explorer.integrity.standings import Standings
from explorer.integrity.verification import Verification, examine
from explorer.limits import LIMITS
from explorer.model import Case, Finding, Graph, Locator, Ref, gravity, per_case
from explorer.review.entries import FindingAct, LinkAct, Review, Ruling, TombstoneAct
from explorer.review.news import News, inventory_of, news_since
from explorer.review.overlay import standing, with_review
from explorer.review.register import registered
from explorer.review.verdicts import shown_to, verdicts
from explorer.rules.audit import Audit
from explorer.rules.own_rules import Rules
from explorer.rules.rule_file import actions_in, as_toml, entries_in
from explorer.server import visitor
from explorer.server.open_case import OpenCase
from explorer.server.settings import current_settings
from explorer.statements import stated
from explorer.traces.conduct.checks import CONDUCT
from explorer.ui import secrecy, visit
from explorer.uses.audit import audit
from explorer.uses.judge import with_kept_answers
from explorer.workspace.reviews import SourceReview
from explorer.workspace.sources import Version, outlines_of
from .reviewer_name import reviewer

_examined = per_case(examine)
_with_review = per_case(with_review)
_parsed = per_case(lambda case, text: Rules(text))


@per_case
def _news(case: Case, rules: Rules | None, source: SourceReview, earlier: str) -> News | None:
    if (inventory := source.inventory(earlier)) is None:
        return None
    findings = _audit(case, rules).findings
    return news_since(inventory, outlines_of(source.workspace, earlier), source.matcher, findings)


@per_case
def _checkpoint(case: Case, data: bytes) -> Checkpoint:
    return parse_checkpoint("The copy in the workspace", data)


@per_case
def _audit(case: Case, rules: Rules | None) -> Audit:
    return audit(case, rules)


@per_case
def _registered(case: Case, rules: Rules | None, review: Review) -> list[Finding]:
    return registered(case, _audit(case, rules).findings, review)


@per_case
def _from_reading(case: Case) -> list[Finding]:
    return list(map(Locator(case).located, case.findings))


@per_case
def _runs(case: Case, rules: Rules | None, options: RunOptions, is_due: bool) -> RunTable:
    findings = _audit(case, rules).findings if is_due else _from_reading(case)
    return run_table(
        case, findings, frozenset(options.ignore_tools), options.success, Prices(current_settings().prices)
    )


@per_case
def _found_on_nodes(case: Case, rules: Rules | None) -> dict[Ref, list[Finding]]:
    found: dict[Ref, list[Finding]] = {}
    for finding in _audit(case, rules).findings:
        if finding.ref:
            found.setdefault(finding.ref, []).append(finding)
    return found


@per_case
def _conduct(case: Case, graph: Graph) -> list[Finding]:
    return sorted(CONDUCT.in_graph(case, graph), key=lambda finding: -gravity(finding.severity))


def run_options() -> RunOptions:
    return RunOptions(tuple(visit.several("ignore")), visit.get("success"))


class Assessment:
    """Made on every run of a page. The ledger and the checkpoint are read again: others may have written."""

    def __init__(self, opened: OpenCase) -> None:
        self.opened, self.case, self._library = opened, opened.case, visit.library()
        self.source = visit.source_review(opened)
        self._demo = next((demo for demo in DEMOS if demo.case_id == opened.id), None)
        self.versions: list[Version] = []
        """Those of its source, the earliest first."""
        self.held: Checkpoint | None = None
        self.checkpoint_fault: str | None = None
        try:
            if opened.read_at:
                self.source.register()
            self.versions = self.source.versions()
            if kept := self.source.setting("checkpoint"):
                self.held = _checkpoint(self.case, kept)
        except InputError as error:
            self.checkpoint_fault = str(error)
        except WorkspaceError:
            pass  # Reading the review says why.
        try:
            self.review = self.source.read()
        except WorkspaceError as error:
            self.review = Review((), (stated("quoted", text=error),))
        entries = shown_to(reviewer(), self.review.entries)
        self.withheld = len(self.review.entries) - len(entries)
        """How many entries this reviewer may not see yet."""
        self.review = self.review._replace(entries=entries)

    @property
    def log(self) -> str:
        """The same for each version of a log, and for one sheet of it."""
        return f"{self.versions[0].digest if self.versions else self.source.digest} {self.source.sheet}"

    @property
    def earlier(self) -> Version | None:
        place = next(
            (n for n, version in enumerate(self.versions) if version.digest == self.source.digest), 0
        )
        return self.versions[place - 1] if place and not self._demo else None

    @property
    def is_older_than_checkpoint(self) -> bool:
        earlier = [version for version in self.versions[:-1] if version.digest == self.source.digest]
        return bool(
            earlier and self.held and datetime.fromisoformat(earlier[0].opened_at) <= self.held.taken_at
        )

    @cached_property
    def earlier_opened(self) -> OpenCase | None:
        """The last version, where the workspace or the server still holds its bytes."""
        with suppress(ExplorerError):
            if opened := self.earlier and self._library.open_version(self.earlier.digest):
                secrecy.cover(self.opened.id, opened.case)
                return opened
        return None

    def remember(self) -> None:
        """Keep what the next version will be compared with."""
        if self.is_due and not self._demo:
            with suppress(WorkspaceError):
                self._remember(self.source)

    def _remember(self, source: SourceReview) -> None:
        if not source.has_inventory(source.digest):
            source.keep_inventory(inventory_of(source.case, _audit(source.case, self.own_rules).findings))

    @cached_property
    def news(self) -> News | None:
        if self.earlier is None:
            return None
        if not self.source.has_inventory(self.earlier.digest) and self.earlier_opened:
            with suppress(FileChangedError):
                self._remember(visit.source_review(self.earlier_opened))
        return _news(self.case, self.own_rules, self.source, self.earlier.digest)

    @cached_property
    def rules(self) -> str | None:
        """The text of those that a reviewer kept for its source, or else of its demo's or the server's."""
        with suppress(WorkspaceError):
            if kept := self.source.setting("rules"):
                return decode(kept)
        return self._demo.rules if self._demo else current_settings().rules

    @cached_property
    def own_rules(self) -> Rules | None:
        """With what a judge has said of this version."""
        rules = _parsed(self.case, self.rules) if self.rules else None
        with suppress(WorkspaceError):
            return with_kept_answers(rules, self.source) if rules and rules.asking else rules
        return rules

    @property
    def actions(self) -> dict[str, bool]:
        return actions_in("The rules", self.rules) if self.rules else {}

    def keep_rules(
        self, entries: list[dict[str, Any]] | None = None, actions: dict[str, bool] | None = None
    ) -> None:
        """What is not given stays as it is."""
        if entries is None:
            entries = entries_in("The rules", self.rules) if self.rules else []
        self.keep("rules", as_toml(entries, self.actions if actions is None else actions).encode())

    def keep(self, setting: str, data: bytes) -> None:
        if guest := visitor.guest():
            guest.check_room(len(data))
        self.source.keep_setting(setting, data)

    @cached_property
    def stale_since(self) -> datetime | None:
        """When the files were read, if they have changed on disk since."""
        return self.opened.read_at if self._library.is_stale(self.opened) else None

    @cached_property
    def reviewed(self) -> Case:
        """The case with the reviewers' links and tombstones."""
        drawn = [e for e in standing(self.review.entries) if isinstance(e.act, LinkAct | TombstoneAct)]
        case = _with_review(self.case, tuple(drawn))
        return self.own_rules.applied_to(case) if self.own_rules else case

    @property
    def is_due(self) -> bool:
        """A large case is verified and audited only once the reviewer has been to the Audit page."""
        small = self.case.decision_count <= LIMITS.decisions_at_once
        return small or st.session_state.get("audited") == visit.get("case")

    def make_due(self) -> None:
        with st.spinner("Checking every record. A large case takes a while, once."):
            _examined(self.case, self.held)
            _audit(self.reviewed, self.own_rules)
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
        return _audit(self.reviewed, self.own_rules)

    @cached_property
    def register(self) -> list[Finding]:
        """The audit's findings, each with its status."""
        entries = tuple(entry for entry in standing(self.review.entries) if isinstance(entry.act, FindingAct))
        return _registered(
            self.reviewed, self.own_rules, Review(entries, superseded_at=self.review.superseded_at)
        )

    def found_on(self, ref: Ref) -> list[Finding]:
        return _found_on_nodes(self.reviewed, self.own_rules).get(ref, [])

    def conduct_in(self, graph: Graph) -> list[Finding]:
        """The gravest first. Of one run, they are there before a large case is audited."""
        return _conduct(self.reviewed, graph)

    def broken_rules(self, ref: Ref) -> list[Finding]:
        found = self.found_on(ref) if self.rules and self.is_due else []
        return [finding for finding in found if finding.rule or finding.rules]

    def judged_in(self, graph: str, ref: Ref | None) -> list[Finding]:
        """What a model found in a decision, or else in a whole run."""
        found = self.audit.findings if self.own_rules and self.own_rules.answers and self.is_due else []
        return [
            finding for finding in found if finding.judge and (finding.graph, finding.ref) == (graph, ref)
        ]

    @property
    def runs(self) -> RunTable:
        return _runs(self.reviewed, self.own_rules, run_options(), self.is_due)

    @cached_property
    def verdicts(self) -> dict[Ref, dict[str, Ruling]]:
        return verdicts(self.review.entries)
