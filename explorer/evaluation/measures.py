"""All that a table of runs needs of one run, whatever a reviewer chooses to leave out."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from explorer.inputs.values import scalars, word
from explorer.model import Case, each_graph
from explorer.phrases import clip
from explorer.traces.graph import ROOT, TraceGraph, traces_among
from explorer.traces.readers.reopened import reopened
from explorer.traces.steps import END
from .costs import Charge, charges_of
from .expected import Mismatches, mismatches_of
from .prices import Prices


class Measures(Struct, frozen=True, array_like=True):
    task: str | None
    task_text: str | None
    trial: str | None
    request: str | None
    reward: int | float | None
    labels: dict[str, Any]
    called: list[str | None]
    """Each tool once."""
    failed: list[str | None]
    """The tool of each failure."""
    expected: list[str | None]
    mismatches: Mismatches | None
    started: datetime | None
    seconds: float | None
    charges: list[Charge]
    ended_in_error: bool
    error: str | None


def measures_of(case: Case, prices: Prices | None) -> list[Measures]:
    """Of each trace, in order."""
    return [run for _, run in each_graph(case, traces_among(case.graphs.values()), _measured, prices)]


def labels_of(graph: TraceGraph) -> dict[str, Any]:
    """For spans, the attributes of the outermost."""
    if graph.trace.labels is not None or graph.trace.is_transcript:
        return graph.trace.labels or {}
    top = next(map(reopened, graph.trace.steps.values()), None)
    return scalars(top.attributes) if top else {}


def _measured(case: Case, graph: TraceGraph, prices: Prices | None) -> Measures:
    trace = graph.trace
    end = trace.steps.get(END)
    times = [time for step in trace.steps.values() for time in (step.start, step.end) if time]
    return Measures(
        task=trace.task,
        task_text=trace.task_text,
        trial=trace.trial,
        request=trace.request,
        reward=trace.reward,
        labels=labels_of(graph),
        called=list(dict.fromkeys(node.choice for node in graph.tool_calls)),
        failed=[node.choice for node in graph.decisions if node.type == "failure"],
        expected=[word(call.get("tool")) for call in trace.expected or ()],
        mismatches=mismatches_of(graph),
        started=graph.nodes[ROOT].timestamp,
        seconds=(max(times) - min(times)) / 1e9 if times[1:] else None,
        charges=charges_of(graph, prices),
        ended_in_error=bool(end and end.failed),
        error=clip(end.error, 400) if end and end.failed and end.error else None,
    )
