"""What the payload hashes and sequence numbers of event logs show. The reader checks them as it reads."""

from explorer.event_logs.graph import logs_among, logs_in
from explorer.event_logs.readers import log_files
from explorer.model import Ref
from explorer.model.inspection import Inspection, Standing
from explorer.phrases import count

_HOLDS = Standing(
    "partly_protected", "The payload hashes of its events recompute. Their times and actors are not hashed."
)


def check_event_logs(inspection: Inspection) -> None:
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
        inspection.checked.append(
            f"{count(hashed, 'payload hash', 'payload hashes')} of events, and their order."
        )
        inspection.not_covered.append(
            "A payload hash leaves out its event's time, actor, type and ids. The hashes are not chained, so "
            "a whole trace, or the end of one, can go unnoticed."
        )
    if total > hashed:
        inspection.not_covered.append(
            f"{total - hashed:,} of {count(total, 'event')} have no payload hash. "
            "Only their order was checked."
        )
    inspection.not_covered += dict.fromkeys(log.caveat for log in logs if log.caveat)
