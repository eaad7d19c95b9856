"""What the readers of traces share: a file's items, times and stated decisions."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from explorer.errors import ArgumentError
from explorer.inputs import BadItem, InputFile, Item, Keys, Reading, SourceFile
from explorer.inputs.reader import Remark
from explorer.inputs.values import number, parsed, text, word, words
from explorer.model import Problem
from explorer.phrases import clip, count, listing
from explorer.times import EPOCH
from .steps import Declaration

NANOSECONDS, MICROSECONDS, MILLISECONDS, SECONDS = 1, 10**3, 10**6, 10**9
_LATEST = 2**63
_EARLY, _LATELY = 10**16, (15 * 10**17, 2 * 10**18)
"""April 1970, and from 2017 to 2033."""
_MICROSECOND = timedelta(microseconds=1)
_NUMBER = re.compile(r"\d{1,20}(\.\d+)?([eE]\+?\d\d?)?")


class TraceFile(SourceFile):
    def __init__(self, file: InputFile, reading: Reading, keys: Keys) -> None:
        super().__init__(file, reading)
        self._keys = keys
        self.is_used = False
        """It adds to the traces of other files, and needs none of its own."""

    def drop(self, line: int, what: str, needs: str) -> None:
        self.problem(line, f"Skipped {what}: it needs {needs}. Correct or remove it.")

    def remark(self, line: int | None, noun: str, remark: str, *, harmless: bool = False) -> None:
        """Something that may hold for many spans. It is reported once, with a count and its first line."""
        self.reading.remarks.append((Remark(self.name, noun, remark, harmless), line))

    def tie(self, names: Iterable[str | None] = ()) -> None:
        """Say by which names its runs may be joined to those of other files."""
        if selection := self.reading.selection:
            selection.ties.setdefault(self.name, set()).update(name or "" for name in names)

    def not_understood(self, line: int | None, kind: str, noun: str = "item") -> None:
        remark = (
            f"its type is {clip(kind, 60)!r}. It looks like a tool call, and is not understood, so it is not "
            "counted. A call needs a known type and a name."
        )
        self.remark(line, noun, remark)

    def items(
        self,
        fits: Callable[[dict[str, Any]], bool],
        expected: str,
        found: Iterable[Item | BadItem] | None = None,
    ) -> Iterator[Item]:
        """The file's objects that fit the format, in its spelling. Everything else is listed as a problem."""
        for item in self.input.items() if found is None else found:
            if isinstance(item, BadItem):
                self.skip(item.line, item.message)
            elif type(item.value) is dict and fits(value := self._keys.respell(item.value)):
                yield item if value is item.value else item._replace(value=value)
            else:
                seen = clip(item.text, 40)
                if type(item.value) is dict and item.value:
                    seen = f"an object with the keys {listing(clip(key, 30) for key in item.value)}"
                self.skip(item.line, f"Skipped {seen}: expected {expected}. Correct or remove it.")

    def objects(self, line: int | None, key: str, value: object) -> list[dict[str, Any]]:
        """The objects in a list. Anything else in its place, or in it, is listed as a problem."""
        if type(value) is not list:
            if value is not None:
                self.problem(line, f"Skipped `{key}`: it must be a list. Export the trace again.")
            return []
        found = [entry for entry in value if type(entry) is dict]
        if stray := len(value) - len(found):
            entries = count(stray, "entry", "entries")
            self.problem(
                line, f"Skipped {entries} of `{key}`: each must be an object. Correct or remove them."
            )
        return found

    def one_of(self, line: int | None, key: str, value: object, known: Collection[str]) -> str | None:
        """A value of an enumeration, in lower case. One that the format does not have is reported."""
        name = (word(value) or "").strip().lower()
        if name and name not in known:
            remark = f"`{key}` is {clip(name, 30)!r}, which is not interpreted. Known: {', '.join(known)}."
            self.remark(line, "value", remark, harmless=True)
        return name or None

    def number(self, line: int | None, key: str, value: object) -> float | None:
        found = number(value)
        if found is None and value is not None:
            self.problem(line, f"`{key}` is treated as unknown: it must be a number. Correct or remove it.")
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
            else:
                time = (self.dates.parse(line, value) - EPOCH) // _MICROSECOND * MICROSECONDS
        except ArgumentError as error:
            self.problem(line, f"`{key}` is treated as unknown: {error}")
            return None
        if not 0 <= time < _LATEST:
            self.problem(
                line, f"`{key}` is treated as unknown: it is not between 1970 and 2262. Check its unit."
            )
            return None
        if unit and time < _EARLY and any(_LATELY[0] < time * 1000**n < _LATELY[1] for n in (1, 2, 3)):
            remark = f"`{key}` falls in 1970, so it may be in a larger unit than the format's. Check it."
            self.remark(line, "time", remark, harmless=True)
        return int(time) or None


def report_remarks(reading: Reading) -> None:
    lines: dict[Remark, list[int | None]] = {}
    for remark, line in reading.remarks:
        lines.setdefault(remark, []).append(line)
    for remark, found in lines.items():
        message = f"{count(len(found), remark.noun)}: {remark.text}"
        reading.problems.append(Problem(remark.file, found[0], message, remark.harmless))
    reading.remarks.clear()


def lines_of(item: Item, keys: Iterable[str], parts: int, repeats: int = 1) -> list[int]:
    """A line inside each part of a document, found by a key that every part has once.

    `repeats` says how often the document holds the whole list; the last copy counts. Where no key
    occurs as often as it should, each part gets the document's own line.
    """
    for key in keys if "\n" in item.text.strip() else ():
        lines, line, position = [], item.line, 0
        while (found := item.text.find(f'"{key}"', position + 1)) >= 0:
            line += item.text.count("\n", position, found)
            lines.append(line)
            position = found
        if len(lines) == parts * repeats:
            return lines[len(lines) - parts :]
    return [item.line] * parts


def raw_of(item: Item, part: dict[str, Any]) -> str | None:
    """The text of an item as it was written, or of a part of it as JSON."""
    return item.text if part is item.value else text(part)


def declaration(
    source: TraceFile,
    line: int | None,
    data: Mapping[str, Any],
    step: str | None,
    time: int | None,
    raw: str | None,
) -> list[Declaration]:
    """The decision in an event's data, or nothing if it names no choice."""
    choice = text(data.get("choice"))
    if not choice:
        source.problem(line, "Skipped a decision event: it needs a `choice`. Correct or remove it.")
        return []
    confidence = number(data.get("confidence"))
    stated = Declaration(
        step=step,
        choice=choice,
        alternatives=words(parsed(data.get("alternatives"))),
        rationale=text(data.get("rationale")),
        confidence=text(data.get("confidence")) if confidence is None else confidence,
        outcome=text(data.get("outcome")),
        time=time,
        file=source.name,
        line=line,
        raw=raw,
    )
    return [stated]
