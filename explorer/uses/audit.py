"""Checking a case, and taking a checkpoint of it."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.verification import verify_chain
from explorer.model import Case
from explorer.rules.audit import Audit, audit_case
from explorer.rules.own_rules import GivenRules, as_rules
from explorer.statements import Statement, stated
from .outputs import Output, write


def audit(case: Case, rules: GivenRules = None) -> Audit:
    """What looks wrong in the decisions, by the built-in checks and by `rules`: a `Rules`, or a rule file."""
    return replace(audit_case(case, own=as_rules(rules)), warnings=list(case.problems))


class WrittenCheckpoint(Struct, frozen=True):
    output: str | None
    files: int
    parts: int
    fingerprint: str
    warnings: list[Statement]


def checkpoint(case: Case, output: Output, *, read_at: datetime | None = None) -> WrittenCheckpoint:
    """Write a small file against which later changes show. `read_at` is for files that have changed since."""
    taken = take_checkpoint(case, read_at)
    return WrittenCheckpoint(
        output=write(case, output, taken.as_bytes()),
        files=len(taken.files),
        parts=sum(len(file.parts) for file in taken.files),
        fingerprint=taken.fingerprint,
        warnings=[stated("checkpoint_of_broken_files")] if verify_chain(case).verdict == "broken" else [],
    )
