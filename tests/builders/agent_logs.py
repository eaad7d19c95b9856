"""One run in the dress of each tool: a command fails, is tried again and works, and the agent reports."""

import json

ASK = "Count the rows of harvest-2291.csv."
STEPS = [("c1", "wc harvest.csv", 1, "No such file"), ("c2", "wc harvest-2291.csv", 0, "212")]


def _time(second):
    return f"2026-05-17T10:{second // 60:02}:{second % 60:02}.000Z"


def claude_lines(turns, session="s1", agent=None, start=0):
    """Each turn is a role, its content and any further keys of its line."""
    lines = []
    for number, (role, content, *more) in enumerate(turns, start):
        message = {"role": role, "content": content}
        if role == "assistant":
            message |= {
                "id": f"msg_{session}{agent}{number}",
                "model": "claude-x",
                "usage": {"input_tokens": 5, "output_tokens": 2},
            }
        line = {
            "parentUuid": lines[-1]["uuid"] if lines else None,
            "isSidechain": agent is not None,
            "type": role,
            "message": message,
            "uuid": f"{session}-{agent}-{number}",
            "timestamp": _time(number % 3600),
            "cwd": "/srv/farm",
            "sessionId": session,
            "version": "2.1.0",
        }
        lines.append(line | ({"agentId": agent} if agent else {}) | (more[0] if more else {}))
    return lines


def claude_call(call_id, tool, given, result, failed=False, **told):
    return [
        ("assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": given}]),
        (
            "user",
            [{"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": failed}],
            {"toolUseResult": told},
        ),
    ]


def claude_code(session="s1", agent=None, ask=ASK):
    calls = [
        turn
        for i, command, code, out in STEPS
        for turn in claude_call(i, "bash", {"command": command}, out, code > 0)
    ]
    return claude_lines(
        [("user", ask), *calls, ("assistant", [{"type": "text", "text": "212"}])], session, agent
    )


def codex_lines(items, thread="t1", **meta):
    head = {
        "type": "session_meta",
        "payload": {"id": thread, "base_instructions": {"text": "You code."}} | meta,
    }
    lines = [head, {"type": "turn_context", "payload": {"model": "gpt-x"}}]
    lines += [{"type": "response_item", "payload": item} for item in items]
    return [{"timestamp": _time(number)} | line for number, line in enumerate(lines)]


def codex_said(role, words):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": words}]}


def codex_call(call_id, tool, given, output):
    return [
        {"type": "function_call", "name": tool, "arguments": json.dumps(given), "call_id": call_id},
        {"type": "function_call_output", "call_id": call_id, "output": output},
    ]


def codex(thread="t1", **meta):
    items = [
        codex_said("user", ASK),
        codex_said("user", "<environment_context>\n/srv\n</environment_context>"),
    ]
    for call_id, command, code, out in STEPS:
        output = f"Chunk ID: 1\nProcess exited with code {code}\nOutput:\n{out}"
        items += codex_call(f"{thread}{call_id}", "bash", {"command": command}, output)
    return codex_lines(items, thread, **meta)


def _chat(result):
    messages = [{"role": "system", "content": "You code."}, {"role": "user", "content": ASK}]
    for call_id, command, code, out in STEPS:
        call = {"id": call_id, "function": {"name": "bash", "arguments": json.dumps({"command": command})}}
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call_id} | result(code, out))
    return messages


def completion_logs():
    messages = _chat(lambda code, out: {"content": f"{out}\n[Command finished with exit code {code}]"})
    messages.append({"role": "assistant", "content": "212"})
    return [
        {
            "messages": messages[:n],
            "response": {"model": "m", "choices": [{"message": messages[n]}]},
            "timestamp": 1.7e9 + n,
        }
        for n in (2, 4, 6)
    ]


def mini_swe_agent():
    messages = _chat(lambda code, out: {"content": out, "extra": {"returncode": code}})
    return {
        "trajectory_format": "mini-swe-agent-1.1",
        "info": {},
        "messages": [*messages, {"role": "exit", "content": ""}],
    }


def mini_swe_agent_as_text():
    messages = [{"role": "system", "content": "Say\n```bash\nls\n```"}, {"role": "user", "content": ASK}]
    for _, command, code, out in STEPS:
        messages.append({"role": "assistant", "content": f"So:\n```bash\n{command}\n```"})
        messages.append({"role": "user", "content": f"<returncode>{code}</returncode>\n{out}"})
    return messages


def swe_agent():
    """Its history lacks the last step."""
    steps = [
        {"action": f"bash -c '{command}'", "observation": f"Error: {out}" if code else out, "thought": "So."}
        for _, command, code, out in STEPS
    ]
    history = [
        {"role": "system", "content": "You code."},
        {"role": "assistant", "content": "Like this.", "action": "ls", "is_demo": True},
        {"role": "user", "content": ASK},
        {"role": "assistant", "content": "So.", "action": steps[0]["action"]},
        {"role": "user", "content": steps[0]["observation"]},
    ]
    return {"trajectory": steps, "history": [each | {"agent": "main"} for each in history], "info": {}}


def tau2():
    messages = [{"role": "user", "content": ASK}]
    for call_id, command, code, out in STEPS:
        call = {"id": call_id, "name": "bash", "arguments": {"command": command}, "requestor": "assistant"}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append(
            {"role": "tool", "id": call_id, "content": out, "error": code > 0, "requestor": "assistant"}
        )
    run = {
        "task_id": "7",
        "trial": 0,
        "termination_reason": "user_stop",
        "reward_info": {"reward": 1.0},
        "messages": messages,
    }
    info = {"agent_info": {"llm": "m"}, "environment_info": {"policy": "You code."}}
    return {"info": info, "tasks": [{"id": "7"}], "simulations": [run]}


def atif(name="a1"):
    steps = [{"source": "system", "message": "You code."}, {"source": "user", "message": ASK}]
    for call_id, command, code, out in STEPS:
        call = {"tool_call_id": call_id, "function_name": "bash", "arguments": {"command": command}}
        result = {"content": f"{out}\nExit Code: {code}"}
        steps.append(
            {"source": "agent", "message": "", "tool_calls": [call], "observation": {"results": [result]}}
        )
    numbered = [{"step_id": number} | step for number, step in enumerate(steps, 1)]
    return {"schema_version": "ATIF-v1.7", "trajectory_id": name, "agent": {"name": name}, "steps": numbered}


def adk():
    events = [{"author": "user", "content": {"role": "user", "parts": [{"text": ASK}]}}]
    for _, command, code, out in STEPS:
        call = {"functionCall": {"name": "bash", "args": {"command": command}}}
        result = {"functionResponse": {"name": "bash", "response": f"Error: {out}" if code else out}}
        events.append({"author": "clerk", "content": {"role": "model", "parts": [call]}})
        events.append({"author": "clerk", "content": {"role": "user", "parts": [result]}})
    timed = [event | {"invocationId": "i", "timestamp": 1.7e9 + n} for n, event in enumerate(events)]
    return {"id": "k1", "appName": "farm", "userId": "u", "state": {}, "events": timed}


def openhands():
    events = [{"source": "user", "action": "message", "args": {"content": ASK}}]
    for call_id, command, code, out in STEPS:
        about = {"function_name": "bash", "tool_call_id": call_id}
        events.append(
            {"source": "agent", "action": "run", "args": {"command": command}, "tool_call_metadata": about}
        )
        extras = {"metadata": {"exit_code": code}}
        events.append(
            {
                "source": "agent",
                "observation": "run",
                "cause": len(events) - 1,
                "content": out,
                "extras": extras,
            }
        )
    return [{"id": number, "timestamp": _time(number)} | event for number, event in enumerate(events)]


def openhands_1():
    def text(words):
        return [{"type": "text", "text": words}]

    events = [
        {"kind": "SystemPromptEvent", "source": "agent", "system_prompt": text("You code.")[0], "tools": []},
        {"kind": "MessageEvent", "source": "user", "llm_message": {"role": "user", "content": text(ASK)}},
    ]
    for call_id, command, code, out in STEPS:
        named = {"source": "agent", "tool_name": "bash", "tool_call_id": call_id}
        events.append(
            named | {"kind": "ActionEvent", "action": {"command": command}, "llm_response_id": call_id}
        )
        seen = {"content": text(out), "is_error": False, "exit_code": code}
        events.append(named | {"kind": "ObservationEvent", "observation": seen})
    return [{"id": f"e{number}", "timestamp": _time(number)} | event for number, event in enumerate(events)]


def inspect_log():
    pool, events = [{"role": "user", "content": "attachment://a1"}], []
    for call_id, command, code, out in STEPS:
        call = {"id": call_id, "function": "bash", "arguments": {"command": command}}
        said = {"role": "assistant", "content": "", "tool_calls": [call]}
        output = {"choices": [{"message": said}]}
        events.append({"event": "model", "model": "m", "input_refs": [[0, len(pool)]], "output": output})
        events.append({"event": "tool", "result": out, "error": {"message": out} if code else None} | call)
        pool += [said, {"role": "tool", "tool_call_id": call_id, "content": out}]
    sample = {"id": 1, "epoch": 1, "input": ASK, "messages": pool, "scores": {"match": {"value": "C"}}}
    sample |= {"events": events, "attachments": {"a1": ASK}, "events_data": {"messages": pool}}
    return {"version": 2, "status": "success", "eval": {"task": "farm", "model": "m"}, "samples": [sample]}


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def opa_event(number, **more):
    return {
        "decision_id": f"d{number}",
        "labels": {"id": "gate", "version": "1.2.0"},
        "bundles": {"main": {"revision": "r7"}},
        "path": "payments/retry",
        "input": {"amount": number},
        "timestamp": "2026-08-28T08:00:51.734186812Z",
    } | more


LOGS = {
    "claude-code": {"s1.jsonl": lines(claude_code())},
    "codex": {"rollout.jsonl": lines(codex())},
    "completion-log": {f"logs/m-{n}.json": json.dumps(each) for n, each in enumerate(completion_logs())},
    "mini-swe-agent": {"run.traj.json": json.dumps(mini_swe_agent(), indent=1)},
    "mini-swe-agent as text": {"run.traj.json": json.dumps(mini_swe_agent_as_text())},
    "swe-agent": {"run.traj": json.dumps(swe_agent())},
    "inspect": {"log.json": json.dumps(inspect_log())},
    "tau2": {"results.json": json.dumps(tau2(), indent=1)},
    "atif": {"trajectory.json": json.dumps(atif())},
    "google-adk": {"k1.session.json": json.dumps(adk())},
    "openhands": {"output.jsonl": lines([{"instance_id": "farm-1", "history": openhands()}])},
    "openhands in files": {f"s/events/{n}.json": json.dumps(each) for n, each in enumerate(openhands(), 8)},
    "openhands 1": {f"s/events/event-{n:05}-x.json": json.dumps(each) for n, each in enumerate(openhands_1())}
    | {"s/base_state.json": "{}"},
}


def codex_event(kind, **told):
    return {"type": "event_msg", "payload": {"type": kind, **told}}


def codex_ran(command, code, output="", **more):
    item = {"type": "CommandExecution", "id": f"exec-{command}", "command": ["/bin/bash", "-lc", command]}
    return codex_event("item_completed", item=item | {"exit_code": code, "aggregated_output": output} | more)


def codex_script(call_id, source, *printed, events=(), state="completed"):
    """The lines of a script, of what ran meanwhile, and of its output."""
    texts = [f"Script {state}\nWall time 0.1 seconds\nOutput:\n", *printed]
    call = {"type": "custom_tool_call", "name": "exec", "call_id": call_id, "input": source}
    output = {"type": "custom_tool_call_output", "call_id": call_id}
    output["output"] = [{"type": "input_text", "text": text} for text in texts]
    return [{"type": "response_item", "payload": call}, *events, {"type": "response_item", "payload": output}]
