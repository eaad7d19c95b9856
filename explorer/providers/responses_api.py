"""Between the JSON of OpenAI's Chat Completions API, which is ours, and that of its Responses API."""

from typing import Any

from explorer.inputs.values import mapping, objects, word
from .chat import Json, response_of

_THE_SAME = ("model", "temperature", "top_p", "parallel_tool_calls")


def as_responses_request(request: Json) -> Json:
    """It has no seed, stop sequences or penalties."""
    body = {key: request[key] for key in _THE_SAME if key in request}
    if limit := request.get("max_completion_tokens") or request.get("max_tokens"):
        body["max_output_tokens"] = limit
    messages = request["messages"]
    if messages[0]["role"] == "system":
        body["instructions"], messages = messages[0]["content"], messages[1:]
    # A replay leaves nothing behind in the account's stored responses.
    body |= {"input": [item for message in messages for item in _items(message)], "store": False}
    if "tools" in request:
        body["tools"] = [
            {"type": "function", "strict": False, **tool["function"]} for tool in request["tools"]
        ]
    if choice := request.get("tool_choice"):
        body["tool_choice"] = choice if type(choice) is str else {"type": "function", **choice["function"]}
    if "reasoning_effort" in request:
        body["reasoning"] = {"effort": request["reasoning_effort"]}
    if shape := request.get("response_format"):
        body["text"] = {"format": {"type": shape.get("type"), **mapping(shape.get("json_schema"))}}
    return body


def _items(message: Json) -> list[Json]:
    if message["role"] == "tool":
        return [
            {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
        ]
    said = [{"role": message["role"], "content": message["content"]}] if message["content"] else []
    calls = message.get("tool_calls", ())
    return said + [{"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls]


def as_chat_response(body: Any) -> Json:
    items = objects(mapping(body).get("output"))
    parts = [part for item in items if item.get("type") == "message" for part in objects(item.get("content"))]
    said = "".join(word(part.get("text")) or "" for part in parts)
    calls = [
        (word(i.get("name")) or "", i.get("arguments") or {})
        for i in items
        if i.get("type") == "function_call"
    ]
    cut = mapping(mapping(body).get("incomplete_details")).get("reason")
    response = response_of(
        said, calls, "stop" if not cut else "content_filter" if cut == "content_filter" else "length"
    )
    response["choices"][0]["message"]["refusal"] = next(
        (p["refusal"] for p in parts if p.get("refusal")), None
    )
    return response
