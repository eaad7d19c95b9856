"""The lines of an exported case that are about the whole of it. Released exports fix these types.

The first line is a header, and the last holds the SHA-256 of those between.
"""

import json
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from explorer.event_logs.lines import EventLine
from explorer.model.lines import EdgeLine, GraphLine, Line, NodeLine, Time
from explorer.records.record import GraphRecord
from explorer.traces.lines import StepLine, TraceLine

EXPORT_VERSION = 1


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


class HeaderLine(Line, frozen=True, kw_only=True, tag="header"):
    format: Literal["decision-explorer.case"]
    schema_version: int
    made_from: list[Original]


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
    | EndLine
)


def hashed_form(value: object) -> bytes:
    return json.dumps(value, sort_keys=True).encode() + b"\n"
