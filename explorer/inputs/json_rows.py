"""Where the rows of a UTF-8 JSON file are, so that each can be parsed alone: lines, or an array's objects."""

import codecs
import io
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import TypeAlias

import msgspec

from explorer.limits import LIMITS
from .json_stream import BadItem, Item, scan
from .text import decode

Numbers: TypeAlias = "array[int]"
_CHUNK = 1 << 18
_ARRAY = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[")
_decode_list = msgspec.json.Decoder(list[msgspec.Raw]).decode


class NoRowsError(Exception):
    """The file has to be scanned as a whole."""


class JsonLines:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.places: list[Numbers] = [array("Q", [3 * data.startswith(codecs.BOM_UTF8)])]
        """All that was found out, which can be put back in place of cutting the file."""

    def text(self, row: int) -> bytes:
        starts = self.places[0]
        return self.data[starts[row] : starts[row + 1] - 1].rstrip(b"\r")

    def line(self, row: int) -> int:
        return row + 1

    def cut(self) -> Iterator[tuple[int, list[bytes], int]]:
        """The rows that are not cut yet, some at a time: the first's number, their texts, and their end."""
        data, (starts,) = self.data, self.places
        while (start := starts[-1]) < len(data):
            end = data.find(b"\n", start + _CHUNK)
            lines = data[start : len(data) - data.endswith(b"\n") if end < 0 else end].split(b"\n")
            if max(map(len, lines)) > LIMITS.line_length:
                raise NoRowsError
            first = len(starts) - 1
            starts.extend(accumulate([len(line) + 1 for line in lines], initial=starts.pop()))
            yield first, lines, min(starts[-1], len(data))

    def go_on_from(self, places: list[Numbers], end: int, unread: Numbers) -> bool:
        """Take over the rows of the file's first bytes. A half-written last one is taken off `unread`."""
        starts = places[0][:]
        if starts[-1] > end and unread and unread[-1] == len(starts) - 2:
            del starts[-1], unread[-1]
        if starts[-1] > end and self.data[end : end + 1] not in b"\n":
            return False
        self.places = [starts]
        return True

    def scanned(self, rows: Iterable[int]) -> Iterator[tuple[int, Iterator[Item | BadItem]]]:
        """The values in these rows, by the first of each stretch. A value may span neighbouring lines."""
        stretches: list[list[int]] = []
        for row in rows:
            if stretches and stretches[-1][1] == row:
                stretches[-1][1] = row + 1
            else:
                stretches.append([row, row + 1])
        starts = self.places[0]
        return ((row, _scan(self.data[starts[row] : starts[end]], row + 1)) for row, end in stretches)


class JsonArray(JsonLines):
    """It is cut only if it is well formed, and holds nothing but objects."""

    def __init__(self, data: bytes) -> None:
        self.data, self.places = data, [array("Q"), array("Q"), array("Q")]

    def text(self, row: int) -> bytes:
        starts, ends, _ = self.places
        return self.data[starts[row] : ends[row]].replace(b"\r\n", b"\n")

    def line(self, row: int) -> int:
        return self.places[2][row]

    def cut(self) -> Iterator[tuple[int, list[bytes], int]]:
        data, (starts, ends, lines) = self.data, self.places
        objects, end, line = self._elements(), data.index(b"[") + 1, 1
        for first in range(0, len(objects), 500):
            texts = list(map(bytes, objects[first : first + 500]))
            start = starts[-1] if starts else 0
            for text in texts:
                if text[:1] != b"{":
                    raise NoRowsError
                before, start = start, data.index(b"{", end)
                starts.append(start)
                ends.append(end := start + len(text))
                lines.append(line := line + data.count(b"\n", before, start))
            yield first, texts, end

    def _elements(self) -> list[msgspec.Raw]:
        data = self.data
        if (b"\r" in data and data.count(b"\r") != data.count(b"\r\n")) or (
            len(data) > LIMITS.line_length and max(map(len, io.BytesIO(data))) > LIMITS.line_length
        ):
            raise NoRowsError
        try:
            return _decode_list(memoryview(data)[data.index(b"[") :])
        except (msgspec.DecodeError, RecursionError):
            raise NoRowsError from None

    def go_on_from(self, places: list[Numbers], end: int, unread: Numbers) -> bool:
        return False

    def scanned(self, rows: Iterable[int]) -> Iterator[tuple[int, Iterator[Item | BadItem]]]:
        return ((row, _scan(self.text(row), self.line(row))) for row in rows)


def rows_of(data: bytes) -> JsonLines:
    return JsonArray(data) if _ARRAY.match(data) else JsonLines(data)


def _scan(data: bytes, line: int) -> Iterator[Item | BadItem]:
    # The mark says what the rest of the file has shown, whatever bytes these rows start with.
    return scan(decode(codecs.BOM_UTF8 + data), line)
