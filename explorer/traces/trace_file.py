"""What the readers of traces share: a file's items, times and stated decisions."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, TypeVar

from explorer.errors import ArgumentError
from explorer.inputs import BadItem, InputFile, Item, Keys, Reading, SourceFile
from explorer.inputs.reader import Remark
from explorer.inputs.values import number, parsed, text, word, words
from explorer.model import Problem
from explorer.phrases import clip
from explorer.statements import Statement, stated
from explorer.times import EPOCH
from .steps import Declaration

T = TypeVar("T")
NANOSECONDS, MICROSECONDS, MILLISECONDS, SECONDS = 1, 10**3, 10**6, 10**9
_LATEST = 2**63
_EARLY, _LATELY = 10**16, (15 * 10**17, 2 * 10**18)
"""April 1970, and from 2017 to 2033."""
_MICROSECOND = timedelta(microseconds=1)
_NUMBER = re.compile(r"\d{1,20}(\.\d+)?([eE]\+?\d\d?)?")


class TraceFile(SourceFile):
    def __init__(self, file: InputFile, reading: Reading, keys: Keys, format_name: str) -> None:
        super().__init__(file, reading)
        self._keys = keys
        self._format_name = format_name
        self.is_used = False
        """It adds to the traces of other files, and needs none of its own."""

    def drop(self, line: int | None, part: str, *needs: str) -> None:
        """`part` is the code of a noun, and `needs` are keys."""
        self.problem(line, stated("trace_part_lacks_keys", part=stated(part), keys=_as_code(needs)))

    def remark(self, line: int | None, code: str, *, harmless: bool = False, **values: Hashable) -> None:
        """Something that may hold for many spans. It is worded once, with its `number` and its first line."""
        self.reading.remarks.append((Remark(self.name, code, tuple(values.items()), harmless), line))

    def tie(self, names: Iterable[str | None], trace: str = "") -> None:
        """Say by which names its runs, or one trace of a file of spans, may be joined to those of others."""
        if self.reading.wants_ties:
            self.reading.ties[self.name].setdefault(trace, set()).update(name or "" for name in names)

    def not_understood(self, line: int | None, kind: str) -> None:
        """`kind` is a type from the file, or a statement where it gives none."""
        self.remark(line, "call_not_understood", kind=kind if isinstance(kind, Statement) else clip(kind, 60))

    def items(
        self,
        fits: Callable[[dict[str, Any]], bool],
        *hints: str,
        found: Iterable[Item | BadItem] | None = None,
    ) -> Iterator[Item]:
        """The objects that fit the format, in its spelling. Any other is a problem that names `hints`."""
        for item in self.input.items() if found is None else found:
            if isinstance(item, BadItem):
                self.skip(item.line, item.message)
            elif type(item.value) is dict and fits(value := self._keys.respell(item.value)):
                yield item if value is item.value else item._replace(value=value)
            else:
                seen = clip(item.text, 40)
                if type(item.value) is dict and item.value:
                    seen = stated("trace_object_with_keys", keys=[clip(key, 30) for key in item.value])
                name, keys = self._format_name, _as_code(hints)
                self.skip(item.line, stated("trace_item_of_other_format", seen=seen, format=name, keys=keys))

    def objects(self, line: int | None, key: str, value: object) -> list[dict[str, Any]]:
        """The objects in a list. Anything else in its place, or in it, is listed as a problem."""
        if type(value) is not list:
            if value is not None:
                self.problem(line, stated("trace_not_a_list", key=key))
            return []
        found = [entry for entry in value if type(entry) is dict]
        if stray := len(value) - len(found):
            self.problem(line, stated("trace_entries_not_objects", number=stray, key=key))
        return found

    def one_of(self, line: int | None, key: str, value: object, known: Collection[str]) -> str | None:
        """A value of an enumeration, in lower case. One that the format does not have is reported."""
        name = (word(value) or "").strip().lower()
        if name and name not in known:
            shown, listed = clip(name, 30), ", ".join(known)
            self.remark(line, "trace_value_not_known", harmless=True, key=key, value=shown, known=listed)
        return name or None

    def number(self, line: int | None, key: str, value: object) -> float | None:
        found = number(value)
        if found is None and value is not None:
            self.problem(line, stated("trace_value_unknown", key=key, reason=stated("trace_not_a_number")))
        return found

    def time(self, line: int | None, key: str, value: Any, unit: int | None = None) -> int | None:
        """Nanoseconds since 1970. Where a format fixes no unit, a number's size gives it away."""
        if not value:
            return None
        if type(value) is str and value[-1] == "Z" and "1971" < value < "2262" and value[4:5] == "-":
            with suppress(ValueError):
                return (datetime.fromisoformat(value) - EPOCH) // _MICROSECOND * MICROSECONDS
        if type(value) is str and _NUMBER.fullmatch(value):
            value = int(value) if value.isdecimal() else float(value)
        try:
            if type(value) in (int, float):
                units = (NANOSECONDS, MICROSECONDS, MILLISECONDS)
                time = value * (unit or next((u for u in units if value * u >= 10**17), SECONDS))
                if type(value) is float and 0 <= time < _LATEST:
                    # A float holds today's times to a quarter of a microsecond.
                    time = round(time / MICROSECONDS) * MICROSECONDS
            else:
                time = (self.dates.parse(line, value) - EPOCH) // _MICROSECOND * MICROSECONDS
        except ArgumentError as error:
            self.problem(line, stated("trace_value_unknown", key=key, reason=error))
            return None
        if not 0 <= time < _LATEST:
            self.problem(
                line, stated("trace_value_unknown", key=key, reason=stated("trace_time_out_of_range"))
            )
            return None
        if unit and time < _EARLY and any(_LATELY[0] < time * 1000**n < _LATELY[1] for n in (1, 2, 3)):
            self.remark(line, "trace_time_in_1970", harmless=True, key=key)
        return int(time) or None

    def declaration(
        self, line: int | None, data: Mapping[str, Any], step: str | None, time: int | None, raw: str | None
    ) -> Iterator[Declaration]:
        """The decision in an event's data, or nothing if it names no choice."""
        choice = text(data.get("choice"))
        if not choice:
            self.drop(line, "a_decision_event", "choice")
            return
        confidence = number(data.get("confidence"))
        yield Declaration(
            step=step,
            choice=choice,
            alternatives=words(parsed(data.get("alternatives"))),
            rationale=text(data.get("rationale")),
            confidence=text(data.get("confidence")) if confidence is None else confidence,
            outcome=text(data.get("outcome")),
            time=time,
            file=self.name,
            line=line,
            raw=raw,
        )


def _as_code(keys: Iterable[str]) -> list[str]:
    return [f"`{key}`" for key in keys]


def report_remarks(reading: Reading) -> None:
    lines: dict[Remark, list[int | None]] = {}
    for remark, line in reading.remarks:
        lines.setdefault(remark, []).append(line)
    for remark, found in lines.items():
        message = stated(remark.code, number=len(found), **dict(remark.values))
        reading.problems.append(Problem(remark.file, found[0], message, remark.harmless))
    reading.remarks.clear()


def with_lines(item: Item, parts: Sequence[T], *keys: str, repeats: int = 1) -> Iterator[tuple[int, T]]:
    """Each part of a document with a line inside it, found by a key that every part has once.

    `repeats` says how often the document holds the whole list; the last copy counts. Where no key
    occurs as often as it should, each part gets the document's own line.
    """
    for key in keys if "\n" in item.text.strip() else ():
        lines, line, position = [], item.line, 0
        while (found := item.text.find(f'"{key}"', position + 1)) >= 0:
            line += item.text.count("\n", position, found)
            lines.append(line)
            position = found
        if len(lines) == len(parts) * repeats:
            return zip(lines[len(lines) - len(parts) :], parts, strict=True)
    return ((item.line, part) for part in parts)


def raw_of(item: Item, part: dict[str, Any]) -> str | None:
    """The text of an item as it was written, or of a part of it as JSON."""
    return item.text if part is item.value else text(part)
