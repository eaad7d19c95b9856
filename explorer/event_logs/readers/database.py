"""The events in a DecisionGraph SQLite file. SQLite only ever opens a temporary copy."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from explorer.errors import InputError
from explorer.inputs import InputFile, Item, SourceFile, scan
from explorer.inputs.files import SQLITE
from explorer.statements import Statement, joined, stated
from .envelope import SENDERS, Envelope, read_envelope

_TABLE = "dg_event_log"
_WAL_HEADER, _FRAME_HEADER = 32, 24


def is_event_store(file: InputFile, wal: InputFile | None) -> bool:
    """A young store is one empty page, with even its tables still in the write-ahead log."""
    if not file.data.startswith(SQLITE):
        return False
    young = _uses_wal(file) and int.from_bytes(file.data[28:32]) <= 1
    return young or any(_TABLE.encode() in part.data for part in (file, wal) if part)


def caveat(file: InputFile, wal: InputFile | None) -> Statement | None:
    if wal or not _uses_wal(file):
        return None
    return stated("event_store_without_wal", file=file.name, name=file.path.name)


def _uses_wal(file: InputFile) -> bool:
    return file.data[18:19] == b"\x02"


def from_row(row: Mapping[str, Any]) -> dict[str, Any]:
    """A row of the table, as a stored event. A column that is not JSON stays text."""
    fields = dict(row)
    for name, keys in SENDERS.items():
        fields[name] = {key: fields.pop(key, None) for key in keys}
    for name in ("payload", "tags"):
        fields[name] = text = fields.pop(f"{name}_json", None)
        if isinstance(text, str):
            values = list(scan(f'{{"value":{text}}}'))
            if len(values) == 1 and isinstance(values[0], Item):
                fields[name] = values[0].value["value"]
    return fields


def read_store(file: SourceFile, wal: InputFile | None) -> list[Envelope]:
    envelopes: list[Envelope] = []
    try:
        with TemporaryDirectory() as folder:
            Path(folder, "log").write_bytes(file.input.data)
            Path(folder, "log-wal").write_bytes(wal.data if wal else b"")
            with closing(sqlite3.connect(Path(folder, "log"))) as store:
                store.text_factory = lambda data: data.decode(errors="replace")
                store.execute("PRAGMA trusted_schema = OFF")
                if wal:
                    _check_wal(store, SourceFile(wal, file.reading))
                tables = {
                    name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
                }
                if _TABLE not in tables:
                    remedy = caveat(file.input, wal) or stated("event_store_check_file")
                    file.problem(None, stated("event_store_without_table", table=_TABLE, remedy=remedy))
                    return []
                for fields in map(from_row, _rows(store, f"{_TABLE} ORDER BY log_seq")):
                    raw = json.dumps(fields, ensure_ascii=False)
                    envelopes.append(read_envelope(fields, file.name, None, raw, file.dates))
                last = max((envelope.event.log_seq or 0 for envelope in envelopes), default=0)
                if not envelopes:
                    file.problem(
                        None, joined(stated("event_store_empty", table=_TABLE), caveat(file.input, wal))
                    )
                elif last > len(envelopes):
                    file.problem(
                        None, stated("event_store_skips", number=last - len(envelopes)), harmless=True
                    )
                if "dg_projection_meta" in tables:
                    _check_cursor(store, last, file)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        file.problem(None, stated("event_store_damaged", error=error, number=len(envelopes)))
    except OSError as error:
        raise InputError(
            f"{file.name}: no temporary copy can be made to read it ({error.strerror}). "
            "Free some space, or set TMPDIR."
        ) from None
    return envelopes


def _rows(store: sqlite3.Connection, table: str) -> Iterator[dict[str, Any]]:
    rows = store.execute(f"SELECT * FROM {table}")
    names = [column[0] for column in rows.description]
    for row in rows:
        values = (value.decode(errors="replace") if isinstance(value, bytes) else value for value in row)
        yield dict(zip(names, values, strict=True))


def _check_wal(store: sqlite3.Connection, wal: SourceFile) -> None:
    """SQLite stops at the first bad frame without a word, so count what it left."""
    used = max(store.execute("PRAGMA wal_checkpoint").fetchone()[1], 0)
    frame = _FRAME_HEADER + int.from_bytes(wal.input.data[8:12])
    # Frames with another salt are left over from before a checkpoint, and are in the database already.
    salt, unused = wal.input.data[16:24], range(_WAL_HEADER + used * frame, len(wal.input.data), frame)
    unreadable = not used and len(wal.input.data) not in (0, _WAL_HEADER)
    if unreadable or any(salt.startswith(wal.input.data[start + 8 : start + 16]) for start in unused):
        wal.problem(None, stated("event_store_wal_damaged"))


def _check_cursor(store: sqlite3.Connection, last: int, file: SourceFile) -> None:
    cursors = _rows(store, "dg_projection_meta")
    cursor = next(
        (c.get("last_processed_log_seq") for c in cursors if c.get("projection_name") == "context_graph"), 0
    )
    if not isinstance(cursor, int) or cursor == last:
        return
    if cursor < last:
        file.problem(None, stated("event_store_tables_behind", cursor=cursor, last=last), harmless=True)
    else:
        file.finding(
            "sequence_invalid", file.name, stated("event_store_tables_ahead", cursor=cursor, last=last)
        )
