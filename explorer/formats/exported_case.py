"""Our own export of a whole case as JSON Lines: its line types, and their reader.

The first line is a header, and the last holds the SHA-256 of those between. What is read names its
original file as a member of the export, such as `case.jsonl/claims.jsonl`.
"""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from explorer.events import Event, EventLog
from explorer.execution import Declaration, Link, Step, Trace
from explorer.formats.files import InputFile
from explorer.formats.json_stream import Item
from explorer.formats.reader import Format, Reading
from explorer.model import Alternative, Basis, ChainEntry, Edge, Finding, Graph, Node, Snapshot, Tombstone
from explorer.phrases import as_text, clip
from explorer.record import GraphRecord

EXPORTED_CASE = "exported-case"
EXPORT_VERSION = 1
_FORMAT = "decision-explorer.case"

Time = Annotated[datetime, Meta(tz=True)]


class _Line(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="is"):
    pass


class Source(Struct, frozen=True):
    name: str
    sha256: str


class HeaderLine(_Line, frozen=True, kw_only=True, tag="header"):
    format: Literal["decision-explorer.case"]
    schema_version: int
    made_from: list[Source]


class GraphLine(_Line, frozen=True, kw_only=True, tag="graph"):
    """The nodes, edges and events that follow belong to it."""

    id: str
    recording: str
    recorded_id: str
    ancestry_order: Literal["recording", "walk", "distance"]


class SnapshotLine(_Line, frozen=True, kw_only=True, tag="snapshot"):
    """The nodes and edges that follow belong to it."""

    file: str
    taken_at: Time | None
    readable: bool = True
    dated_by_reviewer: bool = False


class NodeLine(_Line, frozen=True, kw_only=True, tag="node"):
    id: str
    type: str | None
    is_decision: bool
    origin: Basis
    outside: bool = False
    label: str | None = None
    question: str | None = None
    choice: str | None = None
    alternatives: tuple[Alternative, ...] | None = None
    agent: str | None = None
    timestamp: Time | None = None
    valid_from: Time | None = None
    valid_until: Time | None = None
    answered_at: Time | None = None
    rationale: str | None = None
    outcome: str | None = None
    error: str | None = None
    confidence: int | float | str | None = None
    tags: tuple[str, ...] = ()
    has_causes: bool = True
    consumed: tuple[str, ...] | None = None
    inputs: dict[str, Any] | None = None
    record: GraphRecord | None = None
    step: str | None = None
    alias: str | None = None
    events: tuple[str, ...] = ()
    file: str = ""
    line: int | None = None
    raw: str | None = None


class EdgeLine(_Line, frozen=True, kw_only=True, tag="edge"):
    source: str
    target: str
    type: str
    explains: bool
    timestamp: Time | None = None
    id: str | None = None
    label: str | None = None
    to_cause: bool = False
    valid_from: Time | None = None
    valid_until: Time | None = None


class EventLine(_Line, frozen=True, kw_only=True, tag="event"):
    event: Event


class TraceLine(_Line, frozen=True, kw_only=True, tag="trace"):
    """What the agent did, for a graph whose decisions were found in a trace. Its steps come before it."""

    id: str
    files: Annotated[tuple[str, ...], Meta(min_length=1)]
    links: tuple[Link, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    agent: str | None = None
    request: str | None = None
    task: str | None = None
    task_text: str | None = None
    reward: int | float | None = None
    ordered_by_links: bool = False
    records_retries: bool = False


class StepLine(_Line, frozen=True, kw_only=True, tag="step"):
    step: Step


class EntryLine(_Line, frozen=True, kw_only=True, tag="chain entry"):
    entry: ChainEntry


class TombstoneLine(_Line, frozen=True, kw_only=True, tag="tombstone"):
    tombstone: Tombstone


class FindingLine(_Line, frozen=True, kw_only=True, tag="finding"):
    finding: Finding


class ProblemLine(_Line, frozen=True, kw_only=True, tag="problem"):
    """What could not be read in the originals, and so is not in the export."""

    file: str
    line: int | None
    message: str
    harmless: bool


class EndLine(_Line, frozen=True, kw_only=True, tag="end"):
    sha256: Annotated[str, Meta(description="Over the earlier lines, each as JSON with sorted keys")]


Line = (
    HeaderLine
    | GraphLine
    | SnapshotLine
    | NodeLine
    | EdgeLine
    | EventLine
    | TraceLine
    | StepLine
    | EntryLine
    | TombstoneLine
    | FindingLine
    | ProblemLine
    | EndLine
)


def hashed_form(value: object) -> bytes:
    return json.dumps(value, sort_keys=True).encode() + b"\n"


def _claim(files: Sequence[InputFile]) -> list[InputFile]:
    return [file for file in files if any(value.get("format") == _FORMAT for value in file.objects)]


def _read(files: Sequence[InputFile], reading: Reading) -> None:
    for file in files:
        _Export(file, reading).read()


class _Export:
    def __init__(self, file: InputFile, reading: Reading) -> None:
        self.file, self.reading = file, reading
        self.open: GraphLine | SnapshotLine | None = None
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self.events: list[Event] = []
        self.steps: dict[str, Step] = {}
        self.trace: Trace | None = None

    def _inside(self, name: str) -> str:
        return f"{self.file.name}/{name}"

    def read(self) -> None:
        digest, whole = hashlib.sha256(), False
        for item in self.reading.objects(self.file):
            version = item.value.get("schema_version")
            if item.value.get("format") == _FORMAT and version != EXPORT_VERSION:
                message = (
                    f"This export has schema_version {clip(as_text(version), 20)}, and this release reads "
                    f"version {EXPORT_VERSION}. Upgrade Decision Explorer."
                )
                self.reading.problem(self.file, item.line, message)
                return
            whole = item.value == {"is": "end", "sha256": digest.hexdigest()}
            digest.update(hashed_form(item.value))
            try:
                self._add(msgspec.convert(item.value, Line), item)
            except (ValueError, RecursionError) as error:
                self.reading.problem(self.file, item.line, f"Skipped: {error}. Export the case again.")
        self._close()
        if not whole:
            message = "This export was changed or cut off after it was written. Export the case again."
            self.reading.findings.append(Finding("export_changed", self.file.name, message, self.file.name))

    def _add(self, line: Line, item: Item) -> None:
        if isinstance(line, NodeLine | EdgeLine | EventLine | StepLine | TraceLine) and self.open is None:
            raise ValueError("no graph or snapshot comes before it")
        match line:
            case GraphLine() | SnapshotLine():
                self._close()
                self.open = line
            case NodeLine():
                # The inspector prints `raw` as JSON, so text that is not is refused here.
                json.loads(line.raw or "null")
                self.nodes[line.id] = Node(**asdict(replace(line, file=self._inside(line.file))))
            case EdgeLine():
                if line.source not in self.nodes or line.target not in self.nodes:
                    raise ValueError("an end of this edge is not among the nodes before it")
                self.edges.append(Edge(**asdict(line)))
            case EventLine():
                self.events.append(replace(line.event, file=self._inside(line.event.file)))
            case StepLine():
                self.steps[line.step.id] = replace(line.step, file=self._inside(line.step.file))
            case TraceLine():
                stated = tuple(replace(each, file=self._inside(each.file)) for each in line.declarations)
                moved_trace = replace(line, files=tuple(map(self._inside, line.files)), declarations=stated)
                self.trace = Trace(steps=self.steps, **asdict(moved_trace))
            case EntryLine():
                self.reading.chain.append(replace(line.entry, file=self._inside(line.entry.file)))
            case TombstoneLine(tombstone=stone):
                moved = replace(stone, file=self._inside(stone.file), recording=self._inside(stone.recording))
                self.reading.tombstones.append(moved)
            case FindingLine():
                self.reading.findings.append(replace(line.finding, file=self._inside(line.finding.file)))
            case ProblemLine():
                original = InputFile(self._inside(line.file), b"")
                self.reading.problem(original, line.line, line.message, harmless=line.harmless)

    def _close(self) -> None:
        head, nodes, edges = self.open, self.nodes, tuple(self.edges)
        if isinstance(head, SnapshotLine):
            name = self._inside(head.file)
            known = Graph(name, nodes, edges, name, name) if head.readable else None
            self.reading.snapshots.append(Snapshot(name, head.taken_at, known, head.dated_by_reviewer))
        elif head and nodes:
            name = self._inside(head.recording)
            log = EventLog(name, tuple(self.events)) if self.events else None
            if not self._is_complete(log):
                message = f"Skipped the graph {head.id!r}: events or steps are missing. Export it again."
                self.reading.problem(self.file, None, message)
            else:
                self.reading.logs += [log] if log else []
                self.reading.graphs.append(
                    Graph(head.id, nodes, edges, name, head.recorded_id, head.ancestry_order, log, self.trace)
                )
        self.open, self.nodes, self.edges, self.events = None, {}, [], []
        self.steps, self.trace = {}, None

    def _is_complete(self, log: EventLog | None) -> bool:
        steps = self.trace.steps if self.trace else {}
        named = [node.step for node in self.nodes.values()]
        named += (
            [end for link in self.trace.links for end in (link.source, link.target)] if self.trace else []
        )
        events = (event for node in self.nodes.values() for event in node.events)
        return all(log and event in log.by_id for event in events) and all(
            step is None or step in steps for step in named
        )


FORMAT = Format(EXPORTED_CASE, "cases exported from here", _claim, _read)
