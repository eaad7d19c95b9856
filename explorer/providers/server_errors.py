"""What a server's error says, in the shapes of OpenAI, Anthropic, Gemini, vLLM and Mistral."""

import re
from collections.abc import Mapping
from typing import Any

from explorer.inputs.values import first, mapping, objects, word
from explorer.phrases import as_text

_REFUSAL = re.compile(
    "unsupported|not support|unknown (?:name|param|field|arg)|unrecognized|not permitted|deprecated",
    re.IGNORECASE,
)


def _error_in(body: Any) -> Any:
    # Gemini's compatible endpoint answers with a list of one.
    body = next(iter(objects(body)), body)
    return mapping(body).get("error") or body


def message_in(body: Any) -> str:
    error = _error_in(body)
    return as_text(first(mapping(error), "message", "detail") or error or "")


def refused_in(body: Any, fields: Mapping[str, str]) -> list[str]:
    """The settings that it says it does not take. `fields` has the names under which they were sent."""
    error = mapping(_error_in(body))
    said = message_in(body)
    if not _REFUSAL.search(f"{error.get('code')} {said}"):
        return []
    param = word(error.get("param")) or ""
    if named := [name for name, field in fields.items() if param in (field, field.partition(".")[0])]:
        return named
    if param:
        return []
    mentioned = set(re.findall(r"\w+(?:\.\w+)*", said))
    return [
        name for name, field in fields.items() if not mentioned.isdisjoint([field, *field.split(".")[:1]])
    ]
