"""A whole case as JSON Lines, which opens again with the same nodes and edges."""

import hashlib
import json
from collections.abc import Iterator

import msgspec

from explorer.formats.case_lines import (
    EXPORT_VERSION,
    EndLine,
    EntryLine,
    FindingLine,
    HeaderLine,
    Original,
    ProblemLine,
    SnapshotLine,
    StoredEntry,
    StoredFinding,
    StoredTombstone,
    TombstoneLine,
    hashed_form,
)
from explorer.formats.kinds import KINDS
from explorer.inputs.text import printable
from explorer.model import Case, Graph
from explorer.model.lines import EdgeLine, GraphLine, Line, NodeLine, carry


def case_as_jsonl(case: Case) -> bytes:
    digest, written = hashlib.sha256(), []
    for line in _lines(case):
        text = printable(json.dumps(msgspec.to_builtins(line), ensure_ascii=False))
        digest.update(hashed_form(json.loads(text)))
        written.append(text)
    written.append(json.dumps(msgspec.to_builtins(EndLine(sha256=digest.hexdigest()))))
    return "\n".join([*written, ""]).encode()


def _lines(case: Case) -> Iterator[Line]:
    originals = [carry(file, Original) for file in case.files]
    yield HeaderLine(format="decision-explorer.case", schema_version=EXPORT_VERSION, made_from=originals)
    for graph in case.graphs.values():
        yield carry(graph, GraphLine)
        yield from _contents(graph)
    for snapshot in case.snapshots:
        yield carry(snapshot, SnapshotLine, readable=snapshot.graph is not None)
        yield from _contents(snapshot.graph) if snapshot.graph else ()
    yield from (EntryLine(entry=carry(entry, StoredEntry)) for entry in case.chain)
    yield from (TombstoneLine(tombstone=carry(stone, StoredTombstone)) for stone in case.tombstones)
    yield from (FindingLine(finding=carry(finding, StoredFinding)) for finding in case.findings)
    yield from (carry(problem, ProblemLine) for problem in case.problems)


def _contents(graph: Graph) -> Iterator[Line]:
    yield from (carry(node, NodeLine, origin=node.basis) for node in graph.nodes.values())
    yield from (carry(edge, EdgeLine) for edge in graph.edges)
    yield from (line for kind in KINDS for line in kind.write(graph))
