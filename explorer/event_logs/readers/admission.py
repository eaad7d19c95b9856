"""Decides what becomes of each event. It touches no file.

Stored events (those with a `log_seq`) are replayed in that order. Their payload hashes must recompute,
and each decision must count up from 0. One that fails stays in the log, with a finding, so that the
reviewer sees what was altered.

Bare envelopes are appended in file order under DecisionGraph's rules, and the first one broken refuses
the event:

1. The idempotency key is well formed.
2. The type is known, and its required fields are there.
3. No text looks like a secret.
4. The payload has no float.
5. A key that was used before comes with the same event, which is then a retry.
6. The decision has not finished.
7. `trace_seq` is the number of events that the decision has, and is 0 exactly for TraceStarted.
8. The event id is new.

By rule 7, one refusal takes the rest of its decision with it. Those events, and one that breaks only rule 3
or follows a gap, are `unaccepted` rather than `rejected`: see `events.Fate`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from explorer.event_logs.events import STRANDED, Event, Fate
from explorer.model import Finding
from explorer.phrases import clip
from explorer.statements import Statement, joined, stated
from .envelope import Envelope, Violation, altered, float_in, incomplete, not_appendable, secret_in, unusable

_FATES = {"unaccepted": stated("event_unaccepted"), "rejected": stated("event_rejected")}
_TOO_LATE = Violation("event_after_finish", stated("event_after_its_finish"))


@dataclass(slots=True)
class _Entry:
    envelope: Envelope
    fate: Fate = "rejected"
    log_seq: int | None = None
    violations: list[Violation] = field(default_factory=list)
    stranded: bool = False
    strands: int = 0
    """Later events of its decision that are refused only because this one is."""


@dataclass(slots=True)
class _Decision:
    length: int = 0
    """As DecisionGraph counts it."""
    expected: int = 0
    """The `trace_seq` that would follow the file's events so far, refused ones included."""
    following: int = 0
    """The one that would follow its latest event, so that one wrong number does not condemn the rest."""
    finish: _Entry | None = None
    refused: _Entry | None = None
    places: dict[int, _Entry] = field(default_factory=dict)


def admit(envelopes: Sequence[Envelope]) -> tuple[list[Event], list[Finding]]:
    """Every event with its fate, in log order, and a finding for each rule broken."""
    log = _Log()
    entries = [_Entry(envelope) for envelope in envelopes]
    entries.sort(key=lambda entry: (not entry.envelope.is_stored, entry.envelope.event.log_seq or 0))
    for entry in entries:
        log.add(entry)
    events, findings = [], []
    for entry in entries:
        event, remarks = entry.envelope.event, _remarks(entry)
        for violation, remark in zip(entry.violations, remarks, strict=False):
            message = stated("event_violation", event=_name_of(event), remark=remark)
            findings.append(Finding(violation.kind, event.id, message, event.file, event.line))
        events.append(msgspec.structs.replace(event, fate=entry.fate, log_seq=entry.log_seq, remarks=remarks))
    return events, findings


def _remarks(entry: _Entry) -> tuple[Statement, ...]:
    """One for each violation. The last also says what becomes of the event."""
    if not (entry.violations or entry.stranded):
        return ()
    *earlier, last = [violation.message for violation in entry.violations] or [STRANDED]
    strands = stated("event_strands_others", number=entry.strands) if entry.strands else None
    return *earlier, joined(last, _FATES.get(entry.fate), strands)


def _name_of(event: Event) -> Statement:
    name = stated("event_named", id=clip(event.id, 80)) if event.id else stated("event_unnamed")
    return (
        stated("event_of_trace", event=name, trace=clip(event.decision_id, 80)) if event.decision_id else name
    )


class _Log:
    def __init__(self) -> None:
        self.last_seq = 0
        self.decisions: defaultdict[str, _Decision] = defaultdict(_Decision)
        self.ids: dict[str, _Entry] = {}
        self.keys: dict[tuple[str, str], _Entry] = {}

    def add(self, entry: _Entry) -> None:
        envelope, event = entry.envelope, entry.envelope.event
        decision = self.decisions[event.decision_id]
        entry.violations += filter(None, [altered(event)])
        if violation := unusable(envelope) or (None if envelope.is_stored else not_appendable(envelope)):
            entry.violations.append(violation)
        elif envelope.is_stored:
            self._replay(entry, decision)
        else:
            self._append(entry, decision)
        if entry.fate == "retry" or event.place is None:
            return
        if entry.fate in ("accepted", "unaccepted"):
            self._place(entry, decision, event.place)
        if entry.fate != "accepted" and entry.violations and event.place >= decision.expected:
            decision.refused = entry
        if entry.fate != "rejected" or event.place == decision.expected:
            decision.expected = max(decision.expected, event.place + 1)
            decision.following = event.place + 1

    def _place(self, entry: _Entry, decision: _Decision, place: int) -> None:
        event = entry.envelope.event
        # An event that was refused and then sent again is told once.
        for earlier in (decision.places.get(place), self.ids.get(event.id)):
            if earlier and earlier.fate == "unaccepted":
                earlier.fate = "rejected"
        decision.places[place] = self.ids[event.id] = entry
        if isinstance(entry.envelope.fields.get("idempotency_key"), str):
            producer, key = entry.envelope.retry_key
            self.keys[str(producer), key] = entry
        if event.type == "TraceFinished":
            decision.finish = entry
        if entry.fate == "accepted":
            decision.length += 1
            entry.log_seq = self.last_seq = event.log_seq or self.last_seq + 1

    def _replay(self, entry: _Entry, decision: _Decision) -> None:
        event = entry.envelope.event
        if event.id in self.ids:
            entry.violations.append(self._repeated(event))
            return
        entry.fate = "accepted"
        if event.log_seq == self.last_seq:
            message = stated("event_log_seq_repeated", log_seq=event.log_seq)
            entry.violations.append(Violation("sequence_invalid", message))
        if event.place not in (decision.expected, decision.following) or _misplaced_start(event):
            entry.violations.append(_out_of_sequence(event, decision.expected))
        if decision.finish:
            entry.violations.append(_TOO_LATE)
        entry.violations += filter(None, [incomplete(event), float_in(event)])

    def _append(self, entry: _Entry, decision: _Decision) -> None:
        envelope, event = entry.envelope, entry.envelope.event
        assert event.place is not None
        secret, decimal = secret_in(envelope), float_in(event)
        entry.violations += filter(None, [secret, decimal])
        if decimal:
            return
        first, namesake = self.keys.get(envelope.retry_key), self.ids.get(event.id)
        fits = not secret and event.place == decision.length and not _misplaced_start(event)

        def binds(earlier: _Entry | None) -> bool:
            """DecisionGraph does not hold an unaccepted event, so that never keeps out one that fits."""
            binding = ("accepted",) if fits else ("accepted", "unaccepted")
            return earlier is not None and earlier.fate in binding

        if first and binds(first):
            if differences := envelope.differences(first.envelope):
                other = clip(first.envelope.event.id, 80)
                message = stated("event_key_reused", other=other, differences=differences)
                entry.violations.append(Violation("idempotency_conflict", message))
            else:
                entry.fate = "retry"
        elif binds(decision.finish):
            entry.violations.append(_TOO_LATE)
        elif event.place < 0 or _misplaced_start(event) or binds(decision.places.get(event.place)):
            entry.violations.append(_out_of_sequence(event, decision.expected))
        elif binds(namesake):
            entry.violations.append(self._repeated(event))
        else:
            entry.fate = "accepted" if fits else "unaccepted"
            if event.place not in (decision.length, decision.expected, decision.following):
                entry.violations.append(_out_of_sequence(event, decision.expected))
            elif not fits and not secret:
                _strand(entry, decision)

    def _repeated(self, event: Event) -> Violation:
        line = self.ids[event.id].envelope.event.line
        message = stated("event_id_repeated_on", line=line) if line else stated("event_id_repeated")
        return Violation("repeated_id", message)


def _strand(entry: _Entry, decision: _Decision) -> None:
    """The event follows those of the file, but not those that DecisionGraph would hold."""
    if decision.refused:
        entry.stranded = True
        decision.refused.strands += 1
    else:
        entry.violations.append(_out_of_sequence(entry.envelope.event, decision.length))


def _misplaced_start(event: Event) -> bool:
    return (event.type == "TraceStarted") != (event.place == 0)


def _out_of_sequence(event: Event, expected: int) -> Violation:
    if event.place == expected:
        return Violation("sequence_invalid", stated("event_start_misplaced"))
    return Violation("sequence_invalid", stated("event_out_of_sequence", place=event.place, due=expected))
