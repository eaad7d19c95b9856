"""Asks each recorded question again, in order, feeding each provider the replayed state.

Each decision gets the first category that fits:

- forced: the reviewer set the answer.
- not_replayable: there is no provider, or the record lacks what a call needs. The record is carried on.
- error: the provider raised or left the answer set. The record is carried on.
- not_reproduced: the answer differs, and so does a control with the recorded seed and state.
- seed_flip: the answer differs, and the new seed with the recorded state is enough to change it.
  An endpoint must give the same with each seed several times, or else it is not_reproduced.
- input_flip: the answer differs, and it took a changed input.
- hash_only: the same answer, with a different state hash.
- no_change: the same answer and state hash.

A decision that claims to be deterministic always gets the control, which tests the claim.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from explorer.drift.answerers import PlannedRow
from explorer.drift.results import NOT_RUN, Category, Outcome
from explorer.errors import ProviderError
from explorer.inputs.values import as_list, mapping
from explorer.model import Basis, Graph, ProviderCall, state_of, values_read
from explorer.model.lines import converted
from explorer.providers.caller import Caller
from explorer.providers.functions import SEED_TRIALS
from explorer.records.record import StateHash
from explorer.statements import Statement, joined, stated

shared_note = cache(stated)
"""For a code without values. A large log has the same note in most of its rows."""


class PlannedRecord(PlannedRow, frozen=True, kw_only=True):
    """It does not refer to its graph, so it is small enough to send to another machine."""

    reads: Sequence[str]
    call: ProviderCall

    @property
    def sampled(self) -> bool:
        """One without a seed to move is drawn afresh in each replay."""
        return bool(self.answerer and not self.call.deterministic)

    @property
    def seed_repeats(self) -> int:
        """How often more each seed is tried before a flip is put down to it. A server may ignore seeds."""
        provider = self.answerer and self.answerer.provider
        return SEED_TRIALS - 1 if self.sampled and getattr(provider, "may_ignore_seed", False) else 0

    @property
    def lacks_a_setting(self) -> bool:
        """Whether its provider answered without one that was not refused when it was recorded."""
        lacking = getattr(self.answerer and self.answerer.provider, "lacking", ())
        refused_then = as_list(mapping(self.call.fingerprint).get("refused"))
        return any(name not in refused_then for name in lacking)

    def seed(self, offset: int) -> int | None:
        if self.call.seed is None or self.call.deterministic:
            return self.call.seed
        return self.call.seed + offset

    def ask(self, caller: Caller, state: dict[str, Any], seed: int | None) -> str:
        assert self.answerer is not None
        return caller.ask(self.answerer.provider, self.call, state, seed)


class Verdict(NamedTuple):
    """What became of a record's answer, before its hash is looked at."""

    answer: str | None
    category: Category
    note: Statement
    claim_held: bool | None = None
    error: Statement | None = None


class GraphReplay:
    """Takes the records of one graph in order. What rests on a forced answer or a stand-in is simulated."""

    def __init__(self, graph: Graph, caller: Caller, seed_offset: int, forced: Mapping[str, str]) -> None:
        self._graph = graph
        self._caller = caller
        self._seed_offset = seed_offset
        self._forced = forced
        self._answers: dict[str, str] = {}
        self._simulated: set[str] = set()
        self._held_by: dict[str, str] = {}
        self._first_change: str | None = None
        self._descends_from_change: set[str] = set()
        self._recorded_hash = StateHash()
        self._replayed_hash = StateHash()

    def outcome_of(self, record: PlannedRecord) -> Outcome:
        state = state_of(record.reads, self._graph.nodes[record.node].inputs, self._answers)
        seed = record.seed(self._seed_offset)
        verdict = self._verdict(record, state, seed)
        was_asked = verdict.category not in ("forced", *NOT_RUN)
        state_hash = self._replayed_hash.add(verdict.answer)
        recomputed = self._recorded_hash.add(record.recorded)
        hash_changed = state_hash != (record.call.state_hash or recomputed).lower()
        if verdict.category == "no_change" and hash_changed:
            verdict = verdict._replace(category="hash_only", note=self._hash_note(record))
        held_inputs = (self._held_by[field] for field in record.reads if field in self._held_by)
        held = next(held_inputs, None) if was_asked else None
        outcome = converted(
            record,
            Outcome,
            replayed=verdict.answer,
            state_hash=state_hash,
            category=verdict.category,
            basis=self._basis(record, verdict.category),
            decision_agreed=verdict.answer == record.recorded if was_asked else None,
            hash_changed=hash_changed,
            seed=seed,
            state=state,
            note=joined(verdict.note, stated("drift_held", node=held)) if held else verdict.note,
            claim_held=None if record.stand_in else verdict.claim_held,
            held_fixed=held,
            error=verdict.error,
        )
        self._carry_on(record, outcome)
        return outcome

    def _verdict(self, record: PlannedRecord, state: dict[str, Any], seed: int | None) -> Verdict:
        if record.node in self._forced:
            return Verdict(self._forced[record.node], "forced", shared_note("replay_forced"))
        if record.obstacle:
            return Verdict(record.recorded, "not_replayable", record.obstacle)
        try:
            return self._ask_again(record, state, seed)
        except ProviderError as error:
            note = stated("replay_carried_on", error=error)
            return Verdict(record.recorded, "error", note, error=stated("quoted", text=error))

    def _ask_again(self, record: PlannedRecord, state: dict[str, Any], seed: int | None) -> Verdict:
        original = values_read(self._graph, self._graph.nodes[record.node])
        answer = record.ask(self._caller, state, seed)
        is_same = answer == record.recorded
        moved = [field for field in state if field not in original or _differs(state[field], original[field])]
        has_new_seed = seed != record.recorded_seed
        # With nothing changed, the call was itself a control.
        reproduced = bool(moved) or has_new_seed or is_same
        if reproduced and not (record.sampled and is_same):
            reproduced = record.ask(self._caller, original, record.recorded_seed) == record.recorded
        claim_held = None if record.sampled else reproduced
        if is_same:
            return Verdict(answer, "no_change", shared_note("replay_same"), claim_held)
        if not reproduced:
            return Verdict(answer, "not_reproduced", shared_note("replay_not_reproduced"), claim_held)
        if has_new_seed and (not moved or record.ask(self._caller, original, seed) != record.recorded):
            for _ in range(record.seed_repeats):
                is_steady = record.ask(self._caller, original, record.recorded_seed) == record.recorded
                if not is_steady or record.ask(self._caller, original, seed) == record.recorded:
                    return Verdict(
                        answer, "not_reproduced", shared_note("call_seed_not_honoured"), claim_held
                    )
            note = stated("replay_seed_flip", seed=seed, recorded_seed=record.recorded_seed)
            return Verdict(answer, "seed_flip", note, claim_held)
        return Verdict(answer, "input_flip", stated("replay_input_flip", fields=moved), claim_held)

    def _basis(self, record: PlannedRecord, category: Category) -> Basis:
        if category in NOT_RUN:
            return self._graph.nodes[record.node].basis
        if category == "forced" or record.stand_in or not self._simulated.isdisjoint(record.reads):
            return "simulated"
        return "simulated" if record.lacks_a_setting else "re-executed"

    def _descends(self, record: PlannedRecord) -> bool:
        evidence = (edge.source for edge in self._graph.incoming[record.node] if edge.explains)
        return not self._descends_from_change.isdisjoint([*record.reads, *evidence])

    def _hash_note(self, record: PlannedRecord) -> Statement:
        if self._first_change is None:
            return shared_note("replay_hash_does_not_recompute")
        if self._descends(record):
            return shared_note("replay_same_despite_change")
        return stated("replay_hash_covers_change", node=self._first_change)

    def _carry_on(self, record: PlannedRecord, outcome: Outcome) -> None:
        if outcome.replayed is not None:
            self._answers[record.node] = outcome.replayed
        if outcome.basis == "simulated":
            self._simulated.add(record.node)
        if outcome.category in NOT_RUN or outcome.held_fixed:
            self._held_by[record.node] = outcome.held_fixed or record.node
        if outcome.changed and self._first_change is None:
            self._first_change = record.node
        if outcome.changed or self._descends(record):
            self._descends_from_change.add(record.node)


def _differs(a: object, b: object) -> bool:
    return a is not b and a != b
