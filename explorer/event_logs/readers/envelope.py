"""One event by itself: reading it, and the rules that need no other event."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from explorer.errors import ArgumentError
from explorer.event_logs.events import Event
from explorer.event_logs.projection import naming_fields, sha256
from explorer.inputs import Keys, scalar_text
from explorer.inputs.reader import FileDates
from explorer.inputs.values import mapping
from explorer.phrases import as_text, clip, text_or_none
from explorer.statements import Statement, stated

_IDENTITY = ("event_id", "trace_id", "event_type", "occurred_at")
_DEFAULTS: dict[str, Any] = {
    "correlation_id": None,
    "causation_event_id": None,
    "schema_version": 1,
    "tags": [],
}
_SCREENED = ("payload", "tags", "actor", "source", "correlation_id", "causation_event_id", "idempotency_key")
SENDERS = {"source": ("producer_id", "system", "subsystem"), "actor": ("actor_type", "actor_id")}
KEYS = Keys(
    [
        *(*_IDENTITY, *_DEFAULTS, *_SCREENED, *SENDERS["source"], *SENDERS["actor"]),
        *("trace_seq", "log_seq", "recorded_at", "payload_hash", "payload_json", "tags_json", "tenant_id"),
    ],
    **{name: Keys(keys) for name, keys in SENDERS.items()},
)
"""A payload is hashed as it is written, so its keys are never respelled."""

_REQUIRED = {
    "TraceStarted": ("workflow", "title"),
    "InputObserved": ("source.system", "source.object_type", "source.object_id", "facts"),
    "EntityObserved": ("role", "facts"),
    "PolicyEvaluated": ("inputs", "decision"),
    "ExceptionRequested": ("policy.policy_id", "policy.policy_version", "reason"),
    "ApprovalRecorded": ("approval_id", "decision"),
    "PrecedentCited": ("reason",),
    "ActionProposed": ("action_type", "target_system", "changes"),
    "ActionCommitted": ("status",),
    "TraceFinished": ("outcome",),
}
"""Besides the fields that name the event's nodes."""
EVENT_TYPES = frozenset(_REQUIRED)
_LISTS = ("facts", "inputs", "changes")
_KEY_BYTES = 200
_WHOLE_NUMBER = re.compile(r"[0-9]{1,18}")
_SECRET = re.compile(
    r"bearer |xox[bpar]-|sk-|gh[pousr]_|-----begin|akia|asia|api_?key=|api-key:|passw(?:or)?d=|secret=|token="
)
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode


class Violation(NamedTuple):
    kind: str
    message: Statement


class Envelope(NamedTuple):
    event: Event
    fields: Mapping[str, Any]

    @property
    def is_stored(self) -> bool:
        return self.fields.get("log_seq") is not None

    def field(self, name: str, key: str) -> Any:
        return mapping(self.fields.get(name)).get(key)

    @property
    def retry_key(self) -> tuple[str, str]:
        return self.field("source", "producer_id"), self.fields["idempotency_key"]

    def differences(self, other: "Envelope") -> list[str]:
        """What keeps this from being a retry of `other`."""
        mine, theirs = self._compared(), other._compared()
        return [name for name in mine if mine[name] != theirs[name]]

    def _compared(self) -> dict[str, Any]:
        return {
            "payload": self.event.payload_hash,
            "trace_id": self.event.decision_id,
            "event_type": self.event.type,
            **{name: [self.field(name, key) for key in keys] for name, keys in SENDERS.items()},
            **{
                name: default if self.fields.get(name) is None else self.fields[name]
                for name, default in _DEFAULTS.items()
            },
        }


def read_envelope(
    fields: Mapping[str, Any], file: str, line: int | None, raw: str, dates: FileDates
) -> Envelope:
    """Whatever can be read of an event, however malformed it is."""

    def text(key: str) -> str:
        return text_or_none(fields.get(key)) or ""

    def integer(key: str) -> int | None:
        value = fields.get(key)
        if type(value) is int:
            return value
        # Exports write 3 as "3" or 3.0. Neither number is hashed, so reading them so loses nothing.
        spelled = scalar_text(value) or ""
        return int(spelled) if _WHOLE_NUMBER.fullmatch(spelled) else None

    try:
        time = dates.parse(line, fields.get("occurred_at"))
    except ArgumentError:
        time = None
    actor = list(map(mapping(fields.get("actor")).get, SENDERS["actor"]))
    payload, tags = fields.get("payload"), fields.get("tags")
    event = Event(
        id=text("event_id"),
        decision_id=text("trace_id"),
        place=integer("trace_seq"),
        type=text("event_type"),
        occurred_at=text("occurred_at"),
        time=time,
        actor=None if None in actor else ":".join(map(as_text, actor)),
        tags=tuple(map(as_text, tags)) if isinstance(tags, list) else (),
        payload=payload if isinstance(payload, dict) else {},
        payload_hash=sha256(_canonical(payload)),
        stored_hash=text_or_none(fields.get("payload_hash")),
        log_seq=integer("log_seq"),
        file=file,
        line=line,
        raw=raw,
    )
    return Envelope(event, fields)


def unusable(envelope: Envelope) -> Violation | None:
    """Why nothing can be built from the event, even if a store holds it."""
    event, fields = envelope
    lacking = [
        stated("event_needs_text", key=key) for key in _IDENTITY if not isinstance(fields.get(key), str)
    ]
    if event.place is None:
        lacking.append(stated("event_needs_trace_seq"))
    if envelope.is_stored and (event.log_seq or 0) < 1:
        lacking.append(stated("event_needs_log_seq"))
    if not isinstance(fields.get("payload"), dict):
        lacking.append(stated("event_needs_payload"))
    return _lacks(lacking or _lacking_in_payload(event, naming_fields(event.type)))


def incomplete(event: Event) -> Violation | None:
    return _lacks(_lacking_in_payload(event, _REQUIRED.get(event.type, ())))


def not_appendable(envelope: Envelope) -> Violation | None:
    """The first rule of form that a bare envelope breaks."""
    event, key = envelope.event, envelope.fields.get("idempotency_key")
    if not isinstance(key, str) or not key or "\0" in key or len(key.encode()) > _KEY_BYTES:
        return Violation("invalid_argument", stated("event_key_malformed", most=_KEY_BYTES))
    if event.type not in EVENT_TYPES:
        message = stated("event_type_unknown", type=clip(event.type, 40), known=list(_REQUIRED))
        return Violation("schema_violation", message)
    senders = ("source", "producer_id"), ("source", "system"), ("actor", "actor_type"), ("actor", "actor_id")
    absent = (f"{name}.{key}" for name, key in senders if not isinstance(envelope.field(name, key), str))
    return _lacks([stated("event_needs_text", key=key) for key in absent]) or incomplete(event)


def secret_in(envelope: Envelope) -> Violation | None:
    """The message names the marker, and never repeats what may be a secret."""
    for name in _SCREENED:
        for value in _leaves(envelope.fields.get(name)):
            if isinstance(value, str) and (marker := _SECRET.search(value.lower())):
                message = stated("event_holds_secret", key=name, marker=marker[0])
                return Violation("pii_policy_violation", message)
    return None


def float_in(event: Event) -> Violation | None:
    for value in _leaves(event.payload):
        if isinstance(value, float):
            return Violation("schema_violation", stated("event_holds_float", value=str(value)))
    return None


def altered(event: Event) -> Violation | None:
    if event.stored_hash in (None, event.payload_hash):
        return None
    stored = clip(event.stored_hash or "", 80)
    message = stated("event_payload_altered", computed=event.payload_hash, stored=stored)
    return Violation("payload_hash_mismatch", message)


def _lacking_in_payload(event: Event, paths: tuple[str, ...]) -> list[Statement]:
    return [
        stated("event_needs_list" if path in _LISTS else "event_needs_filled_text", key=f"payload.{path}")
        for path in paths
        if not (isinstance(value := event.get(path), list if path in _LISTS else str) and value != "")
    ]


def _lacks(lacking: list[Statement]) -> Violation | None:
    return Violation("schema_violation", stated("event_needs", keys=lacking)) if lacking else None


def _leaves(value: Any) -> Iterator[Any]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending.extend(value.values())
        elif isinstance(value, list):
            pending.extend(value)
        else:
            yield value
