"""The open case with its verification, its review and its audit checks, each computed once."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import streamlit as st

from explorer.errors import WorkspaceError
from explorer.integrity.checkpoint import Checkpoint
from explorer.integrity.standings import Standings
from explorer.integrity.verification import Verification, examine
from explorer.limits import LIMITS
from explorer.model import Case, Finding, Locator, Ref, Standing, per_case
from explorer.review.entries import Entry, Judgement, Note, Ruling
from explorer.review.overlay import verdicts, with_review
from explorer.rules.audit import Audit, audit_case
from explorer.ui import visit
from explorer.workspace.ledger import Ledger, Review
from explorer.workspace.store import Workspace


@dataclass(frozen=True)
class HeldCheckpoint:
    """The checkpoint that a visitor has brought. It stays in their session, and is never stored."""

    fingerprint: str
    name: str = field(compare=False)
    checkpoint: Checkpoint = field(compare=False)


def held_checkpoint() -> HeldCheckpoint | None:
    case_id, held = st.session_state.get("checkpoint", (None, None))
    return held if case_id == visit.get("case") else None


@per_case
def _examined(case: Case, held: HeldCheckpoint | None) -> tuple[Verification, dict[Ref, Standing]]:
    return examine(case, held.checkpoint if held else None)


@per_case
def _ledger(case: Case, home: Path) -> Ledger:
    return Ledger(Workspace(home), case)


_with_review = per_case(with_review)
_audit = per_case(audit_case)


@per_case
def _from_reading(case: Case) -> list[Finding]:
    return list(map(Locator(case).located, case.findings))


class Assessment:
    """Made on every run of a page. Only the ledger is read again, since another reviewer may have written."""

    def __init__(self, case: Case) -> None:
        self.case, self.held = case, held_checkpoint()
        self.ledger = _ledger(case, visit.library().workspace.home)
        try:
            self.review = self.ledger.read()
        except WorkspaceError as error:
            self.review = Review((), (str(error),))

    @cached_property
    def reviewed(self) -> Case:
        """The case with the reviewers' links, tombstones and snapshots."""
        drawn: list[Entry] = [e for e in self.review.entries if not isinstance(e.act, Note | Judgement)]
        return _with_review(self.case, tuple(drawn))

    @property
    def is_due(self) -> bool:
        """A large case is verified and audited only once the reviewer has been to the Audit page."""
        small = self.case.decision_count <= LIMITS.decisions_at_once
        return small or st.session_state.get("audited") == visit.get("case")

    def make_due(self) -> None:
        with st.spinner("Checking every record. A large case takes a while, once."):
            _examined(self.case, self.held)
            _audit(self.reviewed)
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
        return _audit(self.reviewed)

    @cached_property
    def verdicts(self) -> dict[Ref, dict[str, Ruling]]:
        return verdicts(self.case, self.review.entries)
