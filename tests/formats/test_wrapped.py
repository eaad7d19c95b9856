"""Known records under one key of each row."""

import json

import pytest

from explorer import ExplorerError, find_sources, summarise, verify_chain
from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.verification import examine
from tests.builders.records import open_files
from tests.builders.samples import TEXTS, VALUES, as_lines


def rows(values, spell=lambda value: value):
    return [{"received": number, "body": spell(value)} for number, value in enumerate(values)]


def decided(case):
    return [(node.id, node.choice, node.outcome, node.line) for _, node in case.decisions()]


@pytest.mark.parametrize("spell", [lambda value: value, json.dumps])
@pytest.mark.parametrize("name", [name for name in VALUES if name not in ("snapshot", "exported-case")])
def test_a_wrapper_changes_no_decision(name, spell):
    case, bare = open_files({"log": as_lines(rows(VALUES[name], spell))}), open_files({"log": TEXTS[name]})
    assert decided(case) == decided(bare)
    assert [(problem.message.code, problem.harmless) for problem in case.problems] == [
        ("input_unwrapped", True)
    ]
    assert summarise(case).coverage["why"] == summarise(bare).coverage["why"]
    assert verify_chain(case).verdict == verify_chain(bare).verdict
    assert examine(case, take_checkpoint(case))[0].verdict == examine(bare, take_checkpoint(bare))[0].verdict


def test_the_messages_of_each_row_are_a_run_of_their_own():
    messages = VALUES["chat"][0]["messages"]
    case = open_files({"log": as_lines(rows([messages, messages[1:]]))})
    assert len(case.graphs) == 2


def test_requests_that_repeat_each_other_are_not_unwrapped():
    messages = VALUES["chat"][0]["messages"]
    for log in (rows([messages[:-1], messages]), [{"model": "m", "input": messages}]):
        with pytest.raises(ExplorerError, match="Not read"):
            open_files({"log": as_lines(log)})


def test_a_list_of_records_under_a_key():
    case = open_files({"log": {"page": 1, "items": VALUES["langsmith"]}})
    assert case.decision_count == open_files({"log": TEXTS["langsmith"]}).decision_count


def test_a_row_without_a_record_is_named():
    case = open_files({"log": as_lines([*rows(VALUES["otlp"] * 2), {"received": 9}]) + "{"})
    assert [problem.line for problem in case.problems if not problem.harmless] == [3, 4]


@pytest.mark.parametrize(
    "row",
    [
        {"before": VALUES["otlp"][0], "after": VALUES["otlp"][0]},
        {"verdict": "yes", "prompt": [{"role": "user", "content": "May I?"}]},
    ],
)
def test_a_row_with_two_records_or_none_that_decides_is_not_unwrapped(row):
    with pytest.raises(ExplorerError, match="Not read"):
        open_files({"log": row})


def test_a_changed_record_breaks_its_hash_inside_a_wrapper():
    records = [VALUES["records"][0] | {"decision": "other"}, *VALUES["records"][1:]]
    case, bare = open_files({"log": as_lines(rows(records))}), open_files({"log": as_lines(records)})
    assert verify_chain(case).verdict == verify_chain(bare).verdict == "broken"


def test_messages_from_an_unknown_logs_rows_are_no_whole_context():
    call = {"id": "1", "function": {"name": "cancel", "arguments": '{"booking_id": "BK-48213"}'}}
    chat = [{"role": "user", "content": "Cancel it."}, {"role": "assistant", "tool_calls": [call]}]
    found = [find_sources(open_files({"log": as_lines(log)}))[0].status for log in (chat, rows(chat))]
    assert found == ["no_source", "not_checked"]


@pytest.mark.parametrize("layout", [list, rows, lambda spans: [{"data": spans, "next_cursor": None}]])
def test_otlp_spans_without_their_request(layout):
    resources = (resource for request in VALUES["otlp"] for resource in request["resourceSpans"])
    spans = [span for resource in resources for scope in resource["scopeSpans"] for span in scope["spans"]]
    case, whole = (
        open_files({"log": as_lines(layout(spans))}, strict=True),
        open_files({"log": TEXTS["otlp"]}),
    )
    assert [found[:3] for found in decided(case)] == [found[:3] for found in decided(whole)]


def test_an_attribute_that_lists_every_kind_of_value():
    kinds = {"array_value": None, "bool_value": None}
    given = {"openinference.span.kind": "TOOL", "tool.name": "search"}
    attributes = [{"key": key, "value": kinds | {"string_value": value}} for key, value in given.items()]
    span = {"trace_id": "ab", "span_id": "cd", "start_time_unix_nano": 17 * 10**17, "attributes": attributes}
    assert [node.choice for _, node in open_files({"log": {"data": [span]}}).decisions()] == ["search"]
