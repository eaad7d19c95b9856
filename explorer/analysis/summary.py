"""What a case holds, in counts, warnings and a coverage statement."""

from msgspec import Struct

from explorer.model import Case, Coverage
from .coverage import coverage


class CaseWarning(Struct, frozen=True):
    file: str
    line: int | None
    message: str
    kind: str
    """`problem` for something that could not be read as it stands, otherwise the kind of finding."""


class Summary(Struct, frozen=True, omit_defaults=True):
    graphs: int
    nodes: int
    edges: int
    decisions: int
    snapshots: int
    formats: list[str]
    warnings: list[CaseWarning]
    coverage: dict[str, Coverage]
    warning_count: int
    """With those that one entry of `warnings` stands for."""
    digests: Struct | None = None
    """Of the case's event log, if it has exactly one. Merging logs would change them."""
    digests_by_graph: dict[str, Struct] | None = None


def summarise(case: Case) -> Summary:
    """Counts, warnings by file and line, and which questions the case can answer."""
    warnings = [CaseWarning(p.file, p.line, p.message, "problem") for p in case.problems]
    warnings += [CaseWarning(f.file, f.line, f.message, f.kind) for f in case.findings]
    digests = {graph.id: graph.history.digests for graph in case.graphs.values() if graph.history}
    return Summary(
        graphs=len(case.graphs),
        nodes=case.census.nodes,
        edges=case.census.edges,
        decisions=case.decision_count,
        snapshots=len(case.snapshots),
        formats=case.formats,
        warnings=warnings,
        coverage=coverage(case),
        warning_count=case.warning_count,
        digests=next(iter(digests.values())) if len(digests) == 1 else None,
        digests_by_graph=digests or None,
    )
