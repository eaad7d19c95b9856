"""Whether the open files continue earlier ones, of which only an outline was kept.

That is judged a recording at a time, and is *sure* only on evidence that chance cannot give: the same bytes,
a shared record with its time of day, a run that has only gone on, or most of its records if they are varied.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

from msgspec import Struct

from explorer.inputs.parts import canonical
from explorer.model import Case, Graph, Ref
from .recognition import Finder, Seen, digest_of_text, fields_of, leaves, see

Kinship = Literal["same log", "overlap", "in doubt", "alike"]
"""In an overlap, one is a part of the other, or they share one. Logs that are alike share only ids."""
Evidence = Literal["none", "ids", "some", "sure"]
_ANCHORS = 24
_MOST = 0.8
_BITS = 16


class Outline(Struct, frozen=True):
    """What a recording is known by. It holds ids, times and digests, and no other value."""

    name: str | None
    anchors: list[Seen]
    sha256: str | None = None
    opening: str | None = None
    """A digest of its first decision, if that has a time which chance would not give."""
    is_table: bool = False
    is_export: bool = False


class Match(NamedTuple):
    evidence: Evidence
    recordings: tuple[str, ...] = ()
    """Those of the open case that continue it."""


def is_timed(time: str | None, is_table: bool) -> bool:
    """Unrelated rows may well share a day, or nine o'clock."""
    return time is not None and time[17 if is_table else 11 :].removesuffix("+00:00").strip("0:") != ""


def _spread(items: Sequence[Any], most: int) -> list[Any]:
    """With the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[number * (len(items) - 1) // (most - 1)] for number in range(most)]


def _opening(graph: Graph) -> str | None:
    node = graph.node(graph.decision_ids[0])
    time = node.timestamp.isoformat() if node.timestamp else None
    if not is_timed(time, graph.is_one_run is False):
        return None
    run = None if graph.is_named_after_file else graph.lasting_id
    return digest_of_text(ascii([run, node.id.removeprefix(graph.id_prefix), time, node.choice]))


def _anchors_of(case: Case, graphs: list[Graph]) -> list[Seen]:
    """The last records of each file, which outlast a rotation, and others spread over all."""
    last = list({graph.recording: graph for graph in graphs}.values())
    picked = list(dict.fromkeys([*_spread(graphs, _ANCHORS), *_spread(last, _ANCHORS), *graphs[-_ANCHORS:]]))
    from_each = max(2 * _ANCHORS // max(len(picked), 1), 2)
    refs = [Ref(graph.id, node) for graph in picked for node in _spread(graph.decision_ids, from_each)]
    refs += [Ref(graph.id, node) for graph in graphs[-1:] for node in graph.decision_ids[-_ANCHORS:]]
    return [see(case, ref) for ref in dict.fromkeys(refs)]


class Matcher(Finder):
    @cached_property
    def outlines(self) -> dict[str | None, Outline]:
        case, outlines = self.case, dict[str | None, Outline]()
        hashes = {file.name: file.sha256 for file in case.files}
        graphs = [graph for graph in case.graphs.values() if graph.decision_ids]
        for graph in graphs:
            if (name := graph.recording) not in outlines:
                is_table = graph.is_one_run is False
                outlines[name] = Outline(
                    name, [], hashes.get(name), _opening(graph), is_table, case.is_export
                )
        for anchor in _anchors_of(case, graphs):
            outlines[anchor.recording].anchors.append(anchor)
        return outlines

    @cached_property
    def _by_digest(self) -> dict[str | None, list[str]]:
        recordings: dict[str | None, list[str]] = {}
        for outline in self.outlines.values():
            for digest in filter(None, (outline.sha256, outline.opening)):
                recordings.setdefault(digest, []).append(outline.name or "")
        return recordings

    def matches(self, outlines: Iterable[Outline], is_at_its_place: bool = False) -> dict[str | None, Match]:
        """By name. Of a workbook that was read on several sheets, the best."""
        found = [(outline.name, self._match(outline, is_at_its_place)) for outline in outlines]
        return dict(sorted(found, key=lambda pair: get_args(Evidence).index(pair[1].evidence)))

    def _match(self, outline: Outline, is_at_its_place: bool) -> Match:
        if copies := self._by_digest.get(outline.sha256):
            return Match("sure", tuple(copies))
        places = [self.find(anchor) for anchor in outline.anchors]
        shared = [self.now(ref) for fate, ref in places if ref and fate == "same"]
        altered = [self.now(ref) for fate, ref in places if ref and fate == "changed"]
        opened_alike = self._by_digest.get(outline.opening, [])
        holders = tuple({*opened_alike, *(now.recording or "" for now in (*shared, *altered))})
        is_timed_alike = opened_alike or any(is_timed(now.time, outline.is_table) for now in shared)
        if is_timed_alike and len(shared) >= len(altered):
            return Match("sure", holders)
        if shared and len(shared) >= _MOST * len(places):
            has_gone_on = not outline.is_table and len(shared) == len(places)
            if is_at_its_place or has_gone_on or self._surprise(shared) >= _BITS:
                return Match("sure", holders)
        if holders:
            return Match("some", holders)
        named = [(was, now) for was in outline.anchors if was.has_own_id for now in self.namesakes(was)]
        if 2 * len(named) > len(places):
            return Match("ids", tuple({now.recording or "" for was, now in named if was.time == now.time}))
        return Match("none")

    def _surprise(self, shared: list[Seen]) -> float:
        """The bits that it would take to guess these records, knowing how often each of their values occurs.

        Each pays for the choice of its partner. So a column that only counts the rows shows nothing.
        """
        values: Counter[tuple[str, str]] = Counter()
        for now in shared:
            fields = fields_of(self.case, now.ref) | ({} if now.columns else {"id": now.node})
            values.update((path, canonical(value)) for path, value in leaves(fields.items()))
        records = len(shared)
        bits = sum(times * math.log2(records / times) for times in values.values())
        return bits - records * math.log2(records)

    def kinship(
        self, theirs: Sequence[Outline], is_at_its_place: bool, has_its_title: bool
    ) -> Kinship | None:
        if any(outline.is_export != self.case.is_export for outline in theirs):
            return "in doubt" if is_at_its_place else None
        matches = self.matches(theirs, is_at_its_place)
        sure = {name: match.recordings for name, match in matches.items() if match.evidence == "sure"}
        if sure:
            # After a rotation, the old name has new records.
            names = matches.keys() & self.outlines.keys()
            has_most = 2 * len(names.union(sure)) > len(matches)
            is_little_more = 2 * len(names.union(*sure.values())) > len(self.outlines)
            is_whole = is_at_its_place or has_its_title or (has_most and is_little_more)
            return "same log" if is_whole else "overlap"
        evidence = {match.evidence for match in matches.values()}
        if is_at_its_place or "some" in evidence:
            return "in doubt"
        return "alike" if "ids" in evidence or has_its_title else None
