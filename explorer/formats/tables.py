"""Reads decision tables: CSV with a row for each decision, whose columns are the keys of a record."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from explorer.formats.files import InputFile
from explorer.formats.json_stream import BadItem, Item
from explorer.formats.keys import Keys
from explorer.formats.reader import Format, Reading
from explorer.formats.records import RecordFile
from explorer.formats.table_cells import TYPED_KEYS, structure, unguarded, value_of
from explorer.formats.table_rows import Row, rows
from explorer.formats.text import decode
from explorer.limits import MB
from explorer.model import Alternative, Node
from explorer.phrases import as_text, clip, count, listing
from explorer.record import KEYS, GraphRecord, StateHash

TABLE = "csv"
_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
_LINE = re.compile(r"[^\r\n]+(?:\r{0,3}\n|\r)?|\r{0,3}\n|\r")
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_OTHER_NAMES = {
    "node_id": ("id", "node", "decision_id"),
    "graph_id": ("graph",),
    "kind": ("type",),
    "decision": ("choice", "answer"),
    "answer_set": ("options", "answers", "allowed_answers"),
    "provider_seed": ("seed",),
    "timestamp": ("decided_at", "datetime", "date_time", "created_at", "date", "time"),
    "agent": ("decided_by", "decision_maker"),
    "rationale": ("reason", "reasoning"),
}
_HEADINGS = Keys([*KEYS, *TYPED_KEYS, *(name for names in _OTHER_NAMES.values() for name in names)])
_INPUT = "inputs."
_HASH = re.compile("[0-9a-fA-F]{16}")
# What a spreadsheet may have rewritten, or what may not have been text when it was hashed.
_RETYPED = re.compile(r"^[\W\d]|\s$|[\r\n\ufffd]|^(true|false)$", re.IGNORECASE)


class _Header(NamedTuple):
    row: Row
    delimiter: str
    keys: list[str]

    @property
    def is_our_export(self) -> bool:
        """Then every cell is exact, down to the spaces around it."""
        return self.row.cells[:3] == ["schema_version", "graph_id", "node_id"]


def _lines(text: str) -> list[str]:
    return _LINE.findall(text)


def _candidates(file: InputFile) -> Iterator[_Header]:
    """The first rows, cut at each delimiter in turn, or at the one that Excel's `sep=` line names."""
    lines = [] if file.foreign or file.binary else _lines(decode(file.data[: MB // 16])[0])[:_TITLE_LINES]
    named = _SEP_LINE.fullmatch(lines[0]) if lines else None
    for delimiter in named[1] if named and named[1] not in '"\r\n ' else _DELIMITERS:
        for row in rows(lines, delimiter, 1 if named else 0):
            if isinstance(row, Row):
                yield _Header(row, delimiter, _keys(row.cells))


def _keys(headings: Sequence[str]) -> list[str]:
    """The key of each column. Another name counts only where no column has the key's own."""
    keys: dict[str, None] = {}
    spelled = [unguarded(heading.strip()) for heading in headings]
    names = set(spelled)
    for number, heading in enumerate(spelled, 1):
        name = _HEADINGS.spelling(heading)
        key = (heading if name in names or name in keys else name) or f"column {number}"
        while key in keys:
            key = f"{key} (column {number})"
        keys[key] = None
    renamed = {
        next((name for name in others if name in keys), None): key
        for key, others in _OTHER_NAMES.items()
        if key not in keys
    }
    return [renamed.get(key, key) for key in keys]


def _header(file: InputFile) -> _Header | None:
    fitting = (h for h in _candidates(file) if "decision" in h.keys and {"node_id", "question"} & {*h.keys})
    return min(fitting, key=lambda header: header.row.line, default=None)


def headings_of(file: InputFile) -> list[str]:
    """The headings of what looks like a table of something else. Empty for any other file."""
    for delimiter in _DELIMITERS:
        found = (h.row.cells for h in _candidates(file) if h.delimiter == delimiter and len(h.keys) > 1)
        first = list(islice(found, 3))
        if len(first) > 1 and len({len(cells) for cells in first}) == 1:
            return first[0]
    return []


def _claim(files: Sequence[InputFile]) -> list[InputFile]:
    return [file for file in files if _header(file)]


def _read(files: Sequence[InputFile], reading: Reading) -> None:
    for file in files:
        if header := _header(file):
            _Table(file, reading, header).read()


class _Table(RecordFile):
    noun = "row"
    expected_keys = ()

    def __init__(self, file: InputFile, reading: Reading, header: _Header) -> None:
        super().__init__(file, reading)
        self.header = header
        text, assumption = decode(file.data, line_feeds=False)
        self.lines = _lines(text)
        if assumption and not file.is_decoded:
            self._note(*assumption)

    def read(self) -> None:
        line = self.header.row.line
        above = [text for text in self.lines[: line - 1] if not _SEP_LINE.fullmatch(text)]
        if title := clip(" ".join(text.strip(f'{_DELIMITERS}" \r\n') for text in above), 60):
            self._note(1, f"What stands above the header on line {line} was taken for a title: {title!r}.")
        if "node_id" not in self.header.keys:
            self._note(line, "No column is headed `id`, so each decision is named after its line.")
        problems = len(self.reading.problems)
        items = list(self._items_of_rows())
        damaged = len(self.reading.problems) > problems
        self.read_items(self._with_checkable_hashes(items), damaged=damaged)
        if not any(graph.recording == self.file.name for graph in reversed(self.reading.graphs)):
            self.reading.problem(self.file, line, "The table has a header, and no row with a decision.")

    def _note(self, line: int, message: str) -> None:
        self.reading.problem(self.file, line, message, harmless=True)

    def _items_of_rows(self) -> Iterator[Item]:
        header = self.header
        found = rows(self.lines, header.delimiter, header.row.line - 1, padded=not header.is_our_export)
        for row in islice(found, 1, None):
            if isinstance(row, BadItem):
                self.reading.skip(self.file, row.line, row.message)
            elif not "".join(row.cells).strip("\x1a \t"):
                continue
            elif [row.cells[0].lstrip("\ufeff"), *row.cells[1:]] == header.row.cells:
                self._note(row.line, "The header is repeated here, and was passed over.")
            elif fault := self._fault(row):
                self.reading.skip(
                    self.file, row.line, f"Skipped {clip(self.lines[row.line - 1], 40)!r}: {fault}"
                )
            else:
                value = self._value(row)
                yield Item(row.line, value, json.dumps(value, ensure_ascii=False))

    def _fault(self, row: Row) -> str | None:
        keys, cells = self.header.keys, row.cells
        sizes = f"it has {count(len(cells), 'cell')} and the header {len(keys)}"
        if "".join(cells[len(keys) :]).strip():
            return f"{sizes}. Put quotes around a cell that holds {self.header.delimiter!r}."
        filled = {key for key, cell in zip(keys, cells, strict=False) if cell.strip()}
        if not filled & {"question", "decision", "kind"}:
            return "it has no question and no decision. Remove notes and totals from the table."
        if len(cells) < len(keys):
            if row.line == len(self.lines) and not self.lines[-1].endswith(("\n", "\r")):
                return f"{sizes}, so the file may be cut off. Get a complete copy."
            if "decision" in keys[len(cells) :]:
                return f"{sizes}. Put quotes around a cell that holds a line break."
            self.remark(row.line, "there are fewer cells than headings. The last were taken to be empty.")
        return None

    def _value(self, row: Row) -> dict[str, Any]:
        exact = self.header.is_our_export and row.cells[0] == row.cells[0].strip()
        value: dict[str, Any] = {"question": "", "decision": None}
        if "node_id" not in self.header.keys:
            value["node_id"] = f"line {row.line}"
        for key, written in zip(self.header.keys, row.cells, strict=False):
            if cell := written if exact else written.strip():
                known = key in _HEADINGS.names
                value[key] = value_of(key, cell) if known else structure(unguarded(cell))
        if "timestamp" in value and "time" in value and ":" not in (value["timestamp"] or ":"):
            value["timestamp"] += f" {value.pop('time')}"
        if value.get("origin") in ("recorded", "re-executed", "simulated", "inferred"):
            origin = value.pop("origin")
            value |= {} if origin == "recorded" else {"basis": origin}
        spread = [key for key in value if key.startswith(_INPUT)]
        if spread and value.get("inputs") is None:
            value["inputs"] = {key.removeprefix(_INPUT): value.pop(key) for key in spread}
        return value

    def _with_checkable_hashes(self, items: list[Item]) -> list[Item]:
        """Leave out each hash that would fail only because a cell has no type, or a spreadsheet changed it.

        The row as it was read still shows them.
        """
        if chained := [item for item in items if item.value.pop("chain", None) is not None]:
            message = (
                "The recorder's chain cannot be checked in a table. Verify the log that it was made from."
            )
            self._note(chained[0].line, message)
        graphs: dict[str | None, list[Item]] = {}
        for item in items:
            graphs.setdefault(item.value.get("graph_id"), []).append(item)
        doubtful = [own for own in graphs.values() if not _can_check([item.value for item in own])]
        for item in (item for own in doubtful for item in own):
            item.value.pop("state_hash", None)
        if doubtful:
            names = listing(own[0].value.get("graph_id") or self.file.path.stem for own in doubtful)
            message = (
                f"The state hashes of {names} do not recompute, which proves nothing here: a table does not "
                "keep numbers, dates and booleans as they were hashed. Verify the log that it was made from."
            )
            self.reading.problem(self.file, doubtful[0][0].line, message)
        return items

    def node(self, record: GraphRecord, item: Item) -> Node:
        """With the columns that our export has for the decisions of other formats."""
        node, value = super().node(record, item), item.value
        listed, tags, confidence = value.get("alternatives"), value.get("tags"), value.get("confidence")
        return replace(
            node,
            question=node.question or None,
            alternatives=tuple(map(_alternative, listed)) if isinstance(listed, list) else node.alternatives,
            confidence=confidence,
            tags=tuple(map(as_text, tags)) if isinstance(tags, list) else (),
            valid_from=self.reading.time(self.file, item.line, "valid_from", value.get("valid_from")),
            valid_until=self.reading.time(self.file, item.line, "valid_until", value.get("valid_until")),
        )


def _can_check(values: list[dict[str, Any]]) -> bool:
    """Whether one graph's hashes hold, or else fail where no conversion can be the cause."""
    running, retyped = StateHash(), False
    for value in values:
        decision, stored = value["decision"], value.get("state_hash")
        retyped = retyped or bool(decision and _RETYPED.search(decision))
        expected = running.add(decision)
        if stored is not None and stored.lower() != expected:
            return not retyped and not stored.isdecimal() and bool(_HASH.fullmatch(stored))
    return True


def _alternative(value: Any) -> Alternative:
    if not isinstance(value, dict) or "option" not in value:
        return Alternative(as_text(value))
    return Alternative(
        as_text(value["option"]), None if value.get("reason") is None else as_text(value["reason"])
    )


FORMAT = Format(TABLE, "decision tables (CSV)", _claim, _read)
