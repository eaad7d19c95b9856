"""Runs with whole prompts, as a transcript or as the spans of several libraries."""

import json

from tests.builders.records import open_files
from tests.builders.traces import TRACE

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": f"Does {name}.",
            "parameters": {"type": "object", "properties": {key: schema}},
        },
    }
    for name, key, schema in (
        ("get_order", "order_id", {"type": "string"}),
        ("refund", "how", {"enum": ["in_full"]}),
    )
]
SETTINGS = {"model": "shop-1", "seed": 7, "temperature": 0.2}


def user(text):
    return [{"role": "user", "content": text}]


def says(text):
    return [{"role": "assistant", "content": text}]


def calls(tool, result="ok", call_id=None, /, **arguments):
    call_id = call_id or f"call-{tool}"
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {
            "role": "tool",
            "tool_call_id": call_id,
            "content": result if type(result) is str else json.dumps(result),
        },
    ]


def shell(command, output="", failed=False):
    return calls("bash", f"Exit code 1\n{output}" if failed else output, command=command)


def chat_of(*turns, tools=(), system="You help."):
    """One transcript, as a case. Each call gets an id of its own."""
    messages = [{"role": "system", "content": system}, *(dict(m) for turn in turns for m in turn)]
    for number, message in enumerate(messages):
        if "tool_calls" in message:
            message["tool_calls"] = [message["tool_calls"][0] | {"id": f"c{number}"}]
            messages[number + 1]["tool_call_id"] = f"c{number}"
    offered = [tool if type(tool) is dict else {"name": tool, "parameters": {}} for tool in tools]
    record = {"id": "run", "messages": messages} | ({"tools": offered} if offered else {})
    return open_files({"run.json": json.dumps(record)})


def refund_run(payment="pay_5520817", order="ORD-48213"):
    """The order's payment is pay_5520871, so by default the refund goes to one that was made up."""
    return [
        {"role": "system", "content": "You handle refunds."},
        *user(f"My order {order} from 東京 arrived cracked."),
        *calls("get_order", {"payment": "pay_5520871", "total": 129.5, "shop": "大阪"}, order_id=order),
        *calls("refund", f"Refunded to {payment}", payment_id=payment, amount=129.5, how="in_full"),
        *says("It is refunded."),
    ]


def turns(messages):
    """Each reply, with its prompt and the message that follows it."""
    for place, message in enumerate(messages):
        if message["role"] == "assistant":
            yield messages[:place], message, messages[place + 1 : place + 2]


def _parts(message):
    """As Pydantic AI has them, with results filed under `user`."""
    if message["role"] == "tool":
        result = {"type": "tool_call_response", "id": message["tool_call_id"], "result": message["content"]}
        return {"role": "user", "parts": [result]}
    parts = [{"type": "tool_call", "id": c["id"], **c["function"]} for c in message.get("tool_calls", ())]
    return {"role": message["role"], "parts": parts or [{"type": "text", "content": message["content"]}]}


def _flat(prefix, value):
    if type(value) not in (dict, list):
        return {} if value is None else {prefix: value}
    members = value.items() if type(value) is dict else enumerate(value)
    return {name: leaf for key, each in members for name, leaf in _flat(f"{prefix}.{key}", each).items()}


_GENAI = {"gen_ai.operation.name": "chat"} | {
    f"gen_ai.request.{key}": value for key, value in SETTINGS.items()
}


def genai_attributes(prompt, reply):
    return _GENAI | {
        "gen_ai.system_instructions": json.dumps(_parts(prompt[0])["parts"]),
        "gen_ai.input.messages": json.dumps(list(map(_parts, prompt[1:]))),
        "gen_ai.output.messages": json.dumps([_parts(reply)]),
        "gen_ai.tool.definitions": json.dumps([tool["function"] for tool in TOOLS]),
        "gen_ai.usage.input_tokens": 40,
        "gen_ai.usage.output_tokens": 9,
    }


def openinference(prompt, reply):
    def wrapped(message):
        listed = [{"tool_call": call} for call in message.get("tool_calls", ())]
        return {"message": message | {"tool_calls": listed}}

    return {
        "openinference.span.kind": "LLM",
        **_flat("llm.input_messages", list(map(wrapped, prompt))),
        **_flat("llm.output_messages", [wrapped(reply)]),
        **_flat("llm.tools", [{"tool": {"json_schema": json.dumps(tool)}} for tool in TOOLS]),
        "llm.invocation_parameters": json.dumps(SETTINGS),
    }


def traceloop(prompt, reply):
    return _GENAI | _flat("gen_ai.prompt", prompt) | _flat("gen_ai.completion", [reply])


def vercel(prompt, reply):
    listed = [
        {"toolCallId": c["id"], "toolName": c["function"]["name"], "args": c["function"]["arguments"]}
        for c in reply.get("tool_calls", ())
    ]
    return {
        "ai.operationId": "ai.generateText.doGenerate",
        "ai.prompt.messages": json.dumps(prompt),
        "ai.response.toolCalls": json.dumps(listed),
        "ai.response.text": reply["content"] or "",
    }


def no_content(prompt, reply):
    return _GENAI


def any_value(value):
    if type(value) is dict:
        return {"kvlistValue": {"values": pairs(value)}}
    if type(value) is list:
        return {"arrayValue": {"values": list(map(any_value, value))}}
    return {
        {int: "intValue", float: "doubleValue", str: "stringValue"}[type(value)]: str(value)
        if type(value) is int
        else value
    }


def pairs(keys):
    return [{"key": key, "value": any_value(value)} for key, value in keys.items() if value is not None]


def span(number, keys, **more):
    times = {
        "startTimeUnixNano": str((1_772_442_000 + number) * 10**9),
        "endTimeUnixNano": str((1_772_442_000 + number) * 10**9 + 10**8),
    }
    return {
        "traceId": TRACE,
        "spanId": f"{number:016x}",
        "name": "work",
        "attributes": pairs(keys),
        **times,
        **more,
    }


def request_of(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def otlp(messages, vocabulary=genai_attributes, edit=lambda number, span: span):
    """Model calls have the even numbers. A tool's span has only its first value, without the name."""
    spans = []
    for number, (prompt, reply, after) in enumerate(turns(messages), 1):
        spans.append(edit(number, span(2 * number, vocabulary(prompt, reply))))
        for call in reply.get("tool_calls", ()):
            given = next(iter(json.loads(call["function"]["arguments"]).values()), "")
            keys = {
                "openinference.span.kind": "TOOL",
                "tool.name": call["function"]["name"],
                "input.value": given,
            }
            spans.append(span(2 * number + 1, keys | {"output.value": after[0]["content"]}))
    return request_of(spans)


def message_events(prompt, reply):
    bodies = [
        (m["role"], {"content": m["content"], "tool_calls": m.get("tool_calls"), "id": m.get("tool_call_id")})
        for m in prompt
    ]
    return [
        *((f"gen_ai.{role}.message", body) for role, body in bodies),
        ("gen_ai.choice", {"message": reply}),
    ]


def with_span_events(messages):
    events = [message_events(prompt, reply) for prompt, reply, _ in turns(messages)]
    return otlp(
        messages,
        no_content,
        lambda n, span: (
            span | {"events": [{"name": name, "attributes": pairs(body)} for name, body in events[n - 1]]}
        ),
    )


def log_records(messages):
    """For the spans of `otlp(messages, no_content)`."""
    records = [
        {
            "traceId": TRACE,
            "spanId": f"{2 * number:016x}",
            "eventName": name,
            "body": any_value(body),
            "observedTimeUnixNano": str(place),
        }
        for number, (prompt, reply, _) in enumerate(turns(messages), 1)
        for place, (name, body) in enumerate(message_events(prompt, reply))
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def runs(messages, write):
    """`write(id, time, prompt, reply)` gives one model call of a layout without tool spans."""
    return [
        write(f"m{n}", f"2026-03-02T09:00:0{n}Z", prompt, reply)
        for n, (prompt, reply, _) in enumerate(turns(messages))
    ]


def langsmith(name, time, prompt, reply):
    given = {"inputs": {"messages": prompt}, "outputs": {"choices": [{"message": reply}]}}
    extra = {"invocation_params": SETTINGS | {"tools": TOOLS}}
    return {
        "id": name,
        "trace_id": "t",
        "name": "llm",
        "run_type": "llm",
        "start_time": time,
        "extra": extra,
        **given,
    }


def langfuse(name, time, prompt, reply):
    given = {
        "input": {"messages": prompt, "tools": TOOLS},
        "output": reply,
        "model": "shop-1",
        "modelParameters": SETTINGS,
    }
    return {
        "id": name,
        "traceId": "t",
        "type": "GENERATION",
        "startTime": time,
        "parentObservationId": None,
        **given,
    }


def agents_sdk(name, time, prompt, reply):
    data = {
        "type": "generation",
        "input": prompt,
        "output": [reply],
        "model": "shop-1",
        "model_config": SETTINGS,
    }
    return {"object": "trace.span", "id": name, "trace_id": "t", "started_at": time, "span_data": data}


def every_layout(messages):
    """By name, the files of the same run."""
    layouts = {
        "transcript": {"messages": messages, "tools": TOOLS, **SETTINGS},
        "span events": with_span_events(messages),
    }
    layouts |= {
        each.__name__: otlp(messages, each) for each in (genai_attributes, openinference, traceloop, vercel)
    }
    layouts |= {each.__name__: runs(messages, each) for each in (langsmith, langfuse, agents_sdk)}
    files = {name: {"run.json": content} for name, content in layouts.items()}
    return files | {
        "log records": {"logs.json": log_records(messages), "spans.json": otlp(messages, no_content)}
    }
