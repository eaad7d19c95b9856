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
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from explorer.errors import ArgumentError
from explorer.inputs import printable
from explorer.model import Inspection, Ref, Standing
from explorer.phrases import as_text, clip, count
from explorer.records.readers import agenthood
from explorer.records.readers.agenthood import decision_of, root_of
from explorer.times import format_time, parse_time
from .agenthood_checksum import checksum, code_units, number_text, parse

_ABSENT = object()
_TASK_UNITS = 500
_HASHED = Standing(
    "partly_protected",
    "Its time, member, confidence and the start of its task agree with its chain entry. "
    "Its answer, rationale and outcome are not hashed.",
)
_NOT_COVERED = (
    "agenthood hashes no decision's answer, rationale or outcome, no causal edge and no snapshot.",
    "An entry's `metadata`, its only pointer to its decision, is not hashed.",
    "agenthood's tombstones are not hashed, so one can be forged, changed or removed.",
)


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
        try:
            return parse_time(self.keys.get("timestamp"))
        except ArgumentError:
            return None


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
            folder.add(name, inspection.case.contents[name].decode(errors="replace"))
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
        inspection.not_covered += _NOT_COVERED


class _Folder:
    def __init__(self, inspection: Inspection) -> None:
        self.inspection = inspection
        self.entries: list[_Entry] = []
        self.decisions: dict[str, Ref] = {}

    def add(self, file: str, text: str) -> None:
        try:
            keys = parse(text)
            if not isinstance(keys, dict):
                raise ValueError("it is not a JSON object")
        except ValueError as error:
            cause = (
                "it starts with a byte-order mark, which some editors add" if text[:1] == "\ufeff" else error
            )
            message = f"agenthood cannot read this entry ({cause}), so it is not in the chain. Restore it."
            self._report(_Entry(file, {}), "unreadable_file", message)
            return
        entry = _Entry(file, keys)
        if isinstance(keys.get("sequenceId"), float):
            self.entries.append(entry)
        else:
            message = (
                f"Entry {entry.id} has no numeric `sequenceId`, so it is outside the chain and was not "
                "checked. Entries older than the chain look like this, and so does one taken out of it."
            )
            self._report(entry, "unchained_entry", message)

    def _ref(self, entry: _Entry) -> Ref | None:
        return self.decisions.get(decision_of(entry.keys) or "")

    def _report(self, entry: _Entry, kind: str, message: str, breaks: bool = False) -> None:
        self.inspection.report(self._ref(entry), kind, entry.id, printable(message), entry.file, None, breaks)

    def check(self, root: str) -> None:
        if not self.entries:
            return
        self.entries.sort(key=lambda entry: entry.sequence)
        pairs = list(zip([None, *self.entries], self.entries, strict=False))
        for before, entry in pairs:
            self._check_hashes(before, entry)
        for before, entry in pairs:
            self._check_sequence(before, entry)
        head = clip(_shown(self.entries[-1].keys.get("checksum", _ABSENT)), 80)
        size = count(len(self.entries), "entry", "entries")
        self.inspection.checked.append(f"The agenthood chain in {root}: {size}, ending in {head}.")
        if self.decisions:
            self._check_decisions()
        else:
            self.inspection.not_covered.append(
                f"{root} holds no decisions, so none of its {size} could be compared with its decision."
            )

    def _check_hashes(self, before: _Entry | None, entry: _Entry) -> None:
        expected = before.keys.get("checksum", _ABSENT) if before else _ABSENT
        found = entry.keys.get("previousChecksum", _ABSENT)
        if expected != found:
            message = (
                f"Entry {entry.id} does not follow the one before it. Linkage mismatch: expected previous "
                f"checksum {_shown(expected)}, found {_shown(found)}. {_why_unlinked(before, entry)}"
            )
            self._report(entry, "linkage_mismatch", message, breaks=True)
        # After a broken link, the entry's own pointer still shows whether its content is intact.
        sums = [checksum(entry.keys, link if isinstance(link, str) else "") for link in (found, expected)]
        if (stored := entry.keys.get("checksum", _ABSENT)) in sums:
            self.inspection.stands(self._ref(entry), _HASHED)
        else:
            message = (
                f"Entry {entry.id} was changed after it was hashed. Checksum mismatch: expected {sums[0]}, "
                f"found {_shown(stored)}."
            )
            self._report(entry, "checksum_mismatch", message, breaks=True)
            self.inspection.stands(self._ref(entry), Standing("altered", "Its chain entry was changed."))

    def _check_sequence(self, before: _Entry | None, entry: _Entry) -> None:
        due = before.sequence + 1 if before else 1.0
        linked = entry.keys.get("previousChecksum") == (before.keys.get("checksum") if before else None)
        if linked and entry.sequence != due:
            message = (
                f"Entry {entry.id} has the number {number_text(entry.sequence)} where {number_text(due)} is "
                "due. Numbers are not hashed: it was renumbered, or the chain was rehashed after a deletion."
            )
            self._report(entry, "sequence_gap", message)
        if before and (earlier := before.time) and (later := entry.time) and later < earlier:
            message = (
                f"Entry {entry.id} is dated {format_time(later)}, before the entry that it follows "
                f"({format_time(earlier)}). Concurrent runs or a corrected clock do this; so does backdating."
            )
            self._report(entry, "time_runs_backwards", message)
        path = PurePosixPath(entry.file)
        if path.parent.name == "provenance" and path.stem != entry.id:
            message = f"Entry {entry.id} is in a file of another name. The file was renamed or copied."
            self._report(entry, "renamed_file", message)

    def _check_decisions(self) -> None:
        claimed: dict[str, _Entry] = {}
        for entry in self.entries:
            name, ref = decision_of(entry.keys), self._ref(entry)
            if name is None:
                if entry.keys.get("entityType") == "decision":
                    self._report(entry, "entry_without_decision", f"Entry {entry.id} names no decision.")
            elif ref is None:
                message = (
                    f"Entry {entry.id} points to the decision {name}, which is not here. "
                    "It was deleted, is unreadable, or was left out of the upload."
                )
                self._report(entry, "entry_without_decision", message)
            else:
                if (first := claimed.setdefault(name, entry)) is not entry:
                    message = f"Entries {first.id} and {entry.id} both point to the decision {name}."
                    self._report(entry, "decision_with_two_entries", message)
                self._compare(entry, ref)
        start = self.entries[0].time
        for name, ref in self.decisions.items():
            if name not in claimed:
                node = self.inspection.case.node(ref)
                cause = (
                    "It is dated before the chain began, as legacy decisions are. "
                    "A backdated one would be too."
                    if start and node.timestamp and node.timestamp < start
                    else "A delegated subtask loses its entry to its parent. "
                    "A deleted entry or a planted decision looks the same."
                )
                message = f"No chain entry points to the decision {name}, so nothing protects it. {cause}"
                self.inspection.report(ref, "decision_without_entry", name, message, node.file, node.line)

    def _compare(self, entry: _Entry, ref: Ref) -> None:
        node = self.inspection.case.node(ref)
        try:
            differences = list(_differences(parse(node.raw or "{}"), entry.keys))
        except ValueError as error:
            differences = [f"agenthood cannot read the decision ({error})"]
        if differences:
            ran = _member_of_run(entry.keys) is not None
            cause = (
                "A run writes both from the same values, so one of the two was changed."
                if ran
                else "A program that uses the library may write them differently. An edit looks the same."
            )
            message = printable(
                f"The decision {node.id} disagrees with its entry {entry.id}: "
                f"{'; '.join(differences)}. {cause}"
            )
            self.inspection.report(
                ref, "decision_disagrees_with_entry", node.id, message, node.file, node.line, ran
            )
            standing = Standing("altered" if ran else "unprotected", "It disagrees with its chain entry.")
            self.inspection.stands(ref, standing)
        success = entry.keys["metadata"].get("success")
        if isinstance(success, bool) and node.outcome == ("failed" if success else "completed"):
            message = (
                f"The decision {node.id} has the outcome {node.outcome!r}, and its entry has `success` "
                f"{as_text(success)}. Neither is hashed, so either may have been changed."
            )
            self._report(entry, "outcome_disagrees_with_entry", message)


def _member_of_run(entry: dict[str, Any]) -> str | None:
    """The member whose run wrote the entry, or None if a program wrote it through the library."""
    activity = entry.get("activityId")
    return activity[4:] if isinstance(activity, str) and activity.startswith("run:") else None


def _differences(decision: dict[str, Any], entry: dict[str, Any]) -> Iterator[str]:
    hashed = {
        "timestamp": entry.get("timestamp"),
        "confidence": entry.get("confidence"),
        "decisionMaker" if "decisionMaker" in decision else "member": entry.get("agentId"),
    }
    if (member := _member_of_run(entry)) is not None:
        hashed["member"] = member
    for key, theirs in hashed.items():
        if (type(ours := decision.get(key)), ours) != (type(theirs), theirs):
            yield f"`{key}` is {_shown(ours)}, and the entry has {_shown(theirs)}"
    task, source = decision.get("task"), entry.get("sourceDocument")
    units = code_units(task) if isinstance(task, str) else b""
    if isinstance(source, str) and code_units(source) not in (units[: 2 * _TASK_UNITS], units):
        yield f"`task` is {_shown(task)!r}, and the entry has {_shown(source)!r}"


def _why_unlinked(before: _Entry | None, entry: _Entry) -> str:
    if before and before.sequence == entry.sequence:
        return (
            "Two entries have the same number. Concurrent runs of an agenthood without its lock file do "
            "this; so does a planted entry."
        )
    if entry.sequence > (before.sequence if before else 0) + 1:
        return (
            "The numbers have a gap, so an entry is gone. A delegated subtask's entry is overwritten by its "
            "parent's without any tampering, but a deletion looks exactly the same."
        )
    return "Its link, or the checksum of the entry before it, was changed."


def _shown(value: object) -> str:
    if value is _ABSENT or value is None:
        return "(none)"
    if isinstance(value, dict | list):
        return "a list or an object"
    return printable(clip(number_text(value) if isinstance(value, float) else as_text(value), 80))
