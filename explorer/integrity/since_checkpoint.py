"""What was altered, removed or added since a checkpoint.

- A part that was changed, removed, moved, or put in before an older one is a break.
- A part at the end of its list, and a new file, are growth. A snapshot never grows.
- The name of a snapshot or of an agenthood file is part of its meaning, so a rename there is a break.
  Other files may be renamed, and the whole case may be moved or zipped.
- A part of which only the chaining hashes changed is counted with the change that explains it.
- Other spacing, key order or encoding is no break. Nor is a change to a file that is not read.
- Of a table, a checkpoint before version 3 has only the header and the rows. A finding says so.
"""

import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

from explorer.errors import ExplorerError
from explorer.formats.loader import read_case
from explorer.formats.registry import format_named
from explorer.inputs import InputFile
from explorer.inputs.parts import Part
from explorer.model import CaseFile, Inspection, Ref, Standing, match_in_order
from explorer.phrases import clip
from explorer.records.hashes.agenthood_checksum import TOMBSTONE_KEYS
from explorer.statements import Statement, joined, stated
from explorer.times import format_time
from .checkpoint import (
    Checkpoint,
    FileDigest,
    PartDigest,
    covers_less,
    digests_of,
    files_of,
    is_database,
    parts_of,
    take_checkpoint,
)
from .file_pairs import pair_by_overlap, pair_files
from .ownership import identity_of, is_foreign

_UNCHANGED = Standing("protected", stated("as_at_checkpoint"))
_REHASHED = Standing("protected", stated("only_rehashed"))
_UNTOLD = Standing("unprotected", stated("perhaps_only_rehashed"))
_OF_A_CHAIN = ("linkage_mismatch", "state_hash_mismatch")
"""Findings that a lost line causes on the next."""


def check_since(inspection: Inspection, checkpoint: Checkpoint) -> None:
    if is_foreign(inspection.case, checkpoint):
        message = stated("foreign_checkpoint")
        file = inspection.case.files[0].name
        inspection.report(None, "foreign_checkpoint", file, message, file, None, breaks=True)
    else:
        _Comparison(inspection, checkpoint).run()
    parts = sum(len(file.parts) for file in checkpoint.files)
    inspection.checked.append(
        stated(
            "checkpoint_checked",
            taken_at=format_time(checkpoint.taken_at),
            parts=parts,
            files=len(checkpoint.files),
            fingerprint=checkpoint.fingerprint,
        )
    )


def _grows(file: FileDigest | CaseFile) -> bool:
    return format_named(file.format).grows


def _named(part: Part | PartDigest, place: int) -> Statement:
    if part.id is None:
        return stated("part_by_place", noun=part.noun, place=place + 1)
    code = "part_in_graph" if part.graph else "part_by_id"
    return stated(code, noun=part.noun, id=clip(part.id, 200), graph=clip(part.graph or "", 80))


def _move(old: str, new: str) -> tuple[str, str]:
    """What is left of two paths without the ending that they share."""
    a, b = old.split("/"), new.split("/")
    while a and b and a[-1] == b[-1]:
        del a[-1], b[-1]
    return "/".join(a), "/".join(b)


class _Comparison:
    def __init__(self, inspection: Inspection, checkpoint: Checkpoint) -> None:
        self.inspection, self.old, self.new = inspection, checkpoint.files, files_of(inspection.case)
        self.unchanged: set[Ref] = set()
        self.unchanged_files: set[str] = set()
        self.grown: set[Ref] = set()
        self.rehashed: list[tuple[str, Part]] = []
        self.untold: list[tuple[str, Part]] = []
        self.version = checkpoint.schema_version
        self.parts = cache(partial(parts_of, inspection.case, version=self.version))

    def _report(
        self,
        kind: str,
        subject: str,
        message: Statement,
        file: str,
        part: Part | PartDigest | None = None,
        breaks: bool = True,
    ) -> None:
        refs = self._refs(file, part) if part else []
        line = part.line if isinstance(part, Part) else None
        self.inspection.report(next(iter(refs), None), kind, subject, message, file, line, breaks)
        for ref in refs:
            if breaks:
                self.inspection.stands(ref, Standing("altered", message))
            else:
                self.grown.add(ref)

    def _refs(self, file: str, part: Part | PartDigest) -> list[Ref]:
        line = part.line if isinstance(part, Part) else None
        return self.inspection.locator.built_from(file, line, part.id, part.graph) if part.id else []

    def _pairs(self) -> dict[int, int]:
        partners = pair_files(self.old, self.new)
        taken = set(partners.values())
        lost = {i: file for i, file in enumerate(self.old) if i not in partners and file.format}
        found = {i: file for i, file in enumerate(self.new) if i not in taken and file.format}
        if lost:
            pair_by_overlap(
                {i: filter(None, map(identity_of, f.parts)) for i, f in lost.items() if _grows(f)},
                {i: filter(None, map(identity_of, self.parts(file))) for i, file in found.items()},
                partners,
            )
        if len(self.old) == len(self.new) == 1:
            partners[0] = 0
        return partners

    def run(self) -> None:
        partners = self._pairs()
        moves: dict[str, Counter[tuple[str, str]]] = {}
        for before, now in partners.items():
            name = self.old[before].name
            moves.setdefault(name.split("/")[0], Counter())[_move(name, self.new[now].name)] += 1
        usual = {top: counts.most_common(1)[0][0] for top, counts in moves.items()}
        for index, old in enumerate(self.old):
            if index in partners:
                self._check_name(old, self.new[partners[index]], usual[old.name.split("/")[0]])
                self._compare_file(old, self.new[partners[index]])
            else:
                self._removed_file(old)
        for index in sorted(set(range(len(self.new))) - set(partners.values())):
            self._added_file(self.new[index])
        self._mark_unchanged()
        self._report_rehashing()

    def _compare_file(self, old: FileDigest, new: CaseFile) -> None:
        if old.sha256 == new.sha256 and not is_database(self.inspection.case, new):
            self.unchanged_files.add(new.name)
        elif old.format:
            self._compare_parts(old, new)
        elif new.format:
            self._added_file(new)
        else:
            self._report(
                "unread_file_changed", new.name, stated("unread_file_changed"), new.name, breaks=False
            )

    def _mark_unchanged(self) -> None:
        @cache
        def is_unchanged(file: str) -> bool:
            """The nodes of an export name their original file under the export's own name."""
            return not self.unchanged_files.isdisjoint([file, *map(str, PurePosixPath(file).parents)])

        for graph in self.inspection.case.graphs.values():
            for node in graph.nodes.values():
                if is_unchanged(node.file) and not node.outside:
                    self.unchanged.add(Ref(graph.id, node.id))
        for ref in self.unchanged - self.grown:
            self.inspection.stands(ref, _UNCHANGED)

    def _report_rehashing(self) -> None:
        findings = self.inspection.findings
        for parts, standing in ((self.rehashed, _REHASHED), (self.untold, _UNTOLD)):
            for ref in (ref for file, part in parts for ref in self._refs(file, part)):
                self.inspection.stands(ref, standing)
        cause = next(
            (f for f in findings if f.breaks and f.kind in ("altered", "removed", "inserted", "moved")), None
        )
        sequels = []
        if self.rehashed:
            sequels.append(stated("later_rehashed", number=len(self.rehashed)))
        if self.untold:
            sequels.append(stated("later_perhaps_rehashed", number=len(self.untold)))
        if sequels and cause:
            message = joined(cause.message, *sequels)
            findings[findings.index(cause)] = msgspec.structs.replace(cause, message=message)
        elif sequels:
            file, part = self.rehashed[0]
            message = stated("hashes_changed", number=len(self.rehashed))
            self._report("rehashed", part.id or file, message, file, part)

    def _check_name(self, old: FileDigest, new: CaseFile, usual: tuple[str, str]) -> None:
        renamed = old.name.rpartition("/")[2] != new.name.rpartition("/")[2]
        if old.format and not new.format and old.sha256 == new.sha256:
            self._report("moved", new.name, stated("moved_out_of_reach", was=old.name), new.name)
        elif format_named(old.format).name_matters and (renamed or _move(old.name, new.name) != usual):
            self._report("moved", new.name, stated("file_moved", was=old.name), new.name)

    def _removed_file(self, old: FileDigest) -> None:
        if old.format is None:
            self._report("unread_file_changed", old.name, stated("unread_file_gone"), old.name, breaks=False)
        elif not _grows(old) or not old.parts:
            self._report("removed", old.name, stated("file_gone", file=old.name), old.name)
        else:
            for place, part in enumerate(old.parts):
                message = stated("part_gone_with_file", part=_named(part, place))
                self._report("removed", part.id or old.name, message, old.name)

    def _added_file(self, new: CaseFile) -> None:
        if new.format is None or not _grows(new):
            self._report("growth", new.name, stated("file_added", file=new.name), new.name, breaks=False)
            return
        for place, part in enumerate(self.parts(new)):
            message = stated("part_added_with_file", part=_named(part, place))
            self._report("growth", part.id or new.name, message, new.name, part, breaks=False)

    def _compare_parts(self, old: FileDigest, new: CaseFile) -> None:
        file, parts, findings = new.name, self.parts(new), len(self.inspection.findings)
        appended = hashlib.sha256(new.data[: old.size]).hexdigest() == old.sha256
        is_partly_covered = covers_less(self.version, old)
        if appended and is_partly_covered and (whole := self._as_it_was(old, new)):
            old, parts, is_partly_covered = whole, parts_of(self.inspection.case, new), False
        before = old.parts
        if appended and before and before[-1].noun == "text":
            # The checkpoint was taken in the middle of a write, which has since been finished.
            before = before[:-1]
        pairing = _paired(before, parts, digests_of(new, parts))
        gaps = self._gaps(file, before, parts, pairing)
        self._report_changes(file, before, parts, pairing)
        self._additions(old, file, parts, set(pairing.partners.values()))
        if is_partly_covered:
            self._report("partly_compared", file, stated("table_partly_compared"), file, breaks=False)
        if gaps:
            self.inspection.withdraw(lambda f: f.kind in _OF_A_CHAIN and f.file == file and f.line in gaps)
        elif len(self.inspection.findings) == findings and not pairing.rehashed and old.sha256 != new.sha256:
            code = "table_cells_same" if format_named(new.format).parts else "file_reformatted"
            code = "database_differs" if is_database(self.inspection.case, new) else code
            self._report("reformatted", file, stated(code), file, breaks=False)

    def _as_it_was(self, old: FileDigest, new: CaseFile) -> FileDigest | None:
        """A file that still starts with its bytes of then gives all the parts that it had."""
        try:
            case = read_case(
                [InputFile(new.name, new.data[: old.size])], columns=self.inspection.case.columns
            )
        except ExplorerError:
            return None
        return take_checkpoint(case).files[0]

    def _gaps(
        self, file: str, before: Sequence[PartDigest], parts: Sequence[Part], pairing: "_Pairing"
    ) -> set[int | None]:
        """The lines that follow a lost part. Their hashes fail for the loss, and say nothing against them."""
        gaps: set[int | None] = set()
        shortened: set[str | None] = set()
        for place, was in enumerate(before):
            if place not in pairing.partners:
                shortened.add(was.graph)
            elif was.graph in shortened or (place and place - 1 not in pairing.partners):
                part = parts[pairing.partners[place]]
                gaps.add(part.line)
                shortened.discard(was.graph)
                for ref in self._refs(file, part) if place in pairing.same else ():
                    self.inspection.standings.pop(ref, None)
        return gaps

    def _report_changes(
        self, file: str, before: Sequence[PartDigest], parts: Sequence[Part], pairing: "_Pairing"
    ) -> None:
        after_a_change = False
        for place, was in enumerate(before):
            subject = was.id or file
            if place not in pairing.partners:
                # The decision of an event that is gone may still be there.
                event = was if was.noun == "event" else None
                self._report("removed", subject, stated("part_gone", part=_named(was, place)), file, event)
                after_a_change = True
                continue
            part = parts[pairing.partners[place]]
            if place in pairing.untold and after_a_change:
                self.untold.append((file, part))
            elif place not in pairing.same and place not in pairing.rehashed:
                code = "part_given_tombstone" if _has_new_tombstone(was, part) else "part_changed"
                self._report("altered", subject, stated(code, part=_named(was, place)), file, part)
                after_a_change = True
            elif place not in pairing.in_order:
                self._report("moved", subject, stated("part_moved", part=_named(was, place)), file, part)
            elif place in pairing.rehashed:
                self.rehashed.append((file, part))
            else:
                self.unchanged.update(self._refs(file, part))

    def _additions(self, old: FileDigest, file: str, parts: Sequence[Part], known: set[int]) -> None:
        last_known = {parts[place].siblings: place for place in sorted(known)}
        versions = {identity_of(part): part.digest for part in old.parts if part.id}
        for place, part in enumerate(parts):
            if place in known:
                continue
            if not _grows(old):
                code = "part_put_into_snapshot"
            elif place < last_known.get(part.siblings, -1):
                code = "part_inserted"
            elif part.noun != "edge" and versions.get(identity_of(part), part.digest) != part.digest:
                code = "part_repeated"
            else:
                code = "part_appended"
            breaks = code != "part_appended"
            message = stated(code, part=_named(part, place))
            self._report("inserted" if breaks else "growth", part.id or file, message, file, part, breaks)


class _Pairing(NamedTuple):
    """The parts of a file at the checkpoint, by their places, and what has become of them."""

    partners: dict[int, int]
    """Their places now."""
    same: set[int]
    rehashed: set[int]
    in_order: set[int]
    untold: set[int]
    """Changed or only rehashed, which a checkpoint of version 1 cannot tell."""


def _paired(before: Sequence[PartDigest], parts: Sequence[Part], now: Sequence[PartDigest]) -> _Pairing:
    partners: dict[int, int] = {}
    match_in_order(enumerate(p.digest for p in before), enumerate(p.digest for p in now), partners)
    same = set(partners)
    match_in_order(enumerate(p.content for p in before), enumerate(p.content for p in now), partners)
    alike = set(partners)
    in_order = _longest_rising(sorted(partners.items()))
    match_in_order(enumerate(map(identity_of, before)), enumerate(map(identity_of, parts)), partners)
    match_in_order(
        enumerate(None if part.id else part.noun for part in before),
        enumerate(None if part.id else part.noun for part in parts),
        partners,
    )
    changed = partners.keys() - alike
    untold = {place for place in changed if now[partners[place]].content and not before[place].content}
    return _Pairing(partners, same, alike - same, in_order, untold)


def _has_new_tombstone(was: PartDigest, part: Part) -> bool:
    bare = part.without(TOMBSTONE_KEYS)
    return bare is not None and bare.digest == was.digest


def _longest_rising(pairs: Sequence[tuple[int, int]]) -> set[int]:
    """The most old places whose new places still rise. The others are the ones that moved."""
    ends: list[int] = []
    holders: list[int] = []
    before: dict[int, int | None] = {}
    for old, new in pairs:
        length = bisect_left(ends, new)
        before[old] = holders[length - 1] if length else None
        ends[length : length + 1], holders[length : length + 1] = [new], [old]
    kept = set()
    place = holders[-1] if holders else None
    while place is not None:
        kept.add(place)
        place = before[place]
    return kept
