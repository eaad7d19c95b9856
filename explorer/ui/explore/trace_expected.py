"""A run against the calls that its task expects: in words, and drawn into its graph."""

from explorer.evaluation.expected import KINDS, Mismatches, mismatches_of
from explorer.model import Case, Edge, Graph, Node, Ref, per_case
from explorer.phrases import as_text, clip
from explorer.traces.arguments import leaves, main_arguments
from explorer.traces.graph import ROOT, TraceGraph, TraceNode
from explorer.ui import visit
from explorer.ui.canvas.marks import BLUE, ORANGE, PURPLE, Mark
from explorer.ui.widgets import markup, muted, tag

_MISSING = "\nmissing "
MARKS = {
    "missing": Mark("−", "missing", PURPLE, "expected, and never made", True),
    "other_arguments": Mark("≠", "other arguments", ORANGE, "expected, with other values"),
    "extra": Mark("+", "extra", BLUE, "not among the expected calls"),
}


@per_case
def _found(case: Case, graph: TraceGraph, ignored: frozenset[str]) -> Mismatches | None:
    return mismatches_of(graph, ignored)


def found_in(case: Case, graph: TraceGraph) -> Mismatches | None:
    return _found(case, graph, frozenset(visit.several("ignore")))


@per_case
def _with_missing(case: Case, graph: TraceGraph, drawn: Graph, ignored: frozenset[str]) -> Graph:
    if not (found := _found(case, graph, ignored)) or not found.missing:
        return drawn
    absent: dict[str, Node] = {}
    for number, call in enumerate(found.missing):
        name, given = f"{_MISSING}{number}", main_arguments(dict(leaves(call.expected)))
        absent[name] = TraceNode(id=name, type=call.tool, label=given, is_decision=False, outside=True)
    edges = (Edge(ROOT, name, "expected", explains=False) for name in absent)
    return drawn.holding({**drawn.nodes, **absent}, (*drawn.edges, *edges))


def with_missing(case: Case, graph: TraceGraph, drawn: Graph) -> Graph:
    return _with_missing(case, graph, drawn, frozenset(visit.several("ignore")))


def is_missing(ref: Ref) -> bool:
    return ref.node.startswith(_MISSING)


def mark_of(case: Case, graph: TraceGraph, ref: Ref) -> Mark | None:
    if is_missing(ref):
        return MARKS["missing"]
    kinds = zip(KINDS, found_in(case, graph) or (), strict=False)
    return next(
        (MARKS[kind] for kind, listed in kinds if any(each.decision == ref.node for each in listed)), None
    )


def describe(case: Case, graph: TraceGraph, node: str | None = None) -> None:
    """Of the whole run, or of one call."""
    if (found := found_in(case, graph)) is None:
        return
    told: list[object] = []
    for kind, listed in zip(KINDS, found, strict=True):
        for each in (each for each in listed if node in (None, each.decision)):
            made, wanted = dict(leaves(each.arguments)), dict(leaves(each.expected))
            values = [
                f"{path}: {clip(as_text(made.get(path, 'none')), 60)}, expected "
                f"{clip(as_text(wanted.get(path, 'none')), 60)}"
                for path in each.fields
            ]
            heading = tag("b", f"{MARKS[kind].sign} {KINDS[kind]}: {clip(each.tool, 60)} ")
            told.append(
                tag("div", heading, muted(clip("; ".join(values) or main_arguments(made or wanted), 600)))
            )
    if told or node is None:
        markup.section(
            "Against the expected calls", *(told or ["✓ It made exactly those."]), basis="inferred"
        )
