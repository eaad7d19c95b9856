import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer import explain, summarise
from explorer.errors import InputError
from explorer.formats import memory
from explorer.formats.result_cache import DiskCache
from explorer.limits import LIMITS
from explorer.records import stored_graph
from explorer.records.readers import record_index
from explorer.records.record import KEYS, REQUIRED_KEYS
from explorer.records.stored_graph import StoredGraph
from tests.builders.records import DIAMOND, case_of, hashed, json_values, jsonl, open_files, record


def kinds(case):
    return [(finding.kind, finding.subject, finding.line) for finding in case.findings]


def test_a_sound_file_has_no_warnings_and_names_its_graph_after_itself():
    summary = summarise(case := case_of(*DIAMOND))
    assert (summary.graphs, summary.nodes, summary.edges, summary.decisions) == (1, 6, 6, 6)
    assert (summary.warnings, summary.formats, list(case.graphs)) == ([], ["records"], ["log"])
    assert all(answer.available for answer in summary.coverage.values())


def test_three_keys_open_with_one_warning_and_narrow_coverage():
    files = {"log.jsonl": "".join(f'{{"node_id": "{n}", "question": "q", "decision": "d"}}\n' for n in "abc")}
    summary = summarise(case := open_files(files))
    assert [warning.message[:35] for warning in summary.warnings] == ["In 3 records, these keys are missin"]
    assert [name for name, answer in summary.coverage.items() if answer.available] == ["precedents"]
    explanation = explain(case, "b")
    assert (explanation.why, explanation.where, explanation.impact) == (None, None, None)
    with pytest.raises(InputError, match=r"log\.jsonl, line 1: .*missing"):
        open_files(files, strict=True)


def test_a_newer_version_is_refused_clearly():
    with pytest.raises(InputError, match=r"line 1: .*schema_version is 2.*Upgrade"):
        case_of(record("a", schema_version=2))


def test_unknown_keys_are_kept():
    node = case_of(record("a", ticket={"id": 7}, extra="x")).find("a")[1]
    assert node.record.extra == {"ticket": {"id": 7}, "extra": "x"}
    assert node.record.as_json()["ticket"] == {"id": 7}


def test_other_spellings_and_numeric_ids_are_read_and_said():
    rows = hashed(record(1, 5, answer_set=[5, 6]), record(2, 6, [1], answer_set=[5, 6]))
    text = "\n".join(
        json.dumps({key.title().replace("_", ""): value for key, value in row.items()}) for row in rows
    )
    case = open_files({"log.jsonl": text})
    assert explain(case, "2").why == ["1"]
    assert case.find("2")[1].choice == "6"
    assert case.problems
    assert kinds(case) == []


def test_an_unreadable_time_stays_unknown():
    case = case_of(record("a", timestamp="yesterday"))
    assert case.find("a")[1].timestamp is None
    assert "'yesterday' is not a date" in case.problems[0].message


def test_outside_evidence_is_drawn_but_is_not_part_of_why():
    case = case_of(record("a", evidence=["handbook.pdf"], reads=[]), record("b", evidence=["a"]))
    assert list(case.graphs["log"].nodes) == ["a", "b", "handbook.pdf"]
    assert explain(case, "b").why == ["a"]
    assert case.decision_count == 2


def test_a_link_types_an_edge_but_adds_nothing_to_why():
    links = [{"type": "CAUSED", "source": "a"}, {"type": "PRECEDENT_FOR", "source": "b"}]
    case = case_of(record("a"), record("b"), record("c", evidence=["a"], links=links))
    assert [(edge.source, edge.type) for edge in case.graphs["log"].edges] == [
        ("a", "CAUSED"),
        ("b", "PRECEDENT_FOR"),
    ]
    assert explain(case, "c").why == ["a"]


def test_what_looks_wrong_is_a_finding_and_the_file_still_opens():
    case = case_of(
        record("a", "z"), record("b", evidence=["c"]), record("c", evidence=["b"]), record("a", "b")
    )
    assert sorted(kinds(case)) == [("answer_outside_set", "a", 1), ("cycle", "b", 2), ("repeated_id", "a", 4)]
    assert case.find("a")[1].choice == "z"


def test_an_edited_decision_breaks_its_hash_and_those_after_it():
    text = jsonl(record("a"), record("b", "b"), record("c")).replace('"decision": "b"', '"decision": "c"')
    case = open_files({"log.jsonl": text})
    assert kinds(case) == [("state_hash_mismatch", "b", 2), ("state_hash_mismatch", "c", 3)]
    assert "2 of 3 do not recompute" in summarise(case).coverage["integrity"].reason


def test_a_failed_call_and_half_an_emoji_hash_as_written():
    rows = hashed(record("a", None, error="timeout"), record("b", "x\ud83c", answer_set=["x\ud83c"]))
    case = open_files({"log.jsonl": "\n".join(map(json.dumps, rows))})
    assert [node.choice for _, node in case.decisions()] == [None, "x\ufffd"]
    assert summarise(case).warnings == []


def test_a_record_before_its_evidence_is_moved_with_a_warning():
    a, b, c = hashed(record("a"), record("b", "b", ["a"]), record("c", "c"))
    case = case_of(b, a, c)
    assert list(case.graphs["log"].nodes) == ["a", "b", "c"]
    assert [problem.line for problem in case.problems] == [1]
    assert kinds(case) == []


def test_graphs_of_different_files_never_merge():
    one, two = jsonl(record("a", graph_id="g")), jsonl(record("a", graph_id="g"), record("a", graph_id="h"))
    assert list(open_files({"x.jsonl": one, "y.jsonl": two}).graphs) == ["x/g", "y/g", "h"]
    assert list(open_files({"m/x.jsonl": one, "n/x.jsonl": one}).graphs) == ["m/x.jsonl/g", "n/x.jsonl/g"]


@given(st.sampled_from(KEYS), json_values)
def test_any_value_in_any_key_spares_the_other_records(key, value):
    case = case_of(record("good", graph_id="kept"), record("odd") | {key: value})
    assert case.find("good", "kept")[1].choice == "a"
    assert case.decision_count == 2 or summarise(case).warnings


ODDITIES = [
    {}, {}, {}, {}, {}, {}, {"decision": "z"}, {"decision": None}, {"state_hash": "0" * 16},
    {"timestamp": "soon"},
    {"timestamp": 1772616600}, {"timestamp": "0001-01-01T00:00+09:00"}, {"provider": None}, {"question": ""},
    {"mine": {"a": 1}}, {"graphId": "h"}, {"deterministic": False}, {"evidence": ["n0", "n0", "root"]},
    {"links": [{"type": "CAUSED", "source": "n0"}]}, {"schema_version": 2}, {"basis": "simulated"},
    {"inputs": {"x": json.loads("[" * 250 + "]" * 250)}}, {"question": "\ud83c"}, {"chain": {"hash": "x"}},
]  # fmt: skip
LINES = st.tuples(
    st.sampled_from([None, "g", "h"]),
    st.integers(0, 9),
    st.lists(st.integers(0, 9), max_size=2),
    st.sampled_from(ODDITIES),
    st.sampled_from([(), (), REQUIRED_KEYS[5:]]) | st.sets(st.sampled_from(REQUIRED_KEYS), max_size=2),
)


LAYOUTS = [
    *(lambda rows, end=end: end.join(map(json.dumps, rows)) for end in ("\n", "\r\n", "\n\n", "\noops\n")),
    json.dumps,
    lambda rows: "\ufeff\n" + json.dumps(rows, indent=2).replace("\n", "\r\n"),
]


def log_of(lines, layout):
    rows = [
        record(f"n{n}", evidence=[f"n{e}" for e in causes], graph_id=g) | odd
        for g, n, causes, odd, _ in lines
    ]
    first, *rows = hashed(record("first", graph_id="sound"), *rows)
    kept = (
        {key: row[key] for key in row if key not in line[-1]} for row, line in zip(rows, lines, strict=True)
    )
    return {"log.jsonl": layout([first, *kept])}


def everything(case):
    graphs = [
        (g.id, list(g.rows()), list(g.facts({})), list(g.nodes.items()), g.edges)
        for g in case.graphs.values()
    ]
    census = replace(case.census, providers={}, bases={})
    return (
        graphs,
        census,
        set(case.census.providers),
        case.bases,
        sorted(map(repr, case.problems)),
        case.findings,
    )


@settings(max_examples=600)
@given(st.lists(LINES, max_size=8), st.sampled_from(LAYOUTS))
def test_the_fast_pass_changes_nothing_but_the_time(lines, layout):
    fast = open_files(files := log_of(lines, layout))
    with mock.patch.object(record_index, "_Pass", side_effect=record_index.NoRowsError):
        assert everything(fast) == everything(open_files(files))
    # Half an emoji is not strictly JSON, and an array that holds it is scanned as a whole.
    assert isinstance(fast.graphs["sound"], StoredGraph) or "\\ud83c" in files["log.jsonl"]


@given(st.lists(LINES, max_size=8), st.sampled_from(LAYOUTS))
def test_an_index_from_the_disk_changes_nothing_but_the_time(lines, layout):
    files = log_of(lines, layout)
    with (
        TemporaryDirectory() as folder,
        mock.patch.object(memory, "LIMITS", replace(LIMITS, disk_cache_from_bytes=0)),
    ):
        first = open_files(files, memory=memory.Memory(kept := DiskCache(Path(folder, "kept"))))
        assert everything(open_files(files, memory=memory.Memory(kept))) == everything(first)


def test_records_with_only_the_essential_keys_stay_in_their_bytes():
    rows = [{"node_id": f"n{n}", "question": "Pay?", "decision": "yes"} for n in range(3)]
    case = open_files({"log.json": rows})
    assert isinstance(case.graphs["log"], StoredGraph)
    assert case.problems[0].message.startswith("In 3 records, these keys are missing: kind, answer_set")


def test_graphs_that_were_put_away_are_built_again(monkeypatch):
    monkeypatch.setattr(stored_graph, "LIMITS", replace(stored_graph.LIMITS, nodes_built=12))
    case = case_of(*(row | {"graph_id": str(n)} for n in range(600) for row in DIAMOND))
    assert [explain(case, "verdict", graph).why for graph in (*case.graphs, "0")] == [
        ["intake", "risk", "cover"]
    ] * 601
    assert sum(graph._built() is not None for graph in case.graphs.values()) == 2
    assert case.find("reply", "599")[1].line == 3600
