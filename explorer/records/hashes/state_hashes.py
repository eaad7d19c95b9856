"""What the state hashes of decision records show. The reader recomputes them as it reads."""

import math
from collections.abc import Iterator

from explorer.model import Graph, Inspection, Node, Ref, Standing
from explorer.records.readers import record_log, tables
from explorer.records.tables.record_rows import Unverifiable
from explorer.statements import stated

_HOLDS = Standing("partly_protected", stated("state_hash_holds"))
_FIRST = Standing("altered", stated("state_hash_fails_first"))
_FOLLOWS = Standing("unprotected", stated("state_hash_fails_later"))


def check_state_hashes(inspection: Inspection, chained: set[str]) -> None:
    """`chained` are the logs in which the recorder's chain tells more exactly which record changed."""
    logs = {*inspection.files(record_log.FORMAT.name), *inspection.files(tables.CSV_FORMAT.name)}
    chain_breaks = {
        f.file: f.line or 0 for f in reversed(inspection.findings) if f.breaks and f.file in chained
    }
    failed = {f.ref for f in inspection.note_breaks("state_hash_mismatch")}
    follow: set[Ref | None] = set()
    hashed, alone = 0, False
    for graph in inspection.case.graphs.values():
        if graph.columnar or not (graph.recording in logs or failed):
            continue
        for ref, node, standing in _standings(graph, failed):
            is_after_chain_break = (node.line or 0) >= chain_breaks.get(node.file, math.inf)
            if standing is _FOLLOWS or (standing is _FIRST and is_after_chain_break):
                follow.add(ref)
            if graph.recording in logs:
                hashed += 1
                if node.file not in chained and ref not in inspection.standings:
                    alone = True
                    inspection.stands(ref, standing)
    inspection.withdraw(lambda finding: finding.kind == "state_hash_mismatch" and finding.ref in follow)
    if hashed:
        inspection.checked.append(stated("state_hashes_checked", number=hashed))
    _list_limits(inspection, len(follow), alone)


def _standings(graph: Graph, failed: set[Ref | None]) -> Iterator[tuple[Ref, Node, Standing]]:
    """What the state hash says of each decision that has one."""
    after_failure = False
    for node in graph.decisions:
        if node.call.state_hash is not None:
            ref = Ref(graph.id, node.id)
            if_failed = _FOLLOWS if after_failure else _FIRST
            yield ref, node, if_failed if ref in failed else _HOLDS
            after_failure = ref in failed


def _list_limits(inspection: Inspection, following: int, alone: bool) -> None:
    if following:
        inspection.not_covered.append(stated("state_hashes_fail_later", number=following))
    if alone:
        inspection.not_covered.append(stated("state_hashes_cover_answers"))
    for table in inspection.case.extras:
        if isinstance(table, Unverifiable):
            inspection.unverifiable.append(table.file)
            inspection.not_covered.append(stated("input_in_file", file=table.file, said=table.reason))
