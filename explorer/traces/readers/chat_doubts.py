"""Whether what has roles and content is a chat that we understand, or some other tool's log."""

import re
from typing import Any

from explorer.inputs.values import first, objects, word
from explorer.phrases import clip
from explorer.statements import Statement, stated
from explorer.traces.messages import ToolCall, acts_in, role_of, said_in

ROLES = ("system", "developer", "user", "assistant", "tool")
_NO_AGENT = re.compile(
    r"(?i)^(?:tool|function)[ _.-]?(?:result|response|output|call|use|request)|observation"
)
"""A role that is not known may be an agent's name. These are not."""
_HOLDS_CALLS = re.compile(r"(?i)(?:tool|function)s?[ _-]?(?:call|use|invo|request|exec)|^calls$")
_SILENT = re.compile(
    r"(?i)text|image|audio|video|file|document|inline|thinking|thought|reason|refusal|compact"
)
"""Of a block that may have no words."""


def is_agents_name(message: dict[str, Any]) -> bool:
    role = message.get("role")
    if type(role) is not str or not role.strip() or role_of(message) in ROLES or _NO_AGENT.search(role):
        return False
    return "content" in message or "tool_calls" in message


def as_agent(message: dict[str, Any]) -> dict[str, Any]:
    """One with calls is a reply of that agent's model."""
    has_calls = any(isinstance(act, ToolCall) for act in acts_in(message, "assistant"))
    return message | {"role": "assistant", "name": message["role"]} if has_calls else message


def key_of_unread_calls(message: dict[str, Any]) -> str | None:
    """Of a reply in which no call was found."""
    keys = (key for key, value in message.items() if type(value) is list and _HOLDS_CALLS.search(key))
    key = next((key for key in keys if objects(message[key])), None)
    if key and (role_of(message) == "assistant" or is_agents_name(message)):
        return None if acts_in(message, "assistant") else clip(key, 30)
    return None


def doubt_about(message: dict[str, Any]) -> Statement | None:
    """What is not understood in something that has a role and content."""
    if key := key_of_unread_calls(message):
        return stated("chat_calls_under_key", key=key)
    acts = acts_in(message, role_of(message))
    if any(not isinstance(act, str) for act in acts):
        return None
    if acts:
        return stated("chat_block_of_type", kind=clip(str(acts[0]), 30))
    blocks = objects(first(message, "content", "parts"))
    kinds = [word(block.get("type")) or next(iter(block), "text") for block in blocks]
    if kinds and not said_in(message) and not any(map(_SILENT.search, kinds)):
        return stated("chat_block_of_type", kind=clip(kinds[0], 30))
    return None
