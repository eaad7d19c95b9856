"""What was altered, removed or added since a checkpoint.

- A part that was changed, removed, moved, or put in before an older one is a break.
- A part at the end of its list, and a new file, are growth. A snapshot never grows.
- The name of a snapshot or of an agenthood file is part of its meaning, so a rename there is a break.
  Other files may be renamed, and the whole case may be moved or zipped.
- A part of which only the chaining hashes changed is counted with the change that explains it.
- Other spacing, key order or encoding is no break. Nor is a change to a file that is not read.
"""

import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from pathlib import PurePosixPath

import msgspec

from explorer.formats.registry import format_named
from explorer.inputs.parts import Part
from explorer.model import CaseFile, Inspection, Ref, Standing, match_in_order
from explorer.phrases import clip, count
from explorer.records.hashes.agenthood_checksum import TOMBSTONE_KEYS
from explorer.times import format_time
from .checkpoint import Checkpoint, FileDigest, PartDigest, digests_of, files_of, is_database, parts_of
from .file_pairs import pair_by_overlap, pair_files
from .ownership import identity_of, is_foreign

_UNCHANGED = Standing("protected", "The whole record is as it was at the checkpoint.")
_REHASHED = Standing(
    "protected", "Its content is as it was at the checkpoint. Only its hashes were recomputed."
)
_UNTOLD = Standing(
    "unprotected", "It follows a change, and this older checkpoint cannot tell whether it was only rehashed."
)
_OF_A_CHAIN = ("linkage_mismatch", "state_hash_mismatch")
"""Findings that a lost line causes on the next."""


def check_since(inspection: Inspection, checkpoint: Checkpoint) -> None:
    if is_foreign(inspection.case, checkpoint):
        message = "Nothing that it holds is here: this is not its checkpoint, or every record was replaced."
        file = inspection.case.files[0].name
        inspection.report(None, "foreign_checkpoint", file, message, file, None, breaks=True)
    else:
        _Comparison(inspection, checkpoint).run()
    parts = sum(len(file.parts) for file in checkpoint.files)
    inspection.checked.append(
        f"The checkpoint of {format_time(checkpoint.taken_at)}: {count(parts, 'part')} in "
        f"{count(len(checkpoint.files), 'file')}, fingerprint {checkpoint.fingerprint}."
    )


def _grows(file: FileDigest | CaseFile) -> bool:
    return format_named(file.format).grows


def _named(part: Part | PartDigest, place: int) -> str:
    if part.id is None:
        return f"The {part.noun} that is part {place + 1:,} of the file"
    return f"The {part.noun} {clip(part.id, 200)!r}" + (f" in {clip(part.graph, 80)!r}" if part.graph else "")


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
        self.grown: set[Ref] = set()
        self.rehashed: list[tuple[str, Part]] = []
        self.untold: list[tuple[str, Part]] = []
        self.parts = cache(partial(parts_of, inspection.case))

    def _report(
        self,
        kind: str,
        subject: str,
        message: str,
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
        unchanged = set()
        for index, old in enumerate(self.old):
            if index not in partners:
                self._removed_file(old)
                continue
            new = self.new[partners[index]]
            self._check_name(old, new, usual[old.name.split("/")[0]])
            if old.sha256 == new.sha256 and not is_database(self.inspection.case, new):
                unchanged.add(new.name)
            elif old.format is None and new.format:
                self._added_file(new)
            elif old.format is None:
                message = "This file has changed. It held no records of its own at the checkpoint."
                self._report("unread_file_changed", new.name, message, new.name, breaks=False)
            else:
                self._compare_parts(old, new)
        for index in sorted(set(range(len(self.new))) - set(partners.values())):
            self._added_file(self.new[index])
        # The nodes of an export name their original file under the export's own name.
        stands = cache(lambda file: not unchanged.isdisjoint([file, *map(str, PurePosixPath(file).parents)]))
        for graph in self.inspection.case.graphs.values():
            for node in graph.nodes.values():
                if stands(node.file) and not node.outside:
                    self.unchanged.add(Ref(graph.id, node.id))
        for ref in self.unchanged - self.grown:
            self.inspection.stands(ref, _UNCHANGED)
        self._report_rehashing()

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
            sequels.append(
                f"Only rehashed, with the same content: {count(len(self.rehashed), 'later record')}."
            )
        if self.untold:
            sequels.append(
                f"Rehashed, or changed as well: {count(len(self.untold), 'later record')}. "
                "A checkpoint of version 1 cannot tell which."
            )
        if sequels and cause:
            message = " ".join([cause.message, *sequels])
            findings[findings.index(cause)] = msgspec.structs.replace(cause, message=message)
        elif sequels:
            file, part = self.rehashed[0]
            message = f"The hashes of {count(len(self.rehashed), 'record')} were changed, and nothing else."
            self._report("rehashed", part.id or file, message, file, part)

    def _check_name(self, old: FileDigest, new: CaseFile, usual: tuple[str, str]) -> None:
        renamed = old.name.rpartition("/")[2] != new.name.rpartition("/")[2]
        if old.format and not new.format and old.sha256 == new.sha256:
            message = f"At the checkpoint this file was {old.name}, and was read. Where it is now, it is not."
            self._report("moved", new.name, message, new.name)
        elif format_named(old.format).name_matters and (renamed or _move(old.name, new.name) != usual):
            message = (
                f"At the checkpoint this file was {old.name}. Its name and folder give it its id, its time "
                "or its chain. `agenthood audit --clear` also moves files, into an archive."
            )
            self._report("moved", new.name, message, new.name)

    def _removed_file(self, old: FileDigest) -> None:
        if old.format is None:
            message = "This file is gone. It held no records of its own at the checkpoint."
            self._report("unread_file_changed", old.name, message, old.name, breaks=False)
        elif not _grows(old) or not old.parts:
            self._report("removed", old.name, f"The file {old.name} is gone since the checkpoint.", old.name)
        else:
            for place, part in enumerate(old.parts):
                message = f"{_named(part, place)} is gone since the checkpoint, with its file."
                self._report("removed", part.id or old.name, message, old.name)

    def _added_file(self, new: CaseFile) -> None:
        if new.format is None or not _grows(new):
            message = f"The file {new.name} was added since the checkpoint."
            self._report("growth", new.name, message, new.name, breaks=False)
            return
        for place, part in enumerate(self.parts(new)):
            message = f"{_named(part, place)} was added since the checkpoint, in a new file."
            self._report("growth", part.id or new.name, message, new.name, part, breaks=False)

    def _compare_parts(self, old: FileDigest, new: CaseFile) -> None:
        file, parts, findings = new.name, self.parts(new), len(self.inspection.findings)
        before = old.parts
        appended = hashlib.sha256(new.data[: old.size]).hexdigest() == old.sha256
        if appended and before and before[-1].noun == "text":
            # The checkpoint was taken in the middle of a write, which has since been finished.
            before = before[:-1]
        now = digests_of(new, parts)
        partners: dict[int, int] = {}
        match_in_order(enumerate(p.digest for p in before), enumerate(p.digest for p in now), partners)
        same = set(partners)
        match_in_order(enumerate(p.content for p in before), enumerate(p.content for p in now), partners)
        rehashed, in_order = partners.keys() - same, _longest_rising(sorted(partners.items()))
        match_in_order(enumerate(map(identity_of, before)), enumerate(map(identity_of, parts)), partners)
        match_in_order(
            enumerate(None if part.id else part.noun for part in before),
            enumerate(None if part.id else part.noun for part in parts),
            partners,
        )
        after_a_change = after_a_loss = False
        shortened: set[str | None] = set()
        gaps: set[int | None] = set()
        for place, was in enumerate(before):
            name, subject = _named(was, place), was.id or file
            if place not in partners:
                # The decision of an event that is gone may still be there.
                event = was if was.noun == "event" else None
                self._report("removed", subject, f"{name} is gone since the checkpoint.", file, event)
                after_a_change = after_a_loss = True
                shortened.add(was.graph)
                continue
            part = parts[partners[place]]
            if after_a_loss or was.graph in shortened:
                gaps.add(part.line)
                shortened.discard(was.graph)
                # Its hashes fail for the loss, so they say nothing against it.
                for ref in self._refs(file, part) if place in same else ():
                    self.inspection.standings.pop(ref, None)
            after_a_loss = False
            if place not in same and place not in rehashed:
                if after_a_change and now[partners[place]].content and not was.content:
                    self.untold.append((file, part))
                else:
                    self._report("altered", subject, f"{name} {_alteration(was, part)}", file, part)
                    after_a_change = True
            elif place not in in_order:
                self._report("moved", subject, f"{name} has another place in the file's order.", file, part)
            elif place in rehashed:
                self.rehashed.append((file, part))
            else:
                self.unchanged.update(self._refs(file, part))
        self._additions(old, file, parts, set(partners.values()))
        if gaps:
            self.inspection.withdraw(lambda f: f.kind in _OF_A_CHAIN and f.file == file and f.line in gaps)
        elif len(self.inspection.findings) == findings and not rehashed and old.sha256 != new.sha256:
            message = "The bytes of this file differ, but only in spacing, key order or encoding."
            if is_database(self.inspection.case, new):
                message = "The database differs, but not in its events. Its derived tables are not compared."
            self._report("reformatted", file, message, file, breaks=False)

    def _additions(self, old: FileDigest, file: str, parts: Sequence[Part], known: set[int]) -> None:
        last_known = {parts[place].siblings: place for place in sorted(known)}
        versions = {identity_of(part): part.digest for part in old.parts if part.id}
        for place, part in enumerate(parts):
            if place in known:
                continue
            name, subject = _named(part, place), part.id or file
            if not _grows(old):
                self._report("inserted", subject, f"{name} was put into an existing snapshot.", file, part)
            elif place < last_known.get(part.siblings, -1):
                message = (
                    f"{name} was put in before older ones since the checkpoint. "
                    "An export that sorts its records does this too."
                )
                self._report("inserted", subject, message, file, part)
            elif part.noun != "edge" and versions.get(identity_of(part), part.digest) != part.digest:
                message = f"{name} was appended a second time since the checkpoint, with other content."
                self._report("inserted", subject, message, file, part)
            else:
                message = f"{name} was appended since the checkpoint."
                self._report("growth", subject, message, file, part, breaks=False)


def _alteration(was: PartDigest, part: Part) -> str:
    if isinstance(part.value, dict) and not TOMBSTONE_KEYS.isdisjoint(part.value):
        bare = {key: value for key, value in part.value.items() if key not in TOMBSTONE_KEYS}
        if part._replace(value=bare).digest == was.digest:
            return (
                "has been given a tombstone since the checkpoint. agenthood's own invalidation does this, "
                "and a forgery looks the same: ask whoever it names."
            )
    return "was changed since the checkpoint."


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
