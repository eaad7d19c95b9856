"""The decision record: our own format. `schemas/` is generated from these types."""

import hashlib
import json
from collections.abc import Iterable
from json.encoder import encode_basestring_ascii
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from explorer.phrases import as_text, clip
from explorer.statements import Statement, stated

SCHEMA_VERSION = 1
ROOT = "root"
"""Stands in `evidence` for "none". It is neither a node nor an edge."""


class RecordLink(Struct, frozen=True):
    """A typed causal edge from another record of the same graph."""

    type: Annotated[str, Meta(description="CAUSED, INFLUENCED or PRECEDENT_FOR")]
    source: Annotated[str, Meta(description="The node id of the cause")]


class GraphRecord(Struct, frozen=True):
    """One decision, with enough to ask its question again."""

    node_id: Annotated[str, Meta(description="Unique within its graph")]
    kind: Annotated[str | None, Meta(description="Free; usually 'decision'")] = "decision"
    question: Annotated[str, Meta(description="What was asked")] = ""
    answer_set: Annotated[list[str] | None, Meta(description="The allowed answers")] = None
    decision: Annotated[str | None, Meta(description="The answer given; null if the call failed")] = None
    provider: Annotated[str | None, Meta(description="The name of whatever answered")] = None
    provider_seed: Annotated[int | None, Meta(description="The provider's seed")] = None
    calibration: Annotated[str | None, Meta(description="The id of a calibration record")] = None
    evidence: Annotated[list[str] | None, Meta(description="Upstream node ids; 'root' means none")] = None
    consumed_fields: Annotated[list[str] | None, Meta(description="The state fields that it read")] = None
    state_hash: Annotated[str | None, Meta(description="Hash of the graph's decisions so far")] = None
    timestamp: Annotated[
        str | int | float | None, Meta(description="ISO 8601, UTC without an offset; or epoch seconds")
    ] = None
    deterministic: Annotated[bool | None, Meta(description="The claim that the seed does not matter")] = None
    schema_version: Annotated[int, Meta(description="1 when absent")] = SCHEMA_VERSION
    graph_id: Annotated[str | None, Meta(description="Without it, the file is one graph")] = None
    inputs: Annotated[dict[str, Any] | None, Meta(description="Outside values that it may consume")] = None
    agent: Annotated[str | None, Meta(description="Who decided")] = None
    rationale: Annotated[str | None, Meta(description="Why, in the decider's words")] = None
    outcome: Annotated[str | None, Meta(description="How it went")] = None
    error: Annotated[str | None, Meta(description="Why the call failed")] = None
    links: Annotated[list[RecordLink] | None, Meta(description="Typed causal edges from other records")] = (
        None
    )
    provider_fingerprint: Annotated[Any, Meta(description="Model, revision, prompt and settings")] = None
    chain: Annotated[Any, Meta(description="The recorder's hash chain over whole records")] = None
    basis: Annotated[
        Literal["recorded", "re-executed", "simulated", "inferred"] | None,
        Meta(description="Set in the records of a replay; 'recorded' when absent"),
    ] = None
    extra: dict[str, Any] | None = None
    """Keys that the format does not define. In a file they stand beside the others."""

    def as_json(self) -> dict[str, Any]:
        """The record as a file holds it. What was not recorded stays absent."""
        keys = msgspec.to_builtins(self)
        extra = keys.pop("extra") or {}
        known = {key: value for key, value in keys.items() if value is not None or key in NULLABLE_KEYS}
        return known | {key: value for key, value in extra.items() if key not in known}

    def as_line(self) -> str:
        return json.dumps(self.as_json()) + "\n"


KEYS = tuple(key for key in GraphRecord.__struct_fields__ if key != "extra")
REQUIRED_KEYS = KEYS[:13]
"""The schema requires these. To open, a record needs only `ESSENTIAL_KEYS`."""
ESSENTIAL_KEYS = ("node_id", "question", "decision")
NULLABLE_KEYS = ("decision", "provider_seed", "calibration")


def other_version(version: object, known: int) -> Statement:
    """Why a line of ours with this `schema_version` is not read."""
    text = as_text(version)
    if not text.replace(".", "").isdecimal():
        return stated("record_not_a_version", version=clip(text, 20), known=known)
    return stated("record_other_version", version=clip(text, 20), known=known)


class StateHash:
    """The first 16 hex digits of SHA-256 over `json.dumps(choices so far)`, kept as a running hash."""

    __slots__ = ("_digest", "_separator")

    def __init__(self) -> None:
        self._digest = hashlib.sha256()
        self._separator = "["

    @staticmethod
    def of(choices: Iterable[object]) -> str:
        return hashlib.sha256(json.dumps(list(choices)).encode()).hexdigest()[:16]

    def copy(self) -> "StateHash":
        twin = StateHash()
        twin._digest, twin._separator = self._digest.copy(), self._separator
        return twin

    def append(self, choice: object) -> None:
        """None stands for a failed call."""
        text = encode_basestring_ascii(choice) if type(choice) is str else json.dumps(choice)
        self._digest.update((self._separator + text).encode())
        self._separator = ", "

    def add(self, choice: object) -> str:
        """Append one choice, and return the hash of the list so far."""
        self.append(choice)
        closed = self._digest.copy()
        closed.update(b"]")
        return closed.hexdigest()[:16]
