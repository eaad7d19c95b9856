"""The Case, and the protocol that every kind of graph keeps."""

from explorer.model.cache import per_case
from explorer.model.case import Case, CaseFile, ChainEntry, Snapshot, Tombstone
from explorer.model.findings import Finding, Problem
from explorer.model.graph import Census, Contents, Graph
from explorer.model.nodes import EVIDENCE, Alternative, Basis, Edge, Node, ProviderCall, Ref

__all__ = [
    "EVIDENCE",
    "Alternative",
    "Basis",
    "Case",
    "CaseFile",
    "Census",
    "ChainEntry",
    "Contents",
    "Edge",
    "Finding",
    "Graph",
    "Node",
    "Problem",
    "ProviderCall",
    "Ref",
    "Snapshot",
    "Tombstone",
    "per_case",
]
