"""Langfuse: a trace downloaded from the interface or dumped from the SDK, or its observations alone."""

from collections.abc import Iterator
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import first, mapping, number, objects, parsed, text, word
from explorer.statements import stated
from explorer.traces.messages import looks_like_a_call, offered_tools
from explorer.traces.spans.span import Span
from explorer.traces.steps import Step, StepKind
from explorer.traces.trace_file import TraceFile, raw_of, with_lines
from .trace_format import TraceFormat, pooled

_TRACE = Keys("id observations htmlPath projectId")
KEYS = Keys(_TRACE.names, trace=_TRACE, data=_TRACE)
_KEYS = Keys(
    "id traceId parentObservationId name type startTime endTime level statusMessage input output "
    "metadata model modelParameters usage usageDetails depth"
)
_NEAR = 200
_KINDS: dict[str, StepKind] = {
    "generation": "model",
    "agent": "agent",
    "tool": "tool",
    "retriever": "step",
    "guardrail": "step",
    "evaluator": "step",
    "span": "plumbing",
    "event": "plumbing",
    "chain": "plumbing",
    "embedding": "plumbing",
}


def fits(value: dict[str, Any]) -> bool:
    return any(_holds_observations(each) or _is_observation(each) for each in _entries(value)[:20])


def _entries(value: dict[str, Any]) -> list[dict[str, Any]]:
    """The API lists traces and observations under `data`."""
    return ("observations" not in value and objects(value.get("data"))) or [value]


def _holds_observations(value: dict[str, Any]) -> bool:
    listed = _observations(value)
    if listed == []:
        return "trace" in value or not value.keys().isdisjoint(("htmlPath", "html_path", "projectId"))
    return any({"id", "type"} <= _KEYS.respell(each).keys() for each in objects(listed))


def _observations(value: dict[str, Any]) -> Any:
    listed = value.get("observations")
    return listed or mapping(value.get("trace")).get("observations", listed)


def _is_observation(value: dict[str, Any]) -> bool:
    keys = _KEYS.respell(value).keys()
    return {"id", "type", "startTime"} <= keys and (
        "depth" in keys or {"traceId", "parentObservationId"} <= keys
    )


def _from_log_view(value: dict[str, Any], above: list[dict[str, Any]], trace: str) -> dict[str, Any]:
    """The Log View gives a depth in place of a parent, no trace, and the start of the id after the name."""
    depth, start = number(value.get("depth")) or 0, word(value.get("startTime")) or ""
    outer = [each for each in above[-_NEAR:] if each["depth"] == depth - 1]
    holding = [each for each in outer if (word(each.get("endTime")) or start) >= start]
    parent = (holding or outer or [each for each in above if each["depth"] == depth - 1][-1:] or [{}])[-1]
    name = (word(value.get("name")) or "").removesuffix(f" ({(word(value.get('id')) or '')[:8]})")
    above.append(
        value | {"name": name, "depth": depth, "traceId": trace, "parentObservationId": parent.get("id")}
    )
    return above[-1]


def spans(source: TraceFile) -> Iterator[Span]:
    found = list(_spans(source))
    if found and not any(
        span.input is not None or span.output is not None or span.attributes for span in found
    ):
        source.problem(None, stated("langfuse_without_contents"))
    yield from found


def _spans(source: TraceFile) -> Iterator[Span]:
    viewed: list[dict[str, Any]] = []
    for item in source.items(fits, "observations"):
        found = []
        for entry in _entries(item.value):
            if _observations(entry) is None:
                found.append((entry, entry))
                continue
            trace = mapping(entry.get("trace")) or entry
            listed = source.objects(item.line, "observations", _observations(entry))
            found += [(trace, each) for each in listed]
            if not listed:
                source.remark(item.line, "trace_without_spans", harmless=True)
        is_twice = item.value.get("observations") and mapping(item.value.get("trace")).get("observations")
        located = with_lines(item, found, "startTime", "start_time", repeats=2 if is_twice else 1)
        for line, (trace, value) in located:
            named = _KEYS.respell(value)
            if "depth" in named and "traceId" not in named:
                named = _from_log_view(named, viewed, source.path.stem)
            if span := _span(source, line, trace, named, raw_of(item, value)):
                yield span


def _span(
    source: TraceFile, line: int, trace: dict[str, Any], value: dict[str, Any], raw: str | None
) -> Span | None:
    trace_id, span_id = word(value.get("traceId") or trace.get("id")), word(value.get("id"))
    if trace_id is None or span_id is None:
        source.drop(line, "an_observation", "id", "traceId")
        return None
    metadata = mapping(parsed(value.get("metadata")))
    settings = mapping(parsed(value.get("modelParameters")))
    failed = (
        source.one_of(line, "level", value.get("level"), ("debug", "default", "warning", "error")) == "error"
    )
    step = Step(
        id=span_id,
        name=word(value.get("name")) or span_id,
        kind=_KINDS.get(source.one_of(line, "type", value.get("type"), _KINDS) or "", "plumbing"),
        parent=word(value.get("parentObservationId")),
        start=source.time(line, "startTime", value.get("startTime")),
        end=source.time(line, "endTime", value.get("endTime")),
        failed=failed,
        error=text(value.get("statusMessage")) if failed else None,
        model=word(value.get("model")),
        file=source.name,
        line=line,
        raw=raw,
    )
    step.note_sampling(settings)
    span = Span(trace_id, step, mapping(parsed(metadata.get("attributes"))))
    span.input, span.output = value.get("input"), value.get("output")
    span.graph_node = word(metadata.get("langgraph_node"))
    if (kind := (word(value.get("type")) or "").lower()) not in _KINDS and looks_like_a_call(kind):
        span.strange = [kind]
    if step.kind != "agent":
        step.agent = word(metadata.get("lc_agent_name"))
    if step.kind == "model":
        span.input = parsed(span.input)
        # The LangChain integration appends each tool's definition to the prompt, as a message.
        appended = [m["content"] for m in objects(span.input) if "function" in mapping(m.get("content"))]
        span.tools = first(mapping(span.input), "tools") or metadata.get("tools") or appended
        step.offered = offered_tools(span.tools)
        span.settings = settings | {"model": step.model}
        span.usage = mapping(value.get("usageDetails") or value.get("usage"))
        span.switch = stated("switch_langfuse")
    return span


def _reopen(source: TraceFile, value: dict[str, Any]) -> Span | None:
    """An observation may lack any key but its `id`. One with a `run_type` is LangSmith's."""
    is_own = "id" in value and "run_type" not in value
    return _span(source, 0, {"id": "any"}, _KEYS.respell(value), None) if is_own else None


FORMAT = TraceFormat("langfuse", "Langfuse", KEYS, fits, pooled(spans), runs="by trace", reopen=_reopen)
