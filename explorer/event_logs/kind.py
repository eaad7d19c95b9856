"""What event logs add to a case's coverage, its verification and its export."""

from explorer.event_logs import lines
from explorer.event_logs.events import EventLog
from explorer.event_logs.graph import logs_in
from explorer.event_logs.payload_hashes import check_event_logs
from explorer.model import Case, Kind
from explorer.model.coverage import KEEP_A_CHECKPOINT, Coverage, share_with_causes
from explorer.phrases import count


def _coverage(case: Case) -> dict[str, Coverage]:
    if not (logs := logs_in(case)):
        return {}
    hashed = any(event.stored_hash for log in logs for event in log.events)
    advice = (
        KEEP_A_CHECKPOINT if hashed else f"Export stored events, with `payload_hash`. {KEEP_A_CHECKPOINT}"
    )
    return {
        "why": share_with_causes(case.census),
        "integrity": Coverage(hashed, _integrity(case, logs), advice),
    }


def _integrity(case: Case, logs: list[EventLog]) -> str:
    events = [event for log in logs for event in log.events]
    hashed = [event for event in events if event.stored_hash is not None]
    breaks = sum(finding.kind == "sequence_invalid" for finding in case.findings)
    parts = [f"The order of {count(len(events), 'event')} was checked: {count(breaks, 'break')}."]
    if hashed:
        broken = sum(event.stored_hash != event.payload_hash for event in hashed)
        result = (
            f"{broken:,} of {len(hashed):,} do not recompute" if broken else f"all {len(hashed):,} recompute"
        )
        parts.append(
            f"Payload hashes: {result}. They are not chained and leave out times and actors, and whoever "
            "edits a file can recompute them."
        )
    if len(hashed) < len(events):
        parts.append(
            f"An edit leaves no trace in the {count(len(events) - len(hashed), 'event')} without a "
            "payload hash."
        )
    return " ".join([*parts, *dict.fromkeys(log.caveat for log in logs if log.caveat)])


KIND = Kind(_coverage, lines.restore, verify=check_event_logs, write=lines.write)
