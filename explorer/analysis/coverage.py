"""The coverage statement: which of a reviewer's questions a case can answer, and what to record next time."""

from msgspec import Struct

from explorer.analysis.log_coverage import integrity_of_logs
from explorer.analysis.trace_coverage import trace_coverage
from explorer.model import Case, Node
from explorer.phrases import count, listing

QUESTIONS = {
    "why": "Why was this decided?",
    "where": "What did it read?",
    "replay": "Would it be decided the same again?",
    "time_travel": "What was known then?",
    "precedents": "How were similar cases decided?",
    "integrity": "Has the record been altered?",
}


class Coverage(Struct, frozen=True):
    available: bool
    reason: str
    record_next_time: str | None = None
    """Set whenever the answer is missing or partial."""


def coverage(case: Case) -> dict[str, Coverage]:
    nodes = [node for _, node in case.decisions()]
    answers = {
        "why": _why(case, nodes),
        "where": _share(
            sum(node.consumed is not None for node in nodes),
            nodes,
            "the fields read",
            "Record `consumed_fields`, and outside values under `inputs`.",
        ),
        "replay": _replay(nodes),
        "time_travel": _time_travel(case, nodes),
        "precedents": _precedents(nodes),
        "integrity": _integrity(case, nodes),
    }
    traced = trace_coverage(case)
    return answers | {name: Coverage(*answer) for name, answer in traced.items()}


def can_be_asked_again(node: Node) -> bool:
    record = node.record
    return bool(record and record.provider and record.answer_set and record.consumed_fields is not None)


def _share(having: int, nodes: list[Node], what: str, advice: str, remark: str = "") -> Coverage:
    if not having:
        return Coverage(False, f"No decision records {what}.", advice)
    if having < len(nodes):
        return Coverage(
            True, f"{having:,} of {len(nodes):,} decisions record {what}. {remark}".strip(), advice
        )
    return Coverage(True, f"Every decision records {what}. {remark}".strip())


def _why(case: Case, nodes: list[Node]) -> Coverage:
    advice = "Record each decision's `evidence`, or causal edges between decisions."
    linked = any(edge.explains for graph in case.graphs.values() for edge in graph.edges)
    if not linked and not case.logs and not any(node.record and node.has_causes for node in nodes):
        return Coverage(False, "No causes are recorded, so each decision stands alone.", advice)
    return _share(sum(node.has_causes for node in nodes), nodes, "its causes, if it has any", advice)


def _replay(nodes: list[Node]) -> Coverage:
    records = [node.record for node in nodes if node.record and can_be_asked_again(node)]
    providers = listing(dict.fromkeys(record.provider or "" for record in records))
    advice = "Record `provider`, `provider_seed`, `answer_set` and `consumed_fields`."
    remark = f"A replay needs these providers to be registered: {providers}."
    result = _share(len(records), nodes, "how to ask its question again", advice, remark)
    if not records and nodes:
        return Coverage(False, f"{result.reason} A second recording can still be compared with it.", advice)
    if unseeded := sum(record.provider_seed is None and not record.deterministic for record in records):
        reason = f"{result.reason} {count(unseeded, 'decision')} may vary and recorded no seed."
        return Coverage(True, reason, advice)
    return result


def _time_travel(case: Case, nodes: list[Node]) -> Coverage:
    snapshots = sum(bool(snapshot.taken_at and snapshot.graph) for snapshot in case.snapshots)
    dated = sum(node.timestamp is not None for node in nodes)
    advice = "Record a `timestamp` on each decision, and take snapshots of what the system knows."
    if snapshots and not dated:
        return Coverage(True, f"It has {count(snapshots, 'snapshot')}, but no dated decisions.", advice)
    if snapshots:
        return _share(
            dated, nodes, "its time", advice, f"It has {count(snapshots, 'snapshot')} of what was known."
        )
    result = _share(dated, nodes, "its time", advice, "Without snapshots, only the decisions rewind.")
    if result.record_next_time:
        return result
    return Coverage(True, result.reason, "Take snapshots of what the system knows.")


def _precedents(nodes: list[Node]) -> Coverage:
    if searchable := sum(bool(node.question or node.choice) for node in nodes):
        return Coverage(True, f"{count(searchable, 'decision')} can be searched by meaning or keyword.")
    return Coverage(
        False, "There is no decision text to search.", "Record each decision's question and answer."
    )


def _integrity(case: Case, nodes: list[Node]) -> Coverage:
    advice = "Keep the file's SHA-256 somewhere that its writer cannot change."
    if hashed := sum(bool(node.record and node.record.state_hash) for node in nodes):
        broken = sum(finding.kind == "state_hash_mismatch" for finding in case.findings)
        result = f"{broken:,} of {hashed:,} do not recompute" if broken else f"all {hashed:,} recompute"
        reason = (
            f"State hashes were checked: {result}. They cover only the answers and their order, "
            "and whoever edits a file can recompute them."
        )
        return Coverage(True, reason, advice)
    if case.logs:
        if any(event.stored_hash for log in case.logs for event in log.events):
            return Coverage(True, integrity_of_logs(case), advice)
        return Coverage(
            False, integrity_of_logs(case), f"Export stored events, with `payload_hash`. {advice}"
        )
    if case.chain:
        entries = count(len(case.chain), "entry", "entries")
        reason = (
            f"It has a hash chain of {entries}. The chain is not checked here; `agenthood audit` checks it."
        )
        return Coverage(True, reason, advice)
    return Coverage(False, "It has no hashes, so an edit leaves no trace.", f"Record `state_hash`. {advice}")
