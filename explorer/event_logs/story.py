"""Events in a reviewer's words. Only the decision `approved` is ever told as an approval."""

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
    heading, text, details, verdict = _parts(event)
    tone = "plain" if verdict is None else _TONES.get(verdict, "doubtful")
    return Passage(heading, text, [(name, detail) for name, detail in details if detail], tone)


def _parts(event: Event) -> tuple[str, str, Details, str | None]:
    def said(path: str) -> str:
        return event.text(path) or "(not recorded)"

    def joined(*paths: str) -> str:
        return " ".join(filter(None, map(event.text, paths)))

    def entity(path: str) -> str:
        return joined(f"{path}.entity_type", f"{path}.entity_id")

    policy = f"{said('policy.policy_id')}, version {said('policy.policy_version')}"
    reason: Details = [
        ("Reason", event.text("reason")),
        *(("Evidence", _evidence(e)) for e in event.items("evidence")),
    ]
    details: Details
    match event.type:
        case "TraceStarted":
            details = [
                ("Workflow", event.text("workflow")),
                ("About", entity("primary_entity")),
                ("By", event.actor),
            ]
            return "Started", said("title"), [*details, ("Context", event.text("context"))], None
        case "InputObserved":
            source = joined("source.system", "source.object_type", "source.object_id")
            return "Input", said("input_id"), [*facts(event), ("From", source)], None
        case "EntityObserved":
            return "Entity", f"{entity('entity')} ({said('role')})", list(facts(event)), None
        case "PolicyEvaluated":
            details = [
                ("Read", ", ".join(map(as_text, event.items("inputs"))) or "no inputs"),
                *(("Violation", _violation(violation)) for violation in event.items("violations")),
                ("Because", event.text("explanation.summary") or event.text("explanation")),
            ]
            return "Policy", f"{policy}: {said('decision')}", details, said("decision")
        case "ExceptionRequested":
            return "Exception requested", said("exception_id"), [("To policy", policy), *reason], None
        case "ApprovalRecorded":
            heading = {"approved": "Approved", "rejected": "Rejected"}.get(said("decision"), "Reviewed")
            text = f"{joined('subject.subject_type', 'subject.subject_id')} by {said('approver.actor_id')}"
            text += f" ({said('approver.actor_type')})"
            details = [("Decision", said("decision") if heading == "Reviewed" else None), *reason]
            return heading, text, details, said("decision") if heading != "Reviewed" else ""
        case "PrecedentCited":
            details = [*reason, ("Similarity", event.text("similarity_score"))]
            return "Precedent cited", said("cited_trace_id"), details, None
        case "ActionProposed":
            target = f"{said('action_type')} on {entity('target_entity')} in {said('target_system')}"
            return (
                "Action proposed",
                said("action_id"),
                [("Does", target), *map(_change, event.items("changes"))],
                None,
            )
        case "ActionCommitted":
            details = [("Reference", event.text("external_reference")), ("Error", event.text("error"))]
            return "Action committed", f"{said('action_id')}: {said('status')}", details, said("status")
        case "TraceFinished":
            return "Outcome", said("outcome"), [("Summary", event.text("summary"))], said("outcome")
    return "Event", event.type, [(key, as_text(value)) for key, value in event.payload.items()], None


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
