"""Finding the files of a case: on disk, in folders, in zips and under gzip. Nothing is extracted to disk."""

import codecs
import gzip
import io
import lzma
import os
import traceback
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

from explorer.errors import InputError, LimitError
from explorer.formats.json_stream import BadItem, Item, scan
from explorer.formats.signatures import foreign_kind
from explorer.formats.text import decode, printable
from explorer.limits import LIMITS, MB
from explorer.model import Problem

SQLITE = b"SQLite format 3\0"
WAL = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_HEAD = MB
_RECOGNISED_BY = 50
_SYSTEM_NAMES = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", ".git"}
_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    NotImplementedError,
    OverflowError,
)
_USUAL_EXPANSION = 50


@dataclass
class InputFile:
    """One file's bytes, under the relative name by which messages refer to it."""

    name: str
    data: bytes

    @cached_property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def binary(self) -> bool:
        """Whether it is an SQLite database or one of the files that SQLite keeps beside one."""
        return self.data.startswith((SQLITE, *WAL)) or (self.name.endswith("-shm") and b"\0" in self.data[:8])

    @cached_property
    def foreign(self) -> str | None:
        """What it is, if it is a kind of file that is never read."""
        return foreign_kind(self.data)

    @cached_property
    def decoded(self) -> tuple[str, Problem | None]:
        text, assumption = decode(self.data)
        return text, assumption and Problem(self.name, *assumption, harmless=True)

    @property
    def is_decoded(self) -> bool:
        return "decoded" in vars(self)

    @cached_property
    def objects(self) -> list[dict[str, Any]]:
        """The first few JSON objects, by which a format recognises the file."""
        if self.foreign:
            return []
        if len(self.data) > _HEAD and (lines := _leading_objects(self.data)):
            return lines
        self._rest = scan(self.decoded[0])
        self._head: list[Item | BadItem] = []
        objects = []
        for item in self._rest:
            self._head.append(item)
            if isinstance(item, Item) and isinstance(item.value, dict):
                objects.append(item.value)
            if len(objects) == _RECOGNISED_BY or len(self._head) == 5_000:
                break
        return objects

    def items(self) -> Iterator[Item | BadItem]:
        """Every JSON value. The first call goes on from where recognition stopped."""
        if "_rest" in vars(self):
            return chain(vars(self).pop("_head"), vars(self).pop("_rest"))
        return scan(self.decoded[0])


def _leading_objects(data: bytes) -> list[dict[str, Any]]:
    """The first lines of a large JSON Lines file, which spares decoding all of it.

    Empty for anything else.
    """
    lines = data[:_HEAD].removeprefix(codecs.BOM_UTF8).split(b"\n", _RECOGNISED_BY)[:-1]
    items = (
        list(scan(decode(b"\n".join(lines))[0]))
        if len(lines) == _RECOGNISED_BY and lines[0][:1] == b"{"
        else []
    )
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
    return any(part.lower() in _SYSTEM_NAMES or part.startswith("._") for part in name.split("/"))


def read_paths(paths: Sequence[str | os.PathLike[str]]) -> tuple[list[InputFile], list[Problem]]:
    """The files at these paths, each once, and those in folders that could not be read."""
    roots = list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths))  # noqa: PTH100
    # The latest rows of an SQLite database are in the write-ahead log beside it.
    roots = list(dict.fromkeys([*roots, *(Path(f"{r}-wal") for r in roots if os.path.isfile(f"{r}-wal"))]))  # noqa: PTH113
    shared = Counter(root.name for root in roots)
    problems: list[Problem] = []
    names: dict[Path, str] = {}
    foreseen = _Budget()
    for root in roots:
        base = root.parent
        if shared[root.name] > 1:
            base = Path(os.path.commonpath([other for other in roots if other.name == root.name]))
        for path in _walk(root, problems) if root.is_dir() else [root]:
            if path not in names:
                names[path] = printable(path.relative_to(base).as_posix())
                with suppress(OSError):
                    foreseen.spend(names[path], path.stat().st_size)
    files: list[InputFile] = []
    budget, named = _Budget(), set(roots)
    for path, name in names.items():
        try:
            if path not in named and not path.is_file():
                raise OSError(0, "Not a regular file")
            with within_memory(name), path.open("rb") as stream:
                # A pipe has no size to check beforehand.
                data = stream.read() if path.is_file() else _Budget().read(name, stream)
            budget.spend(name, len(data))
            files.append(InputFile(name, data))
        except OSError as error:
            message = f"Cannot be read ({error.strerror}). Check the path and its permissions."
            if path in named:
                raise InputError(f"{printable(str(path))}: {message}") from None
            problems.append(Problem(name, None, message))
    return files, problems


def _walk(root: Path, problems: list[Problem]) -> Iterator[Path]:
    def skipped(path: Path, why: str) -> None:
        problems.append(Problem(printable(path.relative_to(root.parent).as_posix()), None, why))

    def unlisted(error: OSError) -> None:
        skipped(
            Path(error.filename), f"The folder cannot be listed ({error.strerror}). Check its permissions."
        )

    for folder, folders, names in os.walk(root, onerror=unlisted):
        folders[:] = sorted(name for name in folders if not is_system_file(name))
        for name in folders:
            if Path(folder, name).is_symlink():
                skipped(Path(folder, name), "A link to a folder is not followed. Name the folder itself.")
        yield from (Path(folder, name) for name in sorted(names) if not is_system_file(name))


def unpack(files: Iterable[InputFile]) -> tuple[list[InputFile], list[Problem]]:
    """Replace each zip by its members and each gzip by its content. Every name comes out unique."""
    budget = _Budget()
    plain: dict[str, InputFile] = {}
    problems: list[Problem] = []
    pending = [(file, 0) for file in files][::-1]
    while pending:
        file, depth = pending.pop()
        if is_system_file(file.name):
            continue
        if file.foreign or not file.data.startswith((b"PK\x03\x04", b"PK\x05\x06", b"\x1f\x8b")):
            if not depth:
                budget.spend(file.name, len(file.data))
            name, number = file.name, 1
            while name in plain:
                number += 1
                name = str(file.path.with_stem(f"{file.path.stem} ({number})"))
            plain[name] = InputFile(name, file.data)
        elif depth == LIMITS.archive_depth:
            raise LimitError(f"{file.name}: archives are nested more than {depth} deep. Unpack it first.")
        else:
            open_archive = _unzip if file.data.startswith(b"PK") else _gunzip
            pending.extend((member, depth + 1) for member in open_archive(file, budget, problems)[::-1])
    return list(plain.values()), problems


def _gunzip(file: InputFile, budget: "_Budget", problems: list[Problem]) -> list[InputFile]:
    name = file.name[:-3] if file.path.suffix.lower() == ".gz" else file.name
    _refuse_bomb(file, budget)
    parts: list[bytes] = []
    try:
        budget.read(file.name, gzip.GzipFile(fileobj=io.BytesIO(file.data)), parts)
    except _DAMAGED:
        message = "The gzip is damaged or cut off; only its readable start was used. Get a complete copy."
        problems.append(Problem(file.name, None, message))
    return [InputFile(name, b"".join(parts))]


def _refuse_bomb(file: InputFile, budget: "_Budget") -> None:
    """A gzip does not state its size. One that expands unusually fast is measured without being kept."""
    packed, size = io.BytesIO(file.data), 0
    with suppress(*_DAMAGED), gzip.GzipFile(fileobj=packed) as stream:
        while part := stream.read1(MB):
            size += len(part)
            budget.check(file.name, size)
            _check_expansion(file.name, size, packed.tell())
            if 8 * MB < size < _USUAL_EXPANSION * packed.tell():
                return


def _check_expansion(name: str, size: int, packed: int) -> None:
    if size > max(64 * MB, LIMITS.expansion * packed):
        raise LimitError(
            f"{name}: it expands to more than {LIMITS.expansion} times its size. "
            "If it really is a log, unpack it first."
        )


def _unzip(file: InputFile, budget: "_Budget", problems: list[Problem]) -> list[InputFile]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.data))
    except _DAMAGED:
        problems.append(Problem(file.name, None, "The zip is damaged or cut off. Get a complete copy."))
        return []
    listed = []
    for info in sorted(archive.infolist(), key=lambda info: info.filename):
        inner = info.filename.replace("\\", "/")
        if not inner.endswith("/") and not is_system_file(inner):
            parts = (part for part in inner.split("/") if part not in ("", ".", ".."))
            listed.append(("/".join([file.name, *parts]), info))
    # zipfile gives no more of a member than the size that it states.
    budget.foresee((name, info.file_size) for name, info in listed)
    _check_expansion(file.name, sum(info.file_size for _, info in listed), len(file.data))
    members = []
    for name, info in listed:
        if info.flag_bits & 1:
            problems.append(Problem(name, None, "It is protected by a password. Unpack the zip first."))
            continue
        try:
            with archive.open(info) as stream:
                members.append(InputFile(name, budget.read(name, stream)))
        except _DAMAGED as error:
            problems.append(Problem(name, None, f"It cannot be unpacked ({error}). Make the zip again."))
    if not archive.infolist():
        problems.append(Problem(file.name, None, "The zip is empty."))
    return members


class _Budget:
    """Counts files and bytes as they are read, so that a refusal comes before the memory is used."""

    def __init__(self) -> None:
        self._files = 0
        self._bytes = 0

    def check(self, name: str, size: int) -> None:
        remedy = "Split it, and open one part at a time."
        if size > LIMITS.file_bytes:
            raise LimitError(f"{name}: it is larger than {LIMITS.file_bytes // MB:,} MB. {remedy}")
        if self._bytes + size > LIMITS.case_bytes:
            raise LimitError(f"{name}: the case is larger than {LIMITS.case_bytes // MB:,} MB. {remedy}")
        if self._files >= LIMITS.files:
            raise LimitError(f"{name}: the case has more than {LIMITS.files:,} files. {remedy}")

    def foresee(self, sizes: Iterable[tuple[str, int]]) -> None:
        """Refuse these files together, before the first of them is read."""
        trial = copy(self)
        for name, size in sizes:
            trial.spend(name, size)

    def spend(self, name: str, size: int) -> None:
        self.check(name, size)
        self._files += 1
        self._bytes += size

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
