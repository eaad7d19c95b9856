"""Sources as the command, the audit and the coverage statement give them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, structs

from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.masking.masker import hidden
from explorer.model import Case, Coverage, Finding, Graph, Rule, each_graph, finding_about
from explorer.phrases import clip
from explorer.statements import Statement, joined, stated
from .call_counts import CallCounts, call_counts
from .graph import TraceGraph, TraceNode, traces_among
from .sources.flow import TracedValue, ValueStatus
from .sources.shown import SOURCES

SOURCE_WORDS = {
    "system": "the system prompt",
    "definition": "a tool's definition",
    "user": "a user's message",
    "tool": "a tool's result",
}


class ValueSource(Struct, frozen=True, gc=False):
    role: str
    """`system`, `definition`, `user` or `tool`."""
    decision: str | None
    """The call that returned it, if it is in this trace."""


class SourcedValue(Struct, frozen=True):
    """One leaf of one call's arguments. That a value was there to be copied does not show that it was."""

    graph: str
    decision: str
    tool: str
    argument: str
    value: Any
    status: ValueStatus
    sources: list[ValueSource]
    """Earliest first."""
    more_sources: int
    reason: Statement | None


def find_sources(case: Case, *, graph: str | None = None, node: str | None = None) -> list[SourcedValue]:
    """Where each value in the arguments of each tool call occurred earlier, in what its agent was shown."""
    if node is None:
        found = each_graph(case, traces_among(case.select(graph)), _sources_in)
        return [value for _, values in found for value in values]
    holder, named = case.find(node, graph)
    for run in traces_among([holder]):
        if call := run.call_at(named.id):
            return [_sourced(run, call, value) for value in run.values_of(call)]
    raise ArgumentError(f"{node!r} is no tool call of an agent trace. Name one that `decisions` lists.")


def _sources_in(case: Case, graph: TraceGraph) -> list[SourcedValue]:
    return [_sourced(graph, call, value) for call in graph.tool_calls for value in graph.values_of(call)]


def _sourced(graph: TraceGraph, call: TraceNode, value: TracedValue) -> SourcedValue:
    messages = graph.flow.messages_of(value, LIMITS.sources_listed)
    sources = [
        ValueSource(SOURCES[each.kind], graph.call_id(each.step) if each.kind == "result" else None)
        for each in messages
    ]
    named = graph.id, call.id, call.choice or "", value.argument, value.value, value.status
    return SourcedValue(*named, sources, value.seen - len(sources), value.reason)


def _unsourced(case: Case, graph: Graph) -> Iterator[Finding]:
    if not isinstance(graph, TraceGraph) or graph.trace.lacks:
        return
    for call in graph.tool_calls:
        for value in (value for value in graph.values_of(call) if value.is_finding):
            finding = finding_about(graph, call, "unsourced_value", describe_unsourced(graph, call, value))
            yield structs.replace(
                finding, decision=call.id, argument=value.argument, value=_without_secret(value.value)
            )


def _without_secret(value: Any) -> Any:
    return hidden(value) if type(value) is str else value


def describe_unsourced(graph: TraceGraph, call: TraceNode, value: TracedValue) -> Statement:
    nearest = graph.flow.nearest(value)
    is_bare = graph.trace.is_transcript and graph.flow.calls.conversations[0].messages[0].kind != "system"
    tool, argument = clip(call.choice or "", 80), clip(value.argument, 80)
    return joined(
        stated("argument_unsourced", tool=tool, argument=argument, value=clip(hidden(str(value.value)), 200)),
        stated("argument_nearest", nearest=hidden(nearest)) if nearest else stated("argument_unlike_any"),
        stated("transcript_without_system_prompt") if is_bare else None,
    )


def _gaps(case: Case) -> tuple[Counter[Statement | None], list[CallCounts]]:
    """The tool calls by what is wrong with their context, and the counts of the runs that may have one."""
    graphs = traces_among(case.graphs.values())
    counts = list(call_counts(case, (graph for graph in graphs if not graph.lacks)))
    gaps, counted = Counter[Statement | None](), iter(counts)
    for graph in graphs:
        own = [(graph.lacks, graph.call_count)] if graph.lacks else next(counted).gaps
        gaps.update({gap: number for gap, number in own if number})
    return gaps, counts


def _tally(case: Case, graph: Graph) -> dict[str, int]:
    if not graph.run:
        return {}
    gaps, _ = _gaps(case.only([graph]))
    return {"total": gaps.total(), "lacking": gaps.total() - gaps[None]}


def _unchecked(case: Case, tally: Counter[str]) -> Iterator[Statement]:
    if tally["lacking"]:
        yield stated("sources_unchecked", number=tally["lacking"], total=tally["total"])


def contexts_recorded(case: Case) -> Coverage:
    gaps, counts = _gaps(case)
    total, whole = gaps.total(), gaps.pop(None, 0)
    if not total:
        return Coverage(False, stated("contexts_without_calls"), stated("trace_tool_calls"))
    if not gaps:
        return Coverage(True, joined(stated("contexts_all_whole"), stated("sources_are_inferred")))
    causes = [stated("contexts_with_gap", number=number, gap=gap) for gap, number in gaps.most_common(3)]
    advice = dict.fromkeys(run.advice for run in counts)
    remedy = joined(*advice) or stated("trace_model_calls")
    is_any_cut = len(counts) < len(traces_among(case.graphs.values()))
    if not (is_any_cut or any(run.has_context for run in counts)):
        return Coverage(False, joined(stated("contexts_not_recorded"), *causes), remedy)
    share = stated("contexts_some_whole", whole=whole, total=total)
    return Coverage(True, joined(share, *causes, stated("sources_are_inferred")), remedy)


UNSOURCED = Rule(
    {"unsourced_value": "Identifier without a source"},
    _unsourced,
    tally=_tally,
    unchecked_by_tally=_unchecked,
)
