"""What agent traces add to a case's coverage, its audit and its export."""

from collections.abc import Iterator

from explorer.model import Case, Coverage, Kind, Rule
from explorer.model.coverage import share_with_reads
from explorer.phrases import count, listing
from . import lines
from .graph import traces_among
from .sourced_values import contexts_recorded


def _replay(case: Case) -> Coverage:
    graphs = traces_among(case.graphs.values())
    if lacks := graphs and all(graph.trace.lacks for graph in graphs) and graphs[0].trace.lacks:
        reason = f"No model call can be sent again as it was: {lacks}. Compare two runs instead."
        return Coverage(False, reason, "Trace the model calls, with their prompts, tools and settings.")
    calls = [call for graph in graphs for call in graph.flow.calls.calls.values()]
    whole = [call for call in calls if call.gap is None]
    if not whole:
        reason = "No model call was recorded with its whole prompt, so none can be sent again."
        reason += " Compare two runs instead."
        return Coverage(False, reason, "Trace the model calls, with their prompts, tools and settings.")
    models = listing(dict.fromkeys(call.model or "(not named)" for call in whole))
    reason = f"{len(whole):,} of {count(len(calls), 'model call')} can be sent again, "
    reason += f"to an endpoint or a local model: {models}."
    bare, unseeded = sum(not call.tools for call in whole), sum("seed" not in call.settings for call in whole)
    reason += f" {bare:,} lack their tool definitions." * bool(bare) + f" {unseeded:,} have no seed." * bool(
        unseeded
    )
    is_partial = bare or unseeded or len(whole) < len(calls)
    return Coverage(
        True,
        reason,
        "Record each call's whole prompt, its tool definitions and a seed." if is_partial else None,
    )


def _coverage(case: Case) -> dict[str, Coverage]:
    traces = [graph.trace for graph in traces_among(case.graphs.values())]
    if not traces:
        return {}
    if len(traces) < len(case.graphs):
        read, shown = share_with_reads(case.census), contexts_recorded(case)
        advice = " ".join(filter(None, (read.record_next_time, shown.record_next_time)))
        reason = f"{read.reason} In the traces: {shown.reason}"
        return {"where": Coverage(read.available or shown.available, reason, advice or None)}
    steps = count(sum(len(trace.steps) for trace in traces), "recorded step")
    stated = sum(node.basis == "recorded" for _, node in case.decisions())
    if case.decision_count:
        why = Coverage(
            True,
            f"{count(case.decision_count - stated, 'decision')} inferred from {steps}, and {stated:,} stated "
            "by the agent. Each has its path from the root, which shows order and nesting, not cause.",
            "Emit a `decision` event with `choice`, `alternatives` and `rationale`.",
        )
    else:
        why = Coverage(
            False,
            f"No decision was found in {steps}: no tool call, branch, retry, delegation or failure.",
            "If the agent did call tools, turn on its framework's tracing of tools and model calls.",
        )
    return {"why": why, "where": contexts_recorded(case), "replay": _replay(case)}


def _unchecked(case: Case) -> Iterator[str]:
    if traces_among(case.graphs.values()):
        yield "A trace records which step holds which, not evidence, so its evidence was not checked."


KIND = Kind(_coverage, lines.restore, write=lines.write)
TRACE_EVIDENCE = Rule(unchecked=_unchecked)
