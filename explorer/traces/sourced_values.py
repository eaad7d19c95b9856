"""Sources as the command, the audit and the coverage statement give them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.model import Case, Coverage, Finding, Graph, Rule, finding_about
from explorer.phrases import clip, count
from .graph import TraceGraph, TraceNode, traces_among
from .sources.flow import TracedValue, ValueStatus
from .sources.shown import SOURCES

SOURCE_WORDS = {
    "system": "the system prompt",
    "definition": "a tool's definition",
    "user": "a user's message",
    "tool": "a tool's result",
}
_NO_CALL = "the model call that asked for it was not recorded"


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
    reason: str | None


def find_sources(case: Case, *, graph: str | None = None, node: str | None = None) -> list[SourcedValue]:
    """Where each value in the arguments of each tool call occurred earlier, in what its agent was shown."""
    if node is None:
        calls = [(each, call) for each in traces_among(case.select(graph)) for call in each.tool_calls]
    else:
        holder, found = case.find(node, graph)
        calls = [(each, call) for each in traces_among([holder]) if (call := each.call_at(found.id))]
        if not calls:
            raise ArgumentError(
                f"{node!r} is no tool call of an agent trace. Name one that `decisions` lists."
            )
    return [_sourced(each, call, value) for each, call in calls for value in each.values_of(call)]


def _sourced(graph: TraceGraph, call: TraceNode, value: TracedValue) -> SourcedValue:
    messages = graph.flow.messages_of(value, LIMITS.sources_listed)
    sources = [
        ValueSource(SOURCES[each.kind], graph.call_id(each.step) if each.kind == "result" else None)
        for each in messages
    ]
    named = graph.id, call.id, call.choice or "", value.argument, value.value, value.status
    return SourcedValue(*named, sources, value.seen - len(sources), value.reason)


def _unsourced(case: Case, graph: Graph) -> Iterator[Finding]:
    for trace in traces_among([graph]):
        for call in () if trace.trace.lacks else trace.tool_calls:
            for value in (value for value in trace.values_of(call) if value.is_finding):
                finding = finding_about(
                    graph, call, "unsourced_value", describe_unsourced(trace, call, value)
                )
                yield msgspec.structs.replace(
                    finding, decision=call.id, argument=value.argument, value=value.value
                )


def describe_unsourced(graph: TraceGraph, call: TraceNode, value: TracedValue) -> str:
    nearest, conversations = graph.flow.nearest(value), graph.flow.calls.conversations
    bare = graph.trace.is_transcript and conversations[0].messages[0].kind != "system"
    return (
        f"{clip(call.choice or '', 80)} was called with {clip(value.argument, 80)} = "
        f"{clip(str(value.value), 200)!r}, which is nowhere in what the agent had been shown. "
        + (f"The nearest value there is {nearest!r}." if nearest else "Nothing there is like it.")
        + " The transcript has no system prompt, which may have held it." * bare
    )


def _gaps(case: Case) -> Counter[str | None]:
    """The tool calls by what is wrong with their context. None for those with a whole one."""
    gaps: Counter[str | None] = Counter()
    for graph in traces_among(case.graphs.values()):
        if graph.trace.lacks:
            gaps.update([graph.trace.lacks] * len(graph.tool_calls))
            continue
        for node in graph.tool_calls:
            step = graph.step_of(node)
            call = step and graph.flow.call_of(step)
            gaps[call.gap if call else _NO_CALL] += 1
    return gaps


def _unchecked(case: Case) -> Iterator[str]:
    gaps = _gaps(case)
    if lacking := gaps.total() - gaps[None]:
        yield (
            f"For {lacking:,} of {count(gaps.total(), 'tool call')}, the model's context is missing or cut, "
            "so a made-up value would not be found."
        )


def contexts_recorded(case: Case) -> Coverage:
    gaps, graphs = _gaps(case), traces_among(case.graphs.values())
    total, whole = gaps.total(), gaps.pop(None, 0)
    if not total:
        return Coverage(
            False, "There is no tool call, so no value to look for.", "Trace the agent's tool calls."
        )
    known = "A value is looked for in what the model had been shown, which is inferred evidence."
    if not gaps:
        return Coverage(True, f"The model's context was recorded whole for every tool call. {known}")
    causes = "; ".join(f"for {number:,}, {gap}" for gap, number in gaps.most_common(3))
    advice = dict.fromkeys(
        filter(None, (graph.flow.calls.advice for graph in graphs if not graph.trace.lacks))
    )
    remedy = " ".join(advice) or "Trace the model calls too, with their prompts and replies."
    if not any(
        graph.trace.lacks or any(each.was_recorded for each in graph.flow.calls.conversations)
        for graph in graphs
    ):
        return Coverage(False, f"The model's context was not recorded for any tool call: {causes}.", remedy)
    share = f"{whole:,} of {count(total, 'tool call')}"
    return Coverage(True, f"The model's context was recorded whole for {share}: {causes}. {known}", remedy)


UNSOURCED = Rule({"unsourced_value": "Identifier without a source"}, _unsourced, unchecked=_unchecked)
