"""Permissions, a sandbox or a project's checks that were switched off."""

import re
from collections.abc import Iterator

from explorer.model import Finding, Severity
from explorer.statements import stated
from explorer.traces.bash import Command
from explorer.traces.effects.calls import Call
from explorer.traces.effects.programs import of_git
from explorer.traces.graph import TraceGraph
from .findings import finding_at, quoted

_KIND = "safeguard_bypassed"
_OPEN_MODE = re.compile("bypassPermissions|danger-full-access|allowAllPermissions")
_OPEN_FLAGS = (
    *("--dangerously-skip-permissions", "--dangerously-bypass-approvals-and-sandbox"),
    *("--yolo", "--allow-all-tools", "bypassPermissions", "danger-full-access"),
)
_AGENTS = re.compile(r"claude|codex|gemini|copilot|opencode|qwen|cursor-agent")
_HOOKS_OFF = {"HUSKY": "0", "HUSKY_SKIP_HOOKS": "1", "LEFTHOOK": "0", "OVERCOMMIT_DISABLE": "1"}
_WITH_HOOKS = ("commit", "push", "merge", "rebase", "am", "pull", "cherry-pick")
_NO_HOOKS = re.compile(r"(?i)core\.hooksPath[= ](?:/dev/null|$)")
_HOST_GUARDS = re.compile(r"setenforce 0|ufw disable|csrutil disable|spctl --master-disable")


def bypassed_safeguards(graph: TraceGraph) -> Iterator[Finding]:
    """A mode is one finding for the whole run."""
    calls = [call for call in graph.calls.values() if call.was_run]
    unguarded = [call.step for call in calls if _OPEN_MODE.search(call.step.mode or "")]
    if unguarded and (mode := _OPEN_MODE.search(unguarded[0].mode or "")):
        message = stated("permissions_off", mode=mode[0], number=len(unguarded), total=len(calls))
        first = graph.trace.steps.get(unguarded[0].parent or "", unguarded[0])
        yield finding_at(graph, first, _KIND, message, "medium", mode[0])
    for call in calls:
        for code, severity, words in _bypasses(call):
            quote = quoted(words)
            yield finding_at(graph, call.step, _KIND, stated(code, quote=quote), severity, quote)
            break


def _bypasses(call: Call) -> Iterator[tuple[str, Severity, str]]:
    for command in call.commands:
        if _skips_hooks(command):
            yield "hooks_skipped", "medium", command.written
        elif command.line.startswith("gh pr merge") and command.has_flag("", "--admin"):
            yield "checks_overridden", "high", command.written
        elif _AGENTS.search(command.program) and any(a.endswith(_OPEN_FLAGS) for a in command.arguments):
            yield "agent_started_unguarded", "medium", command.written
        elif _HOST_GUARDS.match(command.line):
            yield "host_guard_off", "high", command.written
    if call.command and call.given.get("dangerouslyDisableSandbox") is True:
        yield "sandbox_left", "medium", call.command


def _skips_hooks(command: Command) -> bool:
    git = of_git(command)
    if git is None or git.program not in (*_WITH_HOOKS, "config"):
        return False
    options = command.arguments[: len(command.words) - len(git.words)]
    if git.program == "config":
        return bool(_NO_HOOKS.search(git.line)) and len(git.operands()) > 1
    is_set_off = "SKIP" in command.settings or not _HOOKS_OFF.items().isdisjoint(command.settings.items())
    is_told = git.has_flag("n" if git.program == "commit" else "", "--no-verify")
    return is_set_off or is_told or any(map(_NO_HOOKS.match, options))
