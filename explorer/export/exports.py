"""The formats that a case can be exported to."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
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
from explorer.model import Case
from explorer.model.lines import converted
from explorer.review.entries import Entry
from explorer.review.overlay import with_review, with_states
from explorer.statements import stated
from .frames import as_parquet, decisions_as_parquet, runs_as_csv, runs_frame
from .passes import repeatable
from .prov_json import case_as_prov
from .tables import decisions_as_csv

_SHA256 = re.compile(r"(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])")


class Export(NamedTuple):
    title: str
    file_name: str
    holds: str
    write: Callable[..., Iterator[bytes]]
    """Takes the case, and optionally its runs, its review and a masker. Gives the file piece by piece."""
    of_runs: bool = False
    share: float = 0
    """About how large it is for agents' logs, as a multiple of their size."""


def as_jsonl(
    case: Case, runs: RunTable | None = None, review: Sequence[Entry] = (), masker: Masker | None = None
) -> Iterator[bytes]:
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
    texts = repeatable(case, partial(case_as_lines, with_review(case, review), checked, lines))
    return sealed(_masked(texts, masker) if masker else texts)


def _masked(lines: Iterable[str], masker: Masker) -> Iterator[str]:
    masker.learn_from(lines)
    for line in lines if masker.may_mask_guessable else ():
        masker.text(line)
        if masker.has_masked_guessable:
            break
    numbers: dict[str, int] = {}
    hides_hashes = masker.has_masked_guessable
    for line in map(masker.text, lines) if masker.has_work else lines:
        if hides_hashes:
            # Each line is there to be hashed with a guess in it. Equal hashes stay equal.
            yield _SHA256.sub(lambda found: f"{numbers.setdefault(found[0], len(numbers) + 1):064}", line)
        else:
            yield line
    if counts := masker.counts():
        label = stated("export_masked", what=describe_masks(counts))
        yield as_text(ProblemLine(file="masks", line=None, message=label, harmless=True))


EXPORTS = {
    "jsonl": Export(
        "Case as JSON Lines",
        "case.jsonl",
        "Every node, edge, event and snapshot. It opens here again.",
        as_jsonl,
        share=2,
    ),
    "csv": Export(
        "Decisions as CSV",
        "decisions.csv",
        "One row a decision. Other nodes and snapshots are left out.",
        decisions_as_csv,
        share=0.2,
    ),
    "parquet": Export(
        "Decisions as Parquet",
        "decisions.parquet",
        "One row a decision, with its inputs or arguments and its run's success.",
        decisions_as_parquet,
        share=0.05,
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
        lambda case, runs=None, review=(), masker=None: as_parquet([runs_frame(case, runs)], masker),
        True,
    ),
    "prov-json": Export(
        "Graph as PROV-JSON",
        "graph.prov.json",
        "Nodes, edges, agents and tombstones. Snapshots are left out.",
        case_as_prov,
        share=0.4,
    ),
}
