"""Whether a server read the whole prompt. Ollama drops old messages past its context, and says nothing.

Its tokenizer is unknown, so its count is held against the fewest tokens that any would make of the messages.
That shows a large cut on any server. A small one shows only in that a longer prompt counts no more.
"""

import re
from typing import Any

from explorer.inputs.values import mapping, number, objects, text
from .chat import Json

TOO_SHORT_TO_CUT = 200
"""Tokens. No context is smaller, and no smaller shortfall is taken for a cut."""
USUAL_CONTEXT = 2048
"""Tokens. The least that Ollama has had as its default."""
_PIECE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,3}|[^\w\s]?[^\W\d]{1,16}|\d{1,3}|[^\w\s]+")
"""Tokenizers split text about so before they look for tokens, and hardly any token spans two pieces."""
_THOUGHT = re.compile(r".*</think>", re.DOTALL)
_OLLAMA_ID = re.compile(r"msg_[0-9a-f]{24}|resp_\d{4,6}")
"""On Messages and Responses, where it has no fingerprint."""
_SAFE_SHARE = 0.8
_PADDING = " one two three four five six seven eight"


def fewest_tokens(messages: list[Json]) -> int:
    """It leaves out the tools and earlier thoughts, which some chat templates do too."""
    texts = []
    for message in messages:
        content = text(message.get("content")) or ""
        thought = _THOUGHT.match(content) if message.get("role") == "assistant" else None
        texts.append(content[thought.end() :] if thought else content)
        calls = objects(message.get("tool_calls"))
        texts += (text(mapping(call.get("function")).get("arguments")) or "" for call in calls)
    whole = "\n".join(texts)
    return int(_SAFE_SHARE * min(len(_PIECE.findall(whole)), len(whole.encode()) / 4))


def counted_tokens(response: Json) -> int | None:
    """Of the prompt, with those that came from a cache. None if the server does not count."""
    usage = mapping(response.get("usage"))

    def amount(value: Any) -> int:
        return int(number(value) or 0)

    counted = amount(usage.get("prompt_tokens"))
    cached = max(
        amount(mapping(usage.get("prompt_tokens_details")).get("cached_tokens")),
        amount(usage.get("cache_read_input_tokens")) + amount(usage.get("cache_creation_input_tokens")),
        amount(mapping(response.get("timings")).get("cache_n")),
    )
    # OpenAI's count includes them, and so does its total. Some servers count them apart.
    adds_up = amount(usage.get("total_tokens")) == counted + amount(usage.get("completion_tokens"))
    return (counted if adds_up and cached <= counted else counted + cached) or None


def is_from_ollama(response: Json) -> bool:
    has_its_id = _OLLAMA_ID.fullmatch(text(response.get("id")) or "")
    return response.get("system_fingerprint") == "fp_ollama" or bool(has_its_id)


def lengthened(messages: list[Json]) -> list[Json]:
    """With a few more words in the message that a server would drop first."""
    oldest = next((message for message in messages if message["role"] != "system"), messages[0])
    longer = oldest | {"content": (text(oldest.get("content")) or "") + _PADDING}
    return [longer if message is oldest else message for message in messages]
