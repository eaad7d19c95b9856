"""A call counts once, however its spans were recorded, sent or saved."""

import bz2
import io
import json
import lzma
import tarfile
from collections import Counter

import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from explorer import extract_decisions, find_sources
from explorer.inputs.archives import zstd
from tests.builders import conversations
from tests.builders import traces as build
from tests.builders.records import open_files
from tests.builders.traces import Span, failing_run, opened

AGENT = Span(1, "agent", "clerk", None)


def made(case):
    return [(d.type, d.choice) for d in extract_decisions(case)]


def told(case):
    return " ".join(problem.message for problem in case.problems)


@st.composite
def runs(draw):
    spans = [AGENT]
    for number in range(2, draw(st.integers(3, 14))):
        kind = draw(st.sampled_from(["tool", "tool", "model", "agent"]))
        parent = draw(st.sampled_from([span.number for span in spans if span.kind == "agent"]))
        name = draw(st.sampled_from(build.TOOLS)) if kind == "tool" else f"{kind}{number}"
        error = draw(st.sampled_from([None, "Full"])) if kind == "tool" else None
        spans.append(
            Span(
                number,
                kind,
                name,
                parent,
                error,
                draw(st.lists(st.sampled_from(build.TOOLS), max_size=2)) if kind == "model" else [],
            )
        )
    return spans


WRITERS = [build.otlp, build.jaeger, build.console, build.langsmith, build.openai_agents, build.langfuse]


@settings(max_examples=120, derandomize=True, deadline=None)
@given(runs(), st.sampled_from(WRITERS), st.data())
def test_repeating_reordering_and_splitting_change_no_count(spans, write, data):
    sent = data.draw(st.permutations(spans + data.draw(st.lists(st.sampled_from(spans), max_size=4))))
    cuts = sorted({0, len(sent), *data.draw(st.lists(st.integers(0, len(sent)), max_size=3))})
    case = opened(*(write(sent[start:end]) for start, end in zip(cuts, cuts[1:], strict=False)))  # noqa: RUF007
    assert (len(case.graphs), Counter(made(case))) == (1, Counter(made(opened(write(spans)))))

    kept = data.draw(st.lists(st.sampled_from(spans), min_size=1, unique_by=lambda span: span.number))
    calls = [choice for kind, choice in made(opened(write(kept))) if kind == "tool_choice"]
    assert Counter(calls) >= Counter(span.name for span in kept if span.kind == "tool")


def call(number, call_id="c1", name="pay", keys=(), **more):
    return Span(
        number,
        "tool",
        name,
        keys={"gen_ai.tool.call.id": call_id, "gen_ai.tool.call.arguments": "{}"} | dict(keys),
        **more,
    )


MCP = {"mcp.method.name": "tools/call"}
PAY = ("tool_choice", "pay")


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([call(2, error="ApprovalRequired: "), call(3)], [PAY]),
        ([call(2, error="GraphInterrupt(...)"), call(3, error="GraphInterrupt(...)"), call(4)], [PAY]),
        ([call(2, error="GraphInterrupt(...)"), call(3, "c2")], [PAY, PAY]),
        ([call(2, error="GeneratorExit()")], [PAY]),
        ([call(2, times=(2, 5)), call(3, times=(3, 4))], [PAY]),
        ([call(2, times=(2, 5)), call(3, "c2", times=(3, 4))], [PAY, PAY]),
        ([call(2), call(3)], [PAY, PAY]),
        (
            [call(2, name="shop_pay"), call(3, "7", keys=MCP, parent=2), call(4, "7", keys=MCP, parent=3)],
            [("tool_choice", "shop_pay")],
        ),
        (
            [call(2, name="script"), call(3, "7", keys=MCP, parent=2), call(4, "7", keys=MCP, parent=3)],
            [("tool_choice", "script"), PAY],
        ),
        ([call(2, result='{"response_status": "Error"}')], [PAY, ("failure", "pay")]),
        (
            [call(2, name="ask_cook", times=(2, 9)), Span(3, "agent", "cook", None, times=(3, 8))],
            [("tool_choice", "ask_cook"), ("delegation", "cook")],
        ),
        (
            [call(2, name="ask_cook", times=(2, 5)), Span(3, "agent", "cook", None, times=(3, 8))],
            [("tool_choice", "ask_cook")],
        ),
    ],
)
def test_calls_that_are_easily_miscounted(spans, expected):
    assert made(opened(build.otlp([AGENT, *spans]))) == expected


def test_a_plain_clients_calls_are_one_conversation():
    def bare(order, first):
        request = conversations.otlp(
            conversations.refund_run("pay_5520871", order), conversations.openinference
        )
        spans = [s for s in request["resourceSpans"][0]["scopeSpans"][0]["spans"] if "LLM" in json.dumps(s)]
        return [s | {"traceId": f"{n:032x}", "parentSpanId": ""} for n, s in enumerate(spans, first)]

    case = opened(conversations.request_of(bare("ORD-48213", 1) + bare("ORD-77001", 11)))
    assert [len(graph.decisions) for graph in case.graphs.values()] == [2, 2]
    assert [v.sources[0].role for v in find_sources(case) if v.value == "pay_5520871"] == ["tool"] * 2


def test_integer_ids_saved_as_text_are_the_same_ids():
    def ids(spell):
        spans = build.console(failing_run())
        for span in spans:
            span["context"] = {key: spell(int(value, 16)) for key, value in span["context"].items()}
            span["parent_id"] = span["parent_id"] and spell(int(span["parent_id"], 16))
        return [d.id for d in extract_decisions(opened(spans))]

    assert ids(str) == ids(int) == ids(lambda number: f"0x{number:0{32 if number > 2**64 else 16}x}")


def test_a_langsmith_log_rotated_between_post_and_patch():
    runs = build.langsmith(failing_run())
    late = ("end_time", "error", "outputs")
    posts = [{key: v for key, v in run.items() if key not in late} for run in runs]
    patches = [{"operation": "patch", "id": run["id"]} | {key: run.get(key) for key in late} for run in runs]
    assert made(opened(posts, patches)) == made(opened(runs))


def test_langfuses_log_view():
    observations = build.langfuse(failing_run())["observations"]
    viewed = [
        {key: each.get(key) for key in ("id", "type", "startTime", "endTime", "input", "output")}
        | {"name": f"{each['name']} ({each['id'][:8]})", "depth": int(bool(each["parentObservationId"]))}
        for each in observations
    ]
    decisions = extract_decisions(opened(viewed))
    assert [(d.choice, d.agent) for d in decisions] == [
        ("fetch", "clerk"),
        ("write", "clerk"),
        ("write", "clerk"),
    ]


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_the_agents_sdks_console_exporter(spell):
    spans = build.openai_agents(failing_run())
    printed = [f"[Exporter] Export span: {spell(each)}" for each in spans if each["object"] != "trace"]
    case = open_files(
        {"out.txt": "\n".join(["Starting", "[Exporter] Export trace traceId=t name=n", *printed])}
    )
    assert made(case) == made(opened(spans))


def test_a_responses_span_gives_its_question_or_says_that_it_cannot():
    def with_response(**data):
        span = {"object": "trace.span", "trace_id": "t"}
        tool = span | {"id": "b", "span_data": {"type": "function", "name": "pay"}}
        return opened([span | {"id": "a", "span_data": {"type": "response"} | data}, tool])

    assert extract_decisions(with_response(_input=[conversations.user("Pay Ada.")]))[0].question == "Pay Ada."
    assert "its prompt is not in the export" in told(with_response(response_id="resp_1"))


def test_a_span_of_an_unknown_kind_of_call_is_counted():
    strange = Span(2, "other", "x", keys={"gen_ai.operation.name": "execute_remote_tool"})
    assert "1 item: its type is 'execute_remote_tool'" in told(opened(build.otlp([AGENT, strange])))


@pytest.mark.parametrize("span_type", ["LLM", "CHAT_MODEL"])
def test_both_of_mlflows_types_of_model_call_are_read(span_type):
    span = Span(2, "other", "x", keys={"mlflow.spanType": f'"{span_type}"'})
    (graph,) = opened(build.otlp([AGENT, span])).graphs.values()
    assert [step.kind for step in graph.trace.steps.values()] == ["agent", "model"]


def tarred(data, mode="w"):
    buffer, member = io.BytesIO(), tarfile.TarInfo("../logs/a")
    member.size = len(data)
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def framed(parts):
    return b"".join(len(part).to_bytes(4, "big") + part for part in parts)


HALVES = [failing_run()[:3], failing_run()[3:]]
AS_JSON = [json.dumps(build.otlp(half)).encode() for half in HALVES]
AS_PROTOBUF = [
    ParseDict(build.otlp(half, in_base64=True), TracesData()).SerializeToString() for half in HALVES
]
PACKED = {
    "protobuf": b"".join(AS_PROTOBUF),
    "the Collector's protobuf": framed(AS_PROTOBUF),
    "the Collector's zstd": framed(map(zstd.compress, AS_JSON)),
    "the Collector's protobuf in zstd": framed(map(zstd.compress, AS_PROTOBUF)),
    "zstd in frames": b"".join(map(zstd.compress, AS_JSON)),
    "bzip2": bz2.compress(b"\n".join(AS_JSON)),
    "xz": lzma.compress(b"\n".join(AS_JSON)),
    "tar": tarred(b"\n".join(AS_JSON)),
    "tar.gz": tarred(framed(AS_PROTOBUF), "w:gz"),
    "tar.zst": zstd.compress(tarred(b"\n".join(AS_JSON))),
}


@pytest.mark.parametrize("name", PACKED)
def test_any_packing_gives_the_same_decisions(name):
    case = open_files({"traces": PACKED[name]})
    assert ([d.id for d in extract_decisions(case)], case.problems) == (
        [d.id for d in extract_decisions(opened(build.otlp(failing_run())))],
        (),
    )


@pytest.mark.parametrize("name", [name for name in PACKED if name.startswith(("the", "zstd"))])
def test_a_cut_off_request_loses_no_other(name):
    case = open_files({"traces": PACKED[name][:-9]})
    assert (made(case), "cut off" in told(case)) == ([("tool_choice", "fetch")], True)
