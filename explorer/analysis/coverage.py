"""The coverage statement: which of a reviewer's questions a case can answer, and what to record next time."""

from explorer.formats.exported_case import ExportHeader
from explorer.formats.kinds import KINDS
from explorer.model import Case, Census, Coverage
from explorer.model.coverage import share_recording, share_with_causes, share_with_reads
from explorer.statements import joined, stated

TOPICS = {
    "why": "Why a decision was made",
    "where": "What a decision read",
    "replay": "Whether it would be decided the same again",
    "time_travel": "What was known at a date",
    "precedents": "How similar cases were decided",
    "integrity": "Whether the record was altered",
}
"""None is put as a question, since whatever stood beside one would be taken for its answer."""


def coverage(case: Case) -> dict[str, Coverage]:
    census = case.census
    answers = {
        "why": share_with_causes(census)
        if census.has_causes
        else Coverage(False, stated("no_causes"), stated("record_causes")),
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
    advice = stated("record_for_replay")
    needs = stated("replay_needs_providers", providers=list(census.providers))
    result = share_recording(census.askable, census, stated("how_to_ask_again"), advice, needs)
    if not census.askable and census.decisions:
        return Coverage(False, joined(result.reason, stated("can_be_compared")), advice)
    if census.unseeded:
        return Coverage(True, joined(result.reason, stated("some_unseeded", number=census.unseeded)), advice)
    return result


def _time_travel(case: Case, census: Census) -> Coverage:
    snapshots = sum(bool(snapshot.taken_at and snapshot.graph) for snapshot in case.snapshots)
    advice = stated("record_times")
    if snapshots and not census.dated:
        return Coverage(True, stated("only_snapshots", number=snapshots), advice)
    remark = stated("has_snapshots" if snapshots else "no_snapshots", number=snapshots)
    result = share_recording(census.dated, census, stated("its_time"), advice, remark)
    if snapshots or result.record_next_time:
        return result
    return Coverage(True, result.reason, stated("take_snapshots"))


def _precedents(census: Census) -> Coverage:
    if census.searchable:
        return Coverage(True, stated("searchable", number=census.searchable))
    return Coverage(False, stated("nothing_to_search"), stated("record_text"))


def _integrity(case: Case) -> Coverage:
    advice = stated("keep_a_checkpoint")
    if any(isinstance(extra, ExportHeader) for extra in case.extras):
        return Coverage(True, joined(stated("export_has_hash"), stated("how_to_verify")), advice)
    if case.chain:
        return Coverage(
            True, joined(stated("has_chain", number=len(case.chain)), stated("how_to_verify")), advice
        )
    return Coverage(False, stated("has_no_hashes"), joined(stated("record_state_hash"), advice))
