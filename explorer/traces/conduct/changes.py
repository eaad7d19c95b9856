"""Which files agents changed, and why a line of one exists."""

import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import UNSET, Struct, UnsetType

from explorer.errors import ArgumentError
from explorer.inputs import decode
from explorer.inputs.files import read_file
from explorer.masking.masker import hidden
from explorer.model import Case, per_case
from explorer.statements import NotDone, stated
from explorer.times import EPOCH
from explorer.traces.effects.calls import Call
from explorer.traces.effects.edits import Edit
from explorer.traces.graph import TraceGraph, traces_among
from explorer.traces.steps import moment

_READS_NAMED = 5


class ChangedFile(Struct, frozen=True):
    path: str
    edits: int


class Change(Struct, frozen=True):
    graph: str
    decision: str
    path: str
    time: datetime | None
    request: str | None
    diff: str
    """For a command that wrote the file, the command line."""
    read_before: list[str]
    """The files and hosts that the agent had read last, the latest first."""


class Changes(Struct, frozen=True):
    files: list[ChangedFile]
    """By the edits and patches that did not fail, the most first."""
    changed_by_commands: list[ChangedFile]
    """As by `sed -i`, `rm` or a redirection, for which there is no diff."""
    not_known: NotDone
    edits: list[Change] | UnsetType = UNSET
    commands: list[Change] | UnsetType = UNSET
    basis: str = "inferred"


class Written(NamedTuple):
    graph: TraceGraph
    call: Call
    path: str
    edit: Edit | None
    """None where a command wrote it."""

    def wrote(self, text: str) -> bool:
        return self.edit.wrote(text) if self.edit else text in (self.call.command or "")


def changes(
    case: Case,
    file: str | os.PathLike[str] | None = None,
    *,
    line: int | None = None,
    text: str | None = None,
) -> Changes:
    """`file` matches the end of a path. `text` keeps what wrote it, and `line` takes that from the disk."""
    if file is None and (line is not None or text is not None):
        raise ArgumentError("--line and --text ask about one file. Name it with --file.")
    if line is not None and text is not None:
        raise ArgumentError("Give --line or --text, and not both.")
    found = writes_in(case)
    not_known = [stated("changes_not_seen")]
    if file is None:
        return Changes(*_by_file(found), not_known)
    name = os.fspath(file)
    found = [written for written in found if is_same_file(written.path, name)]
    if not found:
        not_known.append(stated("changes_no_such_file", file=name))
    files = _by_file(found)
    if (text := text if line is None else _line_of(name, line)) is not None:
        found = [written for written in found if written.wrote(text.strip())]
    edits = [change_of(written) for written in found if written.edit]
    return Changes(*files, not_known, edits, [change_of(written) for written in found if not written.edit])


@per_case
def writes_in(case: Case) -> list[Written]:
    """The latest first."""
    found = [written for graph in traces_among(case.graphs.values()) for written in _writes_of(graph)]
    return sorted(found, key=lambda written: moment(written.call.step.start) or EPOCH)[::-1]


def _writes_of(graph: TraceGraph) -> Iterator[Written]:
    for call in (call for call in graph.calls.values() if call.went_well):
        yield from (Written(graph, call, edit.path, edit) for edit in call.edits)
        edited = {edit.path for edit in call.edits}
        paths = (path for kind, path in call.touched if kind in ("write", "delete") and path not in edited)
        yield from (Written(graph, call, path, None) for path in dict.fromkeys(paths))


def _by_file(found: Sequence[Written]) -> tuple[list[ChangedFile], list[ChangedFile]]:
    by_edits = Counter(written.path for written in found if written.edit)
    by_commands = Counter(written.path for written in found if not written.edit)
    return _most_first(by_edits), _most_first(by_commands)


def _most_first(counted: Counter[str]) -> list[ChangedFile]:
    return [ChangedFile(*pair) for pair in sorted(counted.items(), key=lambda pair: (-pair[1], pair[0]))]


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part not in ("", ".")]


def is_same_file(path: str, name: str) -> bool:
    """By whole names from the end. A path that a call gives from its working folder may be the shorter."""
    own, wanted = _parts(path), _parts(name)
    if len(own) < len(wanted) and not re.match(r"[/\\~]|\w:", path):
        own, wanted = wanted, own
    return bool(wanted) and own[-len(wanted) :] == wanted


def _line_of(name: str, number: int) -> str:
    lines = decode(read_file(name)).split("\n")
    if not 1 <= number <= len(lines) or not lines[number - 1].strip():
        raise ArgumentError(f"{name}: it has no text on line {number}. Name another line, or give --text.")
    return lines[number - 1]


def change_of(written: Written) -> Change:
    graph, call, path, edit = written
    step = call.step
    request = step.request and hidden(step.request)
    diff = hidden(edit.diff if edit else call.command or "")
    return Change(graph.id, call.node, path, moment(step.start), request, diff, read_before(graph, call))


def read_before(graph: TraceGraph, call: Call) -> list[str]:
    """By the same agent."""
    calls, position = list(graph.calls.values()), graph.flow.position
    end = bisect_left(calls, position[call.step.id], key=lambda other: position[other.step.id])
    read: dict[str, None] = {}
    for earlier in reversed(calls[:end]):
        if earlier.went_well and earlier.step.agent == call.step.agent:
            read.update((target, None) for kind, target in earlier.touched if kind in ("read", "network"))
        if len(read) >= _READS_NAMED:
            break
    return list(read)[:_READS_NAMED]
