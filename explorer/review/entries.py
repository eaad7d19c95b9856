"""The entries of a review, and the hash chain that binds them to each other and to the files."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from explorer.analysis.samples import Sample
from explorer.model import Case, Ref
from explorer.model.lines import Time
from explorer.phrases import listing
from explorer.records.readers.amendments import LinkType
from explorer.times import format_time
from .recognition import Fate, Seen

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


class LinkAcross(LinkAct, frozen=True, kw_only=True, tag="link across graphs"):
    source_graph: str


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


class Retraction(_Act, frozen=True, tag="retraction"):
    """Takes back an earlier entry, which stays in the ledger."""

    entry: str
    """Its hash."""
    text: str = ""


OnNode = Note | Judgement | LinkAct | LinkAcross | TombstoneAct
Act = OnNode | NamedSnapshot | SampleAct | PinnedRates | PinnedGroups | Retraction


def refs_in(act: Act) -> list[Ref]:
    """The nodes that an act names, its subject first."""
    if isinstance(act, SampleAct):
        return [Ref(each.graph, each.id) for each in act.drawn.decisions]
    if isinstance(act, LinkAct):
        graph = act.source_graph if isinstance(act, LinkAcross) else act.graph
        return [Ref(act.graph, act.node), Ref(graph, act.source)]
    return [Ref(act.graph, act.node)] if isinstance(act, OnNode) else []


class Carried(Struct, frozen=True):
    """How an entry that was written on another version of the log bears on this one. It is not hashed."""

    version: str
    """The digest of that version, at which the entry's chain starts."""
    title: str
    is_kin: bool
    """Whether the two share records themselves, and not only through versions between them."""
    seen: tuple[Seen | None, ...]
    """Each node that the entry names, as it was then."""
    places: tuple[tuple[Fate, Ref | None], ...] = ()
    """What has become of each."""


class Entry(Struct, frozen=True, omit_defaults=True):
    number: int
    at: Time
    reviewer: str
    act: Act
    previous: str
    """The hash of the entry before. For the first, the digest of the case."""
    hash: str = ""
    carried: Carried | None = None

    def sealed(self) -> "Entry":
        content = msgspec.to_builtins(
            [LEDGER_VERSION, self.number, self.at, self.reviewer, self.act, self.previous]
        )
        digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
        return msgspec.structs.replace(self, hash=digest)

    @property
    def id(self) -> str:
        """Numbers start again in the ledger of each version."""
        return self.hash[:8]

    @property
    def fate(self) -> Fate:
        """What has become of the records that it is about."""
        fates = (
            [fate for fate, _ in self.carried.places] if self.carried and isinstance(self.act, OnNode) else []
        )
        return "gone" if "gone" in fates else "changed" if "changed" in fates else "same"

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
        if isinstance(act, Retraction):
            return f"Retracts entry {act.entry[:8]}. {act.text}".strip()
        if isinstance(act, LinkAcross):
            return f"{act.source} in {act.source_graph} {act.type} {act.node}. {act.text}".strip()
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
    return digest_over(file.sha256 for file in case.files)


def digest_over(hashes: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(hashes)).encode()).hexdigest()


def breaks_in(entries: Sequence[Entry], digest: str) -> list[str]:
    """Every place where a chain does not hold. Each version has its own."""
    breaks = []
    ends: dict[str, tuple[str, int]] = {}
    for entry in entries:
        version = entry.carried.version if entry.carried else digest
        previous, number = ends.get(version, (version, 0))
        if entry.previous != previous or entry.number != number + 1:
            cause = "does not follow the one before it" if number else "is not the first about these files"
            breaks.append(f"Review entry {entry.number} {cause}.")
        if entry.sealed().hash != entry.hash:
            breaks.append(f"Review entry {entry.number} was changed after it was written.")
        ends[version] = entry.hash, entry.number
    return breaks
