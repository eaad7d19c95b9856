"""Reads decision records. `docs/formats.md` describes them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

import msgspec

from explorer.inputs import (
    BadItem,
    InputFile,
    Item,
    Keys,
    Reading,
    SourceFile,
    file_format,
    members,
    scalar_text,
)
from explorer.inputs.reader import Indexer
from explorer.model import Graph
from explorer.phrases import as_text, clip
from explorer.records.assembly import build_graph, record_node
from explorer.records.graph import RecordNode
from explorer.records.record import (
    ESSENTIAL_KEYS,
    KEYS,
    NULLABLE_KEYS,
    REQUIRED_KEYS,
    SCHEMA_VERSION,
    GraphRecord,
    other_version,
)
from explorer.records.stored_graph import GraphBuilder, StoredGraph
from explorer.statements import Statement, joined, stated
from .amendments import apply_amendments, is_amendment
from .record_index import IndexedLog, Lack, RecordIndex, index_of

_KEYS = Keys(KEYS)
_LINK_KEYS = Keys(["type", "source"])
_REQUIRED = frozenset(REQUIRED_KEYS)
_TYPES = {field.name: field.type for field in msgspec.structs.fields(GraphRecord)}
STATE_HASH = re.compile("[0-9a-fA-F]{16}")
_LISTS = ("answer_set", "evidence", "consumed_fields")
_PROSE = ("question", "agent", "rationale", "outcome", "error", "calibration")
_Placed = tuple[int, Item]
"""With its row, which keeps the order of records that share a line."""


class _UnusableError(Exception):
    """The record lacks what it needs to open. The argument is the statement that says so."""


def _is_record(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    keys = _KEYS.respell(value).keys()
    return len(keys & set(ESSENTIAL_KEYS)) >= 2 or len(keys & _REQUIRED) >= 8


def _wrapped(value: dict[str, Any]) -> str | None:
    """The key of the record list in an object such as {"records": [...]}."""
    lists = (key for key, item in value.items() if isinstance(item, list) and any(map(_is_record, item[:20])))
    return None if _is_record(value) else next(lists, None)


def _fits(file: InputFile) -> bool:
    return any(_is_record(value) or _wrapped(value) for value in file.objects)


class RecordFile(SourceFile):
    expected_keys: Sequence[str] = REQUIRED_KEYS
    """Those whose absence is warned of."""

    def __init__(self, file: InputFile, reading: Reading) -> None:
        super().__init__(file, reading)
        self.remarks: dict[Statement, list[int]] = {}
        """Departures from the schema that lose nothing, each with its first line and its count."""

    def read(self) -> None:
        indexes = self.reading.indexes
        found = (
            indexes[self.name] if self.name in indexes else index_of(self.input, None, self.reading.progress)
        )
        if found is None:
            self.read_items(self._items(None))
            return
        problems = len(self.reading.problems)
        index = IndexedLog(self.input, found)
        builder = GraphBuilder(index)
        placed, unsound = self._items_beside(index)
        stored = [
            (next(iter(run.ids.values())), StoredGraph(name, builder, run))
            for name, run in found.runs.items()
            if name not in unsound
        ]
        items = self._among_lacks(placed, index, unsound)
        self._read_placed(items, stored, len(self.reading.problems) > problems)

    def read_items(self, items: Iterable[Item], *, damaged: bool = False) -> None:
        self._read_placed(zip(repeat(0), items), (), damaged)

    def _read_placed(
        self, items: Iterable[_Placed], stored: Iterable[tuple[int, Graph]], damaged: bool
    ) -> None:
        """Add the graphs of these records, among the `stored` ones by their first rows."""
        graphs: dict[str, tuple[int, dict[str, RecordNode]]] = {}
        problems = len(self.reading.problems)
        amendments = []
        for row, item in items:
            if is_amendment(item.value):
                amendments.append(item)
                continue
            try:
                record = self._record(item)
            except _UnusableError as error:
                self.skip(item.line, error.args[0])
                continue
            _, nodes = graphs.setdefault(record.graph_id or self.input.stem, (row, {}))
            if first := nodes.get(record.node_id):
                repeated = stated("record_id_repeated", id=first.id, line=first.line)
                self.finding(
                    "repeated_id", first.id, joined(repeated, stated("record_give_own_ids")), item.line
                )
                continue
            nodes[record.node_id] = self.node(record, item)
        damaged = damaged or len(self.reading.problems) > problems
        placed = [
            (row, build_graph(graph_id, nodes, self.name, self.reading, damaged))
            for graph_id, (row, nodes) in graphs.items()
        ]
        self.reading.graphs.extend(map(itemgetter(1), sorted([*placed, *stored], key=itemgetter(0))))
        apply_amendments(self, amendments)
        for remark, (line, records) in self.remarks.items():
            self.problem(line, stated("record_remark", number=records, remark=remark))

    def node(self, record: GraphRecord, item: Item) -> RecordNode:
        moment = self.moment(item.line, "timestamp", record.timestamp)
        return record_node(record, moment, self.name, item.line, item.text)

    def _items_beside(self, index: IndexedLog) -> tuple[list[_Placed], set[str]]:
        """The rows that the fast pass left, and those of each graph that they join or that is unsound."""
        runs = index.found.runs
        items = [(row, item) for row, found in index.others() for item in self._items(found)]
        joined = (scalar_text(_KEYS.respell(item.value).get("graph_id")) for _, item in items)
        unsound = runs.keys() & {name or self.input.stem for name in joined}
        unsound.update(name for name, run in runs.items() if not run.sound)
        for name in unsound:
            items.extend(index.items(runs[name]))
        return items, unsound

    def _among_lacks(self, items: list[_Placed], index: IndexedLog, unsound: set[str]) -> Iterator[_Placed]:
        """The items in order. Between them, it remarks on the keys that the sound graphs lack."""
        left = {lack: records for lack, (_, records) in index.found.lacks.items()}
        for name in unsound:
            for lack, records in (index.found.runs[name].lacks or {}).items():
                left[lack] -= records
        lacks = ((row, lack) for lack, (row, _) in index.found.lacks.items())
        both: list[tuple[int, Item | Lack]] = [*items, *lacks]
        for row, each in sorted(both, key=itemgetter(0)):
            if isinstance(each, Item):
                yield row, each
            else:
                self.remark(index.rows.line(row), stated("record_keys_missing", keys=list(each)), left[each])

    def _items(self, among: Iterable[Item | BadItem] | None) -> Iterator[Item]:
        for item in self.values(among):
            key = None if "node_id" in item.value else _wrapped(item.value)
            if key is None:
                yield item
                continue
            if others := [other for other in item.value if other != key]:
                self.problem(item.line, stated("record_keys_beside", key=key, others=others))
            yield from self.values(members(item, key))

    def remark(self, line: int, remark: Statement, records: int = 1) -> None:
        self.remarks.setdefault(remark, [line, 0])[1] += records

    def _record(self, item: Item) -> GraphRecord:
        value = _KEYS.respell(item.value)
        version = value.get("schema_version", SCHEMA_VERSION)
        if version is not None and scalar_text(version) != str(SCHEMA_VERSION):
            raise _UnusableError(other_version(version, SCHEMA_VERSION))
        if value is not item.value and value.keys() != item.value.keys():
            self.remark(item.line, stated("record_keys_respelled"))
        absent = [key for key in REQUIRED_KEYS if value.get(key) is None]
        if absent := [key for key in absent if key not in NULLABLE_KEYS or key not in value]:
            if essential := [key for key in absent if key in ESSENTIAL_KEYS]:
                raise _UnusableError(stated("record_lacks_essentials", keys=essential))
            if missed := [key for key in absent if key in self.expected_keys]:
                self.remark(item.line, stated("record_keys_missing", keys=missed))
            value = value | dict.fromkeys(absent)
        if isinstance(stored := value.get("state_hash"), str) and not STATE_HASH.fullmatch(stored):
            self.remark(item.line, stated("record_hash_malformed"))
        if not _KEYS.names.issuperset(value):
            extra = {key: value[key] for key in value if key not in _KEYS.names}
            value = value | {"extra": extra}
        try:
            return msgspec.convert(value, GraphRecord)
        except msgspec.ValidationError:
            repaired = {key: self._repair(item.line, key, value[key]) for key in value if key in _TYPES}
            return msgspec.convert(repaired | {"schema_version": SCHEMA_VERSION}, GraphRecord)

    def _repair(self, line: int, key: str, value: Any) -> Any:
        """The value in the type that the schema wants, where that loses nothing; otherwise unknown."""
        for candidate, strict in ((value, True), (_retyped(key, value), False)):
            try:
                result = msgspec.convert(candidate, _TYPES[key], strict=strict)
            except msgspec.ValidationError:
                continue
            if not strict:
                self.remark(line, stated("record_key_converted", key=key))
            return result
        fault = stated("record_wrong_type", key=key, value=clip(as_text(value), 40))
        if key in ESSENTIAL_KEYS:
            raise _UnusableError(stated("record_skipped", fault=fault))
        self.problem(line, joined(fault, stated("record_taken_as_absent")))
        return None


def _retyped(key: str, value: Any) -> Any:
    if key in _LISTS and isinstance(value, list):
        return [scalar_text(item) for item in value]
    if key == "links" and isinstance(value, list) and all(isinstance(link, dict) for link in value):
        return [{k: scalar_text(v) for k, v in _LINK_KEYS.respell(link).items()} for link in value]
    if key in _PROSE:
        return as_text(value)
    if key in ("provider_seed", "deterministic", "timestamp"):
        return value
    return value if (text := scalar_text(value)) is None else text


FORMAT = file_format(
    "records",
    "decision records (JSON Lines or a JSON array)",
    _fits,
    RecordFile,
    indexer=Indexer(index_of, RecordIndex),
    links=frozenset(["chain", "state_hash"]),
)
