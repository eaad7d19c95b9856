"""The formats that a case can be exported to."""

from collections.abc import Callable
from typing import NamedTuple

from explorer.formats.exported_case import case_as_jsonl
from explorer.model import Case
from .prov_json import case_as_prov
from .tables import decisions_as_csv


class Export(NamedTuple):
    title: str
    file_name: str
    holds: str
    write: Callable[[Case], bytes]


EXPORTS = {
    "jsonl": Export(
        "Case as JSON Lines",
        "case.jsonl",
        "Every node, edge, event and snapshot. It opens here again.",
        case_as_jsonl,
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
