"""A recorded model call as a request. Of a file's settings, only those listed here pass, with these types."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import msgspec

from explorer.inputs.values import mapping, word
from explorer.providers.chat import ON_RESPONSES, Json
from explorer.statements import Statement, stated
from explorer.traces.calls.model_call import Message, ModelCall, ToolDefinition

_SENT: dict[str, Any] = {
    **dict.fromkeys(("temperature", "top_p", "frequency_penalty", "presence_penalty"), int | float),
    **dict.fromkeys(("max_tokens", "max_completion_tokens"), int),
    "stop": str | list[str],
    "reasoning_effort": str,
    "response_format": dict,
    "parallel_tool_calls": bool,
    "tool_choice": Literal["auto", "none", "required"],
}
_NEED_TOOLS = ("tool_choice", "parallel_tool_calls")
_USUAL = {
    "request_model": ("model",),
    "request_seed": ("seed",),
    "request_temperature": ("temperature",),
    "request_token_limit": ("max_tokens", "max_completion_tokens", "max_output_tokens"),
    "request_tool_choice": ("tool_choice",),
}
"""What a request usually has, by the code of its name."""
WITHHELD = "[withheld]"


def recorded_seed(call: ModelCall) -> int | None:
    seed = call.settings.get("seed")
    return seed if type(seed) is int else None


def _settings(recorded: Mapping[str, Any], has_tools: bool) -> Json:
    given = {"max_completion_tokens": recorded.get("max_output_tokens"), **recorded}
    sent: Json = {}
    for key, sort in _SENT.items():
        if given.get(key) is not None and (has_tools or key not in _NEED_TOOLS):
            with suppress(msgspec.ValidationError):
                sent[key] = msgspec.convert(given[key], sort, strict=False)
    choice = mapping(given.get("tool_choice"))
    if has_tools and (name := word((mapping(choice.get("function")) or choice).get("name"))):
        sent["tool_choice"] = {"type": "function", "function": {"name": name}}
    if "max_completion_tokens" in sent:
        sent.pop("max_tokens", None)
    return sent


def not_sent_as_recorded(call: ModelCall) -> Iterator[Statement]:
    """What a request usually has, and the trace does not; and what the trace has, and cannot be sent."""
    yield from (stated(code) for code, keys in _USUAL.items() if call.settings.keys().isdisjoint(keys))
    if not call.tools:
        yield stated("request_tools")
    if not any(message.kind == "system" for message in call.conversation.messages[:1]):
        yield stated("request_system_prompt")
    passed = {"model", "seed", "max_tokens", "max_output_tokens", *_settings(call.settings, True)}
    yield from (stated("request_setting_not_sent", name=key) for key in call.settings if key not in passed)


def as_offered(tool: ToolDefinition) -> Json:
    function = {key: value for key, value in msgspec.structs.asdict(tool).items() if value is not None}
    return {"type": "function", "function": function}


def request_for(
    call: ModelCall, tools: Sequence[ToolDefinition], offset: int, withheld: Message | None = None
) -> Json:
    request = _settings(call.settings, bool(tools)) | {"seed": (recorded_seed(call) or 0) + offset}
    if tools:
        request["tools"] = list(map(as_offered, tools))
    if call.on_responses:
        request[ON_RESPONSES] = True
    return request | {"messages": _messages(call.context, withheld)}


def _messages(context: Sequence[Message], withheld: Message | None) -> list[Json]:
    messages: list[Json] = []
    ids: dict[int, str] = {}
    for part in (part for part in context if part.kind != "reasoning"):
        said = WITHHELD if part is withheld else part.text
        last: Json = messages[-1] if messages else {"role": None}
        if part.kind == "call":
            if last["role"] != "assistant":
                messages.append(last := {"role": "assistant", "content": None})
            ids[id(part)] = part.call_id or f"call_{len(ids) + 1}"
            function = {"name": part.name, "arguments": said or "{}"}
            last.setdefault("tool_calls", []).append(
                {"id": ids[id(part)], "type": "function", "function": function}
            )
        elif part.kind == "result" and id(part.answers) in ids:
            messages.append({"role": "tool", "tool_call_id": ids[id(part.answers)], "content": said})
        elif (role := "user" if part.kind == "result" else part.kind) == last["role"] and part.joined:
            last["content"] = "\n".join(filter(None, (last["content"], said)))
        else:
            messages.append({"role": role, "content": said})
    return messages
