"""Reads `.agenthood/` folders: a file for each decision, causal edges and a hash chain, but no snapshots."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from explorer.inputs import Format, InputFile, Item, Keys, Reading, SourceFile, scalar_text
from explorer.inputs.values import as_list
from explorer.model import ChainEntry, Contents, Edge, Node, Tombstone
from explorer.model.nodes import outside_node
from explorer.phrases import as_text, text_or_none
from explorer.records.assembly import listed_edges
from explorer.records.graph import RecordGraph, RecordNode, alternative
from explorer.statements import stated

_DECISION = Keys(
    "id timestamp member task decision rationale alternatives outcome tags confidence decisionMaker "
    "validFrom validUntil"
)
_EDGE = Keys(["id", "source", "target", "relationshipType", "timestamp"])
_OTHER = Keys(["edges", "nodes", "entityId", "activityId", "checksum", "node_id"])
_NAME = "agenthood"
_FOLDERS = ("decisions", "provenance", "snapshots")
_LAST = datetime.max.replace(tzinfo=UTC)


def _kind(value: dict[str, Any]) -> str | None:
    other = _OTHER.respell(value)
    if "node_id" in other or "nodes" in other:
        return None
    if "entityId" in other and ("activityId" in other or "checksum" in other):
        return "entry"
    if isinstance(edges := other.get("edges"), list):
        causal = any("relationshipType" in _EDGE.of(edge) for edge in edges)
        return "edges" if causal or (not edges and len(other) == 1) else None
    keys = _DECISION.respell(value).keys()
    return "decision" if "decision" in keys and keys & {"task", "member"} else None


def root_of(path: PurePosixPath) -> PurePosixPath:
    """The `.agenthood/` folder, or the archive in it, that a file belongs to."""
    return path.parent.parent if path.parent.name.lower() in _FOLDERS else path.parent


def _is_stored(file: InputFile | SourceFile) -> bool:
    """Whether it lies where agenthood keeps decisions or chain entries, and so should be one."""
    return file.path.parent.name.lower() in _FOLDERS[:2] and file.path.suffix.lower() == ".json"


def _has_a_kind(file: InputFile) -> bool:
    return any(map(_kind, file.objects))


def _claim(files: Sequence[InputFile]) -> list[InputFile]:
    known = {file.name for file in files if file.fits(_NAME, _has_a_kind)}
    roots = {root_of(file.path) for file in files if file.name in known and _is_stored(file)}
    graphs = (file for file in files if "society-graph-" in file.name)
    roots |= {root_of(file.path) for file in graphs if file.path.match("snapshots/society-graph-*.json")}
    if not known and not roots:
        return []

    def belongs(file: InputFile) -> bool:
        if root_of(file.path) in roots:
            return file.name in known or _is_stored(file) or file.path.name == "society-graph.json"
        return file.name in known and not any(
            _is_elsewhere(file, root) for root in roots.intersection(file.path.parents)
        )

    # A write that was interrupted leaves a .tmp file, which agenthood never reads.
    return [file for file in files if belongs(file) and file.path.suffix != ".tmp"]


def _is_elsewhere(file: InputFile, root: PurePosixPath) -> bool:
    """Other folders under a root hold other kinds of record, which may look like decisions."""
    return not _is_stored(file) and file.path.relative_to(root).parts[0] != "archive"


def _read(files: Sequence[InputFile], reading: Reading) -> None:
    folders: dict[PurePosixPath, list[InputFile]] = {}
    for file in sorted(files, key=lambda file: file.name.encode()):
        # The live graph has no time, so it cannot say what was known when. Each run's snapshot copies it.
        if file.path.name != "society-graph.json":
            folders.setdefault(root_of(file.path), []).append(file)
    for root in sorted(folders):
        _read_folder(root, folders[root], reading)


def _read_folder(root: PurePosixPath, files: list[InputFile], reading: Reading) -> None:
    decisions: dict[str, Node] = {}
    edges: list[Edge] = []
    name = f"archive/{root.name}" if root.parent.name == "archive" else root.name.lstrip(".") or "agenthood"
    recording = str(root) if root.name else name
    for file in (SourceFile(each, reading) for each in files):
        if not file.input.data.strip():
            file.problem(None, stated("agenthood_empty_file"))
        for item in file.values():
            kind = _kind(item.value)
            if kind == "entry" or (kind is None and file.path.parent.name.lower() == "provenance"):
                reading.chain.append(ChainEntry(file.name, item.text))
                if item.value.get("invalidated"):
                    reading.tombstones.append(_tombstone(recording, name, file, item))
            elif kind == "edges" or file.path.name == "edges.json":
                edges.extend(_edges(file, item))
            else:
                _add_decision(file, item, kind, decisions)
    if not decisions and not edges:
        return
    nodes = {node.id: node for node in sorted(decisions.values(), key=lambda node: node.timestamp or _LAST)}
    for end in (end for edge in edges for end in (edge.source, edge.target) if end not in nodes):
        nodes[end] = outside_node(end, "missing decision", str(root))
    reading.graphs.append(RecordGraph(name, Contents(nodes, tuple(edges)), recording, "walk"))


def _add_decision(file: SourceFile, item: Item, kind: str | None, decisions: dict[str, Node]) -> None:
    if kind is None and not _is_stored(file):
        file.skip(item.line, stated("agenthood_other_value"))
    elif kind is None and not _DECISION.respell(item.value).keys() & {"id", "task", "decision"}:
        file.skip(item.line, stated("agenthood_no_decision"))
    else:
        node = _decision(file, item)
        first = decisions.setdefault(node.id, node)
        if first is not node:
            message = stated("agenthood_id_repeated", id=node.id, file=first.file)
            file.finding("repeated_id", node.id, message, item.line)


def decision_of(entry: dict[str, Any]) -> str | None:
    """The id of the decision that a chain entry points to."""
    metadata = entry.get("metadata")
    return scalar_text(metadata.get("decisionId")) if isinstance(metadata, dict) else None


def _tombstone(recording: str, graph: str, file: SourceFile, item: Item) -> Tombstone:
    entry = item.value
    node = decision_of(entry) or scalar_text(entry.get("entityId")) or file.path.stem
    by, reason = (text_or_none(entry.get(key)) for key in ("invalidatedBy", "invalidatedReason"))
    at = file.moment(item.line, "invalidatedAt", entry.get("invalidatedAt"))
    return Tombstone(recording, graph, node, by, at, reason, file.name, item.line)


def _decision(file: SourceFile, item: Item) -> Node:
    value = _DECISION.respell(item.value)

    def text(key: str) -> str | None:
        return text_or_none(value.get(key))

    def time(key: str) -> datetime | None:
        return file.moment(item.line, key, value.get(key))

    node_id = scalar_text(value.get("id"))
    if node_id is None:
        node_id = file.path.stem
        file.problem(item.line, stated("agenthood_without_id"))
    elif node_id != file.path.stem and _is_stored(file) and len(file.input.objects) == 1:
        file.finding("id_mismatch", file.path.stem, stated("agenthood_other_id", id=node_id), item.line)
        node_id = file.path.stem
    confidence = value.get("confidence")
    return RecordNode(
        id=node_id,
        label=text("task"),
        question=text("task"),
        choice=text("decision"),
        listed=tuple(map(alternative, as_list(value["alternatives"]))) if "alternatives" in value else None,
        agent=text("member") or text("decisionMaker"),
        timestamp=time("timestamp"),
        valid_from=time("validFrom"),
        valid_until=time("validUntil"),
        rationale=text("rationale"),
        outcome=text("outcome"),
        confidence=confidence if type(confidence) in (int, float) else text("confidence"),
        tags=tuple(map(as_text, as_list(value.get("tags")))),
        file=file.name,
        line=item.line,
        raw=item.text,
    )


def _edges(file: SourceFile, item: Item) -> Iterator[Edge]:
    listed = _OTHER.respell(item.value).get("edges")
    for number, source, target, edge in listed_edges(file, item.line, listed, _EDGE):
        linked = file.moment(item.line, stated("agenthood_edge_time", number=number), edge.get("timestamp"))
        yield Edge(source, target, scalar_text(edge.get("relationshipType")) or "", timestamp=linked)


FORMAT = Format(
    _NAME,
    ".agenthood folders",
    _claim,
    _read,
    name_matters=True,
    links=frozenset(["checksum", "previousChecksum", "sequenceId"]),
)
