"""Whether the open files continue earlier ones, of which only an outline was kept.

That is judged a recording or a sheet at a time, and is *sure* only on evidence that chance cannot give: the
same bytes, a shared record with its time of day, a run that has only gone on, or nearly all of its records if
they are varied. With such evidence for only some of its records, the open files hold a *part* of it.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

from msgspec import Struct

from explorer.inputs.parts import canonical
from explorer.model import Case, Graph, Ref
from explorer.model.columns import Tabular
from .recognition import Finder, ReviewedRecord, digest_of_text, fields_of, id_prefix, lasting_id, leaves, see

Kinship = Literal["same log", "overlap", "in doubt", "alike"]
"""In an overlap, one is a part of the other, or they share one. Logs that are alike share only ids."""
Evidence = Literal["none", "ids", "some", "part", "sure"]
Key = tuple[str | None, str | None]
"""A recording's name, and its sheet."""
_ANCHORS = 24
_MOST = 0.8
_NEARLY_ALL = 0.95
_BITS = 16


class Outline(Struct, frozen=True):
    """What a recording is known by. It holds ids, times and digests, and no other value."""

    name: str | None
    anchors: list[ReviewedRecord]
    sha256: str | None = None
    opening: str | None = None
    """A digest of its first decision, if that has a time which chance would not give."""
    is_table: bool = False
    is_export: bool = False
    sheet: str | None = None


class Likeness(NamedTuple):
    """How the open case bears on one earlier recording."""

    evidence: Evidence
    recordings: tuple[str, ...] = ()
    """Those of the open case that continue it."""

    @property
    def is_certain(self) -> bool:
        return self.evidence in ("part", "sure")


def is_timed(time: str | None, is_table: bool) -> bool:
    """Unrelated rows may well share a day, or nine o'clock."""
    return time is not None and time[17 if is_table else 11 :].removesuffix("+00:00").strip("0:") != ""


def _spread(items: Sequence[Any], most: int) -> list[Any]:
    """With the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[number * (len(items) - 1) // (most - 1)] for number in range(most)]


def _opening(graph: Graph) -> str | None:
    node, time, choice = graph.first_decision or ("", None, None)
    if not is_timed(time, graph.is_one_run is False):
        return None
    run = None if graph.is_named_after_file else lasting_id(graph)
    return digest_of_text(ascii([run, node.removeprefix(id_prefix(graph)), time, choice]))


def _anchors_of(case: Case, graphs: list[Graph]) -> list[ReviewedRecord]:
    """The last records of each file, which outlast a rotation, and others spread over all."""
    last = list({graph.recording: graph for graph in graphs}.values())
    picked = list(dict.fromkeys([*_spread(graphs, _ANCHORS), *_spread(last, _ANCHORS), *graphs[-_ANCHORS:]]))
    from_each = max(2 * _ANCHORS // max(len(picked), 1), 2)
    anchors = []
    for graph in picked:
        ids = graph.decision_ids
        wanted = [*_spread(ids, from_each), *(ids[-_ANCHORS:] if graph is graphs[-1] else ())]
        anchors += [see(case, Ref(graph.id, node)) for node in dict.fromkeys(wanted)]
    return anchors


class Matcher(Finder):
    @cached_property
    def outlines(self) -> dict[str | None, Outline]:
        case, outlines = self.case, dict[str | None, Outline]()
        hashes = {file.name: file.sha256 for file in case.files}
        graphs = [graph for graph in case.graphs.values() if graph.decision_count]
        for graph in graphs:
            if (name := graph.recording) not in outlines:
                is_table = graph.is_one_run is False
                sheet = graph.columnar.columns.sheet if graph.columnar else None
                outlines[name] = Outline(
                    name, [], hashes.get(name), _opening(graph), is_table, case.is_export, sheet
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

    @cached_property
    def tables(self) -> list[Tabular]:
        return [graph.columnar for graph in self.case.graphs.values() if graph.columnar]

    def likenesses(
        self, outlines: Iterable[Outline], is_at_its_place: bool = False, has_its_title: bool = False
    ) -> dict[Key, Likeness]:
        """Of a table that was read under several columns, the best."""
        found = [
            ((outline.name, outline.sheet), self._likeness(outline, is_at_its_place, has_its_title))
            for outline in outlines
        ]
        best = dict(sorted(found, key=lambda pair: get_args(Evidence).index(pair[1].evidence)))
        # What certainly continues one sheet or file does not continue another on equal ids alone.
        taken = {name for likeness in best.values() if likeness.is_certain for name in likeness.recordings}
        return {
            key: Likeness("ids", tuple(set(likeness.recordings) - taken))
            if likeness.evidence == "ids"
            else likeness
            for key, likeness in best.items()
        }

    def _likeness(self, outline: Outline, is_at_its_place: bool, has_its_title: bool) -> Likeness:
        if copies := self._by_digest.get(outline.sha256):
            return Likeness("sure", tuple(copies))
        places = [self.find_again(anchor) for anchor in outline.anchors]
        shared = [self.now(ref) for fate, ref in places if ref and fate == "same"]
        altered = [self.now(ref) for fate, ref in places if ref and fate == "changed"]
        opened_alike = self._by_digest.get(outline.opening, [])
        holders = tuple({*opened_alike, *(now.recording or "" for now in (*shared, *altered))})
        has_its_start = opened_alike or any(place.ref for place in places[:3])
        is_whole = has_its_start and len(shared) + len(altered) >= _MOST * len(places)
        certain = Likeness("sure" if is_whole else "part", holders)

        is_timed_alike = opened_alike or any(is_timed(now.time, outline.is_table) for now in shared)
        if is_timed_alike and len(shared) >= len(altered):
            return certain
        if shared and len(shared) >= _MOST * len(places):
            has_gone_on = not outline.is_table and len(shared) == len(places)
            # Two models' answers to one set of questions share most of their rows.
            is_close = has_its_title or len(shared) >= min(_NEARLY_ALL * len(places), len(places) - 1)
            if is_at_its_place or has_gone_on or (is_close and self._surprise(shared) >= _BITS):
                return certain
        if holders:
            return Likeness("some", holders)
        # The calls of a nameless run are only numbered, as those of any other are.
        with_ids = [was for was in outline.anchors if was.has_own_id]
        with_ids = [was for was in with_ids if not (was.stages and was.is_named_after_file)]
        named = [(was, now) for was in with_ids for now in self.namesakes(was)]
        if 2 * len(named) > len(places):
            paired = {now.recording or "" for was, now in named if was.time == now.time}
            return Likeness("ids", tuple(paired))
        return Likeness("none")

    def _surprise(self, shared: list[ReviewedRecord]) -> float:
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
        # An earlier release kept one outline of all files together. It serves until they are read again.
        named = [outline for outline in theirs if outline.name is not None]
        found = self.likenesses(named or theirs, is_at_its_place, has_its_title)
        if any(likeness.is_certain for likeness in found.values()):
            return "same log" if is_at_its_place or self._is_whole(found, has_its_title) else "overlap"
        evidence = {likeness.evidence for likeness in found.values()}
        if is_at_its_place or "some" in evidence:
            return "in doubt"
        return "alike" if "ids" in evidence or has_its_title else None

    def _is_whole(self, found: dict[Key, Likeness], has_its_title: bool) -> bool:
        """Whether the open files are all of that log, and little else. Its title vouches for a gap."""
        continued, continuing = 0, set[str | None]()
        sheets = {sheet for table in self.tables for sheet in table.sheets}
        for (name, sheet), likeness in found.items():
            if likeness.evidence == "sure" or (likeness.evidence == "part" and has_its_title):
                continued += 1
                continuing.update(likeness.recordings)
            # After a rotation, the old name has new records.
            elif (name in self.outlines and not likeness.is_certain) or sheet in sheets:
                continued += 1
            if name in self.outlines:
                continuing.add(name)
        if has_its_title:
            return 2 * continued > len(found)
        return continued == len(found) and 2 * len(continuing) > len(self.outlines)
