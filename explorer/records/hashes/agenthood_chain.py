"""Checks the hash chain of each `.agenthood/` folder, and the decisions against it.

- Files are parsed as agenthood parses them. One that it would skip is skipped here too, and reported.
- Entries with a numeric `sequenceId` are taken in its order: first the link, then the checksum.
  The first break is the one that agenthood stops at. This check goes on, and reports each break once.
- A decision whose time, member, confidence or task contradicts its hashed entry is a break too, if a
  member's run wrote them. A program that uses the library may write the two differently.
- Orphans, entries outside the chain, odd numbering and times that run backwards are findings, not breaks.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import reduce
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from explorer.inputs import printable
from explorer.model import Inspection, Ref, Standing
from explorer.phrases import as_text, clip
from explorer.records.readers import agenthood
from explorer.records.readers.agenthood import decision_of, root_of
from explorer.statements import Statement, stated
from explorer.times import format_time, time_or_none
from .agenthood_checksum import checksum, code_units, number_text, parse

_ABSENT = object()
_TASK_UNITS = 500
_HASHED = Standing("partly_protected", stated("agenthood_hashed"))
_NOT_COVERED = ("agenthood_answers_unhashed", "agenthood_metadata_unhashed", "agenthood_tombstones_unhashed")


class _Entry(NamedTuple):
    file: str
    keys: dict[str, Any]

    @property
    def id(self) -> str:
        name = self.keys.get("entityId")
        return printable(name) if isinstance(name, str) else PurePosixPath(self.file).stem

    @property
    def sequence(self) -> float:
        return float(self.keys["sequenceId"])

    @property
    def time(self) -> datetime | None:
        return time_or_none(self.keys.get("timestamp"))


def check_agenthood(inspection: Inspection) -> None:
    names = sorted(inspection.files(agenthood.FORMAT.name), key=str.encode)
    read: dict[str, list[str]] = {}
    for entry in inspection.case.chain:
        read.setdefault(entry.file, []).append(entry.raw)
    folders: dict[PurePosixPath, _Folder] = {}
    for name in names:
        path = PurePosixPath(name)
        folder = folders.setdefault(root_of(path), _Folder(inspection))
        if path.parent.name.lower() == "provenance":
            folder.add(name, inspection.case.file_named[name].data.decode(errors="replace"))
        else:
            # Entries that were uploaded loose, or several to a file, as our reader found them.
            for text in read.get(name, ()):
                folder.add(name, text)
    ours = set(names)
    for graph, node in inspection.case.decisions() if names else ():
        if node.file in ours:
            folders[root_of(PurePosixPath(node.file))].decisions[node.id] = Ref(graph.id, node.id)
    # The live chain comes before its archives, so that `broken_at` is agenthood's own answer.
    for root in sorted(folders, key=lambda root: (root.parent.name == "archive", root)):
        folders[root].check(str(root))
    if any(folder.entries for folder in folders.values()):
        inspection.not_covered += map(stated, _NOT_COVERED)


class _Folder:
    def __init__(self, inspection: Inspection) -> None:
        self.inspection = inspection
        self.entries: list[_Entry] = []
        self.decisions: dict[str, Ref] = {}

    def add(self, file: str, text: str) -> None:
        try:
            keys = parse(text)
            if not isinstance(keys, dict):
                raise ValueError(stated("agenthood_not_an_object"))
        except ValueError as error:
            cause = stated("agenthood_byte_order_mark") if text[:1] == "\ufeff" else error
            self._report(
                _Entry(file, {}), "unreadable_file", stated("agenthood_entry_unreadable", cause=cause)
            )
            return
        entry = _Entry(file, keys)
        if isinstance(keys.get("sequenceId"), float):
            self.entries.append(entry)
        else:
            self._report(entry, "unchained_entry", stated("agenthood_entry_unchained", entry=entry.id))

    def _ref(self, entry: _Entry) -> Ref | None:
        return self.decisions.get(decision_of(entry.keys) or "")

    def _report(self, entry: _Entry, kind: str, message: Statement, breaks: bool = False) -> None:
        self.inspection.report(self._ref(entry), kind, entry.id, message, entry.file, None, breaks)

    def check(self, root: str) -> None:
        if not self.entries:
            return
        self.entries.sort(key=lambda entry: entry.sequence)
        pairs = list(zip([None, *self.entries], self.entries, strict=False))
        for before, entry in pairs:
            self._check_hashes(before, entry)
        for before, entry in pairs:
            self._check_sequence(before, entry)
        head = _shown(self.entries[-1].keys.get("checksum", _ABSENT))
        size = len(self.entries)
        self.inspection.checked.append(stated("agenthood_checked", root=root, number=size, head=head))
        if self.decisions:
            self._check_decisions()
        else:
            self.inspection.not_covered.append(stated("agenthood_entries_alone", root=root, number=size))

    def _check_hashes(self, before: _Entry | None, entry: _Entry) -> None:
        expected = before.keys.get("checksum", _ABSENT) if before else _ABSENT
        found = entry.keys.get("previousChecksum", _ABSENT)
        if expected != found:
            message = stated(
                "agenthood_entry_unlinked",
                entry=entry.id,
                expected=_shown(expected),
                found=_shown(found),
                cause=_why_unlinked(before, entry),
            )
            self._report(entry, "linkage_mismatch", message, breaks=True)
        # After a broken link, the entry's own pointer still shows whether its content is intact.
        sums = [checksum(entry.keys, link if isinstance(link, str) else "") for link in (found, expected)]
        if (stored := entry.keys.get("checksum", _ABSENT)) in sums:
            self.inspection.stands(self._ref(entry), _HASHED)
        else:
            message = stated(
                "agenthood_entry_changed", entry=entry.id, expected=sums[0], found=_shown(stored)
            )
            self._report(entry, "checksum_mismatch", message, breaks=True)
            self.inspection.stands(self._ref(entry), Standing("altered", stated("agenthood_entry_altered")))

    def _check_sequence(self, before: _Entry | None, entry: _Entry) -> None:
        due = before.sequence + 1 if before else 1.0
        linked = entry.keys.get("previousChecksum") == (before.keys.get("checksum") if before else None)
        if linked and entry.sequence != due:
            number = number_text(entry.sequence)
            message = stated(
                "agenthood_entry_renumbered", entry=entry.id, number=number, due=number_text(due)
            )
            self._report(entry, "sequence_gap", message)
        if before and (earlier := before.time) and (later := entry.time) and later < earlier:
            message = stated(
                "agenthood_entry_backdated",
                entry=entry.id,
                time=format_time(later),
                earlier=format_time(earlier),
            )
            self._report(entry, "time_runs_backwards", message)
        path = PurePosixPath(entry.file)
        if path.parent.name == "provenance" and path.stem != entry.id:
            self._report(entry, "renamed_file", stated("agenthood_entry_renamed", entry=entry.id))

    def _check_decisions(self) -> None:
        claimed: dict[str, _Entry] = {}
        for entry in self.entries:
            name, ref = decision_of(entry.keys), self._ref(entry)
            if name is None:
                if entry.keys.get("entityType") == "decision":
                    self._report(
                        entry, "entry_without_decision", stated("agenthood_entry_names_none", entry=entry.id)
                    )
            elif ref is None:
                message = stated("agenthood_decision_missing", entry=entry.id, id=printable(name))
                self._report(entry, "entry_without_decision", message)
            else:
                if (first := claimed.setdefault(name, entry)) is not entry:
                    message = stated("agenthood_two_entries", first=first.id, entry=entry.id, id=name)
                    self._report(entry, "decision_with_two_entries", message)
                self._compare(entry, ref)
        start = self.entries[0].time
        for name, ref in self.decisions.items():
            if name not in claimed:
                node = self.inspection.case.node(ref)
                is_older = start and node.timestamp and node.timestamp < start
                cause = stated("agenthood_before_chain" if is_older else "agenthood_maybe_delegated")
                message = stated("agenthood_no_entry", id=name, cause=cause)
                self.inspection.report(ref, "decision_without_entry", name, message, node.file, node.line)

    def _compare(self, entry: _Entry, ref: Ref) -> None:
        node = self.inspection.case.node(ref)
        try:
            differences = list(_differences(parse(node.raw or "{}"), entry.keys))
        except ValueError as error:
            differences = [stated("agenthood_decision_unreadable", error=error)]
        if differences:
            ran = _member_of_run(entry.keys) is not None
            cause = stated("agenthood_written_by_run" if ran else "agenthood_written_by_library")
            listed = reduce(lambda a, b: stated("agenthood_two_differences", first=a, second=b), differences)
            message = stated(
                "agenthood_disagreement", id=node.id, entry=entry.id, differences=listed, cause=cause
            )
            self.inspection.report(
                ref, "decision_disagrees_with_entry", node.id, message, node.file, node.line, ran
            )
            standing = Standing("altered" if ran else "unprotected", stated("agenthood_at_odds"))
            self.inspection.stands(ref, standing)
        success = entry.keys["metadata"].get("success")
        if isinstance(success, bool) and node.outcome == ("failed" if success else "completed"):
            message = stated(
                "agenthood_outcome_differs", id=node.id, outcome=node.outcome, success=as_text(success)
            )
            self._report(entry, "outcome_disagrees_with_entry", message)


def _member_of_run(entry: dict[str, Any]) -> str | None:
    """The member whose run wrote the entry, or None if a program wrote it through the library."""
    activity = entry.get("activityId")
    return activity[4:] if isinstance(activity, str) and activity.startswith("run:") else None


def _differences(decision: dict[str, Any], entry: dict[str, Any]) -> Iterator[Statement]:
    hashed = {
        "timestamp": entry.get("timestamp"),
        "confidence": entry.get("confidence"),
        "decisionMaker" if "decisionMaker" in decision else "member": entry.get("agentId"),
    }
    if (member := _member_of_run(entry)) is not None:
        hashed["member"] = member
    for key, theirs in hashed.items():
        if (type(ours := decision.get(key)), ours) != (type(theirs), theirs):
            yield stated("agenthood_key_differs", key=key, decision=_shown(ours), entry=_shown(theirs))
    task, source = decision.get("task"), entry.get("sourceDocument")
    units = code_units(task) if isinstance(task, str) else b""
    if isinstance(source, str) and code_units(source) not in (units[: 2 * _TASK_UNITS], units):
        yield stated("agenthood_task_differs", decision=_shown(task), entry=_shown(source))


def _why_unlinked(before: _Entry | None, entry: _Entry) -> Statement:
    if before and before.sequence == entry.sequence:
        return stated("agenthood_number_repeated")
    if entry.sequence > (before.sequence if before else 0) + 1:
        return stated("agenthood_number_missing")
    return stated("agenthood_link_changed")


def _shown(value: object) -> str:
    if value is _ABSENT or value is None:
        return stated("agenthood_no_value")
    if isinstance(value, dict | list):
        return stated("agenthood_nested_value")
    return printable(clip(number_text(value) if isinstance(value, float) else as_text(value), 80))
