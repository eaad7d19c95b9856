"""What the payload hashes and sequence numbers of event logs show. The reader checks them as it reads."""

from explorer.integrity.checking import Checking, Standing
from explorer.model import Ref
from explorer.phrases import count

_BREAKS = ("payload_hash_mismatch", "sequence_invalid", "digest_mismatch")
_HOLDS = Standing(
    "partly_protected", "The payload hashes of its events recompute. Their times and actors are not hashed."
)


def check_event_logs(checking: Checking) -> None:
    case, files = checking.case, set(checking.files("event-log"))
    for finding in case.findings:
        if finding.kind in _BREAKS:
            located = checking.locator.located(finding, breaks=True)
            checking.findings.append(located)
            touched = checking.locator.built_from(finding.file, finding.line, finding.subject)
            # A gap is about the trace, and says nothing against the event that follows it.
            for ref in touched if finding.kind == "payload_hash_mismatch" else touched[:1]:
                checking.stands(ref, Standing("altered", finding.message))
    for graph in case.graphs.values():
        if graph.log and graph.log.file in files:
            events = graph.log.by_id
            for node in graph.nodes.values():
                if node.events and not node.outside and all(events[e].stored_hash for e in node.events):
                    checking.stands(Ref(graph.id, node.id), _HOLDS)

    logs = [log for log in case.logs if log.file in files]
    total = sum(len(log.events) for log in logs)
    if hashed := sum(event.stored_hash is not None for log in logs for event in log.events):
        checking.checked.append(
            f"{count(hashed, 'payload hash', 'payload hashes')} of events, and their order."
        )
        checking.not_covered.append(
            "A payload hash leaves out its event's time, actor, type and ids. The hashes are not chained, so "
            "a whole trace, or the end of one, can go unnoticed."
        )
    if total > hashed:
        checking.not_covered.append(
            f"{total - hashed:,} of {count(total, 'event')} have no payload hash. "
            "Only their order was checked."
        )
    checking.not_covered += dict.fromkeys(log.caveat for log in logs if log.caveat)
