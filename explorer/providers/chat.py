"""What a provider needs in order to answer a trace's model calls: a method `chat(request) -> response`.

Both are the JSON of OpenAI's Chat Completions API. A request names no model, since that is the provider's.
"""

from dataclasses import is_dataclass
from typing import Any

import msgspec
from msgspec import Struct

from explorer.errors import ProviderError
from explorer.inputs.values import as_list, mapping, objects, parsed, word
from explorer.phrases import as_text, clip
from explorer.statements import Statement, as_fact, from_fact, stated

Json = dict[str, Any]
ON_RESPONSES = "recorded_on_responses"
"""A key of a request that is for the provider itself, and is never sent."""
_REMARKS = "remarks"
"""A key of a response, under which its provider says what it had to do otherwise than it was asked."""
_UNFINISHED = {"length": "reply_cut_off", "content_filter": "reply_filtered"}


class ChatReply(Struct, frozen=True):
    calls: list[tuple[str, Any]]
    """Each tool, with its arguments."""
    text: str | None
    back_end: str | None
    """The `system_fingerprint`, which changes with the server's configuration."""
    remarks: list[Statement]


def can_chat(provider: object) -> bool:
    return callable(getattr(provider, "chat", None))


def reply_in(response: Any) -> ChatReply:
    """Raises where the model gave no answer of its own choosing, which must never count as drift."""
    choice = next(iter(objects(mapping(response).get("choices"))), {})
    message = mapping(choice.get("message"))
    if code := _UNFINISHED.get(word(choice.get("finish_reason")) or ""):
        raise ProviderError(stated(code))
    if refusal := word(message.get("refusal")):
        raise ProviderError(stated("reply_refused", refusal=clip(refusal, 200).rstrip(".")))
    functions = [mapping(call.get("function")) for call in objects(message.get("tool_calls"))]
    calls = [(word(each.get("name")) or "", parsed(each.get("arguments") or {})) for each in functions]
    if not (calls or word(message.get("content"))) or not all(name for name, _ in calls):
        raise ProviderError(stated("reply_without_answer"))
    remarks = [from_fact(Statement, remark) for remark in as_list(response.get(_REMARKS))]
    return ChatReply(calls, word(message.get("content")), word(response.get("system_fingerprint")), remarks)


def response_of(text: str | None, calls: list[tuple[str, Any]], finish_reason: str = "stop") -> Json:
    listed = [
        {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": as_text(given)}}
        for number, (name, given) in enumerate(calls, 1)
    ]
    message = {"role": "assistant", "content": text} | ({"tool_calls": listed} if listed else {})
    return {"choices": [{"message": message, "finish_reason": finish_reason}]}


def with_remarks(response: Json, remarks: list[Statement]) -> Json:
    """The remarks are put as plain JSON, since a response is kept."""
    return response | {_REMARKS: msgspec.to_builtins(remarks, enc_hook=as_fact)}


def provider_identity(provider: object) -> str:
    """What tells its answers from another provider's, from one run to the next. It holds no key."""
    if is_dataclass(provider):
        return repr(provider)
    named = provider if hasattr(provider, "__qualname__") else type(provider)
    return f"{named.__module__}:{named.__qualname__} {getattr(provider, 'fingerprint', None)}"
