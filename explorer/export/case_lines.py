"""A whole case as JSON Lines, which opens again with the same nodes and edges."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import msgspec

from explorer.formats import exported_case as lines
from explorer.formats.text import printable
from explorer.model import Case, Graph


def case_as_jsonl(case: Case) -> bytes:
    digest, written = hashlib.sha256(), []
    for line in _lines(case):
        text = printable(json.dumps(msgspec.to_builtins(line), ensure_ascii=False))
        digest.update(lines.hashed_form(json.loads(text)))
        written.append(text)
    written.append(json.dumps(msgspec.to_builtins(lines.EndLine(sha256=digest.hexdigest()))))
    return "\n".join([*written, ""]).encode()


def _lines(case: Case) -> Iterator[lines.Line]:
    yield lines.HeaderLine(
        format="decision-explorer.case",
        schema_version=lines.EXPORT_VERSION,
        made_from=[lines.Source(file.name, file.sha256) for file in case.files],
    )
    for graph in case.graphs.values():
        yield lines.GraphLine(**_fields(lines.GraphLine, graph))
        yield from _contents(graph)
    for snapshot in case.snapshots:
        yield lines.SnapshotLine(
            file=snapshot.file,
            taken_at=snapshot.taken_at,
            readable=snapshot.graph is not None,
            dated_by_reviewer=snapshot.dated_by_reviewer,
        )
        yield from _contents(snapshot.graph) if snapshot.graph else ()
    yield from (lines.EntryLine(entry=entry) for entry in case.chain)
    yield from (lines.TombstoneLine(tombstone=stone) for stone in case.tombstones)
    yield from (lines.FindingLine(finding=finding) for finding in case.findings)
    yield from (lines.ProblemLine(**_fields(lines.ProblemLine, problem)) for problem in case.problems)


def _contents(graph: Graph) -> Iterator[lines.Line]:
    yield from (lines.NodeLine(**_fields(lines.NodeLine, node)) for node in graph.nodes.values())
    yield from (lines.EdgeLine(**_fields(lines.EdgeLine, edge)) for edge in graph.edges)
    yield from (lines.EventLine(event=event) for event in (graph.log.events if graph.log else ()))
    if graph.trace:
        yield from (lines.StepLine(step=step) for step in graph.trace.steps.values())
        yield lines.TraceLine(**_fields(lines.TraceLine, graph.trace))


def _fields(line: type[msgspec.Struct], source: object) -> dict[str, Any]:
    return {name: getattr(source, name) for name in line.__struct_fields__}
