"""The files of a case: finding them on disk, and reading their bytes within the limits."""

# ruff: noqa: PTH

import codecs
import hashlib
import io
import itertools
import os
import re
import time
import traceback
import zipfile
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath
from stat import S_ISREG
from typing import Any

from explorer.errors import InputError, LimitError
from explorer.limits import LIMITS, MB, Limits
from explorer.model import Case, CaseFile, Problem
from explorer.phrases import listing
from explorer.statements import Statement, stated
from .json_stream import BadItem, Item, scan
from .signatures import PARQUET, WORKBOOK, foreign_kind
from .text import decode, printable

SQLITE = b"SQLite format 3\0"
WAL = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_HEAD = MB
_RECOGNISED_BY = 50
_TICK = 3 * 10**9
"""Two writes within so many nanoseconds may get the same time from a file system."""
_SYSTEM_NAME = re.compile(
    r"(?:^|/)(?:\._|(?:__macosx|\.ds_store|thumbs\.db|desktop\.ini|\.git)(?:/|\Z))", re.IGNORECASE
)


@dataclass(slots=True)
class Bookmark:
    """Where the hashing and the reading of some bytes stopped, to go on from when more are added."""

    hasher: Any = None
    stops: dict[object, Any] = field(default_factory=dict)
    """What each reader needs to go on, under a key of its own."""
    verdicts: dict[str, bool] = field(default_factory=dict)
    """Whether the file looks like each format that has asked."""
    is_recognised: bool = False
    """Whether all that the formats look at is there, so that no added line can change a verdict."""
    status: object = None
    """What the file system said of them, if any later write is sure to change that."""


@dataclass
class InputFile:
    """One file's bytes, under the relative name by which messages refer to it."""

    name: str
    data: bytes
    _begun: Iterator[Item | BadItem] | None = field(default=None, compare=False, repr=False)
    bookmark: Bookmark = field(default_factory=Bookmark, compare=False, repr=False)
    is_unwrapped: bool = False
    """It holds only what each row of the real file has under one key."""

    @property
    def sha256(self) -> str:
        self.bookmark.hasher = self.bookmark.hasher or hashlib.sha256(self.data)
        return str(self.bookmark.hasher.hexdigest())

    @property
    def known_sha256(self) -> str | None:
        return self.sha256 if self.bookmark.hasher else None

    def after(self, earlier: "InputFile | None") -> "InputFile":
        """Take over the work on an earlier reading, if every byte of that is still in its place."""
        if earlier is None or not self.data.startswith(earlier.data):
            return self
        own, taken = self.bookmark, earlier.bookmark
        own.stops = dict(taken.stops)
        if taken.hasher:
            own.hasher = taken.hasher.copy()
            own.hasher.update(memoryview(self.data)[len(earlier.data) :])
        if len(self.data) == len(earlier.data):
            self.data = earlier.data
        if self.data is earlier.data or taken.is_recognised:
            own.verdicts, own.is_recognised = taken.verdicts, taken.is_recognised
        return self

    def fits(self, file_format: str, test: "Callable[[InputFile], object]") -> bool:
        """The test is made once. Of a file with `objects`, it may look at those and the first megabyte."""
        verdicts = self.bookmark.verdicts
        if file_format not in verdicts:
            verdicts[file_format] = bool(test(self))
        return verdicts[file_format]

    @cached_property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def stem(self) -> str:
        """As `path.stem`, since pathlib takes longer over a small file than parsing it does."""
        stem, _, suffix = self.name.rpartition("/")[2].rpartition(".")
        return stem if stem and suffix else self.path.stem

    @property
    def binary(self) -> bool:
        """Whether it is an SQLite database or one of the files that SQLite keeps beside one."""
        return self.data.startswith((SQLITE, *WAL)) or (self.name.endswith("-shm") and b"\0" in self.data[:8])

    @cached_property
    def foreign(self) -> str | None:
        """The code of the statement that says what it is, if it is neither text nor an archive."""
        return foreign_kind(self.data)

    @cached_property
    def text(self) -> str:
        return decode(self.data)

    @cached_property
    def objects(self) -> list[dict[str, Any]]:
        """The first few JSON objects, by which a format recognises the file."""
        if self.foreign or b"{" not in self.data:
            return []
        # A character takes up to four bytes.
        is_long = len(self.data) > 4 * _HEAD and self.data.startswith(b"{")
        if len(self.data) > _HEAD and (lines := _leading_objects(self.data)):
            self.bookmark.is_recognised = is_long
            return lines
        rest, head, objects = scan(self.text), [], []
        for item in rest:
            head.append(item)
            if isinstance(item, Item) and isinstance(item.value, dict):
                objects.append(item.value)
            if len(objects) == _RECOGNISED_BY or len(head) == 5_000:
                break
        self._begun = chain(head, rest)
        self.bookmark.is_recognised = is_long and len(head) == len(objects) == _RECOGNISED_BY
        return objects

    def items(self) -> Iterator[Item | BadItem]:
        """Every JSON value. The first call goes on from where recognition stopped."""
        begun, self._begun = self._begun, None
        return begun or scan(self.text)


def _leading_objects(data: bytes) -> list[dict[str, Any]]:
    """The start of large JSON Lines or of a long array, which spares decoding all of it. Otherwise empty."""
    head = data[:_HEAD].removeprefix(codecs.BOM_UTF8)
    lines, items = head.split(b"\n", _RECOGNISED_BY)[:-1], []
    if head[:1] == b"{" and len(lines) == _RECOGNISED_BY:
        items = list(scan(decode(b"\n".join(lines))))
    elif head[:1] == b"[" and len(data) <= LIMITS.line_length:
        items = list(itertools.islice(scan(decode(head[: _HEAD // 8])), _RECOGNISED_BY))
    objects = [item.value for item in items if isinstance(item, Item) and isinstance(item.value, dict)]
    return objects if len(objects) == len(items) >= _RECOGNISED_BY // 2 else []


@contextmanager
def within_memory(name: str) -> Iterator[None]:
    """A file within the limits may still be too much for a small machine."""
    try:
        yield
    except MemoryError as error:
        # The frames hold what was read so far, and even the message needs some room.
        traceback.clear_frames(error.__traceback__)
        remedy = "Split it and open one part at a time, or allow more memory."
        raise LimitError(f"{name}: there is not enough memory to open it. {remedy}") from None


def is_system_file(name: str) -> bool:
    """What macOS, Windows and git leave in folders and zips, and no person put there."""
    return bool(_SYSTEM_NAME.search(name))


def read_paths(
    paths: Sequence[str | os.PathLike[str]], earlier: Iterable[InputFile] = ()
) -> tuple[list[InputFile], list[Problem]]:
    """The files at these paths, each once, and those in folders that could not be read.

    One that was not touched since the `earlier` reading is taken from that. Of any other, every byte is
    compared with it, so that an edit cannot pass for growth.
    """
    known = {file.name: file for file in earlier}
    roots = list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths))
    # The latest rows of an SQLite database are in the write-ahead log beside it.
    roots = list(dict.fromkeys([*roots, *(Path(f"{r}-wal") for r in roots if os.path.isfile(f"{r}-wal"))]))
    problems: list[Problem] = []
    names, regular = _survey(roots, problems)
    files: list[InputFile] = []
    budget, named = Budget(), set(map(os.fspath, roots))
    for path, name in names.items():
        try:
            if path not in named and path not in regular:
                raise OSError(0, stated("input_irregular_file"))
            file, stamp = known.get(name), regular.get(path)
            if not (file and stamp and stamp == file.bookmark.status):
                file = InputFile(name, _bytes_at(path, name, path in regular)).after(file)
                file.bookmark.status = stamp
            budget.spend(name, len(file.data))
            files.append(file)
        except OSError as error:
            message = stated("input_unreadable", error=error.strerror)
            if path in named:
                raise InputError(f"{printable(str(path))}: {message}") from None
            problems.append(Problem(name, None, message))
    return files, problems


def _survey(roots: Sequence[Path], problems: list[Problem]) -> tuple[dict[str, str], dict[str, object]]:
    """The name of each file by its path, and the stamp of each regular one. Too much is refused unread."""
    long_ago = time.time_ns() - _TICK
    shared = Counter(root.name for root in roots)
    names: dict[str, str] = {}
    regular: dict[str, object] = {}
    foreseen = Budget()
    for root in roots:
        base = root.parent
        if shared[root.name] > 1:
            base = Path(os.path.commonpath([other for other in roots if other.name == root.name]))
        above = len(os.fspath(base).rstrip(os.sep)) + 1
        for path in _walk(root, problems):
            if path not in names:
                names[path] = printable(path[above:].replace(os.sep, "/"))
                with suppress(OSError):
                    status = os.stat(path)
                    foreseen.spend(names[path], status.st_size)
                    if S_ISREG(status.st_mode):
                        is_settled = max(status.st_mtime_ns, status.st_ctime_ns) < long_ago
                        regular[path] = _stamp(path, status) if is_settled else None
    return names, regular


def _bytes_at(path: str, name: str, is_regular: bool) -> bytes:
    with within_memory(name), open(path, "rb", buffering=0 if is_regular else -1) as stream:
        # A pipe has no size to check beforehand.
        return stream.read() if is_regular else Budget().read(name, stream)


def _stamp(path: str, status: os.stat_result) -> object:
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp_of(paths: Sequence[str]) -> list[object]:
    """Differs once any file at these paths has been written, added or removed. It reads none of them."""
    stamp: list[object] = []
    for root in (Path(name) for path in paths for name in (path, f"{path}-wal")):
        for path in _walk(root, []):
            with suppress(OSError):
                status = os.stat(path)
                if S_ISREG(status.st_mode):
                    stamp.append(_stamp(path, status))
    return stamp


def _walk(root: Path, problems: list[Problem]) -> Iterator[str]:
    """The paths stay text, since pathlib takes longer over a small file than reading it does."""

    def skipped(path: Path, why: Statement) -> None:
        problems.append(Problem(printable(path.relative_to(root.parent).as_posix()), None, why))

    def unlisted(error: OSError) -> None:
        skipped(Path(error.filename), stated("input_unlisted_folder", error=error.strerror))

    if not root.is_dir():
        yield os.fspath(root)
        return
    for folder, folders, names in os.walk(root, onerror=unlisted):
        folders[:] = sorted(name for name in folders if not is_system_file(name))
        for name in folders:
            if os.path.islink(os.path.join(folder, name)):
                skipped(Path(folder, name), stated("input_linked_folder"))
        yield from (os.path.join(folder, name) for name in sorted(names) if not is_system_file(name))


class Budget:
    """Counts files and bytes as they are read, so that a refusal comes before the memory is used."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._limits = limits or LIMITS
        self._files = 0
        self._bytes = 0

    def check(self, name: str, size: int) -> None:
        remedy = "Split it, and open one part at a time."
        if size > self._limits.file_bytes:
            raise LimitError(f"{name}: it is larger than {self._limits.file_bytes // MB:,} MB. {remedy}")
        if self._bytes + size > self._limits.case_bytes:
            raise LimitError(
                f"{name}: the case is larger than {self._limits.case_bytes // MB:,} MB. {remedy}"
            )
        if self._files >= self._limits.files:
            raise LimitError(f"{name}: the case has more than {self._limits.files:,} files. {remedy}")

    def foresee(self, sizes: Iterable[tuple[str, int]]) -> None:
        """Refuse these files together, before the first of them is read."""
        trial = copy(self)
        for name, size in sizes:
            trial.spend(name, size)

    def spend(self, name: str, size: int) -> None:
        self.check(name, size)
        self._files += 1
        self._bytes += size

    def refund(self, size: int) -> None:
        """For an archive, whose members count in its place."""
        self._files -= 1
        self._bytes -= size

    def read(self, name: str, stream: Any, parts: list[bytes] | None = None) -> bytes:
        """The stream's bytes. `parts` keeps what was read if the stream then fails."""
        parts = [] if parts is None else parts
        size = 0
        while part := stream.read1(MB):
            parts.append(part)
            size += len(part)
            self.check(name, size)
        self.spend(name, size)
        return b"".join(parts)


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A file that is named beside the case, such as a checkpoint."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot be read ({error.strerror}). Check the path.") from None


def unused_name(file: InputFile, taken: Container[str]) -> str:
    """The file's name, numbered if it is taken."""
    if file.name not in taken:
        return file.name
    names = (str(file.path.with_stem(f"{file.path.stem} ({number})")) for number in itertools.count(2))
    return next(name for name in names if name not in taken)


def inputs_of(case: Case) -> list[InputFile]:
    """Its files, to be read or stored again."""
    return [InputFile(file.name, file.data) for file in case.files]


def title_of(files: Iterable[InputFile | CaseFile]) -> str:
    """What to call these files together."""
    return listing(dict.fromkeys(file.name.split("/")[0] for file in files), 3)


def unpacked_size(file: InputFile) -> int:
    """What a workbook or a Parquet file says that it holds. For any other, its own size."""
    with suppress(zipfile.BadZipFile, OSError, ValueError):
        if file.foreign == WORKBOOK and file.data.startswith(b"PK"):
            return sum(info.file_size for info in zipfile.ZipFile(io.BytesIO(file.data)).infolist())
        if file.foreign == PARQUET:
            import pyarrow as pa
            import pyarrow.parquet as pq

            about = pq.read_metadata(pa.BufferReader(file.data))
            return int(about.num_rows * about.num_columns)
    return len(file.data)
