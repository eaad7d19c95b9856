import pytest
from hypothesis import given

from explorer import changes_between, explain, search_precedents, state_at
from explorer.errors import ArgumentError
from explorer.event_logs import story
from explorer.event_logs.checks import overruled_actions
from explorer.event_logs.graph import logs_in
from tests.builders.events import (
    cited,
    committed,
    desk,
    evaluated,
    log_case,
    logs,
    observed,
    proposed,
    requested,
    ruled,
    started,
    traces,
)


def told(case, node):
    graph, found = case.find(node)
    return [story.tell(event) for event in story.events_of(graph.log, found)]


def test_a_trace_is_a_decision_that_reads_as_a_story():
    case = log_case(desk())
    trace = case.find("old")[1]
    assert (trace.id, trace.question, trace.choice, trace.agent) == (
        "trace:old",
        "Bakery chain asks for a fifth off",
        "success",
        "bot",
    )
    steps = told(case, "old")
    assert [f"{step.heading}: {step.text}" for step in steps[1:]] == [
        "Input: arr",
        "Policy: cap, version 1: require_exception",
        "Exception requested: e1",
        "Action proposed: a1",
        "Approved: exception e1 by maria (person)",
        "Action committed: a1: success",
        "Outcome: success",
    ]
    assert ("amount", "90000") in steps[1].details
    assert ("discount", "(none) → 22") in steps[4].details


@pytest.mark.parametrize(("decision", "word"), [("rejected", "rejected"), ("escalated", "reviewed")])
def test_only_an_approval_is_shown_as_one_and_the_edge_keeps_its_id(decision, word):
    case = log_case(traces(t=[started(), requested(), ruled(decision)]))
    edge = case.graphs["log"].edges[-1]
    assert edge.id == "exception_approved_by:exception:e1:actor:person:maria:t.2"
    assert (edge.type, edge.label) == (f"exception_{word}_by", f"{decision} by")
    assert told(case, "person:maria")[0].heading.lower() == word
    assert case.find("e1")[1].choice == f"{decision} by maria"


def test_an_action_rests_on_what_its_own_trace_recorded_before_it():
    steps = [
        started(),
        observed(amount="5"),
        evaluated(inputs=["arr", "unseen"]),
        cited("new"),
        cited("elsewhere"),
    ]
    steps += [
        proposed("a9"),
        ruled(subject="a9", by="omar", kind="action"),
        committed("a9"),
        observed("late"),
    ]
    found = explain(log_case(desk() + traces(t=steps)), "action:a9")
    assert found.why == ["input:arr", "policy:cap:1", "trace:new", "trace:elsewhere", "actor:person:omar"]
    assert [(read.field, read.value) for read in found.values] == [
        ("input:arr", {"amount": "5"}),
        ("input:unseen", None),
    ]


def test_traces_that_share_an_input_each_keep_their_own_value():
    case = log_case(desk())
    assert [explain(case, name).values[0].value for name in ("old", "new")] == [
        {"amount": "90000"},
        {"amount": "1200"},
    ]


@given(logs())
def test_impact_is_the_reverse_of_why_and_a_decisions_own_actions(events):
    case = log_case(events)
    found = {node: explain(case, node) for node in case.graphs["log"].nodes}
    graph = case.graphs["log"]
    causes = {(cause, node) for node in found for cause in found[node].why or ()}
    acting = ("trace_proposed_action", "trace_committed_action")
    actions = {(edge.source, edge.target) for edge in graph.edges if edge.type in acting}
    assert {(node, effect) for node in found for effect in found[node].impact or ()} == causes | actions
    some = list(found)[::2]
    assert graph.resting_on(some) == {effect for node in some for effect in graph.impact(node)}


def test_an_action_rests_on_the_decision_that_took_it():
    case = log_case(
        traces(t=[started(), observed(), committed("a1")], u=[started(), cited("t"), proposed("a2")])
    )
    assert explain(case, "trace:t").impact == ["action:a1", "trace:u", "action:a2"]
    assert explain(case, "action:a1").why == ["input:arr"]


def test_what_rests_on_an_entity_or_on_who_started_a_decision_is_not_recorded():
    case = log_case(desk())
    entity = next(node for node in case.graphs["log"].nodes if node.startswith("entity:"))
    assert [explain(case, node).impact for node in (entity, "actor:agent:bot")] == [None, None]


def test_an_id_that_two_kinds_of_node_use_needs_its_type():
    with pytest.raises(ArgumentError, match="trace:x, input:x"):
        explain(log_case(traces(x=[started(), observed("x")])), "x")


@pytest.mark.parametrize(
    ("rulings", "expected"),
    [
        ([ruled("rejected")], ["t.2"]),
        ([ruled("rejected"), ruled("approved")], []),
        ([ruled("rejected"), ruled("approved", "e2")], ["t.3"]),
        ([ruled("rejected", "a1", kind="action")], ["t.2"]),
        ([ruled("rejected", "a2", kind="action")], []),
    ],
)
def test_an_action_after_a_standing_rejection_is_noticed(rulings, expected):
    (log,) = logs_in(log_case(traces(t=[started(), *rulings, committed("a1")])))
    assert [action.id for action, _ in overruled_actions(log.decisions["t"])] == expected


def test_time_travel_shows_a_trace_as_far_as_it_had_got():
    case = log_case(desk())
    state = state_at(case, "2026-03-01T03:00Z")
    assert [decision.id for decision in state.decisions] == ["trace:old"]
    assert [edge.target for edge in state.edges][-2:] == ["policy:cap:1", "exception:e1"]
    assert "success" not in str(changes_between(case, "2026-02-01", "2026-03-01T03:00Z"))
    finish = changes_between(case, "2026-03-01T06:00Z", "2026-03-01T07:00Z")
    assert [(change.change, change.id) for change in finish] == [("changed", "trace:old")]


def test_a_trace_is_no_precedent_before_its_outcome_was_known():
    case = log_case(desk())
    assert search_precedents(case, "bakery", keyword=True, as_of="2026-03-01T06:00Z") == []
    assert search_precedents(case, "90000", keyword=True, as_of="2026-03-01T07:00Z")[0].id == "trace:old"
