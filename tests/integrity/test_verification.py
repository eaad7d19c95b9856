import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from explorer import load, verify_chain
from explorer.integrity.standings import Standings
from explorer.integrity.verification import examine
from explorer.model import Ref
from explorer.records.hashes.agenthood_checksum import checksum, hashed_text, parse
from tests.builders.chains import (
    COMMIT,
    FINISH,
    as_lines,
    chained_folder,
    decision_file,
    entry_file,
    events,
    found,
    recorded_lines,
    verified,
)
from tests.builders.records import DIAMOND, agenthood, hashed, json_values, jsonl, open_files, write_files
from tests.conftest import DEMOS


def test_the_worked_checksum():
    text = (
        '{"entityId":"e1","entityType":"decision","activityId":"run:scribe","agentId":"scribe",'
        '"confidence":0.0000001,"metadata":{"success":true},"sourceDocument":"caf\\u00e9",'
        '"timestamp":"2026-08-12T09:00:00.000Z","sequenceId":1,"invalidated":true}'
    )
    assert checksum(parse(text), "") == "b095b9124e023776cf8c1b855ca85d77b1c38d2bd26f9abc1201bbafa48346cb"


@pytest.mark.parametrize(
    ("written", "hashed_as"),
    [
        (
            "[1.0,-0.0,1e-5,1e16,1e-7,1.5e-10,1e21,1e999]",
            "[1,0,0.00001,10000000000000000,1e-7,1.5e-10,1e+21,null]",
        ),
        ("[12345678901234567890,100,true,null]", "[12345678901234567000,100,true,null]"),
        ('"\\ud83c \\ud83c\\udf89 \\u007f\\u2028\\/\\u0001\\b"', '"\\ud83c 🎉 \x7f\u2028/\\u0001\\b"'),
        ('[{"other":1,"v":{"v":[],"checksum":2}}]', '[{"v":{"v":[]}}]'),
    ],
)
def test_values_are_hashed_as_javascript_writes_them(written, hashed_as):
    assert hashed_text(parse(f'{{"v":{written}}}')) == f'{{"v":{hashed_as}}}'


def test_keys_are_sorted_by_utf16_code_unit():
    assert (
        hashed_text({"\uff5e": None, "🎉": None, "9": None, "10": None}).replace(":null", "")
        == '{"10","9","🎉","\uff5e"}'
    )


def test_the_four_verdicts_are_kept_apart():
    folder = chained_folder()
    assert verified(folder).verdict == "self_consistent"
    assert verified(folder, since=folder).verdict == "matches_checkpoint"
    assert verified(agenthood({"a": {}})).verdict == "no_chain"
    assert all(verified(files).not_covered for files in (folder, agenthood({"a": {}})))
    assert verified(folder | {"log.jsonl": jsonl({**DIAMOND[0], "state_hash": "0" * 16})}).verdict == "broken"


def test_every_break_is_reported_once():
    folder = chained_folder("abcdef")
    folder[entry_file("b")]["role"] = "approver"
    del folder[entry_file("d")]
    result = verified(folder)
    assert found(result) == [
        ("checksum_mismatch", "run-b"),
        ("linkage_mismatch", "run-e"),
        ("decision_without_entry", "d"),
    ]
    assert (result.verdict, result.broken_at) == ("broken", "run-b")
    assert "delegated" in result.findings[1].message


@pytest.mark.parametrize("link", [None, ""])
def test_the_first_entry_has_no_link_at_all(link):
    folder = chained_folder()
    folder[entry_file("a")]["previousChecksum"] = link
    assert found(verified(folder)) == [("linkage_mismatch", "run-a")]


@pytest.mark.parametrize("damage", ["\ufeff{}", "null", '{"sequenceId": NaN}', '{"entityId": "run-d", "che'])
def test_an_entry_that_agenthood_cannot_read_is_reported_and_left_out(damage):
    folder = chained_folder()
    folder[entry_file("d")] = damage.replace("{}", json.dumps(folder[entry_file("d")]))
    result = verified(folder)
    assert found(result) == [("unreadable_file", "run-d"), ("decision_without_entry", "d")]
    assert result.broken_at is None


@pytest.mark.parametrize(
    "edit", [{"task": "Other"}, {"member": "x"}, {"confidence": 1}, {"timestamp": "2020"}]
)
def test_a_decision_that_contradicts_its_entry_is_a_break(edit):
    folder = chained_folder()
    folder[decision_file("b")] |= edit
    result = verified(folder)
    assert (result.broken_at, result.findings[0].kind) == ("b", "decision_disagrees_with_entry")


def test_what_agenthood_misses_is_found_without_breaking_the_chain():
    folder = chained_folder("abcde", c={"timestamp": "2026-07-01T00:00:00.000Z"})
    del folder[decision_file("a")]
    folder[decision_file("b")]["outcome"] = "failed"
    folder[entry_file("d")]["sequenceId"] = 40
    folder[entry_file("e")]["sequenceId"] = "5"
    folder[entry_file("b")] |= {"invalidated": True, "invalidatedBy": "sam", "invalidatedReason": "stale"}
    result = verified(folder)
    assert result.verdict == "self_consistent"
    assert sorted(found(result)) == [
        ("decision_without_entry", "e"),
        ("entry_without_decision", "run-a"),
        ("outcome_disagrees_with_entry", "run-b"),
        ("sequence_gap", "run-d"),
        ("time_runs_backwards", "run-c"),
        ("tombstone", "b"),
        ("unchained_entry", "run-e"),
    ]
    assert "by sam at an unrecorded time (stale)" in result.findings[-1].message


@given(st.sampled_from(sorted(chained_folder()[entry_file("b")])), json_values)
def test_whatever_is_written_into_an_entry_gives_a_verdict(key, value):
    folder = chained_folder()
    assume(folder[entry_file("b")][key] != value)
    folder[entry_file("b")][key] = value
    assert verified(folder).verdict == "broken" or key in ("metadata", "sequenceId")


def test_an_archive_is_a_chain_of_its_own():
    result = verified(chained_folder() | chained_folder("xy", root=".agenthood/archive/2026-01-01"))
    assert (result.verdict, len(result.checked)) == ("self_consistent", 2)


def test_a_decision_says_what_it_rests_on():
    folder = chained_folder("abcde", [(name, "e", "CAUSED") for name in "abd"])
    folder[decision_file("a")]["task"] = folder[decision_file("b")]["task"] = "Other"
    folder[entry_file("d")]["metadata"]["decisionId"] = "gone"
    folder[entry_file("c")]["invalidated"] = True
    case = open_files(folder)
    standings = Standings(case, examine(case, None)[1])
    assert [standings.of(Ref("agenthood", name)).state for name in "abcde"] == [
        "altered",
        "altered",
        "tombstoned",
        "unprotected",
        "partly_protected",
    ]
    assert standings.rests_on(Ref("agenthood", "e")) == "It rests on 2 altered records and 1 unprotected one."


def test_only_the_first_failing_state_hash_marks_its_record_altered():
    rows = hashed(*DIAMOND)
    rows[2]["decision"] = "c"
    result, standings = examine(open_files({"log.jsonl": as_lines(rows)}), None)
    assert (result.broken_at, len(result.findings)) == ("cover", 1)
    assert [s.state for s in standings.values()] == [
        *["partly_protected"] * 2,
        "altered",
        *["unprotected"] * 3,
    ]


@pytest.mark.parametrize(
    ("edit", "breaks"),
    [
        (lambda rows: rows[1].update(question="Other?"), [("record_hash_mismatch", "b")]),
        (lambda rows: rows[0]["chain"].update(version=2), [("record_hash_mismatch", "a")]),
        (lambda rows: rows[3].pop("chain"), [("unchained_record", "d")]),
        (lambda rows: rows.insert(1, rows.pop(2)), [("linkage_mismatch", name) for name in "cbd"]),
    ],
)
def test_the_recorders_chain_covers_the_whole_record(tmp_path, edit, breaks):
    rows = recorded_lines(tmp_path / "log.jsonl")
    edit(rows)
    assert [
        (f.kind, f.subject) for f in verified({"log.jsonl": as_lines(rows)}).findings if f.breaks
    ] == breaks


def test_a_chain_that_cannot_be_checked_is_never_passed_over_in_silence(tmp_path):
    rows = recorded_lines(tmp_path / "log.jsonl")

    def with_chain(**keys):
        return verified({"log.jsonl": as_lines(row | {"chain": row["chain"] | keys} for row in rows)})

    assert found(with_chain(version="1")) == [("record_hash_mismatch", name) for name in "abcd"]
    assert any("version 2" in limit for limit in with_chain(version=2, hash="other").not_covered)


def test_payload_hashes_and_the_order_of_events_are_checked():
    stored = events(COMMIT, FINISH)
    assert verified({"log.jsonl": as_lines(stored)}).verdict == "self_consistent"
    bare = [{k: v for k, v in event.items() if k not in ("log_seq", "payload_hash")} for event in stored]
    assert verified({"log.jsonl": as_lines(bare)}).verdict == "no_chain"
    assert found(verified({"log.jsonl": as_lines(stored[::2])})) == [("sequence_invalid", "t1-2")]
    stored[1]["payload"] = {"action_id": "pay", "status": "failure"}
    result, standings = examine(open_files({"log.jsonl": as_lines(stored)}), None)
    assert (result.broken_at, result.findings[0].node) == ("t1-1", "trace:t1")
    assert {ref.node for ref, s in standings.items() if s.state == "altered"} == {"trace:t1", "action:pay"}


@pytest.mark.parametrize("demo", ["refunds", "loan", "study"])
def test_the_demos_are_self_consistent(demo):
    result = verify_chain(load(DEMOS / demo))
    assert (result.verdict, result.findings) == ("self_consistent", [])


def test_verify_exits_1_only_when_broken(run, tmp_path):
    folder = chained_folder()
    assert run("verify", write_files(tmp_path, folder)).status == 0
    del folder[entry_file("b")]["agentId"]
    broken = run("verify", write_files(tmp_path, folder))
    assert (broken.status, "Not covered" in broken.out, "BREAK" in broken.out) == (1, True, True)
    assert run("verify", tmp_path, "--json").json["broken_at"] == "run-b"


def test_the_samples_break_where_agenthood_says_and_all_fail_a_checkpoint(run, corpus, tmp_path):
    samples = corpus / "agenthood"
    run("checkpoint", samples / "tampered" / "intact", "-o", tmp_path / "kept.json")
    for name, expected in json.loads((samples / "expected.json").read_text())["tampered"].items():
        result, theirs = verify_chain(load(samples / "tampered" / name)), expected["verifyChain"]
        assert (result.broken_at, result.verdict != "broken") == (theirs.get("brokenAt"), theirs["valid"])
        assert theirs["valid"] or theirs["detail"] in result.findings[0].message.lower()
        since = run("verify", samples / "tampered" / name, "--checkpoint", tmp_path / "kept.json")
        assert since.status == (name != "intact")
    assert verify_chain(load(samples / "society")).verdict == "self_consistent"
