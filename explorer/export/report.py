"""What an audit report holds. Everything but its title, time and review is computed from the files."""

import platform
import threading
from collections.abc import Container, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Literal

from msgspec import Struct

from explorer.analysis.coverage import coverage
from explorer.drift.dispatch import Dispatch
from explorer.drift.plan import Plan, graphs_of
from explorer.drift.replay import run_replay
from explorer.errors import ProviderError
from explorer.evaluation.runs import RunOptions
from explorer.integrity.checkpoint import Checkpoint
from explorer.integrity.standings import Standings
from explorer.integrity.verification import Verification, examine
from explorer.limits import LIMITS
from explorer.model import Case, Coverage, Finding, Problem, Progress, Ref, unwatched
from explorer.model.columns import Columns
from explorer.model.lines import Time, converted
from explorer.phrases import clip
from explorer.providers.functions import Provider
from explorer.review.entries import Entry, Ruling, digest_of
from explorer.review.overlay import gravest, verdicts, with_review
from explorer.rules.audit import Audit, audit_case, titles
from explorer.rules.own_rules import Rules
from explorer.statements import NotDone, Statement
from explorer.times import format_time
from .analyses import kept_analyses, run_analyses
from .drift_results import Section
from .picture import Picture, picture_of

REPORT_VERSION = 3


class Replayed(Struct, frozen=True):
    graph: str
    node: str
    provider: str | None
    recorded_seed: int | None
    seed: int | None
    recorded: str | None
    replayed: str | None
    state_hash: str | None
    category: str
    basis: str
    decision_agreed: bool | None
    hash_changed: bool


class Drift(Struct, frozen=True):
    seed_offset: int
    providers: list[str]
    """The names in the files that had a provider. A recheck asks for the same, and imports none itself."""
    nodes: list[Replayed]
    warnings: list[Statement]
    not_run: NotDone = []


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
    rests_on: str
    picture: Picture


class Results(Struct, frozen=True):
    """What follows from the files, the checkpoint and the review, without calling a provider."""

    digest: str
    counts: dict[str, int]
    coverage: dict[str, Coverage]
    problems: list[Problem]
    verification: Verification
    audit: Audit
    flagged: list[Flagged]
    not_pictured: int
    analyses: list[Section] = []


class FileSummary(Struct, frozen=True):
    name: str
    size: int
    sha256: str
    format: str | None


_FIRST_CHECKS = (
    *("answer_outside_set", "missing_evidence", "evidence_after_decision", "unsupplied_field", "cycle"),
    *("sampled_without_seed", "relies_on_expired", "relies_on_tombstoned", "inconsistent_decisions"),
    "action_after_rejection",
)


class Report(Struct, frozen=True, omit_defaults=True):
    format: Literal["decision-explorer.report"]
    schema_version: int
    title: str
    made_at: Time
    versions: dict[str, str]
    files: list[FileSummary]
    snapshot_times: dict[str, str]
    checkpoint: Checkpoint | None
    review: list[Entry]
    review_breaks: list[str]
    results: Results
    drift: Drift | None
    later_checks: list[str] = []
    """The kinds of finding that were looked for besides the first ten, which a recheck keeps to."""
    drift_results: list[Section] = []
    """Those that the workspace kept, and a replay of the model calls in traces."""
    columns: Columns | None = None
    run_options: RunOptions = RunOptions()
    rules: str | None = None
    """The text of the reviewer's rule file."""
    stale_since: Time | None = None
    """When the files were read, if they had changed on disk by the time that it was made."""

    @property
    def checks(self) -> tuple[str, ...]:
        return (*_FIRST_CHECKS, *self.later_checks)


def current_versions() -> dict[str, str]:
    return {"Decision Explorer": version("decision-explorer"), "Python": platform.python_version()}


def make_report(
    case: Case,
    title: str,
    *,
    checkpoint: Checkpoint | None = None,
    review: Sequence[Entry] = (),
    review_breaks: Sequence[str] = (),
    drift: Drift | None = None,
    drift_results: Sequence[Section] = (),
    stale_since: datetime | None = None,
    rules: Rules | None = None,
    run_options: RunOptions = RunOptions(),  # noqa: B008 - it is frozen
) -> Report:
    return Report(
        format="decision-explorer.report",
        schema_version=REPORT_VERSION,
        title=title,
        made_at=datetime.now(UTC).replace(microsecond=0),
        versions=current_versions(),
        files=[converted(file, FileSummary) for file in case.files],
        snapshot_times={
            s.file: format_time(s.taken_at) for s in case.snapshots if s.dated_by_reviewer and s.taken_at
        },
        checkpoint=checkpoint,
        review=[entry.without_fields() for entry in review],
        review_breaks=list(review_breaks),
        results=results_of(case, checkpoint, review, titles(), rules, run_options),
        run_options=run_options,
        columns=case.columns,
        rules=rules.text if rules else None,
        drift=drift,
        drift_results=list(drift_results),
        stale_since=stale_since,
        later_checks=[kind for kind in titles() if kind not in _FIRST_CHECKS],
    )


def results_of(
    case: Case,
    checkpoint: Checkpoint | None,
    review: Sequence[Entry],
    checks: Container[str],
    rules: Rules | None,
    run_options: RunOptions,
) -> Results:
    verification, checked = examine(case, checkpoint)
    reviewed = with_review(case, review)
    standings, audit = Standings(reviewed, checked), audit_case(reviewed, checks, rules)
    judged = verdicts(review)
    by_reviewers = [ref for ref, rulings in judged.items() if gravest(rulings) != "accept"]
    findings: list[Finding] = [*(f for f in verification.findings if f.breaks), *audit.findings]
    by_checks = list(dict.fromkeys(f.ref for f in findings if f.ref and f.ref not in judged))
    return Results(
        digest=digest_of(case),
        counts={
            "decision": case.decision_count,
            "graph": len(case.graphs),
            "edge": sum(len(graph.edges) for graph in case.graphs.values()),
            "snapshot": len(case.snapshots),
        },
        coverage=coverage(case),
        problems=list(case.problems),
        verification=verification,
        audit=audit,
        flagged=[
            _flagged(reviewed, ref, judged.get(ref, {}), standings)
            for ref in (*by_reviewers, *by_checks[: LIMITS.report_pictures])
        ],
        not_pictured=max(len(by_checks) - LIMITS.report_pictures, 0),
        analyses=[*kept_analyses(case, review), *run_analyses(case, audit.findings, run_options)],
    )


def _flagged(case: Case, ref: Ref, rulings: dict[str, Ruling], standings: Standings) -> Flagged:
    node = case.node(ref)
    question, choice = (text and clip(text, LIMITS.characters_shown) for text in (node.question, node.choice))
    return Flagged(
        graph=ref.graph,
        node=ref.node,
        verdicts=rulings,
        question=question,
        choice=choice,
        origin=node.basis,
        agent=node.agent,
        time=format_time(node.timestamp) if node.timestamp else None,
        standing=standings.of(ref).reason,
        rests_on=standings.rests_on(ref),
        picture=picture_of(case.graphs[ref.graph], ref.node, standings),
    )


def named_providers(case: Case) -> list[str]:
    return sorted({provider for _, node in case.decisions() if (provider := node.call.provider)})


def drift_of(
    case: Case,
    providers: Mapping[str, Provider],
    seed_offset: int,
    progress: Progress = unwatched,
    timeout: float | None = LIMITS.provider_seconds,
    stop: threading.Event | None = None,
) -> Drift | None:
    """A replay of all but the traces with model calls, or None if no decision there names a provider."""
    case = case.only(graphs_of(case, "record"))
    if not (names := named_providers(case)):
        return None
    replay = run_replay(Plan(case, providers), seed_offset, Dispatch(timeout, stop, progress))
    if replay.remaining:
        raise ProviderError(
            "The replay was stopped, and part of one is not reported. Start again, or leave it out."
        )
    nodes = []
    for outcome in replay.nodes:
        call = case.node(Ref(outcome.graph, outcome.node)).call
        nodes.append(converted(outcome, Replayed, provider=call.provider, recorded_seed=call.seed))
    return Drift(
        seed_offset, [name for name in names if name in providers], nodes, replay.warnings, replay.not_run
    )
