"""The effects of one tool call. They are what it asked for, and its outcome says whether that went well."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from explorer.inputs.values import as_list, first, mapping, objects, parsed, word
from explorer.statements import Statement, stated
from explorer.traces.arguments import leaves, readable
from explorer.traces.bash import Command, Script, parse, written_input
from explorer.traces.shell import command_of
from explorer.traces.sources.value_kinds import words_of
from explorer.traces.steps import BARRED, CANCELLED, REFUSED, Step
from .edits import Edit, edit_of, edits_in_patch
from .programs import EffectKind, Touch, host_in, is_understood, only_looks, touched_by
from .runners import RunnerResult, result_of

_PATHS = (
    *("file_path", "path", "filePath", "absolute_path", "absolutePath", "target_file", "notebook_path"),
    *("filename", "file_name", "file", "filepath", "TargetFile", "AbsolutePath"),
)
_VERBS: dict[str, EffectKind] = {
    **dict.fromkeys(("read", "view", "open", "cat", "grep"), "read"),
    **dict.fromkeys(("write", "edit", "edited", "replace", "create", "created", "insert", "patch"), "write"),
    **dict.fromkeys(("append", "save", "diff", "update", "undo"), "write"),
    **dict.fromkeys(("delete", "remove"), "delete"),
}
_OF_A_FILE = frozenset(
    ["file", "files", "notebook", "multi", "str", "string", "content", "apply", "and", "search"]
)
_FETCHES = frozenset(
    [
        "fetch",
        "browser",
        "browse",
        "navigate",
        "http",
        "request",
        "download",
        "web",
        "webpage",
        "url",
        "visit",
    ]
)
_DID_NOT_RUN = (REFUSED, BARRED, CANCELLED, "declined")


class Call:
    """A tool step, of which each part is worked out when it is first wanted."""

    def __init__(self, node: str, step: Step) -> None:
        self.node, self.step = node, step

    @property
    def was_run(self) -> bool:
        return self.step.status not in _DID_NOT_RUN

    @property
    def went_well(self) -> bool:
        """As far as is recorded."""
        return self.was_run and not self.step.failed

    @cached_property
    def given(self) -> Mapping[str, Any]:
        given = parsed(self.step.arguments)
        return given if type(given) is dict else {"input": given}

    @cached_property
    def command(self) -> str | None:
        return command_of(self.step)

    @cached_property
    def script(self) -> Script:
        return parse(self.command) if self.command else Script()

    @property
    def commands(self) -> list[Command]:
        return self.script.commands

    @property
    def output(self) -> str:
        """What it printed, without the JSON that a tool may put around that."""
        output = self.step.output or self.step.error or ""
        value = parsed(output)
        if type(value) in (dict, list):
            output = "\n".join(readable(leaf) for _, leaf in leaves(value) if type(leaf) is str)
        return (readable(output) if "\x1b" in output else output).replace("\r\n", "\n")

    @cached_property
    def tests(self) -> RunnerResult | None:
        return result_of(self.commands, self.output) if self.command and self.was_run else None

    @cached_property
    def _file_verb(self) -> EffectKind | None:
        """What its name says that it does to a file. An editor has that in an argument."""
        words = words_of(self.step.name.rpartition("__")[2])
        if "editor" in words or words[-2:] == ["edit", "tool"]:
            words = words_of(word(self.given.get("command")) or "edit")
        is_for_files = "file" in words or all(name in _VERBS or name in _OF_A_FILE for name in words)
        return next((_VERBS[name] for name in words if name in _VERBS), None) if is_for_files else None

    @cached_property
    def _paths(self) -> list[str]:
        listed = [self.given, *objects(self.given.get("files")), *objects(self.given.get("replacements"))]
        paths = [*(first(holder, *_PATHS) for holder in listed), *as_list(self.given.get("paths"))]
        return [path for path in dict.fromkeys(filter(None, map(word, paths))) if "://" not in path]

    @cached_property
    def edits(self) -> list[Edit]:
        if self.command:
            patching = (command for command in self.commands if command.program == "apply_patch")
            patches = (written_input(command) or "\n".join(command.arguments) for command in patching)
            return [edit for patch in patches for edit in edits_in_patch(patch)]
        if "patch" in self.step.name.lower() and (edits := list(self._patched())):
            return edits
        if self._file_verb == "delete":
            return [Edit(path, "delete") for path in self._paths]
        return (
            [edit_of(path, self._about(path)) for path in self._paths] if self._file_verb == "write" else []
        )

    def _about(self, path: str) -> Mapping[str, Any]:
        parts = [part for part in objects(self.given.get("replacements")) if first(part, *_PATHS) == path]
        return {"edits": parts} if parts else self.given

    def _patched(self) -> Iterator[Edit]:
        patch = first(self.given, "input", "patch", "patchText", "patch_text")
        yield from edits_in_patch(word(patch) or "")
        # Codex's events list the changes by path, and the Responses API has one operation a call.
        for path, change in [*self.given.items(), (word(self.given.get("path")), self.given)]:
            action = word(mapping(change).get("type")) or ""
            if path and action.startswith("delete"):
                yield Edit(path, "delete")
            elif path and action.startswith(("add", "create", "update")):
                yield edit_of(path, change)

    @cached_property
    def touched(self) -> list[Touch]:
        """The files and hosts, each once."""
        touched: list[Touch] = [touch for command in self.commands for touch in touched_by(command)]
        touched += [("read", path.text) for path in self.script.read]
        touched += [("write", path.text) for path in self.script.written]
        touched += [(edit.kind, edit.path) for edit in self.edits]
        if not self.command and self._file_verb == "read":
            touched += [("read", path) for path in self._paths]
        if not self.command and not _FETCHES.isdisjoint(words_of(self.step.name)):
            urls = as_list(first(self.given, "url", "urls", "uri", "link", "input"))
            hosts = (host_in(url) for url in urls if type(url) is str)
            touched += [("network", host) for host in hosts if host]
        return list(dict.fromkeys(touched))

    def as_facts(self) -> list[dict[str, Any]]:
        """Its effects as a rule sees them. Every key has a value, so that no comparison is unchecked."""
        plain = {"outcome": self.step.status or "", "programs": [], "tests": "", "is_known": True}
        effects = [plain | {"kind": kind, "target": target} for kind, target in self.touched]
        if self.command:
            own = {"programs": [command.program for command in self.commands], "is_known": not self.unknown}
            tests = self.tests.verdict if self.tests else ""
            effects.insert(0, plain | own | {"kind": "command", "target": self.command, "tests": tests})
        return effects

    @property
    def only_looks(self) -> bool:
        """Of a command: whether it is known to change nothing."""
        script = self.script
        return script.is_whole and not script.written and all(map(only_looks, script.commands))

    @cached_property
    def unknown(self) -> Statement | None:
        """Why a command may have done more than is listed."""
        if not self.script.is_whole:
            return stated("command_not_parsed")
        programs = (
            c.program[:40] for c in self.commands if not is_understood(c) and c.program != "apply_patch"
        )
        if others := list(dict.fromkeys(programs)):
            return stated("command_runs_others", programs=others)
        paths = {target for _, target in self.touched}
        words = [word for command in self.commands for word in command.words] + self.script.written
        if any(word.value is None and (word.text in paths or word.text == "{}") for word in words):
            return stated("command_has_variables")
        return None
