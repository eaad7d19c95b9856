"""The formats that a case can be exported to."""

from collections.abc import Callable
from typing import NamedTuple

from explorer.formats.exported_case import OriginalsChecked, StoredBreak, case_as_jsonl
from explorer.integrity.verification import verify_chain
from explorer.model import Case
from explorer.model.lines import carry
from .prov_json import case_as_prov
from .tables import decisions_as_csv


class Export(NamedTuple):
    title: str
    file_name: str
    holds: str
    write: Callable[[Case], bytes]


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
        as_jsonl,
    ),
    "csv": Export(
        "Decisions as CSV",
        "decisions.csv",
        "One row a decision. Other nodes and snapshots are left out.",
        decisions_as_csv,
    ),
    "prov-json": Export(
        "Graph as PROV-JSON",
        "graph.prov.json",
        "Nodes, edges, agents and tombstones. Snapshots are left out.",
        case_as_prov,
    ),
}
