"""Where a report, a checkpoint or an export is written."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from explorer.errors import ArgumentError
from explorer.integrity.signatures import SUFFIX, Key
from explorer.model import Case
from explorer.statements import Statement, stated
from explorer.storage import write_whole

Output = str | os.PathLike[str] | BinaryIO


def write(case: Case, output: Output, pieces: Iterable[bytes]) -> str | None:
    """It gives the file's name, if the output is a path."""
    if not isinstance(output, str | os.PathLike):
        output.writelines(pieces)
        return None
    name = os.fspath(output)
    target = Path(name)
    try:
        if target.is_file() and _is_among_inputs(target, case):
            raise ArgumentError(
                f"{name} is an input, or a copy of one, and is never changed. Name another file."
            )
        if target.exists() and not target.is_file():
            with target.open("wb") as stream:
                stream.writelines(pieces)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            write_whole(target, pieces)
    except OSError as error:
        raise ArgumentError(f"{name} cannot be written ({error.strerror}). Name another file.") from None
    return name


def write_signed(case: Case, output: Output, data: bytes, key: Key | None) -> tuple[str | None, str | None]:
    """Also gives the signature, which is written beside a path. A key that cannot sign leaves no file."""
    signature = key.signature_of(data) if key else None
    name = write(case, output, [data])
    if name and signature:
        write(case, name + SUFFIX, [signature.encode()])
    return name, signature


def outdated_signature(name: str | None, key: Key | None) -> list[Statement]:
    is_left = name is not None and key is None and Path(name + SUFFIX).exists()
    return [stated("signature_outdated", file=f"{name}{SUFFIX}")] if is_left else []


def written(use: Callable[[BinaryIO], object]) -> bytes:
    """What a use writes to its output, for a download."""
    buffer = io.BytesIO()
    use(buffer)
    return buffer.getvalue()


def _is_among_inputs(target: Path, case: Case) -> bool:
    size = target.stat().st_size
    hashes = {file.sha256 for file in case.files if file.size == size and size}
    return bool(hashes) and hashlib.sha256(target.read_bytes()).hexdigest() in hashes
