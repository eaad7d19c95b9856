"""Nothing that came later, or from a reviewer, is given as what the files knew at the time."""

import os

import pytest

from explorer import Recorder, changes_between, explain, load, state_at
from explorer.analysis.time_travel import moment_typed
from explorer.review.entries import LinkAct, NamedSnapshot
from explorer.review.overlay import with_review
from explorer.rules.audit import audit_case
from explorer.times import describe_time, parse_time
from explorer.workspace.database import Workspace
from explorer.workspace.reviews import SourceReview
from tests.builders import events
from tests.builders.chains import asking
from tests.builders.records import case_of, record, snapshot, write_files

LIMIT = [{"id": "limit", "label": "Up to 250"}]


@pytest.fixture
def recorder(tmp_path):
    recorder = Recorder(tmp_path / "logs" / "log.jsonl")
    recorder.take_snapshot(LIMIT, taken_at="2026-03-01")
    recorder.decide(**asking("refund", timestamp="2026-03-03"))
    return recorder


def test_a_snapshot_is_written_whole_or_not_at_all(recorder, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.warns(RuntimeWarning, match="No space left"):
        assert recorder.take_snapshot(LIMIT, taken_at="2026-03-02") is None
    assert len(list((recorder.path.parent / "snapshots").iterdir())) == 1


def test_a_snapshot_that_is_cut_anywhere_is_unreadable_and_no_older_one_answers(recorder, run):
    path = recorder.take_snapshot(LIMIT, [{"source": "limit", "target": "limit"}], taken_at="2026-03-02")
    whole = path.read_bytes().rstrip()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        state = state_at(case := load(recorder.path.parent), "2026-03-04")
        assert (state.snapshot, state.unreadable_snapshot) == (None, f"logs/snapshots/{path.name}"), size
        assert [decision.id for decision in state.decisions] == ["refund"]
    assert [change.change for change in changes_between(case, "2026-03-01", "2026-03-04")] == [
        "unknown",
        "added",
    ]
    result = run("state-at", recorder.path.parent, "--at", "2026-03-04")
    assert result.status == 0 and "is unreadable" in result.out and "refund" in result.out


@pytest.mark.parametrize("time", ["09:00:02", "09:00:02.345", "09:00:02.345678"])
def test_a_time_as_it_is_shown_includes_its_decision(time):
    case = case_of(
        record("a", timestamp=f"2026-03-02T{time}Z"), record("b", timestamp="2026-03-02T09:00:03Z")
    )
    made = parse_time(f"2026-03-02T{time}Z")
    for typed in (describe_time(made), "2026-03-02 09:00:02", f"2026-03-02 {time[:12]}"):
        assert moment_typed(case, typed) == made
    assert moment_typed(case, "2026-03-02 09:00:01") == parse_time("2026-03-02 09:00:01")


def cited_too_early():
    """`early` cites `late`, which begins only afterwards."""
    early = events.started(), events.cited("late"), events.finished()
    return events.stored(events.traces(early=early, late=(events.started("Later case"), events.finished())))


def test_a_precedent_has_no_outcome_before_it_was_decided(run, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": events.lines(cited_too_early())}) / "log.jsonl"
    assert explain(load(log), "early").not_known_then == ["trace:late"]
    assert "not decided yet at that time (later: success)" in run("explain", log, "--node", "early").out
    run("report", log, "-o", report := tmp_path / "report.html")
    assert "(not decided yet then)" in report.read_text(encoding="utf-8")


def test_a_time_that_a_reviewer_typed_is_labelled_theirs(run, tmp_path):
    path = write_files(tmp_path, {"kb.json": snapshot("limit")}) / "kb.json"
    words = "state-at", path, "--at", "2026-03-04", "--snapshot-time", "kb.json=2026-03-01"
    assert run(*words, "--json").json["snapshot"]["time_basis"] == "supplied"
    assert "2026-03-01T00:00:00Z (supplied by a reviewer)" in run(*words).out
    assert "may be one that has no date: kb.json" in run(*words[:4]).out


def test_a_named_snapshot_never_stands_in_for_the_recorded_one(recorder, run, home):
    folder = recorder.path.parent
    SourceReview(Workspace(home), load(folder)).append(
        "Ana", NamedSnapshot("Signed off", parse_time("2026-03-03"))
    )
    words = "state-at", folder, "--at", "2026-03-04", "--json"
    reviewed = run(*words, "--review").json
    named = {"name": "Signed off", "at": "2026-03-03T00:00:00Z", "reviewer": "Ana", "basis": "supplied"}
    assert reviewed == run(*words).json | {"named_snapshot": named}


def test_a_reviewers_link_is_no_finding_about_the_file_and_did_not_exist_then(home):
    case = case_of(record("a"), record("b", evidence=["a"], timestamp="2026-03-03"))
    ledger = SourceReview(Workspace(home), case)
    reviewed = with_review(case, [ledger.append("Ana", LinkAct("log", "a", "b", "CAUSED"))])
    assert [edge.basis for edge in reviewed.graph("log").edges] == ["recorded", "supplied"]
    assert audit_case(reviewed).findings == []
    assert state_at(reviewed, "2027-01-01") == state_at(case, "2027-01-01")
