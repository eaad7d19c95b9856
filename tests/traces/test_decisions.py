import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import explain, extract_decisions, search_precedents, state_at, summarise
from explorer.errors import ArgumentError
from explorer.traces.graph import ROOT
from explorer.traces.messages import error_in
from tests.builders import traces as build
from tests.builders.traces import Span, calling, failing_run, found, opened

CLERK = Span(1, "agent", "clerk", None)


def of_type(spans, kind, writer=build.otlp):
    return [decision for decision in extract_decisions(opened(writer(spans))) if decision.type == kind]


def test_one_step_gives_several_decisions_with_what_each_captures():
    decisions = {d.id.removeprefix("invoice:"): d for d in extract_decisions(opened(build.invoice()))}
    assert list(decisions) == [
        "n0:tool_choice",
        "n1:tool_choice",
        "n2:branch",
        "n2:delegation",
        "n3:retry",
        "n3:tool_choice",
        "n3:failure",
    ]
    assert decisions["n2:branch"].alternatives == ["inline", "skip"]
    assert (decisions["n2:delegation"].choice, decisions["n2:delegation"].agent) == ("validator", "clerk")
    assert (decisions["n3:retry"].retry_count, decisions["n3:retry"].outcome) == (2, "failed")
    assert decisions["n3:tool_choice"].duration_ms == 12
    assert (decisions["n3:failure"].error, decisions["n3:failure"].path) == (
        "Disk full",
        ["n0", "n1", "n2", "n3"],
    )
    for d in decisions.values():
        assert (d.origin, d.confidence, d.tags) == ("inferred", "medium", ("graph-inferred", d.type))


def test_stated_decisions_are_added_and_replace_none():
    events = [
        {"type": "decision", "data": {"choice": "write", "rationale": "It is due", "confidence": 0}},
        {"type": "decision", "data": {"choice": "write"}},
        {"type": "decision", "timestamp": "2026-03-02T09:00:00Z", "data": {"choice": "wait"}},
    ]
    decisions = extract_decisions(opened(build.execution_graph("fetch", "write", events=events)))
    stated = [(d.step, d.origin, d.confidence, d.rationale) for d in decisions if d.type == "explicit"]
    assert stated == [
        ("n1", "recorded", 0, "It is due"),
        ("n1", "recorded", "high", None),
        (None, "recorded", "high", None),
    ]
    assert len({d.id for d in decisions}) == 5


def test_retries_may_follow_other_calls_and_report_the_last_try():
    retries = of_type(calling("write!", "think", "write!", "write", "write"), "retry")
    assert [(retry.retry_count, retry.outcome) for retry in retries] == [(2, "completed"), (3, "completed")]


def test_calls_of_one_turn_are_parallel_and_not_retries():
    spans = [
        CLERK,
        Span(2, "model", "m", calls=["write"] * 3),
        Span(3, "tool", "write", error="Disk full"),
        Span(4, "tool", "write"),
        Span(5, "tool", "write"),
    ]
    assert of_type(spans, "retry") == []
    assert [len(choice.path) for choice in of_type(spans, "tool_choice")] == [1, 1, 1]


def test_without_model_turns_only_a_call_after_the_failure_ended_is_a_retry():
    failed = Span(2, "tool", "write", error="Disk full", times=(2, 5))
    assert of_type([CLERK, failed, Span(3, "tool", "write", times=(4, 6))], "retry") == []
    assert len(of_type([CLERK, failed, Span(3, "tool", "write", times=(5, 6))], "retry")) == 1


def test_another_agent_calling_the_tool_is_a_delegation_and_no_retry():
    spans = [*calling("write!"), Span(4, "agent", "helper"), Span(5, "tool", "write", 4)]
    assert of_type(spans, "retry") == []
    assert [(d.agent, d.choice) for d in of_type(spans, "delegation")] == [("clerk", "helper")]


def test_a_proxy_and_a_workflow_wrapper_are_not_delegations():
    assert of_type([Span(1, "agent", "helm-agent", None), Span(2, "agent", "helm_agent")], "delegation") == []
    named = Span(2, "agent", "x", keys={"agent.name": "clerk"})
    case = opened(
        build.otlp([Span(1, "agent", "My flow", None), named, Span(3, "tool", "a", 2)], build.openinference)
    )
    assert [(d.type, d.agent) for d in extract_decisions(case)] == [("tool_choice", "clerk")]


def test_a_hand_off_is_one_delegation_with_or_without_its_span():
    before = [CLERK, Span(2, "model", "m", calls=["transfer_to_writer"])]
    after = [Span(4, "agent", "writer", None)]
    for spans in ([*before, Span(3, "handoff", "writer"), *after], [*before, *after]):
        decisions = extract_decisions(opened(build.openai_agents(spans)))
        assert [(d.type, d.agent, d.choice) for d in decisions] == [("delegation", "clerk", "writer")]


def test_transport_errors_and_hand_off_exceptions_are_not_failures():
    spans = [
        Span(1, "agent", "clerk", None, error="ParentCommand: Command(goto='writer')"),
        Span(2, "other", "GET", error="404", keys={"http.method": "GET"}),
    ]
    assert found(opened(build.otlp(spans))) == []


def test_an_error_that_passes_through_wrappers_is_one_failure():
    spans = [Span(n, "chain", f"c{n}", n - 1 or None, error="Rate limit") for n in (1, 2)]
    spans.append(Span(3, "model", "gpt", 2, error="Rate limit"))
    assert found(opened(build.langsmith(spans))) == [("failure", "gpt")]


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ("Error: no seats", True),
        ("SQL Error: no such table", True),
        ("requests.ConnectionError: refused", True),
        ('{"error": {"message": "denied"}}', True),
        ('{"content": [{"type": "text", "text": "x"}], "isError": true}', True),
        ('{"error": null, "rows": 3}', False),
        ("Errors found: 0", False),
        ("Error rate: 2%", False),
        ("Standard Error: 0.31", False),
        ("The log says Error: none", False),
    ],
)
def test_which_results_read_as_errors(result, failed):
    assert (error_in(result) is not None) == failed


def test_a_call_counts_once_however_often_it_was_recorded():
    nested = [CLERK, Span(2, "model", "m", calls=["fetch"]), Span(3, "model", "m", 2, calls=["fetch"])]
    for more in (
        [],
        [Span(4, "other", "running tool: fetch")],
        [Span(4, "tool", "fetch"), Span(5, "tool", "fetch", 4)],
    ):
        case = opened(build.otlp(nested + more))
        assert (found(case), case.problems) == ([("tool_choice", "fetch")], ())


def test_a_requested_call_that_never_ran_is_reported():
    case = opened(build.otlp([*calling("fetch"), Span(4, "model", "m", calls=["write"])]))
    assert found(case) == [("tool_choice", "fetch")]
    assert "1 tool call: asked for by a model" in case.problems[0].message


def test_a_langgraph_router_is_a_branch_without_alternatives():
    node = {"langgraph_node": "agent"}
    spans = [Span(1, "chain", "agent", None, keys=node), Span(2, "chain", "route", result="tools", keys=node)]
    assert [(d.choice, d.alternatives) for d in of_type(spans, "branch", build.langsmith)] == [
        ("tools", None)
    ]
    spans[1].name = "StrOutputParser"
    assert of_type(spans, "branch", build.langsmith) == []


def test_explain_takes_a_decision_or_a_step_and_order_is_never_called_cause():
    case = opened(build.invoice())
    ids = [node.id for _, node in case.decisions()]
    assert explain(case, "n3") == explain(case, ids[-1])
    assert (explain(case, "n3").why, explain(case, "n3").where) == (ids[:-1], None)
    assert {e.type for e in case.graphs["invoice"].edges} == {
        "followed by",
        "branched",
        "retried",
        "same step",
    }
    with pytest.raises(ArgumentError, match="holds no decision"):
        explain(opened(build.otlp(failing_run())), failing_run()[1].id)


def test_a_failure_exists_only_once_its_step_has_ended():
    case, write = opened(build.otlp(failing_run())), failing_run()[4]
    assert [len(state_at(case, write.moment(end)).decisions) for end in (0, 1)] == [2, 3]


def test_a_failure_is_found_by_its_error_with_what_came_next():
    case = opened(build.otlp(failing_run()))
    graph, failure = case.find(search_precedents(case, "disk full", keyword=True)[0].id)
    assert failure.type == "failure"
    assert [(node.type, node.outcome) for node in graph.next_after(failure)] == [("retry", "completed")]


def test_a_trace_without_decisions_opens_and_says_so():
    coverage = summarise(opened(build.otlp([CLERK]))).coverage
    assert (
        not coverage["why"].available and "No decision was found in 1 recorded step" in coverage["why"].reason
    )
    assert not coverage["replay"].available and "Compare" in coverage["replay"].reason


def test_deep_nesting_needs_no_recursion():
    spans = [Span(n, "tool", f"t{n}", n - 1 or None) for n in range(1, 3001)]
    assert len(extract_decisions(opened(json.dumps(build.otlp(spans))))[-1].path) == 3000


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["agent", "tool", "model", "other"]),
            st.sampled_from("ab"),
            st.integers(0, 12),
            st.booleans(),
            st.integers(0, 5),
        ),
        min_size=1,
        max_size=10,
    )
)
def test_whatever_the_parents_no_span_is_lost_and_every_path_reaches_the_root(shapes):
    spans = [
        Span(
            n,
            kind,
            f"{name}{n * (kind == 'tool')}",
            parent or None,
            "No" if fails else None,
            times=(at, at + 1),
        )
        for n, (kind, name, parent, fails, at) in enumerate(shapes, 1)
    ]
    (graph,) = opened(build.otlp(spans)).graphs.values()
    assert set(graph.trace.steps) == {span.id for span in spans}
    assert {n.step for n in graph.decisions if n.type == "tool_choice"} == {
        s.id for s in spans if s.kind == "tool"
    }
    assert all(graph.position[edge.source] < graph.position[edge.target] for edge in graph.edges)
    assert all(graph.incoming[graph.path_to(node.id)[0].id][0].source == ROOT for node in graph.decisions)


@given(
    st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from(["sequence", "branched", "retried"]))
    )
)
def test_whatever_the_edges_each_path_ends_and_ids_are_distinct(edges):
    graph = build.execution_graph(*"abcde")
    graph["edges"] = [{"from": f"n{a}", "to": f"n{b}", "type": kind} for a, b, kind in edges]
    decisions = extract_decisions(opened(graph))
    assert len(decisions) == 5 + len({(b, kind) for _, b, kind in edges if kind != "sequence"})
    assert all(decision.path[-1] == decision.step for decision in decisions)


def test_a_tool_that_runs_beside_its_agent_belongs_to_the_agent_that_asked():
    spans = [
        Span(1, "chain", "graph", None),
        Span(2, "agent", "researcher", times=(2, 4)),
        Span(3, "agent", "agent", 2, keys={"langgraph_node": "agent"}, times=(3, 4)),
        Span(4, "model", "m", 3, calls=["fetch"]),
        Span(5, "tool", "fetch"),
        Span(6, "agent", "writer"),
    ]
    case = opened(build.langfuse(spans))
    assert [(d.type, d.agent) for d in extract_decisions(case)] == [("tool_choice", "researcher")]
    assert case.problems == ()
