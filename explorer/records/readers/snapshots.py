"""Reads snapshots: a graph of what was known at one moment, loose or in an `.agenthood/` folder."""

import json
import re
from datetime import datetime, timedelta
from typing import Annotated, Any

from msgspec import Meta, Struct

from explorer.errors import ArgumentError
from explorer.inputs import InputFile, Keys, SourceFile, file_format, scalar_text
from explorer.model import Contents, Edge, Graph, Node, Snapshot
from explorer.model.nodes import outside_node
from explorer.records.assembly import listed_edges
from explorer.records.record import other_version
from explorer.statements import stated
from explorer.times import EPOCH, parse_time

SNAPSHOT_VERSION = 1
UNREADABLE = stated("snapshot_unreadable")


class SnapshotNode(Struct, omit_defaults=True):
    """One thing that was known, such as a policy, a document or a team member."""

    id: str
    type: str | None = None
    label: str | None = None
    metadata: dict[str, Any] | None = None


class SnapshotEdge(Struct, omit_defaults=True):
    """A relation between two nodes."""

    source: str
    target: str
    relation: str | None = None
    id: str | None = None
    weight: float | None = None


class SnapshotFile(Struct):
    """What was known at one moment."""

    nodes: list[SnapshotNode]
    edges: list[SnapshotEdge]
    taken_at: Annotated[str | float | None, Meta(description="Needed unless the file name has the time")] = (
        None
    )
    schema_version: Annotated[int, Meta(description="1 when absent")] = SNAPSHOT_VERSION


_KEYS = Keys(SnapshotFile.__struct_fields__)
_NODE_KEYS = Keys(SnapshotNode.__struct_fields__)
_EDGE_KEYS = Keys(SnapshotEdge.__struct_fields__)
_AGENTHOOD_NAME = re.compile(r"society-graph-(\d+)\.json", re.IGNORECASE)
_BEGINNING = re.compile(r'\s*\{\s*("(schema_version|taken_at)":[^,]{0,40},\s*)*"nodes"')
_MILLISECONDS = re.compile(r"(?<!\d)\d{13}(?!\d)")
_ISO_IN_NAME = re.compile(
    r"(?<!\d)(\d{4}-\d\d-\d\d)"
    r"(?:[T _](\d\d)[-:._]?(\d\d)(?:[-:._]?(\d\d)(?:[-.](\d{3}))?)?([+-]\d\d:?\d\d)?)?(?!\d)"
)


def _is_snapshot(value: dict[str, Any]) -> bool:
    value = _KEYS.respell(value)
    nodes, edges = value.get("nodes"), value.get("edges")
    if not isinstance(nodes, list) or not isinstance(edges, list):
        return False
    # Many formats have nodes and edges. Only a snapshot has labels, relations or a time of its own.
    return (
        "taken_at" in value
        or (not nodes and not edges and len(value) == 2)
        or any({"id", "label"} <= _NODE_KEYS.of(node).keys() for node in nodes)
    )


def _is_cut_off(file: InputFile) -> bool:
    """Whether it begins as a snapshot does, or is too short to tell and has the place and name of one."""
    if file.objects or file.foreign:
        return False
    placed = file.path.parent.name.lower() == "snapshots" and file.path.suffix.lower() == ".json"
    named = _time_in_name(file.path.name) is not None
    return (placed and named) or ((placed or named) and bool(_BEGINNING.match(file.text)))


def _fits(file: InputFile) -> bool:
    named = _AGENTHOOD_NAME.fullmatch(file.path.name)
    return bool(named) or any(map(_is_snapshot, file.objects)) or _is_cut_off(file)


def _time_in_name(name: str) -> datetime | None:
    try:
        if match := _AGENTHOOD_NAME.fullmatch(name):
            return EPOCH + timedelta(milliseconds=int(match[1]))
        if match := _MILLISECONDS.search(name):
            return parse_time(match[0])
        if match := _ISO_IN_NAME.search(name):
            day, hour, minute, second, milli, offset = match.groups()
            return parse_time(
                f"{day}T{hour or '00'}:{minute or '00'}:{second or '00'}.{milli or 0}{offset or ''}"
            )
    except (ArgumentError, OverflowError):
        pass
    return None


class _Snapshots(SourceFile):
    def read(self) -> None:
        named = _time_in_name(self.path.name)
        before = len(self.reading.snapshots)
        for item in self.values():
            value = _KEYS.respell(item.value)
            version = value.get("schema_version", SNAPSHOT_VERSION)
            if scalar_text(version) != str(SNAPSHOT_VERSION):
                self.problem(item.line, other_version(version, SNAPSHOT_VERSION))
            elif not isinstance(value.get("nodes"), list):
                self.problem(item.line, stated("snapshot_without_nodes"))
            else:
                taken_at = self.moment(item.line, "taken_at", value.get("taken_at"))
                graph = _graph(self, item.line, value)
                self.reading.snapshots.append(Snapshot(self.name, taken_at or named, graph))
        if len(self.reading.snapshots) == before:
            self.problem(None, UNREADABLE)
            self.reading.snapshots.append(Snapshot(self.name, named, None))


def _graph(file: SourceFile, line: int, value: dict[str, Any]) -> Graph:
    nodes: dict[str, Node] = {}
    for number, raw in enumerate(value["nodes"], 1):
        node = _NODE_KEYS.of(raw)
        if (node_id := scalar_text(node.get("id"))) is None:
            file.problem(line, stated("snapshot_node_without_id", number=number))
            continue
        if node_id in nodes:
            file.problem(line, stated("snapshot_node_repeated", id=node_id), harmless=True)
        nodes[node_id] = Node(
            id=node_id,
            type=scalar_text(node.get("type")),
            is_decision=False,
            label=scalar_text(node.get("label")),
            file=file.name,
            raw=json.dumps(node, ensure_ascii=False),
        )
    edges = []
    for _, source, target, edge in listed_edges(file, line, value.get("edges") or [], _EDGE_KEYS):
        for end in (source, target):
            nodes.setdefault(end, outside_node(end, "not in the snapshot"))
        edges.append(Edge(source, target, scalar_text(edge.get("relation")) or "", explains=False))
    return Graph(file.name, Contents(nodes, tuple(edges)), file.name)


FORMAT = file_format(
    "snapshot", "snapshots (JSON with nodes and edges)", _fits, _Snapshots, name_matters=True, grows=False
)
