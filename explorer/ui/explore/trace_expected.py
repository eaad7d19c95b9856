"""A run against the calls that its task expects: in words, and drawn into its graph."""

from explorer.evaluation.expected import KINDS, Mismatches, mismatches_of
from explorer.model import Case, Edge, Graph, Node, Ref, per_case
from explorer.phrases import as_text, clip
from explorer.traces.arguments import leaves, main_arguments
from explorer.traces.graph import ROOT, TraceGraph, TraceNode
from explorer.ui import visit
from explorer.ui.canvas.marks import BLUE, ORANGE, PURPLE, Mark
from explorer.ui.widgets import markup, muted, tag
from .trace_values import with_flow

_MISSING = "\nmissing "
MARKS = {
    "missing": Mark("−", "missing", PURPLE, "expected, and never made", True),
    "other_arguments": Mark("≠", "other arguments", ORANGE, "expected, with other values"),
    "extra": Mark("+", "extra", BLUE, "not among the expected calls"),
}


@per_case
def _found(case: Case, graph: TraceGraph, ignored: frozenset[str]) -> Mismatches | None:
    found = mismatches_of(graph)
    return found.without(ignored) if found else None


def ignored_tools() -> frozenset[str]:
    return frozenset(visit.several("ignore"))


@per_case
def with_missing(case: Case, graph: TraceGraph, ignored: frozenset[str]) -> Graph:
    drawn = with_flow(case, graph)
    if not (found := _found(case, graph, ignored)) or not found.missing:
        return drawn
    absent: dict[str, Node] = {}
    for number, call in enumerate(found.missing):
        name, given = f"{_MISSING}{number}", main_arguments(dict(leaves(call.expected)))
        absent[name] = TraceNode(id=name, type=call.tool, label=given, is_decision=False, outside=True)
    edges = (Edge(ROOT, name, "expected", explains=False) for name in absent)
    return drawn.holding({**drawn.nodes, **absent}, (*drawn.edges, *edges))


def is_missing(ref: Ref) -> bool:
    return ref.node.startswith(_MISSING)


def mark_of(case: Case, graph: TraceGraph, ref: Ref) -> Mark | None:
    if is_missing(ref):
        return MARKS["missing"]
    for kind, listed in zip(KINDS, _found(case, graph, ignored_tools()) or (), strict=False):
        if any(call.decision == ref.node for call in listed):
            return MARKS[kind]
    return None


def describe(case: Case, graph: TraceGraph, node: str | None = None) -> None:
    """Of the whole run, or of one call."""
    if (found := _found(case, graph, ignored_tools())) is None:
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
