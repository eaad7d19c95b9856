"""The samples, rates and groups that reviewers kept, and an agent's runs: as facts, and as tables."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct, structs

from explorer.analysis.choice_rates import NO_PROOF, Rates, rate_rows, rates
from explorer.analysis.like_cases import Alike, alike
from explorer.analysis.samples import Sample
from explorer.errors import ArgumentError
from explorer.evaluation.associations import NO_CAUSE, association_rows, beyond_chance, statement_on
from explorer.evaluation.expected import KINDS
from explorer.evaluation.runs import AgentRun, RunOptions, RunTable, run_table
from explorer.model import Case, Finding, Ref
from explorer.phrases import as_text, count, listing
from explorer.review.entries import BlindSample, Entry, PinnedGroups, PinnedRates, SampleAct
from explorer.review.overlay import sample_of, standing
from explorer.review.verdicts import Rulings, agreement_in, among, error_rate_of, outcome_of, verdicts
from explorer.traces.graph import traces_among
from .drift_results import Section


class PinnedAnalysis(Struct, frozen=True, omit_defaults=True):
    """Neither result is there if these files lack a field, a choice or a group that the entry names."""

    entry: int
    """Its place in the review."""
    rates: Rates | None = None
    groups: Alike | None = None


def _distinct(review: Sequence[Entry]) -> list[tuple[int, Entry]]:
    places = {entry.hash: place for place, entry in enumerate(review)}
    return list({entry.act: (places[entry.hash], entry) for entry in standing(review)}.values())


def pinned_analyses(case: Case, review: Sequence[Entry]) -> list[PinnedAnalysis]:
    found = []
    for place, entry in _distinct(review):
        act = entry.act
        try:
            if isinstance(act, PinnedRates):
                found.append(PinnedAnalysis(place, rates=rates(case, **structs.asdict(act))))
            elif isinstance(act, PinnedGroups):
                found.append(PinnedAnalysis(place, groups=alike(case, act.fields, where=act.where)))
        except ArgumentError:
            found.append(PinnedAnalysis(place))
    return found


def runs_of(case: Case, findings: Sequence[Finding], options: RunOptions) -> RunTable | None:
    """Without the requests and arguments, which a report does not show, or money, since prices change.

    None unless the runs are judged, by a result or by expected calls.
    """
    if not traces_among(case.graphs.values()):
        return None
    table = run_table(case, findings, frozenset(options.ignore_tools), options.success, None)
    if all(run.success is None and run.missing is None for run in table.runs):
        return None
    return structs.replace(table, runs=[run.without_text() for run in table.runs], by_model=[], by_day=[])


def sections_of(
    review: Sequence[Entry], pinned: Sequence[PinnedAnalysis], runs: RunTable | None, options: RunOptions
) -> Iterator[Section]:
    by_entry = {analysis.entry: analysis for analysis in pinned}
    for place, entry in _distinct(review):
        if isinstance(entry.act, SampleAct):
            yield _sample(entry, sample_of(entry, entry.act.drawn), verdicts(review))
        elif place in by_entry:
            yield _pinned(entry.wording, by_entry[place])
    if runs:
        yield from _runs(runs, options)


def _sample(entry: Entry, sample: Sample, given: Mapping[Ref, Rulings]) -> Section:
    rows = []
    for drawn in sample.decisions:
        rulings = given.get(Ref(drawn.graph, drawn.id), {})
        each = ", ".join(f"{name}: {ruling}" for name, ruling in rulings.items())
        rows.append(
            [drawn.id, drawn.graph, drawn.stratum or "", outcome_of(rulings) if each else "not judged", each]
        )
    notes = list(sample.warnings)
    if isinstance(entry.act, BlindSample):
        notes.append(
            "It was blind: the pages showed no reviewer another's verdict before they gave their own."
        )
    if agreement := agreement_in(among(sample, given)):
        notes.append(agreement.statement)
    if sample.by:
        notes += [
            f"{part.value or '(empty)'}: {part.drawn:,} of {part.population:,}" for part in sample.strata
        ]
    summary = f"{sample.method} {error_rate_of(sample, given)}"
    columns = ["Decision", "Graph", "Stratum", "Verdict", "By"]
    rows.sort(key=lambda row: row[3] == "accept")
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
    if table.failed:
        reasons = [
            f"{reason.sentence(table.failed)} For example: {reason.example}." for reason in table.reasons
        ]
        yield Section("Why runs fail", table.statement, [*reasons, *table.remarks_on_reasons])
    if table.associations:
        summary = f"{statement_on(table.associations)} {NO_CAUSE}"
        yield Section(
            "What goes with failure", summary, [], *association_rows(beyond_chance(table.associations))
        )
    if of_actions := [m for m in table.mismatches if m.tool not in table.look_ups]:
        rows = [[KINDS[m.kind], m.tool, f"{m.calls:,}", f"{m.runs:,}"] for m in of_actions]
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
