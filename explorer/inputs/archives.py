"""Archives and compressed files, opened in memory and within the limits. Nothing is extracted to disk."""

import bz2
import copy
import gzip
import io
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import IO, Any

from explorer.errors import LimitError
from explorer.limits import LIMITS, MB, Limits
from explorer.model import OnDisk, Problem
from explorer.statements import stated
from .files import Budget, InputFile, is_system_file, unused_name
from .otlp_protobuf import frames_of, may_be_otlp, otlp_as_json
from .text import printable

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_ZSTD_IN_ZIP = 93
_COMPRESSIONS: dict[str, tuple[bytes, str, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", "gz", gzip.open),
    "zstd": (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", "zstd?", zstd.open),
    "bzip2": (rb"BZh\d1AY&SY", "bz2", bz2.open),
    "xz": (rb"\xfd7zXZ\0", "xz", lzma.open),
}
"""Each one's first bytes, its extension, and what opens it."""
_PACKED = re.compile(
    b"|".join(b"(?P<%s>%s)" % (name.encode(), each[0]) for name, each in _COMPRESSIONS.items())
    + rb"|(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<tar>.{257}ustar(?:\x0000|  \0))"
    + rb"|(?P<framed>[\0-\x08].{3}\x28\xb5\x2f\xfd)",
    re.DOTALL,
)
_DAMAGED = (
    zstd.ZstdError,
    tarfile.TarError,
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


def unpack(files: Iterable[InputFile], limits: Limits | None = None) -> tuple[list[InputFile], list[Problem]]:
    """Replace each archive and compressed file by what it holds. Every name comes out unique."""
    budget = Budget(limits)
    plain: dict[str, InputFile] = {}
    problems: list[Problem] = []
    pending = [(file, 0) for file in files][::-1]
    while pending:
        file, depth = pending.pop()
        if is_system_file(file.name):
            continue
        is_on_disk = isinstance(file.content, OnDisk)
        head = b"" if file.known_format else file.head
        if not (packed := _PACKED.match(head)) or file.foreign:
            if not depth:
                budget.spend(file.name, file.size, is_held=not is_on_disk)
            name = unused_name(file, plain)
            if may_be_otlp(head) and (as_json := otlp_as_json(name, file.data, problems)):
                plain[name] = InputFile(name, as_json)
            else:
                plain[name] = file.bare()
                plain[name].name = name
        elif depth == LIMITS.archive_depth:
            raise LimitError(f"{file.name}: archives are nested more than {depth} deep. Unpack it first.")
        else:
            kind = packed.lastgroup or ""
            open_archive = {"zip": _unzip, "tar": _untar, "framed": _unframe}.get(
                kind, partial(_inflate, kind)
            )
            pending.extend((member, depth + 1) for member in open_archive(file, budget, problems)[::-1])
    return list(plain.values()), problems


def _inflate(kind: str, file: InputFile, budget: Budget, problems: list[Problem]) -> list[InputFile]:
    _, extension, opener = _COMPRESSIONS[kind]
    name = re.sub(rf"(?i)(?<=[^/])\.{extension}$", "", file.name)
    _refuse_bomb(file, budget, opener)
    parts: list[bytes] = []
    try:
        budget.read(file.name, opener(io.BytesIO(file.data)), parts)
    except _DAMAGED:
        problems.append(Problem(file.name, None, stated("archive_cut_off", kind=kind)))
    content = b"".join(parts)
    if (inner := _PACKED.match(content)) and inner.lastgroup == "tar":
        budget.refund(len(content))
        return _untar(InputFile(file.name, content), budget, problems)
    return [InputFile(name, content)]


def _unframe(file: InputFile, budget: Budget, problems: list[Problem]) -> list[InputFile]:
    """The OpenTelemetry Collector compresses each request alone, and writes its length before it."""
    frames = frames_of(file.name, file.data, problems)
    # Protobuf messages that follow one another are one message, and JSON values are a stream.
    return _inflate("zstd", InputFile(file.name, b"".join(frames)), budget, problems)


def _inside(archive: str, member: str) -> str | None:
    """A member's name in the case. None for a folder, and for what a system leaves behind."""
    inner = printable(member).replace("\\", "/")
    if inner.endswith("/") or is_system_file(inner):
        return None
    return "/".join([archive, *(part for part in inner.split("/") if part not in ("", ".", ".."))])


def _untar(file: InputFile, budget: Budget, problems: list[Problem]) -> list[InputFile]:
    members = []
    try:
        with tarfile.open(fileobj=io.BytesIO(file.data), mode="r:") as archive:
            for info in archive:
                if info.isdir() or not (name := _inside(file.name, info.name)):
                    continue
                if info.isreg() and not info.issparse():
                    budget.spend(name, info.size)
                    members.append(
                        InputFile(name, file.data[info.offset_data : info.offset_data + info.size])
                    )
                else:
                    problems.append(Problem(name, None, stated("archive_special_member")))
    except _DAMAGED:
        problems.append(Problem(file.name, None, stated("archive_cut_off", kind="tar")))
    return sorted(members, key=lambda member: member.name)


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str, budget: Budget) -> bytes:
    if info.compress_type != _ZSTD_IN_ZIP:
        with archive.open(info) as stream:
            return budget.read(name, stream)
    # zipfile reads Zstandard only from Python 3.14, and then only a member's first frame.
    stored = copy.copy(info)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, info.compress_size
    del stored.CRC
    with archive.open(stored) as packed, zstd.open(packed) as frames:
        content = frames.read(info.file_size)
    budget.spend(name, len(content))
    if zlib.crc32(content) != info.CRC:
        raise zipfile.BadZipFile(stated("zip_wrong_checksum"))
    return content


def _refuse_bomb(file: InputFile, budget: Budget, opener: Callable[[IO[bytes]], Any]) -> None:
    """It does not state its size. One that expands unusually fast is measured without being kept."""
    packed, size = io.BytesIO(file.data), 0
    with suppress(*_DAMAGED), opener(packed) as stream:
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


def _unzip(file: InputFile, budget: Budget, problems: list[Problem]) -> list[InputFile]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.data))
    except _DAMAGED:
        problems.append(Problem(file.name, None, stated("zip_damaged")))
        return []
    listed = []
    for info in sorted(archive.infolist(), key=lambda info: info.filename):
        if name := _inside(file.name, info.filename):
            listed.append((name, info))
    # zipfile gives no more of a member than the size that it states.
    budget.foresee((name, info.file_size) for name, info in listed)
    _check_expansion(file.name, sum(info.file_size for _, info in listed), len(file.data))
    members = []
    for name, info in listed:
        if info.flag_bits & 1:
            problems.append(Problem(name, None, stated("zip_member_locked")))
            continue
        try:
            members.append(InputFile(name, _member(archive, info, name, budget)))
        except _DAMAGED as error:
            problems.append(Problem(name, None, stated("zip_member_damaged", error=error)))
    if not archive.infolist():
        problems.append(Problem(file.name, None, stated("zip_empty")))
    return members
