"""Writing a case out for other programs."""

from collections.abc import Sequence

from msgspec import Struct

from explorer.analysis.case_masks import masker_for
from explorer.errors import ArgumentError
from explorer.evaluation.runs import list_runs
from explorer.export.exports import EXPORTS
from explorer.integrity.verification import verify_chain
from explorer.masking.masker import Level
from explorer.model import Case
from explorer.rules.own_rules import GivenRules, as_rules
from explorer.statements import Statement, stated
from .outputs import Output, write
from .review import GivenReview, as_source


class WrittenExport(Struct, frozen=True):
    output: str | None
    holds: str
    warnings: list[Statement]
    masked: dict[str, int]


def export_case(
    case: Case,
    output: Output,
    to: str = "jsonl",
    *,
    review: GivenReview = False,
    mask: Level = "secrets",
    ignore_tools: Sequence[str] = (),
    success: str | None = None,
    rules: GivenRules = None,
) -> WrittenExport:
    """Write the case in a format of `export --to`. The last three options are those of `list_runs`."""
    if to not in EXPORTS:
        raise ArgumentError(f"There is no export {to!r}. The formats are: {', '.join(EXPORTS)}.")
    export = EXPORTS[to]
    source = as_source(review, case)
    entries = source.read().entries if source else ()
    if entries and export.of_runs:
        raise ArgumentError("A review is about decisions, and no part of a table of runs. Leave it out.")
    runs = None
    if export.of_runs or success:
        runs = list_runs(case, ignore_tools, success=success, rules=as_rules(rules))
    masker = masker_for(case, mask)
    return WrittenExport(
        output=write(case, output, export.write(case, runs, entries, masker)),
        holds=export.holds,
        warnings=[stated("export_of_broken_files")] if verify_chain(case).verdict == "broken" else [],
        masked=masker.counts(),
    )
