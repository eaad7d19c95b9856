"""An event log: every event of a file, and what became of it.

DecisionGraph calls the events of one decision a trace. That word stays only where it is the format's own:
in its keys and ids, and in the findings that quote them. Everywhere else a trace is an agent's.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from explorer.inputs.values import as_list
from explorer.model import Node
from explorer.phrases import text_or_none
from explorer.statements import Statement, stated

Fate = Literal["accepted", "unaccepted", "retry", "rejected"]
"""What became of an event.

- accepted: it has a `log_seq`, and counts in the digests and the exact queries.
- unaccepted: DecisionGraph would refuse it, but only for its wording or for a gap before it. It is still
  evidence of what happened, so it is drawn and told. It is in no digest and no exact query.
- retry: it repeats an earlier event.
- rejected: it is malformed or contradicts the log. It is listed, and nothing is built from it.
"""

STRANDED = stated("event_stranded")
"""How the remark begins on an event that has no fault of its own."""


class Event(Struct, frozen=True, kw_only=True, gc=False):
    id: str
    """Empty, like `decision_id`, `type` and `occurred_at`, if the event is rejected for lacking it."""
    decision_id: str
    place: int | None
    """Among the events of its decision, from 0."""
    type: str
    occurred_at: str
    """As written."""
    time: datetime | None
    actor: str | None
    """As `type:id`."""
    tags: tuple[str, ...]
    payload: Mapping[str, Any]
    payload_hash: str
    """Computed from the payload."""
    stored_hash: str | None
    """The payload hash that the file gives, if it gives one."""
    log_seq: int | None
    fate: Fate = "accepted"
    remarks: tuple[Statement, ...] = ()
    """What is wrong with it."""
    file: str
    line: int | None
    """None for a row of a database."""
    raw: str

    @property
    def counts(self) -> bool:
        """Whether it is part of its decision, as the reviewer sees it."""
        return self.fate in ("accepted", "unaccepted")

    def get(self, path: str) -> Any:
        """The payload's value at a dotted path, or None."""
        value: Any = self.payload
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, path: str) -> str | None:
        return text_or_none(self.get(path))

    def items(self, path: str) -> list[Any]:
        return as_list(self.get(path))


@dataclass(frozen=True, eq=False, repr=False)
class EventLog:
    file: str
    events: tuple[Event, ...]
    """All of them, whatever their fate, in log order."""
    caveat: Statement | None = None
    """Why the file may not be the whole log."""

    @cached_property
    def by_id(self) -> Mapping[str, Event]:
        """The events that count. Their ids are unique."""
        return {event.id: event for event in self.events if event.counts}

    @cached_property
    def decisions(self) -> Mapping[str, list[Event]]:
        """The events of each decision, whatever their fate, in log order."""
        decisions: dict[str, list[Event]] = {}
        for event in self.events:
            decisions.setdefault(event.decision_id, []).append(event)
        return decisions


class LogNode(Node, frozen=True, kw_only=True, gc=False):
    alias: str | None = None
    """The id as the file spells it, without the type in front."""
    events: tuple[str, ...] = ()
    """The ids of the events that it was built from."""
    answered_at: datetime | None = None
    has_causes: bool = True
    consumed: tuple[str, ...] | None = None
    inputs: Mapping[str, Any] | None = None
