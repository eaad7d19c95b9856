"""The settings of a model call, under the names of OpenAI's Chat Completions API.

One that is not known here keeps its own name, so that a replay can say that it did not send it.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import first, mapping, number, parsed, word

_NUMBERS = (
    *("seed", "temperature", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty"),
    *("repetition_penalty", "repeat_penalty", "max_tokens", "max_completion_tokens", "max_output_tokens"),
    *("n", "top_logprobs", "max_tool_calls"),
)
_OTHERS = (
    *("model", "stop", "logit_bias", "reasoning_effort", "verbosity", "response_format", "response_schema"),
    *("tool_choice", "parallel_tool_calls", "truncation", "web_search_options", "chat_template_kwargs"),
    *("context_management", "mcp_servers"),
)
_OTHER_NAMES = {
    **dict.fromkeys(("stop_sequences", "stop_seqs"), "stop"),
    **dict.fromkeys(("max_new_tokens", "num_predict", "max_tokens_to_sample"), "max_tokens"),
    **dict.fromkeys(("num_choices", "candidate_count", "choice.count"), "n"),
    **dict.fromkeys(("effort", "reasoning.effort", "output_config.effort"), "reasoning_effort"),
    **dict.fromkeys(("text.format", "output_config.format", "output_format"), "response_format"),
    "reasoning.level": "reasoning_effort",
    "text.verbosity": "verbosity",
    "random_seed": "seed",
    "function_call": "tool_choice",
}
_GROUPS = ("reasoning", "text", "output_config")
"""Objects whose members are settings, which are named after both."""
_WRAPPERS = ("extra_body", "extra_args", "model_kwargs", "generation_config", "inference_config", "options")
"""Objects whose members are settings as they are."""
_OBJECTS = (*_GROUPS, *_WRAPPERS, "thinking", "thinking_config", "output_format")
"""Other things have these names too, but are not objects."""
_ALSO_LABELS = ("n", "effort")
_KNOWN = Keys([*_NUMBERS, *_OTHERS, *_OTHER_NAMES, *_OBJECTS])
_NO_SETTING = re.compile(
    # The prompt and the tools, which are read elsewhere
    "messages|input|contents?|prompt|system(?:prompt|message|instructions?)?|instructions|tools|functions"
    "|previousresponse(?:id)?|conversation|(?:ls.*|model(?:name|id)|type|id|name|kwargs|args)"
    # Where the call went, and how the client made it
    "|.*(?:url|endpoint|headers|query|timeout|retries|connections|proxy|secret|password|credentials?|key|token)"
    "|api(?:base|version|type)|.*deployment(?:name)?|organization|project|region(?:name)?|(?:customllm)?provider"
    "|httpoptions|retry|callbacks|tags|verbose|dropparams|modelimpl|keepalive|automaticfunctioncalling"
)
_UNSET: tuple[Any, ...] = (None, "", [], {}, "None", "NOT_GIVEN")
_CHOICES = {"any": "required", "required": "required", "auto": "auto", "none": "none"}


def is_setting(key: str, value: Any) -> bool:
    """Whether it is a known one. This tells settings from whatever else an object holds."""
    name = _KNOWN.spelling(key)
    if name not in _OBJECTS:
        return name in _KNOWN.names and name not in _ALSO_LABELS
    members = mapping(parsed(value))
    if name in ("options", *_GROUPS):
        prefix = f"{name}." if name in _GROUPS else ""
        return any(_KNOWN.spelling(prefix + member) in _KNOWN.names for member in members)
    return bool(members)


def known_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if is_setting(key, value)}


def settings_among(given: Mapping[str, Any]) -> dict[str, Any]:
    """`given` is a request, or holds only settings. Addresses, headers and credentials are none."""
    settings: dict[str, Any] = {}
    for name, value in _members(given):
        if name in _NUMBERS and type(value) is str and (amount := number(value)) is not None:
            # OTLP writes whole numbers as text.
            value = int(value) if value.removeprefix("-").isdecimal() else amount
        if name == "seed" and type(value) is float and value.is_integer():
            value = int(value)
        if name == "tool_choice":
            settings |= _tool_choice(value)
        elif name in ("response_format", "response_schema"):
            settings["response_format"] = _response_format(value)
        else:
            settings[name] = value
    return settings


def _members(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    pending = list(given.items())
    for key, written in pending:
        name = _KNOWN.spelling(key)
        if name not in _KNOWN.names and _NO_SETTING.fullmatch(re.sub(r"[\W_]", "", key.lower())):
            continue
        value = written if name == "model" else parsed(written)
        if name in _WRAPPERS and type(value) is dict:
            pending += value.items()
        elif name in _GROUPS and type(value) is dict:
            pending += ((f"{name}.{inner}", member) for inner, member in value.items())
        elif value not in _UNSET:
            yield _OTHER_NAMES.get(name, name), value


def _tool_choice(value: Any) -> dict[str, Any]:
    """One that is not understood stays as it is."""
    choice = mapping(value)
    kind = word(choice.get("type") if choice else value) or ""
    tool = word(first(mapping(first(choice, "function", "custom")) or choice, "name", "toolName"))
    if kind in _CHOICES:
        value = _CHOICES[kind]
    elif tool and kind in ("", "function", "tool", "custom"):
        kind = "custom" if kind == "custom" else "function"
        value = {"type": kind, kind: {"name": tool}}
    elif type(value) is str:
        value = {"type": "function", "function": {"name": value}}
    in_turn = {"parallel_tool_calls": False} if choice.get("disable_parallel_tool_use") is True else {}
    return {"tool_choice": value, **in_turn}


def _response_format(value: Any) -> Any:
    """Responses and Anthropic have the schema beside the type, and Inspect has no type."""
    if value in ("text", "json_object"):
        return {"type": value}
    shape = mapping(value)
    schema = shape.get("schema") if "type" in shape else shape.get("json_schema")
    if type(schema) is not dict or shape.get("type", "json_schema") != "json_schema":
        return value
    about = {key: shape[key] for key in ("name", "description", "strict") if shape.get(key) is not None}
    return {"type": "json_schema", "json_schema": {"name": "response", **about, "schema": schema}}
