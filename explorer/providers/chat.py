"""What a provider needs in order to answer a trace's model calls: a method `chat(request) -> response`.

Both are the JSON of OpenAI's Chat Completions API. A request names no model, since that is the provider's.
"""

from collections.abc import Iterable
from dataclasses import is_dataclass
from typing import Any

import msgspec
from msgspec import Struct

from explorer.errors import ProviderError
from explorer.inputs.values import as_list, mapping, objects, parsed, word, words
from explorer.phrases import as_text, clip
from explorer.statements import Statement, as_fact, from_fact, stated

Json = dict[str, Any]
API = "on_api"
"""A key that is never sent, and is absent for Chat Completions. In a request it names the API on which the
call was recorded, `responses` or `messages`, and in a response the one that answered."""
NATIVE = "on_its_api"
"""A key of a message: what only the API on which it was recorded takes, such as signed thoughts."""
_REMARKS = "remarks"
"""A key of a response, under which its provider says what it had to do otherwise than it was asked."""
_UNSENT = "unsent"
"""A key of a response: the settings of its request that did not reach the model."""
_FINISHED = (
    "stop",
    "tool_calls",
    "function_call",
    "eos",
    "eos_token",
    "end_turn",
    "stop_sequence",
    "tool_use",
)
_UNFINISHED = {"length": "reply_cut_off", "content_filter": "reply_filtered"}
_NO_SETTINGS = ("model", "messages", "tools", API)


class ChatReply(Struct, frozen=True):
    calls: list[tuple[str, Any]]
    """Each tool, with its arguments."""
    text: str | None
    back_end: str | None
    """The `system_fingerprint`, which changes with the server's configuration."""
    remarks: list[Statement]
    model: str | None = None
    """As the server names it."""
    api: str = "chat"
    unsent: tuple[str, ...] = ()


def can_chat(provider: object) -> bool:
    return callable(getattr(provider, "chat", None))


def settings_in(request: Json) -> list[str]:
    return [key for key in request if key not in _NO_SETTINGS]


def reply_in(response: Any) -> ChatReply:
    """Raises where the model gave no whole answer of its own choosing, which must never count as drift."""
    choice = next(iter(objects(mapping(response).get("choices"))), {})
    message = mapping(choice.get("message"))
    reason = (word(choice.get("finish_reason", "stop")) or "null").lower()
    if code := _UNFINISHED.get(reason):
        raise ProviderError(stated(code))
    if refusal := word(message.get("refusal")):
        raise ProviderError(stated("reply_refused", refusal=clip(refusal, 200).rstrip(".")))
    if reason not in _FINISHED:
        raise ProviderError(stated("reply_unfinished", reason=clip(reason, 60)))
    listed = objects(message.get("tool_calls"))
    if not listed and message.get("function_call"):
        listed = [{"function": message["function_call"]}]
    calls = list(map(_call_in, listed))
    if not (calls or word(message.get("content"))) or not all(name for name, _ in calls):
        raise ProviderError(stated("reply_without_answer"))
    if not calls and reason in ("tool_calls", "function_call", "tool_use"):
        raise ProviderError(stated("reply_call_lost"))
    return ChatReply(
        calls,
        word(message.get("content")),
        word(response.get("system_fingerprint")),
        [from_fact(Statement, remark) for remark in as_list(response.get(_REMARKS))],
        word(response.get("model")),
        word(response.get(API)) or "chat",
        words(response.get(_UNSENT)) or (),
    )


def _call_in(call: Json) -> tuple[str, Any]:
    if custom := mapping(call.get("custom")):
        return word(custom.get("name")) or "", parsed(custom.get("input") or "")
    function = mapping(call.get("function"))
    name = word(function.get("name")) or ""
    arguments = parsed(function.get("arguments") or {})
    if type(arguments) is str:
        raise ProviderError(stated("reply_arguments_cut", tool=clip(name, 60)))
    return name, arguments


def response_of(text: str | None, calls: list[tuple[str, Any]], finish_reason: str | None = "stop") -> Json:
    listed = [
        {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": as_text(given)}}
        for number, (name, given) in enumerate(calls, 1)
    ]
    message = {"role": "assistant", "content": text} | ({"tool_calls": listed} if listed else {})
    return {"choices": [{"message": message, "finish_reason": finish_reason}]}


def with_remarks(response: Json, remarks: list[Statement], unsent: Iterable[str] = ()) -> Json:
    """The remarks are put as plain JSON, since a response is kept."""
    return response | {_REMARKS: msgspec.to_builtins(remarks, enc_hook=as_fact), _UNSENT: sorted(unsent)}


def provider_identity(provider: object) -> str:
    """What tells its answers from another provider's, from one run to the next. It holds no key."""
    if is_dataclass(provider):
        return str(getattr(provider, "identity", None) or repr(provider))
    named = provider if hasattr(provider, "__qualname__") else type(provider)
    return f"{named.__module__}:{named.__qualname__} {getattr(provider, 'fingerprint', None)}"
