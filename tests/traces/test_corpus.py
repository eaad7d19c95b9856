"""Other people's traces, against the model-labelled counts that come with them."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from explorer import compare, extract_decisions, load
from tests.conftest import DEMOS, ROOT


@pytest.mark.parametrize("folder", ["traces", "traces-generated"])
def test_every_trace_agrees_with_its_expected_counts(corpus, folder):
    for name, expected in json.loads((corpus / folder / "expected.json").read_text())["files"].items():
        case = load(corpus / folder / name, strict=True)
        assert (case.formats, len(case.graphs)) == ([expected["format"]], expected["traces"]), name
        steps = [
            s for graph in case.graphs.values() for s in graph.trace.steps.values() if not s.requested_only
        ]
        assert expected["spans"] in (None, len(steps)), name
        tools = [d.choice for d in extract_decisions(case) if d.type == "tool_choice"]
        requested = Counter(expected.get("tool_calls_only_in_model_output", {}))
        assert Counter(tools) == Counter(expected["tool_calls_by_name"]) + requested, name
        if expected.get("tool_sequence"):
            assert tools == expected["tool_sequence"], name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("traces/chat/tau_airline_task11_4trials.json", {"failure": 7, "retry": 7}),
        ("traces/langsmith/sql_agent_genres_revenue.jsonl", {"failure": 1, "retry": 1}),
        ("traces/console/monocle_langgraph_travel.json", {"delegation": 3}),
        ("traces/jaeger", {}),
        ("traces/otlp", {}),
        ("traces/sdk-spans/openai_agents_subagent_openinference.json", {"delegation": 1}),
        ("traces/langfuse/openai_agents_weather.json", {}),
        ("traces/langfuse/langgraph_untyped_tool.json", {"branch": 2}),
        ("traces/langfuse/research_agent_sdk_dump.json", {"branch": 1}),
        ("traces-generated/otlp", {"delegation": 1, "failure": 1, "retry": 1}),
        ("traces-generated/openai-agents", {"delegation": 1, "failure": 1, "retry": 1}),
        ("execution-graph/invoice.json", {"branch": 1, "delegation": 1, "retry": 1, "failure": 1}),
    ],
)
def test_the_decisions_beside_the_tool_choices(corpus, name, expected):
    assert (
        Counter(d.type for d in extract_decisions(load(corpus / name)) if d.type != "tool_choice") == expected
    )


def test_two_trials_part_at_the_cancellation(corpus):
    case = load(corpus / "traces/chat/tau_airline_task41_4trials.json")
    first = compare(case, case, graph_a="task-41-trial-0", graph_b="task-41-trial-1").first_divergence
    assert (first.a, first.b) == ("cancel_reservation", "think")


def test_the_invoice_is_ingested_once(corpus, run):
    reports = [run("ingest", corpus / "execution-graph/invoice.json", "--json").json for _ in range(2)]
    assert [(report["created"], report["skipped"]) for report in reports] == [(7, 0), (0, 7)]


def test_the_demo_is_what_its_script_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "data" / "make_trace_demo.py", tmp_path], check=True)
    assert (tmp_path / "rail/traces.json").read_bytes() == (DEMOS / "rail/traces.json").read_bytes()
