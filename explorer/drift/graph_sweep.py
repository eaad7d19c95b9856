"""The sweep of one graph: a replay for each seed offset, and one more for each node that might be to blame.

- flip rate: the share of replays in which a node's answer differs from the record.
- blame of a sampled node: the share of replays in which the outcome differs when only its seed is moved.

Each distinct call is made once, and blame replays skip what cannot reach the outcome. A replay in which
a node failed counts neither for nor against it.
"""

import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from msgspec import Struct

from explorer.analysis.intervals import Interval, wilson
from explorer.drift.calls import Caller, Stopped
from explorer.drift.providers import Provider
from explorer.errors import ProviderError
from explorer.record import GraphRecord, state_of


class Step(Struct, frozen=True):
    """All that a sweep needs of a decision. It is small enough to send to another machine."""

    node: str
    recorded: str | None
    record: GraphRecord | None
    """None if it cannot be asked again."""

    @property
    def sampled(self) -> bool:
        return bool(self.record and self.record.provider_seed is not None and not self.record.deterministic)

    @property
    def reads(self) -> Sequence[str]:
        return (self.record.consumed_fields if self.record else None) or ()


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

    @property
    def spread(self) -> Counter[str]:
        return Counter(answer for answer in self.answers if answer is not None)


def leading_to(steps: Sequence[Step], outcome: str | None) -> list[Step]:
    """The outcome, and the steps that can reach it through the fields they are read as."""
    needed, kept = {outcome}, []
    for step in reversed(steps):
        if step.node in needed:
            kept.append(step)
            needed.update(step.reads)
    return kept[::-1]


def most_calls(steps: Sequence[Step], seeds: int, outcome: str | None) -> int:
    """No step is asked more often than it is replayed, nor than it has distinct seeds and states."""
    path = leading_to(steps, outcome)
    on_path, blamed = {step.node for step in path}, sum(step.sampled for step in path)
    options: dict[str, int] = {}
    total = 0
    for step in steps:
        if step.record:
            replays = 1 + seeds + (seeds * blamed if step.node in on_path else 0)
            distinct = math.prod(options.get(field, 1) for field in step.reads) * (1 + seeds * step.sampled)
            total += min(replays, distinct)
            options[step.node] = len({*(step.record.answer_set or ()), step.recorded})
    return total


class GraphSweep:
    def __init__(self, steps: Sequence[Step], providers: Mapping[str, Provider], caller: Caller) -> None:
        self._steps, self._providers, self._caller = steps, providers, caller
        self._answers: dict[tuple[Any, ...], str | ProviderError] = {}
        self._errors: dict[str, str] = {}

    def run(
        self, graph: str, seeds: int, outcome: str | None, on_seed: Callable[[], None]
    ) -> list[NodeSweep]:
        """If it is stopped, the result covers the seed offsets that were finished."""
        path = leading_to(self._steps, outcome)
        everyone = {step.node for step in self._steps}
        controls: dict[str, str | None] = {}
        replays: list[dict[str, str | None]] = []
        outcomes: dict[str, list[str | None]] = {step.node: [] for step in path if step.sampled}
        try:
            controls = self._replay(self._steps, (), 0, carry=False)
            for offset in range(1, seeds + 1):
                replay = self._replay(self._steps, everyone, offset)
                alone = {node: self._replay(path, (node,), offset) for node in outcomes}
                replays.append(replay)
                for node, answers in alone.items():
                    outcomes[node].append(answers[path[-1].node] if answers[node] is not None else None)
                on_seed()
        except Stopped:
            pass

        results = []
        for step in self._steps:
            answers_by_seed = [replay[step.node] for replay in replays]
            flips = _share(answers_by_seed, step.recorded)
            blame = _share(outcomes[step.node], path[-1].recorded) if step.node in outcomes else (None, None)
            if path and step.sampled and step.node not in outcomes and flips[0] is not None:
                blame = 0.0, wilson(0, len(replays))
            control = controls.get(step.node)
            reproduced = None if control is None else control == step.recorded
            results.append(
                NodeSweep(
                    graph,
                    step.node,
                    step.recorded,
                    *flips,
                    *blame,
                    answers_by_seed,
                    reproduced,
                    self._errors.get(step.node),
                )
            )
        return results

    def _replay(
        self, steps: Sequence[Step], moved: Collection[str], offset: int, carry: bool = True
    ) -> dict[str, str | None]:
        """Each step's answer, or None if it gave none.

        Without `carry`, every step sees the recorded state.
        """
        state: dict[str, str] = {}
        answers = {}
        for step in steps:
            answers[step.node] = answer = self._ask(
                step, state, offset if step.sampled and step.node in moved else 0
            )
            carried = answer if carry and answer is not None else step.recorded
            if carried is not None:
                state[step.node] = carried
        return answers

    def _ask(self, step: Step, earlier: Mapping[str, str], offset: int) -> str | None:
        record = step.record
        if record is None:
            return None
        state = state_of(record.consumed_fields, record.inputs, earlier)
        seed = None if record.provider_seed is None else record.provider_seed + offset
        key = record.provider, record.question, tuple(record.answer_set or ()), json.dumps(state), seed
        if key not in self._answers:
            try:
                self._answers[key] = self._caller.ask(
                    self._providers[record.provider or ""], record, state, seed
                )
            except ProviderError as error:
                self._answers[key] = error
        answer = self._answers[key]
        if isinstance(answer, ProviderError):
            self._errors.setdefault(step.node, str(answer))
            return None
        return answer


def _share(answers: Sequence[str | None], recorded: str | None) -> tuple[float | None, Interval | None]:
    given = [answer for answer in answers if answer is not None]
    differing = sum(answer != recorded for answer in given)
    return (differing / len(given), wilson(differing, len(given))) if given else (None, None)
