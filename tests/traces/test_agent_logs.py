"""The logs of coding agents and evaluations, and what goes wrong in counting them."""

import json
from collections import Counter

import pytest

from explorer import ExplorerError, explain, extract_decisions, find_sources, load, summarise
from tests.builders import agent_logs as build
from tests.builders.agent_logs import ASK, LOGS, claude_call, claude_lines, codex_call, codex_lines, lines
from tests.builders.exports import as_jsonl
from tests.builders.records import open_files

RECOVERY = [(kind, "bash") for kind in ("tool_choice", "failure", "retry", "tool_choice")]


def made(case):
    return [(d.type, d.choice) for d in extract_decisions(case)]


def told(case):
    return " ".join(problem.message for problem in case.problems)


def opened(**documents):
    return open_files({name: json.dumps(each) for name, each in documents.items()})


@pytest.mark.parametrize("name", LOGS)
def test_one_run_in_every_dress(name):
    case = open_files(LOGS[name])
    assert (case.formats, len(case.graphs), made(case)) == ([name.split()[0]], 1, RECOVERY)
    assert {d.question for d in extract_decisions(case)} == {ASK}
    assert all(problem.harmless for problem in case.problems)
    again = open_files({"export": as_jsonl(case)})
    assert (made(again), find_sources(again)) == (RECOVERY, find_sources(case))


@pytest.mark.parametrize("folder", ["agent-logs", "reported"])
def test_every_sample_agrees_with_its_expected_counts(corpus, folder):
    for name, expected in json.loads((corpus / folder / "expected.json").read_text())["files"].items():
        case = load(corpus / folder / name)
        nodes = [node for _, node in case.decisions()]
        found = Counter(node.type for node in nodes)
        found.update(
            runs=len(case.graphs),
            decisions=len(nodes),
            warns=bool(case.problems),
            tool_calls=found["tool_choice"],
            failed_tool_calls=found["failure"],
            delegations=found["delegation"],
        )
        tools = Counter(node.choice for node in nodes if node.type == "tool_choice")
        assert expected.pop("tools", tools) == tools, name
        assert expected.pop("question", "") in ((nodes[0].question or "") if nodes else ""), name
        assert {key: found[key] for key in expected} == expected, name


def delegating(*agents, **told):
    calls = (
        claude_call(
            f"t-{name}",
            "Agent",
            {"subagent_type": "Explore", "prompt": f"Do {name}."},
            "Done.",
            **dict.fromkeys(told, name),
        )
        for name in agents
    )
    return claude_lines([("user", "Look around."), *(turn for call in calls for turn in call)])


def test_a_projects_folder_of_claude_code():
    failing = claude_lines([("user", "Do a."), *claude_call("x", "bash", {}, "No.", True)], agent="a")
    files = {
        "p/s1.jsonl": lines(delegating("a", "b", "lost", agentId=True)),
        "p/s1/subagents/agent-a.jsonl": lines(failing),
        "p/s1/subagents/agent-a.meta.json": '{"agentType": "Explore"}',
        "p/s1/subagents/agent-b.jsonl": lines(
            claude_lines([("user", "Do b."), *claude_call("y", "bash", {}, "Error: 1")], agent="b")
        ),
        "p/s1/tool-results/long.txt": json.dumps([{"role": "user", "content": "No log."}]),
        "p/memory/MEMORY.md": "# Notes",
        "p/s2.jsonl": lines([{"type": "summary", "summary": "Nothing", "leafUuid": "z"}]),
    }
    case = open_files(files)
    assert (list(case.graphs), case.formats) == (["s1"], ["claude-code"])
    assert Counter(kind for kind, _ in made(case)) == {"tool_choice": 5, "delegation": 3, "failure": 1}
    assert [problem.harmless for problem in case.problems] == [True] * 3
    assert "its file is not here" in told(case) and "with 2 more like it" in told(case)
    assert [each.rpartition(":")[2] for each in explain(case, "x").why] == ["tool_choice", "delegation"]
    assert "system prompt" in summarise(case).coverage["replay"].reason


def test_an_early_sub_agent_inside_the_session_is_found_by_its_prompt():
    child = [
        {k: v for k, v in line.items() if k != "agentId"}
        for line in build.claude_code(agent="a", ask="Do a.")
    ]
    parent = delegating("a")
    case = open_files({"s1.jsonl": lines([*parent[:2], *child, *parent[2:]])})
    assert made(case) == [("tool_choice", "Agent"), ("delegation", "Explore"), *RECOVERY]


def test_lines_that_a_resumed_session_repeats_count_once():
    first = build.claude_code()
    later = claude_lines(
        [("user", "Again."), *claude_call("c9", "Read", {"path": "harvest-2291.csv"}, "ok")], "s2", start=20
    )
    case = open_files({"b.jsonl": lines([*first, *first[:3], *later]), "a.jsonl": lines(first)})
    assert sorted(made(case)) == sorted([*RECOVERY, ("tool_choice", "Read")])
    assert [value.status for value in find_sources(case, graph="s2")] == ["copied"]


def test_what_claude_code_injects_is_no_question_and_a_refusal_is_named():
    turns = [
        ("user", "<command-name>/review</command-name>\n<command-args>42</command-args>"),
        ("user", "You review code.", {"isMeta": True}),
        ("user", "<local-command-stdout>ok</local-command-stdout>"),
        *claude_call("c", "Edit", {}, "The user doesn't want to proceed with this tool use.", True),
    ]
    decisions = extract_decisions(open_files({"s.jsonl": lines(claude_lines(turns))}))
    assert {(d.question, d.outcome) for d in decisions} == {("/review 42", "refused by a person")}


def test_a_codex_fork_repeats_its_parents_calls():
    parent = build.codex() + codex_lines(codex_call("s", "spawn_agent", {}, '{"agent_id": "t2"}'))[2:]
    child = build.codex("t2", forked_from_id="t1", agent_nickname="Ada")
    case = open_files({"a": lines(parent), "b": lines([child[0], *parent[:-1], *child[1:]])})
    assert made(case) == [*RECOVERY, ("tool_choice", "spawn_agent"), ("delegation", "Ada"), *RECOVERY]


def test_a_command_that_prints_an_exit_code_has_not_failed():
    output = "Chunk ID: 1\nProcess exited with code 0\nOutput:\nProcess exited with code 1\nError: none"
    assert made(open_files({"a": lines(codex_lines(codex_call("c", "cat", {}, output)))})) == [
        ("tool_choice", "cat")
    ]


def test_a_harbor_trial_with_a_sub_agent_and_a_continuation():
    main, later = build.atif("main"), build.atif("later")
    main["steps"][3]["observation"]["results"][0]["subagent_trajectory_ref"] = [{"trajectory_id": "helper"}]
    main |= {
        "subagent_trajectories": [build.atif("helper")],
        "continued_trajectory_ref": "trajectory.cont-1.json",
    }
    for step in later["steps"][:3]:
        step["is_copied_context"] = True
    result = {"trial_name": "rows__1", "task_name": "rows", "verifier_result": {"rewards": {"reward": 1}}}
    case = opened(
        **{"t/agent/trajectory.json": main, "t/agent/trajectory.cont-1.json": later, "t/result.json": result}
    )
    assert made(case) == [*RECOVERY, ("delegation", "helper"), *RECOVERY, ("tool_choice", "bash")]
    assert [(g.id, g.trace.task, g.trace.reward) for g in case.graphs.values()] == [("rows__1", "rows", 1)]


def test_the_customers_calls_in_tau2_are_not_the_agents():
    results = build.tau2()
    results["simulations"][0]["messages"] += [
        {"role": "user", "tool_calls": [{"id": "u", "name": "reboot", "arguments": {}}]},
        {"role": "tool", "id": "u", "content": "Done.", "requestor": "user"},
    ]
    case = opened(results=results)
    assert (made(case), len(case.problems)) == (RECOVERY, 1)


def test_transfers_and_delegates():
    session, events = build.adk(), build.openhands()
    session["events"][-1]["actions"] = {"transferToAgent": "packer"}
    assert made(opened(s=session)) == [*RECOVERY, ("delegation", "packer")]
    start = {"id": 90, "source": "agent", "action": "delegate", "args": {"agent": "Browser"}}
    end = {"id": 91, "source": "agent", "observation": "delegate", "cause": 90, "content": "Done."}
    assert made(opened(e=[start, *events, end])) == [
        ("tool_choice", "delegate"),
        ("delegation", "Browser"),
        *RECOVERY,
    ]


@pytest.mark.parametrize(
    "messages",
    [
        [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": [{"type": "quantum_tool_use", "id": "q", "name": "x"}]},
        ],
        [{"role": "user", "content": "Hi"}, {"type": "quantum_call", "id": "q"}],
        claude_lines([("assistant", [{"type": "quantum_tool_use", "id": "q", "name": "x"}])]),
        codex_lines([{"type": "quantum_call", "call_id": "q"}]),
    ],
)
def test_what_looks_like_a_call_is_counted_by_its_type(messages):
    case = opened(log=messages)
    assert made(case) == []
    assert "1 item: its type is 'quantum_" in told(case)


def test_opa():
    events = [
        {"level": "info", "msg": "Initializing server."},
        build.opa_event(1, result={"allow": False, "why": ["too soon"]}),
        build.opa_event(2, erased=["/input"]),
    ]
    case = open_files({"opa.log": lines(events)})
    denied, undefined = (node for _, node in case.decisions())
    assert (denied.choice, denied.inputs, denied.tags) == ("false", {"amount": 1}, ("policy main@r7",))
    assert (explain(case, "d1").where, undefined.choice, undefined.consumed) == (["amount"], None, None)
    assert "1 line: other output" in told(case) and "is not `false`" in told(case)


def test_a_refusal_says_what_the_file_seems_to_be():
    with pytest.raises(ExplorerError, match=r"seems to be Claude Code's history.*`projects`"):
        opened(history={"display": "hi", "project": "/srv", "timestamp": 1})
