"""What an audit report holds: what it was made with, and the facts that follow."""

import dataclasses
import platform
from datetime import datetime
from importlib.metadata import version
from typing import Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from explorer.analysis.coverage import coverage
from explorer.analysis.fields import fields_of
from explorer.drift.results import Ablation, Replay, Result
from explorer.evaluation.runs import RunOptions, RunTable
from explorer.integrity.checkpoint import Checkpoint
from explorer.integrity.coverage import under_checkpoint
from explorer.integrity.standings import Standings
from explorer.integrity.verification import Verification, examine
from explorer.limits import LIMITS
from explorer.masking.masker import Level, Masker
from explorer.model import Case, Coverage, Finding, Graph, Problem, Ref
from explorer.model.columns import Columns
from explorer.model.lines import Time
from explorer.phrases import clip
from explorer.review.entries import Entry, Ruling, digest_of
from explorer.review.finding_ids import identified
from explorer.review.overlay import with_review
from explorer.review.register import Settlement
from explorer.review.validation import with_validations
from explorer.review.verdicts import verdicts
from explorer.rules.asking.answers import Answers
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


class Signing(Struct, frozen=True):
    """What a recipient needs in order to check the signature, which stands in a file of its own."""

    key: str
    """Its fingerprint."""
    file: str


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
    scope: str = ""
    conclusion: str = ""
    reviewer: str = ""
    """Whose conclusion it is."""
    settlements: dict[int, Settlement] = {}
    """By the place of a finding in the audit. One without is open."""
    mask: Level = "none"
    masked: dict[str, int] = {}
    """How many different values of each kind."""
    is_chained: bool = True
    """False if the review is without its hashes, since they cover what the report withholds."""
    signing: Signing | None = None
    answers: tuple[Answers, ...] = ()
    """What a judge said of the rules in plain words."""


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
    period: tuple[Time, Time] | None
    """Of its dated decisions."""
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


def results_of(case: Case, premises: Premises, rules: Rules | None, masker: Masker) -> Results:
    """Only what they quote is masked so far."""
    with masker.quoting():
        # Another case, so that no result with other masks is taken from its cache or left there.
        return _results_of(dataclasses.replace(case) if masker.has_work else case, premises, rules, masker)


def _results_of(case: Case, premises: Premises, rules: Rules | None, masker: Masker) -> Results:
    verification, checked = examine(case, premises.checkpoint)
    reviewed = with_review(case, premises.review)
    standings = Standings(reviewed, checked)
    audit = audit_case(reviewed, premises.checks, rules)
    audit = replace(audit, findings=identified(case, audit.findings))
    audit = with_validations(audit, premises.answers, premises.review)
    judged = verdicts(premises.review)
    by_reviewers = [ref for ref, rulings in judged.items() if set(rulings.values()) != {"accept"}]
    findings: list[Finding] = [*(f for f in verification.findings if f.breaks), *audit.findings]
    found = dict.fromkeys(finding.ref for finding in findings if finding.ref and finding.ref not in judged)
    by_checks = [ref for ref in found if _has_picture(reviewed.graphs[ref.graph])]
    return Results(
        digest=digest_of(case),
        counts={
            "decision": case.decision_count,
            "graph": len(case.graphs),
            "edge": case.census.edges,
            "snapshot": len(case.snapshots),
        },
        period=_period_of(case),
        coverage=under_checkpoint(coverage(case), case, premises.checkpoint),
        problems=list(case.problems),
        verification=verification,
        audit=audit,
        flagged=[
            _flagged(reviewed, ref, judged.get(ref, {}), standings, masker)
            for ref in (*by_reviewers, *by_checks[: LIMITS.report_pictures])
        ],
        not_pictured=max(len(by_checks) - LIMITS.report_pictures, 0),
        pinned=pinned_analyses(case, premises.review),
        runs=runs_of(rules.applied_to(case) if rules else case, audit.findings, premises.run_options),
    )


def _has_picture(graph: Graph) -> bool:
    """A row has no ancestors, and those of a call only say what holds what."""
    return graph.shows_cause and not graph.columnar


def _period_of(case: Case) -> tuple[datetime, datetime] | None:
    times: list[datetime | None] = []
    for graph in case.graphs.values():
        if graph.columnar:
            times += fields_of(case.only([graph])).column("field", "time").values
        else:
            times += (node.timestamp for node in graph.decisions)
    dated = [time for time in times if time]
    return (min(dated), max(dated)) if dated else None


def _flagged(
    case: Case, ref: Ref, rulings: dict[str, Ruling], standings: Standings, masker: Masker
) -> Flagged:
    node = case.node(ref)
    return Flagged(
        graph=ref.graph,
        node=ref.node,
        verdicts=rulings,
        question=node.question and clip(masker.text(node.question), LIMITS.characters_shown),
        choice=node.choice and clip(masker.text(node.choice), LIMITS.characters_shown),
        origin=node.basis,
        agent=node.agent,
        time=format_time(node.timestamp) if node.timestamp else None,
        standing=standings.of(ref).reason,
        rests_on=standings.rests_on(ref),
        ancestry=ancestry_of(case.graphs[ref.graph], ref.node, standings, masker.text),
    )
