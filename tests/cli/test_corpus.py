"""Other people's files, against answers that were worked out independently."""

import json

import pytest

from explorer import analyze_decision_impact, load, search_precedents, trace_decision_chain

ALL = {name: name for name in ("rule", "judge", "fixed", "coin")}


@pytest.fixture
def records(corpus, monkeypatch):
    monkeypatch.syspath_prepend(corpus / "records")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return corpus / "records"


@pytest.fixture
def claims(records):
    return json.loads((records / "expected.json").read_text())["claims.jsonl"]


def providers(bound):
    return [
        word for name, function in bound.items() for word in ("--provider", f"{name}=providers:{function}")
    ]


def like(rows, expected):
    return [{key: row[key] for key in expected[0]} for row in rows]


def test_explain(run, records, claims):
    for node, expected in claims["explain"].items():
        got = run("explain", records / "claims.jsonl", "--node", node, "--graph", "claim-00", "--json").json
        assert {"why": got["why"], "where": got["where"], "impact_set": sorted(got["impact"])} == expected


@pytest.mark.parametrize(
    ("name", "offset", "bound"),
    [
        ("seed_offset_0", 0, ALL),
        ("seed_offset_1", 1, ALL),
        ("seed_offset_1_without_rule", 1, {"judge": "judge", "fixed": "fixed"}),
        ("seed_offset_0_judge_swapped_for_coin", 0, ALL | {"judge": "coin"}),
    ],
)
def test_replay(run, records, claims, name, offset, bound):
    got = run("replay", records / "claims.jsonl", "--seed-offset", offset, *providers(bound), "--json").json
    assert like(got["nodes"], claims[name]) == claims[name]


def test_force(run, records, claims):
    got = run(
        "replay",
        records / "claims.jsonl",
        "--graph",
        "claim-00",
        "--force",
        "intake=billing",
        *providers(ALL),
        "--json",
    )
    assert like(got.json["nodes"], claims["force"]["nodes"]) == claims["force"]["nodes"]


def test_sweep(run, records, claims):
    words = ("--graph", "claim-00", "--seeds", 50, "--outcome", "verdict", *providers(ALL), "--json")
    got = run("sweep", records / "claims.jsonl", *words).json
    assert like(got["nodes"], claims["sweep"]["nodes"]) == claims["sweep"]["nodes"]
    assert got["provider_calls"] <= 1400 / 3


def test_seeds_alone_make_no_real_shift(run, records):
    shifts = run("shifts", records / "triage-a.jsonl", records / "triage-b.jsonl", "--json").json["shifts"]
    assert [shift["real"] for shift in shifts] == [False] * 5


def test_study(run, records):
    got = run("replay", records / "study.jsonl", "--seed-offset", 1, *providers(ALL), "--json").json
    assert (
        got["categories"]
        == json.loads((records / "expected.json").read_text())["study.jsonl"]["seed_offset_1_categories"]
    )
    assert (got["decision_agreement"], got["hash_changed"]) == (0.668, 0.712)


def test_two_recordings_of_a_real_model(run, records):
    a, b = records / "triage-a.jsonl", records / "triage-b.jsonl"
    pairs = run("compare", a, b, "--json").json["pairs"]
    assert (sum(p["status"] == "changed" for p in pairs), sum(p["origin"] for p in pairs)) == (19, 15)
    assert run("summary", a, "--strict", "--json").json["warnings"] == []
    assert len(run("state-at", a, "--at", "2026-03-02T09:02:00Z", "--json").json["decisions"]) == 3
    exposures = run("exposure", a, "--graph", "ticket-00", "--json").json["nodes"]
    assert [node["exposure"] for node in exposures] == ["source"] * 3 + ["exposed"] * 2


def test_agenthood(run, corpus):
    folder = corpus / "agenthood" / "society"
    case, expected = load(folder), json.loads((folder.parent / "expected.json").read_text())["society"]
    assert case.decision_count == expected["decisionCount"]
    for walk, name in (
        (trace_decision_chain, "traceDecisionChain"),
        (analyze_decision_impact, "analyzeDecisionImpact"),
    ):
        assert {node: walk(case, node) for node in expected[name]} == expected[name]
    assert run("state-at", folder, "--at", "not a date").status == 2
    for date, known in expected["stateAt"].items():
        if date != "not a date":
            got = run("state-at", folder, "--at", date, "--json").json["snapshot"]
            assert (got and (got["file"], got["nodes"], got["edges"])) == (
                known and (known["file"], known["nodeIds"], known["edgeCount"])
            )
    for query, hits in expected["keywordSearch"].items():
        got = search_precedents(case, query, 100, keyword=True)
        assert [(hit.id, hit.score) for hit in got] == [
            (hit["id"], pytest.approx(hit["score"])) for hit in hits
        ]
