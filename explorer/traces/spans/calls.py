"""Pairs the calls that a model asked for with the spans that ran them, so that each counts once."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from msgspec import Struct

from explorer.traces.arguments import leaves
from explorer.traces.messages import (
    ToolCall,
    ToolResult,
    error_in,
    requested_calls,
    result_text,
    results_in,
    role_of,
)
from explorer.traces.shell import exit_code_of, is_shell
from explorer.traces.steps import CANCELLED, Step
from .span import Span

_PARALLEL = 64
_FOR_A_SIBLING = re.compile(
    r"(?:Error: )?(?:<tool_use_error>)?(?:Cancelled: parallel tool call|Sibling tool call errored)"
)


class Request(Struct, gc=False):
    call: ToolCall
    asker: Span
    answered: bool = False


class Requests:
    """The calls that were asked for so far, in one trace."""

    def __init__(self) -> None:
        self._all: list[Request] = []
        self._by_id: dict[str | None, Request] = {}
        self._by_name: dict[tuple[str | None, str], deque[Request]] = {}

    def add(self, asker: Span, scope: str | None) -> None:
        for call in asker.calls:
            twin = self._by_id.get(call.id)
            if twin and not twin.answered and twin.call == call and _overlap(twin.asker.step, asker.step):
                continue
            request = Request(call, asker)
            self._all.append(request)
            if call.id:
                self._by_id[call.id] = request
            # A tool may run outside the span of the agent that asked for it, at the top of the trace.
            for key in {(scope, call.name), (None, call.name)}:
                waiting = self._by_name.get(key)
                if not waiting or waiting[-1].asker is not asker:
                    waiting = self._by_name[key] = deque()
                waiting.append(request)

    def answer(
        self, call_id: str | None, name: str, scope: str | None, given: object = None
    ) -> Request | None:
        """The open request with this id, or else one for this tool in the agent's latest turn."""
        request = self._by_id.get(call_id)
        waiting = self._by_name.get((scope, name))
        if (request is None or request.answered) and waiting and len(waiting) > 1 and given is not None:
            # Parallel calls of one tool need not start in the order in which they were asked for.
            ran = _values(given)
            nearby = islice(waiting, _PARALLEL)
            request = next(
                (r for r in nearby if not r.answered and set() < _values(r.call.arguments) <= ran), None
            )
        while waiting and waiting[0].answered:
            waiting.popleft()
        while (request is None or request.answered) and waiting:
            request = waiting.popleft()
        if request is None or request.answered:
            return None
        request.answered = True
        return request

    def unanswered(self) -> Iterator[Request]:
        return (request for request in self._all if not request.answered)


def _values(arguments: object) -> set[str]:
    return {str(value) for _, value in leaves(arguments)}


def _overlap(earlier: Step, later: Step) -> bool:
    """Two instrumentations may each record one model call."""
    return earlier.end is not None and later.start is not None and later.start < earlier.end


def record_result(step: Step, result: ToolResult, failed: bool | None = None) -> None:
    """Give a call the result that a later message reports. `failed` is what else its file says of it."""
    step.output, step.status = result_text(result.content), "completed"
    if _FOR_A_SIBLING.match(step.output or ""):
        step.status = CANCELLED
    elif result.flagged or failed:
        step.failed, step.status, step.error = True, "failed", step.output
    elif failed is None:
        judge_result(step)


def record_results(
    messages: Iterable[dict[str, Any]], awaited: dict[str | None, Step], latest: list[Step]
) -> None:
    """Of a prompt. Those without a call id answer `latest`, if that is the turn that they follow."""
    named: list[ToolResult] = []
    trailing: list[ToolResult] = []
    asked: list[str] = []
    for message in messages:
        if role_of(message) != "tool" and (calls := requested_calls(message)):
            names = [call.name for call in calls]
            asked = names if trailing else asked + names
            trailing = []
        for result in results_in(message):
            named.append(result)
            trailing.append(result)
    for result in reversed(named):
        if result.call_id and result.call_id in awaited:
            record_result(awaited.pop(result.call_id), result)
    if not asked or asked[-len(latest) :] == [step.name for step in latest]:
        for result in (result for result in trailing if not result.call_id):
            if step := next((s for s in latest if s.status is None and result.name in (None, s.name)), None):
                record_result(step, result)
    latest[:] = [step for step in latest if step.status is None]


def judge_result(step: Step) -> None:
    """A tool that returns an error has failed, whatever its status says."""
    if _FOR_A_SIBLING.match(step.output or step.error or ""):
        step.failed, step.status, step.error = False, CANCELLED, None
    elif step.output and not (step.failed or judge_exit_code(step)) and (error := error_in(step.output)):
        step.failed, step.failed_by_result, step.status, step.error = True, True, "failed", error


def judge_exit_code(step: Step) -> bool:
    """Gives whether it is a command whose result states one."""
    code = exit_code_of(step.output) if step.output and is_shell(step.name) else None
    if code and not step.failed:
        step.failed, step.status, step.error = True, "failed", step.output
    return code is not None
