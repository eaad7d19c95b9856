"""How a new reply differs from the recorded one. Order, key order and wording are no difference."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from explorer.traces.arguments import leaves
from .planned_calls import RecordedChoice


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
