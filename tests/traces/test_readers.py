import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer import compare, explain, extract_decisions, summarise, synthesize_decisions
from explorer.errors import InputError
from tests.builders import traces as build
from tests.builders.records import open_files
from tests.builders.traces import FAILING_RUN, REQUEST, Span, failing_run, found, opened
from tests.formats.test_damage import held

WRITERS = {
    "otlp": build.otlp,
    "sdk-spans": build.console,
    "jaeger": build.jaeger,
    "langfuse": build.langfuse,
    "langsmith": build.langsmith,
    "openai-agents": build.openai_agents,
    "agentflow": build.agentflow,
    "chat": build.chat,
}


def spans_of(document):
    return document["resourceSpans"][0]["scopeSpans"][0]["spans"]


@pytest.mark.parametrize("name", WRITERS)
def test_every_container_gives_the_same_decisions(name):
    case = opened(WRITERS[name](failing_run()), strict=True)
    assert (case.formats, found(case), case.problems) == ([name], FAILING_RUN, ())
    fetch, _, failure, *_ = extract_decisions(case)
    assert "Disk full" in failure.error
    assert fetch.question == (None if name == "agentflow" else REQUEST)
    assert fetch.timestamp == (None if name == "chat" else failing_run()[2].moment(0))
    assert fetch.agent == (None if name in ("chat", "langsmith") else "clerk")


@pytest.mark.parametrize("container", [build.otlp, build.console, build.jaeger])
@pytest.mark.parametrize("vocabulary", [build.genai, build.openinference, build.monocle])
def test_every_vocabulary_works_in_every_container(container, vocabulary):
    case = opened(container(failing_run(), vocabulary))
    assert found(case) == FAILING_RUN
    assert extract_decisions(case)[0].alternatives == (None if vocabulary is build.monocle else ["write"])


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"chat"}))
@given(order=st.permutations(range(7)))
@settings(max_examples=10)
def test_the_order_of_the_file_does_not_matter(name, order):
    assert found(opened(WRITERS[name]([failing_run()[n] for n in order]))) == FAILING_RUN


def test_ids_are_the_same_in_hex_base64_and_integers():
    numbered = build.console(failing_run())
    for span in numbered:
        span["context"] = {key: int(value, 16) for key, value in span["context"].items()}
        span["parent"] = {"span_id": (parent := span.pop("parent_id")) and int(parent, 16)}
    documents = build.otlp(failing_run()), build.otlp(failing_run(), in_base64=True), {"spans": numbered}
    ids = [[node.id for _, node in opened(document).decisions()] for document in documents]
    assert ids[0] == ids[1] == ids[2]
    assert ids[0][2] == f"{build.TRACE}:00000000000000a5:failure"


def test_otlp_as_tempo_and_protobuf_spell_it():
    text = json.dumps(build.otlp(failing_run())).replace('"code": 2', '"code": "STATUS_CODE_ERROR"')
    tempo = text.replace("resourceSpans", "batches").replace("scopeSpans", "instrumentationLibrarySpans")
    for camel in ("resourceSpans", "scopeSpans", "traceId", "spanId", "startTimeUnixNano", "stringValue"):
        text = text.replace(camel, "".join(f"_{c.lower()}" if c.isupper() else c for c in camel))
    assert found(opened(tempo)) == found(opened(text)) == FAILING_RUN


def test_a_trace_is_pooled_across_rotated_files_but_two_that_differ_stay_apart():
    run, other = failing_run(), failing_run()
    other[2].result = "another"
    assert found(opened(build.otlp(run[3:]), build.otlp(run[:5]))) == FAILING_RUN
    assert len(opened(build.otlp(run), build.otlp(other)).graphs) == 2


def test_a_repeated_span_counts_once_and_an_altered_repeat_is_a_finding():
    copied = opened(build.otlp([*failing_run(), Span(3, "tool", "fetch")]), strict=True)
    altered = opened(build.otlp([*failing_run(), Span(3, "tool", "steal")]))
    assert found(copied) == found(altered) == FAILING_RUN
    assert ([f.kind for f in copied.findings], [f.kind for f in altered.findings]) == ([], ["repeated_id"])


@pytest.mark.parametrize(
    "noise",
    [
        "2026-03-02 09:00:01 INFO started\n",
        "[INFO] {'unbalanced': [\n",
        'Traceback (most recent call last):\n  File "a.py", line 1\n    raise X("{")\n',
        "Thinking...",
        '"quoted" output\n42\n',
    ],
)
def test_log_lines_between_console_spans_lose_no_span(noise):
    text = "".join(
        f"{noise * (n > 0)}{json.dumps(s, indent=4)}\n" for n, s in enumerate(build.console(failing_run()))
    )
    case = opened(text + noise, strict=True)
    assert found(case) == FAILING_RUN
    assert ["passed over" in problem.message for problem in case.problems] == [True]


def test_a_console_span_that_is_cut_off_is_reported_and_the_rest_open():
    texts = [json.dumps(span, indent=4) for span in build.console(failing_run())]
    texts[2] = texts[2][:90]
    case = opened("\n".join(texts))
    assert found(case) == FAILING_RUN[1:]
    assert any("Not valid JSON" in problem.message and not problem.harmless for problem in case.problems)


def test_a_malformed_span_is_named_by_line_and_the_others_open():
    document = build.otlp(failing_run())
    del spans_of(document)[2]["spanId"]
    spans_of(document)[6]["endTimeUnixNano"] = "soon"
    case = opened(document)
    lines = json.dumps(document, indent=1).split("\n")
    skipped, undated = (problem for problem in case.problems if not problem.harmless)
    assert found(case) == FAILING_RUN[1:]
    assert "`spanId`" in skipped.message and '"fetch"' in lines[skipped.line - 2]
    assert "`endTimeUnixNano` is treated as unknown" in undated.message
    with pytest.raises(InputError, match="strict"):
        opened(document, strict=True)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"resourceSpans": []}, "holds no spans"),
        ({"resourceSpans": "x"}, "must be a list"),
        ({"object": "trace", "id": "t"}, "none of its spans"),
        ({"trace": {"id": "t"}, "observations": []}, "none of its spans or observations"),
    ],
)
def test_a_file_without_spans_is_refused_with_its_cause(document, message):
    with pytest.raises(InputError, match=f"f0.json.*{message}"):
        opened(document)


def test_agentflow_pairs_and_lost_nodes():
    graph = build.agentflow(failing_run())
    assert found(opened(graph | {"nodes": list(graph["nodes"].items())})) == FAILING_RUN
    assert "graphToJson" in opened(graph | {"nodes": {}, "edges": []}).problems[0].message
    assert len(opened([graph, build.agentflow(failing_run()[:3], ())]).graphs) == 2


def test_langsmith_runs_nested_without_trace_ids():
    posts = build.langsmith(failing_run())
    runs = [post | patch for post, patch in zip(posts[:7], posts[7:], strict=True)]
    for run in runs:
        del run["trace_id"], run["parent_run_id"]
    case = opened(runs[0] | {"child_runs": runs[1:]})
    assert (list(case.graphs), found(case)) == ([runs[0]["id"]], FAILING_RUN)


def test_anthropic_blocks_in_a_bare_list():
    def use(call):
        return {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": call, "name": "pay", "input": {"n": 1}}],
        }

    def result(call, **keys):
        return {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": call, "content": "No", **keys}],
        }

    messages = [
        {"role": "user", "content": "Pay it"},
        use("a"),
        result("a", is_error=True),
        use("b"),
        result("b"),
    ]
    decisions = extract_decisions(opened(messages))
    assert [d.type for d in decisions] == ["tool_choice", "failure", "retry", "tool_choice"]
    assert {(d.question, d.arguments) for d in decisions} == {("Pay it", '{"n":1}')}


@pytest.mark.parametrize(
    "document",
    [
        {
            "node_id": "a",
            "question": "q",
            "decision": "d",
            "messages": build.PROMPT,
            "role": "user",
            "content": "",
        },
        {"agent_id": "a", "taken_at": "2026-03-02", "nodes": [{"id": "n", "label": "l"}], "edges": []},
        {"agent_id": "a", "nodes": [{"id": "n", "type": "decision"}], "edges": [{"source_id": "n"}]},
        {
            "event_id": "e",
            "trace_id": "t",
            "event_type": "TraceStarted",
            "actor": {"role": "user"},
            "payload": {},
        },
        {"role": "admin", "content": "x", "messages": ["hello"], "observations": ["dry"], "batches": [{}]},
    ],
)
def test_other_formats_are_left_to_their_readers(document):
    case = opened(document, build.invoice())
    assert case.files[0].format not in (*WRITERS, "execution-graph")


JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "x", "{", "[[]]", "0", "1e99"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "type", "name"]), inner)
    ),
    max_leaves=3,
)


def places(value):
    pending = [value]
    for holder in pending:
        for key in list(holder if isinstance(holder, dict) else range(len(holder))):
            yield holder, key
            if isinstance(holder[key], dict | list):
                pending.append(holder[key])


@pytest.mark.parametrize("name", [*WRITERS, "execution-graph"])
@given(data=st.data())
def test_any_damaged_value_gives_a_case_or_a_clear_error(name, data):
    document = json.loads(json.dumps(WRITERS[name](failing_run()) if name in WRITERS else build.invoice()))
    spots, intact = list(places(document)), json.dumps(document)
    for _ in range(3):
        holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        holder[key] = data.draw(JUNK)
    after_intact = open_files({"f0.json": f"{intact}\n{json.dumps(document)}"})
    alone = open_files({"f0.json": intact})
    if after_intact.files[0].format == alone.files[0].format:
        assert set() < held(alone) <= held(after_intact)
    else:
        # A file has one format, and the damage made the second line look like another.
        assert 1 in {problem.line for problem in after_intact.problems}
    try:
        case = opened(document)
    except InputError as error:
        assert "f0.json" in str(error)
        case = after_intact
    assert summarise(case).decisions == len(extract_decisions(case))
    assert compare(case, case).first_divergence is None
    assert sum(len(p.evidence) for p in synthesize_decisions(case).patterns) == case.decision_count
    for graph, node in case.decisions():
        assert node.id not in explain(case, node.id, graph.id).why


def test_values_that_the_format_does_not_have_are_reported():
    graph = build.invoice()
    graph["nodes"][0]["type"], graph["nodes"][1]["type"] = "tol", " Tool "
    graph["nodes"][3]["metadata"]["duration_ms"] = "n/a"
    case = opened(graph)
    assert found(case)[0] == ("tool_choice", "transform")
    assert ["'tol'" in case.problems[0].message, "`duration_ms`" in case.problems[1].message] == [True, True]


def test_spans_printed_through_a_logger_are_read():
    lines = [json.dumps(span) for span in build.console(failing_run())]
    assert found(opened("\n".join([lines[0], *(f"INFO:root:{line}" for line in lines[1:])]))) == FAILING_RUN
