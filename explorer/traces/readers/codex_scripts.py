"""The calls inside Codex's scripts. Most of its models call every tool from JavaScript, given to `exec`.

- Each call that a script spells out is a call. One that ran again, as in a loop, is a further call.
- Its outcome is in an event, which does not name its script. Without one, it is in what the script printed.
- A script's error goes to the call that it names. If it names none, the script itself is a call that failed.
"""

from collections import deque
from collections.abc import Container, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from explorer.inputs.values import first, mapping, objects, parsed, text, word
from explorer.traces.messages import Act, ToolCall, ToolResult, result_text
from explorer.traces.steps import RUNNING
from .codex_outcomes import COMMAND, PATCH, SCRIPT_FAILED, Run, denial_in
from .javascript import calls_written_in

POLL = "write_stdin"
"""The tool that waits for a command which is still running."""
_COMMANDS = (COMMAND, "shell_command", "shell")
_Waiting = dict[Hashable, deque["_Call"]]


@dataclass
class _Call:
    written: ToolCall
    run: Run | None = None


def is_script(item: dict[str, Any]) -> bool:
    return item.get("type") == "custom_tool_call" and item.get("name") == "exec"


def _kind(tool: str) -> str:
    """Events respell the names of tools."""
    return COMMAND if tool in _COMMANDS else "mcp" if tool.startswith("mcp__") else tool


def _likeness(tool: str, arguments: Any) -> Hashable:
    """What a written call shares with its event, and with few others."""
    if _kind(tool) == COMMAND:
        command = word(first(mapping(arguments), "cmd", "command")) or ""
        return PATCH if command.startswith(PATCH) else (COMMAND, command)
    return PATCH if tool == PATCH else (tool, text(arguments))


def _next_in(waiting: _Waiting, key: Hashable) -> _Call | None:
    calls = waiting.get(key)
    while calls and calls[0].run:
        calls.popleft()
    return calls[0] if calls else None


class Script:
    def __init__(self, item: dict[str, Any], output: dict[str, Any] | None) -> None:
        self._id = word(item.get("call_id"))
        self._source = text(item.get("input")) or ""
        self._content = output.get("output") if output else None
        self._printed = result_text(self._content) or ""
        self._calls = [_Call(call) for call in calls_written_in(self._source)]
        self._waiting: _Waiting = {}
        for call in self._calls:
            written = call.written
            keys = [] if written.is_computed else [_likeness(written.name, written.arguments)]
            if written.is_computed or _kind(written.name) == "mcp":
                keys.append(_kind(written.name))
            for key in keys:
                self._waiting.setdefault(key, deque()).append(call)

    def take(self, runs: Iterable[Run], unfinished: _Waiting) -> None:
        """`runs` ended before the next script. Some may be of `unfinished`, which earlier scripts began."""
        others = []
        for run in runs:
            exact = _likeness(run.tool, run.arguments)
            if call := _next_in(self._waiting, exact) or _next_in(unfinished, exact):
                call.run = run
            else:
                others.append(run)
        for run in others:
            kind = _kind(run.tool)
            is_own = kind in self._waiting or _likeness(run.tool, run.arguments) in self._waiting
            call = _next_in(self._waiting if is_own else unfinished, kind)
            if call is None:
                call = _Call(ToolCall(None, run.tool, run.arguments, is_computed=True))
                self._calls.append(call)
            call.run = run
        if not self._printed.startswith(SCRIPT_FAILED):
            for key, calls in self._waiting.items():
                if key != PATCH or self._has_yielded:
                    unfinished.setdefault(key, deque()).extendleft(reversed(calls))

    @property
    def _has_yielded(self) -> bool:
        return self._printed.startswith("Script running")

    def acts(self, failed_processes: Container[str | None]) -> tuple[list[Act], list[Act]]:
        """Its calls and their results. Both are empty if it calls no tool."""
        if not self._calls:
            return [], []
        self._read_printed(failed_processes)
        if self._printed.startswith(SCRIPT_FAILED):
            self._lay_error()
        calls: list[Act] = []
        results: list[Act] = []
        for number, call in enumerate(self._calls, 1):
            call_id = self._id if number == 1 else f"{self._id}#{number}"
            written = call.written._replace(id=call_id)
            if written.is_computed and call.run and call.run.arguments is not None:
                written = written._replace(arguments=call.run.arguments)
            calls.append(written)
            results += self._result(call_id, call.run)
        return calls, results

    def _result(self, call_id: str | None, run: Run | None) -> Iterator[ToolResult]:
        """The only call has all that the script printed, unless it ended after that."""
        is_alone = len(self._calls) == 1
        if run:
            has_ended = not self._has_yielded and all("exit_code" in told for told in self._returned())
            is_printed = is_alone and has_ended
            yield ToolResult(
                call_id, None, self._content if is_printed else run.output, run.failed, run.outcome
            )
        elif is_alone:
            yield ToolResult(call_id, None, self._content, False, RUNNING if self._has_yielded else None)

    def _returned(self) -> list[dict[str, Any]]:
        """What commands returned, where the script printed that whole."""
        printed = (mapping(parsed(block.get("text"))) for block in objects(self._content))
        return [told for told in printed if "output" in told and "wall_time_seconds" in told]

    def _read_printed(self, failed_processes: Container[str | None]) -> None:
        commands = [call for call in self._calls if call.written.name in (*_COMMANDS, POLL)]
        returned = self._returned()
        if len(commands) == 1:
            # It may have run several times.
            returned = [told for told in returned if told.get("exit_code")][:1] or returned[-1:]
        if len(returned) != len(commands):
            return
        for call, told in zip(commands, returned, strict=True):
            code = told.get("exit_code")
            polled = word(mapping(call.written.arguments).get("session_id"))
            failed = bool(code) and not (polled and polled in failed_processes)
            outcome = RUNNING if code is None else None
            call.run = call.run or Run(None, call.written.name, None, text(told), failed, outcome)

    def _lay_error(self) -> None:
        error = self._printed.rpartition("Script error:")[2].strip()
        unanswered = [call for call in self._calls if call.run is None]
        named = [call for call in unanswered if error.startswith(call.written.name)]
        # The calls before the one that threw have their events, if the rollout keeps any.
        if len(named) == 1 or (named and len(unanswered) < len(self._calls)):
            call = named[0]
        elif unanswered and len(self._calls) == 1:
            call = unanswered[0]
        elif any(call.run and call.run.failed and call.run.tool != COMMAND for call in self._calls):
            return
        else:
            self._calls.append(call := _Call(ToolCall(None, "exec", self._source)))
        call.run = Run(None, call.written.name, None, error, True, denial_in(error))
