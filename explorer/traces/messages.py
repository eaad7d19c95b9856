"""What is in a model's messages, in the shapes of OpenAI, Anthropic, Gemini, Bedrock and LangChain."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from explorer.inputs.values import first, mapping, objects, parsed, text, word

_CALL_TYPES = ("tool_call", "tool-call", "tool_use", "server_tool_use", "function_call", "custom_tool_call")
_CALL_HOLDERS = ("tool_call", "function_call", "functionCall", "toolUse")
_AROUND_CALLS = frozenset(
    "choices candidates generations message kwargs additional_kwargs output content parts ai".split()  # noqa: SIM905
)
_RESULT_TYPES = ("tool_result", "tool-result", "tool_call_response", "function_call_output")
_REQUEST_KEYS = ("question", "query", "task", "prompt", "input")
_AROUND_THE_TASK = (
    ("Here is your task:\n```\n", "\n```"),
    ("this task by your manager.\n---\nTask:\n", "\n---\nYou're helping"),
    ("New task:\n", ""),
    ("Current Task: ", "\n\nThis is the expect"),
)
"""What smolagents and CrewAI put before and after the person's words."""
_ERROR = re.compile(
    r"\s*(?:"
    r"(?i:error)\b(?![ _-](?:rate|count|log|budget|bar|margin)s?\b)"
    r"|(?!No )(?:[A-Z]\w* ){0,2}[\w.]*(?:Error|ERROR|Exception)(?: \d+)?:(?!\s*-?\d*\.\d)"
    r"|Traceback \(most recent call last\)|An error occurred\b"
    r")"
)


class ToolCall(NamedTuple):
    id: str | None
    name: str
    arguments: Any


class ToolResult(NamedTuple):
    call_id: str | None
    name: str | None
    content: Any
    flagged: bool
    """The message itself says that the call failed."""


def requested_calls(output: Any) -> list[ToolCall]:
    """The tool calls in a model's answer, in order."""
    calls = []
    pending = [(parsed(output), False)]
    while pending:
        value, is_call = pending.pop()
        if type(value) is list:
            pending += [(item, is_call) for item in reversed(value)]
        elif type(value) is not dict:
            continue
        elif listed := value.get("tool_calls") or value.get("toolCalls"):
            # LangChain repeats these under `additional_kwargs` and in the content.
            pending.append((parsed(listed), True))
        elif (is_call or value.get("type") in _CALL_TYPES or "tool.name" in value) and (call := _call(value)):
            calls.append(call)
        else:
            pending += [
                (value[key], key in _CALL_HOLDERS)
                for key in reversed(value)
                if key in _AROUND_CALLS or key in _CALL_HOLDERS
            ]
    return calls


def _call(value: dict[str, Any]) -> ToolCall | None:
    inner = mapping(value.get("function")) or value
    name = word(first(inner, "name", "toolName", "tool.name"))
    call_id = word(first(value, "call_id", "id", "toolCallId", "toolUseId"))
    return ToolCall(call_id, name, first(inner, "arguments", "args", "input", "tool.args")) if name else None


def tool_entries(definitions: Any) -> Iterator[dict[str, Any]]:
    """Each tool in a list of definitions, out of whatever wraps it."""
    listed = parsed(definitions)
    for entry in map(parsed, listed if type(listed) is list else ()):
        tool = {"name": entry} if type(entry) is str else mapping(entry)
        tool = mapping(parsed(mapping(tool.get("tool")).get("json_schema"))) or tool
        declared = first(tool, "function_declarations", "functionDeclarations")
        yield from objects(
            declared if type(declared) is list else [first(tool, "function", "toolSpec") or tool]
        )


def offered_tools(definitions: Any) -> tuple[str, ...] | None:
    names = (word(tool.get("name")) for tool in tool_entries(definitions))
    return tuple(dict.fromkeys(filter(None, names))) or None


def messages_in(prompt: Any) -> Iterator[dict[str, Any]]:
    """Each message of a prompt, out of whatever wraps it."""
    pending = [prompt]
    while pending:
        value = parsed(pending.pop())
        if type(value) is list:
            if len(value) == 2 and value[0] in ("user", "human"):
                yield {"role": "user", "content": value[1]}
            else:
                pending += reversed(value)
        elif type(value) is dict:
            inner = None if "role" in value else first(value, "messages", "contents", "message", "kwargs")
            if type(inner) in (list, dict):
                pending.append(inner)
            else:
                yield value


def role_of(message: dict[str, Any]) -> str:
    role = (word(first(message, "role", "type")) or "").strip().lower()
    return {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}.get(role, role)


def text_in(content: Any) -> str | None:
    """The words of a message's content, without its calls, results and images."""
    if type(content) is not list:
        return content or None if type(content) is str else None
    parts = []
    for part in content:
        block = mapping(mapping(part).get("message_content")) or mapping(part)
        if block.get("type") in (None, "text", "input_text", "output_text"):
            parts.append(part if type(part) is str else word(first(block, "text", "content")))
    return "\n".join(filter(None, parts)) or None


def said_in(message: dict[str, Any]) -> str | None:
    return text_in(first(message, "content", "parts", "contents"))


def user_request(prompt: Any) -> str | None:
    """The last thing that the user said in a prompt, or else the task that an input names."""
    value = parsed(prompt)
    if type(value) is str:
        return _without_boilerplate(value)
    said = None
    for message in messages_in(value):
        if role_of(message) == "user":
            said = said_in(message) or said
        elif len(message) == 1:
            said = text_in(first(message, "human", "user")) or said
    said = said or next(filter(None, (text_in(mapping(value).get(key)) for key in _REQUEST_KEYS)), None)
    return said and _without_boilerplate(said)


def _without_boilerplate(said: str) -> str | None:
    for opening, closing in _AROUND_THE_TASK:
        before, found, rest = said.partition(opening)
        if found and (closing in rest if closing else not before):
            return (rest.rpartition(closing)[0] if closing else rest).strip() or None
    return said.strip() or None


def results_in(message: dict[str, Any]) -> Iterator[ToolResult]:
    """The tool results that a message carries."""
    content = first(message, "content", "parts")
    blocks = [block for block in content if type(block) is dict] if type(content) is list else []
    found = [block for block in (message, *blocks) if block.get("type") in _RESULT_TYPES]
    found += [
        inner
        for block in blocks
        if (inner := mapping(first(block, "toolResult", "functionResponse", "function_response")))
    ]
    for block in found or ([message] if role_of(message) == "tool" else []):
        yield ToolResult(
            word(first(block, "tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId", "id")),
            word(first(block, "name", "toolName")),
            first(block, "content", "result", "response", "output"),
            block.get("is_error") is True or block.get("status") == "error",
        )


def result_text(result: Any) -> str | None:
    return text_in(result) or text(result)


def error_in(result: str) -> str | None:
    """The error that a tool's result reports in place of an answer, if it does."""
    if "rror" not in result and "RROR" not in result and "xception" not in result:
        return None
    value = parsed(result)
    # A result is often wrapped, as in {"output": {"content": [{"text": ...}]}}.
    for _ in range(5):
        if type(value) is list:
            value = parsed(text_in(value))
        elif type(value) is dict:
            inner = first(value, "output", "kwargs", "content", "result")
            if type(error := value.get("error")) in (str, dict) and error:
                return text(mapping(error).get("message") or error)
            if error is True or first(value, "isError", "is_error") is True or value.get("status") == "error":
                return result_text(inner) or result
            value = parsed(inner)
    return value.strip() if type(value) is str and _ERROR.match(value[:200]) else None
