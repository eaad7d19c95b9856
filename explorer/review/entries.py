"""The entries of a review, and the hash chain that binds them to each other and to the files."""

import hashlib
import json
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from explorer.analysis.samples import Sample
from explorer.model import Case
from explorer.model.lines import Time
from explorer.phrases import listing
from explorer.records.readers.amendments import LinkType
from explorer.times import format_time

LEDGER_VERSION = 1
Ruling = Literal["accept", "flag", "reject"]


class _Act(Struct, frozen=True, tag_field="kind"):
    pass


class Note(_Act, frozen=True, tag="note"):
    graph: str
    node: str
    text: str


class Judgement(_Act, frozen=True, tag="verdict"):
    graph: str
    node: str
    verdict: Ruling
    text: str = ""


class LinkAct(_Act, frozen=True, tag="link"):
    """From `source` to `node`, within one graph."""

    graph: str
    node: str
    source: str
    type: LinkType
    text: str = ""


class TombstoneAct(_Act, frozen=True, tag="tombstone"):
    graph: str
    node: str
    text: str


class NamedSnapshot(_Act, frozen=True, tag="snapshot"):
    """Names the state of the case at one moment. The files never change, so that is all it needs to hold."""

    name: str
    at: Time


class SampleAct(_Act, frozen=True, tag="sample"):
    """It holds the decisions that were drawn, so it stays as it is when their table grows."""

    drawn: Sample


class PinnedRates(_Act, frozen=True, tag="rates"):
    """What to count for the report. The figures come from the files."""

    by: str
    choice: str
    where: str | None = None
    within: str | None = None
    reference: str | None = None
    band: float | None = None
    period: str | None = None


class PinnedGroups(_Act, frozen=True, tag="groups"):
    fields: tuple[str, ...]
    where: str | None = None


OnNode = Note | Judgement | LinkAct | TombstoneAct
Act = OnNode | NamedSnapshot | SampleAct | PinnedRates | PinnedGroups


class Entry(Struct, frozen=True):
    number: int
    at: Time
    reviewer: str
    act: Act
    previous: str
    """The hash of the entry before. For the first, the digest of the case."""
    hash: str = ""

    def sealed(self) -> "Entry":
        content = msgspec.to_builtins(
            [LEDGER_VERSION, self.number, self.at, self.reviewer, self.act, self.previous]
        )
        digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
        return msgspec.structs.replace(self, hash=digest)

    @property
    def kind(self) -> str:
        return self.act.verdict if isinstance(self.act, Judgement) else str(self.act.__struct_config__.tag)

    @property
    def subject(self) -> tuple[str | None, str | None]:
        """The graph and the node, as they were named when it was written."""
        return (self.act.graph, self.act.node) if isinstance(self.act, OnNode) else (None, None)

    @property
    def wording(self) -> str:
        act = self.act
        if isinstance(act, NamedSnapshot):
            return f"“{act.name}”, the state at {format_time(act.at)}"
        if isinstance(act, SampleAct):
            return act.drawn.method
        if isinstance(act, PinnedRates):
            held = f", within {act.within}" if act.within else ""
            return f"The rate of “{act.choice}” by {act.by}{held}" + (
                f", where {act.where}" if act.where else ""
            )
        if isinstance(act, PinnedGroups):
            return f"Cases equal in {listing(act.fields) or 'all inputs'}" + (
                f", where {act.where}" if act.where else ""
            )
        return (
            f"{act.source} {act.type} {act.node}. {act.text}".strip()
            if isinstance(act, LinkAct)
            else act.text
        )


def digest_of(case: Case) -> str:
    """The same bytes give the same digest, whatever the files are called and however they were packed."""
    return hashlib.sha256("\n".join(sorted(file.sha256 for file in case.files)).encode()).hexdigest()


def breaks_in(entries: Sequence[Entry], digest: str) -> list[str]:
    """Every place where the chain does not hold."""
    breaks = []
    previous, number = digest, 0
    for entry in entries:
        if entry.previous != previous or entry.number != number + 1:
            cause = "does not follow the one before it" if number else "is not the first about these files"
            breaks.append(f"Review entry {entry.number} {cause}.")
        if entry.sealed().hash != entry.hash:
            breaks.append(f"Review entry {entry.number} was changed after it was written.")
        previous, number = entry.hash, entry.number
    return breaks
