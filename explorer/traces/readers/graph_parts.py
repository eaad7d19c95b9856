"""The nodes and edges of the two formats that record a graph: ExecutionGraph and AgentFlow."""

import hashlib
from collections.abc import Container
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import first, mapping, text, word, words
from explorer.statements import stated
from explorer.traces.steps import Step, StepKind, StepLink
from explorer.traces.trace_file import TraceFile

_KINDS: dict[str | None, StepKind] = {"tool": "tool", "agent": "agent", "subagent": "agent"}
_TYPES = ("agent", "subagent", "tool", "wait", "decision", "custom")
_EDGE_TYPES = ("sequence", "branched", "retried", "spawned", "waited_on", "called")
_FAILED = ("failed", "error", "hung", "timeout")
NODE_KEYS = Keys(
    "id type name status error parentId startTime endTime",
    state=Keys("error"),
    metadata=Keys(
        "error parent_agent arguments args input output result duration_ms model temperature seed",
        semantic=Keys("inputSummary outputSummary modelId"),
    ),
)
EDGE_KEYS = Keys("from to type", metadata=Keys("retry_count alternatives final_outcome"))
EVENT_KEYS = Keys(
    "type eventType nodeId timestamp", data=Keys("choice alternatives rationale confidence outcome")
)


def content_id(value: dict[str, Any]) -> str:
    return f"run-{hashlib.sha256((text(value) or '').encode()).hexdigest()[:10]}"


def step_of(source: TraceFile, line: int, node_id: str, written: dict[str, Any]) -> Step:
    node = NODE_KEYS.respell(written)
    metadata = mapping(node.get("metadata"))
    semantic = mapping(metadata.get("semantic"))
    node_type = source.one_of(line, "type", node.get("type"), _TYPES)
    status = source.one_of(line, "status", node.get("status"), ("completed", "running", *_FAILED))
    if node_type is None or word(node.get("name")) is None:
        source.remark(line, "step_of_unknown_work", key="name" if node_type else "type")
    return Step(
        id=node_id,
        name=word(node.get("name")) or node_id,
        kind=_KINDS.get(node_type, "step"),
        delegated=node_type == "subagent",
        status=status,
        failed=status in _FAILED,
        error=text(metadata.get("error") or mapping(node.get("state")).get("error") or node.get("error")),
        agent=word(metadata.get("parent_agent")),
        input=text(first(metadata, "arguments", "args", "input") or semantic.get("inputSummary")),
        output=text(first(metadata, "output", "result") or semantic.get("outputSummary")),
        duration_ms=source.number(line, "duration_ms", metadata.get("duration_ms")),
        model=word(metadata.get("model") or semantic.get("modelId")),
        temperature=word(metadata.get("temperature")),
        seed=word(metadata.get("seed")),
        file=source.name,
        line=line,
        raw=text(written),
    )


def links_of(source: TraceFile, line: int, edges: Any, steps: Container[str]) -> list[StepLink]:
    links = []
    for position, edge in enumerate(source.objects(line, "edges", edges), 1):
        start, end = word(edge.get("from")), word(edge.get("to"))
        if start is None or end is None or start not in steps or end not in steps:
            source.problem(line, stated("trace_edge_without_ends", position=position))
            continue
        metadata = mapping(edge.get("metadata"))
        tries = source.number(line, "retry_count", metadata.get("retry_count"))
        links.append(
            StepLink(
                start,
                end,
                source.one_of(line, "type", edge.get("type"), _EDGE_TYPES) or "sequence",
                words(metadata.get("alternatives")),
                None if tries is None else int(tries),
                word(metadata.get("final_outcome")),
            )
        )
    return links
