"""The Case, and the protocol that every kind of graph keeps."""

from explorer.model.cache import per_case
from explorer.model.case import Case, CaseFile, ChainEntry, Snapshot, Tombstone
from explorer.model.findings import Finding, Problem, finding_about, finding_at
from explorer.model.graph import Census, Contents, Graph
from explorer.model.kind import Kind, Rule
from explorer.model.nodes import EVIDENCE, Alternative, Basis, Edge, Node, ProviderCall, Ref
from explorer.model.progress import Progress, unwatched
