"""SOMA's ExecutionGraph: nodes without times or parents, put in order by edges."""

from collections.abc import Iterator
from typing import Any

from explorer.inputs import Item, Keys
from explorer.inputs.values import first, mapping, objects, text, word
from explorer.model import causes_first
from explorer.traces.spans.tree import unique
from explorer.traces.steps import Declaration, Step, Trace
from explorer.traces.trace_file import TraceFile, with_lines
from .graph_parts import EDGE_KEYS, EVENT_KEYS, content_id, links_of, step_of
from .trace_format import TraceFormat, whole

KEYS = Keys(
    "id agent_id task request", nodes=Keys("id name status"), edges=EDGE_KEYS, trace_events=EVENT_KEYS
)


def fits(value: dict[str, Any]) -> bool:
    if type(value.get("nodes")) is not list or not value.keys() & {"agent_id", "trace_events"}:
        return False
    # A knowledge graph may name its agent too, but its nodes have no status and its edges no `from`.
    return (
        "trace_events" in value
        or (not value["nodes"] and "taken_at" not in value)
        or any("from" in edge for edge in objects(value.get("edges")))
        or any("name" in node and "status" in node for node in objects(value["nodes"]))
    )


def traces(source: TraceFile) -> Iterator[Trace]:
    for item in source.items(fits, "nodes", "agent_id"):
        value = item.value
        agent, request = word(value.get("agent_id")), word(first(value, "task", "request"))
        steps = {step.id: step for step in unique(_steps(source, item), source.reading)}
        for step in steps.values():
            step.agent, step.request = step.agent or agent, request
        links = links_of(source, item.line, value.get("edges"), steps)
        order, _ = causes_first(list(steps), ((link.source, link.target) for link in links))
        steps = {step: steps[step] for step in order}
        yield Trace(
            id=word(value.get("id")) or content_id(value),
            steps=steps,
            files=(source.name,),
            links=tuple(links),
            declarations=tuple(_declarations(source, item.line, value.get("trace_events"), steps)),
            agent=agent,
            request=request,
            ordered_by_links=True,
            records_retries=True,
        )


def _steps(source: TraceFile, item: Item) -> Iterator[Step]:
    nodes = source.objects(item.line, "nodes", item.value["nodes"])
    for line, node in with_lines(item, nodes, "name", "status"):
        if node_id := word(node.get("id")):
            yield step_of(source, line, node_id, node)
        else:
            source.drop(line, "a_trace_node", "id")


def _declarations(source: TraceFile, line: int, events: Any, steps: dict[str, Step]) -> Iterator[Declaration]:
    """An event names no node. It is tied to one only if that alone has the name that it chose."""
    named: dict[str | None, str | None] = {}
    for step in steps.values():
        named[step.name] = None if step.name in named else step.id
    for event in source.objects(line, "trace_events", events):
        if event.get("type") == "decision":
            data = mapping(event.get("data"))
            time = source.time(line, "timestamp", event.get("timestamp"))
            yield from source.declaration(line, data, named.get(word(data.get("choice"))), time, text(event))


FORMAT = TraceFormat("execution-graph", "ExecutionGraph", KEYS, fits, whole(traces))
