"""What event logs add to a case's coverage, its verification and its export."""

from explorer.model import Case, Coverage, Inspection, Kind, Ref, Standing
from explorer.model.coverage import share_with_causes
from explorer.statements import Statement, joined, stated
from . import lines
from .events import EventLog
from .graph import logs_among, logs_in
from .readers import log_files


def _coverage(case: Case) -> dict[str, Coverage]:
    if not (logs := logs_in(case)):
        return {}
    hashed = any(event.stored_hash for log in logs for event in log.events)
    advice = joined(None if hashed else stated("export_stored_events"), stated("keep_a_checkpoint"))
    return {
        "why": share_with_causes(case.census),
        "integrity": Coverage(hashed, _integrity(case, logs), advice),
    }


def _integrity(case: Case, logs: list[EventLog]) -> Statement:
    events = [event for log in logs for event in log.events]
    hashed = [event for event in events if event.stored_hash is not None]
    breaks = sum(finding.kind == "sequence_invalid" for finding in case.findings)
    parts = [stated("event_order_checked", total=len(events), breaks=breaks)]
    if broken := sum(event.stored_hash != event.payload_hash for event in hashed):
        result = stated("payload_hashes_broken", broken=broken, total=len(hashed))
        parts.append(stated("payload_hashes", result=result))
    elif hashed:
        parts.append(stated("payload_hashes", result=stated("payload_hashes_hold", total=len(hashed))))
    if len(hashed) < len(events):
        parts.append(stated("events_open_to_edits", number=len(events) - len(hashed)))
    return joined(*parts, *dict.fromkeys(log.caveat for log in logs))


_HOLDS = Standing("partly_protected", stated("payload_hashes_protect"))


def _verify(inspection: Inspection) -> None:
    """The reader has checked the payload hashes and sequence numbers."""
    case, files = inspection.case, inspection.files(log_files.FORMAT.name)
    for finding in inspection.note_breaks("payload_hash_mismatch", "sequence_invalid", "digest_mismatch"):
        touched = inspection.locator.built_from(finding.file, finding.line, finding.subject)
        # A gap is about the decision, and says nothing against the event that follows it.
        for ref in touched if finding.kind == "payload_hash_mismatch" else touched[:1]:
            inspection.stands(ref, Standing("altered", finding.message))
    for graph in logs_among(case.graphs.values()):
        if graph.log.file in files:
            events = graph.log.by_id
            for node in graph.nodes.values():
                if node.events and not node.outside and all(events[e].stored_hash for e in node.events):
                    inspection.stands(Ref(graph.id, node.id), _HOLDS)

    logs = [log for log in logs_in(case) if log.file in files]
    total = sum(len(log.events) for log in logs)
    if hashed := sum(event.stored_hash is not None for log in logs for event in log.events):
        inspection.checked.append(stated("payload_hashes_checked", number=hashed))
        inspection.not_covered.append(stated("payload_hashes_leave_out"))
    if total > hashed:
        inspection.not_covered.append(stated("payload_hashes_lacking", number=total - hashed, total=total))
    inspection.not_covered += dict.fromkeys(log.caveat for log in logs if log.caveat)


KIND = Kind(_coverage, lines.restore, verify=_verify, write=lines.write)
