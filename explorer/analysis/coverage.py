"""The coverage statement: which of a reviewer's questions a case can answer, and what to record next time."""

from explorer.formats.exported_case import ExportHeader
from explorer.formats.kinds import KINDS
from explorer.model import Case, Census, Coverage
from explorer.model.coverage import share_recording, share_with_causes, share_with_reads
from explorer.phrases import count, listing
from explorer.statements import stated

QUESTIONS = {
    "why": "Why was this decided?",
    "where": "What did it read?",
    "replay": "Would it be decided the same again?",
    "time_travel": "What was known then?",
    "precedents": "How were similar cases decided?",
    "integrity": "Has the record been altered?",
}


def coverage(case: Case) -> dict[str, Coverage]:
    census = case.census
    answers = {
        "why": share_with_causes(census)
        if census.has_causes
        else Coverage(
            False, "No causes are recorded, so each decision stands alone.", stated("record_causes")
        ),
        "where": share_with_reads(census),
        "replay": _replay(census),
        "time_travel": _time_travel(case, census),
        "precedents": _precedents(census),
        "integrity": _integrity(case),
    }
    for kind in reversed(KINDS):
        answers |= kind.coverage(case)
    return answers


def _replay(census: Census) -> Coverage:
    providers = listing(census.providers)
    advice = "Record `provider`, `provider_seed`, `answer_set` and `consumed_fields`."
    remark = f"A replay needs these providers to be registered: {providers}."
    result = share_recording(census.askable, census, "how to ask its question again", advice, remark)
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
        return share_recording(
            dated, census, "its time", advice, f"It has {count(snapshots, 'snapshot')} of what was known."
        )
    result = share_recording(
        dated, census, "its time", advice, "Without snapshots, only the decisions rewind."
    )
    if result.record_next_time:
        return result
    return Coverage(True, result.reason, "Take snapshots of what the system knows.")


def _precedents(census: Census) -> Coverage:
    if searchable := census.searchable:
        return Coverage(True, f"{count(searchable, 'decision')} can be searched by meaning or keyword.")
    return Coverage(
        False, "There is no decision text to search.", "Record each decision's question and answer."
    )


def _integrity(case: Case) -> Coverage:
    if any(isinstance(extra, ExportHeader) for extra in case.extras):
        return Coverage(
            True,
            f"An export has a hash over all its lines. {stated('how_to_verify')}",
            stated("keep_a_checkpoint"),
        )
    if case.chain:
        entries = count(len(case.chain), "entry", "entries")
        return Coverage(
            True, f"It has a hash chain of {entries}. {stated('how_to_verify')}", stated("keep_a_checkpoint")
        )
    advice = f"Record `state_hash`. {stated('keep_a_checkpoint')}"
    return Coverage(False, "It has no hashes, so an edit leaves no trace.", advice)
