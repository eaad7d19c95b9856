"""Zips and gzips, opened in memory and within the limits. Nothing is extracted to disk."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress

from explorer.errors import LimitError
from explorer.limits import LIMITS, MB, Limits
from explorer.model import Problem
from .files import Budget, InputFile, is_system_file, unused_name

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


def unpack(files: Iterable[InputFile], limits: Limits | None = None) -> tuple[list[InputFile], list[Problem]]:
    """Replace each zip by its members and each gzip by its content. Every name comes out unique."""
    budget = Budget(limits)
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
            name = unused_name(file, plain)
            plain[name] = InputFile(name, file.data)
        elif depth == LIMITS.archive_depth:
            raise LimitError(f"{file.name}: archives are nested more than {depth} deep. Unpack it first.")
        else:
            open_archive = _unzip if file.data.startswith(b"PK") else _gunzip
            pending.extend((member, depth + 1) for member in open_archive(file, budget, problems)[::-1])
    return list(plain.values()), problems


def _gunzip(file: InputFile, budget: Budget, problems: list[Problem]) -> list[InputFile]:
    name = file.name[:-3] if file.path.suffix.lower() == ".gz" else file.name
    _refuse_bomb(file, budget)
    parts: list[bytes] = []
    try:
        budget.read(file.name, gzip.GzipFile(fileobj=io.BytesIO(file.data)), parts)
    except _DAMAGED:
        message = "The gzip is damaged or cut off; only its readable start was used. Get a complete copy."
        problems.append(Problem(file.name, None, message))
    return [InputFile(name, b"".join(parts))]


def _refuse_bomb(file: InputFile, budget: Budget) -> None:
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


def _unzip(file: InputFile, budget: Budget, problems: list[Problem]) -> list[InputFile]:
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
