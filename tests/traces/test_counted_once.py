"""A thing that happened once counts once, however often it was copied."""

import json
from copy import deepcopy

import pytest

from explorer import extract_decisions, load
from tests.builders import agent_logs as build
from tests.builders.agent_logs import LOGS, claude_call, claude_lines, codex_call, codex_lines, lines
from tests.builders.records import open_files, write_files
from tests.builders.traces import found

RECOVERY = [(kind, "bash") for kind in ("tool_choice", "failure", "retry", "tool_choice")]


def codes(case):
    return [problem.message.code for problem in case.problems]


def tools_by_run(case):
    return {name: [node.choice for node in graph.tool_calls] for name, graph in case.graphs.items()}


@pytest.mark.parametrize("name", LOGS)
def test_files_that_were_uploaded_twice(name):
    case = open_files(LOGS[name] | {f"again/{file}": text for file, text in LOGS[name].items()})
    assert (len(case.graphs), found(case)) == (1, RECOVERY)
    assert any("a copy of one in" in problem.message for problem in case.problems)
    assert all(problem.harmless for problem in case.problems)


def test_a_copy_under_another_name_but_not_equal_runs_in_one_file():
    run = json.dumps(build.swe_agent())
    assert found(open_files({"a.traj": run, "a (1).traj": run})) == RECOVERY
    assert found(open_files({"a.traj": f"{run}\n{run}", "b.traj": "{}"})) == RECOVERY * 2


@pytest.mark.parametrize("written", [build.claude_code(), build.codex()])
def test_an_earlier_state_of_a_session(written):
    case = open_files({"archived.jsonl": lines(written[:-3]), "live.jsonl": lines(written)})
    assert (found(case), [problem.file for problem in case.problems]) == (RECOVERY, ["archived.jsonl"])


def test_an_earlier_state_in_any_format_with_times():
    session = build.adk()
    case = open_files({"a.json": session | {"events": session["events"][:3]}, "b.json": session})
    assert (found(case), codes(case)) == (RECOVERY, ["run_copied"])


@pytest.mark.parametrize("written", [build.claude_code(), build.codex(), [build.adk()]])
def test_two_files_that_differ_are_both_shown(written):
    text = lines(written)
    case = open_files({"a.jsonl": text, "b.jsonl": text.replace("No such file", "No such thing")})
    assert len(case.graphs) == 2


def test_an_original_that_outlives_its_fork_keeps_its_calls():
    first = build.claude_code()
    went_on = claude_lines(claude_call("c8", "Read", {}, "ok"), start=90)
    own = claude_lines(claude_call("c9", "Edit", {}, "ok"), "s2", start=20)
    forked = {"type": "queue-operation", "timestamp": own[0]["timestamp"]}
    fork = [line | {"sessionId": "s2"} for line in (forked, *first, *own)]
    case = open_files({"a.jsonl": lines(fork), "b.jsonl": lines([*first, *went_on])})
    assert tools_by_run(case) == {"s1": ["bash", "bash", "Read"], "s2": ["Edit"]}


def test_a_side_question_is_no_run_no_delegation_and_not_the_answer():
    session, agent = build.claude_code(), "aside_question-1"
    asked = claude_lines([("user", "Why?"), ("assistant", "Because.")], agent=agent, start=30)
    side = [line | {"isSidechain": True, "agentId": agent} for line in (*session, *asked)]
    case = open_files({"s1.jsonl": lines(session), f"s1/subagents/agent-{agent}.jsonl": lines(side)})
    assert (found(case), case.problems, case.graphs["s1"].final_answer) == (RECOVERY, (), "212")


@pytest.mark.parametrize("has_file", [False, True])
@pytest.mark.parametrize("named", [{}, {"agentId": "a"}])
def test_a_sub_agent_in_progress_lines(has_file, named):
    task = claude_call("t", "Task", {"subagent_type": "scout", "prompt": build.ASK}, "Done.", agentId="a")
    parent, child = claude_lines([("user", "Go."), *task]), build.claude_code(agent="a")
    progress = [
        {"type": "progress", "sessionId": "s1", "parentToolUseID": "t"}
        | {
            "data": {"type": "agent_progress", "message": {"type": line["type"], "message": line["message"]}}
            | named
        }
        for line in child
    ]
    files = {"s1.jsonl": lines([*parent[:2], *progress, *parent[2:]])}
    case = open_files(files | ({"s1/subagents/agent-a.jsonl": lines(child)} if has_file else {}))
    assert (found(case), case.problems) == ([("tool_choice", "Task"), ("delegation", "scout"), *RECOVERY], ())


def test_forks_of_an_origin_that_is_gone_share_its_calls():
    def fork(name, tool):
        own = codex_lines(codex_call("c7", tool, {}, "ok"), name, forked_from_id="t1")
        return lines([own[0], *build.codex(), *own[2:]])

    case = open_files({"a": fork("t2", "ls"), "b": fork("t3", "cat")})
    assert tools_by_run(case) == {"t2": ["bash", "bash", "ls"], "t3": ["cat"]}


def test_unrelated_threads_may_use_the_same_call_ids():
    threads = {name: lines(codex_lines(codex_call("call_1", "ls", {}, "ok"), name)) for name in "ab"}
    assert tools_by_run(open_files(threads)) == {"a": ["ls"], "b": ["ls"]}


def test_codexs_approval_reviewer_is_part_of_its_run():
    reviewer = codex_lines([build.codex_said("assistant", "allow")], "t2", parent_thread_id="t1")
    reviewer[0]["payload"]["source"] = {"subagent": {"other": "guardian"}}
    case = open_files({"a": lines(build.codex()), "b": lines(reviewer)})
    assert (list(case.graphs), found(case), case.graphs["t1"].trace.files) == (["t1"], RECOVERY, ("a", "b"))


def test_threads_that_name_each_other_are_not_lost():
    def thread(name, other):
        base = {"thread_id": other, "end_ordinal_exclusive": 2}
        return lines(build.codex(name, parent_thread_id=other, history_base=base))

    case = open_files({"a": thread("t1", "t2"), "b": thread("t2", "t1")})
    assert (found(case).count(("tool_choice", "bash")), codes(case)) == (4, ["codex_origin_missing"] * 2)


def test_a_retried_evaluation_repeats_the_samples_that_had_finished():
    first = build.inspect_log()
    first["samples"][0]["uuid"] = "u1"
    retry = deepcopy(first)
    retry["samples"].append(retry["samples"][0] | {"id": 2, "uuid": "u2"})
    again = deepcopy(first)
    again["samples"][0]["uuid"] = "u3"
    assert len(open_files({"1.json": first, "2.json": retry}).graphs) == 2
    assert len(open_files({"1.json": first, "2.json": again}).graphs) == 2


def trial(name, **more):
    return {"trial_name": name, "task_name": "rows", "verifier_result": {"rewards": {"reward": 1}}} | more


def test_a_harbor_job_has_one_run_for_each_trial(tmp_path):
    files = {"job/config.json": {"jobs_dir": "jobs"}, "job/result.json": {"n_total_trials": 3}}
    for name in "ab":
        files |= {
            f"job/{name}/result.json": trial(name),
            f"job/{name}/agent/trajectory.json": build.atif(),
            f"job/{name}/agent/sessions/projects/-app/s.jsonl": lines(build.claude_code(name)),
            f"job/{name}/agent/episode-0/debug.json": build.completion_logs()[0],
            f"job/{name}/user-agent/trajectory.json": build.atif("customer"),
            f"job/{name}/verifier/reward.txt": "1",
        }
    files |= {
        "job/c/result.json": trial("c", step_results=[{"step_name": "write"}, {"step_name": "check"}]),
        "job/c/steps/check/agent/trajectory.json": build.atif("checker"),
        "job/c/steps/write/agent/trajectory.json": build.atif("writer"),
        "job/c/steps/write/agent/mini.traj.json": build.mini_swe_agent(),
    }
    write_files(tmp_path, files)
    case = load(tmp_path / "job", strict=True)
    runs = [(g.id, g.trace.agent, g.trace.reward, len(g.tool_calls)) for g in case.graphs.values()]
    assert runs == [("a", "a1", 1, 2), ("b", "a1", 1, 2), ("c", "writer", 1, 4)]
    assert [problem.message.values["number"] for problem in case.problems] == [11]
    assert list(load(tmp_path / "job/a", strict=True).graphs) == ["a"]


def test_a_trial_without_a_trajectory_keeps_the_agents_own_log():
    raised = {"exception_type": "AgentTimeoutError", "exception_message": "After 900 seconds"}
    case = open_files(
        {
            "t/result.json": trial("t", exception_info=raised),
            "t/agent/s.jsonl": lines(build.claude_code()),
            "t/agent/episode-0/debug.json": build.completion_logs()[0],
        }
    )
    assert [(d.type, d.choice) for d in extract_decisions(case)] == RECOVERY
    assert any("AgentTimeoutError: After 900 seconds" in problem.message for problem in case.problems)
