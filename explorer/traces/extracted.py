"""The decisions of traces as the Python API gives them."""

from dataclasses import dataclass, field
from datetime import datetime

from explorer.model import Basis, Case
from .graph import TraceGraph, TraceNode, traces_among


@dataclass(slots=True)
class ExtractedDecision:
    """One decision of a trace, with what was captured about it. None means "not recorded"."""

    id: str
    graph: str
    step: str | None
    type: str
    origin: Basis
    question: str | None
    choice: str | None
    alternatives: list[str] | None
    agent: str | None
    """Who decided. For a delegation, the parent agent."""
    timestamp: datetime | None
    confidence: float | str | None
    tags: tuple[str, ...]
    rationale: str | None
    arguments: str | None
    duration_ms: float | None
    outcome: str | None
    """For a retry, how the last try ended."""
    retry_count: int | None
    error: str | None
    _holder: TraceGraph = field(repr=False, compare=False)

    @property
    def path(self) -> list[str]:
        """The ids of the steps from the root to this decision's own."""
        return list(dict.fromkeys(node.step for node in self._holder.path_to(self.id) if node.step))


def extract_decisions(case: Case, graph: str | None = None) -> list[ExtractedDecision]:
    """Every decision in the case's traces, or in one of them. The list is never cut short."""
    return [_extracted(each, node) for each in traces_among(case.select(graph)) for node in each.decisions]


def _extracted(graph: TraceGraph, node: TraceNode) -> ExtractedDecision:
    step = graph.step_of(node)
    return ExtractedDecision(
        node.id,
        graph.id,
        node.step,
        node.type or "",
        node.basis,
        node.question,
        node.choice,
        None if node.offered is None else [option for option in node.offered if option != node.choice],
        node.agent,
        node.timestamp,
        node.confidence,
        node.tags,
        node.rationale,
        step.arguments if step else None,
        step.duration_ms if step else None,
        node.outcome,
        graph.tries_of(node),
        node.error,
        graph,
    )
