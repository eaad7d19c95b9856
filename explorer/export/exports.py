"""The formats that a case can be exported to."""

from collections.abc import Callable
from typing import NamedTuple

from explorer.formats.exported_case import OriginalsChecked, StoredBreak, case_as_jsonl
from explorer.integrity.verification import verify_chain
from explorer.model import Case
from explorer.model.lines import carry
from .frames import as_parquet, decisions_frame, runs_as_csv, runs_frame
from .prov_json import case_as_prov
from .tables import decisions_as_csv


class Export(NamedTuple):
    title: str
    file_name: str
    holds: str
    write: Callable[..., bytes]
    """Takes the case, and optionally its runs."""
    of_runs: bool = False


def as_jsonl(case: Case) -> bytes:
    result = verify_chain(case)
    breaks = [carry(finding, StoredBreak) for finding in result.findings if finding.breaks]
    altered = [(each.graph, each.node) for each in result.affected if each.altered]
    return case_as_jsonl(case, OriginalsChecked(breaks, altered, verifiable=not result.unverifiable))


EXPORTS = {
    "jsonl": Export(
        "Case as JSON Lines",
        "case.jsonl",
        "Every node, edge, event and snapshot. It opens here again.",
        lambda case, runs=None: as_jsonl(case),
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
        lambda case, runs=None: as_parquet(decisions_frame(case, runs)),
    ),
    "runs-csv": Export(
        "Runs as CSV", "runs.csv", "One row a run, with its success and its mismatches.", runs_as_csv, True
    ),
    "runs-parquet": Export(
        "Runs as Parquet",
        "runs.parquet",
        "One row a run, with typed columns.",
        lambda case, runs=None: as_parquet(runs_frame(case, runs)),
        True,
    ),
    "prov-json": Export(
        "Graph as PROV-JSON",
        "graph.prov.json",
        "Nodes, edges, agents and tombstones. Snapshots are left out.",
        lambda case, runs=None: case_as_prov(case),
    ),
}
