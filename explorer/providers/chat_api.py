"""OpenAI's Chat Completions API. Its JSON is ours, apart from what a call brings along from another API."""

from typing import Any

from explorer.errors import ProviderError
from explorer.inputs.values import mapping, objects
from explorer.statements import stated
from .chat import API, NATIVE, Json, settings_in

ROUTE = "chat/completions"
IGNORED_BY_ANTHROPIC = frozenset(
    ["seed", "response_format", "reasoning_effort", "presence_penalty", "frequency_penalty", "logit_bias"]
)
"""Its compatible endpoint takes these, and does nothing with them."""
THOUGHT_SIGNATURE = "thought_signature"
_NO_SIGNATURE = {"google": {THOUGHT_SIGNATURE: "skip_thought_signature_validator"}}
_ONLY_ON_MESSAGES = ("thinking", "top_k")


def fields_for(request: Json) -> dict[str, str]:
    """Its name for each setting of the request that it takes."""
    lost = _ONLY_ON_MESSAGES if request.get(API) == "messages" else ()
    return {name: name for name in settings_in(request) if name not in lost}


def as_request(request: Json) -> Json:
    if request.get(API):
        refuse_custom_tools(request)
    messages = [
        {key: value for key, value in message.items() if key != NATIVE} for message in request["messages"]
    ]
    return {key: value for key, value in request.items() if key != API} | {"messages": messages}


def as_chat_response(body: Any) -> Json:
    return {key: value for key, value in mapping(body).items() if key != API}


def refuse_custom_tools(request: Json) -> None:
    """A server that does not know them would offer a function in their place, or nothing."""
    if names := [tool["custom"]["name"] for tool in request.get("tools", ()) if "custom" in tool]:
        raise ProviderError(stated("custom_tools_not_offered", names=names))


def with_placeholder_signatures(messages: list[Json]) -> list[Json]:
    """Gemini wants its signature back on the first call of each turn. This stands for one that is lost."""
    signed = []
    for message in messages:
        calls = objects(message.get("tool_calls"))
        first = [{"extra_content": _NO_SIGNATURE} | call for call in calls[:1]]
        signed.append(message | {"tool_calls": first + calls[1:]} if calls else message)
    return signed
