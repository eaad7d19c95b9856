"""LangSmith runs: flat, nested under `child_runs`, or as posts and patches, in lines or in a batch."""

from collections.abc import Iterable, Iterator
from typing import Any

from explorer.inputs import Keys, Reading
from explorer.inputs.values import as_list, first, mapping, objects, text, word
from explorer.statements import stated
from explorer.traces.messages import looks_like_a_call, offered_tools
from explorer.traces.spans.pools import gathered, pooled_traces
from explorer.traces.spans.span import Span
from explorer.traces.steps import Step, StepKind, Trace
from explorer.traces.trace_file import TraceFile
from .trace_format import TraceFormat

_KINDS: dict[str | None, StepKind] = {"llm": "model", "tool": "tool", "retriever": "step"}
_RUN_TYPES = ("chain", "llm", "tool", "retriever", "embedding", "prompt", "parser")
_UUID_LENGTH = 36
_RUN = Keys(
    "id run_id trace_id parent_run_id dotted_order name run_type operation start_time end_time status error "
    "inputs outputs child_runs parent_run_ids metadata",
    extra=Keys("metadata invocation_params tool_call_id"),
)
_LISTS = ("runs", "post", "patch")
KEYS = Keys([*_RUN.names, *_LISTS])


def fits(value: dict[str, Any]) -> bool:
    listed = (_RUN.respell(run) for key in _LISTS for run in objects(value.get(key))[:20])
    patches = (_RUN.respell(run) | {"operation": "patch"} for run in objects(value.get("patch"))[:20])
    return _is_run(value) or any(map(_is_run, listed)) or any(map(_is_patch, patches))


def _is_run(value: dict[str, Any]) -> bool:
    return "dotted_order" in value or ("run_type" in value and "name" in value) or _is_patch(value)


def _is_patch(value: dict[str, Any]) -> bool:
    return value.get("operation") == "patch" and "id" in value and "end_time" in value


def _traces(sources: Iterator[TraceFile], reading: Reading) -> Iterable[Trace]:
    """A log may be rotated between a run's `post` and its `patch`, and between a run and its parent."""
    runs = {source: _runs(source) for source in sources}
    posted = {run_id: run for each in runs.values() for run_id, (_, run) in each.items() if "run_type" in run}
    for source, own in runs.items():
        for run_id, (_, patch) in [*own.items()]:
            if "run_type" not in patch and run_id in posted:
                _merge(posted[run_id], patch)
                del own[run_id]
                source.is_used = True
    traces = _trace_ids({run_id: run for each in runs.values() for run_id, (_, run) in each.items()})

    def spans(source: TraceFile) -> Iterator[Span]:
        for run_id, (line, run) in runs.pop(source).items():
            yield _span(source, line, word(run.get("trace_id")) or traces[run_id], run_id, run)

    return pooled_traces({source: gathered(spans(source)) for source in list(runs)}, reading)


def _merge(run: dict[str, Any], later: dict[str, Any]) -> None:
    for key, value in later.items():
        if value is not None and key not in ("child_runs", "operation"):
            run[key] = mapping(run.get(key)) | value if type(value) is dict else value


def _runs(source: TraceFile) -> dict[str, tuple[int, dict[str, Any]]]:
    runs: dict[str, tuple[int, dict[str, Any]]] = {}
    for item in source.items(fits, "run_type", "name"):
        top = [item.value]
        if not _is_run(item.value):
            top = [run for key in _LISTS for run in source.objects(item.line, key, item.value.get(key))]
        pending: list[tuple[dict[str, Any], str | None]] = [(run, None) for run in reversed(top)]
        while pending:
            written, parent = pending.pop()
            run = _RUN.respell(written)
            # A run's place in its trace ends with its id, which a patch may not repeat.
            order = word(run.get("dotted_order")) or ""
            run_id = word(first(run, "id", "run_id") or order[-_UUID_LENGTH:])
            children = source.objects(item.line, "child_runs", run.get("child_runs"))
            pending += [(child, run_id) for child in reversed(children)]
            if run_id is None:
                source.drop(item.line, "a_trace_run", "id")
                continue
            # The newer schema lists every ancestor, from the root down.
            parent = parent or word([None, *as_list(run.get("parent_run_ids"))][-1])
            _merge(runs.setdefault(run_id, (item.line, {"parent_run_id": parent}))[1], run)
    return runs


def _trace_ids(runs: dict[str, dict[str, Any]]) -> dict[str, str]:
    """Each run's trace. Where a run does not name it, it is the id of the run at the top."""
    traces: dict[str, str] = {}
    for start in runs:
        climbed: dict[str, None] = {}
        at, trace = start, None
        while trace is None:
            run = runs.get(at, {})
            root = (word(run.get("dotted_order")) or "").partition(".")[0][-_UUID_LENGTH:]
            parent = None if at in climbed else word(run.get("parent_run_id"))
            climbed[at] = None
            trace = traces.get(at) or word(run.get("trace_id")) or root or (None if parent else at)
            at = parent or at
        traces.update(dict.fromkeys(climbed, trace))
    return traces


def _span(source: TraceFile, line: int, trace: str, run_id: str, run: dict[str, Any]) -> Span:
    extra = mapping(run.get("extra"))
    metadata = mapping(extra.get("metadata") or run.get("metadata"))
    settings = mapping(extra.get("invocation_params"))
    run_type = source.one_of(line, "run_type", run.get("run_type"), _RUN_TYPES)
    if run_type is None:
        source.remark(line, "run_without_type")
    step = Step(
        id=run_id,
        name=word(run.get("name")) or run_id,
        kind=_KINDS.get(run_type, "plumbing"),
        parent=word(run.get("parent_run_id")),
        start=source.time(line, "start_time", run.get("start_time")),
        end=source.time(line, "end_time", run.get("end_time")),
        failed=bool(run.get("error")) or (word(run.get("status")) or "").lower() == "error",
        error=text(run.get("error")) or None,
        agent=word(metadata.get("lc_agent_name")),
        file=source.name,
        line=line,
        raw=text(run),
    )
    span = Span(trace, step, call_id=word(extra.get("tool_call_id")))
    span.input, span.output = _bare(run.get("inputs"), "input"), _bare(run.get("outputs"), "output")
    if run_type and run_type not in _RUN_TYPES and looks_like_a_call(run_type):
        span.strange = [run_type]
    if run_type == "chain":
        span.graph_node = word(metadata.get("langgraph_node"))
    if step.kind == "model":
        step.model = word(metadata.get("ls_model_name") or first(settings, "model", "model_name"))
        step.temperature = word(metadata.get("ls_temperature"))
        step.note_sampling(settings)
        span.tools = settings.get("tools") or mapping(span.input).get("tools")
        step.offered = offered_tools(span.tools)
        span.settings, span.usage = {"model": step.model} | settings, run
        span.switch = stated("switch_langsmith")
    return span


def _bare(value: Any, key: str) -> Any:
    """LangSmith wraps anything that is not an object in one."""
    return value[key] if type(value) is dict and value.keys() == {key} else value


def _reopen(source: TraceFile, value: dict[str, Any]) -> Span | None:
    return _span(source, 0, "", "", value) if "run_type" in value else None


FORMAT = TraceFormat("langsmith", "LangSmith", KEYS, fits, _traces, reopen=_reopen, runs="together")
