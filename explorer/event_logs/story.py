"""Events in a reviewer's words. Only the decision `approved` is ever told as an approval."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from explorer.phrases import as_text, listing
from .ancestry import facts, plain
from .events import Event, EventLog, LogNode
from .projection import ruled_on

Tone = Literal["plain", "good", "doubtful", "bad"]
Details = list[tuple[str, str | None]]

_TONES: dict[str | None, Tone] = {
    **dict.fromkeys(("allow", "approved", "success"), "good"),
    **dict.fromkeys(("deny", "rejected", "failure"), "bad"),
}
_POLICY = "{policy.policy_id}, version {policy.policy_version}"
_RULING = "{subject.subject_type} {subject.subject_id} by {approver.actor_id} ({approver.actor_type})"
_ACTION = "{action_type} on {target_entity.entity_type} {target_entity.entity_id} in {target_system}"
_LINES = {
    "TraceStarted": ("Started", "{title}"),
    "InputObserved": ("Input", "{input_id}"),
    "EntityObserved": ("Entity", "{entity.entity_type} {entity.entity_id} ({role})"),
    "PolicyEvaluated": ("Policy", _POLICY + ": {decision}"),
    "ExceptionRequested": ("Exception requested", "{exception_id}"),
    "PrecedentCited": ("Precedent cited", "{cited_trace_id}"),
    "ActionProposed": ("Action proposed", "{action_id}"),
    "ActionCommitted": ("Action committed", "{action_id}: {status}"),
    "TraceFinished": ("Outcome", "{outcome}"),
}
"""The heading and the text of each type of event, with paths into its payload."""
_VERDICTS = {"PolicyEvaluated": "decision", "ActionCommitted": "status", "TraceFinished": "outcome"}


class Passage(NamedTuple):
    heading: str
    """Our own words, never text from the file."""
    text: str
    details: Sequence[tuple[str, str]] = ()
    tone: Tone = "plain"


def events_of(log: EventLog, node: LogNode) -> list[Event]:
    """For a decision, all its events, rejected ones too. For any other node, those that concern it."""
    if node.is_decision:
        return [event for event in log.decisions[node.alias or ""] if event.fate != "retry"]
    return [log.by_id[event_id] for event_id in node.events]


def rulings(log: EventLog, node: LogNode) -> str | None:
    """Who approved or rejected what. An outcome alone does not say whether an exception was granted."""
    told = (
        tell(event) for event in events_of(log, node) if event.type == "ApprovalRecorded" and event.counts
    )
    return listing(f"{passage.heading} {passage.text}" for passage in told) or None


def tell(event: Event) -> Passage:
    if not event.counts:
        return Passage("Invalid event", f"{event.type or 'Of no type'}, left out", tone="doubtful")
    if event.type == "ApprovalRecorded":
        return _ruling(event)
    if event.type not in _LINES:
        return Passage("Event", event.type, _given([(key, as_text(v)) for key, v in event.payload.items()]))
    heading, text = _LINES[event.type]
    verdict = _VERDICTS.get(event.type)
    tone = _TONES.get(event.text(verdict), "doubtful") if verdict else "plain"
    return Passage(heading, _filled(text, event), _given(_details(event)), tone)


def _ruling(event: Event) -> Passage:
    decision, text = _filled("{decision}", event), _filled(_RULING, event)
    if decision in ("approved", "rejected"):
        return Passage(decision.capitalize(), text, _given(_reasons(event)), _TONES[decision])
    return Passage("Reviewed", text, _given([("Decision", decision), *_reasons(event)]), "doubtful")


def _filled(text: str, event: Event) -> str:
    return re.sub(r"\{(.+?)\}", lambda path: event.text(path[1]) or "(not recorded)", text)


def _given(details: Details) -> list[tuple[str, str]]:
    return [(name, detail) for name, detail in details if detail]


def _reasons(event: Event) -> Details:
    return [("Reason", event.text("reason")), *(("Evidence", _evidence(e)) for e in event.items("evidence"))]


def _details(event: Event) -> Details:
    match event.type:
        case "TraceStarted":
            about = _filled("{primary_entity.entity_type} {primary_entity.entity_id}", event)
            workflow, context = event.text("workflow"), event.text("context")
            return [("Workflow", workflow), ("About", about), ("By", event.actor), ("Context", context)]
        case "InputObserved":
            source = map(event.text, ("source.system", "source.object_type", "source.object_id"))
            return [*facts(event), ("From", " ".join(filter(None, source)))]
        case "EntityObserved":
            return [*facts(event)]
        case "PolicyEvaluated":
            return [
                ("Read", ", ".join(map(as_text, event.items("inputs"))) or "no inputs"),
                *(("Violation", _violation(violation)) for violation in event.items("violations")),
                ("Because", event.text("explanation.summary") or event.text("explanation")),
            ]
        case "ExceptionRequested":
            return [("To policy", _filled(_POLICY, event)), *_reasons(event)]
        case "PrecedentCited":
            return [*_reasons(event), ("Similarity", event.text("similarity_score"))]
        case "ActionProposed":
            return [("Does", _filled(_ACTION, event)), *map(_change, event.items("changes"))]
        case "ActionCommitted":
            return [("Reference", event.text("external_reference")), ("Error", event.text("error"))]
    return [("Summary", event.text("summary"))]


def _evidence(evidence: Any) -> str:
    source = evidence.get("source") if isinstance(evidence, dict) else None
    if not isinstance(source, dict):
        return as_text(evidence)
    where = " ".join(as_text(part) for part in (*source.values(), evidence.get("locator")) if part)
    excerpt = evidence.get("excerpt_redacted")
    return f"“{as_text(excerpt)}” ({where})" if excerpt else where


def _violation(violation: Any) -> str:
    if not isinstance(violation, dict):
        return as_text(violation)
    code_first = sorted(violation.items(), key=lambda item: item[0] != "code")
    return " · ".join(as_text(part) for _, part in code_first if part not in (None, "", {}))


def _change(change: Any) -> tuple[str, str]:
    if not isinstance(change, dict) or "path" not in change:
        return "Change", as_text(change)
    old, new = (
        "(none)" if change.get(key) is None else plain(change[key]) for key in ("old_value", "new_value")
    )
    return as_text(change["path"]), f"{old} → {new}"


def rejected_subjects(log: EventLog) -> set[str]:
    """The exceptions and actions whose latest ruling is a rejection."""
    latest = {ruled_on(e): e.get("decision") for e in log.by_id.values() if e.type == "ApprovalRecorded"}
    return {subject for subject, decision in latest.items() if decision == "rejected"}
