"""Every layout gives the same model calls, and a context that was cut is never taken for a whole one."""

import copy
import json
from functools import reduce
from operator import getitem
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer import ExplorerError, explain, find_sources, summarise
from explorer.rules.audit import audit_case
from explorer.traces.sources.flow import ValueStatus
from explorer.ui.widgets.decision_table import frame_of
from tests.builders import conversations as build
from tests.builders.conversations import calls, refund_run, says, user
from tests.builders.exports import as_jsonl
from tests.builders.records import json_values, open_files

LAYOUTS = build.every_layout(refund_run())


def made_up(case):
    return [finding.value for finding in audit_case(case).findings if finding.kind == "unsourced_value"]


def only(case):
    (graph,) = case.graphs.values()
    return graph


@pytest.mark.parametrize("exported", [False, True], ids=["as written", "exported"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_calls_and_sources(layout, exported):
    case = open_files(LAYOUTS[layout], strict=True)
    case = open_files({"case.jsonl": as_jsonl(case)}) if exported else case
    graph = only(case)
    *_, last = graph.flow.calls.calls.values()
    assert [part.kind for part in last.context] == ["system", "user", "call", "result", "call", "result"]
    assert (last.gap, graph.final_answer) == (None, "It is refunded.")
    assert layout == "vercel" or last.settings == build.SETTINGS
    (conversation,) = graph.flow.calls.conversations
    assert sum(part.kind != "definition" for part in conversation.messages) == 7

    lookup, refund = (node.id for node in graph.tool_calls)
    values = [(v.argument, v.status, [(s.role, s.decision) for s in v.sources]) for v in find_sources(case)]
    assert values == [
        ("order_id", "copied", [("user", None)]),
        ("payment_id", "no_source", []),
        ("amount", "copied", [("tool", lookup)]),
        ("how", "copied", [("definition", None)]) if last.tools else ("how", "not_checked", []),
    ]
    assert (explain(case, refund).where, explain(case, lookup).used_by) == ([lookup], [refund])
    assert made_up(case) == ["pay_5520817"]
    assert "recorded whole for every tool call" in summarise(case).coverage["where"].reason


def test_token_counts_are_kept():
    call, *_ = only(open_files(LAYOUTS["genai_attributes"])).flow.calls.calls.values()
    assert (call.input_tokens, call.output_tokens) == (40, 9)


def test_without_content_the_coverage_names_the_switch():
    case = open_files({"run.json": build.otlp(refund_run(), build.no_content)})
    where = summarise(case).coverage["where"]
    assert (
        not where.available and "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in where.record_next_time
    )
    assert {value.status for value in find_sources(case)} == {"not_checked"}
    assert explain(case, only(case).tool_calls[1].id).where is None
    assert "For 2 of 2 tool calls" in " ".join(audit_case(case).not_checked)


def test_log_records_without_their_spans_are_told():
    with pytest.raises(ExplorerError, match="Open the spans with them"):
        open_files({"logs.json": build.log_records(refund_run())})


LATE = [
    *refund_run()[:4],
    *says("Which card?"),
    *user("Use card_7730112, please."),
    *calls("refund", card_id="card_7730112"),
]
"""Its last value has a source, in the last message of its prompt."""


def on_last(change):
    return lambda number, span: change(span) if number == 3 else span


def keeping(span, keep):
    return span | {"attributes": [pair for pair in span["attributes"] if keep(pair["key"])]}


def shortened(span, length):
    cut = (
        {key: text[:length] for key, text in pair["value"].items() if key == "stringValue"} or pair["value"]
        for pair in span["attributes"]
    )
    return span | {
        "attributes": [pair | {"value": value} for pair, value in zip(span["attributes"], cut, strict=True)]
    }


def with_last_words(*messages):
    return [*LATE[:5], *messages, *LATE[6:]]


CUT = {
    "attributes dropped": build.otlp(
        LATE,
        build.openinference,
        on_last(
            lambda span: (
                keeping(span, lambda key: "messages.5" not in key and "output" not in key)
                | {"droppedAttributesCount": 9}
            )
        ),
    ),
    "JSON cut off": build.otlp(LATE, build.genai_attributes, on_last(lambda span: shortened(span, 400))),
    "text cut at a limit": build.otlp(
        with_last_words(*user("Use" + " this" * 200 + " card_7730112")),
        build.openinference,
        on_last(lambda span: shortened(span, 512)),
    ),
    "only the first message": build.otlp(LATE, lambda prompt, reply: build.openinference(prompt[:2], reply)),
    "an unknown earlier response": build.otlp(
        [*LATE[:2], *LATE[6:]],
        lambda *call: build.openinference(*call) | {"output.value": '{"previous_response_id": "resp_1"}'},
    ),
    "redacted": {"messages": with_last_words(*user("__REDACTED__"))},
    "no content": {"messages": with_last_words(*user(None))},
    "a picture": {
        "messages": with_last_words(*user([{"type": "image_url", "image_url": {"url": "data:,"}}]))
    },
    "compacted": {
        "messages": [
            LATE[0],
            *says("Summary of the conversation: pay to card_7730112."),
            *user("Go on."),
            *LATE[6:],
        ]
    },
    "an unknown role": {"messages": with_last_words({"role": "customer", "content": "card_7730112"})},
    "a lost result": {"messages": [*LATE[:3], *user("Go on."), *LATE[6:]]},
    "a lost line": "\n".join(json.dumps(m)[: 30 if n == 5 else None] for n, m in enumerate(LATE)),
}


@pytest.mark.parametrize("how", CUT)
def test_a_cut_context_never_gives_a_finding(how):
    case = open_files({"run.json": CUT[how]})
    last = find_sources(case)[-1]
    assert (last.status, made_up(case)) == ("not_checked", []) and last.reason.startswith(
        "The context is cut"
    )
    assert summarise(case).coverage["where"].record_next_time


def test_a_prompt_of_only_what_is_new_is_completed():
    def newest(prompt, reply):
        return build.openinference([prompt[0], prompt[-1]], reply)

    case = open_files({"run.json": build.otlp(refund_run(), newest)})
    *_, last = only(case).flow.calls.calls.values()
    assert [part.kind for part in last.context] == ["system", "user", "call", "result", "call", "result"]
    assert (last.gap, made_up(case)) == (None, ["pay_5520817"])


def test_what_another_agent_was_shown_is_no_source():
    helper = [
        {"role": "system", "content": "You pay."},
        *user("Pay it."),
        *calls("pay", payment_id="pay_5520871"),
    ]
    spans = []
    for agent, messages in ((100, refund_run("pay_5520871")), (200, helper)):
        spans.append(
            build.span(agent, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": str(agent)})
        )
        for n, (prompt, reply, _) in enumerate(build.turns(messages), 1):
            spans.append(
                build.span(agent + n, build.genai_attributes(prompt, reply), parentSpanId=f"{agent:016x}")
            )
    case = open_files({"run.json": build.request_of(spans)})
    assert [v.status for v in find_sources(case) if v.argument == "payment_id"] == ["copied", "no_source"]


def test_parallel_calls_of_one_tool_keep_their_own_arguments():
    asked = [
        calls("get_order", "ok", name, order_id=name)[0]["tool_calls"][0] for name in ("A-1001", "B-1002")
    ]
    model = build.span(
        1, build.genai_attributes(refund_run()[:2], {"role": "assistant", "tool_calls": asked})
    )
    ran = (
        build.span(n, {"openinference.span.kind": "TOOL", "tool.name": "get_order", "input.value": name})
        for n, name in ((2, "B-1002"), (3, "A-1001"))
    )
    case = open_files({"run.json": build.request_of([model, *ran])})
    assert [(v.argument, v.value) for v in find_sources(case)] == [
        ("order_id", "B-1002"),
        ("order_id", "A-1001"),
    ]


@pytest.mark.parametrize(
    "prompt",
    [
        "You are a planner.\n---\nNow begin! Here is your task:\n```\nFind my order\n```\nFirst write "
        "the plan.",
        "New task:\nFind my order",
        "\nCurrent Task: Find my order\n\nThis is the expected criteria for your final answer: short",
    ],
)
def test_the_request_is_the_persons_words(prompt):
    graph = only(open_files({"run.json": build.otlp([refund_run()[0], *user(prompt), *says("Done.")])}))
    assert graph.title == "Find my order · no failed step · 2 March 2026, 09:00:02 UTC"


def places(value, path=()):
    yield path
    members = value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
    for key, member in members:
        yield from places(member, (*path, key))


ODD = st.sampled_from(
    ["[", "{}", "[[]]", '[{"role": []}]', '[{"role": "user", "parts": [{"type": {}}, 5]}]', [], {}]
)


@settings(max_examples=500)
@given(st.sampled_from(list(LAYOUTS)), st.data(), json_values | ODD)
def test_no_value_anywhere_in_a_trace_stops_its_sources(layout, data, value):
    files = copy.deepcopy(build.every_layout(refund_run())[layout])
    *outer, last = data.draw(st.sampled_from([path for path in places(files) if len(path) > 2]))
    reduce(getitem, outer, files)[last] = value
    try:
        case = open_files(files)
    except ExplorerError:
        assert len(outer) < 6, "Only damage to the outer layers may keep a file from opening."
    else:
        assert summarise(case).coverage and len(frame_of(case)) == case.decision_count
        assert all(graph.title and graph.final_answer != "" for graph in case.graphs.values())
        assert {each.status for each in find_sources(case)} <= set(get_args(ValueStatus))
        assert len(made_up(case)) <= len(find_sources(case))


@pytest.mark.parametrize(
    "keys",
    [
        {"mlflow.spanType": '"CHAT_MODEL"', "invocation_params": '{"temperature": 0.0, "seed": 7}'},
        {"mlflow.spanType": '"LLM"', "mlflow.spanInputs": '{"temperature": 0, "seed": 7}'},
        {"ai.operationId": "ai.generateText.doGenerate", "ai.settings.temperature": 0, "ai.settings.seed": 7},
    ],
    ids=["MLflow with LangChain", "MLflow with a client", "Vercel"],
)
def test_a_model_step_has_the_temperature_and_seed_of_its_request(keys):
    span = {"name": "ask", "context": {"trace_id": "a1", "span_id": "b1"}, "attributes": keys}
    (step,) = only(open_files({"run.json": span})).trace.steps.values()
    assert (step.temperature, step.seed) == ("0", "7")
