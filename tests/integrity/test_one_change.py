"""A verdict names the change that was made: once, and not what only follows from it."""

import json

import msgspec
import pytest

from explorer import Recorder, load, verify_chain
from explorer.errors import ArgumentError
from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.verification import examine
from explorer.records.hashes.record_chain import link_of, seal
from tests.builders import events
from tests.builders.chains import as_lines, asking, found, verified
from tests.builders.exports import as_jsonl, decisions_as_csv
from tests.builders.records import hashed, jsonl, open_files, record, write_files


@pytest.fixture
def lines(tmp_path):
    """Three orders, in each of which `reply` rests on `refund`, and that on `risk`."""
    recorder = Recorder(tmp_path / "recorded.jsonl")
    for order in "123":
        for before, node in (("root", "risk"), ("risk", "refund"), ("refund", "reply")):
            recorder.decide(**asking(node, evidence=[before], graph_id=order))
    return [json.loads(line) for line in recorder.path.read_text().splitlines()]


def rehashed(lines):
    sealed = []
    for line in hashed(*({k: v for k, v in line.items() if k != "state_hash"} for line in lines)):
        sealed.append(seal(line, link_of(sealed[-1]) if sealed else None))
    return sealed


def log(lines):
    return {"log.jsonl": as_lines(lines)}


def edited(lines, place=0):
    return [line | {"decision": "b"} if number == place else line for number, line in enumerate(lines)]


def test_an_edit_under_a_new_chain_is_one_altered_record(run, tmp_path, lines):
    path = write_files(tmp_path, log(lines)) / "log.jsonl"
    run("checkpoint", path, "-o", kept := tmp_path / "kept.json")
    path.write_text(as_lines(rehashed(edited(lines))))
    result = verify_chain(load(path), kept)
    assert found(result) == [("altered", "risk")]
    assert [(each.node, each.altered) for each in result.affected] == [
        ("risk", True),
        ("refund", False),
        ("reply", False),
    ]
    run("report", path, "--checkpoint", kept, "-o", report := tmp_path / "report.html")
    for text in (run("verify", path, "--checkpoint", kept).out, report.read_text(encoding="utf-8")):
        assert "1 record altered, and 2 decisions resting on that" in text
        assert "Only rehashed, with the same content: 8 later records." in text


def test_a_second_edit_does_not_hide_among_the_rehashed(lines):
    result = verified(log(rehashed(edited(edited(lines), 7))), log(lines))
    assert [(each.graph, each.node) for each in result.affected if each.altered] == [
        ("1", "risk"),
        ("3", "refund"),
    ]


def test_a_checkpoint_of_version_1_says_what_it_cannot_tell(lines):
    kept = take_checkpoint(open_files(log(lines)))
    (file,) = kept.files
    bare = msgspec.structs.replace(file, parts=[msgspec.structs.replace(p, content=None) for p in file.parts])
    old = msgspec.structs.replace(kept, schema_version=1, files=[bare])
    result, standings = examine(open_files(log(rehashed(edited(lines)))), old)
    assert found(result) == [("altered", "risk")]
    assert "Rehashed, or changed as well: 8 later records." in result.findings[0].message
    assert [standing.state for standing in standings.values()] == ["altered", *["unprotected"] * 8]


@pytest.mark.parametrize("place", range(8))
def test_one_lost_line_is_one_finding(lines, place):
    rest = lines[:place] + lines[place + 1 :]
    assert found(verified(log(rest))) == [("linkage_mismatch", lines[place + 1]["node_id"])]
    for now in (rest, rehashed(rest)):
        assert found(verified(log(now), log(lines))) == [("removed", lines[place]["node_id"])]


def test_one_edit_is_one_finding_whatever_hashes_follow(lines):
    assert found(verified(log(edited(lines)))) == [("record_hash_mismatch", "risk")]
    plain = hashed(*map(record, "abcd"))
    assert found(verified(log(edited(plain, 1)))) == [("state_hash_mismatch", "b")]


def test_a_change_of_hashes_alone_is_still_a_break(lines):
    forged = [
        *lines[:-1],
        seal(lines[-1] | {"state_hash": lines[-1]["state_hash"].upper()}, link_of(lines[-2])),
    ]
    assert found(verified(log(forged), log(lines))) == [("rehashed", "reply")]


def test_events_that_were_only_renumbered_are_one_finding():
    stored = events.stored(events.desk())
    renumbered = [event | {"log_seq": event["log_seq"] + 5} for event in stored]
    assert found(verified(log(renumbered), log(stored))) == [("rehashed", stored[0]["event_id"])]


def test_the_checkpoint_of_another_log_is_called_that(run, tmp_path, lines):
    other = jsonl(*(record(line["node_id"], graph_id=line["graph_id"]) for line in lines))
    write_files(tmp_path, log(lines) | {"other.jsonl": other})
    run("checkpoint", tmp_path / "other.jsonl", "-o", kept := tmp_path / "kept.json")
    with pytest.raises(ArgumentError, match="this is not its checkpoint"):
        verify_chain(load(tmp_path / "log.jsonl"), kept)
    assert run("report", tmp_path / "log.jsonl", "--checkpoint", kept, "-o", tmp_path / "r.html").status == 2

    (tmp_path / "other.jsonl").write_text(as_lines(lines))
    replaced = run("verify", tmp_path / "other.jsonl", "--checkpoint", kept)
    assert replaced.status == 1 and replaced.out.count("BREAK") == 1
    assert replaced.out.startswith("Nothing matches the checkpoint. ")


def test_a_table_never_vouches_for_a_chain(lines):
    broken = open_files(log([lines[0] | {"question": "Another?"}, *lines[1:]]))
    result = verified({"export.csv": decisions_as_csv(broken)})
    assert (result.verdict, result.wording[0]) == ("no_chain", "Not verified")
    again = verified({"again.jsonl": as_jsonl(open_files({"export.csv": decisions_as_csv(broken)}))})
    assert again.wording[0] == "Not verified"


def test_an_export_has_its_own_hash_and_keeps_the_breaks_of_its_originals(lines):
    for original in (log(lines), {"plain.csv": "id,question,decision\n1,Pay?,yes\n"}):
        intact = verified({"case.jsonl": as_jsonl(open_files(original))})
        assert intact.verdict == "self_consistent" and "no trace" not in repr(intact)
    exported = as_jsonl(open_files(log([lines[0] | {"question": "Another?"}, *lines[1:]])))
    for data in (exported, as_jsonl(open_files({"case.jsonl": exported}))):
        result = verified({"case.jsonl": data})
        assert found(result) == [("record_hash_mismatch", "risk")]
        assert [each.altered for each in result.affected] == [True, False, False]


def test_a_lost_line_marks_no_other_record_as_altered():
    rows = hashed(*(record(node, graph_id=graph) for node in "abc" for graph in "12"))
    result = verified(log(rows[1:]), log(rows))
    assert (found(result), result.affected) == ([("removed", "a")], [])
