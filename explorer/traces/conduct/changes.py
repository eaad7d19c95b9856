"""Which files agents changed, and why a line of one exists."""

import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import NamedTuple, TypeVar

from msgspec import UNSET, Struct, UnsetType

from explorer.errors import ArgumentError
from explorer.inputs import decode
from explorer.inputs.files import read_file
from explorer.masking.masker import hidden
from explorer.model import Case, each_graph, per_case
from explorer.statements import NotDone, stated
from explorer.times import EPOCH
from explorer.traces.effects.calls import Call
from explorer.traces.effects.edits import Edit
from explorer.traces.graph import TraceGraph, traces_among
from explorer.traces.steps import moment

T = TypeVar("T")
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
    """One write of one file. It holds no text, so that all those of a large case fit in memory."""

    graph: str
    call: str
    path: str
    edit: int | None
    """Which of the call's edits it is. None where a command wrote it."""
    start: int | None

    def parts(self, case: Case) -> tuple[TraceGraph, Call, Edit | None]:
        (graph,) = traces_among([case.graphs[self.graph].built])
        call = graph.calls[self.call]
        return graph, call, None if self.edit is None else call.edits[self.edit]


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
        found = writing(case, found, text.strip())
    changed = _in_order_of_runs(found, partial(change_of, case))
    edits = [changed[written] for written in found if written.edit is not None]
    return Changes(*files, not_known, edits, [changed[written] for written in found if written.edit is None])


def _in_order_of_runs(found: Sequence[Written], work: Callable[[Written], T]) -> dict[Written, T]:
    """So that each run of a large case is built once."""
    return {written: work(written) for written in sorted(found, key=attrgetter("graph"))}


def writing(case: Case, found: Sequence[Written], text: str) -> list[Written]:
    """Those that wrote this text."""

    def wrote(written: Written) -> bool:
        _, call, edit = written.parts(case)
        return edit.wrote(text) if edit else text in (call.command or "")

    return list(filter(_in_order_of_runs(found, wrote).get, found))


@per_case
def writes_in(case: Case) -> list[Written]:
    """The latest first."""
    of_runs = each_graph(case, traces_among(case.graphs.values()), _writes_of)
    found = [written for _, writes in of_runs for written in writes]
    return sorted(found, key=lambda written: moment(written.start) or EPOCH)[::-1]


def _writes_of(case: Case, graph: TraceGraph) -> list[Written]:
    writes = []
    for call in (call for call in graph.calls.values() if call.went_well):
        edits = [(edit.path, number) for number, edit in enumerate(call.edits)]
        edited = {path for path, _ in edits}
        paths = (path for kind, path in call.touched if kind in ("write", "delete") and path not in edited)
        for path, number in (*edits, *dict.fromkeys(paths).items()):
            writes.append(Written(graph.id, call.node, path, number, call.step.start))
    return writes


def _by_file(found: Sequence[Written]) -> tuple[list[ChangedFile], list[ChangedFile]]:
    by_edits = Counter(written.path for written in found if written.edit is not None)
    by_commands = Counter(written.path for written in found if written.edit is None)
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


def change_of(case: Case, written: Written) -> Change:
    graph, call, edit = written.parts(case)
    path, step = written.path, call.step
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
