"""The parts of the coverage statement that differ when a case holds only agent traces."""

from explorer.model import Case
from explorer.phrases import count

_REPLAY = (
    False,
    "A trace carries no provider, so it cannot be replayed. "
    "Compare it with another run of the same task instead.",
    "Trace the same task several times, or record decisions with their `provider` and `answer_set`.",
)


def trace_coverage(case: Case) -> dict[str, tuple[bool, str, str | None]]:
    """By question: whether it can be answered, why, and what to record next time."""
    traces = [graph.trace for graph in case.graphs.values() if graph.trace]
    if not traces or len(traces) < len(case.graphs):
        return {}
    steps = count(sum(len(trace.steps) for trace in traces), "recorded step")
    stated = sum(node.origin == "recorded" for _, node in case.decisions())
    if case.decision_count:
        why = (
            True,
            f"{count(case.decision_count - stated, 'decision')} inferred from {steps}, "
            f"and {stated:,} stated by "
            "the agent. Each has its path from the root, which shows order and nesting, not cause.",
            "Emit a `decision` event with `choice`, `alternatives` and `rationale`.",
        )
    else:
        why = (
            False,
            f"No decision was found in {steps}: no tool call, branch, retry, delegation or failure.",
            "If the agent did call tools, turn on its framework's tracing of tools and model calls.",
        )
    where = (
        False,
        "A trace shows the arguments of a call, but not which values the agent read to choose it.",
        "Record decisions with their `consumed_fields`.",
    )
    return {"why": why, "where": where, "replay": _REPLAY}
