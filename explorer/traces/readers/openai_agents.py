"""The trace and span objects that the OpenAI Agents SDK exports."""

from collections.abc import Iterator
from typing import Any

from explorer.inputs import BadItem, InputFile, Item, Keys
from explorer.inputs.values import first, mapping, objects, parsed, text, word, words
from explorer.limits import MB
from explorer.statements import stated
from explorer.traces.messages import looks_like_a_call, offered_tools
from explorer.traces.spans.span import Span
from explorer.traces.steps import Step, StepKind
from explorer.traces.trace_file import TraceFile, raw_of, with_lines
from .trace_format import TraceFormat, pooled

_KINDS: dict[str | None, StepKind] = {
    "agent": "agent",
    "function": "tool",
    "handoff": "handoff",
    "generation": "model",
    "response": "model",
    "guardrail": "step",
}
_SWITCH = stated("switch_openai_agents")
_INNER = {
    "span_data": Keys("type name from_agent to_agent tools handoffs model model_config usage input output"),
    "error": Keys("message", data=Keys("error")),
}
_NAMES = "object id trace_id parent_id started_at ended_at"
KEYS = Keys(_NAMES, data=Keys(_NAMES, **_INNER), **_INNER)


def fits(value: dict[str, Any]) -> bool:
    return any(each.get("object") in ("trace", "trace.span") for each in (value, *objects(value.get("data"))))


def _is_printed(file: InputFile) -> bool:
    return not file.foreign and "[Exporter] Export span: {" in file.text[:MB]


def _items(source: TraceFile) -> Iterator[Item | BadItem]:
    """The console exporter prints JSON in JavaScript and a dict in Python, among other output."""
    if not _is_printed(source.input) or any(map(fits, source.input.objects)):
        yield from source.input.items()
        return
    for number, line in enumerate(source.input.text.split("\n"), 1):
        _, found, printed = line.partition("[Exporter] Export span: ")
        if found:
            value = parsed(printed.strip())
            if type(value) is dict:
                yield Item(number, value, text(value) or "")
            else:
                yield BadItem(number, stated("span_cut_off"))
        elif line.strip() and "[Exporter] Export trace" not in line:
            source.remark(number, "other_output_passed_over", harmless=True)


def spans(source: TraceFile) -> Iterator[Span]:
    announced: dict[str | None, int] = {}
    seen = set()
    for item in source.items(fits, "object", "span_data", found=_items(source)):
        wrapped = item.value.get("object") not in ("trace", "trace.span")
        found = source.objects(item.line, "data", item.value["data"]) if wrapped else [item.value]
        for line, value in with_lines(item, found, "object"):
            trace, span_id = word(value.get("trace_id")), word(value.get("id"))
            if value.get("object") == "trace":
                announced[span_id] = line
            elif trace and span_id:
                seen.add(trace)
                yield _span(source, line, trace, span_id, value, raw_of(item, value))
            else:
                source.drop(line, "a_span", "id", "trace_id")
    for trace, line in announced.items():
        if trace not in seen:
            source.remark(line, "trace_without_spans", harmless=True)


def _span(
    source: TraceFile, line: int, trace: str, span_id: str, value: dict[str, Any], raw: str | None
) -> Span:
    data, error = mapping(value.get("span_data")), value.get("error")
    if not data:
        source.remark(line, "step_of_unknown_work", key="span_data")
    settings = mapping(data.get("model_config"))
    details = (mapping(error).get("message"), mapping(mapping(error).get("data")).get("error"))
    step = Step(
        id=span_id,
        name=word(first(data, "name", "to_agent", "type")) or span_id,
        kind=_KINDS.get(word(data.get("type")), "plumbing"),
        parent=word(value.get("parent_id")),
        start=source.time(line, "started_at", value.get("started_at")),
        end=source.time(line, "ended_at", value.get("ended_at")),
        failed=bool(error),
        error=": ".join(filter(None, map(text, details))) or text(error) if error else None,
        agent=word(data.get("from_agent")),
        offered=offered_tools(data.get("tools")),
        model=word(data.get("model")),
        file=source.name,
        line=line,
        raw=raw,
    )
    step.note_sampling(settings)
    if step.kind == "handoff" and not data.get("to_agent"):
        step.kind = "step"
    # A processor of one's own can add what `export()` leaves out of a Responses call.
    span = Span(
        trace,
        step,
        input=first(data, "input", "_input"),
        output=first(data, "output", "response", "_response"),
    )
    response, kind = mapping(span.output), word(data.get("type")) or ""
    if kind == "response" and span.input is None:
        source.remark(line, "prompt_not_exported", harmless=True, advice=_SWITCH)
    elif kind not in (*_KINDS, "mcp_tools") and looks_like_a_call(kind):
        span.strange = [kind]
    if kind == "response":
        step.model = step.model or word(response.get("model"))
        step.offered = offered_tools(response.get("tools"))
    span.handoffs, span.usage = words(data.get("handoffs")), mapping(data.get("usage"))
    if step.kind == "model":
        span.settings, span.switch = settings | {"model": step.model}, _SWITCH
    return span


def _reopen(source: TraceFile, value: dict[str, Any]) -> Span | None:
    return _span(source, 0, "", "", KEYS.respell(value), None) if "span_data" in KEYS.respell(value) else None


FORMAT = TraceFormat(
    "openai-agents",
    "OpenAI Agents SDK",
    KEYS,
    fits,
    pooled(spans),
    runs="by trace",
    printed=_is_printed,
    reopen=_reopen,
)
