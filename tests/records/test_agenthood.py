import json

from hypothesis import given
from hypothesis import strategies as st

from explorer import analyze_decision_impact, explain, summarise, trace_decision_chain
from tests.builders.records import agenthood, json_values, open_files, snapshot

FOLDER = agenthood({"a": {}, "b": {}, "c": {}}, [("b", "c", "CAUSED"), ("a", "c", "INFLUENCED")])


def test_a_folder_is_one_graph_with_typed_edges():
    extras = {
        ".agenthood/society-graph.json": snapshot("x"),
        ".agenthood/snapshots/society-graph-5.json": snapshot("x"),
    }
    case = open_files(FOLDER | extras)
    summary = summarise(case)
    assert (summary.decisions, summary.snapshots, summary.warnings) == (3, 1, [])
    assert [edge.type for edge in case.graphs["agenthood"].edges] == ["CAUSED", "INFLUENCED"]
    assert (explain(case, "c").why, explain(case, "c").where) == (["b", "a"], None)
    assert [name for name, answer in summary.coverage.items() if answer.available] == [
        "why",
        "time_travel",
        "precedents",
    ]


def test_files_picked_without_their_folder_are_recognised_by_content():
    case = open_files({f"{number}.txt": content for number, content in enumerate(FOLDER.values())})
    assert trace_decision_chain(case, "c") == ["b", "a", "c"]


def test_walks_survive_cycles_and_pass_through_missing_decisions():
    edges = [("a", "b", "CAUSED"), ("b", "a", "CAUSED"), ("b", "gone", "CAUSED"), ("gone", "c", "CAUSED")]
    case = open_files(agenthood({"a": {}, "b": {}, "c": {}}, edges))
    assert trace_decision_chain(case, "a") == ["b", "a"]
    assert analyze_decision_impact(case, "a") == ["b", "c"]
    assert trace_decision_chain(case, "gone") == trace_decision_chain(case, "unknown") == []


def test_an_unreadable_decision_is_a_problem_and_the_rest_opens():
    case = open_files(FOLDER | {".agenthood/decisions/a.json": '{\n  "id": "a",\n  "task": oops\n}'})
    assert case.decision_count == 2
    assert [(problem.file, problem.line) for problem in case.problems] == [(".agenthood/decisions/a.json", 3)]


def test_an_archive_is_a_graph_of_its_own_and_other_folders_are_not_decisions():
    archived = agenthood({"old": {}}, root=".agenthood/archive/2026-07-01")
    case = open_files(FOLDER | archived | {".agenthood/routing/r.json": {"task": "t", "decision": "d"}})
    assert {name: len(graph.nodes) for name, graph in case.graphs.items()} == {
        "agenthood": 3,
        "archive/2026-07-01": 1,
    }
    assert [problem.file for problem in case.problems] == [".agenthood/routing/r.json"]


def test_half_an_emoji_is_replaced_for_display_and_kept_in_the_raw_record():
    node = open_files(agenthood({"a": {"decision": "done \ud83c"}})).find("a")[1]
    assert node.choice == "done \ufffd"
    assert json.loads(node.raw)["decision"] == "done \ud83c"


def test_without_edges_the_coverage_statement_does_not_promise_why():
    assert not summarise(open_files(agenthood({"a": {}, "b": {}}))).coverage["why"].available


@given(
    st.sampled_from(
        ["id", "timestamp", "member", "task", "alternatives", "tags", "confidence", "validUntil"]
    ),
    json_values,
)
def test_any_value_in_any_key_opens(key, value):
    assert open_files(agenthood({"a": {key: value}, "b": {}})).decision_count == 2
