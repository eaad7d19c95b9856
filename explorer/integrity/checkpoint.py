"""A checkpoint: the digest of every file of a case and of every part of it, for the reviewer to keep."""

import hashlib
import json
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from explorer.errors import InputError, check_version
from explorer.formats.registry import format_named
from explorer.inputs import InputFile, decode
from explorer.inputs.files import read_file
from explorer.inputs.parts import Part, part_of, split
from explorer.model import Case, CaseFile
from explorer.model.columns import Columns

CHECKPOINT_VERSION = 3
_FORMAT = "decision-explorer.checkpoint"
_REMEDY = "Use the file that `decision-explorer checkpoint` or the Audit page wrote."


class PartDigest(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One record, edge, event, span or other part of a file."""

    digest: str
    noun: str
    id: str | None = None
    graph: str | None = None
    content: Annotated[
        str | None, Meta(description="Since version 2: the digest without the hashes that chain it, if any")
    ] = None


class FileDigest(Struct, frozen=True):
    name: str
    size: Annotated[int, Meta(ge=0)]
    sha256: str
    format: Annotated[str | None, Meta(description="Null if the file was not read")]
    parts: list[PartDigest]


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """What a case held at one moment. It has ids and digests, and no other content."""

    format: Literal["decision-explorer.checkpoint"]
    schema_version: int
    taken_at: Annotated[datetime, Meta(tz=True)]
    files: list[FileDigest]
    fingerprint: Annotated[str, Meta(description="SHA-256 over the rest of this file")]
    columns: Annotated[Columns | None, Meta(description="What the columns of its tables mean")] = None

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def as_bytes(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"

    def is_intact(self) -> bool:
        return self.fingerprint == _fingerprint(self.taken_at, self.files, self.columns)


def _fingerprint(taken_at: datetime, files: list[FileDigest], columns: Columns | None) -> str:
    def row(part: PartDigest) -> tuple[object, ...]:
        # Version 1 had no `content`, not even as null.
        return msgspec.structs.astuple(part)[: 5 if part.content is not None else 4]

    plain = [msgspec.structs.asdict(file) | {"parts": list(map(row, file.parts))} for file in files]
    return hashlib.sha256(msgspec.json.encode([taken_at, plain, *filter(None, [columns])])).hexdigest()


def is_database(case: Case, file: CaseFile) -> bool:
    """Its rows can change while its bytes do not."""
    return format_named(file.format).tables(case, file) is not None


def files_of(case: Case) -> list[CaseFile]:
    """The case's files. Those that SQLite keeps beside a database come and go, so they count as not read."""
    return [
        msgspec.structs.replace(file, format=None)
        if InputFile(file.name, file.data).binary and not is_database(case, file)
        else file
        for file in case.files
    ]


def covers_less(version: int, file: CaseFile | FileDigest) -> bool:
    """Whether a checkpoint of this version leaves out some of the file, as it did of tables."""
    return version < 3 and format_named(file.format).earlier_parts is not None


def parts_of(case: Case, file: CaseFile, version: int = CHECKPOINT_VERSION) -> list[Part]:
    """As a checkpoint of this version cuts the file."""
    if covers_less(version, file) and (earlier := format_named(file.format).earlier_parts):
        return earlier(case, file)
    if own := format_named(file.format).parts:
        return own(case, file)
    if (tables := format_named(file.format).tables(case, file)) is None:
        return list(split(decode(file.data)))
    return [
        part_of(json.loads(row), "event", None)._replace(siblings=number)
        for number, rows in enumerate(tables)
        for row in rows
    ]


def digests_of(file: CaseFile, parts: Iterable[Part]) -> list[PartDigest]:
    links = format_named(file.format).links
    bare = ((part, part.without(links)) for part in parts)
    return [PartDigest(p.digest, p.noun, p.id, p.graph, content and content.digest) for p, content in bare]


def take_checkpoint(case: Case, read_at: datetime | None = None) -> Checkpoint:
    """`read_at` is for files that have changed since they were read."""
    files = []
    for file in files_of(case):
        digests = digests_of(file, parts_of(case, file) if file.format else [])
        files.append(FileDigest(file.name, file.size, file.sha256, file.format, digests))
    now = (read_at or datetime.now(UTC)).replace(microsecond=0)
    return Checkpoint(
        "decision-explorer.checkpoint",
        CHECKPOINT_VERSION,
        now,
        files,
        _fingerprint(now, files, case.columns),
        case.columns,
    )


def read_checkpoint(path: str | os.PathLike[str]) -> Checkpoint:
    return parse_checkpoint(os.fspath(path), read_file(path))


def parse_checkpoint(name: str, data: bytes) -> Checkpoint:
    try:
        content = msgspec.json.decode(decode(data))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{name}: it is not a checkpoint, or it is cut off ({error}). {_REMEDY}") from None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise InputError(f"{name}: it is JSON, but not a checkpoint. {_REMEDY}")
    check_version(name, content.get("schema_version"), CHECKPOINT_VERSION)
    try:
        checkpoint = msgspec.convert(content, Checkpoint)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: the checkpoint is damaged ({error}). Use an untouched copy.") from None
    if not checkpoint.is_intact():
        raise InputError(f"{name}: the checkpoint has changed since it was taken. Use an untouched copy.")
    return checkpoint
