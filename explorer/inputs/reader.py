"""What a format provides, and what it reads into."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from explorer.errors import ArgumentError, LimitError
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
from explorer.model.columns import Columns
from explorer.phrases import clip
from explorer.statements import Statement, stated
from explorer.times import DateOrder, date_orders, parse_time
from .files import InputFile
from .json_stream import BadItem, Item
from .parts import Part


@dataclass
class FileDates:
    """Whether a file writes 03/04/2026 day first. Only times count: a question may have another author."""

    order: DateOrder | None = None
    """What an earlier reading of the file settled."""
    _shown: Mapping[DateOrder, str] = field(default_factory=dict)
    """For each order, the first time that can be read in no other."""
    _open: tuple[int | None, str] | None = None
    """The first time that can be read in both."""

    def parse(self, line: int | None, value: object) -> datetime:
        if isinstance(value, str) and (orders := date_orders(value)):
            if len(orders) == 1:
                moment = parse_time(value)
                self._shown = {orders[0]: value, **self._shown}
                return moment
            self._open = self._open or (line, value)
        return parse_time(value, self.order)

    def settled(self) -> DateOrder | None:
        """The order, if some time needs one and the others all agree on it."""
        return next(iter(self._shown)) if self._open and len(self._shown) == 1 else None

    def assumption(self) -> tuple[int | None, Statement] | None:
        """The line and the warning that is due if `order` was used."""
        if not (self.order and self._open):
            return None
        line, example = self._open
        return line, stated(
            "input_date_order", example=example, order=self.order, settling=self._shown[self.order]
        )


class Remark(NamedTuple):
    """Something that may hold for many parts of a file. It is reported once, with a count."""

    file: str
    code: str
    values: tuple[tuple[str, Hashable], ...]
    """Those of its statement, apart from the count."""
    harmless: bool


class Share(NamedTuple):
    """Which traces to read, of files that each hold many, and that each go on in the next."""

    home: str
    """The file in which they begin. What is wrong with another is reported with its own share."""
    traces: tuple[str, ...]


class Indexer(NamedTuple):
    """How a format goes through a large file quickly. The loader remembers the result."""

    index_of: Callable[[InputFile, Any, Progress], Any]
    """It is also given the index of the file's first bytes, if there is one, and leaves that as it is."""
    stored_as: type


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
    remarks: list[tuple[Remark, int | None]] = field(default_factory=list)
    """Each with its line, until its format has turned them into problems."""
    progress: Progress = field(default=unwatched)
    """Told how many bytes of a long file have been read."""
    columns: Columns | None = None
    indexes: dict[str, Any] = field(default_factory=dict)
    """By file, what its format's `Indexer` gave."""
    wants_ties: bool = False
    ties: defaultdict[str, dict[str, set[str]]] = field(default_factory=lambda: defaultdict(dict))
    """By file and trace, the names by which runs may be joined to those of other files.

    Files that share none have no effect on each other. Those of a file as a whole are under the empty name.
    """
    share: Share | None = None
    dates: defaultdict[str, FileDates] = field(default_factory=lambda: defaultdict(FileDates))
    """By the name of the file."""

    def add(self, other: "Reading") -> None:
        for own, further in zip(_parts(self), _parts(other), strict=True):
            own += further


_parts = attrgetter("graphs", "snapshots", "chain", "tombstones", "extras", "problems", "findings")


class SourceFile:
    """One file while it is read, and what is wrong with it."""

    def __init__(self, file: InputFile, reading: Reading) -> None:
        self.input, self.name, self.reading = file, file.name, reading
        self.skipped = 0

    @property
    def path(self) -> PurePosixPath:
        return self.input.path

    @property
    def dates(self) -> FileDates:
        return self.reading.dates[self.name]

    def read(self) -> None:
        """Add what it holds to the reading. The reader of a `file_format` overrides this."""
        raise NotImplementedError

    def problem(self, line: int | None, message: Statement, *, harmless: bool = False) -> None:
        self.reading.problems.append(Problem(self.name, line, message, harmless))

    def finding(self, kind: str, subject: str, message: Statement, line: int | None = None) -> None:
        self.reading.findings.append(Finding(kind, subject, message, self.name, line))

    def skip(self, line: int, message: Statement) -> None:
        """List a line that cannot be read. A file of little else is refused, before it takes for ever."""
        self.problem(line, message)
        self.skipped += 1
        if self.skipped > LIMITS.bad_lines:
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
                self.skip(item.line, stated("json_not_an_object", text=clip(item.text, 40)))

    def moment(self, line: int | None, key: str, value: Any) -> datetime | None:
        """The time in a key. An unreadable one is a problem, and stays unknown."""
        try:
            return None if value is None else self.dates.parse(line, value)
        except ArgumentError as error:
            self.problem(line, stated("input_time_unknown", key=key, error=error))
            return None


@dataclass(frozen=True)
class Format:
    name: str
    """As `summary` reports it."""
    description: str
    claim: Callable[[Sequence[InputFile]], list[InputFile]] = lambda files: []
    """Which of these files are in this format, judged by their content."""
    read: Callable[[Sequence[InputFile], Reading], None] = lambda files, reading: None
    beside: Callable[[Sequence[InputFile], Sequence[InputFile]], list[InputFile]] | None = None
    """Given its files and the others, those that its tool keeps beside its logs. No format reads them."""
    repeats: Callable[[Sequence[InputFile]], list[InputFile]] | None = None
    """Of all files, those that hold its logs again. It is asked before any format claims them."""
    take: Callable[[Sequence[InputFile], Reading], list[InputFile]] | None = None
    """In place of `claim` and `read`, where only reading a file shows whether it fits."""
    stands_alone: bool = False
    """Whether each file is read without regard to any other."""
    indexer: Indexer | None = None
    runs: Literal["by file", "by trace", "together"] | None = None
    """For a format of traces, how its `Reading.ties` part them. The last gives none."""
    parts: Callable[[Case, CaseFile], list[Part]] | None = None
    """What a checkpoint names in a file, where that is not its JSON values and lines."""
    earlier_parts: Callable[[Case, CaseFile], list[Part]] | None = None
    """What a checkpoint before version 3 names in it, where that is less."""
    name_matters: bool = False
    """Whether a file's name is part of its meaning, so that a rename since a checkpoint is a break."""
    grows: bool = True
    """False where a file is written once, so that any addition to it is a break."""
    links: frozenset[str] = frozenset()
    """Keys whose values follow from earlier records, and so change when a chain is computed anew."""
    tables: Callable[[Case, CaseFile], list[list[str]] | None] = lambda case, file: None
    """For a database, the rows of each of its tables as JSON, which a checkpoint takes for its parts."""


def file_format(
    name: str, description: str, fits: Callable[[InputFile], object], reader: type[SourceFile], **traits: Any
) -> Format:
    """A format whose files each stand alone."""

    def read_each(files: Sequence[InputFile], reading: Reading) -> None:
        for file in files:
            reader(file, reading).read()

    return Format(
        name,
        description,
        lambda files: [f for f in files if f.fits(name, fits)],
        read_each,
        stands_alone=True,
        **traits,
    )
