"""Tool calls that a model wrote, and that its server failed to parse and left in the reply's text."""

import re
from collections.abc import Sequence

from explorer.traces.calls.model_call import ToolDefinition

_MARKER = re.compile(
    r"(?<!`)(?:<(?:\w+:)?tool_call>|<function=|<function_calls>|\[TOOL_CALLS\]|<\|python_tag\|>"
    r"|<[|｜]tool[_▁]calls?|to=functions\.)"
)
"""Those of Qwen and Hermes, Llama, Mistral, DeepSeek, Kimi and gpt-oss."""
_BARE = re.compile(r'\s*(?:```\w*\s*)?\[?\s*\{\s*(?:"type":\s*"function",\s*)?"name"\s*:\s*"([^"]+)"')


def holds_a_call(said: str, tools: Sequence[ToolDefinition]) -> bool:
    """Where no tools are offered, the agent may read calls out of the text itself."""
    if not tools:
        return False
    bare = _BARE.match(said)
    return bool(_MARKER.search(said) or (bare and any(tool.name == bare[1] for tool in tools)))
