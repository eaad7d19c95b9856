"""The one mechanism for not reading twice. Only the loader has it, and it changes nothing but the time.

Whatever is remembered stands under the names and digests of the files that it was made from.
"""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from explorer.inputs import InputFile
from explorer.inputs.reader import Indexer
from explorer.limits import LIMITS
from explorer.model import Progress
from .built_runs import BuiltRuns
from .result_cache import DiskCache, MemoryCache, packed, unpacked

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def key_of(files: Iterable[InputFile]) -> tuple[tuple[str, str], ...]:
    return tuple((file.name, file.sha256) for file in files)


class Memory:
    def __init__(self, disk: DiskCache | None = None, *, follows: bool = False, rehash: bool = False) -> None:
        """One that `follows` some paths is used for one reading after another, and keeps all of the last.

        With `rehash`, no digest is taken from an earlier process.
        """
        self.cache = disk or MemoryCache()
        self.has_disk, self.follows, self._rehash = disk is not None, follows, rehash
        self.built_runs = BuiltRuns()
        self._earlier: dict[Hashable, Any] = {}
        self._latest: dict[Any, Any] = {}

    def end_reading(self) -> None:
        """What it did not use is dropped."""
        self._earlier, self._latest = self._latest if self.follows else {}, {}

    def recall(self, what: object, files: Sequence[InputFile], work: Callable[[], T]) -> T:
        """The result of the last reading, if it did this work on the same files."""
        if not (self.follows and files):
            return work()
        key = what, key_of(files)
        result: T = self._earlier[key] if key in self._earlier else work()
        self._latest[key] = result
        return result

    def find(self, keys: Iterable[K], kind: type[T], *, lasting: bool) -> dict[K, T]:
        """What was kept under any of these keys. `lasting` results are those that the disk keeps too."""
        found, missing = {}, []
        for key in keys:
            if key in self._latest or key in self._earlier:
                found[key] = self._latest[key] if key in self._latest else self._earlier[key]
            else:
                missing.append(key)
        for key, body in self.cache.get(missing).items() if lasting and self.has_disk else ():
            with suppress(msgspec.DecodeError):
                found[key] = unpacked(body, kind)
        self._latest.update(found)
        return found

    def keep(self, results: Mapping[Any, object], *, lasting: bool) -> None:
        self._latest.update(results)
        if lasting and self.has_disk:
            self.cache.put({key: body for key, result in results.items() if (body := packed(result))})

    def unchanged(self, files: Iterable[InputFile]) -> list[InputFile]:
        """Each file, or in its place the last reading's if its size, times and inode are the same."""
        return [self._earlier.get((file.name, file.stamp), file) for file in files]

    def note_files(self, files: Iterable[InputFile]) -> None:
        self._latest.update(((file.name, file.stamp), file) for file in files if file.stamp and self.follows)

    def hash_files(self, files: Iterable[InputFile], *, lasting: bool) -> None:
        """Give each its digest. That of one which was not touched since an earlier process is trusted."""
        unhashed = [file for file in files if file.known_sha256 is None]
        stamped = {("digest", file.stamp): file for file in unhashed if file.stamp}
        for key, digest in self.find(stamped, str, lasting=lasting and not self._rehash).items():
            stamped.pop(key).settle(digest)
        if unhashed := [file for file in unhashed if file.known_sha256 is None]:
            with ThreadPoolExecutor(os.cpu_count()) as threads:
                list(threads.map(attrgetter("sha256"), unhashed))
        self.keep({key: file.sha256 for key, file in stamped.items()}, lasting=lasting)

    def index(self, indexer: Indexer, file: InputFile, progress: Progress) -> object:
        """Of a file that has only grown, the last reading's index is carried on."""
        before, earlier = self._earlier.get(("indexed", file.name), (b"", None))
        if not file.data.startswith(before):
            earlier = None
        elif before and len(before) == file.size:
            self._latest["indexed", file.name] = before, earlier
            return earlier
        lasting = self.has_disk and file.size >= LIMITS.disk_cache_from_bytes and earlier is None
        key = lasting and ("index", file.stem, file.sha256)
        index: object = self.find([key], indexer.stored_as, lasting=True).get(key) if lasting else None
        if index is None:
            index = indexer.index_of(file, earlier, progress)
            self.keep({key: index} if lasting and index else {}, lasting=True)
        self._latest["indexed", file.name] = file.data, index
        return index
