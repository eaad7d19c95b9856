"""Whether a recorded reply says that it was not finished."""

import re
from collections.abc import Iterator
from typing import Any

from explorer.inputs.values import as_list, mapping, parsed, word

_REASON_KEY = re.compile(r"(?:^|\.)(?:finish|stop|done)_?reasons?$", re.IGNORECASE)
_UNFINISHED = re.compile(
    "length|max_?(?:output_)?tokens|model_length|model_context_window_exceeded|content[_-]filter(?:ed)?"
    "|safety|recitation|blocklist|prohibited_content|spii|guardrail_intervened|refusal|pause_turn"
    "|abort|repetition|error|malformed_function_call|schema_enforcement_failed"
    "|incomplete|failed|cancelled"
)
_AROUND = ("message", "kwargs", "data", "generation_info", "response_metadata")
_ALTERNATIVES = ("choices", "candidates", "generations")


def unfinished_in(reply: Any) -> str | None:
    """The reason that it gives, if that is not one of a whole reply."""
    for reason in _reasons(reply):
        name = (word(reason) or "").rpartition(".")[2].lower()
        if _UNFINISHED.fullmatch(name):
            return name
    return None


def _reasons(reply: Any) -> Iterator[Any]:
    pending = [reply]
    while pending:
        value = parsed(pending.pop())
        if type(value) is list:
            pending += value
            continue
        holder = mapping(value)
        for key, member in holder.items():
            if key in _AROUND:
                pending.append(member)
            elif key in _ALTERNATIVES:
                pending += as_list(member)[:1]
            elif key.endswith(("eason", "easons")) and _REASON_KEY.search(key):
                yield from as_list(parsed(member))[:1]
        if holder.get("object") == "response" or holder.get("role") == "assistant":
            yield mapping(holder.get("incomplete_details")).get("reason")
            yield holder.get("status")
