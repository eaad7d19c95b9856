"""Checking a case, and taking a checkpoint of it."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.signatures import GivenPath, Key, as_key
from explorer.integrity.verification import verify_chain
from explorer.model import Case
from explorer.review.finding_ids import identified
from explorer.review.overlay import with_review
from explorer.review.register import registered
from explorer.review.validation import with_validations
from explorer.rules.audit import Audit, audit_case
from explorer.rules.own_rules import GivenRules, as_rules
from explorer.statements import Statement, stated
from .judge import judged
from .outputs import Output, outdated_signature, write_signed
from .review import GivenReview, as_source


def audit(
    case: Case, rules: GivenRules = None, *, review: GivenReview = False, judge: object = None
) -> Audit:
    """What looks wrong in the decisions, by the built-in checks and by `rules`: a `Rules`, or a rule file.

    With a review, each finding has its status. `judge` is an `Endpoint` or a `LocalModel`, for rules
    in plain words.
    """
    source = as_source(review, case)
    ledger = source.read() if source else None
    reviewed = with_review(case, ledger.entries) if ledger else case
    own = judged(case, as_rules(rules), judge, source)
    result = audit_case(reviewed, own=own)
    if own and ledger:
        result = with_validations(result, own.answers, ledger.entries)
    findings = identified(case, result.findings)
    return replace(
        result,
        findings=registered(case, findings, ledger) if ledger else findings,
        warnings=list(case.problems),
    )


class WrittenCheckpoint(Struct, frozen=True):
    output: str | None
    files: int
    parts: int
    fingerprint: str
    warnings: list[Statement]
    signature: str | None


def checkpoint(
    case: Case, output: Output, *, read_at: datetime | None = None, sign: Key | GivenPath | None = None
) -> WrittenCheckpoint:
    """Write a small file against which later changes show. `read_at` is for files that have changed since."""
    taken, key = take_checkpoint(case, read_at), as_key(sign)
    name, signature = write_signed(case, output, taken.as_bytes(), key)
    broken = [stated("checkpoint_of_broken_files")] if verify_chain(case).verdict == "broken" else []
    return WrittenCheckpoint(
        output=name,
        files=len(taken.files),
        parts=sum(len(file.parts) for file in taken.files),
        fingerprint=taken.fingerprint,
        warnings=[*broken, *outdated_signature(name, key)],
        signature=signature,
    )
