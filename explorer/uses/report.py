"""Writing an audit report."""

import threading
from collections.abc import Sequence
from datetime import UTC, datetime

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
from explorer.export.report import (
    REPORT_VERSION,
    FileSummary,
    FurtherResult,
    Premises,
    Report,
    as_reported,
    current_versions,
    results_of,
)
from explorer.export.report_page import render
from explorer.inputs.files import title_of
from explorer.integrity.verification import GivenCheckpoint, with_checkpoint
from explorer.limits import LIMITS
from explorer.model import Case, Progress, unwatched
from explorer.model.lines import converted
from explorer.review.entries import Review
from explorer.rules.audit import titles
from explorer.rules.own_rules import GivenRules, as_rules
from explorer.statements import Statement
from explorer.times import format_time
from explorer.workspace.results import KeptResults
from . import drift
from .outputs import Output, write
from .review import GivenReview, as_source


class WrittenReport(Struct, frozen=True):
    output: str | None
    verdict: str
    audit_findings: int
    warnings: list[Statement]
    """Of its replays, with what they did not run."""


def report(
    case: Case,
    output: Output,
    *,
    checkpoint: GivenCheckpoint = None,
    rules: GivenRules = None,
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
    stale_since: datetime | None = None,
    timeout: float | None = LIMITS.provider_seconds,
    progress: Progress = unwatched,
    stop: threading.Event | None = None,
    announce: Announce | None = None,
) -> WrittenReport:
    """Write one offline HTML file, which anyone with the originals can recheck.

    `providers` answer the questions of records again. The prompts of traces are sent only to `models`.
    """
    case, held = with_checkpoint(case, checkpoint)
    own_rules = as_rules(rules)
    source = as_source(review, case)
    ledger = source.read() if source else Review()
    premises = Premises(
        format="decision-explorer.report",
        schema_version=REPORT_VERSION,
        title=title or title_of(case.files),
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
        stale_since=stale_since,
    )
    results = results_of(case, premises, own_rules)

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
    if replay and models and not models.keys().isdisjoint(model_names(case.select(None))):
        further.append(FurtherResult(None, replayed("call", models)))
    if source:
        kept = KeptResults(source)
        further += [FurtherResult(str(about), as_reported(kept.read(about))) for about in kept.listed()]
    made = Report(**structs.asdict(premises), results=results, drift=of_records, drift_results=further)
    return WrittenReport(
        output=write(case, output, render(made).encode()),
        verdict=results.verification.verdict,
        audit_findings=len(results.audit.findings),
        warnings=warnings,
    )
