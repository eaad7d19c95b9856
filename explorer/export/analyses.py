"""The samples, rates and groups that reviewers kept, and the runs of an agent, worked out for a report."""

from collections.abc import Iterator, Sequence

import msgspec

from explorer.analysis.choice_rates import NO_PROOF, rate_rows, rates
from explorer.analysis.like_cases import alike
from explorer.errors import ArgumentError
from explorer.evaluation.associations import NO_CAUSE, association_rows, statement_on
from explorer.evaluation.expected import KINDS
from explorer.evaluation.runs import RunOptions, run_table
from explorer.model import Case, Finding, Ref
from explorer.phrases import as_text, count, listing
from explorer.review.entries import Entry, PinnedGroups, PinnedRates, SampleAct
from explorer.review.overlay import error_rate_of, gravest, sample_of, standing, verdicts
from explorer.traces.graph import traces_among
from .drift_results import Section


def kept_analyses(case: Case, review: Sequence[Entry]) -> Iterator[Section]:
    given = verdicts(review)
    for entry in {entry.act: entry for entry in standing(review)}.values():
        act, title = entry.act, entry.wording
        try:
            if isinstance(act, SampleAct):
                act = SampleAct(sample_of(entry, act.drawn))
                refs = [(Ref(each.graph, each.id), each.stratum or "") for each in act.drawn.decisions]
                rows = [
                    [ref.node, ref.graph, stratum, gravest(given[ref]) if ref in given else "not judged"]
                    for ref, stratum in refs
                ]
                summary = f"{act.drawn.method} {error_rate_of(act.drawn, given)[1]}"
                notes = [
                    *act.drawn.warnings,
                    *(
                        f"{s.value or '(empty)'}: {s.drawn:,} of {s.population:,}"
                        for s in act.drawn.strata
                        if act.drawn.by
                    ),
                ]
                yield _result(
                    f"Sample, drawn by {entry.reviewer}",
                    "supplied",
                    summary,
                    notes,
                    ["Decision", "Graph", "Stratum", "Verdict"],
                    rows,
                )
            elif isinstance(act, PinnedRates):
                found = rates(case, **msgspec.structs.asdict(act))
                yield _result(title, "inferred", NO_PROOF, found.warnings, *rate_rows(found))
            elif isinstance(act, PinnedGroups):
                like = alike(case, act.fields, where=act.where)
                rows = [
                    [
                        "; ".join(f"{choice}: {number:,}" for choice, number in group.choices.items()),
                        listing(group.decisions),
                        "; ".join(
                            f"{name}: {as_text(v)}" for name, v in group.values.items() if v is not None
                        ),
                    ]
                    for group in like.groups
                ]
                summary = f"{count(len(rows), 'group')} not decided alike. {NO_PROOF}"
                yield _result(
                    title, "inferred", summary, like.warnings, ["Choices", "Decisions", "Values"], rows
                )
        except ArgumentError as error:
            yield _result(title, "inferred", f"It cannot be worked out for these files. {error}", [], [], [])


def _result(
    title: str, basis: str, summary: str, warnings: list[str], columns: list[str], rows: list[list[str]]
) -> Section:
    return Section(
        title=title, basis=basis, summary=summary, not_run=[], warnings=warnings, columns=columns, rows=rows
    )


def run_analyses(case: Case, findings: Sequence[Finding], options: RunOptions) -> Iterator[Section]:
    if not traces_among(case.graphs.values()):
        return
    table = run_table(case, findings, frozenset(options.ignore_tools), options.success)
    chosen = [f"Success is by the field {options.success}."] * bool(options.success)
    chosen += [f"Left out of the expected calls: {', '.join(options.ignore_tools)}."] * bool(
        options.ignore_tools
    )
    rows = [
        [
            r.graph,
            {True: "succeeded", False: "failed", None: ""}[r.success],
            f"{r.calls:,}",
            f"{r.failures:,}",
            "; ".join(
                f"{KINDS[kind].lower()}: {listing(each.tool for each in found)}"
                for kind in KINDS
                if (found := getattr(r, kind))
            ),
        ]
        for r in table.runs
    ]
    if table.associations:
        summary = f"{statement_on(table.associations)} {NO_CAUSE}"
        yield _result(
            "What goes with failure", "inferred", summary, [], *association_rows(table.associations)
        )
    if table.mismatches:
        counts = [[KINDS[m.kind], m.tool, f"{m.calls:,}", f"{m.runs:,}"] for m in table.mismatches]
        yield _result(
            "Expected against actual",
            "inferred",
            "A call that failed counts as not made.",
            [],
            ["Kind", "Tool", "Calls", "Runs"],
            counts,
        )
    if len(rows) > 1 or table.pass_hat_k:
        notes = [*table.passes, *chosen, *table.warnings]
        yield _result(
            "Runs",
            "inferred",
            table.statement,
            notes,
            ["Run", "Success", "Calls", "Failures", "Against the expected calls"],
            rows,
        )
