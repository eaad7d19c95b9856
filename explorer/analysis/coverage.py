"""The coverage statement: which of a reviewer's questions a case can answer, and what to record next time."""

from msgspec import Struct

from explorer.analysis.log_coverage import integrity_of_logs
from explorer.analysis.trace_coverage import trace_coverage
from explorer.model import Case, Census
from explorer.phrases import count, listing

QUESTIONS = {
    "why": "Why was this decided?",
    "where": "What did it read?",
    "replay": "Would it be decided the same again?",
    "time_travel": "What was known then?",
    "precedents": "How were similar cases decided?",
    "integrity": "Has the record been altered?",
}
_VERIFY = "The Audit page and `verify` check it. Whoever edits the files can recompute it."


class Coverage(Struct, frozen=True):
    available: bool
    reason: str
    record_next_time: str | None = None
    """Set whenever the answer is missing or partial."""


def coverage(case: Case) -> dict[str, Coverage]:
    census = case.census
    answers = {
        "why": _why(case, census),
        "where": _share(
            census.with_reads,
            census,
            "the fields read",
            "Record `consumed_fields`, and outside values under `inputs`.",
        ),
        "replay": _replay(census),
        "time_travel": _time_travel(case, census),
        "precedents": _precedents(census),
        "integrity": _integrity(case, census),
    }
    traced = trace_coverage(case)
    return answers | {name: Coverage(*answer) for name, answer in traced.items()}


def _share(having: int, census: Census, what: str, advice: str, remark: str = "") -> Coverage:
    if not having:
        return Coverage(False, f"No decision records {what}.", advice)
    if having < census.decisions:
        return Coverage(
            True, f"{having:,} of {census.decisions:,} decisions record {what}. {remark}".strip(), advice
        )
    return Coverage(True, f"Every decision records {what}. {remark}".strip())


def _why(case: Case, census: Census) -> Coverage:
    advice = "Record each decision's `evidence`, or causal edges between decisions."
    if not census.has_causes and not case.logs:
        return Coverage(False, "No causes are recorded, so each decision stands alone.", advice)
    return _share(census.with_causes, census, "its causes, if it has any", advice)


def _replay(census: Census) -> Coverage:
    providers = listing(census.providers)
    advice = "Record `provider`, `provider_seed`, `answer_set` and `consumed_fields`."
    remark = f"A replay needs these providers to be registered: {providers}."
    result = _share(census.askable, census, "how to ask its question again", advice, remark)
    if not census.askable and census.decisions:
        return Coverage(False, f"{result.reason} A second recording can still be compared with it.", advice)
    if unseeded := census.unseeded:
        reason = f"{result.reason} {count(unseeded, 'decision')} may vary and recorded no seed."
        return Coverage(True, reason, advice)
    return result


def _time_travel(case: Case, census: Census) -> Coverage:
    snapshots = sum(bool(snapshot.taken_at and snapshot.graph) for snapshot in case.snapshots)
    dated = census.dated
    advice = "Record a `timestamp` on each decision, and take snapshots of what the system knows."
    if snapshots and not dated:
        return Coverage(True, f"It has {count(snapshots, 'snapshot')}, but no dated decisions.", advice)
    if snapshots:
        return _share(
            dated, census, "its time", advice, f"It has {count(snapshots, 'snapshot')} of what was known."
        )
    result = _share(dated, census, "its time", advice, "Without snapshots, only the decisions rewind.")
    if result.record_next_time:
        return result
    return Coverage(True, result.reason, "Take snapshots of what the system knows.")


def _precedents(census: Census) -> Coverage:
    if searchable := census.searchable:
        return Coverage(True, f"{count(searchable, 'decision')} can be searched by meaning or keyword.")
    return Coverage(
        False, "There is no decision text to search.", "Record each decision's question and answer."
    )


def _integrity(case: Case, census: Census) -> Coverage:
    advice = "Take a checkpoint, and keep it where the writer of these files cannot change it."
    if chained := census.chained:
        reason = f"{chained:,} of {census.decisions:,} decisions are in a hash chain. {_VERIFY}"
        return Coverage(True, reason, advice)
    if hashed := census.hashed:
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
        reason = f"It has a hash chain of {entries}. {_VERIFY}"
        return Coverage(True, reason, advice)
    return Coverage(False, "It has no hashes, so an edit leaves no trace.", f"Record `state_hash`. {advice}")
