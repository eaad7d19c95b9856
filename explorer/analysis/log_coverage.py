"""What event logs add to a case's summary: their digests, and what their checks do and do not show."""

from explorer.analysis.projection import Digests, projection_of
from explorer.model import Case
from explorer.phrases import count


def digests_by_graph(case: Case) -> dict[str, Digests]:
    return {graph.id: projection_of(graph.log).digests for graph in case.graphs.values() if graph.log}


def integrity_of_logs(case: Case) -> str:
    events = [event for log in case.logs for event in log.events]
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
    return " ".join([*parts, *dict.fromkeys(log.caveat for log in case.logs if log.caveat)])
