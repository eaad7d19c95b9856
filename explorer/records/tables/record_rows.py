"""Reads the rows of a table as records, where it has evidence, hashes or other keys that only they have."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from msgspec.structs import replace

from explorer.inputs import InputFile, Item, Reading
from explorer.inputs.text import decoding_note
from explorer.inputs.values import as_list
from explorer.model.case import Exported
from explorer.phrases import as_text, clip
from explorer.records.graph import RecordNode, alternative
from explorer.records.readers.record_log import STATE_HASH, RecordFile
from explorer.records.readers.table_cells import BOOLEANS, GUARDED, MASKED, exported_value, value_of
from explorer.records.record import GraphRecord, StateHash
from explorer.statements import Statement, stated
from .headings import INPUT

if TYPE_CHECKING:
    from .our_table import OurTable

# What a spreadsheet may have rewritten, or what may not have been text when it was hashed.
_RETYPED = re.compile(r"^[\W\d]|\s$|[\r\n\ufffd?]|^\w{3}-\d\d$")


class Unverifiable(NamedTuple):
    """A table with hashes that only the log which it was made from can bear out."""

    file: str
    reason: Statement


class RecordRows(RecordFile):
    expected_keys = ()

    def __init__(self, file: InputFile, reading: Reading, table: "OurTable") -> None:
        super().__init__(file, reading)
        self.table = table
        self.is_export = {"schema_version", "origin"} <= table.headings.keys()

    def read(self) -> None:
        if self.is_export:
            self.reading.extras.append(Exported(self.name))
        if self.is_export and MASKED in self.table.input_names:
            what = clip(next(filter(None, self.table.grid.texts(MASKED)), ""), 300)
            self.problem(None, stated("export_masked", what=what), harmless=True)
        items = list(self._rows())
        self._drop_chain(items)
        if "state_hash" in self.table.headings:
            self._drop_doubtful_hashes(items)
        self.read_items(items, damaged=not all(problem.harmless for problem in self.table.grid.problems))

    def _columns(self) -> dict[str, list[Any]]:
        """The value of each row, by key."""
        table, rows = self.table, range(self.table.size)
        columns = {
            "node_id": table.ids,
            "kind": ["decision"] * table.size,
            "question": [table.roles["choice"]] * table.size,
        }
        for key, heading in table.headings.items():
            if key != "time" and heading != table.roles.get("id"):
                cells = table.time_cells() if key == "timestamp" else table.cells(heading)
                columns[key] = table.read_column(cells, partial(value_of, key))
        for heading in table.input_names:
            if not self.is_export:
                columns[heading] = table.values(heading, rows)
            elif heading not in (GUARDED, MASKED):
                columns[table.text_of(heading) or heading] = table.read_column(
                    table.cells(heading), exported_value
                )
        return columns

    def _rows(self) -> Iterator[Item]:
        columns = self._columns()
        for row, cells in enumerate(zip(*columns.values(), strict=True)):
            value: dict[str, Any] = {"question": "", "decision": None}
            value |= {key: cell for key, cell in zip(columns, cells, strict=True) if cell is not None}
            origin = value.get("origin", "").lower()
            if origin == "recorded":
                del value["origin"]
            elif origin in ("re-executed", "simulated", "inferred"):
                value["basis"] = value.pop("origin").lower()
            if not self.is_export:
                self._gather_inputs(value)
            yield Item(self.table.line(row), value, msgspec.json.encode(value).decode())

    def _gather_inputs(self, value: dict[str, Any]) -> None:
        """Moves the columns that are headed as inputs, and those that the row consumed, to its `inputs`."""
        consumed = as_list(value.get("consumed_fields"))
        names = [name for name in self.table.input_names if name.startswith(INPUT) or name in consumed]
        inputs = value.get("inputs", {})
        if isinstance(inputs, dict) and not value.keys().isdisjoint(names):
            own = {name.removeprefix(INPUT): value.pop(name) for name in names if name in value}
            value["inputs"] = own | inputs

    def _drop_chain(self, items: list[Item]) -> None:
        """The raw row still shows it."""
        if chained := [item for item in items if item.value.pop("chain", None) is not None]:
            self._unverifiable(chained[0].line, stated("table_chain_unchecked"), harmless=True)

    def _drop_doubtful_hashes(self, items: list[Item]) -> None:
        """Drops those of each graph that would fail only by a cell's lost type."""
        graphs: dict[str, list[Item]] = {}
        for item in items:
            graphs.setdefault(item.value.get("graph_id") or self.path.stem, []).append(item)
        is_converted = self._may_have_changed_answers()
        doubtful = [name for name, rows in graphs.items() if not _can_check(rows, is_converted)]
        for name in doubtful:
            for item in graphs[name]:
                item.value.pop("state_hash", None)
        if doubtful:
            reason = stated("table_hashes_unchecked", graphs=doubtful)
            self._unverifiable(graphs[doubtful[0]][0].line, reason, harmless=False)

    def _may_have_changed_answers(self) -> bool:
        """Whether reading assumed an encoding, or trimmed an answer."""
        if not self.input.foreign and decoding_note(self.name, self.input.data):
            return True
        answers = self.table.cells(self.table.roles["choice"]).to_pylist()
        is_padded = any(type(answer) is str and answer != answer.strip() for answer in answers)
        return is_padded and not self.table.grid.is_verbatim

    def _unverifiable(self, line: int, reason: Statement, *, harmless: bool) -> None:
        self.problem(line, reason, harmless=harmless)
        self.reading.extras.append(Unverifiable(self.name, reason))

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


def _can_check(rows: list[Item], is_converted: bool) -> bool:
    """Whether one graph's hashes hold, or else fail where no conversion can be the cause."""
    running, retyped = StateHash(), is_converted
    for row in rows:
        choice, stored = row.value["decision"], row.value.get("state_hash")
        retyped = retyped or bool(choice and (_RETYPED.search(choice) or choice.lower() in BOOLEANS))
        expected = running.add(choice)
        if stored is not None and stored.lower() != expected:
            return not retyped and not stored.isdecimal() and bool(STATE_HASH.fullmatch(stored))
    return True
