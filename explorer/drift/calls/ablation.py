"""What a decision depended on: ask again with one part of its context withheld at a time.

A neutral placeholder stands in the part's place, so that the conversation keeps its shape. A part is a cause
only if its flip rate's interval lies wholly above that of a control with nothing withheld.
"""

import os
import threading
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from explorer.analysis.intervals import Interval, wilson
from explorer.drift.stand_ins import Binding
from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.model import Basis, Case, Progress, unwatched
from explorer.model.lines import converted
from explorer.phrases import clip, count, listing
from explorer.providers.registry import BUILT_IN_PROVIDERS
from explorer.traces.arguments import readable
from explorer.traces.calls.model_call import Message
from explorer.traces.sourced_values import SOURCE_WORDS
from explorer.traces.sources.shown import SOURCES
from .call_sweep import rates_of
from .dispatch import Dispatch, Received, Replies, Sending
from .plan import Plan, PlannedCall, graph_holding
from .tool_lists import ToolList

_WITHHELD = ("system", "user", "result")


class Flips(Struct, frozen=True, kw_only=True):
    flip_rate: float | None
    flip_interval: Interval | None
    arguments_rate: float | None
    """The share with the same tool and other arguments."""
    arguments_interval: Interval | None
    runs: int
    """Without those in which the call failed."""
    others: dict[str, float]


class AblatedPart(Flips, frozen=True, kw_only=True):
    role: str
    decision: str | None
    """For a tool's result, the call that returned it."""
    text: str
    cause: bool
    changes_arguments: bool
    """The same test, for keeping the tool and changing its arguments."""
    place: int
    """In the conversation."""


class Ablation(Struct, frozen=True):
    graph: str
    node: str
    recorded: str | None
    control: Flips
    parts: list[AblatedPart]
    """The highest flip rate first."""
    provider_calls: int
    seeds: int
    basis: Basis
    stopped: bool
    not_run: list[str]
    warnings: list[str]

    @property
    def summary(self) -> str:
        subject = self.recorded or "The reply"
        if causes := [_named(part) for part in self.parts if part.cause]:
            return f"{subject} depended on {listing(causes, 3)}."
        if moved := [_named(part) for part in self.parts if part.changes_arguments]:
            return (
                f"No one part changes the choice. The arguments of {subject} depended on {listing(moved, 3)}."
            )
        return f"No one part is shown to be a cause of {self.recorded or 'the reply'}."


def _named(part: AblatedPart) -> str:
    return f"{SOURCE_WORDS[part.role]} (“{clip(readable(part.text), 50)}”)"


def parts_of_call(planned: PlannedCall) -> list[Message]:
    return [part for part in planned.call.context if part.kind in _WITHHELD] if planned.call else []


def ablate(
    case: Case,
    node: str,
    providers: Mapping[str, Any] | None = None,
    seeds: int = 20,
    *,
    graph: str | None = None,
    stand_ins: Mapping[str, str] | None = None,
    tools: str | os.PathLike[str] | ToolList | None = None,
    fresh: bool = False,
    replies: Replies | None = None,
    timeout: float | None = LIMITS.provider_seconds,
    stop: threading.Event | None = None,
    progress: Progress = unwatched,
) -> Ablation:
    """Rank the parts of one model call's context by how often withholding each changes the decision.

    `providers` are by model name. What `replies` has kept is used again unless `fresh` is set.
    """
    if not 1 <= seeds <= LIMITS.seeds:
        raise ArgumentError(f"An ablation takes 1 to {LIMITS.seeds:,} seeds.")
    holder, providers = graph_holding(case, node, graph), BUILT_IN_PROVIDERS | dict(providers or {})
    Binding([holder], providers, stand_ins)
    plan = Plan(case, [holder], providers, stand_ins, tools, node)
    planned = plan.calls[0]
    if planned.obstacle or planned.call is None:
        raise ArgumentError(f"{node!r} cannot be asked again. {planned.obstacle}")
    number = planned.number_of(node) or 0
    withheld: list[Message | None] = [None, *parts_of_call(planned)]

    dispatch = Dispatch(replies, fresh, timeout, stop or threading.Event())
    answers: dict[int, list[Received]] = {id(part): [] for part in withheld}
    sendings = [Sending(planned, offset, part) for offset in range(1, seeds + 1) for part in withheld]
    for done, (sending, received) in enumerate(dispatch.send(sendings), 1):
        answers[id(sending.withheld)].append(received)
        progress(done, len(sendings))

    def rates(part: Message | None) -> Flips:
        swept = rates_of(planned, number, answers[id(part)])
        return converted(swept, Flips, runs=swept.runs)

    control, parts = rates(None), []
    places = {id(message): place for place, message in enumerate(planned.call.conversation.messages)}
    for part in filter(None, withheld):
        own = rates(part)
        about = {"role": SOURCES[part.kind], "text": part.text, "place": places[id(part)]}
        cause, moves = (
            _clears(own.flip_interval, control.flip_interval),
            _clears(own.arguments_interval, control.arguments_interval),
        )
        decision = planned.graph.call_id(part.step) if part.kind == "result" else None
        parts.append(
            converted(own, AblatedPart, decision=decision, cause=cause, changes_arguments=moves, **about)
        )
    parts.sort(key=lambda part: (-(part.flip_rate or 0), -(part.arguments_rate or 0)))

    received_in_all = [each for group in answers.values() for each in group]
    not_run = []
    if errors := [each.error for each in received_in_all if each.error]:
        not_run.append(
            f"{len(errors):,} of {count(len(received_in_all), 'call')} failed, and are left out: {errors[0]}."
        )
    if stopped := len(received_in_all) < len(sendings):
        not_run.append(f"Stopped early, after {len(received_in_all):,} of {count(len(sendings), 'call')}.")
    warnings = [*plan.remarks(), *dispatch.remarks()]
    if control.runs and not _clears(wilson(control.runs, control.runs), control.flip_interval):
        warnings.append(
            f"With nothing withheld, it goes another way in {control.flip_rate:.0%} of "
            f"{count(control.runs, 'run')}, "
            "so no part could clear that. Use more seeds, or the model that was recorded."
        )
    chosen = planned.chosen[number]
    return Ablation(
        holder.id,
        chosen.node,
        chosen.tool,
        control,
        parts,
        dispatch.calls,
        seeds,
        plan.basis,
        stopped,
        not_run,
        warnings,
    )


def _clears(interval: Interval | None, control: Interval | None) -> bool:
    return bool(interval and control and interval[0] > control[1])
