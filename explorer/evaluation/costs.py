"""Tokens and money, by run, by model and by day."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from msgspec import Struct

from explorer.inputs.values import mapping, parsed
from explorer.traces.calls.usage import Usage, Used, total_of, used_in
from explorer.traces.graph import TraceGraph
from explorer.traces.steps import Step, moment
from .prices import Prices


class Charge(NamedTuple):
    """One run's calls of one model on one day."""

    model: str | None
    day: date | None
    calls: int
    usage: Usage
    cost: float | None


class Spending(Struct, frozen=True):
    name: str | None
    """Of the model or the day. None where that is not recorded."""
    model_calls: int
    usage: Usage
    cost: float | None


def _model_calls(graph: TraceGraph) -> Iterator[tuple[Step, Used | None]]:
    """A transcript has them beside its messages, which spares putting its conversations together."""
    steps = graph.trace.steps
    if not graph.trace.is_transcript:
        yield from ((steps[call.step], call.used) for call in graph.flow.calls.calls.values())
        return
    replies = {}
    for step in steps.values():
        if step.kind == "model" and (step.message or '"usage"' in (step.raw or "")):
            message = step.message or mapping(parsed(step.raw))
            if usage := message.get("usage"):
                replies[step.turn or step.id] = step, mapping(usage)
    yield from ((step, used_in(usage)) for step, usage in replies.values())


def charges_of(graph: TraceGraph, prices: Prices | None) -> list[Charge]:
    grouped: dict[tuple[str | None, date | None], list[Used]] = {}
    for step, used in _model_calls(graph):
        if used and used.usage.total:
            began = moment(step.start)
            grouped.setdefault((step.model, began.date() if began else None), []).append(used)
    return [
        Charge(
            model,
            day,
            len(calls),
            total_of(call.usage for call in calls),
            prices.cost_of(model, day, calls) if prices else None,
        )
        for (model, day), calls in grouped.items()
    ]


def cost_of(charges: Sequence[Charge]) -> float | None:
    """None unless every part has a price."""
    known = [charge.cost for charge in charges if charge.cost is not None]
    return round(sum(known), 8) if known and len(known) == len(charges) else None


def spending_by(name_of: Callable[[Charge], object], charges: Sequence[Charge]) -> list[Spending]:
    grouped: dict[str | None, list[Charge]] = {}
    for charge in charges:
        name = name_of(charge)
        grouped.setdefault(None if name is None else str(name), []).append(charge)
    return [
        Spending(name, sum(charge.calls for charge in own), total_of(c.usage for c in own), cost_of(own))
        for name, own in sorted(grouped.items(), key=lambda pair: pair[0] or "")
    ]


def in_dollars(cost: float | None) -> str | None:
    if cost is None:
        return None
    return f"${cost:,.2f}" if cost >= 0.1 else f"${cost:.4f}"


def spending_rows(title: str, listed: Sequence[Spending]) -> tuple[list[str], list[list[str]]]:
    rows = []
    for part in listed:
        usage = part.usage
        counts = (part.model_calls, usage.input, usage.cache_write, usage.cache_read, usage.output)
        rows.append(
            [part.name or "not recorded", *(f"{n:,}" for n in counts), in_dollars(part.cost) or "unknown"]
        )
    return [title, "Model calls", "Input", "Cache writes", "Cache reads", "Output", "Cost"], rows
