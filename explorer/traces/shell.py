"""What is particular to tools that run commands: which programs a call ran, and with which exit code."""

import re
from typing import Any

from explorer.inputs.values import first, mapping, parsed, word
from .messages import exit_code_in, text_in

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
_WORDS = re.compile(
    r"""\#[^\n]* | \d?>&\d | [;&|\n()] | (?:"(?:\\.|[^"\\])*" | '[^']*' | \\. | [^\s;&|()"'\\])+""",
    re.DOTALL | re.VERBOSE,
)
_SEPARATORS = frozenset(";&|\n(){}")
_RUNS_ANOTHER = frozenset(
    ["sudo", "env", "time", "timeout", "nohup", "exec", "xargs", "npx", "uvx", "sh", "bash", "zsh"]
)
_KEYWORDS = frozenset(["if", "then", "else", "fi", "while", "do", "done", "!"])
_OPTION = re.compile(r"-|\d|\w+=")
_SETTING_UP = frozenset(
    ["cd", "pushd", "export", "source", ".", "set", "unset", "echo", "pwd", "sleep", "for", "true", "exit"]
)
_VERSIONED = re.compile(r"(python|pip)[\d.]+")
_LOOKED_AT = 2_000
"""Characters of a command. What follows is a file's content or a script, and not the program that is run."""


def is_shell(tool: str) -> bool:
    return bool(_SHELL.search(tool))


def programs_of(arguments: str | None) -> list[str]:
    """Those of a command in their order, without what only prepares for them. `python3` is `python`."""
    given: Any = parsed(arguments)
    command = first(given, *_COMMAND_KEYS) if type(given) is dict else given
    if type(command) is list:
        command = " ".join(filter(None, map(word, command)))
    before_document = (word(command) or "")[:_LOOKED_AT].partition("<<")[0]
    programs = list(dict.fromkeys(_programs(before_document)))
    return [program for program in programs if program not in _SETTING_UP] or programs


def _programs(command: str) -> list[str]:
    programs = []
    is_awaited = True
    pending = _WORDS.findall(command)[::-1]
    while pending:
        token = pending.pop()
        name = token.strip("\"'").rpartition("/")[2]
        is_script = token[0] in "\"'" and token[-1] == token[0] and " " in token
        if token in _SEPARATORS:
            is_awaited = True
        elif not is_awaited or token.isspace() or token.startswith(("#", "\\\n")):
            continue
        elif is_script:
            pending += _WORDS.findall(token[1:-1])[::-1]
        elif not (name in _RUNS_ANOTHER or name in _KEYWORDS or _OPTION.match(token)):
            versioned = _VERSIONED.fullmatch(name)
            programs.append(versioned[1] if versioned else name)
            is_awaited = False
    return programs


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
