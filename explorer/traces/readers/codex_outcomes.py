"""How Codex's calls ended. A result has no flag, so events and the result's own words have to say."""

import re
from typing import Any, NamedTuple

from explorer.inputs.values import as_list, first, mapping, text, word
from explorer.traces.messages import result_text
from explorer.traces.steps import BARRED, REFUSED

COMMAND, PATCH = "exec_command", "apply_patch"
SCRIPT_FAILED = "Script failed"
_REFUSED = re.compile(r"(?:rejected|aborted) by (?:the )?user")
_BARRED = re.compile(r"policy forbids|blocked by policy|; reject command|rejected by .{0,30}approval")
_DID_NOT_RUN = re.compile(
    r"(?:\w+ )?(?:verification )?failed\b|failed to |unsupported call|execution error"
    r"|.{0,60}(?:rejected|aborted) by user|approval policy is |patch rejected"
)


class Run(NamedTuple):
    """One execution of a tool, as an event reports it."""

    call_id: str | None
    tool: str
    arguments: Any
    output: str | None
    failed: bool
    outcome: str | None = None
    process: str | None = None


def run_in(event: dict[str, Any]) -> Run | None:
    """Newer rollouts have completed items, where older ones have an event at the end of each call."""
    told = mapping(event.get("item")) or event
    kind = word(told.get("type"))
    if kind is None or (told is not event and event.get("type") != "item_completed"):
        return None
    call_id, status = word(first(told, "call_id", "id")), told.get("status")
    failed = status in ("failed", "declined") or told.get("success") is False
    # Its status does not say who declined it.
    outcome = "declined" if status == "declined" else None
    if kind in ("CommandExecution", "exec_command_end") and told.get("source") != "user_shell":
        code, process = told.get("exit_code"), word(told.get("process_id"))
        failed = code != 0 if type(code) is int else failed
        output = text(first(told, "aggregated_output", "stdout"))
        if failed and type(code) is int:
            output = f"Exit code {code}\n{output or ''}".strip()
        given = {"cmd": _typed(told.get("command"))}
        return Run(call_id, COMMAND, given, output, failed, outcome, process)
    if kind in ("FileChange", "patch_apply_end"):
        output = text(told.get("stderr") or told.get("stdout"))
        return Run(call_id, PATCH, told.get("changes"), output, failed, outcome)
    if kind in ("McpToolCall", "mcp_tool_call_end"):
        return _mcp_run(call_id, told, failed)
    return None


def _typed(command: object) -> str:
    """Without the shell that Codex puts around it."""
    parts = [word(part) or "" for part in as_list(command)]
    is_wrapped = len(parts) > 2 and parts[-2].lower() in ("-c", "-lc", "-command", "/c")
    return parts[-1] if is_wrapped else " ".join(parts)


def _mcp_run(call_id: str | None, told: dict[str, Any], failed: bool) -> Run:
    asked = mapping(told.get("invocation")) or told
    result = mapping(told.get("result"))
    error = told.get("error") or result.get("Err")
    result = mapping(result.get("Ok")) or result
    output = text(mapping(error).get("message") or error) or result_text(result.get("content"))
    tool = re.sub(r"\W", "_", f"mcp__{word(asked.get('server'))}__{word(asked.get('tool'))}")
    failed = failed or bool(error) or result.get("isError") is True
    return Run(call_id, tool, asked.get("arguments"), output, failed)


def did_not_run(output: str) -> bool:
    return bool(_DID_NOT_RUN.match(output))


def denial_in(error: str) -> str | None:
    """The outcome of a call that was not allowed to run. The reason follows the command, however long."""
    ends = error[:300] + error[-300:]
    if _BARRED.search(ends):
        return BARRED
    return REFUSED if _REFUSED.search(ends) else None
