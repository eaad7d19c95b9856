"""The fast pass over a log: validate every record, and keep only where each graph's records are.

A graph is *sound* if all of its records keep to the schema and nothing about it would be warned of, but for
keys that they lack. Sound graphs are built later, on demand, by `stored_graph.py`. Every other row is handed
back, and `record_log.py` reads it with its full messages. So this pass decides nothing: it only recognises
what needs no comment.
"""

import json
import sys
import threading
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from datetime import datetime
from functools import cache, cached_property
from operator import attrgetter
from types import NoneType
from typing import Annotated, Any, Literal

import msgspec
from cachetools import LRUCache, cached
from msgspec import UNSET, Meta, Struct, UnsetType

from explorer.inputs import BadItem, InputFile, Item, Keys
from explorer.inputs.json_rows import JsonArray, NoRowsError, rows_of
from explorer.limits import LIMITS
from explorer.model import Progress, unwatched
from explorer.records.assembly import answer_faults, sources_of
from explorer.records.record import (
    ESSENTIAL_KEYS,
    KEYS,
    NULLABLE_KEYS,
    REQUIRED_KEYS,
    SCHEMA_VERSION,
    GraphRecord,
    StateHash,
)
from explorer.times import date_orders, time_or_none

_SHORT = 64
_KEYS = Keys(KEYS)
_EXPECTED = tuple(key for key in REQUIRED_KEYS if key not in ESSENTIAL_KEYS)
_expected_of = attrgetter(*_EXPECTED)
_Text = Annotated[str, Meta(min_length=1)]
_STRICTER: dict[str, Any] = {
    "question": _Text,
    "answer_set": Annotated[list[str], Meta(min_length=1)] | None,
    "provider": _Text | None,
    "schema_version": Literal[SCHEMA_VERSION],
}
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
# A record needs this many bytes before it can be nested past the limit.
_DEEP_FROM = 2 * LIMITS.nesting + 40


@cached(LRUCache(64), key=tuple, lock=threading.Lock())
def _decoder(own_keys: tuple[str, ...]) -> Callable[[bytes], Any]:
    """Decodes a record, and refuses any key but the format's and the file's own."""
    types = {field.name: field.type for field in msgspec.structs.fields(GraphRecord)} | _STRICTER
    own = {f"own_{number}": key for number, key in enumerate(own_keys)}
    fields: list[Any] = [(key, types[key]) for key in ESSENTIAL_KEYS]
    fields += [
        (key, types[key], UNSET if key in NULLABLE_KEYS else None)
        for key in KEYS
        if key not in ESSENTIAL_KEYS
    ]
    fields += [(name, Any, None) for name in own]
    line = msgspec.defstruct("Line", fields, rename=own, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(line).decode


Lack = tuple[str, ...]
"""The keys of the schema that a record is without."""


@cache
def _lack(types: tuple[type, ...]) -> Lack:
    absent = (UnsetType if key in NULLABLE_KEYS else NoneType for key in _EXPECTED)
    return tuple(key for key, found, none in zip(_EXPECTED, types, absent, strict=True) if found is none)


class Run(Struct, array_like=True, eq=False, gc=False):
    """What the pass knows of one graph."""

    ids: dict[str, int]
    """The row of each of its records."""
    sound: bool = True
    edges: int = 0
    unseeded: int = 0
    chained: int = 0
    outside: set[str] | None = None
    repeats: list[int] | None = None
    """The rows whose ids were already used."""
    lacks: dict[Lack, int] | None = None
    """How many of its records have each lack."""


class RecordIndex(Struct, dict=True):
    """What the pass finds."""

    own_keys: tuple[str, ...]
    size: int
    """Of the file."""
    places: list[array]  # type: ignore[type-arg]
    odd: array  # type: ignore[type-arg]
    """The rows that are handed back."""
    runs: dict[str, Run] = {}
    providers: dict[str, None] = {}
    lacks: dict[Lack, list[int]] = {}
    """The first row with each, and how many have it."""

    @cached_property
    def hashes(self) -> dict[Run, StateHash]:
        """Of the choices so far. They cannot be stored, and one that is not here is made again."""
        return {}


def index_of(
    file: InputFile, earlier: RecordIndex | None = None, progress: Progress = unwatched
) -> RecordIndex | None:
    """None unless the file is UTF-8, and is an array or starts as JSON Lines with records.

    `earlier` is the index of its first bytes, and is left as it is.
    """
    with suppress(NoRowsError):
        return _Pass(file, earlier).read(progress)
    return None


class IndexedLog:
    """A file with its index, from which any record can be parsed alone."""

    def __init__(self, file: InputFile, found: RecordIndex) -> None:
        self.name, self.rows, self.found = file.name, rows_of(file.data), found
        self.rows.places = found.places
        self.decode_line = _decoder(found.own_keys)

    def record_at(self, row: int) -> Any:
        return self.decode_line(self.rows.text(row))

    def items(self, run: Run) -> Iterator[tuple[int, Item]]:
        """Each with its row."""
        for row in (*run.ids.values(), *(run.repeats or ())):
            text = self.rows.text(row)
            yield row, Item(self.rows.line(row), msgspec.json.decode(text), text.decode())

    def others(self) -> Iterable[tuple[int, Iterator[Item | BadItem]]]:
        """What is in the rows that are no plain records."""
        return self.rows.scanned(self.found.odd)


class _Pass(IndexedLog):
    def __init__(self, file: InputFile, earlier: RecordIndex | None) -> None:
        places = rows_of(file.data).places
        super().__init__(file, RecordIndex(_own_keys(file.objects), file.size, places, array("Q")))
        if not (isinstance(self.rows, JsonArray) or self._starts_with_records()):
            raise NoRowsError
        self._stem = file.stem
        self._settled: dict[str, Run] = {}
        """The runs of the earlier index. Those that get more records are copied."""
        if earlier:
            self._go_on_from(earlier)

    def _starts_with_records(self) -> bool:
        data = self.rows.data
        for line in data[self.rows.places[0][0] : 1 << 18].split(b"\n", 5)[:5]:
            if _attempt(self.decode_line, line):
                return True
            if line.rstrip().endswith((b"[", b"{", b",", b":")):
                # The next lines are inside this one's value.
                break
        return False

    def _go_on_from(self, earlier: RecordIndex) -> None:
        found, odd = self.found, earlier.odd[:]
        if found.own_keys == earlier.own_keys and self.rows.go_on_from(earlier.places, earlier.size, odd):
            found.places, found.odd, found.providers = self.rows.places, odd, dict(earlier.providers)
            found.lacks = {lack: [*tally] for lack, tally in earlier.lacks.items()}
            found.hashes.update(earlier.hashes)
            self._settled = earlier.runs

    def _run_for(self, name: str) -> Run:
        """A new one, or a copy of the earlier index's that records can be added to."""
        settled = self._settled.get(name)
        if settled is None:
            run = Run({})
            self.found.hashes[run] = StateHash()
            return run
        run = copy(settled)
        run.ids, run.outside, run.repeats, run.lacks = map(  # type: ignore[assignment]
            copy, (run.ids, run.outside, run.repeats, run.lacks)
        )
        if settled in self.found.hashes:
            self.found.hashes[run] = self.found.hashes.pop(settled).copy()
        else:
            self.found.hashes[run] = StateHash()
            for row in run.ids.values():
                self.found.hashes[run].append(self.record_at(row).decision)
        return run

    def read(self, progress: Progress) -> RecordIndex:
        found = self.found
        for first, texts, end in self.rows.cut():
            try:
                records = list(map(self.decode_line, texts))
            except _UNREADABLE:
                records = [_attempt(self.decode_line, text) if text else None for text in texts]
            if max(map(len, texts)) >= _DEEP_FROM:
                records = [
                    None
                    if len(text) >= _DEEP_FROM and text.count(b"{") + text.count(b"[") > LIMITS.nesting
                    else record
                    for text, record in zip(texts, records, strict=True)
                ]
            self._check(records, first)
            if len(found.odd) > max(LIMITS.bad_lines, 0.9 * (first + len(texts))):
                raise NoRowsError
            progress(end, len(self.rows.data))
        # A short run's is made again if it grows, which saves room.
        found.hashes = {run: running for run, running in found.hashes.items() if len(run.ids) > _SHORT}
        for run in found.runs.values():
            # Evidence that was taken for an outside source, and turned out to be a later record.
            run.sound = run.sound and not (run.outside and any(source in run.ids for source in run.outside))
        if self._settled:
            found.runs = self._settled | found.runs
        return found

    def _check(self, records: list[Any], first: int) -> None:
        """The hot loops, which ask of each record only whether `assembly.py` would have anything to say.

        Each goes through all the records, since a call for every record would cost more than its check.
        """
        rows: Sequence[int] = range(first, first + len(records))
        if not all(records):
            self.found.odd.extend(row for row in rows if records[row - first] is None)
            rows = [row for row in rows if records[row - first] is not None]
            records = list(filter(None, records))
        runs = self._place(rows, records)
        self._check_answers(runs, records)
        self._count(rows, runs, records)

    def _place(self, rows: Sequence[int], records: list[Any]) -> list[Run]:
        """Adds each record and its edges to its run, and gives the run of each."""
        touched, stem, intern = self.found.runs, self._stem, sys.intern
        runs = []
        for row, record in zip(rows, records, strict=True):
            run = touched.get(record.graph_id or stem)
            if run is None:
                run = touched[record.graph_id or stem] = self._run_for(record.graph_id or stem)
            runs.append(run)
            ids = run.ids
            for source in sources_of(record):
                run.edges += 1
                if source not in ids:
                    run.outside = run.outside or set()
                    run.outside.add(source)
            if ids.setdefault(intern(record.node_id), row) != row:
                run.sound = False
                run.repeats = run.repeats or []
                run.repeats.append(row)
        return runs

    def _check_answers(self, runs: list[Run], records: list[Any]) -> None:
        """With their state hashes and their times."""
        hashes, is_iso = self.found.hashes, datetime.fromisoformat
        for run, record in zip(runs, records, strict=True):
            if record.basis or any(answer_faults(record, record.decision, hashes[run])):
                run.sound = False
            time = record.timestamp
            if time is not None:
                try:
                    # Far from year 1 and year 9999, no offset can take a time out of range.
                    plain = 1900 < is_iso(time).year < 3000 and time[4] == "-"
                except (TypeError, ValueError):
                    plain = False
                if not plain and not _is_time(time):
                    run.sound = False

    def _count(self, rows: Sequence[int], runs: list[Run], records: list[Any]) -> None:
        """What the records have and lack, for the census."""
        providers = self.found.providers
        for row, run, record in zip(rows, runs, records, strict=True):
            if record.chain:
                run.chained += 1
            askable = record.answer_set and record.provider and record.consumed_fields is not None
            if askable:
                providers[record.provider] = None
                if not record.deterministic and type(record.provider_seed) is not int:
                    run.unseeded += 1
            if (
                not askable
                or record.timestamp is None
                or record.state_hash is None
                or record.kind is None
                or record.evidence is None
                or record.deterministic is None
                or record.provider_seed is UNSET
                or record.calibration is UNSET
            ):
                lack = _lack(tuple(map(type, _expected_of(record))))
                lacks = run.lacks = run.lacks or {}
                lacks[lack] = lacks.get(lack, 0) + 1
                self.found.lacks.setdefault(lack, [row, 0])[1] += 1


def _own_keys(objects: list[dict[str, Any]]) -> tuple[str, ...]:
    others = {key: None for value in objects if not _KEYS.names.issuperset(value) for key in value}
    # msgspec takes no quote, backslash or control character in a key.
    return tuple(
        key
        for key in others
        if _KEYS.spelling(key) not in _KEYS.names and json.dumps(key, ensure_ascii=False) == f'"{key}"'
    )


def _attempt(decode_line: Callable[[bytes], Any], line: bytes) -> Any:
    with suppress(*_UNREADABLE):
        return decode_line(line)
    return None


def _is_time(value: object) -> bool:
    # A date such as 25/03/2026 may settle others of its file, so the full reader has to see it.
    return time_or_none(value) is not None and not (isinstance(value, str) and date_orders(value))
