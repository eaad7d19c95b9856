"""Writing an audit report."""

import os
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, structs

from explorer.drift.answerers import Providers
from explorer.drift.calls.planned_calls import model_names
from explorer.drift.calls.tool_lists import Tools
from explorer.drift.dispatch import Announce
from explorer.drift.display import describe_calls
from explorer.drift.plan import graphs_of
from explorer.drift.records.evaluator import provider_names
from explorer.drift.results import Replay, RowKind
from explorer.errors import ProviderError
from explorer.evaluation.runs import RunOptions
from explorer.export.masked_reports import masked_report, masker_of
from explorer.export.report import (
    REPORT_VERSION,
    FileSummary,
    FurtherResult,
    Premises,
    Report,
    Signing,
    as_reported,
    current_versions,
    results_of,
)
from explorer.export.report_page import render
from explorer.integrity.signatures import GivenPath, Key, as_key
from explorer.integrity.verification import GivenCheckpoint, with_checkpoint
from explorer.limits import LIMITS
from explorer.masking.masker import Level
from explorer.model import Case, Progress, unwatched
from explorer.model.lines import converted
from explorer.phrases import count
from explorer.review.entries import FindingAct, Review
from explorer.review.overlay import current_conclusion, with_review
from explorer.review.register import Settlement, settlements_in
from explorer.rules.audit import titles
from explorer.rules.own_rules import GivenRules, Rules, as_rules
from explorer.statements import Statement
from explorer.times import format_time
from explorer.workspace.results import KeptResults
from . import drift
from .audit import audit
from .judge import judged
from .outputs import Output, outdated_signature, write_signed
from .review import GivenReview, as_source

REPORT_FILE = "audit-report.html"
"""What a report that is written to no path calls itself."""


class WrittenReport(Struct, frozen=True):
    output: str | None
    verdict: str
    audit_findings: int
    warnings: list[Statement]
    """Of its replays, with what they did not run."""
    masked: dict[str, int]
    signature: str | None


def report(
    case: Case,
    output: Output,
    *,
    checkpoint: GivenCheckpoint = None,
    rules: GivenRules = None,
    judge: object = None,
    review: GivenReview = False,
    replay: bool = True,
    providers: Providers | None = None,
    models: Providers | None = None,
    seed_offset: int = 0,
    tools: Tools = None,
    fresh: bool = False,
    ignore_tools: Sequence[str] = (),
    success: str | None = None,
    title: str | None = None,
    scope: str | None = None,
    conclusion: str | None = None,
    reviewer: str | None = None,
    mask: Level = "personal",
    sign: Key | GivenPath | None = None,
    stale_since: datetime | None = None,
    timeout: float | None = LIMITS.provider_seconds,
    progress: Progress = unwatched,
    stop: threading.Event | None = None,
    announce: Announce | None = None,
) -> WrittenReport:
    """Write one offline HTML file, which anyone with the originals can recheck.

    `providers` answer the questions of records again. The prompts of traces are sent only to `models`.
    The title, the scope and the conclusion are those that the review has for these files, unless given.
    """
    case, held = with_checkpoint(case, checkpoint)
    source = as_source(review, case)
    own_rules = judged(case, as_rules(rules), judge, source)
    ledger = source.read() if source else Review()
    key = as_key(sign)
    author, kept_words = current_conclusion(ledger.entries)
    premises = Premises(
        format="decision-explorer.report",
        schema_version=REPORT_VERSION,
        title=title or kept_words.title or _usual_title(case),
        scope=scope or kept_words.scope,
        conclusion=conclusion or kept_words.text,
        reviewer=(reviewer or "") if conclusion or not author else author,
        settlements=_settlements(case, own_rules, ledger),
        mask=mask,
        signing=Signing(key.fingerprint, _name_of(output)) if key else None,
        made_at=datetime.now(UTC).replace(microsecond=0),
        versions=current_versions(),
        files=[converted(file, FileSummary) for file in case.files],
        snapshot_times={
            snapshot.file: format_time(snapshot.taken_at)
            for snapshot in case.snapshots
            if snapshot.dated_by_reviewer and snapshot.taken_at
        },
        checkpoint=held,
        review=[entry.without_fields() for entry in ledger.entries],
        review_breaks=list(ledger.breaks),
        checks=list(titles()),
        columns=case.columns,
        run_options=RunOptions(tuple(ignore_tools), success),
        rules=own_rules.text if own_rules else None,
        answers=own_rules.answers if own_rules else (),
        stale_since=stale_since,
    )
    masker = masker_of(case, premises)
    results = results_of(case, premises, own_rules, masker)

    def replayed(kind: RowKind, answering: Providers | None) -> Replay:
        result = drift.replay(
            case,
            seed_offset=seed_offset,
            providers=answering,
            only=kind,
            tools=tools,
            fresh=fresh,
            timeout=timeout,
            stop=stop,
            progress=progress,
            announce=announce,
        )
        if result.remaining:
            raise ProviderError(
                f"The replay was stopped after {describe_calls(result)}, and part of one is not reported. "
                "Start again, or leave it out."
            )
        warnings.extend([*result.not_run, *result.warnings])
        return as_reported(result)

    warnings: list[Statement] = []
    further = []
    of_records = (
        replayed("record", providers) if replay and provider_names(graphs_of(case, "record")) else None
    )
    if replay and models and not models.keys().isdisjoint(model_names(case)):
        further.append(FurtherResult(None, replayed("call", models)))
    if source:
        kept = KeptResults(source)
        further += [FurtherResult(str(about), as_reported(kept.read(about))) for about in kept.listed()]
    made = Report(**structs.asdict(premises), results=results, drift=of_records, drift_results=further)
    made = masked_report(case, made, masker)
    name, signature = write_signed(case, output, render(made).encode(), key)
    return WrittenReport(
        output=name,
        verdict=results.verification.verdict,
        audit_findings=len(results.audit.findings),
        warnings=[*warnings, *outdated_signature(name, key)],
        masked=made.masked,
        signature=signature,
    )


def _name_of(output: Output) -> str:
    return Path(output).name if isinstance(output, str | os.PathLike) else REPORT_FILE


def _usual_title(case: Case) -> str:
    if runs := sum(graph.run is not None for graph in case.graphs.values()):
        return f"Audit of {count(runs, 'agent run')}"
    return f"Audit of {count(case.decision_count, 'decision')}"


def _settlements(case: Case, rules: Rules | None, ledger: Review) -> dict[int, Settlement]:
    if not any(isinstance(entry.act, FindingAct) for entry in ledger.entries):
        return {}
    return settlements_in(case, audit(with_review(case, ledger.entries), rules).findings, ledger)
