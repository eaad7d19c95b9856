"""The category of a model call that was asked again, and its rates over seeds."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from explorer.analysis.intervals import wilson
from explorer.drift.dispatch import Received
from explorer.drift.results import REPLY, Category, NodeSweep
from explorer.model.lines import converted
from explorer.phrases import as_text, clip
from explorer.statements import Statement, stated
from .controls import Controls
from .matching import Matched, matched
from .planned_calls import PlannedCall


def describe_choice(tool: str | None, arguments: Any) -> str:
    return REPLY if tool is None else f"{tool} {clip(as_text(arguments), 120)}"


def _change_in(planned: PlannedCall, number: int, received: Received) -> str | None:
    """Of one of the recorded choices, or of a further call. None if there was no reply."""
    if received.reply is None:
        return None
    pairs = matched(planned.chosen, received.reply.calls)
    return pairs[number].change if number < len(pairs) else "none"


def judged(
    planned: PlannedCall, pair: Matched, number: int, controls: Controls | None, ignores_seed: bool
) -> tuple[Category, Statement]:
    """The category of one of a reply's pairs, and why. A provider may have shown that it `ignores_seed`."""
    if pair.change == "none":
        return "no_change", stated("call_same_tool" if pair.tool else "call_again_a_reply")
    asked = controls.recorded_seed if controls else []
    changes = [_change_in(planned, number, received) for received in asked]
    if pair.change == "arguments":
        by_seed = set(changes) == {"none"} and not ignores_seed
        return "arguments_changed", stated("call_arguments_by_seed" if by_seed else "call_other_arguments")
    if not planned.sends_its_seed:
        return "resample_flip", stated("call_resample_flip")
    if controls and (error := controls.error):
        return "error", stated("call_control_failed", error=error)
    if not changes or changes[0] == "choice":
        return "not_reproduced", stated("call_not_reproduced")
    if "choice" in changes:
        return "not_reproduced", stated("call_seed_not_honoured")
    if ignores_seed:
        return "resample_flip", stated("call_seed_not_honoured")
    return "seed_flip", stated("call_seed_flip")


def rates_of(planned: PlannedCall, number: int, answers: Sequence[Received]) -> NodeSweep:
    """For one of a call's recorded choices. A reply with a further call is another choice for each."""
    by_seed: list[str | None] = []
    changes = Counter[str]()
    others = Counter[str]()
    for received in answers:
        if received.reply is None:
            by_seed.append(None)
            continue
        pairs = matched(planned.chosen, received.reply.calls)
        pair = pairs[number]
        if pair.change != "choice" and len(pairs) > len(planned.chosen):
            pair = pairs[-1]
        also = "also " if pair.chosen is None else ""
        by_seed.append(also + (pair.tool or REPLY))
        changes[pair.change] += 1
        if pair.change != "none":
            others[also + describe_choice(pair.tool, pair.arguments)] += 1
    runs = changes.total()
    return converted(
        planned.row(planned.chosen[number]),
        NodeSweep,
        flip_rate=changes["choice"] / runs if runs else None,
        flip_interval=wilson(changes["choice"], runs) if runs else None,
        answers=by_seed,
        error=next((received.error for received in answers if received.error), None),
        left_out=len(answers) - runs,
        arguments_rate=changes["arguments"] / runs if runs else None,
        arguments_interval=wilson(changes["arguments"], runs) if runs else None,
        others={choice: times / runs for choice, times in others.most_common()},
    )
