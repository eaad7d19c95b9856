"""Leaves one span for each call and each run of an agent, however many recorded it.

The others become plumbing, and the one that stays gains what only they knew.
"""

from collections.abc import Hashable, Mapping, Sequence

from explorer.traces.steps import APPROVED, INTERRUPTED, RESUMED, WAITING, agent_key
from .span import Span

_DEFAULT_WORKFLOW = "Agent workflow"
_WORKERS = ("agent", "tool", "model")


def fold_nested(spans: Sequence[Span], by_id: Mapping[str | None, Span]) -> dict[str | None, Span | None]:
    """Gives the nearest agent, tool or model around each span."""
    around: dict[str | None, Span | None] = {}
    working: set[str] = set()
    unnamed_around_agent: dict[str, Span] = {}
    for span in spans:
        step, parent = span.step, by_id.get(span.step.parent)
        outer = around[step.id] = (
            parent if parent is None or parent.step.kind in _WORKERS else around[parent.step.id]
        )
        if outer is None or step.kind not in _WORKERS:
            continue
        if step.kind != "agent":
            working.add(outer.step.id)
        if step.kind != outer.step.kind:
            continue
        if step.kind == "model":
            _merge_model_calls(outer, span)
        elif step.kind == "agent" and (
            outer.step.name == _DEFAULT_WORKFLOW or (outer.unnamed and not span.unnamed)
        ):
            unnamed_around_agent[outer.step.id] = outer
        elif _is_repeat(outer, span):
            _fold(span, outer)
    for wrapper in unnamed_around_agent.values():
        if wrapper.step.id not in working:
            wrapper.step.kind = "plumbing"
    return around


def _is_repeat(outer: Span, inner: Span) -> bool:
    """Whether two libraries each recorded the same tool call or the same run of an agent."""
    name, inner_name = agent_key(outer.step.name), agent_key(inner.step.name)
    if inner.goes_on or "beeai" in (inner.library, outer.library):
        return inner.step.kind == "tool"
    if inner.is_mcp:
        # An agent knows a server's tool under a prefixed name.
        return outer.is_mcp or name.endswith(inner_name)
    return outer.call_id == inner.call_id if outer.call_id and inner.call_id else name == inner_name


def _fold(copy: Span, kept: Span) -> None:
    step = copy.step
    step.kind, kept.call_id = "plumbing", kept.call_id or copy.call_id
    for field in ("input", "output"):
        if getattr(kept, field) is None:
            setattr(kept, field, getattr(copy, field))
    if step.failed and not kept.step.failed:
        kept.step.failed, kept.step.status, kept.step.error = True, step.status, step.error


def _merge_model_calls(outer: Span, inner: Span) -> None:
    """One model call can be several nested spans. The innermost speaks for it, with all that they know."""
    inner.calls, outer.calls = inner.calls or outer.calls, ()
    for field in ("offered", "model", "temperature", "seed"):
        if getattr(inner.step, field) is None:
            setattr(inner.step, field, getattr(outer.step, field))


def fold_siblings(spans: Sequence[Span]) -> None:
    """A call that waited and then ran, and one that two libraries recorded side by side."""
    latest: dict[Hashable, Span] = {}
    for span in spans:
        step = span.step
        if step.kind != "tool":
            continue
        keys = [(step.name, span.call_id), (step.name,)] if span.call_id else [(step.name,)]
        for earlier in filter(None, map(latest.get, keys)):
            if earlier.step.kind != "tool":
                continue
            if earlier.step.status in (WAITING, INTERRUPTED) and _is_same_call(earlier, span):
                earlier.step.kind = "plumbing"
                span.input = earlier.input if span.input is None else span.input
                step.approval = step.approval or (APPROVED if earlier.step.status == WAITING else RESUMED)
                break
            if _is_twin(earlier, span):
                _fold(span, earlier)
                step.failed = False
                break
        if step.kind == "tool":
            latest.update(dict.fromkeys(keys, span))


def _is_same_call(earlier: Span, later: Span) -> bool:
    if earlier.call_id and later.call_id:
        return earlier.call_id == later.call_id
    return earlier.squeezed_input == later.squeezed_input


def _is_twin(earlier: Span, later: Span) -> bool:
    if later.goes_on:
        return earlier.call_id == later.call_id
    if earlier.step.end is None or later.step.start is None or later.step.start >= earlier.step.end:
        return False
    if earlier.library != later.library:
        return _is_same_call(earlier, later)
    # Some models give every call one id, and some ask for the same thing twice at once.
    has_same_id = bool(later.call_id) and earlier.call_id == later.call_id
    return has_same_id and earlier.squeezed_input == later.squeezed_input
