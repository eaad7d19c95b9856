"""Between the JSON of OpenAI's Chat Completions API, which is ours, and that of Anthropic's Messages API."""

import re
from typing import Any

from explorer.inputs.values import first, mapping, number, objects, parsed, word
from . import chat_api
from .chat import API, NATIVE, Json, response_of

ROUTE = "messages"
VERSION = "2023-06-01"
_THE_SAME = ("temperature", "top_p", "top_k", "thinking")
_FIELDS = {
    **{name: name for name in (*_THE_SAME, "tool_choice", "max_tokens")},
    "max_completion_tokens": "max_tokens",
    "stop": "stop_sequences",
    "parallel_tool_calls": "disable_parallel_tool_use",
    "reasoning_effort": "output_config.effort",
    "response_format": "output_config.format",
}
_TOKENS = 4096
"""Of a reply, beyond its thinking, where the trace records no limit. The API needs one."""


def fields_for(request: Json) -> dict[str, str]:
    """Its name for each setting of the request that it takes. It has no seed or penalties."""
    fields = {name: field for name, field in _FIELDS.items() if name in request}
    if not _schema_in(request):
        fields.pop("response_format", None)
    return fields


def _schema_in(request: Json) -> Any:
    return mapping(mapping(request.get("response_format")).get("json_schema")).get("schema")


def as_request(request: Json) -> Json:
    chat_api.refuse_custom_tools(request)
    if request.get(API) != "messages":
        request = chat_api.as_request(request)
    body = {key: request[key] for key in ("model", *_THE_SAME) if key in request}
    budget = int(number(mapping(request.get("thinking")).get("budget_tokens")) or 0)
    body["max_tokens"] = first(request, "max_completion_tokens", "max_tokens") or _TOKENS + budget
    if system := [message["content"] for message in request["messages"] if message["role"] == "system"]:
        body["system"] = "\n".join(system)
    body["messages"] = _turns(request["messages"])
    if stop := request.get("stop"):
        body["stop_sequences"] = [stop] if type(stop) is str else stop
    if "tools" in request:
        body["tools"] = [_tool(tool["function"]) for tool in request["tools"]]
    if "tool_choice" in request or "parallel_tool_calls" in request:
        body["tool_choice"] = _tool_choice(request)
    if "reasoning_effort" in request:
        body["output_config"] = {"effort": request["reasoning_effort"]}
    if schema := _schema_in(request):
        body.setdefault("output_config", {})["format"] = {"type": "json_schema", "schema": schema}
    return body


def _tool(function: Json) -> Json:
    about = {key: value for key, value in function.items() if key != "parameters"}
    return about | {"input_schema": function.get("parameters") or {"type": "object"}}


def _tool_choice(request: Json) -> Json:
    given = request.get("tool_choice", "auto")
    choice: Json = {"type": "any" if given == "required" else given}
    if type(given) is dict:
        choice = {"type": "tool", "name": given["function"]["name"]}
    if request.get("parallel_tool_calls") is False and given != "none":
        choice["disable_parallel_tool_use"] = True
    return choice


def _turns(messages: list[Json]) -> list[Json]:
    """The results of one turn's calls stand in one message of the user."""
    turns: list[Json] = []
    for message in (message for message in messages if message["role"] != "system"):
        role = "assistant" if message["role"] == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += _blocks(message)
    for turn in turns:
        if [block.get("type") for block in turn["content"]] == ["text"]:
            turn["content"] = turn["content"][0]["text"]
    return turns


def _blocks(message: Json) -> list[Json]:
    native = mapping(message.get(NATIVE))
    if message["role"] == "tool":
        call_id = _plain_id(message["tool_call_id"])
        return [{"type": "tool_result", "tool_use_id": call_id, "content": message["content"], **native}]
    blocks = list(native.get("thoughts", ()))
    if message["content"]:
        blocks.append({"type": "text", "text": message["content"]})
    for call in message.get("tool_calls", ()):
        name = call["function"]["name"]
        given = parsed(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": _plain_id(call["id"]), "name": name, "input": given})
    return blocks


def _plain_id(call_id: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call_id)


def as_chat_response(body: Any) -> Json:
    body = mapping(body)
    blocks = objects(body.get("content"))
    said = "".join(word(block.get("text")) or "" for block in blocks if block.get("type") == "text")
    calls = [
        (word(block.get("name")) or "", block.get("input") or {})
        for block in blocks
        if block.get("type") == "tool_use"
    ]
    reason = word(body.get("stop_reason")) if body.get("content") is not None else "stop"
    response = response_of(said, calls, "length" if reason == "max_tokens" else reason)
    usage = mapping(body.get("usage"))
    counts = {
        **{key: value for key, value in usage.items() if key.startswith("cache_")},
        "prompt_tokens": usage.get("input_tokens"),
        "completion_tokens": usage.get("output_tokens"),
    }
    return response | {API: "messages", "id": body.get("id"), "model": body.get("model"), "usage": counts}
