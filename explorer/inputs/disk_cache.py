"""What was worked out from files, kept in a folder for a later process. Deleting it loses nothing.

An entry is a header, a checksum and MessagePack. The checksum also covers the entry's key and the program
that wrote it, so one that is damaged, misplaced or of another release is simply not there.
"""

import hashlib
import os
import sys
from array import array
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from explorer.limits import LIMITS
from explorer.storage import make_private, write_whole

T = TypeVar("T")
_HEADER = b"decision-explorer cache, format 1\n"
_BODY = len(_HEADER) + hashlib.sha256().digest_size


class DiskCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: object, kind: type[T]) -> T | None:
        with suppress(OSError, msgspec.DecodeError):
            entry = memoryview((path := self._path(key)).read_bytes())
            if entry[:_BODY] == _head(key, entry[_BODY:]):
                with suppress(OSError):
                    os.utime(path)
                return msgspec.msgpack.decode(entry[_BODY:], type=kind, dec_hook=_restored)
        return None

    def put(self, key: object, value: object) -> None:
        """The entries used longest ago make room. One that cannot be kept is worked out again next time."""
        with suppress(OSError, UnicodeEncodeError):
            body = msgspec.msgpack.encode(value, enc_hook=array.tobytes)
            if (room := LIMITS.disk_cache_bytes - _BODY - len(body)) < 0:
                return
            make_private(self.folder)
            self._path(key).unlink(missing_ok=True)
            for path in sorted(self.folder.iterdir(), key=lambda path: -path.stat().st_mtime_ns):
                if (room := room - path.stat().st_size) < 0:
                    path.unlink()
            write_whole(self._path(key), _head(key, body) + body)

    def _path(self, key: object) -> Path:
        return self.folder / hashlib.sha256(ascii(key).encode()).hexdigest()


def _head(key: object, body: bytes | memoryview) -> bytes:
    checksum = hashlib.sha256(ascii([_program(), key]).encode())
    checksum.update(body)
    return _HEADER + checksum.digest()


@cache
def _program() -> str:
    """Changes with any line of the source, so that nobody has to remember to raise a version."""
    digest = hashlib.sha256(ascii([sys.version, sys.byteorder, msgspec.__version__]).encode())
    for path in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _restored(kind: type, stored: bytes) -> object:
    """An array of row numbers is the one type that MessagePack lacks."""
    return array("Q", stored)
