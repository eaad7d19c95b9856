"""A recorded model call as a request. Of a file's settings, only those listed here pass, with these types."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import msgspec

from explorer.inputs.values import mapping, parsed, text
from explorer.phrases import clip
from explorer.providers.chat import API, NATIVE, Json
from explorer.statements import Statement, stated
from explorer.traces.calls.model_call import Message, ModelCall, ToolDefinition

_SENT: dict[str, Any] = {
    **dict.fromkeys(("temperature", "top_p", "min_p", "frequency_penalty", "presence_penalty"), int | float),
    **dict.fromkeys(("repetition_penalty", "repeat_penalty"), int | float),
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "top_k"), int),
    **dict.fromkeys(("reasoning_effort", "verbosity"), str),
    **dict.fromkeys(("response_format", "thinking", "logit_bias"), dict),
    "stop": str | list[str],
    "parallel_tool_calls": bool,
    "tool_choice": Literal["auto", "none", "required"],
}
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_NO_BEARING = frozenset(
    [
        # A reply that reaches a limit is an error, and without its seed a call is one more draw.
        *(*_TOKEN_LIMITS, "seed", "n", "truncation", "max_tool_output", "fail_on_refusal"),
        # What comes back with a reply, and how
        *("stream", "streaming", "is_stream", "stream_options", "stream_usage", "include", "include_usage"),
        *("logprobs", "top_logprobs", "prompt_logprobs", "response_include", "background", "batch"),
        *("reasoning.summary", "reasoning.generate_summary", "reasoning_summary"),
        # Accounts and caches
        *("store", "metadata", "labels", "user", "safety_identifier", "service_tier", "inference_geo"),
        *("cache", "cache_prompt", "cache_control", "prompt_cache_retention", "prompt_cache_options"),
    ]
)
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("frequency_penalty", "presence_penalty", "min_p"), 0),
    **dict.fromkeys(("temperature", "top_p", "repetition_penalty"), 1),
    "tool_choice": "auto",
    "parallel_tool_calls": True,
    "response_format": {"type": "text"},
    "verbosity": "medium",
    "thinking": {"type": "disabled"},
}
"""To leave out a setting with this value changes nothing."""
_NEED_TOOLS = ("tool_choice", "parallel_tool_calls")
_KINDS = ("function", "custom")
_USUAL = {
    "request_model": ("model",),
    "request_seed": ("seed",),
    "request_temperature": ("temperature",),
    "request_token_limit": _TOKEN_LIMITS,
    "request_tool_choice": ("tool_choice",),
}
"""What a request usually has, by the code of its name."""
WITHHELD = "[withheld]"


def recorded_seed(call: ModelCall) -> int | None:
    seed = call.settings.get("seed")
    return seed if type(seed) is int else None


def _settings(recorded: Mapping[str, Any], tools: Sequence[ToolDefinition]) -> Json:
    given = {"max_completion_tokens": recorded.get("max_output_tokens"), **recorded}
    sent: Json = {}
    for key, sort in _SENT.items():
        if given.get(key) is not None and (tools or key not in _NEED_TOOLS):
            with suppress(msgspec.ValidationError):
                sent[key] = msgspec.convert(given[key], sort, strict=False)
    for tool in tools:
        if given.get("tool_choice") in [{"type": kind, kind: {"name": tool.name}} for kind in _KINDS]:
            sent["tool_choice"] = {"type": tool.kind, tool.kind: {"name": tool.name}}
    if "max_completion_tokens" in sent:
        sent.pop("max_tokens", None)
    return sent


def settings_left_out(call: ModelCall, tools: Sequence[ToolDefinition], unsent: Iterable[str]) -> list[str]:
    """The recorded settings that a file may not pass, and those of `unsent`, which a provider left out."""
    passed = {"model", *_settings(call.settings, tools)}
    if recorded_seed(call) is not None:
        passed.add("seed")
    passed.difference_update(unsent)
    if not passed.isdisjoint(_TOKEN_LIMITS):
        passed.update(_TOKEN_LIMITS)
    return [name for name in call.settings if name not in passed]


def bears_on_choice(call: ModelCall, name: str, tools: Sequence[ToolDefinition]) -> bool:
    """A setting that is not known may."""
    if name in _NO_BEARING or (name in _NEED_TOOLS and not tools):
        return False
    return name not in _DEFAULTS or call.settings[name] != _DEFAULTS[name]


def not_sent_as_recorded(call: ModelCall, left_out: Iterable[str]) -> Iterator[Statement]:
    """What a request usually has, and the trace does not; and what the trace has, and was left out."""
    yield from (stated(code) for code, keys in _USUAL.items() if call.settings.keys().isdisjoint(keys))
    if not call.tools:
        yield stated("request_tools")
    if not any(message.kind == "system" for message in call.conversation.messages[:1]):
        yield stated("request_system_prompt")
    yield from (stated("request_setting_not_sent", name=clip(name, 60)) for name in left_out)


def as_offered(tool: ToolDefinition) -> Json:
    given = msgspec.structs.asdict(tool)
    about = {key: value for key, value in given.items() if value is not None and key != "kind"}
    return {"type": tool.kind, tool.kind: about}


def free_text(arguments: Any) -> Any:
    """The input of a custom tool, which some libraries record as an object with that one key."""
    return parsed(arguments["input"]) if mapping(arguments).keys() == {"input"} else arguments


def request_for(
    call: ModelCall,
    tools: Sequence[ToolDefinition],
    offset: int,
    withheld: Message | None = None,
    *,
    sealed: bool = True,
) -> Json:
    """What is `sealed` can be opened only by the model that was recorded."""
    request = _settings(call.settings, tools) | {"seed": (recorded_seed(call) or 0) + offset}
    if tools:
        request["tools"] = list(map(as_offered, tools))
    if call.api != "chat":
        request[API] = call.api
    custom = {tool.name for tool in tools if tool.kind == "custom"}
    return request | {"messages": _messages(call, withheld, custom, sealed)}


def _messages(call: ModelCall, withheld: Message | None, custom: set[str], sealed: bool) -> list[Json]:
    messages: list[Json] = []
    ids: dict[int, str] = {}
    thoughts: list[Json] = []
    for part in call.context:
        said = WITHHELD if part is withheld else part.text
        last: Json = messages[-1] if messages else {"role": None}
        if part.kind == "reasoning":
            if sealed and part.sealed and call.api != "chat":
                thoughts.append(part.sealed)
            continue
        if part.kind == "call":
            if last["role"] != "assistant":
                messages.append(last := {"role": "assistant", "content": None})
            ids[id(part)] = part.call_id or f"call_{len(ids) + 1}"
            signature = {"extra_content": part.sealed} if sealed and part.sealed else {}
            listed = {"id": ids[id(part)], **_call(part, part.name in custom), **signature}
            last.setdefault("tool_calls", []).append(listed)
        elif part.kind == "result" and id(part.answers) in ids:
            messages.append({"role": "tool", "tool_call_id": ids[id(part.answers)], "content": said})
            if part.failed and part is not withheld and call.api == "messages":
                messages[-1][NATIVE] = {"is_error": True}
        elif (role := "user" if part.kind == "result" else part.kind) == last["role"] and part.joined:
            last["content"] = "\n".join(filter(None, (last["content"], said)))
        else:
            messages.append({"role": role, "content": said})
        if thoughts and messages[-1]["role"] == "assistant":
            messages[-1].setdefault(NATIVE, {"thoughts": []})["thoughts"] += thoughts
        thoughts = []
    return messages


def _call(part: Message, is_custom: bool) -> Json:
    if not is_custom:
        return {"type": "function", "function": {"name": part.name, "arguments": part.text or "{}"}}
    wrapped = mapping(parsed(part.text))
    said = text(wrapped["input"]) if wrapped.keys() == {"input"} else part.text
    return {"type": "custom", "custom": {"name": part.name, "input": said}}
