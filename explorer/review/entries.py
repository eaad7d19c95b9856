"""The entries of a review, and the hash chain that binds them to each other and to the files."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct, structs

from explorer.analysis.samples import Drawn, Sample
from explorer.model import Case, Ref
from explorer.model.lines import Time
from explorer.phrases import listing
from explorer.records.readers.amendments import LinkType
from explorer.rules.asking.answers import Judge
from explorer.statements import Statement, stated
from explorer.times import format_time
from .finding_ids import Ground
from .recognition import Fate, Place, ReviewedRecord, digest_of_text

Ruling = Literal["accept", "flag", "reject"]
Status = Literal["open", "confirmed", "dismissed", "fixed"]


class _Act(Struct, frozen=True, tag_field="kind"):
    pass


class OnNode(_Act, frozen=True):
    graph: str
    node: str


class Note(OnNode, frozen=True, tag="note"):
    text: str


class Judgement(OnNode, frozen=True, tag="verdict"):
    verdict: Ruling
    text: str = ""


class LinkAct(OnNode, frozen=True, tag="link"):
    """From `source` to `node`, within one graph."""

    source: str
    type: LinkType
    text: str = ""


class LinkAcross(LinkAct, frozen=True, kw_only=True, tag="link across graphs"):
    source_graph: str


class TombstoneAct(OnNode, frozen=True, tag="tombstone"):
    text: str


class NamedSnapshot(_Act, frozen=True, tag="snapshot"):
    """Names the state of the case at one moment. The files never change, so that is all it needs to hold."""

    name: str
    at: Time


class SampleAct(_Act, frozen=True, tag="sample"):
    """It holds the decisions that were drawn, so it stays as it is when their table grows."""

    drawn: Sample


class BlindSample(SampleAct, frozen=True, tag="blind sample"):
    """Until a reviewer has judged one of its decisions, they are not shown what another said of it."""


class FindingAct(_Act, frozen=True, tag="finding"):
    """Gives one finding a status, or many that are alike."""

    title: str
    findings: tuple[Ground, ...]
    anchors: tuple[Ref, ...]
    """A record from each of their files, by which a log that overlaps knows that the entry concerns it."""
    status: Status
    owner: str = ""
    text: str = ""


class JudgeSample(_Act, frozen=True, tag="sample for a judge"):
    """Each member's stratum is the judge's answer, which the reviewer is not shown."""

    rule: str
    ask: str
    judge: Judge
    members: tuple[Drawn, ...]


class RuleAnswer(OnNode, frozen=True, tag="answer to a rule"):
    """A reviewer's own answer to a question in plain words."""

    ask: str
    holds: bool


class Conclusion(_Act, frozen=True, tag="conclusion"):
    """The words on a report's first page. They count only for the version that they were written on."""

    title: str
    scope: str
    text: str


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


class Deleted(_Act, frozen=True, tag="deleted"):
    """Holds the place in its chain of an entry that went with the log that it was about."""


NodeAct = Note | Judgement | RuleAnswer | LinkAct | LinkAcross | TombstoneAct
_Analysis = SampleAct | BlindSample | JudgeSample | PinnedRates | PinnedGroups
Act = NodeAct | NamedSnapshot | _Analysis | FindingAct | Conclusion | Retraction | Deleted


def refs_in(act: Act) -> list[Ref]:
    """The nodes that an act names, its subject first."""
    if isinstance(act, SampleAct):
        return [Ref(each.graph, each.id) for each in act.drawn.decisions]
    if isinstance(act, JudgeSample):
        return [Ref(member.graph, member.id) for member in act.members]
    if isinstance(act, FindingAct):
        return list(act.anchors)
    if isinstance(act, LinkAct):
        graph = act.source_graph if isinstance(act, LinkAcross) else act.graph
        return [Ref(act.graph, act.node), Ref(graph, act.source)]
    return [Ref(act.graph, act.node)] if isinstance(act, OnNode) else []


class Entry(Struct, frozen=True, omit_defaults=True):
    """The entries that were written on one version form a chain, which starts at its digest.

    So a chain stays whole when versions are joined or parted.
    """

    number: int
    """Its place in that chain."""
    at: Time
    reviewer: str
    act: Act
    previous: str
    hash: str = ""
    format_version: int = 1
    """Since version 2, the hash covers `seen`."""
    is_signed_in: bool = False
    """Whether a sign-in gave the name. Version 1 does not say."""

    # A ledger keeps these beside it.
    serial: int = 0
    """Its number in the ledger of its source, which is the one that people see."""
    version: str = ""
    seen: tuple[ReviewedRecord, ...] = ()
    """Each record that it names, as it was then."""

    # These say how it bears on the open case.
    written_on: str | None = None
    """The title of its version, if that is another."""
    within: tuple[str, ...] = ()
    """The recordings that continue those of its records."""
    places: tuple[Place, ...] = ()
    after_gap: bool = False
    """Whether the entry before it in its chain is about something else, and is left out."""

    def due_hash(self) -> str:
        content = [self.format_version, self.number, self.at, self.reviewer, self.act, self.previous]
        if self.format_version > 1:
            content.append(self.without_fields().seen)
        if self.is_signed_in:
            content.append(True)
        return hashlib.sha256(json.dumps(msgspec.to_builtins(content), sort_keys=True).encode()).hexdigest()

    def without_fields(self) -> "Entry":
        return structs.replace(self, seen=tuple(structs.replace(was, fields=None) for was in self.seen))

    @property
    def id(self) -> str:
        return self.hash[:8]

    @property
    def time(self) -> datetime:
        """As it is shown. The decimals serve only to merge ledgers."""
        return self.at.replace(microsecond=0)

    @property
    def ref(self) -> Ref | None:
        """The node that it is about, though that may have changed since."""
        return self.places[0].ref if self.places and isinstance(self.act, OnNode) else None

    @property
    def fate(self) -> Fate:
        """What has become of the records that it is about."""
        if isinstance(self.act, Conclusion) and self.written_on:
            return "changed"
        fates = [place.fate for place in self.places] if isinstance(self.act, OnNode) else []
        return "gone" if "gone" in fates else "changed" if "changed" in fates else "same"

    @property
    def kind(self) -> str:
        if isinstance(self.act, RuleAnswer):
            return "rule kept" if self.act.holds else "rule broken"
        return self.act.verdict if isinstance(self.act, Judgement) else str(self.act.__struct_config__.tag)

    @property
    def subject(self) -> tuple[str | None, str | None]:
        """Its graph and node in the open case, or else as they were named when it was written."""
        return self.ref or ((self.act.graph, self.act.node) if isinstance(self.act, OnNode) else (None, None))

    @property
    def wording(self) -> str:
        return _wording_of(self.act)


def _wording_of(act: Act) -> str:
    if isinstance(act, OnNode):
        return _wording_on_node(act)
    if isinstance(act, PinnedRates | PinnedGroups):
        return _wording_of_pinned(act)
    if isinstance(act, NamedSnapshot):
        return f"“{act.name}”, the state at {format_time(act.at)}"
    if isinstance(act, SampleAct):
        return act.drawn.method
    if isinstance(act, JudgeSample):
        return f"{len(act.members):,} of what {act.judge.model} passed or flagged under the rule {act.rule}."
    if isinstance(act, FindingAct):
        owner = f", with {act.owner}" if act.owner else ""
        return f"{act.title}: {act.status}{owner}. {act.text}".strip()
    if isinstance(act, Retraction):
        return f"Retracts entry {act.entry[:8]}. {act.text}".strip()
    return act.text if isinstance(act, Conclusion) else ""


def _wording_on_node(act: NodeAct) -> str:
    if isinstance(act, RuleAnswer):
        return ""
    if isinstance(act, LinkAcross):
        return f"{act.source} in {act.source_graph} {act.type} {act.node}. {act.text}".strip()
    if isinstance(act, LinkAct):
        return f"{act.source} {act.type} {act.node}. {act.text}".strip()
    return act.text


def _wording_of_pinned(act: PinnedRates | PinnedGroups) -> str:
    where = f", where {act.where}" if act.where else ""
    if isinstance(act, PinnedGroups):
        return f"Cases equal in {listing(act.fields) or 'all inputs'}{where}"
    within = f", within {act.within}" if act.within else ""
    return f"The rate of “{act.choice}” by {act.by}{within}{where}"


class Review(NamedTuple):
    entries: tuple[Entry, ...] = ()
    """The oldest first."""
    breaks: tuple[Statement, ...] = ()
    """Where a ledger does not hold."""
    elsewhere: int = 0
    """How many entries are left out, being about other sheets or other parts of the log."""
    superseded_at: datetime | None = None
    """When the log's latest version was first opened, if that is not the open one."""


def digest_of(case: Case) -> str:
    """The same bytes give the same digest, whatever the files are called and however they were packed."""
    return digest_over(file.sha256 for file in case.files)


def digest_over(hashes: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(hashes)).encode()).hexdigest()


def breaks_in(entries: Sequence[Entry]) -> list[Statement]:
    hashes = {(entry.version, entry.number): entry.hash for entry in entries}
    breaks = []
    for entry in entries:
        before = entry.version if entry.number == 1 else hashes.get((entry.version, entry.number - 1))
        if entry.previous != before and not entry.after_gap:
            code = "entry_out_of_chain" if entry.number > 1 else "entry_of_other_files"
            breaks.append(stated(code, number=entry.serial))
        is_as_seen = all(digest_of_text(was.fields) == was.digest for was in entry.seen if was.fields)
        is_intact = entry.due_hash() == entry.hash and is_as_seen
        if not (is_intact or isinstance(entry.act, Deleted)):
            breaks.append(stated("entry_changed", number=entry.serial))
    return breaks
