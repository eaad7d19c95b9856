"""What a package needs to add a format. `docs/plugins.md` has a worked example.

A plug-in only maps a file to these plain values. The rest is inferred as for any format.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import Struct

from explorer.inputs import BadItem, InputFile, scan
from explorer.phrases import clip
from explorer.statements import Statement, stated

__all__ = ["Call", "LogFile", "LogFormat", "Message", "Record", "Run"]


class Call(Struct):
    tool: str
    arguments: Any
    """An object, or its JSON text."""
    id: str | None = None


class Message(Struct):
    line: int
    role: str
    """`system`, `user`, `assistant`, or `tool` for a result."""
    text: str | None = None
    calls: list[Call] = []
    answers: str | None = None
    """For a result, the id of its call."""
    failed: bool | None = None
    """For a result. None leaves it to the text."""
    time: Any = None
    """A datetime, a date in any spelling, or a number since 1970."""


class Run(Struct, tag=True):
    """One run of an agent."""

    id: str
    messages: list[Message]
    agent: str | None = None
    model: str | None = None
    tools: list[dict[str, Any]] | None = None
    """Their definitions, as OpenAI's API takes them."""
    is_whole: bool = False
    """Whether the messages are all that the model was shown. Only then is a value called made up."""
    task: str | None = None
    success: bool | None = None


class Record(Struct, tag=True):
    """One decision, under the keys of our decision records."""

    line: int
    keys: dict[str, Any]


class LogFile:
    def __init__(self, file: InputFile) -> None:
        self._file = file
        self.name = file.name
        self.data = file.data
        self.skipped: list[tuple[int | None, Statement]] = []

    @property
    def text(self) -> str:
        return self._file.text

    @property
    def first_objects(self) -> list[dict[str, Any]]:
        """Its first few JSON objects, by which to recognise it. Empty for a file that is not JSON."""
        return self._file.objects

    def objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each JSON object with its line. Whatever else the file holds is listed as skipped."""
        for item in scan(self.text):
            if isinstance(item, BadItem):
                self.skipped.append((item.line, item.message))
            elif isinstance(item.value, dict):
                yield item.line, item.value
            else:
                self.skipped.append((item.line, stated("json_not_an_object", text=clip(item.text, 40))))

    def skip(self, line: int | None, reason: str) -> None:
        """Say that something was not read, so that no check passes over it in silence."""
        self.skipped.append((line, stated("quoted", text=clip(reason, 300))))


class LogFormat(Struct, frozen=True):
    """What an entry point of the group `decision_explorer.formats` names."""

    description: str
    recognises: Callable[[LogFile], bool]
    """By its content. It is asked of every file, so it should be quick."""
    read: Callable[[LogFile], Iterable[Run | Record]]
