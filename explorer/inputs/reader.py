"""What a format provides, and what it reads into."""

from collections import defaultdict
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


class SourceFile:
    """One file while it is read, and what is wrong with it."""

    def __init__(self, file: InputFile, reading: Reading) -> None:
        self.input, self.name, self.path, self.reading = file, file.name, file.path, reading
        self.dates, self._skipped = reading.dates[file.name], 0

    def read(self) -> None:
        """Add what it holds to the reading. The reader of a `file_format` overrides this."""
        raise NotImplementedError

    def problem(self, line: int | None, message: str, *, harmless: bool = False) -> None:
        self.reading.problems.append(Problem(self.name, line, message, harmless))

    def finding(self, kind: str, subject: str, message: str, line: int | None = None) -> None:
        self.reading.findings.append(Finding(kind, subject, message, self.name, line))

    def skip(self, line: int, message: str) -> None:
        """List a line that cannot be read. A file of little else is refused, before it takes for ever."""
        self.problem(line, message)
        self._skipped += 1
        if self._skipped > LIMITS.bad_lines:
            first = next(problem for problem in self.reading.problems if problem.file == self.name)
            raise LimitError(
                f"{self.name}: more than {LIMITS.bad_lines:,} lines cannot be read. Remove them, and open it "
                f"again. The first: {first}"
            )

    def values(self, items: Iterable[Item | BadItem] | None = None) -> Iterator[Item]:
        """Its JSON objects, or those among these items. Everything else is listed as a problem."""
        for item in self.input.items() if items is None else items:
            if isinstance(item, BadItem):
                self.skip(item.line, item.message)
            elif isinstance(item.value, dict):
                yield item
            else:
                self.skip(item.line, f"Skipped {clip(item.text, 40)}: expected a JSON object here.")

    def moment(self, line: int | None, key: str, value: Any) -> datetime | None:
        """The time in a key. An unreadable one is a problem, and stays unknown."""
        try:
            return None if value is None else self.dates.parse(line, value)
        except ArgumentError as error:
            self.problem(line, f"`{key}` is treated as unknown: {error}")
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


def file_format(
    name: str,
    description: str,
    fits: Callable[[InputFile], object],
    reader: type[SourceFile],
    **traits: Any,
) -> Format:
    """A format whose files each stand alone."""

    def read_each(files: Sequence[InputFile], reading: Reading) -> None:
        for file in files:
            reader(file, reading).read()

    return Format(name, description, lambda files: list(filter(fits, files)), read_each, **traits)
