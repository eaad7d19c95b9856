"""A case as its reviewers have annotated it. The files, and what is verified in them, stay as they are."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from msgspec import Struct, structs

from explorer.analysis.samples import Drawn, Sample
from explorer.errors import ArgumentError
from explorer.model import Basis, Case, Edge, Node, Ref, Tombstone
from explorer.model.case import REVIEW
from explorer.model.nodes import outside_node
from explorer.times import describe_time
from .entries import (
    Act,
    Conclusion,
    Entry,
    LinkAct,
    NamedSnapshot,
    Note,
    OnNode,
    Retraction,
    TombstoneAct,
    refs_in,
)
from .recognition import GONE, Finder, Place, ReviewedRecord


def placed(finder: Finder, entry: Entry) -> Entry:
    """The entry with what has become of its records in the finder's case."""
    is_on_these_bytes = entry.written_on is None
    if entry.seen:
        places = [_place(finder, was, entry.within, is_on_these_bytes) for was in entry.seen]
    else:
        # Of an entry of format 1, only the names may be known.
        refs = (ref_in(finder.case, named) if is_on_these_bytes else None for named in refs_in(entry.act))
        places = [Place("same", ref) if ref else GONE for ref in refs]
    return structs.replace(entry, places=tuple(places))


def _place(finder: Finder, was: ReviewedRecord, within: Sequence[str], is_on_these_bytes: bool) -> Place:
    case = finder.case
    place = finder.find_again(was, within)
    # A later release may read more of a record, which is no change to it.
    if place.fate != "same" and is_on_these_bytes and case.has(was.ref):
        if not case.graphs[was.graph].columnar:
            place = Place("same", was.ref)
        elif not was.columns:
            # An earlier release did not note the sheet. These cells are on another.
            place = GONE
    if place.ref is None:
        return place
    columns = finder.now(place.ref).columns
    is_other_column = was.columns and columns and was.columns.choice != columns.choice
    is_other_answer = was.choice not in (None, finder.choice_at(place.ref))
    return Place("changed", place.ref) if is_other_column or is_other_answer else place


def ref_in(case: Case, named: Ref) -> Ref | None:
    """A node of these very bytes. Its graph may be named after its file, and that may be renamed."""
    if named.graph in case.graphs:
        return named if case.has(named) else None
    holders = [graph.id for graph in case.graphs.values() if graph.has(named.node)]
    return Ref(holders[0], named.node) if len(holders) == 1 else None


def with_states(entries: Sequence[Entry]) -> list[tuple[Entry, str | None]]:
    """Each entry with why it does not count, or None if it does."""
    retracted = {entry.act.entry for entry in entries if isinstance(entry.act, Retraction)}
    by_fate = {"changed": "stale", "gone": "record gone"}
    return [(entry, "retracted" if entry.hash in retracted else by_fate.get(entry.fate)) for entry in entries]


def standing(entries: Sequence[Entry]) -> list[Entry]:
    """Those that count: not retracted, and about records that are as the reviewer saw them."""
    return [e for e, state in with_states(entries) if not state and not isinstance(e.act, Retraction)]


def sample_of(entry: Entry, drawn: Sample) -> Sample:
    """The entry's sample, under the names that its decisions have now."""
    decisions = (
        Drawn(*(place.ref or (f"{member.graph} (another version)", member.id)), member.stratum)
        for member, place in zip(drawn.decisions, entry.places, strict=False)
    )
    return structs.replace(drawn, decisions=tuple(decisions))


def check_act(case: Case, act: Act) -> None:
    """Refuse what could not be understood later."""
    if isinstance(act, NamedSnapshot) and not act.name.strip():
        raise ArgumentError("Give the snapshot a name.")
    if isinstance(act, Conclusion) and not (act.title or act.scope or act.text):
        raise ArgumentError("Write the title, the scope or the conclusion first.")
    if isinstance(act, OnNode):
        case.find(act.node, act.graph)
    if isinstance(act, Note | TombstoneAct) and not act.text.strip():
        raise ArgumentError("Write the note first." if isinstance(act, Note) else "Write the reason first.")
    if isinstance(act, LinkAct):
        target, source = refs_in(act)
        if not case.has(source):
            raise ArgumentError(f"There is no node {source.node!r} in {source.graph!r}. Pick one that is.")
        if source == target:
            raise ArgumentError("A decision cannot be linked to itself. Pick another.")


def with_review(case: Case, entries: Sequence[Entry]) -> Case:
    """The case with the review's links and tombstones. A link is drawn, but explains nothing."""
    links: dict[str, dict[Edge, None]] = {}
    afar: dict[str, dict[str, Node]] = {}
    stones = []
    for entry in standing(entries):
        act = entry.act
        if (ref := entry.ref) is None:
            continue
        if isinstance(act, LinkAct) and (source := entry.places[1].ref):
            name = source.node if source.graph == ref.graph else f"{source.node} in {source.graph}"
            if not case.has(Ref(ref.graph, name)):
                stand_in = structs.replace(outside_node(name, "in another graph"), basis="supplied")
                afar.setdefault(ref.graph, {})[name] = stand_in
            edge = Edge(name, ref.node, f"{act.type} (reviewer)", explains=False, basis="supplied")
            links.setdefault(ref.graph, {})[edge] = None
        elif isinstance(act, TombstoneAct):
            graph, who = case.graphs[ref.graph], f"the reviewer {entry.reviewer}"
            stones.append(
                Tombstone(graph.recording, graph.recorded_id, ref.node, who, entry.time, act.text, REVIEW)
            )
    if not (links or stones):
        return case
    graphs = dict(case.graphs)
    for name, edges in links.items():
        graph = graphs[name]
        nodes = {**graph.nodes, **afar[name]} if name in afar else graph.nodes
        graphs[name] = graph.holding(nodes, (*graph.edges, *edges))
    return replace(case, graphs=graphs, tombstones=(*case.tombstones, *stones))


class NamedMoment(Struct, frozen=True):
    """A reviewer's named snapshot. It names a time, and never stands in for what the files recorded."""

    name: str
    at: datetime
    reviewer: str
    basis: Basis = "supplied"

    def __str__(self) -> str:
        return f"{self.reviewer} named the state of {describe_time(self.at)} “{self.name}”."


def named_by(entries: Sequence[Entry], moment: datetime) -> NamedMoment | None:
    """The latest one that is not after the moment."""
    named = [
        NamedMoment(entry.act.name, entry.act.at, entry.reviewer)
        for entry in standing(entries)
        if isinstance(entry.act, NamedSnapshot) and entry.act.at <= moment
    ]
    return max(reversed(named), key=lambda snapshot: snapshot.at, default=None)


def conclusions_in(entries: Sequence[Entry]) -> list[tuple[Entry, Conclusion]]:
    """The latest first. One that was written on another version is a draft at best."""
    kept = (entry for entry, state in with_states(entries) if state != "retracted")
    return [(entry, entry.act) for entry in kept if isinstance(entry.act, Conclusion)][::-1]


def current_conclusion(entries: Sequence[Entry]) -> tuple[str, Conclusion]:
    """The latest that was written on this version, with its author. Both are empty if there is none."""
    written = ((entry.reviewer, act) for entry, act in conclusions_in(entries) if not entry.written_on)
    return next(written, ("", Conclusion("", "", "")))
