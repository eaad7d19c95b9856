"""What follows from the shape of a trace: which steps failed, which were retries, and what led to each.

- A failed tool, agent or step is a failure. A failed model call or wrapper is one only where the error
  began, and not inside a tool, which answers for its own workings. A transport error never is.
- Where a format has no retry edge, a retry is a call of the same tool by the same agent after that
  tool failed, in a later model turn. Without model turns, it must start after the failure ended. With a
  shell tool, the first program of one of the two commands must be among those of the other.
- A step follows the one before it inside the same tool call or sub-agent, and the first follows that call
  or sub-agent. Steps of one model turn, and steps that overlap in time, follow the same step.

Each function takes one pass, in the trace's order.
"""

from collections import deque
from collections.abc import Container, Hashable, Iterator

from msgspec.structs import replace

from .shell import is_shell, programs_of
from .steps import CANCELLED, RETRIED, Step, StepLink, Trace, agent_key

FOLLOWED, CONTAINS = "followed by", "contains"
START = ""
"""Stands for the root of the trace, as the source of a link."""


def failures(trace: Trace) -> set[str]:
    failed = [step for step in trace.steps.values() if step.failed and step.kind != "transport"]
    in_tool: set[str | None] = set()
    for step in trace.steps.values():
        if step.kind == "tool" or (step.parent in in_tool and step.kind != "agent"):
            in_tool.add(step.id)
    passed_on = {step.parent for step in failed}
    return {
        step.id
        for step in failed
        if step.kind in ("tool", "agent", "step") or not (step.id in passed_on or step.id in in_tool)
    }


def inferred_retries(trace: Trace) -> list[StepLink]:
    """A link from each failed call to the call that tried again, with how the last try ended."""
    failed: dict[Hashable, _Failures] = {}
    tries: dict[str, int] = {}
    retried: set[str] = set()
    links = []
    for step in trace.steps.values():
        if step.kind != "tool" or step.status == CANCELLED or not (failed or step.failed):
            continue
        own, repeated = _likenesses(trace, step)
        found = (failed[key].retried_by(step, retried) for key in repeated if key in failed)
        if earlier := next(filter(None, found), None):
            retried.add(earlier.id)
            tries[step.id] = tries.get(earlier.id, 1) + 1
            links.append(StepLink(earlier.id, step.id, RETRIED, tries=tries[step.id]))
        for key in own if step.failed else ():
            failed.setdefault(key, _Failures()).waiting.append(step)
    ending: dict[str, str | None] = {}
    for link in reversed(links):
        ending[link.source] = ending.setdefault(link.target, trace.steps[link.target].status)
    return [replace(link, outcome=ending[link.target]) for link in links]


def _likenesses(trace: Trace, call: Step) -> tuple[list[Hashable], list[Hashable]]:
    """The keys under which a call waits if it fails, and those of the failures that it may try again."""
    # A transcript's sub-agents may share a name, and each has its own start of ids.
    run = call.id.rpartition("/")[0] if trace.is_transcript else None
    tool = run or (call.agent and agent_key(call.agent)), call.name
    programs = programs_of(call) if is_shell(call.name) else None
    if not programs:
        return [tool], [tool]
    own: list[Hashable] = [(tool, "first", programs[0]), *((tool, "any", name) for name in programs)]
    repeated: list[Hashable] = [(tool, "any", programs[0]), *((tool, "first", name) for name in programs[1:])]
    return own, repeated


class _Failures:
    """Of calls that are alike, and wait for a retry."""

    def __init__(self) -> None:
        self.waiting: deque[Step] = deque()
        self._latest_retry: Step | None = None

    def retried_by(self, step: Step, retried: Container[str]) -> Step | None:
        while self.waiting and (self.waiting[0].id in retried or self._was_given_up(self.waiting[0], step)):
            self.waiting.popleft()
        if not self.waiting or not _is_later(self.waiting[0], step):
            return None
        self._latest_retry = step
        return self.waiting.popleft()

    def _was_given_up(self, failure: Step, step: Step) -> bool:
        """Once the agent has tried again and moved on, the other failures of that turn were."""
        retry = self._latest_retry
        return retry is not None and _is_later(retry, step) and _is_later(failure, retry)


def _is_later(earlier: Step, step: Step) -> bool:
    if earlier.turn is not None and earlier.turn == step.turn:
        return False
    return earlier.end is None or step.start is None or step.start >= earlier.end


def leading_to(trace: Trace, shown: Container[str]) -> Iterator[tuple[str, str, str]]:
    """Source, target and type of the links that join the shown steps to the root, past the other steps."""
    return _by_links(trace, shown) if trace.ordered_by_links else _by_time(trace, shown)


def _by_links(trace: Trace, shown: Container[str]) -> Iterator[tuple[str, str, str]]:
    stands_for: dict[str, str] = {}
    for step in trace.steps:
        links = trace.links_into.get(step, [])
        # In a cycle, a step may come before every step that links to it.
        sources = [(stands_for[link.source], link.type) for link in links if link.source in stands_for]
        sources = sources or [(START, FOLLOWED)]
        stands_for[step] = step if step in shown else sources[0][0]
        if step in shown:
            for source, kind in dict.fromkeys(sources):
                yield source, step, FOLLOWED if kind == "sequence" else kind


def _by_time(trace: Trace, shown: Container[str]) -> Iterator[tuple[str, str, str]]:
    inside: dict[str | None, str] = {}
    latest: dict[str, tuple[Step, str, str]] = {}
    for step in trace.steps.values():
        scope = inside.get(step.parent, START)
        if step.id not in shown:
            inside[step.id] = scope
            continue
        source, kind = scope, CONTAINS if scope else FOLLOWED
        if before := latest.get(scope):
            previous, source, kind = before
            asked_together = previous.turn is not None and previous.turn == step.turn
            if not asked_together and (previous.kind == "handoff" or _is_later(previous, step)):
                source, kind = previous.id, FOLLOWED
        inside[step.id] = (
            step.id if step.kind == "tool" or (step.kind == "agent" and step.delegated) else scope
        )
        # A wrapper that lasts as long as its children must not make them look parallel to it.
        if step.delegated or step.kind not in ("agent", "plumbing"):
            latest[scope] = step, source, kind
        yield source, step.id, kind


def enclosing(trace: Trace, step: Step) -> list[Step]:
    """The steps that the file records around this one, outermost first."""
    steps = []
    while parent := trace.steps.get(step.parent or ""):
        steps.append(step := parent)
    return steps[::-1]
