"""An outcome is what happened."""

import json
from collections import Counter

import pytest

from explorer import audit, extract_decisions, find_sources, load
from tests.builders import agent_logs as build
from tests.builders import conversations as talk
from tests.builders import traces
from tests.builders.agent_logs import claude_call, claude_lines, lines
from tests.builders.exports import as_jsonl
from tests.builders.records import open_files
from tests.builders.traces import Span, found


def session(*turns):
    return open_files({"s.jsonl": lines(claude_lines([("user", "Go."), *turns]))})


@pytest.mark.parametrize(
    ("failed", "later", "is_retry"),
    [
        ("pytest -q", "ls tests", False),
        ("cd app && make", "cd app && cat Makefile", False),
        ("make 2>&1 | tail", "git log 2>&1 | tail", False),
        ("cat > a.sh <<EOF\nmake\nEOF", "make", False),
        ("python3 a.py", "PYTHONPATH=. timeout 5 /usr/bin/python a.py", True),
        ("make", "rm -rf build && make", True),
        ("mkdir out; make", "make", True),
        (["bash", "-lc", "cd app && npm test"], "# Again\nsudo npm test", True),
        ("sh -c 'cat a/b c'", "cat c", True),
    ],
)
def test_a_retry_of_a_command_runs_the_same_program(failed, later, is_retry):
    case = session(
        *claude_call("a", "Bash", {"command": failed}, "Exit code 1", True),
        *claude_call("b", "Bash", {"command": later}, "ok"),
    )
    assert (("retry", "Bash") in found(case)) == is_retry


def test_other_commands_may_come_between_and_a_failure_has_one_retry():
    commands = [("make | tee log", True), ("ls", False), ("make", True), ("make", False), ("tee x", False)]
    turns = [
        claude_call(str(n), "Bash", {"command": line}, "", failed)
        for n, (line, failed) in enumerate(commands)
    ]
    decisions = extract_decisions(session(*(turn for call in turns for turn in call)))
    assert [(d.step, d.retry_count) for d in decisions if d.type == "retry"] == [("m6.1", 2), ("m8.1", 3)]


@pytest.mark.parametrize(
    ("tool", "result", "has_failed"),
    [
        ("bash", "<returncode>2</returncode>\n<output></output>", True),
        ("run_command", {"exit_code": 1, "stdout": ""}, True),
        ("shell", {"output": "", "metadata": {"exit_code": 127}}, True),
        ("terminal", "No rule\n[Command finished with exit code 2]", True),
        ("bash", {"returncode": 0, "output": "Error: none found"}, False),
        ("bash", "Wall time: 1s\nProcess exited with code 0\nOutput:\nExit code: 1", False),
        ("get_job", {"exit_code": 1}, False),
    ],
)
def test_an_exit_code_counts_in_any_format(tool, result, has_failed):
    said = result if type(result) is str else json.dumps(result)
    spans = traces.otlp([Span(1, "tool", tool, None, result=said)])
    trajectory, log = build.atif(), build.inspect_log()
    del trajectory["steps"][3:], log["samples"][0]["events"][2:]
    trajectory["steps"][2]["tool_calls"][0]["function_name"] = tool
    trajectory["steps"][2]["observation"]["results"] = [{"content": said}]
    log["samples"][0]["events"][1] |= {"function": tool, "result": said, "error": None}
    for document in ([*talk.user("Go."), *talk.calls(tool, said)], spans, trajectory, log):
        assert (("failure", tool) in found(traces.opened(document))) == has_failed


def test_harbor_keeps_the_flag_of_claude_code():
    trajectory = build.atif()
    for step, flag in zip(trajectory["steps"][2:], (False, True), strict=True):
        step["observation"]["results"][0]["extra"] = {"tool_result_is_error": flag}
    assert [kind for kind, _ in found(traces.opened(trajectory))] == ["tool_choice", "tool_choice", "failure"]


def test_a_call_cancelled_for_its_sibling_is_no_failure():
    cancelled = "<tool_use_error>Cancelled: parallel tool call Bash(ls) errored</tool_use_error>"
    case = session(*claude_call("a", "Read", {}, cancelled, True), *claude_call("b", "Read", {}, "ok"))
    assert [(d.type, d.outcome) for d in extract_decisions(case)] == [
        ("tool_choice", "cancelled"),
        ("tool_choice", "completed"),
    ]


@pytest.mark.parametrize(
    ("kind", "source", "outcome"),
    [
        ("user-rejected", "user_reject", "refused by a person"),
        ("user-rejected", "config", "refused by a rule"),
        ("permission-rule", "config", "refused by a rule"),
        (None, None, "failed"),
    ],
)
def test_who_denied_a_call(kind, source, outcome):
    call, (role, result, _) = claude_call("a", "Bash", {}, "Not allowed.", True)
    case = session(call, (role, result, {"toolDenialKind": kind, "permissionDecision": {"source": source}}))
    assert {d.outcome for d in extract_decisions(case)} == {outcome}


def runs_that_broke():
    log, results = build.inspect_log(), build.tau2()
    log["samples"][0]["error"] = {"message": "RuntimeError"}
    results["simulations"][0]["termination_reason"] = "agent_error"
    result = {
        "trial_name": "t",
        "verifier_result": None,
        "exception_info": {"exception_type": "RuntimeError"},
    }
    info = {"info": {"exit_status": "RuntimeError"}}
    return [
        {"log.json": log},
        {"results.json": results},
        {"t/result.json": result, "t/agent/trajectory.json": build.atif()},
        {"output.jsonl": {"instance_id": "a", "history": build.openhands(), "error": "RuntimeError"}},
        {"a.traj": build.swe_agent() | info},
        {"a.traj.json": build.mini_swe_agent() | info},
    ]


@pytest.mark.parametrize("files", runs_that_broke())
def test_a_run_that_ended_in_an_error_says_so(files):
    case = open_files(files)
    for opened in (case, open_files({"export": as_jsonl(case)})):
        last = extract_decisions(opened)[-1]
        assert (last.type, last.choice, last.outcome) == ("failure", "run", "ended in an error")
        assert last.error in ("RuntimeError", "agent_error")


@pytest.mark.parametrize("target", [{}, {"gen_ai.handoff.to_agent": "billing"}])
def test_a_hand_off_of_traceloop_is_one_delegation(target):
    keys = {"gen_ai.operation.name": "handoff", "gen_ai.handoff.from_agent": "triage"} | target
    spans = [
        Span(1, "workflow", "Agent Workflow", None),
        Span(2, "agent", "triage", times=(2, 5)),
        Span(3, "model", "m", 2, calls=["transfer_to_billing"]),
        Span(4, "handoff", "triage → unknown.handoff", 2, keys=keys),
        Span(6, "agent", "billing"),
    ]
    for arrived in (spans, [*spans[:2], *spans[3:]]):
        decisions = extract_decisions(traces.opened(traces.otlp(arrived)))
        assert [(d.type, d.choice, d.agent) for d in decisions] == [("delegation", "billing", "triage")]


def test_the_reported_logs_agree_with_their_answers(corpus):
    folder = corpus / "reported-more"
    for name, expected in json.loads((folder / "expected.json").read_text())["files"].items():
        if "choice_column" in expected:
            continue
        case = load(folder / name, strict=True)
        decisions = extract_decisions(case)
        counts = Counter(d.type for d in decisions)
        counts["runs"] = len(case.graphs)
        tools = Counter(d.choice for d in decisions if d.type == "tool_choice")
        assert expected.pop("tools", tools) == tools, name
        question = expected.pop("question", "")
        assert any(question in (d.question or "") for d in decisions), name
        unsourced = [finding for finding in audit(case).findings if finding.kind == "unsourced_value"]
        values = sorted(finding.value for finding in unsourced)
        assert expected.pop("unsourced", values) == values, name
        for asked in expected.pop("sources", ()):
            last = [value for value in find_sources(case) if value.value == asked["value"]][-1]
            assert [source.role for source in last.sources] == asked["roles"], name
        assert {key: counts[key] for key in expected} == expected, name
