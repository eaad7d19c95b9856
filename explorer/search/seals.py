"""Checksums of the files of an index. LanceDB keeps none, and reads zeroed vectors without complaint.

Its files are written once, and a version is the file that names the others. So removing what was never
sealed, such as the work of a process that was killed, goes back to the last version that was.
"""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path

from explorer.limits import MB
from explorer.storage import write_whole

_LIST = "checksums.json"


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(MB):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_ctime_ns


class Seals:
    """Whoever makes one, or renews it, holds the folder's lock."""

    def __init__(self, folder: Path) -> None:
        """Raises a ValueError or an OSError if any file is not as it was written."""
        self._folder = folder
        listed = (folder / _LIST).exists()
        self._checksums: dict[str, int] = dict(json.loads((folder / _LIST).read_bytes())) if listed else {}
        self._stamps = {}
        for name, path in list(self._files()):
            if name in self._checksums:
                self._stamps[name] = _stamp(path)
            else:
                path.unlink()
        if self._checksums != {name: _checksum(folder / name) for name in self._stamps}:
            raise ValueError("a file is not as it was written")

    def _files(self) -> Iterator[tuple[str, Path]]:
        # The hint of the latest version is rewritten. At worst, a wrong one has rows embedded again.
        paths = (
            path for path in self._folder.glob("*.lance/**/*") if path.is_file() and "hint" not in path.name
        )
        return ((path.relative_to(self._folder).as_posix(), path) for path in paths)

    def __bool__(self) -> bool:
        return bool(self._checksums)

    def renew(self) -> None:
        """After a write."""
        files = dict(self._files())
        if files.keys() != self._checksums.keys():
            for name in files.keys() - self._checksums.keys():
                self._checksums[name], self._stamps[name] = _checksum(files[name]), _stamp(files[name])
            self._checksums = {name: self._checksums[name] for name in files}
            write_whole(self._folder / _LIST, json.dumps(self._checksums).encode())

    def untouched(self) -> bool:
        """A quick look, for an index that stays open."""
        try:
            return all(_stamp(self._folder / name) == self._stamps[name] for name in self._checksums)
        except OSError:
            return False
