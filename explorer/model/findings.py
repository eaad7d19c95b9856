"""What could not be read, and what was read and looks wrong."""

import re
from collections.abc import Iterable
from typing import Any, Literal, get_args

from msgspec import UNSET, Struct, UnsetType

from explorer.phrases import place
from explorer.statements import Statement, stated
from .graph import Graph
from .nodes import Node, Ref

Severity = Literal["low", "medium", "high"]

_CLAUSE = re.compile("[.:] ")
_FILES_LISTED = 3
_ONLY_FORM = ("record_remark", "table_rows_short", "table_ids_renamed", "exported_remark")


def gravity(severity: object) -> int:
    """From 0 for low to 2 for high."""
    return get_args(Severity).index(severity)


class Problem(Struct, frozen=True):
    """Something in a file that could not be read, or was read with a stated assumption."""

    file: str
    line: int | None
    message: Statement
    harmless: bool = False
    """The file keeps to its format, so strict reading accepts it."""
    stands_for: int = 1
    """More where it is listed in place of many that are alike."""

    @property
    def is_only_form(self) -> bool:
        """Whether the file breaks its format here, and yet nothing is lost."""
        return self.message.code in _ONLY_FORM

    def __str__(self) -> str:
        return f"{place(self.file, self.line)}: {self.message}"


def count_problems(problems: Iterable[Problem]) -> int:
    return sum(problem.stands_for for problem in problems)


class Finding(Struct, frozen=True):
    """Something that was read correctly and looks wrong."""

    kind: str
    subject: str
    message: Statement
    file: str
    line: int | None = None
    graph: str | None = None
    node: str | None = None
    """None where the finding is about no node of the case, or was made before the case had nodes."""
    breaks: bool = False
    """Whether it makes the verdict `broken`."""
    # Only findings about one value of a call, and about a reviewer's rules, have these.
    decision: str | UnsetType | None = UNSET
    argument: str | UnsetType = UNSET
    value: Any = UNSET
    rule: str | UnsetType = UNSET
    rules: list[str] | UnsetType = UNSET
    severity: str | UnsetType = UNSET
    values: dict[str, Any] | UnsetType = UNSET
    quote: str | UnsetType = UNSET
    """The recorded words that it rests on, without any credential."""
    step: str | UnsetType = UNSET
    """Of a trace. A reply is a step, and no decision."""
    source: str | UnsetType | None = UNSET
    """The call whose result holds the quote."""
    judge: str | UnsetType = UNSET
    basis: str | UnsetType = UNSET
    """These two are of a finding that is a model's judgement."""
    id: str | UnsetType = UNSET
    """Of a finding of an audit. It is the same in every later version of the log."""
    # With a review, its place in the register.
    status: str | UnsetType = UNSET
    owner: str | UnsetType | None = UNSET
    note: str | UnsetType | None = UNSET

    @property
    def ref(self) -> Ref | None:
        return None if self.graph is None or self.node is None else Ref(self.graph, self.node)

    def __str__(self) -> str:
        return f"{place(self.file, self.line)}: {self.message}"


def finding_about(graph: Graph, node: Node, kind: str, message: Statement) -> Finding:
    return Finding(kind, node.id, message, node.file, node.line, graph.id, node.id)


def kind_of_message(message: str) -> str:
    """Its code. Words from an export or a plug-in have none, and those of one kind end alike."""
    if not isinstance(message, Statement) or message.code == "quoted":
        return _CLAUSE.split(message)[-1]
    return kind_of_message(message.values["parts"][0]) if message.code == "sentences" else message.code


def by_kind(remarks: Iterable[Problem | Finding]) -> list[str]:
    """A line for each, but one line and a count for a kind that is in many files."""
    kinds: dict[str, list[Problem | Finding]] = {}
    for remark in remarks:
        kinds.setdefault(kind_of_message(remark.message), []).append(remark)
    lines: list[str] = []
    for first, *others in kinds.values():
        if len(files := {remark.file for remark in others} - {first.file}) < _FILES_LISTED:
            lines += map(str, (first, *others))
        else:
            more = sum(remark.stands_for if isinstance(remark, Problem) else 1 for remark in others)
            lines.append(f"{first} {stated('alike_in_other_files', number=more, files=len(files))}")
    return lines
