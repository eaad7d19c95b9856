"""What the state hashes of decision records show. The reader recomputes them as it reads."""

import math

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
    chain_breaks = {
        f.file: f.line or 0 for f in reversed(inspection.findings) if f.breaks and f.file in chained
    }
    failed = {f.ref: f for f in inspection.note_breaks("state_hash_mismatch")}
    follow: set[Ref | None] = set()
    hashed, alone = 0, False
    for graph in inspection.case.graphs.values():
        failing = False
        for node in graph.decisions if graph.recording in logs or failed else ():
            if node.call.state_hash is None:
                continue
            fails = (ref := Ref(graph.id, node.id)) in failed
            if fails and (failing or (node.line or 0) >= chain_breaks.get(node.file, math.inf)):
                follow.add(ref)
            if graph.recording in logs:
                hashed += 1
                if node.file not in chained and ref not in inspection.standings:
                    alone = True
                    inspection.stands(ref, _HOLDS if not fails else _FOLLOWS if failing else _FIRST)
            failing = fails
    if follow:
        inspection.withdraw(lambda finding: finding.kind == "state_hash_mismatch" and finding.ref in follow)
        inspection.not_covered.append(
            f"After a break, {count(len(follow), 'later state hash fails', 'later state hashes fail')} "
            "in consequence, which is no sign of a second change."
        )
    if hashed:
        inspection.checked.append(f"{count(hashed, 'state hash', 'state hashes')} of decision records.")
    if alone:
        inspection.not_covered.append(
            "A state hash covers only the answers of one graph and their order: not a question, input, "
            "provider, seed, time or evidence, and not the loss of a whole graph."
        )
    for copy in inspection.case.extras:
        if isinstance(copy, tables.Unverifiable):
            inspection.unverifiable.append(copy.file)
            inspection.not_covered.append(f"{copy.file}: {copy.reason}")
