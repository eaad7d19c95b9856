"""Integrity on the graph: where each node stands, and what a decision rests on."""

from collections import Counter
from collections.abc import Mapping

from explorer.model import Case, Integrity, Ref, Standing, tombstoned
from explorer.phrases import count

_UNPROTECTED = Standing("unprotected", "No hash or checkpoint covers it, so an edit would leave no trace.")
_DOUBTFUL: tuple[Integrity, ...] = ("altered", "tombstoned", "unprotected", "partly_protected")


class Standings:
    def __init__(self, case: Case, checked: Mapping[Ref, Standing]) -> None:
        self._case, self._checked, self._stones = case, checked, tombstoned(case)

    def of(self, ref: Ref) -> Standing:
        """Altered comes before tombstoned, and both before how well the record is covered."""
        standing = self._checked.get(ref, _UNPROTECTED)
        if (stone := self._stones.get(ref)) is None:
            return standing
        state: Integrity = "altered" if standing.state == "altered" else "tombstoned"
        return Standing(state, f"It was {stone}. {standing.reason}")

    def beneath(self, ref: Ref) -> Counter[Integrity]:
        """The states of the records in a node's why-ancestry."""
        ancestors = self._case.graphs[ref.graph].why(ref.node)
        return Counter(self.of(Ref(ref.graph, node)).state for node in ancestors)

    def rests_on(self, ref: Ref) -> str:
        """Such as "It rests on 2 altered records and 1 unprotected one."."""
        if not self._case.node(ref).has_causes:
            return "What it rests on was not recorded."
        states = self.beneath(ref)
        present = [state for state in (*_DOUBTFUL, "protected") if states[state]]
        if not present:
            return "No other record is named as its cause."
        *first, last = (
            count(states[state], f"{state.replace('_', ' ')} {'one' if place else 'record'}")
            for place, state in enumerate(present)
        )
        return f"It rests on {', '.join(first)}{' and ' if first else ''}{last}."
