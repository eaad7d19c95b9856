"""A case as its reviewers have annotated it. The files, and what is verified in them, stay as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from msgspec import Struct

from explorer.analysis.samples import ErrorRate, Sample, error_rate
from explorer.errors import ArgumentError
from explorer.model import Basis, Case, Edge, Ref, Tombstone
from explorer.times import describe_time
from .entries import Act, Entry, Judgement, LinkAct, NamedSnapshot, OnNode, Ruling, TombstoneAct

REVIEW = "review ledger"
"""Stands where a file's name would, for whatever a reviewer added."""


def ref_of(case: Case, act: Act) -> Ref | None:
    """The node that an entry is about. A graph may be named after its file, and that may be renamed."""
    if not isinstance(act, OnNode):
        return None
    if act.graph in case.graphs:
        return ref if case.has(ref := Ref(act.graph, act.node)) else None
    holders = [graph.id for graph in case.graphs.values() if act.node in graph.nodes]
    return Ref(holders[0], act.node) if len(holders) == 1 else None


def check_act(case: Case, act: Act) -> None:
    """Refuse what could not be understood later."""
    if not isinstance(act, OnNode):
        if isinstance(act, NamedSnapshot) and not act.name.strip():
            raise ArgumentError("Give the snapshot a name.")
        return
    case.find(act.node, act.graph)
    if isinstance(act, LinkAct):
        if act.source not in case.graphs[act.graph].nodes:
            raise ArgumentError(f"There is no node {act.source!r} in {act.graph!r}. Pick one of its graph.")
        if act.source == act.node:
            raise ArgumentError("A decision cannot be linked to itself. Pick another.")
    elif not isinstance(act, Judgement) and not act.text.strip():
        raise ArgumentError(
            "Write the reason first." if isinstance(act, TombstoneAct) else "Write the note first."
        )


def verdicts(case: Case, entries: Sequence[Entry]) -> dict[Ref, dict[str, Ruling]]:
    """Each reviewer's latest verdict on each node. One reviewer never overrules another."""
    given: dict[Ref, dict[str, Ruling]] = {}
    for entry in entries:
        if isinstance(entry.act, Judgement) and (ref := ref_of(case, entry.act)):
            given.setdefault(ref, {})[entry.reviewer] = entry.act.verdict
    return given


def gravest(rulings: dict[str, Ruling]) -> Ruling:
    return max(rulings.values(), key=("accept", "flag", "reject").index)


def with_review(case: Case, entries: Sequence[Entry]) -> Case:
    """The case with the review's links and tombstones. A link is drawn, but explains nothing."""
    links: dict[str, dict[Edge, None]] = {}
    stones = []
    for entry in entries:
        act = entry.act
        if (ref := ref_of(case, act)) is None:
            continue
        if isinstance(act, LinkAct) and act.source in case.graphs[ref.graph].nodes:
            edge = Edge(act.source, act.node, f"{act.type} (reviewer)", explains=False, basis="supplied")
            links.setdefault(ref.graph, {})[edge] = None
        elif isinstance(act, TombstoneAct):
            graph, who = case.graphs[ref.graph], f"the reviewer {entry.reviewer}"
            stones.append(
                Tombstone(graph.recording, graph.recorded_id, act.node, who, entry.at, act.text, REVIEW)
            )
    if not (links or stones):
        return case
    return replace(
        case,
        graphs={
            name: graph.holding(graph.nodes, (*graph.edges, *links[name])) if name in links else graph
            for name, graph in case.graphs.items()
        },
        tombstones=(*case.tombstones, *stones),
    )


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
    named = (
        NamedMoment(e.act.name, e.act.at, e.reviewer) for e in entries if isinstance(e.act, NamedSnapshot)
    )
    return max(
        reversed([each for each in named if each.at <= moment]), key=lambda each: each.at, default=None
    )


def error_rate_of(drawn: Sample, given: Mapping[Ref, dict[str, Ruling]]) -> tuple[ErrorRate, str]:
    """A rejection is an error, and an acceptance is none. A flag leaves a decision open."""
    rulings = {ref: gravest(each) for ref, each in given.items()}
    found = error_rate(
        drawn, {ref: ruling == "reject" for ref, ruling in rulings.items() if ruling != "flag"}
    )
    flagged = sum(rulings.get(Ref(each.graph, each.id)) == "flag" for each in drawn.decisions)
    words = (
        f"{found.judged:,} of {len(drawn.decisions):,} judged"
        + f", and {flagged:,} flagged and still open" * bool(flagged)
        + "."
    )
    if found.rate is not None and found.interval:
        words += (
            f" {found.errors:,} rejected: an error rate of {found.rate:.1%} (95% interval "
            f"{found.interval[0]:.1%} to {found.interval[1]:.1%})"
        )
        words += ", weighted by stratum." if drawn.by else "."
        words += (
            f" That covers only the strata with a verdict, {found.covered:,} of {drawn.population:,} "
            "decisions." * (found.covered < drawn.population)
        )
    return found, words
