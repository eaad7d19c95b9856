import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import changes_between, explain, load, search_precedents, state_at, summarise
from explorer.times import parse_time
from tests.builders.records import edge_lists, json_values, open_files, snapshot

MARCH_2 = 1772409600.5


def decision(node_id, **more):
    properties = {"scenario": f"Case {node_id}", "content": "", "outcome": "approved", "reasoning": "It fits"}
    return {"id": node_id, "type": "decision", "properties": properties | {"timestamp": MARCH_2} | more}


def entity(name, **more):
    return {"id": name, "type": "entity", "properties": {"name": name} | more}


def saved(nodes, edges=()):
    """As `save_to_file` writes it, from (source, target, type) edges that may have more keys."""
    listed = [{"source_id": a, "target_id": b, "type": kind} | dict(*more) for a, b, kind, *more in edges]
    return {"graph_id": "g", "nodes": nodes, "edges": listed, "links": []}


def as_dict(nodes, edges=()):
    return {
        "nodes": [node | {"content": node["properties"].get("content")} for node in nodes],
        "edges": [{"source": a, "target": b, "type": kind, "metadata": {}} for a, b, kind in edges],
        "statistics": {},
    }


def opened(graph):
    return open_files({"g.json": graph})


@pytest.mark.parametrize("shape", [saved, as_dict])
def test_both_shapes_and_both_kinds_of_decision(shape):
    added = {"content": "Review it", "outcome": "upheld", "timestamp": "2026-03-03T09:30:00", "type": "note"}
    nodes = [
        decision("a", decision_maker="credit", category="loan", confidence=0.5),
        {"id": "b", "type": "Decision", "properties": added},
        entity("花屋"),
    ]
    case = opened(shape(nodes, [("a", "b", "leads_to"), ("a", "花屋", "involves")]))
    assert (case.formats, summarise(case).warnings) == (["semantica"], [])
    assert [(n.question, n.choice, n.agent, n.timestamp) for _, n in case.decisions()] == [
        ("Case a", "approved", "credit", parse_time("2026-03-02T00:00:00.5Z")),
        ("Review it", "upheld", None, parse_time("2026-03-03T09:30Z")),
    ]
    found = explain(case, "a")
    assert (found.why, found.where, found.impact) == ([], None, ["b"])
    assert [hit.id for hit in search_precedents(case, "花屋", keyword=True)] == ["a"]


@given(edge_lists())
def test_causes_come_farthest_first_and_effects_nearest_first(drawn):
    size, pairs = drawn
    case = opened(
        saved([decision(str(n)) for n in range(size)], [(str(a), str(b), "CAUSED") for a, b in pairs])
    )
    plain = nx.DiGraph((str(a), str(b)) for a, b in pairs)
    for node in plain:
        found = explain(case, node)
        for listed, graph, farthest_first in (
            (found.why, plain.reverse(), True),
            (found.impact, plain, False),
        ):
            distance = nx.single_source_shortest_path_length(graph, node)
            assert sorted(listed) == sorted(distance.keys() - {node})
            assert listed == sorted(listed, key=distance.get, reverse=farthest_first)
    assert bool(case.findings) != nx.is_directed_acyclic_graph(plain)


def test_validity_windows_rewind_and_no_decision_exists_before_its_time():
    nodes = [
        decision("a", valid_until="2026-04-01T00:00:00"),
        decision("b"),
        entity("shop", valid_from="2026-05-01"),
    ]
    case = opened(
        saved(nodes, [("a", "b", "CAUSED", {"valid_until": "2026-04-01"}), ("b", "shop", "involves")])
    )

    def at(day):
        state = state_at(case, day)
        return [d.validity for d in state.decisions], [edge.target for edge in state.edges]

    assert at("2026-03-01") == ([], [])
    assert at("2026-04-01") == (["in_force", None], ["b"])
    assert at("2026-05-01") == (["expired", None], ["shop"])
    assert ("removed", "a → b") in [
        (c.change, c.id) for c in changes_between(case, "2026-04-01", "2026-05-01")
    ]


def test_what_is_wrong_is_listed_by_line_and_the_rest_opens():
    nodes = [decision("a", timestamp="last week"), decision("a"), {"type": "decision"}]
    case = opened(saved(nodes, [("gone", "a", "CAUSED"), (None, "a", "CAUSED")]) | {"links": [{}]})
    assert [(w.kind, w.line) for w in summarise(case).warnings] == [
        *(("problem", line) for line in (1, 4, 26, 36)),
        ("repeated_id", 15),
    ]
    assert case.find("a")[1].timestamp is None
    assert case.find("gone")[1].outside


def test_a_decision_under_another_type_is_pointed_out():
    case = opened(
        saved([decision("a") | {"type": "Decision "}, decision("b", confidence=1) | {"type": "decisions"}])
    )
    assert (case.decision_count, ["'b' looks like" in problem.message for problem in case.problems]) == (
        1,
        [True],
    )


def test_other_graphs_are_not_claimed():
    run = {
        "id": "r",
        "nodes": [{"id": "n", "type": "decision", "name": "route", "metadata": {}}],
        "edges": [],
    }
    files = {
        "run.json": run,
        "2026-03-01.json": snapshot("rule", graph_id="g"),
        "g.json": saved([decision("a")]),
    }
    assert [file.format == "semantica" for file in open_files(files).files] == [False, False, True]


@given(st.data())
def test_any_value_in_any_key_opens(data):
    graph = saved(
        [decision("a"), decision("b", valid_from=None), entity("e")],
        [("a", "b", "CAUSED"), ("b", "e", "involves")],
    )
    part = data.draw(st.sampled_from([*graph["nodes"][1:], graph["nodes"][1]["properties"], *graph["edges"]]))
    part[data.draw(st.sampled_from(sorted(part)))] = data.draw(json_values)
    case = opened(graph)
    assert explain(case, "a").why == []
    assert state_at(case, "2027-01-01").decisions


def test_the_sample_has_six_decisions_and_their_chains(corpus):
    case = load(corpus / "semantica" / "context-graph.json", strict=True)
    assert (case.decision_count, summarise(case).warnings) == (6, [])
    why = {
        node.choice: [case.find(i)[1].choice for i in explain(case, node.id).why]
        for _, node in case.decisions()
    }
    assert why["medium_risk"] == ["proceed"]
    assert why["approved"] == ["proceed", "medium_risk", "approved"]
    assert why["upheld"] == ["approved", "proceed", "approved", "medium_risk", "6.4 percent"]
