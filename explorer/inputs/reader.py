"""What a format provides, and what it reads into."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from explorer.errors import ArgumentError, LimitError
from explorer.inputs.dates import FileDates
from explorer.inputs.files import InputFile
from explorer.inputs.json_stream import BadItem, Item
from explorer.limits import LIMITS
from explorer.model import (
    Case,
    CaseFile,
    ChainEntry,
    Finding,
    Graph,
    Problem,
    Progress,
    Snapshot,
    Tombstone,
    unwatched,
)
from explorer.phrases import clip


@dataclass
class Reading:
    """The parts of a Case, while its files are being read."""

    graphs: list[Graph] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    chain: list[ChainEntry] = field(default_factory=list)
    tombstones: list[Tombstone] = field(default_factory=list)
    extras: list[object] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    progress: Progress = field(default=unwatched)
    """Told how many bytes of a long file have been read."""
    dates: defaultdict[str, FileDates] = field(default_factory=lambda: defaultdict(FileDates))
    """By the name of the file."""
    _skipped: Counter[str] = field(default_factory=Counter)

    def problem(self, file: InputFile, line: int | None, message: str, *, harmless: bool = False) -> None:
        self.problems.append(Problem(file.name, line, message, harmless))

    def skip(self, file: InputFile, line: int, message: str) -> None:
        """List a line that cannot be read. A file of little else is refused, before it takes for ever."""
        self.problem(file, line, message)
        self._skipped[file.name] += 1
        if self._skipped[file.name] > LIMITS.bad_lines:
            first = next(problem for problem in self.problems if problem.file == file.name)
            raise LimitError(
                f"{file.name}: more than {LIMITS.bad_lines:,} lines cannot be read. Remove them, and open it "
                f"again. The first: {first}"
            )

    def objects(self, file: InputFile, items: Iterable[Item | BadItem] | None = None) -> Iterator[Item]:
        """The JSON objects of the file, or among these items of it.

        Everything else is listed as a problem.
        """
        for item in file.items() if items is None else items:
            if isinstance(item, BadItem):
                self.skip(file, item.line, item.message)
            elif isinstance(item.value, dict):
                yield item
            else:
                self.skip(file, item.line, f"Skipped {clip(item.text, 40)}: expected a JSON object here.")

    def time(self, file: InputFile, line: int | None, key: str, value: Any) -> datetime | None:
        """The time in a key. An unreadable one is a problem, and stays unknown."""
        if value is None:
            return None
        try:
            return self.dates[file.name].parse(line, value)
        except ArgumentError as error:
            self.problem(file, line, f"`{key}` is treated as unknown: {error}")
            return None


@dataclass(frozen=True)
class Format:
    name: str
    """As `summary` reports it."""
    description: str
    claim: Callable[[Sequence[InputFile]], list[InputFile]]
    """Which of these files are in this format, judged by their content."""
    read: Callable[[Sequence[InputFile], Reading], None]
    name_matters: bool = False
    """Whether a file's name is part of its meaning, so that a rename since a checkpoint is a break."""
    grows: bool = True
    """False where a file is written once, so that any addition to it is a break."""
    tables: Callable[[Case, CaseFile], list[list[str]] | None] = lambda case, file: None
    """For a database, the rows of each of its tables as JSON, which a checkpoint takes for its parts."""
