from hypothesis import given

from explorer import compare
from explorer.analysis.answer_history import answer_history, repeated_questions
from explorer.analysis.comparison import merged
from tests.builders.records import agenthood, case_of, edge_lists, open_files, record, records_of


def summary(comparison):
    return [(pair.node, pair.status, pair.origin) for pair in comparison.pairs]


def test_origins_stand_apart_from_possible_effects():
    a = case_of(record("s"), record("x"), record("y", evidence=["x"]), record("gone"))
    b = case_of(record("s"), record("new", evidence=["s"]), record("x", "b"), record("y", "b", ["x"]))
    comparison = compare(a, b)
    assert summary(comparison) == [
        ("s", "same", False),
        ("x", "changed", True),
        ("y", "changed", False),
        ("gone", "only_a", False),
        ("new", "only_b", False),
    ]
    assert comparison.first_divergence.node == "x"
    both = merged(a, b, comparison).graphs["log"]
    assert (len(both.nodes), [(e.source, e.target) for e in both.edges]) == (5, [("x", "y"), ("s", "new")])


def test_a_changed_input_is_not_an_origin():
    a, b = (case_of(record("x", answer, reads=["text"], inputs={"text": answer})) for answer in "ab")
    assert summary(compare(a, b)) == [("x", "changed", False)]


def test_single_graphs_align_whatever_their_ids_and_nodes_by_question():
    a = case_of(
        record("x", question="one", graph_id="g"), record("y", "a", ["x"], question="two", graph_id="g")
    )
    b = case_of(
        record("p", question="one", graph_id="h"), record("q", "b", ["p"], question="two", graph_id="h")
    )
    assert summary(compare(a, b)) == [("x", "same", False), ("y", "changed", True)]


def test_runs_with_fresh_ids_align_by_their_questions_and_inputs():
    a = case_of(*(record("x", graph_id=f"a{n}", inputs={"n": n}) for n in (1, 2)))
    b = case_of(*(record("x", graph_id=f"b{n}", inputs={"n": n}) for n in (3, 2)))
    assert [(p.graph, p.status) for p in compare(a, b).pairs] == [
        ("a1", "only_a"),
        ("a2", "same"),
        ("b3", "only_b"),
    ]


def test_without_values_read_an_origin_has_no_difference_in_its_ancestry():
    a, b = (
        open_files(agenthood({n: {"decision": text} for n in "xy"}, [("x", "y", "CAUSED")])) for text in "ab"
    )
    assert summary(compare(a, b)) == [("x", "changed", True), ("y", "changed", False)]


@given(edge_lists(), edge_lists())
def test_every_decision_is_in_exactly_one_pair(first, second):
    a, b = case_of(*records_of(*first)), case_of(*records_of(*second))
    pairs = compare(a, b).pairs
    assert sorted(pair.in_a.node for pair in pairs if pair.in_a) == sorted(a.graphs["log"].nodes)
    assert sorted(pair.in_b.node for pair in pairs if pair.in_b) == sorted(b.graphs["log"].nodes)
    assert compare(a, a).first_divergence is None


def test_answers_are_counted_by_period_and_the_undated_apart():
    times = {"2026-01-05": "a", "2026-01-20": "a", "2026-02-01": "b", None: "b"}
    case = case_of(
        *(record("x", answer, graph_id=str(time), timestamp=time) for time, answer in times.items())
    )
    history = answer_history(repeated_questions(case)["Question x?"], "month")
    assert {(start.month, answer): n for (start, answer), n in history.counts.items()} == {
        (1, "a"): 2,
        (2, "b"): 1,
    }
    assert history.undated == 1
