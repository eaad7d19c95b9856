"""The formats that a case can be exported to."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from explorer.evaluation.runs import RunTable
from explorer.formats.exported_case import (
    OriginalsChecked,
    ProblemLine,
    ReviewLine,
    StoredBreak,
    as_text,
    case_as_lines,
    sealed,
)
from explorer.integrity.verification import verify_chain
from explorer.masking.masker import Masker, describe_masks
from explorer.model import Case, Ref
from explorer.model.lines import converted
from explorer.review.entries import Entry
from explorer.review.overlay import with_review, with_states
from explorer.review.recognition import REVIEW_COLUMNS
from explorer.statements import stated
from .frames import as_parquet, decisions_frame, runs_as_csv, runs_frame
from .prov_json import case_as_prov
from .review_columns import remarks_on
from .tables import decisions_as_csv

_SHA256 = re.compile(r"(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])")


class Export(NamedTuple):
    title: str
    file_name: str
    holds: str
    write: Callable[..., bytes]
    """Takes the case, and optionally its runs, its review and a masker."""
    of_runs: bool = False


def as_jsonl(
    case: Case, runs: RunTable | None = None, review: Sequence[Entry] = (), masker: Masker | None = None
) -> bytes:
    result = verify_chain(case)
    breaks = [converted(finding, StoredBreak) for finding in result.findings if finding.breaks]
    altered = [(each.graph, each.node) for each in result.affected if each.altered]
    lines = []
    for entry, state in with_states(review):
        graph, node = entry.subject
        lines.append(
            converted(
                entry, ReviewLine, graph=graph, node=node, text=entry.wording, at=entry.time, state=state
            )
        )
    checked = OriginalsChecked(breaks, altered, verifiable=not result.unverifiable)
    texts = case_as_lines(with_review(case, review), checked, lines)
    return sealed(_masked(texts, masker) if masker else texts)


def _masked(lines: Sequence[str], masker: Masker) -> Sequence[str]:
    lines = masker.texts(lines)
    if not (counts := masker.counts()):
        return lines
    if masker.has_masked_guessable:
        # Each line is there to be hashed with a guess in it. Equal hashes stay equal.
        numbers: dict[str, int] = {}
        lines = [
            _SHA256.sub(lambda found: f"{numbers.setdefault(found[0], len(numbers) + 1):064}", line)
            for line in lines
        ]
    label = stated("export_masked", what=describe_masks(counts))
    return [*lines, as_text(ProblemLine(file="masks", line=None, message=label, harmless=True))]


def _as_parquet(
    case: Case, runs: RunTable | None = None, review: Sequence[Entry] = (), masker: Masker | None = None
) -> bytes:
    frame, remarks = decisions_frame(case, runs), remarks_on(review)
    for column in REVIEW_COLUMNS if review else ():
        refs = (Ref(graph.id, node) for graph in case.graphs.values() for node in graph.decision_ids)
        frame[column] = [remarks.get(ref, {}).get(column) for ref in refs]
    return as_parquet(frame, masker)


EXPORTS = {
    "jsonl": Export(
        "Case as JSON Lines",
        "case.jsonl",
        "Every node, edge, event and snapshot. It opens here again.",
        as_jsonl,
    ),
    "csv": Export(
        "Decisions as CSV",
        "decisions.csv",
        "One row a decision. Other nodes and snapshots are left out.",
        decisions_as_csv,
    ),
    "parquet": Export(
        "Decisions as Parquet",
        "decisions.parquet",
        "One row a decision, with its inputs or arguments and its run's success.",
        _as_parquet,
    ),
    "runs-csv": Export(
        "Runs as CSV",
        "runs.csv",
        "One row a run, with its success and its mismatches.",
        lambda case, runs=None, review=(), masker=None: runs_as_csv(case, runs, masker),
        True,
    ),
    "runs-parquet": Export(
        "Runs as Parquet",
        "runs.parquet",
        "One row a run, with typed columns.",
        lambda case, runs=None, review=(), masker=None: as_parquet(runs_frame(case, runs), masker),
        True,
    ),
    "prov-json": Export(
        "Graph as PROV-JSON",
        "graph.prov.json",
        "Nodes, edges, agents and tombstones. Snapshots are left out.",
        case_as_prov,
    ),
}
