"""Recognises the shapes that a log comes in, and reads each log into a graph of its own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from explorer.event_logs.assembly import graph_of_log
from explorer.event_logs.events import EventLog
from explorer.event_logs.graph import logs_in
from explorer.event_logs.projection import Digests, project
from explorer.inputs import Format, InputFile, Item, Keys, Reading, SourceFile, members
from explorer.inputs.files import SQLITE, WAL
from explorer.model import Case, CaseFile, Finding
from explorer.phrases import as_text, clip
from explorer.statements import Statement, stated
from . import database
from .admission import admit
from .envelope import EVENT_TYPES, KEYS, Envelope, read_envelope

_NAME = "event-log"
_BUNDLE, _BUNDLE_VERSION = "decisiongraph.reference_fixture_bundle", 1
_WRAPPER = Keys(["scenario", "events", "expected_digests", "format", "version", "scenarios"])
_DIGEST_LINE = re.compile(
    rf"^[ \t]*({'|'.join(Digests.__struct_fields__)}): ?(sha256:\w+)[ \t]*$", re.MULTILINE
)
_DIGEST_FILE_BYTES = 4096
_OF_AN_EVENT = ("event_id", "event_type", "trace_seq", "log_seq", "payload")
_OTHER_TYPES = {"WorkflowReviewRequested"}
"""Stored by DecisionGraph's server. They add no nodes."""


class _Part(NamedTuple):
    """One log of a file."""

    name: str
    envelopes: list[Envelope]
    expected: Any = None


def _is_event(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    fields = KEYS.respell(value)
    return ("trace_seq" in fields and "event_type" in fields) or (
        {"event_id", "trace_id", "payload"} <= fields.keys()
        and as_text(fields.get("event_type")) in EVENT_TYPES
    )


def _is_log(value: dict[str, Any]) -> bool:
    wrapper = _WRAPPER.respell(value)
    events = wrapper.get("events")
    return wrapper.get("format") == _BUNDLE or (isinstance(events, list) and any(map(_is_event, events[:50])))


def _digests_in(file: InputFile) -> dict[str, str]:
    may_have = len(file.data) <= _DIGEST_FILE_BYTES and "sha256:" in file.text
    return dict(_DIGEST_LINE.findall(file.text)) if may_have else {}


def _fits(file: InputFile) -> bool:
    return not file.binary and bool(
        _digests_in(file) or any(_is_event(v) or _is_log(v) for v in file.objects)
    )


def _claim(files: Sequence[InputFile]) -> list[InputFile]:
    by_name = {file.name: file for file in files}
    stores = {file.name for file in files if database.is_event_store(file, by_name.get(f"{file.name}-wal"))}
    names = {f"{name}{suffix}" for name in stores for suffix in ("", "-wal", "-shm")}
    # A write-ahead log without its database is claimed only to say what is missing.
    names |= {
        file.name
        for file in files
        if file.data.startswith(WAL) and not (file.name.endswith("-wal") and file.name[:-4] in by_name)
    }
    return [file for file in files if file.name in names or file.fits(_NAME, _fits)]


def _read(files: Sequence[InputFile], reading: Reading) -> None:
    by_name = {file.name: file for file in files}
    companions = {f"{f.name}{end}" for f in files if f.data.startswith(SQLITE) for end in ("-wal", "-shm")}
    digest_files = []
    folders: dict[str, list[EventLog]] = {}
    for file in files:
        if file.name in companions:
            continue
        if file.data.startswith(WAL):
            SourceFile(file, reading).problem(None, stated("event_log_wal_alone"))
        elif not file.binary and _digests_in(file) and not file.objects:
            digest_files.append(file)
        else:
            wal = by_name.get(f"{file.name}-wal") if file.binary else None
            logs = _logs(SourceFile(file, reading), wal)
            folders.setdefault(str(file.path.parent), []).extend(logs)
    for file in digest_files:
        beside = folders.get(str(file.path.parent), [])
        golden = [log for log in beside if by_name[log.file].path.stem == "events"] or beside
        if len(golden) == 1:
            _check_digests(golden[0], _digests_in(file), file.name, reading)
        else:
            SourceFile(file, reading).problem(None, stated("digests_without_log"), harmless=True)


def _logs(file: SourceFile, wal: InputFile | None) -> list[EventLog]:
    if file.input.binary:
        parts = [*_by_tenant(file, database.read_store(file, wal))]
        caveat = database.caveat(file.input, wal)
    else:
        scenarios, loose = _parts(file)
        parts, caveat = [*scenarios, *_by_tenant(file, _with_payloads(file, loose))], None
    return [log for part in parts if (log := _read_log(file, part, caveat))]


def _parts(file: SourceFile) -> tuple[list[_Part], list[Envelope]]:
    """The scenarios of a file, and its other events."""
    parts: list[_Part] = []
    loose: list[Envelope] = []
    for item in file.values():
        wrapper = _WRAPPER.respell(item.value) if "event_id" not in item.value else {}
        if wrapper.get("format") == _BUNDLE:
            if wrapper.get("version") != _BUNDLE_VERSION:
                version = clip(as_text(wrapper.get("version")), 20)
                file.problem(
                    item.line, stated("event_bundle_too_new", version=version, known=_BUNDLE_VERSION)
                )
            elif not isinstance(wrapper.get("scenarios"), list):
                file.problem(item.line, stated("event_bundle_without_scenarios"))
            else:
                for scenario in members(item._replace(value=wrapper), "scenarios"):
                    parts += _scenario(file, scenario)
        elif "events" in wrapper and not _is_event(item.value):
            parts += _scenario(file, item)
        elif KEYS.respell(item.value).keys().isdisjoint(_OF_AN_EVENT):
            keys = [clip(key, 30) for key in item.value] or [stated("event_no_keys")]
            file.skip(item.line, stated("event_expected", keys=keys))
        else:
            loose.append(_envelope(file, item))
    return parts, loose


def _scenario(file: SourceFile, item: Item) -> Iterator[_Part]:
    wrapper = _WRAPPER.of(item.value)
    if not isinstance(wrapper.get("events"), list) or not wrapper["events"]:
        file.problem(item.line, stated("event_scenario_without_events"))
        return
    events = members(item._replace(value=wrapper), "events")
    envelopes = _with_payloads(file, [_envelope(file, event) for event in events])
    yield _Part(
        as_text(wrapper.get("scenario") or file.path.stem), envelopes, wrapper.get("expected_digests")
    )


def _envelope(file: SourceFile, item: Item) -> Envelope:
    fields = KEYS.of(item.value)
    if "payload_json" in fields and "payload" not in fields:
        fields = database.from_row(fields)
    return read_envelope(fields, file.name, item.line, item.text, file.dates)


def _with_payloads(file: SourceFile, envelopes: list[Envelope]) -> list[Envelope]:
    if envelopes and all(envelope.is_stored and "payload" not in envelope.fields for envelope in envelopes):
        file.problem(envelopes[0].event.line, stated("events_without_payloads", number=len(envelopes)))
        return []
    return envelopes


def _by_tenant(file: SourceFile, envelopes: list[Envelope]) -> Iterator[_Part]:
    """DecisionGraph's server keeps the logs of its tenants in one table."""
    tenants: dict[str, list[Envelope]] = {}
    for envelope in envelopes:
        tenants.setdefault(as_text(envelope.fields.get("tenant_id") or "default"), []).append(envelope)
    for tenant, own in tenants.items():
        yield _Part(file.path.stem if len(tenants) == 1 else f"{file.path.stem}/{tenant}", own)


def _read_log(file: SourceFile, part: _Part, caveat: Statement | None) -> EventLog | None:
    if not part.envelopes:
        return None
    reading = file.reading
    events, findings = admit(part.envelopes)
    log = EventLog(file.name, tuple(events), caveat)
    reading.extras.append(log)
    reading.findings.extend(findings)
    if (graph := graph_of_log(part.name, log)).nodes:
        reading.graphs.append(graph)
    for event in log.by_id.values():
        if event.time is None:
            file.moment(event.line, stated("event_time_key", event=clip(event.id, 80)), event.occurred_at)

    stored = [envelope.event for envelope in part.envelopes if envelope.is_stored]
    bare = [envelope.event for envelope in part.envelopes if not envelope.is_stored and envelope.event.id]
    retyped = [
        event
        for event, fields in part.envelopes
        if event.place is not None and type(fields["trace_seq"]) is not int
    ]
    unknown = [event for event in log.by_id.values() if event.type not in EVENT_TYPES | _OTHER_TYPES]
    types = list(dict.fromkeys(clip(event.type, 40) for event in unknown))
    for affected, code, values in (
        (bare if stored else [], "events_without_log_seq", {}),
        ([event for event in stored if event.stored_hash is None], "events_without_hash", {}),
        (retyped, "events_retyped", {}),
        (unknown, "events_of_unknown_type", {"types": types}),
    ):
        if affected:
            file.problem(affected[0].line, stated(code, number=len(affected), **values))
    if isinstance(part.expected, dict):
        _check_digests(log, part.expected, stated("digest_scenario", name=clip(part.name, 80)), reading)
    return log


def _check_digests(log: EventLog, expected: Mapping[str, Any], source: str, reading: Reading) -> None:
    for name, digest in msgspec.structs.asdict(project(log).digests).items():
        if expected.get(name, digest) != digest:
            given = clip(as_text(expected[name]), 80)
            message = stated("digest_differs", name=name, digest=digest, source=source, expected=given)
            reading.findings.append(Finding("digest_mismatch", name, message, log.file))


def _tables(case: Case, file: CaseFile) -> list[list[str]] | None:
    """A store's events can change while its bytes do not: the latest are in the write-ahead log beside it."""
    logs = [log for log in logs_in(case) if log.file == file.name] if file.data.startswith(SQLITE) else []
    return [[event.raw for event in log.events] for log in logs] or None


FORMAT = Format(
    _NAME,
    "DecisionGraph event logs (JSON, JSON Lines or SQLite)",
    _claim,
    _read,
    links=frozenset(["log_seq", "trace_seq"]),
    tables=_tables,
)
