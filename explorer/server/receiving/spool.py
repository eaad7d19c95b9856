"""The folder of received requests: a line of OTLP/JSON each, as a Collector's file exporter writes."""

import hashlib
import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from cachetools import LRUCache
from filelock import FileLock, Timeout

from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.locations import RECEIVED

_REMEMBERED = 100_000


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.lock = threading.Lock()
        """Whoever holds it finds no line half written."""
        self._seen: LRUCache[bytes, bool] = LRUCache(_REMEMBERED)
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self._claim = FileLock(folder / "._receiving", thread_local=False)
            self._claim.acquire(0)
            numbered = {
                int(found[1]): file for file in folder.iterdir() if (found := RECEIVED.search(file.name))
            }
            self._number = max(numbered, default=1)
            for number in sorted(numbered)[-2:]:
                self._recover(numbered[number])
        except Timeout:
            raise ArgumentError(
                f"Another server receives into {folder}. Stop it, or name another folder."
            ) from None
        except OSError as error:
            raise ArgumentError(
                f"{folder} cannot be written ({error.strerror}). Name another folder."
            ) from None

    def _recover(self, file: Path) -> None:
        """A line that a kill left unfinished was never acknowledged, so its sender still has it."""
        whole, _, torn = file.read_bytes().rpartition(b"\n")
        if not whole:
            file.unlink()
        elif torn:
            os.truncate(file, len(whole) + 1)
        self._seen.update(dict.fromkeys(map(_digest, whole.split(b"\n")), True))

    @property
    def _file(self) -> Path:
        return self._folder / f"received-v1-{self._number:06}.jsonl"

    def append(self, line: bytes) -> None:
        """It returns once the line is on disk. If it raises, the file is as it was."""
        digest = _digest(line)
        with self.lock:
            if digest in self._seen:
                return
            size = self._file.stat().st_size if self._file.exists() else 0
            if size >= LIMITS.received_file_bytes:
                self._number, size = self._number + 1, 0
            try:
                self._write(line + b"\n", is_new=not size)
            except OSError:
                with suppress(OSError):
                    os.truncate(self._file, size) if size else self._file.unlink()
                raise
            self._seen[digest] = True

    def _write(self, line: bytes, *, is_new: bool) -> None:
        with open(self._file, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        if is_new and os.name == "posix":
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


@cache
def spool_at(folder: str) -> Spool:
    return Spool(Path(folder))


def _digest(line: bytes) -> bytes:
    return hashlib.sha256(line).digest()[:16]
