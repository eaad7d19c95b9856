"""What an audit report holds: what it was made with, and the facts that follow."""

import platform
from importlib.metadata import version
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from explorer.analysis.coverage import coverage
from explorer.drift.results import Ablation, Replay, Result
from explorer.evaluation.runs import RunOptions, RunTable
from explorer.integrity.checkpoint import Checkpoint
from explorer.integrity.coverage import under_checkpoint
from explorer.integrity.standings import Standings
from explorer.integrity.verification import Verification, examine
from explorer.limits import LIMITS
from explorer.model import Case, Coverage, Finding, Problem, Ref
from explorer.model.columns import Columns
from explorer.model.lines import Time
from explorer.phrases import clip
from explorer.review.entries import Entry, Ruling, digest_of
from explorer.review.overlay import gravest, verdicts, with_review
from explorer.rules.audit import Audit, audit_case
from explorer.rules.own_rules import Rules
from explorer.statements import Statement
from explorer.times import format_time
from .analyses import PinnedAnalysis, pinned_analyses, runs_of
from .picture import Ancestry, ancestry_of

REPORT_VERSION = 3
PRODUCT = "Decision Explorer"
AnyResult = TypeVar("AnyResult", bound=Result)


class FileSummary(Struct, frozen=True):
    name: str
    size: int
    sha256: str
    format: str | None


class Premises(Struct, frozen=True, kw_only=True):
    """What a report was made with. A recheck starts from these, in a report of any release."""

    format: Literal["decision-explorer.report"]
    schema_version: int
    title: str
    made_at: Time
    versions: dict[str, str]
    files: list[FileSummary]
    snapshot_times: dict[str, str]
    checkpoint: Checkpoint | None
    review: list[Entry]
    review_breaks: list[Statement]
    checks: list[str]
    """The kinds of finding that were looked for."""
    columns: Columns | None = None
    run_options: RunOptions = RunOptions()
    rules: str | None = None
    """The text of the reviewer's rule file."""
    stale_since: Time | None = None
    """When the files were read, if they had changed on disk by the time that it was made."""


class Flagged(Struct, frozen=True):
    graph: str
    node: str
    verdicts: dict[str, Ruling]
    """By reviewer. Empty where only a check singled it out."""
    question: str | None
    choice: str | None
    origin: str
    agent: str | None
    time: str | None
    standing: Statement
    rests_on: Statement
    ancestry: Ancestry


class Results(Struct, frozen=True):
    """What follows from the files and the premises, without calling a provider."""

    digest: str
    counts: dict[str, int]
    coverage: dict[str, Coverage]
    problems: list[Problem]
    verification: Verification
    audit: Audit
    flagged: list[Flagged]
    not_pictured: int
    pinned: list[PinnedAnalysis]
    runs: RunTable | None


class FurtherResult(Struct, frozen=True):
    title: str | None
    """That under which the workspace kept it. None for the report's own replay of model calls."""
    result: Result


class Report(Premises, frozen=True, kw_only=True):
    """The data in a report."""

    results: Results
    drift: Replay | None
    """The replay of its records."""
    drift_results: list[FurtherResult]
    """A replay of its model calls, and the results that the workspace kept. No recheck runs these again."""


def current_versions() -> dict[str, str]:
    return {PRODUCT: version("decision-explorer"), "Python": platform.python_version()}


def as_reported(result: AnyResult) -> AnyResult:
    """Without the values that were read, and the prompts and replies that a report does not show."""
    if isinstance(result, Ablation):
        return replace(result, parts=[replace(part, text=clip(part.text, 400)) for part in result.parts])
    if not isinstance(result, Replay):
        return result
    rows = []
    for row in result.nodes:
        if not row.changed:
            row = replace(row, recorded_arguments=None, replayed_arguments=None)
        rows.append(replace(row, state={}, replayed_text=None))
    return replace(result, nodes=rows)


def results_of(case: Case, premises: Premises, rules: Rules | None) -> Results:
    verification, checked = examine(case, premises.checkpoint)
    reviewed = with_review(case, premises.review)
    standings = Standings(reviewed, checked)
    audit = audit_case(reviewed, premises.checks, rules)
    judged = verdicts(premises.review)
    by_reviewers = [ref for ref, rulings in judged.items() if gravest(rulings) != "accept"]
    findings: list[Finding] = [*(f for f in verification.findings if f.breaks), *audit.findings]
    by_checks = list(dict.fromkeys(f.ref for f in findings if f.ref and f.ref not in judged))
    return Results(
        digest=digest_of(case),
        counts={
            "decision": case.decision_count,
            "graph": len(case.graphs),
            "edge": case.census.edges,
            "snapshot": len(case.snapshots),
        },
        coverage=under_checkpoint(coverage(case), case, premises.checkpoint),
        problems=list(case.problems),
        verification=verification,
        audit=audit,
        flagged=[
            _flagged(reviewed, ref, judged.get(ref, {}), standings)
            for ref in (*by_reviewers, *by_checks[: LIMITS.report_pictures])
        ],
        not_pictured=max(len(by_checks) - LIMITS.report_pictures, 0),
        pinned=pinned_analyses(case, premises.review),
        runs=runs_of(case, audit.findings, premises.run_options),
    )


def _flagged(case: Case, ref: Ref, rulings: dict[str, Ruling], standings: Standings) -> Flagged:
    node = case.node(ref)
    return Flagged(
        graph=ref.graph,
        node=ref.node,
        verdicts=rulings,
        question=node.question and clip(node.question, LIMITS.characters_shown),
        choice=node.choice and clip(node.choice, LIMITS.characters_shown),
        origin=node.basis,
        agent=node.agent,
        time=format_time(node.timestamp) if node.timestamp else None,
        standing=standings.of(ref).reason,
        rests_on=standings.rests_on(ref),
        ancestry=ancestry_of(case.graphs[ref.graph], ref.node, standings),
    )
