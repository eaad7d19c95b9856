"""How an export stores a trace. Released exports fix these types, whatever becomes of the working ones."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from explorer.inputs.values import mapping, parsed
from explorer.model import Graph
from explorer.model.lines import GraphLine, GraphLines, Line, converted
from .graph import TraceGraph, TraceNode
from .steps import Declaration, Step, StepLink, Trace, missing_in


class StoredStep(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    kind: Literal["agent", "tool", "model", "handoff", "router", "step", "transport", "plumbing"] = "plumbing"
    parent: str | None = None
    start: int | None = None
    end: int | None = None
    status: str | None = None
    failed: bool = False
    failed_by_result: bool = False
    error: str | None = None
    agent: str | None = None
    delegated: bool = False
    request: str | None = None
    turn: str | None = None
    requested_only: bool = False
    offered: tuple[str, ...] | None = None
    input: str | None = None
    output: str | None = None
    duration_ms: float | None = None
    model: str | None = None
    temperature: str | None = None
    seed: str | None = None
    file: str = ""
    line: int | None = None
    raw: str | None = None
    asked: str | None = None
    call_id: str | None = None
    logs: str | None = None
    message: dict[str, Any] | None = None
    approval: str | None = None
    mode: str | None = None


class StoredLink(Struct, frozen=True):
    source: str
    target: str
    type: str
    alternatives: tuple[str, ...] | None = None
    tries: int | None = None
    outcome: str | None = None


class StoredDeclaration(Struct, frozen=True, kw_only=True):
    step: str | None
    choice: str
    alternatives: tuple[str, ...] | None = None
    rationale: str | None = None
    confidence: float | str | None = None
    outcome: str | None = None
    time: int | None = None
    file: str = ""
    line: int | None = None
    raw: str | None = None


class TraceLine(Line, frozen=True, kw_only=True, tag="trace"):
    """What the agent did, for a graph whose decisions were found in a trace. Its steps come before it."""

    id: str
    files: Annotated[tuple[str, ...], Meta(min_length=1)]
    links: tuple[StoredLink, ...] = ()
    declarations: tuple[StoredDeclaration, ...] = ()
    agent: str | None = None
    request: str | None = None
    task: str | None = None
    task_text: str | None = None
    trial: str | None = None
    expected: list[dict[str, Any]] | None = None
    labels: dict[str, Any] | None = None
    reward: int | float | None = None
    ordered_by_links: bool = False
    records_retries: bool = False
    preamble: str | None = None


class StepLine(Line, frozen=True, kw_only=True, tag="step"):
    step: StoredStep


def write(graph: Graph) -> Iterator[Line]:
    if isinstance(graph, TraceGraph):
        trace = graph.trace
        yield from (StepLine(step=converted(step, StoredStep)) for step in trace.steps.values())
        links = tuple(converted(link, StoredLink) for link in trace.links)
        stated = tuple(converted(each, StoredDeclaration) for each in trace.declarations)
        yield converted(trace, TraceLine, links=links, declarations=stated)


def restore(head: GraphLine, lines: GraphLines) -> Graph | None:
    if (stored := next((line for line in lines.own if isinstance(line, TraceLine)), None)) is None:
        return None
    steps = (line.step for line in lines.own if isinstance(line, StepLine))
    parts: dict[str, Any] = {
        "steps": {step.id: converted(step, Step, file=lines.inside(step.file)) for step in steps},
        "files": tuple(map(lines.inside, stored.files)),
        "missing": missing_in(mapping(parsed(stored.preamble))),
        "links": tuple(converted(link, StepLink) for link in stored.links),
        "declarations": tuple(
            converted(d, Declaration, file=lines.inside(d.file)) for d in stored.declarations
        ),
    }
    trace = Trace(**asdict(stored) | parts)
    named = {node.step for node in lines.nodes.values()}
    named.update(end for link in trace.links for end in (link.source, link.target))
    if not named <= {None, *trace.steps}:
        return None
    contents = lines.contents(
        TraceNode, lambda line: {"offered": line.alternatives and tuple(a.option for a in line.alternatives)}
    )
    return TraceGraph(head.recorded_id, contents, lines.inside(head.recording), trace)
