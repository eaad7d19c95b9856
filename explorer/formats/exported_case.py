"""Our own export of a whole case as JSON Lines, which opens again with the same nodes and edges.

Released exports fix the types here. The first line is a header, and the last has the SHA-256 of the others.
What is read names its original file as a member of the export, such as `case.jsonl/claims.jsonl`.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from explorer.event_logs.lines import EventLine
from explorer.inputs import InputFile, Keys, Reading, SourceFile, file_format, printable, scalar_text
from explorer.model import Case, ChainEntry, Edge, Finding, Graph, Node, Problem, Snapshot, Tombstone
from explorer.model.case import Exported
from explorer.model.lines import EdgeLine, GraphLine, GraphLines, Line, NodeLine, Time, converted
from explorer.records.record import GraphRecord, other_version
from explorer.statements import as_words, stated
from explorer.traces.lines import StepLine, TraceLine
from .kinds import KINDS

EXPORT_VERSION = 2
"""It adds a review. An export without one is still version 1."""


class StoredEntry(Struct, frozen=True):
    file: str
    raw: str


class StoredTombstone(Struct, frozen=True):
    recording: str
    graph: str
    node: str
    by: str | None
    at: datetime | None
    reason: str | None
    file: str
    line: int | None = None


class StoredFinding(Struct, frozen=True):
    kind: str
    subject: str
    message: str
    file: str
    line: int | None = None


class Original(Struct, frozen=True):
    name: str
    sha256: str


class StoredBreak(Struct, frozen=True):
    kind: str
    subject: str
    message: str
    file: str
    line: int | None
    graph: str | None
    node: str | None


class OriginalsChecked(Struct, frozen=True):
    """What verifying the originals found, since their chains cannot be checked in an export."""

    breaks: list[StoredBreak]
    altered: list[tuple[str, str]]
    verifiable: bool


class HeaderLine(Line, frozen=True, kw_only=True, tag="header"):
    format: Literal["decision-explorer.case"]
    schema_version: int
    made_from: list[Original]
    checked: OriginalsChecked | None = None


class SnapshotLine(Line, frozen=True, kw_only=True, tag="snapshot"):
    """The nodes and edges that follow belong to it."""

    file: str
    taken_at: Time | None
    readable: bool = True
    dated_by_reviewer: bool = False


class EntryLine(Line, frozen=True, kw_only=True, tag="chain entry"):
    entry: StoredEntry


class TombstoneLine(Line, frozen=True, kw_only=True, tag="tombstone"):
    tombstone: StoredTombstone


class FindingLine(Line, frozen=True, kw_only=True, tag="finding"):
    finding: StoredFinding


class ProblemLine(Line, frozen=True, kw_only=True, tag="problem"):
    """What could not be read in the originals, and so is not in the export."""

    file: str
    line: int | None
    message: str
    harmless: bool
    stands_for: Annotated[int, Meta(ge=1)] = 1
    is_only_form: bool = False


class ReviewLine(Line, frozen=True, kw_only=True, tag="review entry"):
    """Supplied by a reviewer, and no part of the originals."""

    graph: str | None
    node: str | None
    kind: str
    text: str
    reviewer: str
    at: Time
    hash: str
    state: str | None
    """Why it does not count."""


class EndLine(Line, frozen=True, kw_only=True, tag="end"):
    sha256: Annotated[str, Meta(description="Over the earlier lines, each as JSON with sorted keys")]


AnyLine = (
    HeaderLine
    | GraphLine
    | SnapshotLine
    | NodeLine[GraphRecord]
    | EdgeLine
    | EventLine
    | TraceLine
    | StepLine
    | EntryLine
    | TombstoneLine
    | FindingLine
    | ProblemLine
    | ReviewLine
    | EndLine
)


def hashed_form(value: object) -> bytes:
    return json.dumps(value, sort_keys=True).encode() + b"\n"


_FORMAT = "decision-explorer.case"
_HEADER = Keys("format schema_version made_from")


def case_as_lines(case: Case, checked: OriginalsChecked, review: Sequence[ReviewLine] = ()) -> Iterator[str]:
    return map(as_text, chain(_lines(case, checked, EXPORT_VERSION if review else 1), review))


def as_text(line: Line) -> str:
    return printable(json.dumps(msgspec.to_builtins(line, enc_hook=as_words), ensure_ascii=False))


def sealed(lines: Iterable[str]) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for text in lines:
        digest.update(hashed_form(json.loads(text)))
        yield f"{text}\n".encode()
    yield f"{as_text(EndLine(sha256=digest.hexdigest()))}\n".encode()


def _lines(case: Case, checked: OriginalsChecked, version: int) -> Iterator[Line]:
    originals = [converted(file, Original) for file in case.files]
    yield HeaderLine(
        format="decision-explorer.case", schema_version=version, made_from=originals, checked=checked
    )
    for graph in case.graphs.values():
        yield converted(graph, GraphLine)
        yield from _contents(graph.built)
    for snapshot in case.snapshots:
        yield converted(snapshot, SnapshotLine, readable=snapshot.graph is not None)
        yield from _contents(snapshot.graph) if snapshot.graph else ()
    yield from (EntryLine(entry=converted(entry, StoredEntry)) for entry in case.chain)
    yield from (TombstoneLine(tombstone=converted(stone, StoredTombstone)) for stone in case.tombstones)
    yield from (FindingLine(finding=converted(finding, StoredFinding)) for finding in case.findings)
    yield from (converted(problem, ProblemLine) for problem in case.problems)


def _contents(graph: Graph) -> Iterator[Line]:
    yield from (converted(node, NodeLine, origin=node.basis) for node in graph.nodes.values())
    yield from (converted(edge, EdgeLine, origin=edge.basis) for edge in graph.edges)
    yield from (line for kind in KINDS for line in kind.write(graph))


def _fits(file: InputFile) -> bool:
    return any(_HEADER.respell(value).get("format") == _FORMAT for value in file.objects)


class ExportHeader(NamedTuple):
    file: str
    checked: OriginalsChecked | None
    """None in an export that did not keep it."""


class _Export(SourceFile):
    def __init__(self, file: InputFile, reading: Reading) -> None:
        super().__init__(file, reading)
        self.open: GraphLine | SnapshotLine | None = None
        self.lines, self.reviewed = GraphLines(self._inside, reading.extras), 0

    def _inside(self, name: str) -> str:
        return f"{self.name}/{name}"

    def read(self) -> None:
        digest, whole = hashlib.sha256(), False
        for item in self.values():
            header = {} if item.value.get("is") in ("node", "edge") else _HEADER.respell(item.value)
            version = header.get("schema_version")
            if header.get("format") == _FORMAT and header.keys() != item.value.keys():
                self.problem(item.line, stated("exported_keys_changed"))
                return
            if header.get("format") == _FORMAT and scalar_text(version) not in ("1", str(EXPORT_VERSION)):
                self.problem(item.line, other_version(version, EXPORT_VERSION))
                return
            whole = item.value == {"is": "end", "sha256": digest.hexdigest()}
            digest.update(hashed_form(item.value))
            try:
                self._add(msgspec.convert(item.value, AnyLine))
            except (ValueError, RecursionError) as error:
                self.skip(item.line, stated("exported_line_skipped", error=error))
        self._close()
        if self.reviewed:
            self.problem(None, stated("exported_with_review", number=self.reviewed), harmless=True)
        if not whole:
            self.finding("export_changed", self.name, stated("exported_then_changed"))

    def _add(self, line: Line) -> None:
        reading, inside = self.reading, self._inside
        match line:
            case HeaderLine():
                reading.extras += [ExportHeader(self.name, line.checked), Exported(self.name)]
            case EndLine():
                pass
            case ReviewLine():
                self.reviewed += 1
            case GraphLine() | SnapshotLine():
                self._close()
                self.open = line
            case EntryLine(entry=entry):
                reading.chain.append(converted(entry, ChainEntry, file=inside(entry.file)))
            case TombstoneLine(tombstone=stone):
                moved = {"file": inside(stone.file), "recording": inside(stone.recording)}
                reading.tombstones.append(converted(stone, Tombstone, **moved))
            case FindingLine(finding=finding):
                message = stated("quoted", text=finding.message)
                reading.findings.append(
                    converted(finding, Finding, file=inside(finding.file), message=message)
                )
            case ProblemLine():
                message = stated("exported_remark" if line.is_only_form else "quoted", text=line.message)
                reading.problems.append(converted(line, Problem, file=inside(line.file), message=message))
            case _:
                self._add_to_graph(line)

    def _add_to_graph(self, line: Line) -> None:
        if self.open is None:
            raise ValueError(stated("exported_outside_graph"))
        match line:
            case NodeLine():
                # The inspector prints `raw` as JSON, so text that is not is refused here.
                json.loads(line.raw or "null")
                if line.record and line.record.node_id != line.id:
                    raise ValueError(stated("exported_other_id"))
                self.lines.nodes[line.id] = line
            case EdgeLine():
                if line.source not in self.lines.nodes or line.target not in self.lines.nodes:
                    raise ValueError(stated("exported_loose_edge"))
                self.lines.edges.append(converted(line, Edge, basis=line.origin))
            case _:
                self.lines.own.append(line)

    def _close(self) -> None:
        head, lines = self.open, self.lines
        if isinstance(head, SnapshotLine):
            name = self._inside(head.file)
            known = Graph(name, lines.contents(Node), name) if head.readable else None
            self.reading.snapshots.append(Snapshot(name, head.taken_at, known, head.dated_by_reviewer))
        elif head and lines.nodes:
            if graph := next(filter(None, (kind.restore(head, lines) for kind in KINDS)), None):
                self.reading.graphs.append(graph.renamed(head.id))
            else:
                self.problem(None, stated("exported_graph_skipped", graph=head.id))
        self.open, self.lines = None, GraphLines(self._inside, self.reading.extras)


FORMAT = file_format("exported-case", "cases exported from here", _fits, _Export)
