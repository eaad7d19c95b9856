"""Writing a case out for other programs."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from explorer.analysis.case_masks import masker_for
from explorer.errors import ArgumentError
from explorer.evaluation.runs import list_runs
from explorer.export.exports import EXPORTS
from explorer.integrity.verification import verify_chain
from explorer.limits import LIMITS
from explorer.masking.masker import Level
from explorer.model import Case
from explorer.phrases import in_bytes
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
    warnings = [stated("export_of_broken_files")] if verify_chain(case).verdict == "broken" else []
    size = 0

    def pieces() -> Iterator[bytes]:
        nonlocal size
        for piece in export.write(case, runs, entries, masker):
            size += len(piece)
            yield piece

    name = write(case, output, pieces())
    if to == "jsonl" and size > LIMITS.file_bytes:
        warnings.append(stated("export_too_large_to_open", limit=in_bytes(LIMITS.file_bytes)))
    return WrittenExport(name, export.holds, warnings, masker.counts())
