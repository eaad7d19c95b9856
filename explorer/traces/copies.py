"""A run that is in several files counts once.

- A run is a copy if its files have the same bytes as another's, whatever they are called.
- It is an earlier state of another if that has its id and its start, and begins with all its steps.

Equal runs within one file are not copies: a task may well be done twice in the same way.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence

from .steps import Step, Trace
from .trace_file import TraceFile


def counted_once(traces: Sequence[Trace], sources: Mapping[str, TraceFile]) -> list[Trace]:
    """Each copy is left out, with a remark that names where the run is counted."""
    if len(sources) < 2:
        return list(traces)
    originals = dict(_with_equal_files(traces, sources))
    originals.update(_earlier_states([trace for trace in traces if trace not in originals]))
    for copy, original in originals.items():
        other = originals.get(original, original).files[0]
        sources[copy.files[0]].remark(None, "run_copied", harmless=True, other=other)
        for name in copy.files:
            sources[name].is_used = True
    return [trace for trace in traces if trace not in originals]


def ties_of(trace: Trace, source: TraceFile) -> Iterator[str]:
    """What its file shares with that of any copy."""
    yield source.input.sha256
    if start := _start_of(trace):
        yield f"{trace.id} {start}"


def _start_of(trace: Trace) -> int | None:
    return next((step.start for step in trace.steps.values() if step.start), None)


def _with_equal_files(
    traces: Sequence[Trace], sources: Mapping[str, TraceFile]
) -> Iterator[tuple[Trace, Trace]]:
    sizes = Counter(source.input.size for source in sources.values())
    positions = Counter[str]()
    first: dict[Hashable, Trace] = {}
    for trace in traces:
        source = sources[trace.files[0]]
        positions[source.name] += 1
        if sizes[source.input.size] > 1:
            name = None if source.path.name.startswith(trace.id) else trace.id
            held = tuple(sources[file].input.sha256 for file in trace.files)
            original = first.setdefault((name, positions[source.name], trace.reward, held), trace)
            if original is not trace:
                yield trace, original


def _earlier_states(traces: Sequence[Trace]) -> Iterator[tuple[Trace, Trace]]:
    fullest: dict[Hashable, Trace] = {}
    for trace in sorted(traces, key=lambda trace: (-len(trace.steps), trace.reward is None)):
        start = _start_of(trace)
        longer = fullest.setdefault((trace.id, start), trace)
        if start and longer.files[0] != trace.files[0] and _is_start_of(trace, longer):
            yield trace, longer


def _written(step: Step) -> tuple[str | None, ...]:
    return (step.raw,) if step.raw else (step.name, step.input, step.output, step.error)


def _is_start_of(trace: Trace, longer: Trace) -> bool:
    pairs = zip(trace.steps.values(), longer.steps.values(), strict=False)
    has_no_more = trace.reward in (None, longer.reward) and set(trace.links) <= set(longer.links)
    return has_no_more and all(_written(one) == _written(other) for one, other in pairs)
