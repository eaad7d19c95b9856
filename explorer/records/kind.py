"""What recorded decisions add to a case's coverage, its verification and its export."""

from itertools import starmap

from explorer.model import Alternative, Case, Coverage, Graph, Inspection, Kind
from explorer.model.lines import GraphLine, GraphLines
from explorer.statements import joined, stated
from .graph import RecordGraph, RecordNode
from .hashes.agenthood_chain import check_agenthood
from .hashes.record_chain import check_record_chains
from .hashes.state_hashes import check_state_hashes


def _coverage(case: Case) -> dict[str, Coverage]:
    census = case.census
    if census.chained:
        share = stated("record_chain_coverage", number=census.chained, total=census.decisions)
        reason = joined(share, stated("how_to_verify"))
    elif census.hashed:
        broken = sum(finding.kind == "state_hash_mismatch" for finding in case.findings)
        code = "state_hashes_some_fail" if broken else "state_hashes_all_hold"
        reason = stated("state_hashes_coverage", result=stated(code, number=broken, total=census.hashed))
    else:
        return {}
    return {"integrity": Coverage(True, reason, stated("keep_a_checkpoint"))}


def _verify(inspection: Inspection) -> None:
    check_agenthood(inspection)
    check_state_hashes(inspection, chained=check_record_chains(inspection))


def _restore(head: GraphLine, lines: GraphLines) -> Graph | None:
    if lines.own or any(node.events or node.step is not None for node in lines.nodes.values()):
        return None
    contents = lines.contents(
        RecordNode,
        lambda line: {"listed": line.alternatives and tuple(starmap(Alternative, line.alternatives))},
    )
    return RecordGraph(head.recorded_id, contents, lines.inside(head.recording), head.ancestry_order)


KIND = Kind(_coverage, _restore, verify=_verify)
