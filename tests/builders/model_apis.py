"""Model calls as OpenInference records them, and servers that answer as their docs or source say."""

import json

from tests.builders import conversations as talk
from tests.builders.servers import reply

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
ORDER = {"order": "A-1"}
ASKED = [{"role": "user", "content": "Refund A-1"}]


def recorded(request, response):
    keys = {"input.value": json.dumps({"model": "m", **request}), "output.value": json.dumps(response)}
    return talk.request_of([talk.span(1, {"openinference.span.kind": "LLM", **keys})])


def on_chat(response=None, **request):
    tools = [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]
    return recorded({"messages": ASKED, "tools": tools} | request, (response or refund())[1])


def refund(**more):
    return reply(None, ("refund", ORDER), **{"finish": "tool_calls"} | more)


FUNCTION = {"type": "function", "name": "refund", "parameters": SCHEMA}
FUNCTION_CALL = {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": json.dumps(ORDER)}
TEXT_ITEM = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "No."}]}


def response(*output, **more):
    return 200, {"object": "response", "status": "completed", "output": list(output), **more}, 0


def on_responses(*output, **request):
    return recorded({"input": ASKED, "tools": [FUNCTION]} | request, response(*output or [FUNCTION_CALL])[1])


TOOL_USE = {"type": "tool_use", "id": "toolu_2", "name": "refund", "input": ORDER}


def message(*content, stop_reason="tool_use", **more):
    body = {"type": "message", "role": "assistant", "content": list(content), "stop_reason": stop_reason}
    return 200, body | more, 0


def on_messages(response=None, **request):
    usual = {"max_tokens": 4000, "messages": ASKED, "tools": [{"name": "refund", "input_schema": SCHEMA}]}
    return recorded(usual | request, (response or message(TOOL_USE))[1])


def openai_error(said, param=None, code=None):
    return 400, {"error": {"message": said, "type": "invalid_request_error", "param": param, "code": code}}, 0


def gemini(request):
    """Its compatible endpoint, which knows no seed and checks thought signatures."""
    said = "\n".join(
        f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
        for name in ("frequency_penalty", "seed")
        if name in request
    )
    turns = (turn["tool_calls"] for turn in request["messages"] if turn.get("tool_calls"))
    if not said and any("extra_content" not in calls[0] for calls in turns):
        said = "Function call is missing a thought_signature in functionCall parts."
    return (
        (400, [{"error": {"code": 400, "message": said, "status": "INVALID_ARGUMENT"}}], 0)
        if said
        else refund()
    )


def ollama(context, answer, fingerprint="fp_ollama"):
    """As in its server/prompt.go: the system prompt and the last message stay, and the oldest others go."""

    def tokens(messages):
        return sum(4 + len((message["content"] or "").split()) for message in messages)

    def respond(request):
        system = [message for message in request["messages"] if message["role"] == "system"]
        others = [message for message in request["messages"] if message["role"] != "system"]
        while len(others) > 1 and tokens(system + others) > context:
            others.pop(0)
        status, body, delay = answer(system + others)
        usage = {"prompt_tokens": min(tokens(system + others), context), "completion_tokens": 9}
        return status, body | {"usage": usage, "system_fingerprint": fingerprint}, delay

    return respond
