"""The sweep of one graph: a replay for each seed offset, and one more for each node that might be to blame.

- flip rate: the share of replays in which a node's answer differs from the record.
- blame of a sampled node: the share of replays in which the outcome differs when only its seed is moved.

Each distinct call is made once, and blame replays skip what cannot reach the outcome. A replay in which
a call failed is left out for that decision, and for every one that reads it, directly or not. A decision
that cannot be asked keeps its recorded answer, and those that read it say so.
"""

import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from explorer.analysis.intervals import Interval, wilson
from explorer.errors import ProviderError
from explorer.model import ProviderCall, state_of
from explorer.phrases import count
from explorer.providers.caller import Caller, Stopped
from explorer.providers.functions import Provider
from .graph_replay import held_note


class Swept(Struct, frozen=True):
    """All that a sweep needs of a decision. It is small enough to send to another machine."""

    node: str
    recorded: str | None
    reads: Sequence[str]
    call: ProviderCall | None
    """None if it cannot be asked again."""

    @property
    def sampled(self) -> bool:
        """One without a seed to move is drawn afresh in each replay."""
        return bool(self.call and not self.call.deterministic)


class NodeSweep(Struct, frozen=True):
    graph: str
    node: str
    recorded: str | None
    flip_rate: float | None
    flip_interval: Interval | None
    blame: float | None
    blame_interval: Interval | None
    answers: list[str | None]
    """By seed offset, from 1. None where it was not re-executed."""
    reproduced: bool | None
    """Whether a control with the recorded seed and state gave the record."""
    error: str | None
    """Of its own call."""
    left_out: int = 0
    """Replays in which its call failed, or that of a decision which it depends on."""
    held_fixed: str | None = None
    """A decision that it reads, directly or not, which cannot be asked and kept its recorded answer."""
    # Only a trace's model call has the rest.
    arguments_rate: float | UnsetType | None = UNSET
    """The share with the same tool and other arguments."""
    arguments_interval: Interval | UnsetType | None = UNSET
    others: dict[str, float] | UnsetType = UNSET
    """The other things that the model did, with their shares."""
    obstacle: str | UnsetType | None = UNSET

    @property
    def runs(self) -> int:
        return len(self.answers) - self.answers.count(None)

    @property
    def state(self) -> Literal["not_swept", "blamed", "flips", "arguments", "held", "incomplete", "steady"]:
        if self.flip_rate is None:
            return "not_swept"
        if self.blame or self.flip_rate:
            return "blamed" if self.blame else "flips"
        if self.arguments_rate:
            return "arguments"
        return "held" if self.held_fixed else "incomplete" if self.left_out else "steady"

    @property
    def note(self) -> str | None:
        """What its rates do not cover."""
        if self.obstacle:
            return self.obstacle
        notes = [held_note(self.held_fixed)] if self.held_fixed else []
        if self.left_out:
            cause = self.error or "A call that it depends on failed"
            notes.insert(0, f"Left out: {self.left_out:,} of {count(len(self.answers), 'replay')}. {cause}.")
        elif self.answers and not self.runs:
            notes = ["There is no provider to ask."]
        return " ".join(notes) or None

    @property
    def rates(self) -> tuple[tuple[float | None, Interval | None], ...]:
        return (self.flip_rate, self.flip_interval), (self.blame, self.blame_interval)

    @property
    def spread(self) -> Counter[str]:
        return Counter(answer for answer in self.answers if answer is not None)


def leading_to(decisions: Sequence[Swept], outcome: str | None) -> list[Swept]:
    """The outcome, and the decisions that can reach it through the fields they are read as."""
    needed, kept = {outcome}, []
    for decision in reversed(decisions):
        if decision.node in needed:
            kept.append(decision)
            needed.update(decision.reads)
    return kept[::-1]


def most_calls(decisions: Sequence[Swept], seeds: int, outcome: str | None) -> int:
    """No decision is asked more often than it is replayed, nor than it has distinct seeds and states."""
    path = leading_to(decisions, outcome)
    on_path, blamed = {decision.node for decision in path}, sum(decision.sampled for decision in path)
    options: dict[str, int] = {}
    total = 0
    for decision in decisions:
        if decision.call:
            replays = 1 + seeds + (seeds * blamed if decision.node in on_path else 0)
            distinct = math.prod(options.get(field, 1) for field in decision.reads) * (
                1 + seeds * decision.sampled
            )
            total += min(replays, distinct)
            options[decision.node] = len({*decision.call.answers, decision.recorded})
    return total


class GraphSweep:
    def __init__(self, decisions: Sequence[Swept], providers: Mapping[str, Provider], caller: Caller) -> None:
        self._decisions, self._providers, self._caller = decisions, providers, caller
        self._answers: dict[tuple[Any, ...], str | ProviderError] = {}
        self._errors: dict[str, str] = {}

    def run(
        self, graph: str, seeds: int, outcome: str | None, on_seed: Callable[[], None]
    ) -> list[NodeSweep]:
        """If it is stopped, the result covers the seed offsets that were finished."""
        path = leading_to(self._decisions, outcome)
        everyone = {decision.node for decision in self._decisions}
        controls: dict[str, str | None] = {}
        replays: list[dict[str, str | None]] = []
        outcomes: dict[str, list[str | None]] = {decision.node: [] for decision in path if decision.sampled}
        try:
            controls = self._replay(self._decisions, (), 0, carry=False)
            for offset in range(1, seeds + 1):
                replay = self._replay(self._decisions, everyone, offset)
                alone = {node: self._replay(path, (node,), offset) for node in outcomes}
                replays.append(replay)
                for node, answers in alone.items():
                    outcomes[node].append(answers[path[-1].node] if answers[node] is not None else None)
                on_seed()
        except Stopped:
            pass

        results = []
        held_by: dict[str, str] = {}
        for decision in self._decisions:
            answers_by_seed = [replay[decision.node] for replay in replays]
            flips = _share(answers_by_seed, decision.recorded)
            blame = (
                _share(outcomes[decision.node], path[-1].recorded)
                if decision.node in outcomes
                else (None, None)
            )
            if (
                path
                and path[-1].call
                and decision.sampled
                and decision.node not in outcomes
                and flips[0] is not None
            ):
                blame = 0.0, wilson(0, len(replays))
            held = next((held_by[field] for field in decision.reads if field in held_by), None)
            if held or not decision.call:
                held_by[decision.node] = held if held and decision.call else decision.node
            control = controls.get(decision.node)
            reproduced = None if control is None else control == decision.recorded
            results.append(
                NodeSweep(
                    graph,
                    decision.node,
                    decision.recorded,
                    *flips,
                    *blame,
                    answers_by_seed,
                    reproduced,
                    self._errors.get(decision.node),
                    answers_by_seed.count(None) if decision.call else 0,
                    held if decision.call else None,
                )
            )
        return results

    def _replay(
        self, decisions: Sequence[Swept], moved: Collection[str], offset: int, carry: bool = True
    ) -> dict[str, str | None]:
        """Each decision's answer, or None. Without `carry`, every decision sees the recorded state."""
        state: dict[str, str] = {}
        answers: dict[str, str | None] = {}
        failed: set[str] = set()
        for decision in decisions:
            answer, shift = None, offset if decision.sampled and decision.node in moved else 0
            if failed.isdisjoint(decision.reads):
                answer = self._ask(decision, state, shift)
            if carry and answer is None and (decision.call or not failed.isdisjoint(decision.reads)):
                failed.add(decision.node)
            answers[decision.node] = answer
            carried = answer if carry and answer is not None else decision.recorded
            if carried is not None:
                state[decision.node] = carried
        return answers

    def _ask(self, decision: Swept, earlier: Mapping[str, str], offset: int) -> str | None:
        if (call := decision.call) is None:
            return None
        state = state_of(call.fields, call.inputs, earlier)
        seed = None if call.seed is None else call.seed + offset
        key: tuple[Any, ...] = call.provider, call.question, tuple(call.answers), json.dumps(state), seed
        key += (offset if seed is None else 0,)
        if key not in self._answers:
            try:
                self._answers[key] = self._caller.ask(self._providers[call.provider or ""], call, state, seed)
            except ProviderError as error:
                self._answers[key] = error
        answer = self._answers[key]
        if isinstance(answer, ProviderError):
            self._errors.setdefault(decision.node, str(answer))
            return None
        return answer


def _share(answers: Sequence[str | None], recorded: str | None) -> tuple[float | None, Interval | None]:
    given = [answer for answer in answers if answer is not None]
    differing = sum(answer != recorded for answer in given)
    return (differing / len(given), wilson(differing, len(given))) if given else (None, None)
