"""What is particular to tools that run commands: which programs a call ran, and with which exit code."""

import re
import shlex

from explorer.inputs.values import first, mapping, parsed, word
from .bash import parse
from .messages import exit_code_in, text_in
from .steps import Step

_SHELL = re.compile(
    r"bash|shell|terminal|^(?:sh|zsh|cmd|run|exec|execute|write_stdin|container\.exec)$"
    r"|(?:run|exec|execute)[ _-]?(?:command|cmd)",
    re.IGNORECASE,
)
_COMMAND_KEYS = ("command", "cmd", "commands", "keystrokes", "command_line", "CommandLine", "script", "input")
_CODE_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "returnCode", "exit_status")
_STATED_FIRST = re.compile(r"\s*(?:<returncode>|(?:Error: )?Exit code:? )(-?\d{1,9})\b")
_STATED_LAST = re.compile(
    r"^(?:\[exit_code\]|Command (?:failed|exited) with (?:exit )?code) (-?\d{1,9})\b", re.MULTILINE
)
_SETTING_UP = frozenset(["cd", "pushd", "source", ".", "set", "echo", "pwd", "sleep", "true", "exit"])


def is_shell(tool: str) -> bool:
    return bool(_SHELL.search(tool))


def command_of(call: Step) -> str | None:
    """Its command line, in whichever shape its tool takes that."""
    if not is_shell(call.name) and '"command"' not in (call.arguments or "")[:20]:
        return None
    given = parsed(call.arguments)
    given = given if type(given) is dict else {"input": given}
    command = first(given, *_COMMAND_KEYS)
    if not is_shell(call.name):
        # SWE-agent names a call after the first word of its command.
        is_named_after_it = type(command) is str and len(given) == 1 and command.split()[:1] == [call.name]
        return command if is_named_after_it else None
    if type(given.get("commands")) is list:
        return "\n".join(word(mapping(line).get("keystrokes") or line) or "" for line in given["commands"])
    if type(command) is list:
        return shlex.join(word(part) or "" for part in command)
    return None if given.get("is_input") in (True, "true") else word(command)


def programs_of(call: Step) -> list[str]:
    """Those of a command in their order, without what only prepares for them."""
    programs = list(dict.fromkeys(command.program for command in parse(command_of(call) or "").commands))
    return [program for program in programs if program not in _SETTING_UP] or programs


def exit_code_of(result: str) -> int | None:
    """The one that a shell tool's result states, as a field or around the command's own output."""
    value = parsed(result)
    for _ in range(4):
        if type(value) is list:
            value = parsed(text_in(value))
        elif type(value) is dict:
            code = first(mapping(value.get("metadata")) | value, *_CODE_KEYS)
            if type(code) is int:
                return code
            value = parsed(first(value, "output", "kwargs", "content", "result"))
    return _code_in_words(value) if type(value) is str else None


def _code_in_words(result: str) -> int | None:
    if stated := _STATED_FIRST.match(result):
        return int(stated[1])
    heading, found, _ = result[:300].partition("Output:")
    if found and heading.startswith(("Chunk ID", "Wall time")):
        return exit_code_in(heading)
    if last := _STATED_LAST.findall(result[-200:]):
        return int(last[-1])
    code = exit_code_in(result[-200:])
    # OpenHands says this of a command that is still running.
    return 0 if code == -1 else code
