"""Finding the files at some paths. Only a pipe is read here."""

import errno
import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from explorer.errors import InputError
from explorer.model import OnDisk, Problem
from explorer.statements import Statement, stated
from .files import Budget, InputFile, is_system_file, within_memory
from .text import printable

_TICK = 3 * 10**9
"""Two writes within so many nanoseconds may get the same time from a file system."""


def find_files(paths: Sequence[str | os.PathLike[str]]) -> tuple[list[InputFile], list[Problem]]:
    """The files at these paths, each once, and those in folders that cannot be read."""
    roots = list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths))
    # The latest rows of an SQLite database are in the write-ahead log beside it.
    roots = list(dict.fromkeys([*roots, *(Path(f"{r}-wal") for r in roots if os.path.isfile(f"{r}-wal"))]))
    problems: list[Problem] = []
    files: list[InputFile] = []
    budget, named = Budget(), set(map(os.fspath, roots))
    long_ago = time.time_ns() - _TICK
    for path, name in _names(roots, problems).items():
        try:
            files.append(_file_at(path, name, path in named, budget, long_ago))
        except OSError as error:
            message = stated("input_unreadable", error=error.strerror)
            if path in named:
                raise InputError(f"{printable(str(path))}: {message}") from None
            problems.append(Problem(name, None, message))
    return files, problems


def _names(roots: Sequence[Path], problems: list[Problem]) -> dict[str, str]:
    """The name of each file by its path."""
    shared = Counter(root.name for root in roots)
    names: dict[str, str] = {}
    for root in roots:
        base = root.parent
        if shared[root.name] > 1:
            base = Path(os.path.commonpath([other for other in roots if other.name == root.name]))
        above = len(os.fspath(base).rstrip(os.sep)) + 1
        for path in _walk(root, problems):
            names.setdefault(path, printable(path[above:].replace(os.sep, "/")))
    return names


def _file_at(path: str, name: str, is_named: bool, budget: Budget, long_ago: int) -> InputFile:
    status = os.stat(path)
    if not (S_ISREG(status.st_mode) or is_named):
        raise OSError(0, stated("input_irregular_file"))
    if not S_ISREG(status.st_mode):
        with within_memory(name), open(path, "rb") as pipe:
            return InputFile(name, budget.read(name, pipe))
    if not os.access(path, os.R_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    budget.spend(name, status.st_size, is_held=False)
    is_settled = max(status.st_mtime_ns, status.st_ctime_ns) < long_ago
    stamp = _stamp(path, status) if is_settled else None
    return InputFile(name, OnDisk(path, name, status.st_size), stamp=stamp)


def _stamp(path: str, status: os.stat_result) -> object:
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp_of(paths: Sequence[str]) -> list[object]:
    """Differs once any file at these paths has been written, added or removed. It reads none of them."""
    stamp: list[object] = []
    for root in (Path(name) for path in paths for name in (path, f"{path}-wal")):
        for path in _walk(root, []):
            with suppress(OSError):
                status = os.stat(path)
                if S_ISREG(status.st_mode):
                    stamp.append(_stamp(path, status))
    return stamp


def _walk(root: Path, problems: list[Problem]) -> Iterator[str]:
    """The paths stay text, since pathlib takes longer over a small file than reading it does."""

    def skipped(path: Path, why: Statement) -> None:
        problems.append(Problem(printable(path.relative_to(root.parent).as_posix()), None, why))

    def unlisted(error: OSError) -> None:
        skipped(Path(error.filename), stated("input_unlisted_folder", error=error.strerror))

    if not root.is_dir():
        yield os.fspath(root)
        return
    for folder, folders, names in os.walk(root, onerror=unlisted):
        folders[:] = sorted(name for name in folders if not is_system_file(name))
        for name in folders:
            if os.path.islink(os.path.join(folder, name)):
                skipped(Path(folder, name), stated("input_linked_folder"))
        yield from (os.path.join(folder, name) for name in sorted(names) if not is_system_file(name))
