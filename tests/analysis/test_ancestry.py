import itertools
import json

import networkx as nx
import pytest
from hypothesis import given

from explorer import explain
from explorer.analysis.layout import NODE_HEIGHT, NODE_WIDTH, layered
from explorer.errors import ArgumentError
from explorer.model import causes_first
from tests.builders.records import (
    DIAMOND,
    case_of,
    edge_lists,
    jsonl,
    open_files,
    record,
    records_of,
    write_files,
)


def test_in_a_diamond_why_has_both_branches_and_where_only_what_was_read():
    explanation = explain(case_of(*DIAMOND), "verdict")
    assert (explanation.why, explanation.where, explanation.impact) == (
        ["intake", "risk", "cover"],
        ["risk"],
        ["reply"],
    )


def test_values_come_from_earlier_decisions_before_inputs():
    case = case_of(
        record("a", "c"), record("b", reads=["a", "z", "gone"], inputs={"a": 1, "z": 2}), record("z")
    )
    assert [(v.value, v.source) for v in explain(case, "b").values] == [
        ("c", "decision"),
        (2, "input"),
        (None, "missing"),
    ]


def test_an_ambiguous_node_needs_its_graph():
    case = case_of(record("a", graph_id="g"), record("a", graph_id="h"))
    assert explain(case, "a", "h").graph == "h"
    with pytest.raises(ArgumentError, match=r"several graphs.*g, h"):
        explain(case, "a")


def test_a_deep_chain_needs_no_recursion():
    case = case_of(*(record(f"n{i}", evidence=[f"n{i - 1}"] if i else []) for i in range(5000)))
    assert len(explain(case, "n4999").why) == len(explain(case, "n0").impact) == 4999


@given(edge_lists())
def test_walks_agree_with_networkx(shape):
    size, edges = shape
    case = case_of(*records_of(size, edges))
    graph = nx.DiGraph([(f"n{a}", f"n{b}") for a, b in edges])
    graph.add_nodes_from(order := list(case.graphs["log"].nodes))
    for node in order:
        explanation = explain(case, node)
        assert explanation.why == [n for n in order if n in nx.ancestors(graph, node)]
        assert explanation.impact == [n for n in order if n in nx.descendants(graph, node)]


@given(edge_lists())
def test_causes_come_first_except_within_a_cycle(shape):
    size, edges = shape
    order, cycles = causes_first(range(size), edges)
    assert sorted(order) == list(range(size))
    for a, b in edges:
        assert order.index(a) < order.index(b) or any(a in cycle and b in cycle for cycle in cycles)


@given(edge_lists())
def test_laid_out_nodes_never_overlap(shape):
    for (x1, y1), (x2, y2) in itertools.combinations(layered(*shape), 2):
        assert abs(x1 - x2) > NODE_WIDTH or abs(y1 - y2) > NODE_HEIGHT


@given(edge_lists(cycles=False))
def test_causes_are_laid_out_above_their_effects(shape):
    points = layered(*shape)
    assert all(points[a][1] < points[b][1] for a, b in shape[1])


def without_evidence(row):
    return {key: value for key, value in row.items() if key != "evidence"}


def test_an_empty_impact_needs_every_later_decision_to_record_its_causes(run, tmp_path):
    rows = [record("a"), record("b", evidence=["a"]), without_evidence(record("c")), record("d")]
    case = case_of(*rows)
    assert [explain(case, node).impact for node in "abcd"] == [["b"], None, [], []]
    log = write_files(tmp_path, {"log.jsonl": jsonl(*rows)}) / "log.jsonl"
    assert "the causes of 1 later decision are not recorded" in run("explain", log, "--node", "a").out
    assert "Impact: not recorded" in run("explain", log, "--node", "b").out


def test_a_decision_that_reads_or_links_another_without_naming_it_as_evidence_is_listed():
    rows = [record("a"), record("b", reads=["a"]), record("c", evidence=["a"]), record("d")]
    link = {"amendment": "link", "source": "a", "target": "d", "type": "CAUSED", "timestamp": "2026-03-02"}
    explanation = explain(open_files({"log.jsonl": jsonl(*rows) + json.dumps(link)}), "a")
    assert (explanation.impact, explanation.relied_on_by) == (["c"], ["b", "d"])
