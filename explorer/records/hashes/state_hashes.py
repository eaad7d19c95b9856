"""What the state hashes of decision records show. The reader recomputes them as it reads."""

from explorer.model import Inspection, Ref, Standing
from explorer.phrases import count
from explorer.records.readers import record_log, tables

_HOLDS = Standing("partly_protected", "Its state hash recomputes. That covers its answer and nothing else.")
_FIRST = Standing(
    "altered", "Its state hash is the first that fails: it was changed, or a record before it was removed."
)
_FOLLOWS = Standing("unprotected", "Its state hash says nothing about it, because an earlier one fails too.")


def check_state_hashes(inspection: Inspection, chained: set[str]) -> None:
    """`chained` are the logs in which the recorder's chain tells more exactly which record changed."""
    logs = {*inspection.files(record_log.FORMAT.name), *inspection.files(tables.FORMAT.name)}
    findings = inspection.note_breaks("state_hash_mismatch")
    failed = {(finding.file, finding.line, finding.subject) for finding in findings}
    hashed, alone = 0, False
    for graph in inspection.case.graphs.values():
        if graph.recording not in logs:
            continue
        failing = False
        for node in graph.decisions:
            if node.call.state_hash is not None:
                hashed += 1
                ref, fails = Ref(graph.id, node.id), (node.file, node.line, node.id) in failed
                if node.file not in chained and ref not in inspection.standings:
                    alone = True
                    inspection.stands(ref, _HOLDS if not fails else _FOLLOWS if failing else _FIRST)
                failing = fails
    if hashed:
        inspection.checked.append(f"{count(hashed, 'state hash', 'state hashes')} of decision records.")
    if alone:
        inspection.not_covered.append(
            "A state hash covers only the answers of one graph and their order: not a question, input, "
            "provider, seed, time or evidence, and not the loss of a whole graph."
        )
