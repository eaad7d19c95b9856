"""How a new reply differs from the recorded one. Order, key order and wording are no difference."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from explorer.analysis.intervals import wilson
from explorer.drift.dispatch import Received
from explorer.drift.results import REPLY, Category, NodeSweep
from explorer.model.lines import converted
from explorer.phrases import as_text, clip
from explorer.statements import Statement, stated
from explorer.traces.arguments import leaves
from .planned_calls import PlannedCall, RecordedChoice


class Matched(NamedTuple):
    chosen: RecordedChoice | None
    """None for a call that only the new reply has."""
    tool: str | None
    arguments: Any

    @property
    def change(self) -> Literal["none", "arguments", "choice"]:
        if self.chosen is None or self.chosen.tool != self.tool:
            return "choice"
        return "none" if _same(self.chosen.arguments, self.arguments) else "arguments"


def _same(a: Any, b: Any) -> bool:
    # To Python, true is 1.
    return bool(a == b) and {p for p, v in leaves(a) if type(v) is bool} == {
        p for p, v in leaves(b) if type(v) is bool
    }


def matched(recorded: Sequence[RecordedChoice], calls: Sequence[tuple[str, Any]]) -> list[Matched]:
    """Each recorded choice with what became of it, and then the calls that are new."""
    left, partners = list(calls), dict[int, tuple[str | None, Any]]()
    for rank in range(3):
        for number, each in enumerate(recorded):
            fits = (
                place
                for place, (tool, given) in enumerate(left)
                if rank == 2 or (tool == each.tool and (rank or _same(given, each.arguments)))
            )
            if number not in partners and (place := next(fits, None)) is not None:
                partners[number] = left.pop(place)
    pairs = [Matched(each, *partners.get(number, (None, None))) for number, each in enumerate(recorded)]
    return pairs + [Matched(None, *call) for call in left]


def describe_choice(tool: str | None, arguments: Any) -> str:
    return REPLY if tool is None else f"{tool} {clip(as_text(arguments), 120)}"


def judged(
    planned: PlannedCall, pair: Matched, number: int, control: Received | None
) -> tuple[Category, Statement]:
    """The category of one of a reply's pairs, and why. The `control` was sent with the recorded seed."""
    if pair.change == "none":
        return "no_change", stated("call_same_tool" if pair.tool else "call_again_a_reply")
    in_control = None
    if control and control.reply:
        again = matched(planned.chosen, control.reply.calls)
        in_control = again[number].change if number < len(again) else "none"
    if pair.change == "arguments":
        by_seed = in_control == "none"
        return "arguments_changed", stated("call_arguments_by_seed" if by_seed else "call_other_arguments")
    if not planned.sends_its_seed:
        return "resample_flip", stated("call_resample_flip")
    if control and control.error:
        return "error", stated("call_control_failed", error=control.error)
    if in_control in ("none", "arguments"):
        return "seed_flip", stated("call_seed_flip")
    return "not_reproduced", stated("call_not_reproduced")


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
