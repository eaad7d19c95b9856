"""The changes to files that an editing tool or a patch asks for, whichever agent's it is."""

import difflib
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from explorer.inputs.values import first, objects, word

_OLD = ("old_string", "old_str", "oldString", "oldText", "old_text", "search", "old")
_NEW = ("new_string", "new_str", "newString", "newText", "new_text", "replace", "new", "insert_text")
_WHOLE = ("content", "contents", "file_text", "text", "new_source", "code", "code_edit")
_SECTION = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to: (.+)\n?")
_PATCH_MARK = re.compile(r"^\*\*\* End (?:Patch|of File)\s*", re.MULTILINE)
_UNIFIED = re.compile(
    r"^(?:diff --git .*\n(?:\w.*\n)*)?--- (?:a/)?(\S+).*\n\+\+\+ (?:b/)?(\S+).*\n", re.MULTILINE
)
_BLOCK = re.compile(
    r"^[-<]{3,} SEARCH>?\n(?::start_line:.*\n(?::end_line:.*\n)?-{7}\n)?(.*?)^={3,}\n(.*?)^[+>]{3,} REPLACE",
    re.MULTILINE | re.DOTALL,
)
_COMPARED = 2_000
"""Lines. A longer replacement is shown as all of the old and all of the new."""


class Edit(NamedTuple):
    path: str
    kind: Literal["write", "delete"] = "write"
    replaced: tuple[tuple[str, str], ...] = ()
    """Each old text with the new. What a whole file held before is not recorded."""
    patch: str = ""
    """Or else its lines, as a patch has them."""

    @property
    def diff(self) -> str:
        """In the unified form, without line numbers, which the calls do not give."""
        hunks = [line for old, new in self.replaced for line in ("@@", *_changed_lines(old, new))]
        after = "/dev/null" if self.kind == "delete" else self.path
        return "\n".join([f"--- {self.path}", f"+++ {after}", *hunks, *self.patch.splitlines()])

    def wrote(self, text: str) -> bool:
        """Whether the text is in what it left, and was not there already."""
        lines = [line for line in self.patch.splitlines() if not line.startswith("@@")]
        sides = ("\n".join(line[1:] for line in lines if line[:1] != other) for other in "+-")
        pairs = [*self.replaced, (next(sides), next(sides))]
        return any(new.count(text) > old.count(text) for old, new in pairs)


def _changed_lines(old: str, new: str) -> Iterator[str]:
    before, after = old.splitlines(), new.splitlines()
    blocks: list[Any] = [("replace", 0, len(before), 0, len(after))]
    if len(before) + len(after) < _COMPARED:
        blocks = difflib.SequenceMatcher(None, before, after).get_opcodes()
    for change, start, end, new_start, new_end in blocks:
        yield from (f"{' ' if change == 'equal' else '-'}{line}" for line in before[start:end])
        if change != "equal":
            yield from (f"+{line}" for line in after[new_start:new_end])


def edits_in_patch(patch: str) -> list[Edit]:
    """Of Codex's form, or of a unified diff."""
    edits = []
    _, *parts = _SECTION.split(patch)
    for action, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines = _PATCH_MARK.sub("", body)
        if moved := _MOVE.match(lines):
            edits += [Edit(path.strip(), "delete"), Edit(moved[1].strip(), patch=lines[moved.end() :])]
        else:
            edits.append(Edit(path.strip(), "delete" if action == "Delete" else "write", patch=lines))
    _, *parts = [""] if edits else _UNIFIED.split(patch)
    for old, new, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        edits.append(Edit(old, "delete", patch=body) if new == "/dev/null" else Edit(new, patch=body))
    return edits


def edit_of(path: str, given: Mapping[str, Any]) -> Edit:
    """By the arguments of a tool that writes to this path."""
    parts = objects(first(given, "edits", "replacements")) or [dict(given)]
    pairs = [(first(part, *_OLD), first(part, *_NEW)) for part in parts]
    replaced = [(word(old) or "", new) for old, new in pairs if type(new) is str]
    written = word(first(given, "diff", "patch", "unified_diff", *_WHOLE)) or ""
    replaced = replaced or _BLOCK.findall(written)
    if replaced:
        return Edit(path, replaced=tuple(replaced))
    if first(given, "diff", "patch", "unified_diff"):
        return Edit(path, patch=_UNIFIED.sub("", written))
    return Edit(path, replaced=(("", written),))
