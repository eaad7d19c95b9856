"""The samples, rates and groups that reviewers kept, and an agent's runs: as facts, and as tables."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct, structs

from explorer.analysis.choice_rates import NO_PROOF, Rates, rate_rows, rates
from explorer.analysis.like_cases import Alike, alike
from explorer.analysis.samples import Sample
from explorer.errors import ArgumentError
from explorer.evaluation.associations import NO_CAUSE, association_rows, statement_on
from explorer.evaluation.expected import KINDS
from explorer.evaluation.runs import AgentRun, RunOptions, RunTable, run_table
from explorer.model import Case, Finding, Ref
from explorer.phrases import as_text, count, listing
from explorer.review.entries import Entry, PinnedGroups, PinnedRates, Ruling, SampleAct
from explorer.review.overlay import error_rate_of, gravest, sample_of, standing, verdicts
from explorer.traces.graph import traces_among
from .drift_results import Section


class PinnedAnalysis(Struct, frozen=True, omit_defaults=True):
    """Neither result is there if these files lack a field, a choice or a group that the entry names."""

    entry: str
    """Its hash."""
    rates: Rates | None = None
    groups: Alike | None = None


def _distinct(review: Sequence[Entry]) -> list[Entry]:
    return list({entry.act: entry for entry in standing(review)}.values())


def pinned_analyses(case: Case, review: Sequence[Entry]) -> list[PinnedAnalysis]:
    found = []
    for entry in _distinct(review):
        act = entry.act
        try:
            if isinstance(act, PinnedRates):
                found.append(PinnedAnalysis(entry.hash, rates=rates(case, **structs.asdict(act))))
            elif isinstance(act, PinnedGroups):
                found.append(PinnedAnalysis(entry.hash, groups=alike(case, act.fields, where=act.where)))
        except ArgumentError:
            found.append(PinnedAnalysis(entry.hash))
    return found


def runs_of(case: Case, findings: Sequence[Finding], options: RunOptions) -> RunTable | None:
    """Without the requests and arguments, which a report does not show, or money, since prices change."""
    if not traces_among(case.graphs.values()):
        return None
    table = run_table(case, findings, frozenset(options.ignore_tools), options.success, None)
    return structs.replace(table, runs=[run.without_text() for run in table.runs])


def sections_of(
    review: Sequence[Entry], pinned: Sequence[PinnedAnalysis], runs: RunTable | None, options: RunOptions
) -> Iterator[Section]:
    by_entry = {analysis.entry: analysis for analysis in pinned}
    for entry in _distinct(review):
        if isinstance(entry.act, SampleAct):
            yield _sample(entry, sample_of(entry, entry.act.drawn), verdicts(review))
        elif entry.hash in by_entry:
            yield _pinned(entry.wording, by_entry[entry.hash])
    if runs:
        yield from _runs(runs, options)


def _sample(entry: Entry, sample: Sample, given: Mapping[Ref, dict[str, Ruling]]) -> Section:
    rows = []
    for drawn in sample.decisions:
        rulings = given.get(Ref(drawn.graph, drawn.id))
        rows.append(
            [drawn.id, drawn.graph, drawn.stratum or "", gravest(rulings) if rulings else "not judged"]
        )
    notes = list(sample.warnings)
    if sample.by:
        notes += [
            f"{part.value or '(empty)'}: {part.drawn:,} of {part.population:,}" for part in sample.strata
        ]
    summary = f"{sample.method} {error_rate_of(sample, given)}"
    columns = ["Decision", "Graph", "Stratum", "Verdict"]
    return Section(f"Sample, drawn by {entry.reviewer}", summary, notes, columns, rows, "supplied")


def _pinned(title: str, analysis: PinnedAnalysis) -> Section:
    if analysis.rates:
        return Section(title, NO_PROOF, analysis.rates.warnings, *rate_rows(analysis.rates))
    if analysis.groups is None:
        return Section(title, "It names a field, a choice or a group that these files lack.")
    rows = [
        [
            "; ".join(f"{choice}: {number:,}" for choice, number in group.choices.items()),
            listing(group.decisions),
            "; ".join(
                f"{name}: {as_text(value)}" for name, value in group.values.items() if value is not None
            ),
        ]
        for group in analysis.groups.groups
    ]
    summary = f"{count(len(rows), 'group')} not decided alike. {NO_PROOF}"
    return Section(title, summary, analysis.groups.warnings, ["Choices", "Decisions", "Values"], rows)


def _runs(table: RunTable, options: RunOptions) -> Iterator[Section]:
    if table.associations:
        summary = f"{statement_on(table.associations)} {NO_CAUSE}"
        yield Section("What goes with failure", summary, [], *association_rows(table.associations))
    if table.mismatches:
        rows = [[KINDS[m.kind], m.tool, f"{m.calls:,}", f"{m.runs:,}"] for m in table.mismatches]
        summary = "A call that failed counts as not made."
        yield Section("Expected against actual", summary, [], ["Kind", "Tool", "Calls", "Runs"], rows)
    if len(table.runs) > 1 or table.pass_hat_k:
        notes = table.passes
        if options.success:
            notes.append(f"Success is by the field {options.success}.")
        if options.ignore_tools:
            notes.append(f"Left out of the expected calls: {', '.join(options.ignore_tools)}.")
        columns = ["Run", "Success", "Calls", "Failures", "Against the expected calls"]
        yield Section(
            "Runs", table.statement, [*notes, *table.warnings], columns, list(map(_row, table.runs))
        )


def _row(run: AgentRun) -> list[str]:
    mismatches = [
        f"{title.lower()}: {listing(mismatch.tool for mismatch in getattr(run, kind))}"
        for kind, title in KINDS.items()
        if getattr(run, kind)
    ]
    success = {True: "succeeded", False: "failed", None: ""}[run.success]
    return [run.graph, success, f"{run.calls:,}", f"{run.failures:,}", "; ".join(mismatches)]
