"""Between the JSON of OpenAI's Chat Completions API, which is ours, and that of its Responses API."""

from typing import Any

from explorer.inputs.values import mapping, objects, word
from .chat import API, NATIVE, Json, response_of

ROUTE = "responses"
_FIELDS = {
    **{name: name for name in ("temperature", "top_p", "parallel_tool_calls", "tool_choice")},
    "max_tokens": "max_output_tokens",
    "max_completion_tokens": "max_output_tokens",
    "reasoning_effort": "reasoning.effort",
    "response_format": "text.format",
    "verbosity": "text.verbosity",
}
_FINISH_REASONS = {"completed": "stop", "max_output_tokens": "length"}


def fields_for(request: Json) -> dict[str, str]:
    """Its name for each setting of the request that it takes. It has no seed, stop sequences or penalties."""
    return {name: field for name, field in _FIELDS.items() if name in request}


def as_request(request: Json) -> Json:
    # A replay leaves nothing behind in the account's stored responses.
    body: Json = {"model": request["model"], "store": False}
    for name, field in fields_for(request).items():
        holder, _, key = field.rpartition(".")
        (body.setdefault(holder, {}) if holder else body)[key] = _unwrapped(request[name])
    messages = request["messages"]
    if messages[0]["role"] == "system":
        body["instructions"], messages = messages[0]["content"], messages[1:]
    body["input"] = _items(messages)
    if "tools" in request:
        body["tools"] = [
            ({"strict": False} if "function" in tool else {}) | _unwrapped(tool) for tool in request["tools"]
        ]
        for shape in (tool["format"] for tool in body["tools"] if "grammar" in mapping(tool.get("format"))):
            shape |= shape.pop("grammar")
    return body


def _unwrapped(value: Any) -> Any:
    """Chat Completions has the details of a tool or a format under its type, and Responses beside it."""
    kind = word(mapping(value).get("type")) or ""
    if type(mapping(value).get(kind)) is not dict:
        return value
    details = {key: dict(inner) if key == "format" else inner for key, inner in value[kind].items()}
    return {"type": kind, **details}


def _items(messages: list[Json]) -> list[Json]:
    items: list[Json] = []
    kinds: dict[str, str] = {}
    for message in messages:
        if message["role"] == "tool":
            call_id = message["tool_call_id"]
            items.append(
                {"type": f"{kinds[call_id]}_output", "call_id": call_id, "output": message["content"]}
            )
            continue
        items += mapping(message.get(NATIVE)).get("thoughts", ())
        if message["content"]:
            items.append({"role": message["role"], "content": message["content"]})
        for call in message.get("tool_calls", ()):
            kind = kinds[call["id"]] = "custom_tool_call" if "custom" in call else "function_call"
            items.append({"type": kind, "call_id": call["id"], **call[call["type"]]})
    return items


def as_chat_response(body: Any) -> Json:
    body = mapping(body)
    items = objects(body.get("output"))
    parts = [part for item in items if item.get("type") == "message" for part in objects(item.get("content"))]
    response = response_of("".join(word(part.get("text")) or "" for part in parts), [], _finish_reason(body))
    response["choices"][0]["message"] |= {
        "refusal": next((part["refusal"] for part in parts if part.get("refusal")), None),
        "tool_calls": [
            {"custom" if item["type"] == "custom_tool_call" else "function": item}
            for item in items
            if item.get("type") in ("function_call", "custom_tool_call")
        ],
    }
    usage = mapping(body.get("usage"))
    counts = {
        "prompt_tokens": usage.get("input_tokens"),
        "prompt_tokens_details": usage.get("input_tokens_details"),
        "completion_tokens": usage.get("output_tokens"),
        "total_tokens": usage.get("total_tokens"),
    }
    return response | {API: "responses", "id": body.get("id"), "model": body.get("model"), "usage": counts}


def _finish_reason(body: Json) -> str:
    calls = [item for item in objects(body.get("output")) if item.get("type") != "reasoning"]
    statuses = (word(holder.get("status")) for holder in (body, *calls))
    status = next((status for status in statuses if status not in (None, "completed")), "completed")
    reason = word(mapping(body.get("incomplete_details")).get("reason")) or status
    return _FINISH_REASONS.get(reason, reason)
