"""Reading a file of JSON Lines that grows: each stretch of whole lines is parsed once.

A stretch ends after two lines that are each one object. No value can span both, and no error in an earlier
line depends on what follows them. So the stretches give just the values and problems that the file does.
"""

import codecs
from collections.abc import Callable, Hashable
from copy import copy
from typing import Any, NamedTuple, TypeVar

import msgspec

from .files import InputFile
from .reader import Added, Reading, SourceFile
from .text import is_utf8

S = TypeVar("S", bound=SourceFile)
T = TypeVar("T")
_skim = msgspec.json.Decoder(msgspec.Raw).decode


class _Stop(NamedTuple):
    """All that the first bytes of a file gave."""

    end: int = 0
    lines: int = 0
    result: Any = None
    added: Added = Added()
    skipped: int = 0
    last_skipped: int = 0


def read_on(source: S, read: Callable[[S, T | None], T], manner: Hashable) -> T:
    """What `read` makes of the file. It is given some lines, and what it made of those before, if any.

    It must leave that as it is, and keep no source in its result. `manner` tells it from other readers.
    """
    file, reading = source.input, source.reading
    if reading.memory is None:
        return read(source, None)
    key = manner, reading.order_of(file)
    stop, last = file.bookmark.stops.get(key) or (_Stop(), None)
    if last is None or last.end < len(file.data):
        cut = _cut(file.data, stop.end)
        last = _read(source, read, stop, cut) if cut > stop.end else stop
        # An array that is still open is reported at the last line.
        if last.last_skipped < last.lines:
            stop = last
        if last.end < len(file.data) or not file.data:
            last = _read(source, read, stop, len(file.data))
        file.bookmark.stops[key] = stop, last
    reading.add(last.added)
    source.skipped = last.skipped
    result: T = last.result
    return result


def _cut(data: bytes, start: int) -> int:
    """The end of the last whole line, if a stretch from `start` can end there. Otherwise `start`."""
    end = cut = data.rfind(b"\n", start) + 1
    for _ in range(2):
        if end > start:
            begin = max(data.rfind(b"\n", start, end - 1) + 1, start)
            if not _is_object(data[begin:end]):
                return start
            end = begin
    return max(cut, start) if is_utf8(data) else start


def _is_object(line: bytes) -> bool:
    try:
        return line[:1] == b"{" and bool(_skim(line))
    except (msgspec.DecodeError, RecursionError):
        return False


def _read(whole: S, read: Callable[[S, Any], Any], stop: _Stop, end: int) -> _Stop:
    file, source = whole.input, copy(whole)
    if stop.end or end < len(file.data):
        # Empty lines stand for those that were read, so that every line keeps its number.
        before = codecs.BOM_UTF8 + b"\n" * stop.lines if stop.end else b""
        source.input = InputFile(file.name, before + file.data[stop.end : end])
    source.reading, source.skipped = Reading(), stop.skipped
    source.dates.order, mark = whole.reading.order_of(file), source.reading.mark()
    source.reading.add(stop.added)
    result, lines = read(source, stop.result), source.input.text.count("\n")
    return _Stop(end, lines, result, source.reading.since(mark, [file]), source.skipped, source.last_skipped)
