"""The sessions of further agents: what counts as a call, what each model had, and how each call ended."""

import json
from collections import Counter

import pytest

from explorer import extract_decisions, find_sources, load
from tests.builders import sessions as build
from tests.builders import traces
from tests.builders.exports import as_jsonl
from tests.builders.records import open_files
from tests.builders.samples import as_lines
from tests.builders.sessions import ASK, RUN, SESSIONS

RECOVERY = ["tool_choice", "failure", "retry", "tool_choice"]
_REQUEST = build.copilot_request()
DRESSES = {name: values for name, values in SESSIONS.items() if name != "cursor"} | {
    "gemini-cli as one object": [
        build.gemini_header() | {"messages": [line for line in build.gemini() if "id" in line]}
    ],
    "copilot-chat as changes": [
        {"kind": 0, "v": {"creationDate": build.AT * 1000, "requests": []}},
        {"kind": 2, "k": ["requests"], "v": [_REQUEST | {"response": [{"value": "W"}], "result": None}]},
        {"kind": 2, "k": ["requests", 0, "response"], "v": _REQUEST["response"], "i": 0},
        {"kind": 1, "k": ["requests", 0, "result"], "v": _REQUEST["result"]},
    ],
    "copilot-chat without rounds": [{"responderUsername": "C", "requests": [_REQUEST | {"result": {}}]}],
    "cline in XML": build.cline_xml(),
    "cline from Roo Code": build.roo(),
    "cline under messages": [{"sessionId": "s", "messages": build.cline()}],
    "opencode as messages": build.opencode()[0]["messages"],
    "pi without ids": [
        build.pi()[0],
        *({key: line[key] for key in ("type", "timestamp", "message")} for line in build.pi()[1:]),
    ],
    "goose exported": [{"id": "g", "working_dir": "/shop", "conversation": build.goose()[1:]}],
    "goose with an error": build.goose({"status": "error", "error": "-32603: No such folder"}),
    "sharegpt from Hermes": build.hermes(),
    "phoenix from the API": [{"data": build.phoenix(), "next_cursor": None}],
    "phoenix as a frame": build.phoenix_frame(),
}


def opened(*logs):
    return open_files({f"{number}.json": as_lines(values) for number, values in enumerate(logs)})


def kinds(case):
    return [decision.type for decision in extract_decisions(case)]


def calls(case):
    return [
        step for graph in case.graphs.values() for step in graph.trace.steps.values() if step.kind == "tool"
    ]


def codes(case):
    return [problem.message.code for problem in case.problems]


@pytest.mark.parametrize("name", DRESSES)
def test_one_run_in_every_dress(name):
    case = opened(DRESSES[name])
    assert (case.formats, len(case.graphs), kinds(case), codes(case)) == ([name.split()[0]], 1, RECOVERY, [])
    assert {decision.question for decision in extract_decisions(case)} == {ASK}
    assert [(json.loads(call.arguments), call.status) for call in calls(case)] == [
        (RUN, "failed"),
        (RUN, "completed"),
    ]
    again = open_files({"export": as_jsonl(case)})
    assert (kinds(again), find_sources(again)) == (RECOVERY, find_sources(case))


def test_cursors_calls_have_no_outcome():
    case = opened([*build.cursor(), {"type": "turn_ended", "status": "success"}])
    assert [(d.choice, d.question, d.outcome) for d in extract_decisions(case)] == [("Shell", ASK, None)] * 2
    assert codes(case) == []


def test_the_samples_agree_with_their_expected_counts(corpus):
    folder = corpus / "more-agents"
    files = json.loads((folder / "expected.json").read_text())["files"]
    for name in files:
        case = load(folder / name, strict=True)
        found = {
            "runs": len(case.graphs),
            "tool_calls": kinds(case).count("tool_choice"),
            "tools": Counter(call.name for call in calls(case)),
            "failed_tool_calls": kinds(case).count("failure"),
        }
        assert case.formats == [name.partition("/")[0]]
        files[name].pop("changed", None)
        assert {key: found[key] for key in files[name]} == files[name], name


@pytest.mark.parametrize(
    "name", ["gemini-cli", "copilot-cli", "copilot-chat", "cline", "opencode", "pi", "goose"]
)
def test_an_earlier_copy_of_a_session_adds_nothing(name):
    values = SESSIONS[name]
    case = opened(values[:-2] or values, values)
    assert (len(case.graphs), kinds(case), codes(case)) == (1, RECOVERY, ["run_copied"])


@pytest.mark.parametrize("order", [1, -1])
def test_a_fork_counts_only_its_own_calls(order):
    fork = [*build.PI_MESSAGES[:3], {"role": "user", "content": "Stop."}]
    fork += [*build.pi_call("c3", "", name="read"), *build.pi_call("c4", "", name="write")]
    case = opened(*[build.pi(), build.pi_lines(*fork, session="fork", began=30)][::order])
    made = {
        name: [d.choice for d in graph.decisions if d.type == "tool_choice"]
        for name, graph in case.graphs.items()
    }
    assert made == {"p1": ["bash", "bash"], "fork": ["read", "write"]}


def test_a_fork_with_new_ids_is_known_by_its_times():
    more = build.opencode_tool("c3", "read", output="")
    case = opened(
        [build.opencode_session("ses_2", ASK, *build.OPENCODE_TOOLS, more, began=9)], build.opencode()
    )
    assert sorted(call.name for call in calls(case)) == ["bash", "bash", "read"]


def test_two_runs_that_were_asked_the_same_are_no_copies():
    other = build.pi_lines(build.PI_MESSAGES[0], *build.pi_call("x", ""), session="other")
    case = opened(build.pi(), other)
    assert (len(calls(case)), codes(case), {call.request for call in calls(case)}) == (3, [], {ASK})


def test_what_cline_showed_is_not_counted_beside_its_history():
    files = {
        "tasks/17/api_conversation_history.json": build.cline(),
        "tasks/17/ui_messages.json": build.cline_ui(),
    }
    case = open_files({name: json.dumps(values) for name, values in files.items()})
    assert (list(case.graphs), kinds(case)) == (["17"], RECOVERY)


def test_gemini_keeps_the_result_that_the_model_had_before_it_was_masked():
    masked = build.gemini_call("c1", 2, "[masked]")
    case = opened([*build.gemini(), {"$set": {"messages": [masked[2], masked[3] | {"id": "new"}]}}])
    assert (kinds(case), codes(case)) == (RECOVERY, [])
    assert calls(case)[0].output.startswith("Output: 1 failed")


_BOOK = {"name": "cancel", "arguments": {"booking": "BK-48213"}}


def _rewound_gemini(undone):
    return [
        build.gemini_header(),
        build.gemini_said("ask", "user", "Hello.", 1),
        build.gemini_said("wrong", "user", "It is BK-48213.", 2),
        *build.gemini_call("c1", 3, "Done."),
        *[{"$rewindTo": "wrong"}] * undone,
        build.gemini_said("again", "user", "Cancel it.", 5),
        *build.gemini_call("c2", 6, "Done.", "cancel", _BOOK["arguments"]),
    ]


def _rewound_pi(undone):
    said = [{"role": "user", "content": words} for words in ("Hello.", "It is BK-48213.", "Cancel it.")]
    lines = build.pi_lines(
        *said[:2], *build.pi_call("c1", "Done."), said[2], *build.pi_call("c2", "Done.", **_BOOK)
    )
    lines[5]["parentId"] = "e1" if undone else "e4"
    return lines


def _rewound_copilot(undone):
    return build.copilot_events(
        *build.COPILOT_OPENING,
        ("user.message", {"content": "It is BK-48213."}),
        *build.copilot_call("c1", "Done."),
        *[("session.snapshot_rewind", {"upToEventId": "e3"})] * undone,
        ("user.message", {"content": "Cancel it."}),
        *build.copilot_call("c2", "Done.", **_BOOK),
    )


@pytest.mark.parametrize("undone", [False, True])
@pytest.mark.parametrize("log", [_rewound_gemini, _rewound_pi, _rewound_copilot])
def test_a_rewound_turn_happened_and_is_no_source(log, undone):
    case = opened(log(undone))
    (value,) = (value for value in find_sources(case) if value.value == "BK-48213")
    assert (len(case.graphs), len(calls(case)), bool(value.sources)) == (1, 2, not undone)
    assert codes(case) == []
    assert find_sources(open_files({"export": as_jsonl(case)})) == find_sources(case)


def test_pi_goes_back_to_a_branch_that_it_had_left():
    lines = _rewound_pi(undone=True)
    more = build.pi_lines(*[{"role": "user", "content": "Now."}] * 7, *build.pi_call("c3", "Done.", **_BOOK))
    more[7]["id"], more[7]["parentId"], more[8]["parentId"] = "back", "e4", "back"
    case = opened([*lines, *more[7:]])
    assert [bool(value.sources) for value in find_sources(case) if value.value == "BK-48213"] == [False, True]


def test_what_opencode_printed_counts_once_beside_its_export():
    (export,) = build.opencode()
    printed = [
        {"type": "tool_use", "timestamp": build.AT * 1000 + number, "sessionID": export["info"]["id"]}
        | {"part": part | {"messageID": f"m{number}"}}
        for number, part in enumerate(build.OPENCODE_TOOLS)
    ]
    assert kinds(opened(printed)) == RECOVERY
    both = opened(printed, [export])
    assert (kinds(both), codes(both), {call.request for call in calls(both)}) == (
        RECOVERY,
        ["run_copied"],
        {ASK},
    )


def _gemini_ending(told, status):
    return [build.gemini_header(), *build.gemini_call("c1", 2, told, status=status)]


def _copilot_ending(**end):
    return build.copilot_events(*build.COPILOT_OPENING, *build.copilot_call("c1", "", **end))


def _cline_ending(told):
    return build.cline(told=[told, ""])[:3]


def _roos_ending(tool, told):
    result = {"type": "tool_result", "tool_use_id": "c1", "content": told}
    return [build.cline()[0], build.cline_reply(1, build.tool_use("c1", tool)), build.cline_user(2, result)]


def _opencode_ending(error=None, **state):
    state = {"status": "error", "error": error} if error else state
    return [build.opencode_session("ses_1", ASK, build.opencode_tool("c1", **state))]


def _stopped_by_opencode(why):
    return _opencode_ending(output=f"a\n<shell_metadata>\n{why}\n</shell_metadata>", metadata={"exit": None})


def _copilot_chat_ending(**part):
    request = _REQUEST | {"response": [build.terminal_part("s", None, **part)], "result": {}}
    return [{"responderUsername": "C", "requests": [request]}]


_DECLINED = [{"type": "text", "text": "The user has declined to run this tool. DO NOT attempt it again."}]
REFUSED, BARRED = "refused by a person", "refused by a rule"
_CUT_SHORT = build.pi_call("c1", "")[0] | {"stopReason": "aborted"}


@pytest.mark.parametrize(
    ("log", "outcome"),
    [
        (_gemini_ending("[Operation Cancelled] Reason: User denied execution.", "cancelled"), REFUSED),
        (_gemini_ending("[Operation Cancelled] Reason: User cancelled operation", "cancelled"), "cancelled"),
        (
            _gemini_ending("Output: a\nExit Code: 1\n" + "more\n" * 9 + "Process Group PGID: 1", "success"),
            "completed",
        ),
        (_gemini_ending("No such tool", "error"), "failed"),
        (_copilot_ending(success=False, error={"message": "No.", "code": "rejected"}), REFUSED),
        (_copilot_ending(result={"content": "<exited with exit code 127>"}), "failed"),
        (_copilot_ending(result={"content": "Error: none\n<exited with exit code 0>"}), "completed"),
        (_copilot_chat_ending(isConfirmed={"type": 0}), REFUSED),
        (_cline_ending("The user denied this operation."), REFUSED),
        (_cline_ending('{"status":"denied","feedback":"No"}'), REFUSED),
        (_cline_ending('{"status":"error","message":"The tool execution failed"}'), "failed"),
        (_cline_ending("The tool execution failed with the following error:\n<error>"), "failed"),
        (
            _cline_ending("Skipping tool [execute_command] due to user rejecting a previous tool."),
            "cancelled",
        ),
        (_cline_ending("Command timed out after 30 seconds. Running in background."), "still running"),
        (_opencode_ending("The user rejected permission to use this specific tool call."), REFUSED),
        (_opencode_ending("Tool execution aborted"), "cancelled"),
        (_opencode_ending("Could not find oldString"), "failed"),
        (build.pi_lines(*build.pi_call("c1", "Skipped due to queued user message.", True)), "cancelled"),
        (build.pi_lines(_CUT_SHORT), "cancelled"),
        (build.goose({"status": "success", "value": _DECLINED})[:4], REFUSED),
        (build.goose({"status": "error", "error": "-32603: Interrupted by the user"})[:4], "cancelled"),
        (build.goose({"status": "success", "value": {"structuredContent": {"exit_code": 2}}})[:4], "failed"),
        (_gemini_ending("Tool execution denied by policy.", "error"), BARRED),
        (_gemini_ending("Command was cancelled by user before it could complete.", "success"), "cancelled"),
        (_gemini_ending("Command was automatically cancelled because it exceeded", "success"), "failed"),
        (_copilot_ending(success=False, error={"message": "No.", "code": "denied"}), BARRED),
        (_copilot_ending(shellExecution={"exitCode": 2}), "failed"),
        (_copilot_ending(result={"contents": [{"type": "shell_exit", "exitCode": 2}]}), "failed"),
        (_cline_ending("Command executed in terminal. Process terminated by signal SIGKILL"), "failed"),
        (
            _roos_ending("apply_diff", "Unable to apply diff to file: a\n\n<error_details>\nNo match"),
            "failed",
        ),
        (_roos_ending("read_file", "File: a\nError: no such file"), "failed"),
        (_roos_ending("read_file", "<files>\n<file><path>a</path><error>Not found</error>"), "failed"),
        (_roos_ending("read_file", "File: a\nStatus: Denied by user"), REFUSED),
        (_roos_ending("read_file", "Error: the first line of a log"), "completed"),
        (_roos_ending("edit", '{"status":"error","message":"Access blocked by .rooignore"}'), BARRED),
        (_opencode_ending("The user has specified a rule which prevents you from using this"), BARRED),
        (_opencode_ending(tool="invalid", output="The arguments provided are invalid"), "failed"),
        (_opencode_ending(status="running"), "still running"),
        (_stopped_by_opencode("User aborted the command"), "cancelled"),
        (_stopped_by_opencode("shell tool terminated command after exceeding timeout 9 ms"), "failed"),
    ],
)
def test_an_outcome_is_what_happened(log, outcome):
    case = opened(log)
    assert [call.status for call in calls(case)] == [outcome]
    assert ("failure" in kinds(case)) == (outcome in ("failed", REFUSED, BARRED))


def test_clines_question_is_what_the_person_last_typed():
    feedback = "The user has provided feedback on the results.\n<feedback>\nAdd a test.\n</feedback>"
    history = [
        *build.cline()[:1],
        build.cline_reply(1, build.tool_use("c1", "read_file")),
        build.cline_user(2, "[read_file for 'a'] Result:\n<task>\nNot mine.\n</task>"),
        build.cline_reply(3, "Hm."),
        build.cline_user(4, "[ERROR] You did not use a tool in your previous response!"),
        build.cline_reply(5, build.tool_use("c2", "attempt_completion")),
        build.cline_user(6, "[attempt_completion] Result:", feedback),
        build.cline_reply(7, build.tool_use("c3")),
    ]
    assert [call.request for call in calls(opened(history))] == [ASK, ASK, "Add a test."]


def _copilot_delegating():
    asked, started, ended = build.copilot_call("t1", "Done.", "task", {})
    inner = [(*event, "helper") for event in build.copilot_call("c1", "")]
    begun = ("subagent.started", {"toolCallId": "t1", "agentName": "explore"}, "helper")
    return [build.copilot_events(*build.COPILOT_OPENING, asked, started, begun, *inner, ended)]


_TASK = build.opencode_tool(
    "t1", "task", {"subagent_type": "explore"}, output="", metadata={"sessionId": "ses_2"}
)


def _goose_delegating():
    parent = build.goose(
        {"status": "success", "value": {"content": [], "_meta": {"subagent_session_id": "g2"}}}
    )
    child = build.goose()
    header = child[0] | {"id": "g2", "session_type": "sub_agent"}
    return [parent[:4], [header, *child[4:]]]


def _copilot_chat_delegating():
    started = {"toolCalls": [{"id": "t1__vscode-7", "name": "runSubagent", "arguments": "{}"}]}
    inner = build.terminal_part("c1", 0, subAgentInvocationId="t1")
    request = _REQUEST | {"response": [inner], "result": {"metadata": {"toolCallRounds": [started]}}}
    return [[{"responderUsername": "C", "requests": [request]}]]


DELEGATING = {
    "goose": _goose_delegating(),
    "copilot-chat": _copilot_chat_delegating(),
    "copilot": _copilot_delegating(),
    "opencode": [
        [build.opencode_session("ses_1", ASK, _TASK)],
        [build.opencode_session("ses_2", "Look.", build.OPENCODE_TOOLS[1], parentID="ses_1")],
    ],
    "gemini": [
        [build.gemini_header(), *build.gemini_call("t1", 1, "", "explore", {}, agentId="g2")],
        [build.gemini_header("g2", kind="subagent"), *build.gemini_call("c1", 2, "")],
    ],
}


@pytest.mark.parametrize("name", DELEGATING)
def test_a_sub_agent_is_inside_the_call_that_started_it(name):
    case = opened(*DELEGATING[name])
    assert (len(case.graphs), kinds(case), codes(case)) == (
        1,
        ["tool_choice", "delegation", "tool_choice"],
        [],
    )
    assert calls(case)[1].id.startswith(f"{calls(case)[0].id}-a1/")
    assert calls(case)[1].agent == (None if name in ("goose", "copilot-chat") else "explore")


def test_a_sub_agent_without_its_parent_or_its_session_is_named():
    parent, child = DELEGATING["opencode"]
    assert codes(opened(parent)) == ["sub_agent_session_missing"]
    assert codes(opened(child)) == ["sub_agent_not_started"]


def test_a_command_that_the_person_ran_is_no_decision():
    typed = ("tool.user_requested", {"toolCallId": "u", "toolName": "local_shell", "arguments": RUN})
    events = build.copilot_events(*build.COPILOT_OPENING, typed, *build.copilot_call("u", "")[1:])
    ran = build.pi_lines({"role": "bashExecution", "command": "ls", "output": "", "exitCode": 1})
    export = build.opencode_session("ses_1", ASK, build.OPENCODE_TOOLS[0])
    export["messages"][0]["parts"][1]["text"] = "The following tool was executed by the user"
    del export["messages"][0]["parts"][0]
    case = opened(events, ran, [export])
    assert (len(case.graphs), kinds(case), codes(case)) == (3, [], [])


def test_copilots_debug_export():
    call = {"id": "c1", "kind": "toolCall", "tool": "read_file", "args": "{}"}
    logs = [
        {"id": "r1", "kind": "request", "name": "panel/editAgent", "response": {"message": ["I will look."]}},
        call | {"response": ["ERROR while calling tool: No such file"]},
    ]
    case = opened([{"exportedAt": build.iso(0), "prompts": [{"prompt": ASK, "logs": logs}]}])
    assert [(d.type, d.question) for d in extract_decisions(case)] == [("tool_choice", ASK), ("failure", ASK)]


def test_parallel_calls_in_sharegpt_share_one_observation():
    asked = json.dumps([{"name": name, "arguments": {}} for name in "ab"])
    turns = [("human", ASK), ("function_call", asked), ("observation", '["One", "Error: two"]')]
    case = opened([{"conversations": [{"from": speaker, "value": words} for speaker, words in turns]}])
    assert [(call.name, call.output, call.failed) for call in calls(case)] == [
        ("a", "One", False),
        ("b", "Error: two", True),
    ]


def test_langsmiths_batches_are_as_its_runs():
    runs = traces.langsmith(traces.failing_run())
    ended = ("end_time", "outputs", "error")
    posts = [{key: value for key, value in run.items() if key not in ended} for run in runs]
    patches = [{key: run.get(key) for key in ("id", *ended)} for run in runs]
    expected = [(d.id, d.outcome) for d in extract_decisions(opened(runs))]
    for batches in ([{"post": posts, "patch": patches}], [{"patch": patches}, {"post": posts, "patch": []}]):
        case = opened(batches)
        assert ([(d.id, d.outcome) for d in extract_decisions(case)], codes(case)) == (expected, [])


def test_a_patch_is_known_by_its_place_in_the_trace():
    run = "4f1c2a9e-0000-4000-8000-000000000001"
    place = {"dotted_order": f"20260302T090000000000Z{run}", "trace_id": run}
    post = place | {"id": run, "name": "search", "run_type": "tool", "start_time": build.iso(0)}
    case = opened([{"post": [post], "patch": [place | {"end_time": build.iso(1), "error": "No."}]}])
    assert ([call.error for call in calls(case)], codes(case)) == (["No."], [])


def test_phoenix_is_known_though_its_first_spans_have_no_kind():
    spans = build.phoenix()
    plain = [
        spans[0] | {"span_kind": "UNKNOWN", "context": {"trace_id": "other", "span_id": f"http{number}"}}
        for number in range(60)
    ]
    assert kinds(opened([*plain, *spans])) == RECOVERY


def test_gemini_counts_a_call_whose_id_was_used_before():
    again = [
        line | {"id": f"later-{line['id']}"} for line in build.gemini_call("c1", 6, "Late.") if "id" in line
    ]
    case = opened([*build.gemini(), *again])
    assert ([call.output[:9] for call in calls(case)], codes(case)) == (["Output: 1"] * 2 + ["Late."], [])


def test_geminis_compressed_history_is_no_new_turn():
    kept = {"functionCall": {"name": "run_shell_command", "args": RUN}}
    history = [
        build.gemini_said("summary", "user", "<state_snapshot>It is BK-48213.</state_snapshot>", 6),
        build.gemini_said("thanks", "gemini", "Got it.", 6),
        build.gemini_said("ask-again", "user", "An old request.", 6),
        {"id": "old", "type": "gemini", "content": [kept]},
    ]
    later = build.gemini_call("c3", 7, "Done.", "cancel", _BOOK["arguments"])
    case = opened([*build.gemini(), {"$set": {"messages": history}}, *later])
    assert [(call.name, call.request) for call in calls(case)][2:] == [("cancel", ASK)]
    (graph,) = case.graphs.values()
    assert [message.kind for message in graph.flow.calls.conversations[0].messages].count("summary") == 1


def test_gooses_parallel_calls_are_one_turn():
    lines = build.goose()
    lines[4]["content"][0]["_meta"] = {"goose.toolCall.providerIndex": 1}
    case = opened(lines)
    assert kinds(case) == ["tool_choice", "failure", "tool_choice"]
    assert [call.status for call in calls(case)] == ["failed", "completed"]


def test_a_result_whose_call_roo_condensed_away_is_reported():
    history = build.cline_xml()
    history[1] = build.cline_reply(1, "So far, so good.") | {"isSummary": True}
    case = opened(history)
    assert (len(calls(case)), codes(case)) == (1, ["result_without_call"])


def test_what_cline_sent_in_openais_shape_is_a_chat():
    call = {"id": "c1", "function": {"name": "read_file", "arguments": "{}"}}
    case = opened([build.cline()[0], {"role": "assistant", "content": None, "tool_calls": [call]}])
    assert (case.formats, [call.name for call in calls(case)]) == (["chat"], ["read_file"])


@pytest.mark.parametrize(
    ("shown", "told", "statuses", "problems"),
    [
        (2, 2, ["failed", "completed"], []),
        (0, 1, ["failed"], []),
        (2, 1, [None, None], ["results_not_matched"]),
    ],
)
def test_clines_shown_calls_get_their_results_only_if_they_match(shown, told, statuses, problems):
    request = "\n\n".join(f"{build.CLINE_HEADING}\n{words}" for words in build.CLINE_TOLD[:told])
    typed, _, command, _, sent = build.cline_ui()[:5]
    case = opened([typed, *[command] * shown, sent | {"text": json.dumps({"request": request})}])
    assert ([call.status for call in calls(case)], codes(case)) == (statuses, problems)


def test_cursors_sub_agents_are_inside_their_session():
    files = {"t/s1/s1.jsonl": build.cursor(), "t/s1/subagents/s2.jsonl": build.cursor()[:2]}
    case = open_files({name: as_lines(values) for name, values in files.items()})
    assert (list(case.graphs), kinds(case).count("delegation"), len(calls(case))) == (["s1"], 1, 3)


@pytest.mark.parametrize("place", [[7], ["requests", 9, "result"], []])
def test_a_change_to_no_part_of_a_copilot_chat_is_reported(place):
    case = opened([*DRESSES["copilot-chat as changes"], {"kind": 1, "k": place, "v": {}}])
    assert (kinds(case), codes(case)) == (RECOVERY, ["chat_change_not_applied"])


def test_no_call_under_an_unknown_role_kind_or_status_is_lost_in_silence():
    cursor = [*build.cursor(), build.cursor()[1] | {"role": "helper"}]
    shown = [*build.cline_ui(), {"ts": 1, "type": "say", "say": "cloud_tool", "text": "{}"}]
    assert codes(opened(cursor)) == ["trace_item_of_other_format"]
    assert codes(opened(shown)) == ["call_not_understood"]
    assert codes(opened(_opencode_ending(status="postponed"))) == ["trace_value_not_known"]
