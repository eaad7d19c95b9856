"""Reads decision tables: CSV with a row for each decision, whose columns are the keys of a record."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from explorer.inputs import BadItem, InputFile, Item, Keys, Reading, file_format
from explorer.inputs.cell_types import plain_spelling
from explorer.inputs.csv_rows import (
    DELIMITERS,
    SEP_LINE,
    CsvRow,
    first_lines,
    lines_of_table,
    possible_headers,
    rows,
)
from explorer.inputs.text import decoding_note
from explorer.model.case import Exported
from explorer.phrases import as_text, clip, count, listing
from explorer.records.graph import RecordNode, alternative
from explorer.records.record import KEYS, GraphRecord, StateHash
from .record_log import RecordFile
from .table_cells import BOOLEANS, GUARDED, TYPED_KEYS, structure, unguarded, value_of, without_inner_guards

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
_CHOICE_HEADING = re.compile("|".join(["decision", *_OTHER_NAMES["decision"]]), re.IGNORECASE)
_OUR_HEADER = re.compile(r'"?schema_version"?(.)"?graph_id"?."?node_id')
_INPUT = "inputs."
_HASH = re.compile("[0-9a-fA-F]{16}")
# What a spreadsheet may have rewritten, or what may not have been text when it was hashed.
_RETYPED = re.compile(r"^[\W\d]|\s$|[\r\n\ufffd?]|^\w{3}-\d\d$")


class Unverifiable(NamedTuple):
    """A table with hashes that only the log which it was made from can bear out."""

    file: str
    reason: str


class _Header(NamedTuple):
    row: CsvRow
    delimiter: str
    keys: list[str]


def _keys(headings: Sequence[str]) -> list[str]:
    """The key of each column. Another name counts only where no column has the key's own."""
    keys: dict[str, None] = {}
    if headings and headings[-1] == GUARDED:
        headings = list(map(without_inner_guards, headings))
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
    if not _CHOICE_HEADING.search("".join(lines := first_lines(file))):
        return None
    ours = _OUR_HEADER.match(lines[0])
    found = possible_headers(lines, ours[1] if ours and ours[1] in DELIMITERS else None)
    headers = (_Header(row, delimiter, _keys(row.cells)) for row, delimiter in found)
    return next((header for header in headers if has_our_headings(header.row.cells)), None)


def has_our_headings(headings: Sequence[str]) -> bool:
    keys = _keys(headings)
    return "decision" in keys and ("node_id" in keys or "question" in keys)


class _Table(RecordFile):
    noun = "row"
    expected_keys = ()

    def __init__(self, file: InputFile, reading: Reading) -> None:
        super().__init__(file, reading)
        self.header = header = cast(_Header, _header(file))
        self.lines = lines_of_table(file.data)
        self.exact = bool(_OUR_HEADER.match(self.lines[header.row.line - 1]))
        """In our own export, even the spaces around a cell are meant."""
        self.converted = decoding_note(file.name, file.data) is not None
        """Whether reading may have changed an answer, by assuming an encoding or by trimming it."""

    def read(self) -> None:
        line = self.header.row.line
        above = [text for text in self.lines[: line - 1] if not SEP_LINE.fullmatch(text)]
        if title := clip(" ".join(text.strip(f'{DELIMITERS}" \r\n') for text in above), 60):
            self._note(1, f"What stands above the header on line {line} was taken for a title: {title!r}.")
        if "node_id" not in self.header.keys:
            self._note(line, "No column is headed `id`, so each decision is named after its line.")
        if "question" not in self.header.keys:
            self._note(line, "No column is headed `question`, so what was asked is not recorded.")
        if {"schema_version", "origin"} <= set(self.header.keys):
            self.reading.extras.append(Exported(self.name))
        problems = len(self.reading.problems)
        items = list(self._items_of_rows())
        damaged = len(self.reading.problems) > problems
        self._note_near_twins(items)
        self.read_items(self._with_checkable_hashes(items), damaged=damaged)
        if not any(graph.recording == self.name for graph in reversed(self.reading.graphs)):
            self.problem(line, "The table has a header, and no row with a decision.")

    def _note(self, line: int, message: str) -> None:
        self.problem(line, message, harmless=True)

    def _items_of_rows(self) -> Iterator[Item]:
        header = self.header
        found = rows(self.lines, header.delimiter, header.row.line - 1, padded=not self.exact)
        for row in islice(found, 1, None):
            if isinstance(row, BadItem):
                self.skip(row.line, row.message)
            elif not "".join(row.cells).strip("\x1a \t"):
                continue
            elif [row.cells[0].lstrip("\ufeff"), *row.cells[1:]] == header.row.cells:
                self._note(row.line, "The header is repeated here, and was passed over.")
            elif fault := self._fault(row):
                self.skip(row.line, f"Skipped {clip(self.lines[row.line - 1], 40)!r}: {fault}")
            else:
                value = self._value(row)
                yield Item(row.line, value, json.dumps(value, ensure_ascii=False))

    def _fault(self, row: CsvRow) -> str | None:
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

    def _value(self, row: CsvRow) -> dict[str, Any]:
        value: dict[str, Any] = {"question": "", "decision": None}
        if "node_id" not in self.header.keys:
            value["node_id"] = f"line {row.line}"
        cells = dict(zip(self.header.keys, row.cells, strict=False))
        if self.exact and cells.pop(GUARDED, ""):
            cells = {key: without_inner_guards(cell) for key, cell in cells.items()}
        for key, written in cells.items():
            if cell := written if self.exact else written.strip():
                self.converted |= key == "decision" and cell != written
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

    def _note_near_twins(self, items: list[Item]) -> None:
        """A slip in typing splits one graph, or one answer, in two."""
        for key in ("graph_id", "decision"):
            spellings: dict[str, dict[str, int]] = {}
            for item in items:
                if text := item.value.get(key):
                    spellings.setdefault(plain_spelling(text), {}).setdefault(text, item.line)
            for twins in (twins for twins in spellings.values() if len(twins) > 1):
                names = listing(repr(clip(text, 40)) for text in twins)
                message = (
                    f"`{key}` has {names}, which are kept apart. If they mean the same, spell them alike."
                )
                self._note(list(twins.values())[1], message)

    def _with_checkable_hashes(self, items: list[Item]) -> list[Item]:
        """Drop each hash that would fail only by a cell's lost type. The raw row still shows them."""
        if chained := [item for item in items if item.value.pop("chain", None) is not None]:
            message = (
                "The recorder's chain cannot be checked in a table. Verify the log that it was made from."
            )
            self._note(chained[0].line, message)
            self.reading.extras.append(Unverifiable(self.name, message))
        graphs: dict[str | None, list[Item]] = {}
        for item in items:
            graphs.setdefault(item.value.get("graph_id"), []).append(item)
        doubtful = [
            own for own in graphs.values() if not _can_check([item.value for item in own], self.converted)
        ]
        for item in (item for own in doubtful for item in own):
            item.value.pop("state_hash", None)
        if doubtful:
            names = listing(own[0].value.get("graph_id") or self.path.stem for own in doubtful)
            message = (
                f"The state hashes of {names} do not recompute, which proves nothing here: a table does not "
                "keep numbers, dates and booleans as they were hashed. Verify the log that it was made from."
            )
            self.problem(doubtful[0][0].line, message)
            self.reading.extras.append(Unverifiable(self.name, message))
        return items

    def node(self, record: GraphRecord, item: Item) -> RecordNode:
        """With the columns that our export has for the decisions of other formats."""
        node, value = super().node(record, item), item.value
        listed, tags, confidence = value.get("alternatives"), value.get("tags"), value.get("confidence")
        return replace(
            node,
            question=node.question or None,
            listed=tuple(map(alternative, listed)) if isinstance(listed, list) else None,
            confidence=confidence,
            tags=tuple(map(as_text, tags)) if isinstance(tags, list) else (),
            valid_from=self.moment(item.line, "valid_from", value.get("valid_from")),
            valid_until=self.moment(item.line, "valid_until", value.get("valid_until")),
        )


def _can_check(values: list[dict[str, Any]], converted: bool) -> bool:
    """Whether one graph's hashes hold, or else fail where no conversion can be the cause."""
    running, retyped = StateHash(), converted
    for value in values:
        choice, stored = value["decision"], value.get("state_hash")
        retyped = retyped or bool(choice and (_RETYPED.search(choice) or choice.lower() in BOOLEANS))
        expected = running.add(choice)
        if stored is not None and stored.lower() != expected:
            return not retyped and not stored.isdecimal() and bool(_HASH.fullmatch(stored))
    return True


FORMAT = file_format("csv", "decision tables (CSV)", _header, _Table)
