"""Nodes and edges. None always means "not recorded", and an empty collection means "none"."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple, cast

from msgspec import Struct

from explorer.phrases import as_text

Basis = Literal["recorded", "re-executed", "simulated", "inferred", "judged", "supplied"]
"""Where a value comes from. Every value shown is labelled with one of these. A reviewer supplies the last."""


EVIDENCE = "evidence"
"""The type of an untyped edge from a cause to its effect."""


class Ref(NamedTuple):
    """Names one node of a case."""

    graph: str
    node: str


class Alternative(NamedTuple):
    option: str
    reason: str | None = None


class ValueRead(Struct, frozen=True):
    field: str
    value: Any
    source: Literal["decision", "input", "missing"]


class ProviderCall(Struct, frozen=True, gc=False):
    """How a decision's question was put, which is all that a replay needs to put it again."""

    provider: str | None = None
    question: str = ""
    answers: Sequence[str] = ()
    fields: Sequence[str] | None = None
    inputs: Mapping[str, Any] | None = None
    seed: int | None = None
    deterministic: bool | None = None
    fingerprint: Any = None
    state_hash: str | None = None

    @property
    def is_askable(self) -> bool:
        return bool(self.provider and self.answers and self.fields is not None)


class Node(Struct, frozen=True, kw_only=True, gc=False):
    """What every kind of graph knows of a node. Each kind has a subclass with the rest."""

    id: str
    type: str | None = "decision"
    is_decision: bool = True
    outside: bool = False
    """Named by a record but not recorded itself. It is drawn, and is in no ancestry."""
    basis: Basis = "recorded"
    label: str | None = None
    """A short name for the drawing, where the id says nothing."""
    question: str | None = None
    choice: str | None = None
    agent: str | None = None
    timestamp: datetime | None = None
    rationale: str | None = None
    outcome: str | None = None
    tags: tuple[str, ...] = ()
    file: str = ""
    line: int | None = None
    raw: str | None = None
    """The JSON text that the node was read from."""

    # Any node answers these. They are not fields: only a kind that records one gives it room.
    error = cast("str | None", None)
    confidence = cast("float | str | None", None)
    consumed = cast("tuple[str, ...] | None", None)
    inputs = cast("Mapping[str, Any] | None", None)
    valid_from = cast("datetime | None", None)
    valid_until = cast("datetime | None", None)
    answered_at = cast("datetime | None", None)
    """When the choice became known, where `timestamp` is only the start of the decision."""
    has_causes = True
    """Whether its causes were recorded at all."""

    @property
    def alternatives(self) -> tuple[Alternative, ...] | None:
        return None

    @property
    def carried_on(self) -> bool:
        """Whether it is in the records of a replay that did not ask it again."""
        return False

    @property
    def call(self) -> ProviderCall:
        return _NO_CALL

    @property
    def subject(self) -> str | None:
        """What it was about, as a search reads it."""
        return self.question

    def particulars(self) -> tuple[dict[str, object], dict[str, object]]:
        """To show by name: what its format says of how it was made, and the file's own further keys."""
        return {}, {}

    def remarks(self) -> list[str]:
        """Its further words, for a search. The answers that it did not choose are not among them."""
        further = (f"{name}: {as_text(value)}" for name, value in self.particulars()[1].items())
        said = self.label, self.rationale, self.error, self.call.provider, *self.tags, *further
        return [each for each in said if each]

    def known_at(self, moment: datetime | None) -> bool:
        """False only where the file dates its answer after that moment."""
        return not (self.is_decision and moment and self.known_from and self.known_from > moment)

    @property
    def known_from(self) -> datetime | None:
        """When it could first serve as a precedent."""
        return self.answered_at or self.timestamp


_NO_CALL = ProviderCall()


def outside_node(node_id: str, what: str, file: str = "", line: int | None = None) -> Node:
    return Node(id=node_id, type=what, is_decision=False, outside=True, file=file, line=line)


class Edge(Struct, frozen=True, gc=False):
    source: str
    target: str
    type: str = EVIDENCE
    explains: bool = True
    """Whether why-ancestry and impact follow it."""
    timestamp: datetime | None = None
    id: str | None = None
    label: str | None = None
    """What the drawing writes on it, if not its type."""
    to_cause: bool = False
    """It points from an effect to its cause, and is laid out pointing up."""
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    basis: Basis = "recorded"


def state_of(
    fields: Iterable[str] | None, inputs: Mapping[str, Any] | None, earlier: Mapping[str, Any]
) -> dict[str, Any]:
    """A provider's state: the inputs overlaid with the earlier choices, cut down to the consumed fields."""
    inputs = inputs or {}
    return {f: earlier[f] if f in earlier else inputs[f] for f in fields or () if f in earlier or f in inputs}
