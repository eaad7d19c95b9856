"""What each run's model calls record, counted. Coverage and the audit add these up."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from explorer.model import Case, each_graph
from explorer.statements import Statement
from .graph import TraceGraph
from .sources.flow import NO_MODEL_CALL


class CallCounts(Struct, frozen=True, array_like=True):
    gaps: list[tuple[Statement | None, int]]
    """The tool calls by what is wrong with their context. None for those with a whole one."""
    advice: Statement | None
    has_context: bool
    model_calls: int
    whole: int
    """The model calls that could be sent again. The other fields are about these."""
    models: list[str | None]
    without_tools: int
    without_seed: int


def call_counts(case: Case, graphs: Iterable[TraceGraph]) -> Iterator[CallCounts]:
    return (counts for _, counts in each_graph(case, graphs, _counted))


def _counted(case: Case, graph: TraceGraph) -> CallCounts:
    calls = graph.flow.calls
    asking = (step and graph.flow.call_of(step) for step in map(graph.step_of, graph.tool_calls))
    whole = [call for call in calls.calls.values() if call.gap is None]
    return CallCounts(
        gaps=list(Counter(call.gap if call else NO_MODEL_CALL for call in asking).items()),
        advice=calls.advice,
        has_context=calls.has_context,
        model_calls=len(calls.calls),
        whole=len(whole),
        models=list(dict.fromkeys(call.model for call in whole)),
        without_tools=sum(not call.tools for call in whole),
        without_seed=sum("seed" not in call.settings for call in whole),
    )
