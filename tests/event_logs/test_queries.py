import json

import msgspec
import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import find_precedents, get_context_subgraph, list_node_edges
from explorer.errors import ArgumentError
from explorer.event_logs.graph import logs_in
from explorer.event_logs.projection import project
from tests.builders.events import desk, evaluated, finished, lines, log_case, logs, requested, started, traces
from tests.builders.records import DIAMOND, case_of, jsonl, open_files, write_files


def context(case):
    return project(logs_in(case)[0]).graph


@given(logs(), st.integers(1, 12), st.sampled_from(["both", "incoming", "outgoing"]))
def test_paging_returns_each_edge_once_and_in_order(events, size, direction):
    case = log_case(events)
    for node in context(case).nodes:
        expected = sorted(
            (edge.log_seq, edge.edge_id)
            for edge in context(case).edges
            if (edge.from_node_id == node and direction != "incoming")
            or (edge.to_node_id == node and direction != "outgoing")
        )
        pages = [list_node_edges(case, *node.split(":", 1), direction, size)]
        while cursor := pages[-1].next_cursor:
            pages.append(list_node_edges(case, *node.split(":", 1), direction, size, cursor))
        assert [(edge.log_seq, edge.edge_id) for page in pages for edge in page.edges] == expected
        assert len(pages) == max(1, -(-len(expected) // size))


@given(logs(), st.integers(0, 4), st.integers(1, 12), st.integers(1, 12), st.data())
def test_a_subgraph_is_the_ball_around_its_centre_unless_it_says_truncated(events, depth, nodes, edges, data):
    case = log_case(events)
    centre = data.draw(st.sampled_from(sorted(context(case).nodes)))
    plain = nx.Graph((edge.from_node_id, edge.to_node_id) for edge in context(case).edges)
    plain.add_node(centre)
    distance = nx.single_source_shortest_path_length(plain, centre, depth)
    inner = {node for node in distance if distance[node] < depth}
    ball = sorted(e.edge_id for e in context(case).edges if {e.from_node_id, e.to_node_id} & inner)

    found = get_context_subgraph(case, *centre.split(":", 1), depth, nodes, edges)
    assert found.truncated == (len(distance) > nodes or len(ball) > edges)
    assert len(found.nodes) <= nodes and len(found.edges) <= edges
    if not found.truncated:
        assert [node.node_id for node in found.nodes] == sorted(distance)
        assert [edge.edge_id for edge in found.edges] == ball


def test_filters_stop_the_walk_and_a_kept_out_node_keeps_its_edge():
    case = log_case(desk())
    found = get_context_subgraph(case, "trace", "new", 2, node_types=["exception", "actor"])
    assert [node.node_id for node in found.nodes] == ["actor:person:maria", "exception:e2", "trace:new"]
    assert "trace:old" in [edge.to_node_id for edge in found.edges]
    assert found.not_approvals == {"exception_approved_by:exception:e2:actor:person:maria:new.5": "rejected"}
    found = get_context_subgraph(case, "trace", "old", 5, edge_types=["trace_cited_precedent"])
    assert [node.node_id for node in found.nodes] == ["trace:new", "trace:old"]


def test_the_queries_answer_for_other_formats_too():
    case = case_of(*DIAMOND)
    found = get_context_subgraph(case, "decision", "verdict")
    assert [node.node_id for node in found.nodes] == ["cover", "reply", "risk", "verdict"]
    assert [e.from_node_id for e in list_node_edges(case, "decision", "verdict", "incoming").edges] == [
        "risk",
        "cover",
    ]
    with pytest.raises(ArgumentError, match="Use search"):
        find_precedents(case)


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({}, ["new", "old"]),
        ({"policy_id": "cap", "policy_version": "1"}, ["old"]),
        ({"policy_id": "CAP"}, []),
        ({"policy_id": "", "policy_version": "1", "outcome": ""}, ["new", "old"]),
        ({"entity_type": "account", "entity_id": "zürich"}, ["new"]),
        ({"entity_type": "order"}, []),
        ({"outcome": "success"}, ["old"]),
        ({"limit": 1}, ["new"]),
    ],
)
def test_precedents_are_finished_traces_that_match_exactly(asked, expected):
    assert [hit.trace_id for hit in find_precedents(log_case(desk()), **asked)] == expected


def test_an_exception_and_then_the_latest_evaluation_supplies_the_version():
    first, last = evaluated(version="1"), evaluated(version="3")
    case = log_case(
        traces(
            a=[started(), first, requested(version="2"), last, finished()],
            b=[started(), first, last, finished()],
        )
    )
    assert [(hit.trace_id, hit.policy_version) for hit in find_precedents(case, "cap")] == [
        ("b", "3"),
        ("a", "2"),
    ]


def test_several_logs_are_never_merged():
    case = open_files({"a.jsonl": lines(desk()), "b.jsonl": lines(desk())})
    assert [hit.graph for hit in find_precedents(case)] == ["a", "a", "b", "b"]
    assert get_context_subgraph(case, "trace", "old", graph="b").nodes
    with pytest.raises(ArgumentError, match="several graphs"):
        get_context_subgraph(case, "trace", "old")


class TestCommands:
    @pytest.fixture
    def log(self, tmp_path):
        return write_files(tmp_path, {"log.jsonl": lines(desk())}) / "log.jsonl"

    def test_a_cursor_goes_from_one_command_to_the_next(self, run, log):
        asked = "edges", log, "--node", "trace:old", "--json"
        first = run(*asked, "--limit", 4).json
        rest = run(*asked, "--cursor", json.dumps(first["next_cursor"])).json
        assert (first["edges"] + rest["edges"], rest["next_cursor"]) == (run(*asked).json["edges"], None)

    @pytest.mark.parametrize("name", ["subgraph", "edges", "explain"])
    def test_a_rejection_is_never_printed_as_an_approval(self, run, log, name):
        out = run(name, log, "--node", "e2").out.lower()
        assert "rejected" in out and "approved" not in out

    def test_what_a_limit_leaves_out_is_said(self, run, log):
        assert "Truncated" in run("subgraph", log, "--node", "trace:old", "--max-nodes", 2).out
        assert "2 decisions match" in run("precedents", log, "--limit", 1).err

    def test_an_unknown_node_of_a_log_gives_nothing_and_a_warning(self, run, log):
        result = run("subgraph", log, "--node", "trace:nope", "--json")
        assert (result.status, result.json["nodes"], "no node" in result.err) == (0, [], True)

    def test_a_record_is_named_with_or_without_its_type(self, run, tmp_path):
        write_files(tmp_path, {"log.jsonl": jsonl(*DIAMOND)})
        for name in ("tone", "decision:tone"):
            assert len(run("subgraph", tmp_path, "--node", name, "--json").json["nodes"]) == 2
        assert run("subgraph", tmp_path, "--node", "decision:nope").status == 2

    @pytest.mark.parametrize(
        "words",
        [
            ["subgraph", "--max-depth", "11"],
            ["subgraph", "--max-edges", "0"],
            ["edges", "--limit", "0"],
            ["edges", "--direction", "up"],
            ["edges", "--cursor", "{"],
            ["edges", "--cursor", "[]"],
            ["edges", "--cursor", '{"edge_key": "", "direction": "both", "log_seq": 1}'],
            ["edges", "--cursor", '{"edge_key": "x", "direction": "both", "log_seq": 0}'],
            ["edges", "--cursor", '{"edge_key": "x", "direction": "incoming", "log_seq": 1}'],
            ["edges", "--cursor", '{"edge_key": "x", "direction": "both"}'],
            ["precedents", "--policy-version", ""],
            ["precedents", "--entity-id", "acme"],
            ["precedents", "--limit", "10001"],
        ],
    )
    def test_an_invalid_argument_exits_2(self, run, log, words):
        result = run(*words, log, *(() if words[0] == "precedents" else ("--node", "trace:old")))
        assert (result.status, result.out, "INVALID_ARGUMENT" in result.err) == (2, "", True)


class TestSamples:
    @pytest.mark.parametrize("name", ["dealdesk", "renewal", "support"])
    def test_a_golden_gives_its_digests(self, run, corpus, name):
        folder = corpus / "event-log" / name
        expected = dict(line.split(":", 1) for line in (folder / "expected_digest.txt").read_text().split())
        summary = run("summary", folder / "events.json", "--json").json
        assert (summary["digests"], summary["warnings"]) == (expected, [])

    @pytest.fixture
    def mixed(self, corpus):
        folder = corpus / "event-log" / "mixed"
        case = open_files({"events.jsonl": (folder / "events.jsonl").read_bytes()})
        return case, json.loads((folder / "expected.json").read_text(encoding="utf-8"))

    def test_the_mixed_log_gives_its_digests_and_hashes(self, mixed):
        case, expected = mixed
        assert msgspec.to_builtins(project(logs_in(case)[0]).digests) == expected["digests"]
        assert [(e.log_seq, e.id, e.payload_hash) for e in logs_in(case)[0].by_id.values()] == [
            (e["log_seq"], e["event_id"], e["payload_hash"]) for e in expected["stored_events"]
        ]

    @pytest.mark.parametrize(
        ("kind", "query"),
        [
            ("subgraphs", get_context_subgraph),
            ("edge_pages", list_node_edges),
            ("precedents", find_precedents),
        ],
    )
    def test_the_mixed_log_answers_every_query_as_the_reference_does(self, mixed, kind, query):
        case, expected = mixed
        assert expected[kind]
        for each in expected[kind]:
            if "error" in each:
                with pytest.raises(ArgumentError, match=each["error"]):
                    query(case, **each["query"])
                continue
            found = msgspec.to_builtins(query(case, **each["query"]))
            if isinstance(found, dict):
                for name in found.keys() & {"nodes", "edges"}:
                    assert all(record in expected[name] for record in found[name])
                    found[f"{name[:-1]}_ids"] = [record[f"{name[:-1]}_id"] for record in found[name]]
                found = {key: found[key] for key in each["result"]}
            assert found == each["result"], each["name"]
