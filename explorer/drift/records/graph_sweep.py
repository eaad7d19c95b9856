"""The sweep of one graph: a replay for each seed offset, and one more for each node that might be to blame.

- flip rate: the share of replays in which a node's answer differs from the record.
- blame of a sampled node: the share of replays in which the outcome differs when only its seed is moved.

Each distinct call is made once, and blame replays skip what cannot reach the outcome. A replay in which
a call failed is left out for that decision, and for every one that reads it, directly or not. A decision
that cannot be asked keeps its recorded answer, and those that read it say so.
"""

import json
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from explorer.analysis.intervals import Interval
from explorer.drift.early_stopping import Budget, Share
from explorer.drift.results import NodeSweep
from explorer.errors import ProviderError
from explorer.model import state_of
from explorer.model.lines import converted
from explorer.providers.caller import Caller
from explorer.providers.in_flight import Stopped
from explorer.statements import Statement, stated
from .graph_replay import PlannedRecord

Answers = dict[str, str | None]
"""By node. None where it was not re-executed."""


class Draws(Struct):
    """The answers of one graph's sweep, for the seed offsets that were finished."""

    controls: Answers = {}
    replays: list[Answers] = []
    outcomes: list[Answers] = []
    """The outcome's answer when only that node's seed is moved."""
    errors: dict[str, Statement] = {}
    is_settled: bool = False
    """Whether it ended before the last seed, since its ranking was settled."""


def leading_to(records: Sequence[PlannedRecord], outcome: str | None) -> list[PlannedRecord]:
    """The outcome, and the decisions that can reach it through the fields they are read as."""
    needed = {outcome}
    kept = []
    for record in reversed(records):
        if record.node in needed:
            kept.append(record)
            needed.update(record.reads)
    return kept[::-1]


def most_calls(records: Sequence[PlannedRecord], seeds: int, outcome: str | None) -> int:
    """No decision is asked more often than it is replayed, nor than it has distinct seeds and states."""
    path = leading_to(records, outcome)
    on_path = {record.node for record in path}
    blamed = sum(record.sampled for record in path)
    options: dict[str, int] = {}
    total = 0
    for record in records:
        if record.answerer:
            replays = 1 + seeds + (seeds * blamed if record.node in on_path else 0)
            states = math.prod(options.get(field, 1) for field in record.reads)
            total += min(replays, states * (1 + seeds) if record.sampled else states)
            options[record.node] = len({*record.call.answers, record.recorded})
    return total


def draw_graph(
    records: Sequence[PlannedRecord],
    budget: Budget,
    outcome: str | None,
    on_seed: Callable[[], None] | None,
    caller: Caller,
) -> Draws:
    path = leading_to(records, outcome)
    everyone = {record.node for record in records}
    replayer = _Replayer(caller)
    draws = Draws(errors=replayer.errors)
    looks = {offsets[-1] for offsets in budget.rounds()} - {budget.seeds}
    with suppress(Stopped):
        draws.controls = replayer.replay(records, (), 0, carry=False)
        for offset in range(1, budget.seeds + 1):
            replay = replayer.replay(records, everyone, offset)
            outcomes: Answers = {}
            for node in (record.node for record in path if record.sampled):
                alone = replayer.replay(path, (node,), offset)
                outcomes[node] = None if alone[node] is None else alone[path[-1].node]
            draws.replays.append(replay)
            draws.outcomes.append(outcomes)
            if on_seed:
                on_seed()
            if offset in looks and budget.is_settled(_ranked(records, path, draws)):
                draws.is_settled = True
                break
    return draws


def _ranked(records: Sequence[PlannedRecord], path: Sequence[PlannedRecord], draws: Draws) -> list[Share]:
    """The blames if there is an outcome, or else the flip rates."""
    if path:
        blamed = (record.node for record in path if record.sampled)
        return [_share([alone[node] for alone in draws.outcomes], path[-1].recorded) for node in blamed]
    asked = (record for record in records if record.answerer)
    return [_share([replay[record.node] for replay in draws.replays], record.recorded) for record in asked]


class _Replayer:
    def __init__(self, caller: Caller) -> None:
        self.errors: dict[str, Statement] = {}
        self._caller = caller
        self._answers: dict[tuple[Any, ...], str | ProviderError] = {}

    def replay(
        self, records: Sequence[PlannedRecord], moved: Collection[str], offset: int, carry: bool = True
    ) -> Answers:
        """Without `carry`, every decision sees the recorded state."""
        state: dict[str, str] = {}
        answers: Answers = {}
        failed: set[str] = set()
        for record in records:
            is_cut_off = not failed.isdisjoint(record.reads)
            answer = None
            if record.answerer and not is_cut_off:
                answer = self._ask(record, state, offset if record.sampled and record.node in moved else 0)
            if carry and answer is None and (record.answerer or is_cut_off):
                failed.add(record.node)
            answers[record.node] = answer
            carried = answer if carry and answer is not None else record.recorded
            if carried is not None:
                state[record.node] = carried
        return answers

    def _ask(self, record: PlannedRecord, earlier: Mapping[str, str], offset: int) -> str | None:
        call = record.call
        state = state_of(record.reads, call.inputs, earlier)
        seed = record.seed(offset)
        draw = offset if seed is None else 0
        key = call.provider, call.question, tuple(call.answers), json.dumps(state), seed, draw
        if key not in self._answers:
            try:
                self._answers[key] = record.ask(self._caller, state, seed)
            except ProviderError as error:
                self._answers[key] = error
        answer = self._answers[key]
        if isinstance(answer, ProviderError):
            self.errors.setdefault(record.node, stated("quoted", text=answer))
            return None
        return answer


def rates_of(
    records: Sequence[PlannedRecord], outcome: str | None, draws: Draws, budget: Budget
) -> Iterator[NodeSweep]:
    path = leading_to(records, outcome)
    on_path = {record.node for record in path}
    recorded_outcome = path[-1].recorded if path else None
    can_blame = bool(path and path[-1].answerer)
    held_by: dict[str, str] = {}
    for record in records:
        answers = [replay[record.node] for replay in draws.replays]
        flip_rate, flip_interval = _rate(_share(answers, record.recorded), budget)
        outcomes = [alone.get(record.node) for alone in draws.outcomes]
        blame, blame_interval = _rate(_share(outcomes, recorded_outcome), budget)
        if can_blame and record.sampled and record.node not in on_path and flip_rate is not None:
            blame, blame_interval = _rate(Share(0, len(answers)), budget)
        held = next((held_by[field] for field in record.reads if field in held_by), None)
        if record.obstacle:
            held_by[record.node] = record.node
        elif held:
            held_by[record.node] = held
        control = draws.controls.get(record.node)
        yield converted(
            record,
            NodeSweep,
            flip_rate=flip_rate,
            flip_interval=flip_interval,
            blame=blame,
            blame_interval=blame_interval,
            answers=answers,
            reproduced=None if control is None else control == record.recorded,
            error=draws.errors.get(record.node),
            left_out=0 if record.obstacle else answers.count(None),
            held_fixed=None if record.obstacle else held,
            left_early=draws.is_settled and not record.obstacle,
        )


def _share(answers: Sequence[str | None], recorded: str | None) -> Share:
    given = [answer for answer in answers if answer is not None]
    return Share(sum(answer != recorded for answer in given), len(given))


def _rate(share: Share, budget: Budget) -> tuple[float | None, Interval | None]:
    return share.hits / share.runs if share.runs else None, budget.interval(share)
