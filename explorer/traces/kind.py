"""What agent traces add to a case's coverage, its audit and its export."""

from collections.abc import Iterator

from explorer.model import Case, Coverage, Kind, Rule
from explorer.model.coverage import share_with_reads
from explorer.statements import Statement, joined, stated
from . import lines
from .call_counts import call_counts
from .graph import TraceGraph, traces_among
from .sourced_values import contexts_recorded


def _replay(case: Case, graphs: list[TraceGraph]) -> Coverage:
    if all(graph.lacks for graph in graphs):
        reason = stated("resending_barred", gap=graphs[0].lacks)
        return Coverage(False, reason, stated("trace_model_calls"))
    counts = list(call_counts(case, graphs))
    whole, total = sum(run.whole for run in counts), sum(run.model_calls for run in counts)
    if not whole:
        return Coverage(False, stated("resending_without_prompts"), stated("trace_model_calls"))
    models = dict.fromkeys(model for run in counts for model in run.models)
    names = [model or stated("resending_unnamed_model") for model in models]
    bare = sum(run.without_tools for run in counts)
    unseeded = sum(run.without_seed for run in counts)
    reason = joined(
        stated("resending_possible", whole=whole, total=total, models=names),
        stated("resending_without_tools", number=bare) if bare else None,
        stated("resending_without_seed", number=unseeded) if unseeded else None,
    )
    is_partial = bare or unseeded or whole < total
    return Coverage(True, reason, stated("record_whole_calls") if is_partial else None)


def _why(case: Case, graphs: list[TraceGraph]) -> Coverage:
    steps = sum(graph.step_count for graph in graphs)
    if not case.decision_count:
        return Coverage(False, stated("decisions_not_found", steps=steps), stated("turn_on_tracing"))
    explicit = sum(graph.explicit_count for graph in graphs)
    inferred = case.decision_count - explicit
    reason = stated("decisions_inferred", inferred=inferred, steps=steps, explicit=explicit)
    return Coverage(True, reason, stated("emit_decision_events"))


def _coverage(case: Case) -> dict[str, Coverage]:
    graphs = traces_among(case.graphs.values())
    if not graphs:
        return {}
    shown = contexts_recorded(case)
    if len(graphs) == len(case.graphs):
        return {"why": _why(case, graphs), "where": shown, "replay": _replay(case, graphs)}
    read = share_with_reads(case.census)
    reason = joined(read.reason, stated("in_the_traces", reason=shown.reason))
    advice = joined(read.record_next_time, shown.record_next_time)
    return {"where": Coverage(read.available or shown.available, reason, advice or None)}


def _unchecked(case: Case) -> Iterator[Statement]:
    if traces_among(case.graphs.values()):
        yield stated("trace_evidence_unchecked")


KIND = Kind(_coverage, lines.restore, write=lines.write)
TRACE_EVIDENCE = Rule(unchecked=_unchecked)
