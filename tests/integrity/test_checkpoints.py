import copy
import io
import json
import zipfile

import jsonschema
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from explorer import load
from explorer.inputs.parts import split
from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.verification import examine
from schemas.generate import generate
from tests.builders.chains import (
    COMMIT,
    FINISH,
    as_lines,
    chained_folder,
    decision_file,
    entry_file,
    event_store,
    events,
    found,
    recorded_lines,
    store_events,
    verified,
)
from tests.builders.records import (
    DIAMOND,
    hashed,
    json_values,
    jsonl,
    open_files,
    record,
    snapshot,
    write_files,
)

SNAPSHOT = ".agenthood/snapshots/society-graph-1786526043268.json"
EVERYTHING = chained_folder("abc", [("a", "b", "CAUSED"), ("b", "c", "INFLUENCED")]) | {
    SNAPSHOT: snapshot("x", "y", edges=[("x", "y")]),
    "log.json": hashed(*DIAMOND),
    "events.json": {"scenario": "one", "events": events(COMMIT, FINISH)},
    "spans.json": {
        "resourceSpans": [
            {
                "resource": {"attributes": []},
                "scopeSpans": [
                    {
                        "spans": [
                            {
                                "traceId": "ab" * 16,
                                "spanId": "cd" * 8,
                                "name": "execute_tool search",
                                "startTimeUnixNano": "1772442000000000000",
                                "attributes": [
                                    {
                                        "key": "gen_ai.operation.name",
                                        "value": {"stringValue": "execute_tool"},
                                    },
                                    {"key": "never.read", "value": {"intValue": 1}},
                                ],
                            }
                        ]
                    }
                ],
            }
        ]
    },
    "graph.json": {
        "graph_id": "loans",
        "nodes": [{"id": "d", "type": "decision", "properties": {"scenario": "Lend?", "outcome": "yes"}}],
        "edges": [{"source_id": "d", "target_id": "e", "type": "involves"}],
    },
}
KEPT = take_checkpoint(open_files(EVERYTHING))


def fields():
    """The path of every key of every object, at any depth."""
    pending = [((name,), content) for name, content in EVERYTHING.items()]
    for path, value in pending:
        members = (
            value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        )
        for key, member in members:
            pending.append(((*path, key), member))
            if isinstance(key, str):
                yield *path, key


def holder(files, path):
    for key in path[:-1]:
        files = files[key]
    return files


@given(st.sampled_from(list(fields())), json_values)
def test_any_change_to_any_one_field_is_caught(path, value):
    files = copy.deepcopy(EVERYTHING)
    assume(json.dumps(holder(files, path)[path[-1]]) != json.dumps(value))
    holder(files, path)[path[-1]] = value
    result = examine(open_files(files), KEPT)[0]
    assert result.verdict == "broken"
    assert {f.file for f in result.findings if f.kind in ("altered", "removed", "inserted", "rehashed")} == {
        path[0]
    }


def test_the_removal_of_each_field_is_caught():
    for path in fields():
        files = copy.deepcopy(EVERYTHING)
        del holder(files, path)[path[-1]]
        assert examine(open_files(files), KEPT)[0].verdict == "broken", path


def test_what_the_chain_misses_is_named_exactly():
    folder = copy.deepcopy(EVERYTHING)
    folder[decision_file("a")]["decision"] = "Something else"
    folder[entry_file("b")] |= {"invalidated": True}
    del folder[entry_file("c")], folder[decision_file("c")], folder[decision_file("edges")]["edges"][0]
    folder[SNAPSHOT]["nodes"].append({"id": "z", "label": "z"})
    assert verified(folder).verdict == "self_consistent"
    result = examine(open_files(folder), KEPT)[0]
    assert sorted((f.kind, f.subject) for f in result.findings if f.breaks) == [
        ("altered", "a"),
        ("altered", "run-b"),
        ("inserted", "z"),
        ("removed", "a → b"),
        ("removed", "c"),
        ("removed", "run-c"),
    ]
    assert any("given a tombstone" in finding.message for finding in result.findings)


def test_a_changed_span_marks_the_decision_inferred_from_it():
    edited = json.dumps(EVERYTHING["spans.json"]).replace("never.read", "other")
    result, standings = examine(open_files(EVERYTHING | {"spans.json": edited}), KEPT)
    (finding,) = (finding for finding in result.findings if finding.breaks)
    assert (finding.subject, standings[finding.ref].state) == ("cd" * 8, "altered")
    assert all(file.format for file in KEPT.files)


def test_a_full_rehash_is_caught():
    rewritten = chained_folder(b={"task": "Another task"})
    assert verified(rewritten).verdict == "self_consistent"
    result = verified(rewritten, since=chained_folder())
    assert found(result) == [("altered", "b"), ("altered", "run-b")]
    assert "Only rehashed, with the same content: 2 later records." in result.findings[0].message


def test_appending_is_growth(tmp_path):
    lines = as_lines(recorded_lines(tmp_path / "log.jsonl"))
    before = chained_folder("ab", [("a", "b", "CAUSED")]) | {"log.jsonl": lines[: -len(lines) // 3]}
    after = chained_folder("abc", [("a", "b", "CAUSED"), ("b", "c", "CAUSED")]) | {"log.jsonl": lines}
    result = verified(after | {SNAPSHOT: snapshot("x")}, since=before)
    assert (result.verdict, {kind for kind, _ in found(result)}) == ("matches_checkpoint", {"growth"})
    assert {subject for _, subject in found(result)} == {"c", "run-c", "b → c", "d", SNAPSHOT}


@pytest.mark.parametrize(
    ("names", "expected"),
    [("abxc", [("inserted", "x")]), ("bca", [("moved", "a")]), ("ab", [("removed", "c")])],
)
def test_the_order_of_a_log_counts(names, expected):
    before, after = ({"log.jsonl": as_lines(map(record, each))} for each in ("abc", names))
    assert [(f.kind, f.subject) for f in verified(after, since=before).findings if f.breaks] == expected


def test_what_the_reader_skips_is_covered_too():
    log = jsonl(record("a")) + "cut {\n" + jsonl(record("a", rationale="\\ud83c")).replace("\\\\", "\\")
    for old, new in (("cut", "cat"), ("ud83c", "ud83d")):
        assert verified({"log.jsonl": log.replace(old, new)}, since={"log.jsonl": log}).verdict == "broken"


PIECES = st.lists(
    st.sampled_from(['{"id":1}', '{\n "data": [{}]\n}', *'{}[],"\n x7', "\\ud83c"]), max_size=14
)


@given(PIECES, PIECES)
def test_nothing_can_be_slipped_into_a_file_however_malformed(before, after):
    digests = [[part.digest for part in split("".join([*before, word, *after]))] for word in ("yes", "not")]
    assert digests[0] != digests[1]


def test_moving_zipping_renaming_and_reformatting_change_nothing():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for name, content in EVERYTHING.items():
            text = json.dumps(content, sort_keys=True, indent="\t").replace("\n", "\r\n")
            packed.writestr(f"copy/{name.replace('log.json', 'renamed.json')}", text)
    result = examine(open_files({"sent.zip": archive.getvalue()}), KEPT)[0]
    assert (result.verdict, {finding.kind for finding in result.findings} - {"reading_problem"}) == (
        "matches_checkpoint",
        {"reformatted"},
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SNAPSHOT, SNAPSHOT.replace("268", "999")),
        (decision_file("a"), ".agenthood/archive/x/decisions/a.json"),
    ],
)
def test_a_name_that_carries_meaning_may_not_change(old, new):
    moved = {new if name == old else name: content for name, content in EVERYTHING.items()}
    assert ("moved", new) in found(examine(open_files(moved), KEPT)[0])


def test_a_database_is_compared_event_by_event_wherever_sqlite_keeps_them(tmp_path):
    path = tmp_path / "store.db"
    with event_store(path) as database:
        store_events(database, events(COMMIT))
        kept = take_checkpoint(load(path))
        store_events(database, events(FINISH, trace="t2", first=3))
    grown = examine(load(path), kept)[0]
    assert (grown.verdict, ("growth", "t2-1") in found(grown)) == ("matches_checkpoint", True)
    with event_store(path) as database:
        kept = take_checkpoint(load(path))
        database.execute("UPDATE dg_event_log SET actor_id = 'eve' WHERE event_id = 't1-1'")
        result = examine(load(path), kept)[0]
    assert [(f.kind, f.subject, f.node) for f in result.findings if f.breaks] == [
        ("altered", "t1-1", "trace:t1")
    ]


def test_a_checkpoint_keeps_to_its_schema_and_holds_no_content():
    jsonschema.validate(json.loads(KEPT.as_bytes()), generate()["checkpoint.schema.json"])
    assert b"parcel" not in KEPT.as_bytes()


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text[:50], "cut off"),
        (lambda text: "[]", "not a checkpoint"),
        (lambda text: text.replace('"schema_version":3', '"schema_version":4'), "Upgrade"),
        (lambda text: text.replace('"size":', '"size":-'), "$.files[0].size"),
        (lambda text: text.replace("intake", "outtake"), "has changed since it was taken"),
    ],
)
def test_a_bad_checkpoint_is_refused_clearly(run, tmp_path, damage, said):
    log, kept = write_files(tmp_path, {"log.jsonl": jsonl(*DIAMOND)}) / "log.jsonl", tmp_path / "kept.json"
    assert run("checkpoint", log, "-o", kept).status == run("verify", log, "--checkpoint", kept).status == 0
    kept.write_text(damage(kept.read_text()))
    result = run("verify", log, "--checkpoint", kept)
    assert (result.status, "kept.json" in result.err, said in result.err) == (2, True, True)


@pytest.mark.parametrize("words", [["checkpoint"], ["report"], ["export", "--to", "csv"]])
def test_an_output_never_replaces_or_joins_the_inputs(run, tmp_path, words):
    folder = write_files(tmp_path / "case", {"log.jsonl": jsonl(*DIAMOND)})
    (tmp_path / "alias").symlink_to(folder / "log.jsonl")
    for source, output in (
        ("log.jsonl", "log.jsonl"),
        ("log.jsonl", "../alias"),
        (".", "new"),
        ("log.jsonl", ".."),
    ):
        assert run(*words, folder / source, "-o", folder / output).status == 2
    assert [path.read_text() for path in folder.iterdir()] == [jsonl(*DIAMOND)]
