"""The files of a case, and reading their bytes within the limits."""

import codecs
import hashlib
import io
import itertools
import os
import re
import traceback
import zipfile
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import structs

from explorer.errors import InputError, LimitError
from explorer.limits import LIMITS, MB, Limits
from explorer.model import Case, CaseFile, OnDisk
from explorer.phrases import in_bytes, listing
from .json_stream import BadItem, Item, scan
from .signatures import PARQUET, WORKBOOK, foreign_kind
from .text import decode

SQLITE = b"SQLite format 3\0"
WAL = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_HEAD = MB
_RECOGNISED_BY = 50
_SYSTEM_NAME = re.compile(
    r"(?:^|/)(?:\._|(?:__macosx|\.ds_store|thumbs\.db|desktop\.ini|\.git)(?:/|\Z))", re.IGNORECASE
)


@dataclass
class InputFile:
    """One file's bytes, under the relative name by which messages refer to it."""

    name: str
    content: bytes | OnDisk
    is_unwrapped: bool = False
    """It holds only what each row of the real file has under one key."""
    known_sha256: str | None = field(default=None, compare=False)
    stamp: object = field(default=None, compare=False)
    """What the file system said of it, if any later write is sure to change that."""
    verdicts: dict[str, bool] = field(default_factory=dict, compare=False, repr=False)
    """Whether it looks like each format that has asked."""
    known_format: str | None = field(default=None, compare=False)
    """The format of traces in which it was found to be. No other needs to look at it."""
    _begun: Iterator[Item | BadItem] | None = field(default=None, compare=False, repr=False)

    @cached_property
    def data(self) -> bytes:
        return self.content.read() if isinstance(self.content, OnDisk) else self.content

    @property
    def size(self) -> int:
        return self.content.size if isinstance(self.content, OnDisk) else len(self.content)

    @property
    def head(self) -> bytes:
        """Enough to tell an archive, and JSON."""
        return self.content.head(512) if isinstance(self.content, OnDisk) else self.content[:512]

    @property
    def sha256(self) -> str:
        """From here on, no other bytes are read in its name."""
        if self.known_sha256 is None:
            is_unread = isinstance(self.content, OnDisk) and "data" not in vars(self)
            self.settle(self.content.digest() if is_unread else hashlib.sha256(self.data).hexdigest())  # type: ignore[union-attr]
        return str(self.known_sha256)

    def settle(self, sha256: str) -> None:
        self.known_sha256 = sha256
        if isinstance(self.content, OnDisk):
            self.content = structs.replace(self.content, sha256=sha256)

    def hold(self) -> None:
        """Keep its bytes in memory."""
        self.content = self.data

    def bare(self) -> "InputFile":
        """The same file, without what was read or parsed of it."""
        known = self.known_sha256, self.stamp, self.verdicts, self.known_format
        return InputFile(self.name, self.content, self.is_unwrapped, *known)

    def fits(self, file_format: str, test: "Callable[[InputFile], object]") -> bool:
        """The test is made once."""
        if self.known_format:
            return file_format == self.known_format
        if file_format not in self.verdicts:
            self.verdicts[file_format] = bool(test(self))
        return self.verdicts[file_format]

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
        if len(self.data) > _HEAD and (lines := _leading_objects(self.data)):
            return lines
        rest, head, objects = scan(self.text), [], []
        for item in rest:
            head.append(item)
            if isinstance(item, Item) and isinstance(item.value, dict):
                objects.append(item.value)
            if len(objects) == _RECOGNISED_BY or len(head) == 5_000:
                break
        self._begun = chain(head, rest)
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


class Budget:
    """Counts files and bytes as they are read, so that a refusal comes before the memory is used."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._limits = limits or LIMITS
        self._files = 0
        self._bytes = 0
        self._held = 0

    def check(self, name: str, size: int, *, is_held: bool = True) -> None:
        """`is_held` is false for bytes that may stay on disk."""
        limits, remedy = self._limits, "Split it, and open one part at a time."
        if size > limits.file_bytes:
            raise LimitError(f"{name}: it is larger than {in_bytes(limits.file_bytes)}. {remedy}")
        if self._bytes + size > limits.case_bytes:
            raise LimitError(f"{name}: the case is larger than {in_bytes(limits.case_bytes)}. {remedy}")
        if is_held and self._held + size > limits.held_bytes:
            raise LimitError(
                f"{name}: more than {in_bytes(limits.held_bytes)} would have to be in memory at once. "
                "Agents' logs may be larger if they are unpacked in a folder: name that to a command, or "
                "to `decision-explorer serve`. Open anything else one part at a time."
            )
        if self._files >= limits.files:
            raise LimitError(f"{name}: the case has more than {limits.files:,} files. {remedy}")

    def foresee(self, sizes: Iterable[tuple[str, int]]) -> None:
        """Refuse these files together, before the first of them is read."""
        trial = copy(self)
        for name, size in sizes:
            trial.spend(name, size)

    def spend(self, name: str, size: int, *, is_held: bool = True) -> None:
        self.check(name, size, is_held=is_held)
        self._files += 1
        self._bytes += size
        self._held += size if is_held else 0

    def refund(self, size: int) -> None:
        """For an archive, whose members count in its place."""
        self._files -= 1
        self._bytes -= size
        self._held -= size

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


def check_room(files: Iterable[InputFile | CaseFile]) -> None:
    """Refuse these files if they cannot all be in memory at once."""
    Budget().foresee((file.name, file.size) for file in files)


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
    return [InputFile(file.name, file.content, known_sha256=file.known_sha256) for file in case.files]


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
