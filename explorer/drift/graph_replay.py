"""Asks each recorded question again, in order, feeding each provider the replayed state.

Each decision gets the first category that fits:

- forced: the reviewer set the answer.
- not_replayable: there is no provider, or the record lacks what a call needs. The record is carried on.
- error: the provider raised or left the answer set. The record is carried on.
- not_reproduced: the answer differs, and so does a control with the recorded seed and state.
- seed_flip: the answer differs, and the new seed with the recorded state is enough to change it.
- input_flip: the answer differs, and it took a changed input.
- hash_only: the same answer, with a different state hash.
- no_change: the same answer and state hash.

A decision that claims to be deterministic always gets the control, which tests the claim.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from typing import Any, Literal, get_args

from msgspec import UNSET, Struct, UnsetType

from explorer.errors import ProviderError
from explorer.model import Basis, Graph, Node, state_of, values_read
from explorer.phrases import listing
from explorer.providers.caller import Caller
from explorer.providers.functions import Provider
from explorer.records.record import StateHash

Category = Literal[
    "forced",
    "not_replayable",
    "error",
    "not_reproduced",
    "seed_flip",
    "resample_flip",
    "input_flip",
    "arguments_changed",
    "hash_only",
    "no_change",
]
DRIFT = ("not_reproduced", "seed_flip", "resample_flip", "input_flip", "arguments_changed", "error")
"""The categories that fail a check."""
NOT_RUN = ("not_replayable", "error")
NOT_REPLAYED, REPLY = "(not replayed)", "(a reply)"
CARRIED_ON = ". The recorded answer was carried on."


_NOT_REPRODUCED = (
    "The recorded seed and state do not give the recorded answer. "
    "The provider has changed, is not repeatable, or is another one of the same name."
)


class Outcome(Struct, frozen=True):
    """What became of one decision in a replay."""

    graph: str
    node: str
    recorded: str | None
    replayed: str | None
    """The answer that was carried on."""
    state_hash: str | None
    """None for a model call."""
    category: Category
    basis: Basis
    """Where `replayed` comes from."""
    decision_agreed: bool | None
    """None if it was not re-executed."""
    hash_changed: bool
    seed: int | None
    state: dict[str, Any]
    """What its provider was, or would have been, given."""
    note: str
    claim_held: bool | None = None
    """Whether its claim to be deterministic survived a same-seed control; None if there was none."""
    held_fixed: str | None = None
    """A decision that it reads, directly or not, which was not re-executed and kept its recorded answer."""
    # Only a trace's model call has the rest. There an answer is a tool's name, or None for a reply.
    recorded_arguments: Any = UNSET
    replayed_arguments: Any = UNSET
    replayed_text: str | UnsetType | None = UNSET
    not_recorded: list[str] | UnsetType = UNSET
    """What the request lacked, because the trace does."""
    kept_at: datetime | UnsetType | None = UNSET
    """When the reply was given, if it was kept from before."""
    after_drift: list[str] | UnsetType = UNSET
    """Drifted decisions whose results it used, directly or not."""

    @property
    def is_model_call(self) -> bool:
        return self.not_recorded is not UNSET

    @property
    def shown(self) -> str | None:
        """For a column headed "replayed", where a recorded answer that was only carried on must not stand."""
        if self.category in NOT_RUN:
            return NOT_REPLAYED
        return self.replayed or (REPLY if self.is_model_call else None)


def categorise(outcomes: Iterable[Outcome]) -> dict[str, int]:
    """How many outcomes fall in each category. Empty categories are left out."""
    counts = Counter(outcome.category for outcome in outcomes)
    return {category: counts[category] for category in get_args(Category) if counts[category]}


def held_note(held: str) -> str:
    return f"It depends on {held}, which was not re-executed: its recorded answer was held fixed."


def replay_graph(
    graph: Graph,
    provider_for: Callable[[Node], Provider | None],
    caller: Caller,
    seed_offset: int = 0,
    forced: Mapping[str, str] | None = None,
    is_stand_in: Callable[[str | None, Provider], bool] = lambda name, provider: False,
) -> Iterator[Outcome]:
    """One outcome a decision. What rests on a forced answer or a stand-in is labelled simulated."""
    answers: dict[str, str] = {}
    simulated: set[str] = set()
    held_by: dict[str, str] = {}
    descends_from_change: set[str] = set()
    changed: list[str] = []
    recorded_hash, replayed_hash = StateHash(), StateHash()
    for node in graph.decisions:
        call = node.call
        consumed = node.consumed or ()
        state = state_of(consumed, node.inputs, answers)
        seed = call.seed
        if seed is not None and not call.deterministic:
            seed += seed_offset

        answer = node.choice
        basis: Basis = node.basis
        agreed = claim_held = None
        category: Category | None
        if forced and node.id in forced:
            answer, category, basis = forced[node.id], "forced", "simulated"
            note = "The reviewer set this answer."
        elif not call.is_askable:
            category = "not_replayable"
            note = "It does not record a provider, an answer set and the fields read."
        elif (provider := provider_for(node)) is None:
            category = "not_replayable"
            note = f"No provider is registered for it. Add: --provider {call.provider}=module:function"
        else:
            try:
                ask = partial(caller.ask, provider, call)
                answer, category, note, claim_held = _ask_again(
                    ask, node, values_read(graph, node), state, seed
                )
            except ProviderError as error:
                category, note = "error", f"{error}{CARRIED_ON}"
            else:
                agreed = answer == node.choice
                pretended = is_stand_in(call.provider, provider) or not simulated.isdisjoint(consumed)
                claim_held = None if is_stand_in(call.provider, provider) else claim_held
                basis = "simulated" if pretended else "re-executed"

        recomputed = recorded_hash.add(node.choice)
        state_hash = replayed_hash.add(answer)
        hash_changed = state_hash != (call.state_hash or recomputed).lower()
        causes = [*consumed, *(edge.source for edge in graph.incoming[node.id] if edge.explains)]
        descends = not descends_from_change.isdisjoint(causes)
        if category is None:
            category = "hash_only" if hash_changed else "no_change"
            note = (
                _hash_note(changed, descends) if hash_changed else "The same answer and the same state hash."
            )
        held = next((held_by[field] for field in consumed if field in held_by), None)
        if category in NOT_RUN:
            held_by[node.id], held = node.id, None
        elif category == "forced":
            held = None
        elif held:
            held_by[node.id] = held
            note += f" {held_note(held)}"
        if answer != node.choice:
            changed.append(node.id)
        if descends or answer != node.choice:
            descends_from_change.add(node.id)
        if answer is not None:
            answers[node.id] = answer
        if basis == "simulated":
            simulated.add(node.id)
        yield Outcome(
            graph.id,
            node.id,
            node.choice,
            answer,
            state_hash,
            category,
            basis,
            agreed,
            hash_changed,
            seed,
            state,
            note,
            claim_held,
            held,
        )


def _ask_again(
    ask: Callable[[dict[str, Any], int | None], str],
    node: Node,
    original: dict[str, Any],
    state: dict[str, Any],
    seed: int | None,
) -> tuple[str, Category | None, str, bool | None]:
    """The new answer; if it differs, its category and why; and whether a claim to be deterministic held."""
    call, answer = node.call, ask(state, seed)
    moved = [field for field in state if field not in original or _differs(state[field], original[field])]
    new_seed = seed != call.seed
    # With nothing changed, the call was itself a control.
    reproduced = bool(moved or new_seed) or answer == node.choice
    if reproduced and (call.deterministic or answer != node.choice):
        reproduced = ask(original, call.seed) == node.choice
    held = reproduced if call.deterministic else None
    if answer == node.choice:
        return answer, None, "", held
    if not reproduced:
        return answer, "not_reproduced", _NOT_REPRODUCED, held
    if new_seed and (not moved or ask(original, seed) != node.choice):
        note = f"Drift starts here: seed {seed} instead of {call.seed} is enough."
        return answer, "seed_flip", note, held
    return answer, "input_flip", f"An effect of earlier drift: it read a changed {listing(moved)}.", held


def _differs(a: object, b: object) -> bool:
    return a is not b and a != b


def _hash_note(changed: list[str], descends: bool) -> str:
    if not changed:
        return "The same answer, and nothing earlier changed: the stored state hash does not recompute."
    if descends:
        return "The same answer, although it descends from a changed decision."
    return f"The same answer. It does not descend from a changed decision, but its hash covers {changed[0]}."
