"""AgentFlow graphs, as its serialiser or its Python wrapper writes them."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from explorer.inputs import Item, Keys
from explorer.inputs.values import first, mapping, text, word
from explorer.statements import stated
from explorer.traces.spans.tree import in_order, unique
from explorer.traces.steps import BRANCHED, RETRIED, Declaration, Step, StepLink, Trace
from explorer.traces.trace_file import MILLISECONDS, TraceFile, with_lines
from .graph_parts import EDGE_KEYS, EVENT_KEYS, NODE_KEYS, content_id, links_of, step_of
from .trace_format import TraceFormat, whole

KEYS = Keys("agentId rootNodeId rootId spanId nodes", edges=EDGE_KEYS, events=EVENT_KEYS)


def fits(value: dict[str, Any]) -> bool:
    nodes = value.get("nodes")
    if nodes == [] and first(value, "rootNodeId", "rootId") is None:
        return False
    if first(value, "agentId", "rootNodeId", "rootId") is None or type(nodes) not in (dict, list):
        return False
    # An ExecutionGraph names its agent too, but has no parents.
    return type(nodes) is dict or all(
        type(node) is list or "parentId" in NODE_KEYS.of(node) for node in value["nodes"][:1]
    )


def traces(source: TraceFile) -> Iterator[Trace]:
    for item in source.items(fits, "nodes", "agentId"):
        value = item.value
        agent = word(value.get("agentId"))
        if not value["nodes"]:
            source.problem(item.line, stated("agentflow_without_nodes"))
        ordered = in_order(unique(_steps(source, item), source.reading), source.reading)
        steps = {step.id: step for step in ordered}
        _name_agents(steps, agent)
        yield Trace(
            # Every graph's `id` is node_001 unless its author chose another.
            id=word(value.get("spanId")) or content_id(value),
            steps=steps,
            files=(source.name,),
            links=tuple(_links(source, item, steps)),
            declarations=tuple(_declarations(source, item, steps)),
            agent=agent,
            records_retries=True,
        )


def _steps(source: TraceFile, item: Item) -> Iterator[Step]:
    nodes = item.value["nodes"]
    entries = list(map(list, nodes.items())) if type(nodes) is dict else nodes
    for line, entry in with_lines(item, entries, "parentId"):
        key, written = entry if type(entry) is list and len(entry) == 2 else (None, entry)
        node = NODE_KEYS.of(written)
        node_id = word(key) or word(node.get("id"))
        if node_id is None or type(written) is not dict:
            source.problem(line, stated("agentflow_node_malformed"))
            continue
        step = step_of(source, line, node_id, written)
        step.parent = word(node.get("parentId"))
        step.start = source.time(line, "startTime", node.get("startTime"), MILLISECONDS)
        step.end = source.time(line, "endTime", node.get("endTime"), MILLISECONDS)
        step.set_duration()
        yield step


def _name_agents(steps: dict[str, Step], agent: str | None) -> None:
    inside: dict[str | None, str | None] = {}
    for step in steps.values():
        around = inside.get(step.parent)
        step.agent = step.agent or around or agent
        if step.kind == "agent" and not step.delegated and around is None:
            inside[step.id] = step.agent = agent or step.name
        elif step.kind == "agent":
            step.delegated, inside[step.id] = True, step.name
        else:
            inside[step.id] = around


def _links(source: TraceFile, item: Item, steps: dict[str, Step]) -> Iterator[StepLink]:
    """Edges point whichever way their author chose. A branch or a retry belongs to the later step."""
    position = {step: index for index, step in enumerate(steps)}
    for link in links_of(source, item.line, item.value.get("edges"), steps):
        if link.type in (BRANCHED, RETRIED) and position[link.source] > position[link.target]:
            yield replace(link, source=link.target, target=link.source)
        elif link.type != "spawned":
            yield link


def _declarations(source: TraceFile, item: Item, steps: dict[str, Step]) -> Iterator[Declaration]:
    for event in source.objects(item.line, "events", item.value.get("events")):
        if event.get("eventType") == "decision":
            step = word(event.get("nodeId"))
            time = source.time(item.line, "timestamp", event.get("timestamp"), MILLISECONDS)
            data = mapping(event.get("data"))
            yield from source.declaration(item.line, data, step if step in steps else None, time, text(event))


FORMAT = TraceFormat("agentflow", "AgentFlow", KEYS, fits, whole(traces))
