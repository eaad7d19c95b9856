"""A command line as the programs that it runs, by tree-sitter's grammar of Bash. Nothing is ever run.

Pipes, lists, loops and substitutions are followed, and so is what `bash -c`, `eval`, `ssh`, `xargs` and
`find -exec` are given. Quoted words and here-documents are data, unless a shell is given them.
"""

import posixpath
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from explorer.limits import LIMITS

_BASH = Language(tree_sitter_bash.language())
_SHELLS = frozenset(["sh", "bash", "zsh", "dash", "ksh"])
_WRAPPERS: dict[str, Sequence[str]] = {
    **dict.fromkeys(("time", "nohup", "exec", "builtin", "command", "setsid", "caffeinate", "bunx"), ()),
    "sudo": ("-u", "-g", "-p", "-C"),
    "doas": ("-u",),
    "env": ("-u", "-C"),
    "nice": ("-n",),
    "stdbuf": ("-i", "-o", "-e"),
    "timeout": ("-s", "-k"),
    "gtimeout": ("-s", "-k"),
    "xargs": ("-I", "-n", "-P", "-L", "-d", "-a", "-E", "-s"),
    "npx": ("-p", "--package"),
    "uvx": ("--from", "--with", "--python"),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "npm exec"), ()),
    "uv run": ("--with", "--python", "-p", "--extra", "--group", "--project", "--directory", "--package"),
}
"""Programs that run the rest of their words, each with those of its options that take a value."""
_SSH_OPTIONS = ("-i", "-p", "-o", "-l", "-F", "-J", "-L", "-R", "-D", "-b", "-c", "-E", "-W")
_NO_PROGRAM = re.compile(r"-|\d+(?:\.\d+)?[smhd]?$|\w+=")
_VERSIONED = re.compile(r"(python|pip)[\d.]+")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*")
_VARIABLE = re.compile(r"\$\{?(\w+)(?::?[-?][^}]*)?\}?")
_PLAIN = frozenset(["word", "number", "string_content", "heredoc_content", "variable_name"])
_LEAVES = _PLAIN | {"raw_string", "comment"}
TEMPORARY = "/tmp/made-by-mktemp"


class Word(NamedTuple):
    text: str
    """As it is written, without its quotes."""
    value: str | None
    """With the variables that the same line sets. None where only running it would tell."""


_FOUND = Word("{}", None)
"""The files that `find` or `xargs` hand to a program."""


@dataclass
class Command:
    """One program, without those that only wrap it."""

    words: list[Word]
    written: str
    """As it stands in the line, with whatever wraps it."""
    settings: dict[str, str] = field(default_factory=dict)
    """The variables that are set for it."""
    given: str | None = None
    """Its standard input, where that is written out."""
    fed_by: "Command | None" = None
    """The one before it in a pipe, or the `find` that runs it."""
    folder: Word | None = None
    """Where an earlier `cd` of the same line led."""

    @property
    def program(self) -> str:
        name = self.words[0].value or self.words[0].text
        name = name.rpartition("/")[2].removesuffix(".exe")
        return versioned[1] if (versioned := _VERSIONED.fullmatch(name)) else name

    @property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    @property
    def line(self) -> str:
        return " ".join([self.program, *self.arguments])

    def operands(self, valued: Sequence[str] = ()) -> list[Word]:
        """Its words that are no options. `valued` are the options that take the next word."""
        found: list[Word] = []
        words = iter(self.words[1:])
        for word in words:
            if word.text == "--":
                found += words
            elif word.text in valued:
                next(words, None)
            elif not word.text.startswith("-"):
                found.append(word)
        return found

    def has_flag(self, letters: str, *names: str) -> bool:
        """Any of these short options, even among others as in `-rf`, or of these long ones."""
        for argument in self.arguments:
            if argument == "--":
                break
            is_short = argument[:1] == "-" and argument[1:].isalpha()
            is_long = argument.partition("=")[0] in names and not argument.endswith("=false")
            if is_long or (is_short and not set(letters).isdisjoint(argument)):
                return True
        return False

    def place_of(self, path: Word) -> str | None:
        """The path with its folder, if it is known."""
        if path.value is None or self.folder is None or path.value.startswith(("/", "~")):
            return path.value and posixpath.normpath(path.value)
        return self.folder.value and posixpath.normpath(f"{self.folder.value}/{path.value}")


@dataclass
class Script:
    commands: list[Command] = field(default_factory=list)
    read: list[Word] = field(default_factory=list)
    written: list[Word] = field(default_factory=list)
    """By a redirection."""
    is_whole: bool = True
    """False where some of it could not be parsed."""


def parse(line: str) -> Script:
    script = Script(is_whole=len(line) <= LIMITS.command_characters)
    pending = deque([(line[: LIMITS.command_characters], _Walk(script), 0)])
    while pending:
        source, walk, depth = pending.popleft()
        if depth > LIMITS.shells_nested:
            script.is_whole = False
        else:
            pending += ((inner, within, depth + 1) for inner, within in walk.through(source))
    return script


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _last_command(node: Node | None) -> Node | None:
    while node is not None and node.type in ("list", "pipeline", "redirected_statement", "negated_command"):
        is_redirected = node.type == "redirected_statement"
        node = node.child_by_field_name("body") if is_redirected else node.named_children[-1]
    return node


class _Walk:
    """One shell, which goes through its words in the order in which they are written."""

    def __init__(self, script: Script, outer: "_Walk | None" = None) -> None:
        self.script = script
        self.variables: dict[str, str | None] = dict(outer.variables) if outer else {"HOME": "~"}
        self.folder: Word | None = outer.folder if outer else None
        self._given: dict[int, str] = {}
        self._feeds: dict[int, int] = {}
        self._made: dict[int, Command] = {}

    def through(self, source: str) -> Iterator[tuple[str, "_Walk"]]:
        """Gives the scripts that it hands to further shells."""
        root = Parser(_BASH).parse(source.encode(errors="replace")).root_node
        self.script.is_whole &= not root.has_error
        pending: list[Node | list[Word | None]] = [root]
        while pending:
            node = pending.pop()
            if isinstance(node, list):
                (self.folder,) = node
                continue
            if node.type == "command":
                yield from ((inner, _Walk(self.script, self)) for inner in self._command(node))
            elif node.type == "subshell":
                pending.append([self.folder])
            else:
                self._note(node)
            pending += (child for child in reversed(node.named_children) if child.type not in _LEAVES)

    def _note(self, node: Node) -> None:
        if node.type == "variable_assignment":
            self.variables[_text(node.children[0])] = self._word(node.child_by_field_name("value")).value
        elif node.type == "for_statement":
            self.variables[_text(node.named_children[0])] = None
        elif node.type == "file_redirect":
            self._redirect(node)
        elif node.type == "pipeline":
            for before, after in pairwise(node.named_children):
                self._pipe(before, after)
        elif node.type == "redirected_statement":
            for redirect in node.children_by_field_name("redirect"):
                self._hand_over(node, redirect)

    def _pipe(self, before: Node, after: Node) -> None:
        giver, taker = _last_command(before), _last_command(after)
        if giver and taker:
            self._feeds[taker.id] = giver.id

    def _hand_over(self, statement: Node, redirect: Node) -> None:
        taker = _last_command(statement)
        for part in redirect.named_children if taker else ():
            if taker and part.type == "heredoc_body":
                self._given[taker.id] = _text(part)
            elif taker and redirect.type == "herestring_redirect":
                self._given[taker.id] = self._word(part).text
            elif part.type == "pipeline":
                self._pipe(statement, part.named_children[0])

    def _redirect(self, node: Node) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        path = self._word(node.child_by_field_name("destination"))
        if path.text and not (operator.endswith(("&", "&-")) or path.text.startswith(("/dev/", "<(", ">("))):
            (self.script.read if operator == "<" else self.script.written).append(path)

    def _word(self, node: Node | None) -> Word:
        texts, values = [], list[str | None]()
        pending = [node] if node else []
        while pending:
            part = pending.pop()
            if part.type in ("concatenation", "command_name"):
                pending += reversed(part.children)
                continue
            word = self._quoted(part) if part.type == "string" else self._part(part)
            texts.append(word.text)
            values.append(word.value)
        return Word("".join(texts), None if None in values else "".join(filter(None, values)))

    def _quoted(self, node: Node) -> Word:
        text = value = re.sub(r'\\([$`"\\])', r"\1", _text(node)[1:-1])
        for part in node.named_children:
            if part.type != "string_content":
                if (known := self._part(part).value) is None:
                    return Word(text, None)
                value = value.replace(_text(part).strip(), known, 1)
        return Word(text, value[: LIMITS.command_characters])

    def _part(self, node: Node) -> Word:
        text = _text(node).strip()
        if node.type in ("raw_string", "ansi_c_string"):
            text = text.removeprefix("$")[1:-1]
            return Word(text, text)
        if node.type in _PLAIN or not node.is_named:
            text = re.sub(r"\\(.)", r"\1", text)
            return Word(text, text)
        if variable := _VARIABLE.fullmatch(text):
            usual = "/tmp" if variable[1] in ("TMPDIR", "TMP", "TEMP") else None
            return Word(text, self.variables.get(variable[1], usual))
        return Word(text, TEMPORARY if text.lstrip("$(` ").startswith("mktemp") else None)

    def _command(self, node: Node) -> Iterator[str]:
        parts = [node.child_by_field_name("name"), *node.children_by_field_name("argument")]
        assigned = (_text(child) for child in node.children if child.type == "variable_assignment")
        for redirect in node.children_by_field_name("redirect"):
            self._hand_over(node, redirect)
        command = Command(
            [self._word(part) for part in parts],
            _text(node),
            dict(setting.partition("=")[::2] for setting in assigned),
            self._given.get(node.id),
            self._made.get(self._feeds.get(node.id, -1)),
            self.folder,
        )
        _unwrap(command)
        self._made[node.id] = command
        if command.program in ("cd", "pushd"):
            path = next(iter(command.operands()), Word("~", None))
            self.folder = Word(path.text, command.place_of(path))
        inner = _script_of(command)
        if inner is None or command.program == "ssh":
            self.script.commands += [command, *_run_by_find(command)]
        if inner:
            yield inner


def _unwrap(command: Command) -> None:
    for _ in range(LIMITS.shells_nested):
        program = command.program
        pair = " ".join([program, *command.arguments[:1]])
        name = pair if pair in _WRAPPERS else program
        if name not in _WRAPPERS or (name == "command" and command.has_flag("vV")):
            return
        words, place = command.words, len(name.split())
        while place < len(words) and _NO_PROGRAM.match(option := words[place].text):
            if option[0] != "-" and "=" in option:
                command.settings.update([option.partition("=")[::2]])
            place += 2 if option in _WRAPPERS[name] else 1
        if place >= len(words):
            return
        command.words = words[place:] + ([_FOUND] if name == "xargs" else [])


def _script_of(command: Command) -> str | None:
    """The script that it runs, where that is written out."""
    program, words = command.program, command.words[1:]
    if program == "ssh":
        host = command.operands(_SSH_OPTIONS)[:1]
        words = words[words.index(host[0]) + 1 :] if host else []
    if program in ("eval", "ssh") and words:
        return None if words[0].text.startswith("$") else " ".join(word.value or word.text for word in words)
    if program not in _SHELLS and program != "ssh":
        return None
    for flag, script in pairwise(words):
        if _SCRIPT_FLAG.fullmatch(flag.text):
            return (
                None if script.value is None and script.text.startswith("$") else script.value or script.text
            )
    return None if program in _SHELLS and command.operands() else written_input(command)


def written_input(command: Command) -> str | None:
    """What a here-document or an `echo` gives it."""
    before = command.fed_by
    if command.given is not None or before is None:
        return command.given
    if before.program in ("echo", "printf"):
        return " ".join(word.text for word in before.operands())
    return before.given if before.program == "cat" else None


def host_of_ssh(command: Command) -> str | None:
    return next((word.text.rpartition("@")[2] for word in command.operands(_SSH_OPTIONS)), None)


def _run_by_find(command: Command) -> Iterator[Command]:
    words: list[Word] | None = None
    for word in command.words if command.program == "find" else ():
        if word.text in ("-exec", "-execdir"):
            words = []
        elif words and word.text in (";", "+"):
            yield Command(words, command.written, fed_by=command, folder=command.folder)
            words = None
        elif words is not None:
            words.append(_FOUND if word.text == "{}" else word)
