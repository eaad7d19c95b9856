"""What a replay, a sweep and an ablation give. These are stored as they are, and told apart by `kind`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Literal, get_args

from msgspec import Struct

from explorer.analysis.intervals import Interval
from explorer.model import Basis, Ref
from explorer.phrases import count
from explorer.statements import NotDone, Statement, joined, stated

RowKind = Literal["record", "call"]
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
SweepState = Literal[
    "not_swept", "blamed", "flips", "arguments", "held", "incomplete", "left_early", "steady"
]
DRIFT = ("not_reproduced", "seed_flip", "resample_flip", "input_flip", "arguments_changed", "error")
"""The categories that fail a check."""
NOT_RUN = ("not_replayable", "error")
REPLY = "(a reply)"


class Row(Struct, frozen=True, kw_only=True, gc=False):
    """A record, or one choice of a model call. There an answer is a tool's name, or None for a reply."""

    kind: RowKind
    graph: str
    node: str
    recorded: str | None
    provider: str | None = None
    """The provider or the model that the file names."""
    recorded_seed: int | None = None

    @property
    def ref(self) -> Ref:
        return Ref(self.graph, self.node)

    @property
    def is_model_call(self) -> bool:
        return self.kind == "call"

    @property
    def recorded_name(self) -> str | None:
        return self.recorded or (REPLY if self.is_model_call else None)


class StandIn(Struct, frozen=True):
    """A provider that the reviewer put in another's place, and how well it imitates the records."""

    name: str
    provider: str
    reproduced: int
    records: int
    """How many were tried: all of that name's, unless the run was stopped."""


class Outcome(Row, frozen=True, kw_only=True):
    """What became of one decision in a replay."""

    replayed: str | None
    """The answer that was carried on."""
    state_hash: str | None = None
    category: Category
    basis: Basis
    """Where `replayed` comes from."""
    decision_agreed: bool | None
    """None if it was not re-executed."""
    hash_changed: bool = False
    seed: int | None
    """The one that was sent."""
    state: dict[str, Any] = {}
    """What a record's provider was, or would have been, given."""
    note: Statement
    claim_held: bool | None = None
    """Whether its claim to be deterministic survived a same-seed control; None if there was none."""
    held_fixed: str | None = None
    """A decision that it reads, directly or not, which was not re-executed and kept its recorded answer."""
    recorded_arguments: Any = None
    replayed_arguments: Any = None
    replayed_text: str | None = None
    not_recorded: list[Statement] = []
    """What a model call's request lacked, because the trace does."""
    kept_at: datetime | None = None
    """When the reply was given, if it was kept from a run that was stopped."""
    after_drift: list[str] = []
    """Drifted decisions whose results a model call used, directly or not."""
    error: Statement | None = None

    @property
    def changed(self) -> bool:
        if self.category == "forced":
            return self.replayed != self.recorded
        return self.decision_agreed is False


def categorise(outcomes: Iterable[Outcome]) -> dict[str, int]:
    """How many outcomes fall in each category. Empty categories are left out."""
    counts = Counter(outcome.category for outcome in outcomes)
    return {category: counts[category] for category in get_args(Category) if counts[category]}


class Replay(Struct, frozen=True, tag="replay", tag_field="kind"):
    """The figures of a replay. It is also the sequence of its outcomes."""

    nodes: list[Outcome]
    categories: dict[str, int]
    decision_agreement: float | None
    """The share of re-executed decisions that gave the recorded answer; None if there were none."""
    hash_changed: float
    """The share of all decisions whose state hash differs."""
    basis: Basis
    seed_offset: int
    stand_ins: list[StandIn]
    warnings: list[Statement]
    provider_calls: int
    remaining: int
    """Decisions not reached, because the replay was stopped."""
    not_run: NotDone
    providers: list[str] = []
    """The names under which those that answered are registered."""
    kept_replies: int = 0
    """Those that a stopped run of the same job had got. They are not among the `provider_calls`."""

    def __iter__(self) -> Iterator[Outcome]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, index: int) -> Outcome:
        return self.nodes[index]

    @property
    def asked(self) -> int:
        """The decisions that `decision_agreement` is about."""
        return sum(outcome.decision_agreed is not None for outcome in self.nodes)

    @property
    def kept(self) -> int:
        """Those of them that were not asked in this run, since their reply was kept."""
        return sum(outcome.decision_agreed is not None and bool(outcome.kept_at) for outcome in self.nodes)

    @property
    def has_hashes(self) -> bool:
        return any(outcome.state_hash for outcome in self.nodes)

    @property
    def settings(self) -> str:
        return describe_offset(self.seed_offset)


def describe_offset(seed_offset: int) -> str:
    return f"seed offset {seed_offset:+}" if seed_offset else "the stored seeds"


class NodeSweep(Row, frozen=True, kw_only=True):
    """What became of one decision over the seed offsets."""

    flip_rate: float | None
    flip_interval: Interval | None
    blame: float | None = None
    blame_interval: Interval | None = None
    answers: list[str | None]
    """By seed offset, from 1. None where it was not re-executed."""
    reproduced: bool | None = None
    """Whether a control with the recorded seed and state gave the record."""
    error: Statement | None
    """Of its own call."""
    left_out: int
    """Replays in which its call failed, or that of a decision which it depends on."""
    held_fixed: str | None = None
    arguments_rate: float | None = None
    """The share with the same tool and other arguments."""
    arguments_interval: Interval | None = None
    others: dict[str, float] = {}
    """The other things that the model did, with their shares."""
    obstacle: Statement | None = None
    """Why it cannot be asked again."""
    left_early: bool = False
    """Whether it got fewer seeds, since more would hardly have changed which is the most fragile."""

    @property
    def runs(self) -> int:
        return len(self.answers) - self.answers.count(None)

    @property
    def is_left_behind(self) -> bool:
        """A graph's records all get the same seeds, but a model call may get fewer than its neighbours."""
        return self.left_early and self.is_model_call

    @property
    def spread(self) -> Counter[str]:
        return Counter(answer for answer in self.answers if answer is not None)

    @property
    def state(self) -> SweepState:
        if self.flip_rate is None:
            return "not_swept"
        if self.blame or self.flip_rate:
            return "blamed" if self.blame else "flips"
        if self.arguments_rate:
            return "arguments"
        if self.held_fixed:
            return "held"
        if self.left_out:
            return "incomplete"
        return "left_early" if self.is_left_behind else "steady"

    @property
    def note(self) -> Statement | None:
        """What its rates do not cover."""
        held = stated("drift_held", node=self.held_fixed) if self.held_fixed else None
        if self.is_left_behind:
            held = joined(held, stated("sweep_left_early", seeds=len(self.answers)))
        if not self.left_out:
            return self.obstacle or held
        cause = self.error or stated("sweep_earlier_call_failed")
        return joined(stated("sweep_left_out", number=self.left_out, of=len(self.answers), cause=cause), held)


class Fragility(Struct, frozen=True):
    graph: str
    fragility: float | None
    """The flip rate of the outcome; without an outcome, the mean flip rate."""
    summary: Statement


class Sweep(Struct, frozen=True, tag="sweep", tag_field="kind"):
    nodes: list[NodeSweep]
    graphs: list[Fragility]
    """The most fragile first."""
    provider_calls: int
    seeds: int
    """As asked for. `extent` says how many were run."""
    outcome: str | None
    basis: Basis
    stopped: bool
    """Whether the reviewer stopped it. Each node's `answers` show how far it got."""
    stand_ins: list[StandIn]
    warnings: list[Statement]
    not_run: NotDone
    providers: list[str] = []
    kept_replies: int = 0
    stop_early: bool = False
    """Whether it was to end once its ranking was settled. Its intervals are then valid at any time."""

    def extent(self, graph: str | None = None) -> str:
        """Such as "3 of 50 seeds", for one graph or for all."""
        done = [len(row.answers) for row in self.nodes if graph in (None, row.graph) and not row.obstacle]
        fewest = min(done, default=0)
        most = max(done, default=0)
        if fewest == self.seeds:
            return count(self.seeds, "seed")
        span = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
        return f"{span} of {count(self.seeds, 'seed')}"


class Flips(Struct, frozen=True, kw_only=True):
    flip_rate: float | None
    flip_interval: Interval | None
    arguments_rate: float | None
    """The share with the same tool and other arguments."""
    arguments_interval: Interval | None
    runs: int
    """Without those in which the call failed."""
    others: dict[str, float]


class AblatedPart(Flips, frozen=True, kw_only=True):
    role: str
    decision: str | None
    """For a tool's result, the call that returned it."""
    text: str
    cause: bool | None
    """None if it has no verdict."""
    changes_arguments: bool | None
    """The same test, for keeping the tool and changing its arguments."""
    place: int
    """In the conversation."""
    outranked: bool = False
    """Whether it got fewer seeds, since another part surely flips more."""

    @property
    def state(self) -> Literal["cause", "arguments", "cleared", "outranked", "not_tested"]:
        if self.cause:
            return "cause"
        if self.changes_arguments:
            return "arguments"
        if self.cause is None:
            return "outranked" if self.outranked else "not_tested"
        return "cleared"


class Ablation(Struct, frozen=True, tag="ablation", tag_field="kind"):
    graph: str
    node: str
    recorded: str | None
    control: Flips
    parts: list[AblatedPart]
    """The highest flip rate first."""
    provider_calls: int
    seeds: int
    basis: Basis
    stopped: bool
    not_run: NotDone
    warnings: list[Statement]
    provider: str | None = None
    recorded_seed: int | None = None
    providers: list[str] = []
    kept_replies: int = 0
    stop_early: bool = False

    @property
    def tested(self) -> int:
        return sum(part.state != "not_tested" for part in self.parts)


Result = Replay | Sweep | Ablation
