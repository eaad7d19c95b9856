import socket

import pytest

from tests.builders.records import DIAMOND, jsonl, record, snapshot, write_files
from tests.conftest import DEMOS

MONDAY, TUESDAY, REFUNDS = (
    DEMOS / "loan" / "monday.jsonl",
    DEMOS / "loan" / "tuesday.jsonl",
    DEMOS / "refunds",
)

COMMANDS = [
    (
        ["summary", REFUNDS],
        {"graphs", "nodes", "edges", "decisions", "snapshots", "formats", "warnings", "coverage"},
        "354 decisions",
    ),
    (["decisions", MONDAY], {"decisions"}, "Is the loan offered?"),
    (["explain", MONDAY, "--node", "verdict"], {"why", "where", "impact"}, "band B"),
    (["exposure", MONDAY], {"nodes"}, "exposed"),
    (
        ["replay", MONDAY, "--seed-offset", "1"],
        {"nodes", "categories", "decision_agreement", "hash_changed"},
        "seed_flip: 1",
    ),
    (["compare", MONDAY, TUESDAY], {"pairs", "first_divergence"}, "First divergence: income"),
    (
        ["state-at", REFUNDS, "--at", "2026-03-04", "--since", "2026-02-20"],
        {"at", "snapshot", "decisions", "changes"},
        "7 days earlier",
    ),
    (["search", REFUNDS, "--query", "espresso machine", "--keyword"], {"results"}, "order-1061"),
]


@pytest.mark.parametrize(("words", "keys", "shown"), COMMANDS, ids=[words[0] for words, *_ in COMMANDS])
def test_each_command_prints_a_table_or_one_json_object_and_keeps_no_state(run, home, words, keys, shown):
    plain, as_json = run(*words), run(*words, "--json")
    assert (plain.status, as_json.status) == (0, 0)
    if words[0] in ("replay", "sweep"):
        assert plain.err.endswith(" on this machine.\n")
    else:
        assert plain.err == ""
    assert shown in plain.out
    assert keys <= as_json.json.keys()
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["summary", "nowhere.jsonl"], "nowhere.jsonl: Cannot be read"),
        (["explain", REFUNDS, "--node", "refund"], "several graphs"),
        (["explain", MONDAY, "--node", "nope"], "no node 'nope'"),
        (["exposure", MONDAY, "--graph", "nope"], "no graph 'nope'"),
        (["state-at", MONDAY, "--at", "not a date"], "is not a date"),
        (["replay", MONDAY, "--provider", "x"], "NAME=module:function"),
        (["replay", MONDAY, "--provider", "x=no_such_module:f"], "PYTHONPATH"),
        (["replay", MONDAY, "--force", "income=rich"], "answer set"),
        (["search", MONDAY], "either --query"),
        (["search", MONDAY, "--query", "x", "-k", "0"], "at least 1"),
        (["serve", "nowhere.jsonl"], "Cannot be read"),
        (["sumary"], "invalid choice"),
    ],
)
def test_unusable_input_exits_2_with_one_message(run, words, said):
    result = run(*words)
    assert (result.status, result.out) == (2, "")
    assert said in result.err


def test_a_port_in_use_is_a_clear_error(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in run("--port", taken.getsockname()[1]).err


def test_checks_fail_on_drift_and_never_pass_on_nothing(run, tmp_path):
    unknown = write_files(tmp_path, {"log.jsonl": jsonl(*DIAMOND)})
    assert run("replay", MONDAY, "--check").status == 0
    assert run("replay", MONDAY, "--check", "--seed-offset", "1").status == 1
    assert run("replay", unknown, "--check").status == 2
    assert run("compare", MONDAY, MONDAY, "--check").status == 0
    assert run("compare", MONDAY, TUESDAY, "--check").status == 1


def test_a_provider_that_prints_does_not_spoil_the_json(run, tmp_path, monkeypatch):
    write_files(
        tmp_path,
        {"log.jsonl": jsonl(record("a")), "noisy.py": "print('hi')\nf = lambda *_: print('ho') or 'a'"},
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert run("replay", tmp_path / "log.jsonl", "--provider", "judge=noisy:f", "--json").json[
        "categories"
    ] == {"no_change": 1}


def test_control_characters_from_a_file_do_not_reach_the_terminal(run, tmp_path):
    result = run("decisions", write_files(tmp_path, {"log.jsonl": jsonl(record("a", "\x1b[2J"))}))
    assert "\x1b" not in result.out + result.err
    assert r"\x1b[2J" in result.out


def test_a_snapshot_is_dated_on_the_command_line(run, tmp_path):
    folder = write_files(tmp_path, {"kb.json": snapshot("x")})
    known = run(
        "state-at", folder, "--at", "2026-03-04", "--snapshot-time", "kb.json=2026-03-03", "--json"
    ).json["snapshot"]
    assert (known["taken_at"], known["nodes"], known["edges"]) == ("2026-03-03T00:00:00Z", ["x"], 0)


def test_queries_come_from_a_file(run, tmp_path):
    write_files(tmp_path, {"q.txt": "coffee maker is broken\r\n\r\npaid double\r\n".encode("utf-8-sig")})
    results = run("search", REFUNDS, "--queries", tmp_path / "q.txt", "-k", "2", "--json").json["results"]
    assert [(result["query"], len(result["hits"])) for result in results] == [
        ("coffee maker is broken", 2),
        ("paid double", 2),
    ]
