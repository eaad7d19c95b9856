"""What we read from the logs of the real Codex and Claude Code, against what their server was sent."""

import json
import subprocess
from collections import Counter

import pytest

from explorer import Endpoint, extract_decisions, find_sources, load, replay
from tests.builders import model_apis
from tests.builders.exports import as_jsonl
from tests.builders.records import open_files
from tests.builders.servers import model_server
from .agents import INSTALLED, ClaudeCode, Codex, scripted

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (INSTALLED / "installed").exists(), reason="Run: make makers"),
]
COMPACTED = "gap_compacted"
OLDER_MODEL = "gpt-5.5"
"""It calls tools directly, and not from scripts."""


def script(source):
    return [("exec", source)]


def command(line, **more):
    return script(f"text(await tools.exec_command({json.dumps({'cmd': line, **more})}));")


def bash(*lines):
    return [("Bash", {"command": line}) for line in lines]


def patch(change):
    return f"await tools.apply_patch(`*** Begin Patch\n{change}\n*** End Patch`);"


CODEX = {
    "Count the crates": [
        command("cat crates.txt; exit 2"),
        script(
            'const [a] = await Promise.all([tools.exec_command({cmd: "cat order.txt"}),'
            ' tools.exec_command({cmd: "exit 3"})]); text(a.output);'
        ),
        command("touch crates.txt"),
        script('for (const n of ["a", "b"]) await tools.exec_command({cmd: `echo ${n}`});'),
        script(patch("*** Add File: a.txt\n+hi") + patch("*** Update File: no.txt\n@@\n-a\n+b")),
        [("collaboration.spawn_agent", {"task_name": "clerk", "message": "Find the pallet"})],
        [("collaboration.wait_agent", {"timeout_ms": 60_000})],
    ],
    "Find the pallet": [command("cat pallet.txt"), "It is PAL-7731."],
    "Go on": [command("echo PAL-7731")],
    "Try another way": [command("echo fork", order_id="ORD-48213", crate_id="CRT-90417")],
    "And again": [command("echo again")],
    "Sum up": [command("echo compacted")],
    "Call it directly": [[("exec_command", {"cmd": "exit 2"})], [("exec_command", {"cmd": "touch x"})]],
}
CLAUDE = {
    "Count the crates": [
        bash("cat crates.txt", "ls"),
        bash("cat order.txt"),
        bash("touch crates.txt"),
        [("Agent", {"description": "Find", "prompt": "Find the pallet", "run_in_background": False})],
    ],
    "Find the pallet": [bash("cat pallet.txt"), "It is PAL-7731."],
    "Go on": [bash("ls -a")],
    "Try another way": [
        [
            (
                "Skill",
                {"skill": "book", "order_id": "ORD-48213", "account": "ACC-99120", "crate_id": "CRT-90417"},
            )
        ]
    ],
    "And again": [bash("ls -t")],
    "Forget that": [[("book", {"pallet_id": "PAL-7731", "file_id": "LATE-5512"})]],
    "Sum up": [bash("ls -r")],
    "Use a workflow": [
        [
            (
                "Workflow",
                {
                    "script": "export const meta = {name: 'check', description: 'Check'};\n"
                    "await parallel(['left', 'right'].map(side => () => agent(`Look ${side}`)))"
                },
            )
        ]
    ],
    "Look left": [bash("ls -1")],
    "Look right": [bash("ls -l")],
}


def stock(agent):
    (agent.work / "order.txt").write_text("ORD-48213")
    (agent.work / "pallet.txt").write_text("PAL-7731")
    for name in ("CLAUDE.md", "AGENTS.md"):
        (agent.work / name).write_text("Our account is ACC-99120.")
    subprocess.run(["git", "init", "--quiet", agent.work], check=True)


@pytest.fixture(scope="module")
def codex(tmp_path_factory):
    with scripted(Codex, tmp_path_factory.mktemp("codex"), CODEX) as agent:
        stock(agent)
        first = agent.run("Count the crates")
        agent.run("resume", first, "Go on")
        fork = agent.run("fork", first, "Try another way")
        agent.run("resume", first, "And again")
        agent.run("-c", "model_auto_compact_token_limit=500", "resume", first, "Sum up")
        direct = agent.run("--model", OLDER_MODEL, "Call it directly")
    return agent, load(agent.logs, strict=True), (first, fork, direct)


@pytest.fixture(scope="module")
def claude(tmp_path_factory):
    with scripted(ClaudeCode, tmp_path_factory.mktemp("claude"), CLAUDE) as agent:
        stock(agent)
        first = agent.run("Count the crates")
        agent.run("Go on", "--resume", first)
        written = next(agent.logs.rglob(f"{first}.jsonl")).read_text().splitlines()
        last_reply = [line for line in map(json.loads, written) if line["type"] == "assistant"][-1]
        fork = agent.run("Try another way", "--resume", first, "--fork-session")
        (agent.work / "LATE-5512").touch()
        agent.run("And again", "--resume", first)
        agent.run("Forget that", "--resume", first, "--resume-session-at", last_reply["uuid"])
        agent.run("/compact", "--resume", first)
        agent.run("Sum up", "--resume", first)
        workflow = agent.run("Use a workflow")
    return agent, load(agent.logs, strict=True), (first, fork, workflow)


@pytest.fixture(params=["codex", "claude"])
def either(request):
    return request.getfixturevalue(request.param)


def outline(case, graph):
    decisions = extract_decisions(case, graph)
    return [(d.choice, d.outcome) for d in decisions if d.type == "tool_choice"]


def statuses(case, graph):
    return {value.value: value.status for value in find_sources(case, graph=graph)}


def model_calls(case):
    """By the id of each call that the model made."""
    steps = ((graph, step) for graph in case.graphs.values() for _, step in graph.call_steps())
    return [(step.call_id, graph.flow.call_of(step)) for graph, step in steps if "#" not in step.call_id]


def texts_in(value):
    """All that a request says to the model, apart from its tools."""
    if type(value) is str:
        yield value
    elif type(value) is list:
        for part in value:
            yield from texts_in(part)
    elif value.get("type") == "tool_use":
        yield json.dumps(value["input"])
    else:
        for key in ("system", "instructions", "messages", "input", "arguments", "content", "output", "text"):
            yield from texts_in(value.get(key) or [])


def words(texts):
    """Claude Code's billing header is no part of the prompt."""
    kept = (text for text in texts if not text.startswith("x-anthropic-billing-header"))
    return Counter(word for text in kept for word in text.replace('": ', '":').replace(', "', ',"').split())


def tool_names(request):
    added = [item for item in request.get("input", ()) if item.get("type") == "additional_tools"]
    listed = [tool for holder in (request, *added) for tool in holder.get("tools", ())]
    return {tool.get("name") for entry in listed for tool in entry.get("tools", [entry])}


def test_each_call_of_the_model_is_read_once(either):
    agent, case, runs = either
    assert sorted(case.graphs) == sorted(runs)
    assert sorted(call_id for call_id, _ in model_calls(case)) == sorted(agent.requests)


def test_a_whole_context_is_what_the_server_received(either):
    agent, case, _ = either
    whole = [(agent.requests[call_id], call) for call_id, call in model_calls(case) if not call.gap]
    assert len(whole) >= 12
    for request, call in whole:
        read, sent = words(message.text for message in call.context), words(texts_in(request))
        if request["model"] == OLDER_MODEL:
            # For this model, Codex takes a line out of the instructions that it saves.
            assert not sent - read and read - sent < words([call.context[0].text])
        else:
            assert read == sent
        assert call.tools is None or {tool.name for tool in call.tools} == tool_names(request)
        assert (call.model, call.input_tokens, call.output_tokens) == (request["model"], 1000, 7)


def test_an_export_has_the_same_sources(either):
    _, case, _ = either
    assert find_sources(open_files({"export": as_jsonl(case)})) == find_sources(case)


def test_codex_names_the_calls_in_its_scripts_and_their_outcomes(codex):
    _, case, (first, fork, direct) = codex
    failed, completed = ("exec_command", "failed"), ("exec_command", "completed")
    barred = "exec_command", "refused by a rule"
    assert outline(case, first) == [
        *(failed, completed, failed, barred, completed, completed),
        *(("apply_patch", "completed"), ("apply_patch", "failed")),
        *(("spawn_agent", "completed"), completed, ("wait_agent", "completed")),
        *(completed, completed, completed),
    ]
    assert (outline(case, fork), outline(case, direct)) == ([completed], [failed, barred])


def test_codex_reads_its_sub_agent_and_what_that_answered(codex):
    _, case, (first, _, _) = codex
    decisions = extract_decisions(case, first)
    (delegation,) = (d for d in decisions if d.type == "delegation")
    (spawn,) = (d for d in decisions if d.choice == "spawn_agent")
    assert delegation.path[-2] == spawn.step
    said = [message.text for message in case.graphs[first].flow.calls.conversations[0].messages]
    assert sum("It is PAL-7731." in text for text in said) == 1


def test_codex_is_cut_only_by_encryption_and_compaction(codex):
    _, case, (_, fork, _) = codex
    assert Counter(call.gap.code for _, call in model_calls(case) if call.gap) == {
        "gap_encrypted": 1,
        COMPACTED: 1,
    }
    found = statuses(case, fork)
    assert (found["ORD-48213"], found["CRT-90417"]) == ("copied", "no_source")


def test_a_codex_fork_without_its_origin_is_cut(codex):
    agent, _, (_, fork, _) = codex
    case = load(next(agent.logs.rglob(f"*{fork}.jsonl")))
    assert statuses(case, fork)["ORD-48213"] == "not_checked"
    assert [problem.message.code for problem in case.problems] == ["codex_origin_missing"]


def test_claude_codes_calls_stay_with_the_session_that_made_them(claude):
    _, case, (first, fork, workflow) = claude
    completed = "Bash", "completed"
    assert outline(case, first) == [
        *(("Bash", "failed"), completed, completed, ("Bash", "refused by a rule")),
        *(("Agent", "completed"), completed, completed, completed, ("book", "failed"), completed),
    ]
    assert outline(case, fork) == [("Skill", "failed")]
    assert Counter(d.type for d in extract_decisions(case, workflow)) == {"tool_choice": 3, "delegation": 2}


def test_claude_codes_values_are_checked(claude):
    _, case, (first, fork, _) = claude
    assert Counter(call.gap.code for _, call in model_calls(case) if call.gap) == {COMPACTED: 1}
    found = statuses(case, fork)
    assert (found["ORD-48213"], found["ACC-99120"], found["CRT-90417"]) == ("copied", "copied", "no_source")
    found = statuses(case, first)
    assert (found["PAL-7731"], found["LATE-5512"]) == ("copied", "no_source")


def replayed(case, graph, answer, **options):
    """The outcomes, and the shortest request."""
    with model_server(answer) as server:
        model = next(iter(case.graphs[graph].flow.calls.calls.values())).model
        result = replay(case, providers={model: Endpoint(model, server.url, **options)}, graph=graph)
    return result.nodes, min((sent.body for sent in server.requests), key=lambda body: len(str(body)))


def test_a_call_of_claude_code_is_replayed_with_its_prompt_and_tools(claude):
    agent, case, (_, fork, _) = claude
    [[(tool, given)]] = CLAUDE["Try another way"]
    call = {"type": "tool_use", "id": "c", "name": tool, "input": given}
    outcomes, sent = replayed(case, fork, model_apis.message(call), api="messages")
    ((_, step),) = case.graphs[fork].call_steps()
    original = agent.requests[step.call_id]
    assert tool_names(sent) == tool_names(original)
    assert words(texts_in(sent)) == words(texts_in(original))
    assert (outcomes[0].replayed, outcomes[0].decision_agreed) == (tool, True)


def test_a_script_of_codex_is_replayed_as_the_model_wrote_it(codex):
    agent, case, (_, fork, _) = codex
    [[(tool, source)]] = CODEX["Try another way"]
    call = {"type": "custom_tool_call", "call_id": "c", "name": tool, "input": source}
    outcomes, sent = replayed(case, fork, model_apis.response(call), api="responses")
    ((_, step),) = case.graphs[fork].call_steps()
    assert tool_names(sent) == tool_names(agent.requests[step.call_id])
    assert words(texts_in(sent)) == words(texts_in(agent.requests[step.call_id]))
    assert (outcomes[0].replayed, outcomes[0].decision_agreed) == ("exec", True)
