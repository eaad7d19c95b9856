"""One run as each coding agent saves it: a command that fails, and the same command again."""

import json

ASK = "Make the tests of the café pass."
RUN = {"command": "pytest -q"}
AT = 1772442000


def iso(second):
    return f"2026-03-02T09:{second // 60:02}:{second % 60:02}Z"


def gemini_header(session="g1", second=0, **more):
    return {"sessionId": session, "projectHash": "p", "startTime": iso(second)} | more


def gemini_said(key, kind, words, second, **more):
    return {"id": key, "timestamp": iso(second), "type": kind, "content": [{"text": words}]} | more


def gemini_call(key, second, told, name="run_shell_command", args=RUN, status="success", **more):
    """The reply without its call, the reply again with it, and the result once more."""
    response = {"functionResponse": {"id": key, "name": name, "response": {"output": told}}}
    call = {"id": key, "name": name, "args": args, "status": status, "result": [response]} | more
    reply = gemini_said(
        f"reply-{key}", "gemini", "", second, model="gemini", tokens={"input": 9, "output": 2}
    )
    result = {"id": f"result-{key}", "timestamp": iso(second + 1), "type": "user", "content": [response]}
    return [reply, {"$set": {"lastUpdated": iso(second)}}, reply | {"toolCalls": [call]}, result]


def gemini():
    return [
        gemini_header(),
        {
            "$set": {
                "messages": [gemini_said("context", "user", "<session_context>Linux</session_context>", 0)]
            }
        },
        gemini_said("ask", "user", ASK, 1),
        *gemini_call("c1", 2, "Output: 1 failed\nExit Code: 1\nProcess Group PGID: 7"),
        *gemini_call("c2", 4, "Output: 1 passed\nProcess Group PGID: 8"),
    ]


def copilot_events(*events):
    """Each is a type and its data, and for a sub-agent's the id of that agent."""
    return [
        {"type": kind, "data": data, "id": f"e{number}", "timestamp": iso(number)}
        | ({"agentId": agent[0]} if agent else {})
        for number, (kind, data, *agent) in enumerate(events)
    ]


def copilot_call(key, told, name="bash", arguments=RUN, **end):
    request = {"toolCallId": key, "name": name, "arguments": arguments}
    return [
        ("assistant.message", {"content": "", "model": "gpt", "toolRequests": [request]}),
        ("tool.execution_start", {"toolCallId": key, "toolName": name, "arguments": arguments}),
        ("tool.execution_complete", {"toolCallId": key, "success": True, "result": {"content": told}} | end),
    ]


COPILOT_OPENING = [
    ("session.start", {"sessionId": "h1"}),
    ("system.message", {"role": "system", "content": "You are Copilot."}),
    (
        "user.message",
        {"content": ASK, "transformedContent": f"<current_datetime>Monday</current_datetime>{ASK}"},
    ),
]


def copilot_cli():
    return copilot_events(
        *COPILOT_OPENING,
        *copilot_call("c1", "1 failed\n<shellId: 0 completed with exit code 1>"),
        *copilot_call("c2", "1 passed\n<shellId: 1 completed with exit code 0>"),
    )


def terminal_part(key, code, command=RUN["command"], **more):
    terminal = {"commandLine": {"original": command}, "terminalCommandState": {"exitCode": code}}
    part = {"kind": "toolInvocationSerialized", "toolCallId": key, "toolId": "run_in_terminal"}
    return part | {"isConfirmed": {"type": 4}, "toolSpecificData": terminal} | more


def copilot_request():
    rounds = [
        {"response": "", "toolCalls": [{"id": key, "name": "run_in_terminal", "arguments": json.dumps(RUN)}]}
        for key in ("c1", "c2")
    ]
    tree = {"node": {"children": [{"text": "1"}, {"text": "passed", "lineBreakBefore": True}]}}
    results = {"c1": {"content": [{"value": "1 failed"}]}, "c2": {"content": [{"value": tree}]}}
    return {
        "requestId": "r1",
        "timestamp": AT * 1000,
        "message": {"text": ASK},
        "response": [terminal_part("shown-1", 1), terminal_part("shown-2", 0), {"value": "Done."}],
        "result": {"metadata": {"toolCallRounds": rounds, "toolCallResults": results}},
    }


def copilot_chat():
    return [{"responderUsername": "GitHub Copilot", "requests": [copilot_request()]}]


def cursor():
    call = {"type": "tool_use", "name": "Shell", "input": RUN}
    turns = [("user", {"type": "text", "text": f"<user_query>\n{ASK}\n</user_query>"})]
    turns += [("assistant", call), ("assistant", {"type": "text", "text": "1"}), ("assistant", call)]
    return [{"role": role, "message": {"content": [block]}} for role, block in turns]


def cline_user(second, *blocks):
    blocks = (*blocks, "<environment_details>\n# Current Mode\nACT MODE\n</environment_details>")
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": "user", "content": content, "ts": (AT + second) * 1000}


def cline_reply(second, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": "assistant", "content": content, "ts": (AT + second) * 1000}


def tool_use(key, name="execute_command", given=RUN):
    return {"type": "tool_use", "id": key, "name": name, "input": given}


CLINE_HEADING = "[execute_command for 'pytest -q'] Result:"
CLINE_TOLD = [
    "Command failed with exit code 1.\nOutput:\n1 failed",
    "Command executed.\nOutput:\nExit code: 3",
]


def cline(call=tool_use, result=lambda key, told: [f"{CLINE_HEADING}\n{told}"], told=CLINE_TOLD):
    return [
        cline_user(0, f"<task>\n{ASK}\n</task>"),
        cline_reply(1, call("c1")),
        cline_user(2, *result("c1", told[0])),
        cline_reply(3, call("c2")),
        cline_user(4, *result("c2", told[1])),
    ]


def cline_xml():
    written = "I will run them.\n<execute_command>\n<command>pytest -q</command>\n</execute_command>"
    return cline(lambda key: written, lambda key, told: [CLINE_HEADING, told])


def roo():
    told = [f"Command executed in terminal. Exit code: {code}\nOutput:\n" for code in (1, 0)]
    return cline(
        result=lambda key, told: [{"type": "tool_result", "tool_use_id": key, "content": told}], told=told
    )


def cline_ui():
    shown = [("say", "text", ASK), ("say", "api_req_started", json.dumps({"request": f"<task>{ASK}</task>"}))]
    for told in CLINE_TOLD:
        shown += [("ask", "command", "pytest -q"), ("ask", "command_output", "1")]
        shown.append(("say", "api_req_started", json.dumps({"request": f"{CLINE_HEADING}\n\n{told}"})))
    return [
        {"ts": (AT + second) * 1000, "type": manner, manner: kind, "text": words}
        for second, (manner, kind, words) in enumerate(shown)
    ]


def opencode_tool(key, tool="bash", given=RUN, **state):
    state = {"status": "completed", "input": given} | state
    return {"type": "tool", "tool": tool, "callID": key, "state": state}


def opencode_session(name, ask, *tools, began=0, **info):
    turns = [("user", [{"type": "text", "text": ask}, {"type": "text", "text": "Plan.", "synthetic": True}])]
    turns += [("assistant", [{"type": "step-start"}, tool]) for tool in tools]
    messages = [
        {"info": {"id": f"{name}-{n}", "role": role, "time": {"created": (AT + n) * 1000}}, "parts": parts}
        for n, (role, parts) in enumerate(turns)
    ]
    return {"info": {"id": name, "time": {"created": (AT + began) * 1000}} | info, "messages": messages}


OPENCODE_TOOLS = [opencode_tool(f"c{n}", output="1 test", metadata={"exit": 2 - n}) for n in (1, 2)]


def opencode():
    return [opencode_session("ses_1", ASK, *OPENCODE_TOOLS)]


def pi_call(key, told, failed=False, name="bash", arguments=RUN):
    call = {"type": "toolCall", "id": key, "name": name, "arguments": arguments}
    content = [{"type": "text", "text": told}]
    return [
        {"role": "assistant", "content": [call], "usage": {"input": 2, "output": 3, "cacheRead": 5}},
        {"role": "toolResult", "toolCallId": key, "toolName": name, "content": content, "isError": failed},
    ]


def pi_lines(*messages, session="p1", began=0):
    lines = [{"type": "session", "id": session, "timestamp": iso(began), "cwd": "/shop"}]
    for number, message in enumerate(messages, 1):
        ids = {"id": f"e{number}", "parentId": f"e{number - 1}" if number > 1 else None}
        lines.append({"type": "message", "timestamp": iso(number), "message": message} | ids)
    return lines


PI_MESSAGES = [{"role": "user", "content": ASK}, *pi_call("c1", "1 failed", True), *pi_call("c2", "1 passed")]


def pi():
    return pi_lines(*PI_MESSAGES)


def goose(first=None):
    passed = [
        {"type": "text", "text": "1 passed", "annotations": {"audience": [to]}}
        for to in ("assistant", "user")
    ]
    failed = {
        "status": "success",
        "value": {"content": [{"type": "text", "text": "1 failed"}], "isError": True},
    }
    turns = [("user", {"type": "text", "text": ASK})]
    for key, result in (("c1", first or failed), ("c2", {"status": "success", "value": passed})):
        call = {"status": "success", "value": {"name": "developer__shell", "arguments": RUN}}
        turns.append(("assistant", {"type": "toolRequest", "id": key, "toolCall": call}))
        turns.append(("user", {"type": "toolResponse", "id": key, "toolResult": result}))
    messages = [
        {"role": role, "created": AT + n, "content": [block]} for n, (role, block) in enumerate(turns)
    ]
    return [{"working_dir": "/shop", "description": "Tests", "message_count": 5}, *messages]


def sharegpt(call=("function_call", "{}"), result=("observation", "{}")):
    turns = [("system", "You fix tests."), ("human", ASK)]
    for told in ("Error: 1 failed", "1 passed"):
        turns.append((call[0], call[1].format(json.dumps({"name": "bash", "arguments": RUN}))))
        turns.append((result[0], result[1].format(told)))
    conversation = [{"from": speaker, "value": words} for speaker, words in turns]
    return [
        {"id": "1", "conversations": conversation, "tools": json.dumps([{"name": "bash"}, {"name": "edit"}])}
    ]


def hermes():
    response = '<tool_response>\n{{"tool_call_id": "x", "name": "bash", "content": "{}"}}\n</tool_response>'
    return sharegpt(("gpt", "<think>So.</think>\n<tool_call>\n{}\n</tool_call>"), ("tool", response))


def phoenix():
    asking = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": ASK}
    asking["llm.output_messages.0.message.role"] = "assistant"
    asking["llm.output_messages.0.message.tool_calls.0.tool_call.function.name"] = "bash"
    asking["llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments"] = json.dumps(RUN)
    tool = {"tool.name": "bash", "input.value": json.dumps(RUN), "output.value": "1 test"}
    spans = [
        ("AGENT", {"input.value": ASK}),
        ("LLM", asking),
        ("TOOL", tool),
        ("LLM", asking),
        ("TOOL", tool),
    ]
    return [
        {
            "name": kind.lower(),
            "context": {"trace_id": "trace", "span_id": f"span{number}"},
            "parent_id": "span0" if number else None,
            "span_kind": kind,
            "start_time": iso(number),
            "end_time": iso(number + 1 if number else 9),
            "status_code": "ERROR" if number == 2 else "OK",
            "status_message": "1" if number == 2 else "",
            "attributes": attributes,
        }
        for number, (kind, attributes) in enumerate(spans)
    ]


def phoenix_frame():
    """As `get_spans_dataframe` has them: a column for each attribute, and the messages as lists."""
    call = {"tool_call.function.name": "bash", "tool_call.function.arguments": json.dumps(RUN)}
    rows = []
    for span in phoenix():
        row = {key: value for key, value in span.items() if key not in ("context", "attributes")}
        row |= {f"context.{key}": value for key, value in span["context"].items()}
        row |= {"attributes.tool.name": None, "attributes.llm.input_messages": None}
        if span["span_kind"] == "LLM":
            row["attributes.llm.input_messages"] = [{"message.role": "user", "message.content": ASK}]
            row["attributes.llm.output_messages"] = [
                {"message.role": "assistant", "message.tool_calls": [call]}
            ]
        else:
            row |= {f"attributes.{key}": value for key, value in span["attributes"].items()}
        rows.append(row)
    return rows


SESSIONS = {
    "gemini-cli": gemini(),
    "copilot-cli": copilot_cli(),
    "copilot-chat": copilot_chat(),
    "cursor": cursor(),
    "cline": cline(),
    "cline-ui": cline_ui(),
    "opencode": opencode(),
    "pi": pi(),
    "goose": goose(),
    "sharegpt": sharegpt(),
    "phoenix": phoenix(),
}
