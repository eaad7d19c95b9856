"""Integrity on the graph: where each node stands, and what a decision rests on."""

from collections import Counter
from collections.abc import Mapping

from explorer.model import Case, Integrity, Ref, Standing, tombstoned
from explorer.statements import Statement, joined, stated

_UNPROTECTED = Standing("unprotected", stated("unprotected"))
_STATES: tuple[Integrity, ...] = ("altered", "tombstoned", "unprotected", "partly_protected", "protected")


class Standings:
    def __init__(self, case: Case, checked: Mapping[Ref, Standing]) -> None:
        self._case, self._checked, self._stones = case, checked, tombstoned(case)

    def of(self, ref: Ref) -> Standing:
        """Altered comes before tombstoned, and both before how well the record is covered."""
        standing = self._checked.get(ref, _UNPROTECTED)
        if (stone := self._stones.get(ref)) is None:
            return standing
        state: Integrity = "altered" if standing.state == "altered" else "tombstoned"
        return Standing(
            state, stated("standing_tombstoned", tombstone=stone.statement, standing=standing.reason)
        )

    def beneath(self, ref: Ref) -> Counter[Integrity]:
        """The states of the records in a node's why-ancestry."""
        ancestors = self._case.graphs[ref.graph].why(ref.node)
        return Counter(self.of(Ref(ref.graph, node)).state for node in ancestors)

    def rests_on(self, ref: Ref) -> Statement:
        """Such as "It rests on 2 altered records and 1 unprotected one."."""
        if not self._case.node(ref).has_causes:
            return stated("rests_on_unknown")
        states = self.beneath(ref)
        parts = [
            stated(
                "further_in_state" if place else "records_in_state",
                number=states[state],
                state=state.replace("_", " "),
            )
            for place, state in enumerate(filter(states.get, _STATES))
        ]
        if not self._case.graphs[ref.graph].shows_cause:
            before = stated("comes_after", parts=parts) if parts else None
            return joined(stated("rests_on_unknown"), before)
        if not parts:
            return stated("rests_on_nothing")
        return stated("rests_on_several" if len(parts) > 1 else "rests_on", first=parts[:-1], last=parts[-1])
