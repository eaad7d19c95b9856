"""The fast pass over a JSON Lines log: validate every line, and keep only where each graph's lines are.

A graph is *sound* if all of its lines keep to the schema and nothing about it would be warned of. Sound
graphs are built later, on demand, by `stored_graph.py`. Every other line is handed back, and `record_log.py`
reads it with its full messages. So this pass decides nothing: it only recognises what needs no comment.
"""

import codecs
import hashlib
import json
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from datetime import datetime
from itertools import accumulate
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from explorer.errors import ArgumentError
from explorer.inputs import BadItem, InputFile, Item, Keys, decode, scan
from explorer.limits import LIMITS
from explorer.model import Progress
from explorer.records.assembly import edges_into
from explorer.records.record import KEYS, NULLABLE_KEYS, REQUIRED_KEYS, ROOT, SCHEMA_VERSION, GraphRecord
from explorer.times import date_orders, parse_time

_CHUNK = 1 << 18
_SHORT = 64
_Text = Annotated[str, Meta(min_length=1)]
_FULL: dict[str, Any] = {
    "kind": str,
    "question": _Text,
    "answer_set": Annotated[list[str], Meta(min_length=1)],
    "provider": _Text,
    "evidence": list[str],
    "consumed_fields": list[str],
    "state_hash": str,
    "timestamp": str | int | float,
    "deterministic": bool,
}
assert _FULL.keys() == {*REQUIRED_KEYS} - {*NULLABLE_KEYS, "node_id"}
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
# A record needs this many bytes before it can be nested past the limit.
_DEEP_FROM = 2 * LIMITS.nesting + 180


def _decoder(own_keys: Iterable[str]) -> Callable[[bytes], Any]:
    """Decodes a complete record, and refuses any key but the format's and the file's own."""
    types = {field.name: field.type for field in msgspec.structs.fields(GraphRecord)} | _FULL
    types["schema_version"] = Literal[SCHEMA_VERSION]
    own = {f"own_{number}": key for number, key in enumerate(own_keys)}
    fields: list[Any] = [
        (key, types[key]) if key in REQUIRED_KEYS else (key, types[key], None) for key in KEYS
    ]
    fields += [(name, Any, None) for name in own]
    line = msgspec.defstruct("Line", fields, rename=own, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(line).decode


class Run:
    """What the pass knows of one graph."""

    __slots__ = ("chained", "digest", "edges", "ids", "outside", "rows", "sound", "unseeded")

    def __init__(self) -> None:
        self.rows = array("L")
        """The index of each of its lines."""
        self.ids: dict[str, None] = {}
        self.outside: frozenset[str] | set[str] = _NONE
        self.digest: Any = hashlib.sha256(b"[")
        self.edges = self.unseeded = self.chained = 0
        self.sound = True


_NONE: frozenset[str] = frozenset()


class RecordIndex:
    def __init__(self, file: InputFile, own_keys: Sequence[str]) -> None:
        self.name, self.data = file.name, file.data
        self.decode_line, self.has_own_keys = _decoder(own_keys), bool(own_keys)
        self.runs: dict[str, Run] = {}
        self.providers: dict[str, None] = {}
        self.touched: dict[str, Run] = {}
        """The runs that this pass read lines of."""
        self.goes_on = False
        """Whether it shares the runs that an earlier index had finished."""
        self._settled: dict[str, Run] = {}
        self._own_keys = own_keys
        self._odd = array("L")
        self._starts = array("Q", [len(codecs.BOM_UTF8) if file.data.startswith(codecs.BOM_UTF8) else 0])
        self._stem = file.path.stem
        self._encoded: dict[str | None, bytes] = {}

    @classmethod
    def of(cls, file: InputFile, progress: Progress, earlier: "RecordIndex | None") -> "RecordIndex | None":
        """None unless the file starts as UTF-8 JSON Lines with complete records.

        `earlier` is the index of its first bytes, and is left as it is.
        """
        known = Keys(KEYS)
        own = {
            key: None
            for value in file.objects
            for key in value
            if not known.names & known.respell({key: 0}).keys()
        }
        # msgspec takes no quote, backslash or control character in a key.
        index = cls(file, [key for key in own if json.dumps(key, ensure_ascii=False) == f'"{key}"'])
        head = file.data[:_CHUNK].removeprefix(codecs.BOM_UTF8)
        if head.lstrip().startswith(b"[") or not any(
            _attempt(index.decode_line, line) for line in head.split(b"\n", 5)[:5]
        ):
            return None
        if earlier:
            index._go_on_from(earlier)
        return index if index._read(progress) else None

    def _go_on_from(self, earlier: "RecordIndex") -> None:
        starts, odd, end = earlier._starts[:], earlier._odd[:], len(earlier.data)
        if starts[-1] > end and odd and odd[-1] == len(starts) - 2:
            # The last line was empty, or half written.
            del starts[-1], odd[-1]
        is_cut = starts[-1] > end and self.data[end : end + 1] not in (b"\n", b"")
        if self._own_keys == earlier._own_keys and not is_cut:
            self._starts, self._odd, self._settled = starts, odd, earlier.runs
            self.providers, self.goes_on = dict(earlier.providers), True

    def _run_for(self, name: str) -> Run:
        """A new one, or a copy of the earlier index's that lines can be added to."""
        if (settled := self._settled.get(name)) is None:
            return Run()
        run = copy(settled)
        run.rows, run.ids, run.outside = run.rows[:], dict(run.ids), set(run.outside) or _NONE
        run.digest = run.digest.copy() if run.digest else hashlib.sha256(b"[")
        for row in () if settled.digest else run.rows:
            run.digest.update(json.dumps(self.decode_line(self.line(row)).decision).encode() + b", ")
        return run

    def line(self, row: int) -> bytes:
        return self.data[self._starts[row] : self._starts[row + 1] - 1].rstrip(b"\r")

    def items(self, run: Run) -> Iterator[Item]:
        for row in run.rows:
            line = self.line(row)
            yield Item(row + 1, msgspec.json.decode(line), line.decode())

    def _read(self, progress: Progress) -> bool:
        """False if so few lines are records that the pass is of no use."""
        data, starts, odd = self.data, self._starts, self._odd
        while (start := starts[-1]) < len(data):
            end = data.find(b"\n", start + _CHUNK)
            lines = data[start : len(data) if end < 0 else end].split(b"\n")
            first = len(starts) - 1
            starts.extend(accumulate([len(line) + 1 for line in lines], initial=starts.pop()))
            try:
                records = list(map(self.decode_line, lines))
            except _UNREADABLE:
                records = [_attempt(self.decode_line, line) for line in lines]
            if (longest := max(map(len, lines))) > LIMITS.line_length:
                return False
            if longest >= _DEEP_FROM:
                records = [
                    None
                    if len(line) >= _DEEP_FROM and line.count(b"{") + line.count(b"[") > LIMITS.nesting
                    else record
                    for line, record in zip(lines, records, strict=True)
                ]
            self._check(records, first, odd)
            if len(odd) > max(LIMITS.bad_lines, 0.9 * len(starts)):
                return False
            progress(min(starts[-1], len(data)), len(data))
        for run in self.runs.values():
            # A short run's is made again if it grows, which saves room.
            run.digest = run.digest if len(run.rows) > _SHORT else None
            # Evidence that was taken for an outside source, and turned out to be a later record.
            run.sound = run.sound and not any(source in run.ids for source in run.outside)
        self.touched = self.runs
        self.runs, self._settled = self._settled | self.runs if self._settled else self.runs, {}
        return True

    def _check(self, records: list[Any], first: int, odd: "array[int]") -> None:
        """The hot loop: each check of `assembly.py`, reduced to whether it passes."""
        runs, stem, encoded, providers = self.runs, self._stem, self._encoded, self.providers
        intern, is_iso = sys.intern, datetime.fromisoformat
        for row, record in enumerate(records, first):
            if record is None:
                odd.append(row)
                continue
            run = runs.get(record.graph_id or stem)
            if run is None:
                run = runs[record.graph_id or stem] = self._run_for(record.graph_id or stem)
            ids, node, choice, digest = run.ids, record.node_id, record.decision, run.digest
            run.rows.append(row)

            sources = record.evidence
            if record.links or len(sources) > 1:
                sources = [edge.source for edge in edges_into(record)]
            for source in sources:
                if source != ROOT:
                    run.edges += 1
                    if source not in ids:
                        run.outside = run.outside or set()
                        run.outside.add(source)  # type: ignore[union-attr]

            text = encoded.get(choice)
            if text is None:
                if len(encoded) > 10_000:
                    encoded.clear()
                text = encoded[choice] = json.dumps(choice).encode()
            digest.update(text)
            closed = digest.copy()
            closed.update(b"]")
            digest.update(b", ")
            if (
                closed.hexdigest()[:16] != record.state_hash
                or node in ids
                or record.basis
                or (choice not in record.answer_set and choice is not None)
            ):
                run.sound = False
            ids[intern(node)] = None

            try:
                # Far from year 1 and year 9999, no offset can take a time out of range.
                plain = 1900 < is_iso(record.timestamp).year < 3000 and record.timestamp[4] == "-"
            except (TypeError, ValueError):
                plain = False
            if not plain and not _is_time(record.timestamp):
                run.sound = False
            providers[record.provider] = None
            if record.provider_seed is None and not record.deterministic:
                run.unseeded += 1
            if record.chain:
                run.chained += 1

    def others(self) -> Iterator[Item | BadItem]:
        """The lines that are no complete records, with neighbours read together, as a value may span them."""
        spans: list[list[int]] = []
        for row in self._odd:
            if spans and spans[-1][1] == row:
                spans[-1][1] = row + 1
            else:
                spans.append([row, row + 1])
        for first, end in spans:
            # The mark says what the rest of the file has shown, whatever bytes these lines start with.
            text = decode(codecs.BOM_UTF8 + self.data[self._starts[first] : self._starts[end]])
            yield from scan(text, first + 1)


def _attempt(decode_line: Callable[[bytes], Any], line: bytes) -> Any:
    with suppress(*_UNREADABLE):
        return decode_line(line)
    return None


def _is_time(value: object) -> bool:
    try:
        parse_time(value)
    except ArgumentError:
        return False
    # A date such as 25/03/2026 may settle others of its file, so the full reader has to see it.
    return not (isinstance(value, str) and date_orders(value))
