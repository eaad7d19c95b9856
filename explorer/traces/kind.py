"""What agent traces add to a case's coverage, its audit and its export."""

from collections.abc import Iterator

from explorer.model import Case, Coverage, Kind, Rule
from explorer.model.coverage import share_with_reads
from explorer.phrases import count
from . import lines
from .graph import traces_among
from .sources.statement import contexts_recorded

_REPLAY = Coverage(
    False,
    "A trace carries no provider, so it cannot be replayed. "
    "Compare it with another run of the same task instead.",
    "Trace the same task several times, or record decisions with their `provider` and `answer_set`.",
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
    return {"why": why, "where": contexts_recorded(case), "replay": _REPLAY}


def _unchecked(case: Case) -> Iterator[str]:
    if traces_among(case.graphs.values()):
        yield "A trace records which step holds which, not evidence, so its evidence was not checked."


KIND = Kind(_coverage, lines.restore, write=lines.write)
TRACE_EVIDENCE = Rule(unchecked=_unchecked)
