"""What is in a model's messages, in the shapes of OpenAI, Anthropic, Gemini, Bedrock and LangChain."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from explorer.inputs.values import first, mapping, objects, parsed, text, word
from explorer.statements import stated

_HOSTED = frozenset(
    f"{name}_call"
    for name in (
        *("web_search", "file_search", "tool_search", "code_interpreter", "image_generation", "computer"),
        *("shell", "local_shell", "apply_patch", "clock", "video_read", "video_metadata"),
    )
)
"""Items of OpenAI's Responses API whose type names the tool."""
_CALL_TYPES = _HOSTED | {
    *("tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call", "invalid_tool_call"),
    *("server_tool_use", "mcp_tool_use", "server_tool_call", "mcp_call", "hosted_tool_call"),
}
_GIVEN = ("arguments", "args", "input", "tool.args", "action", "actions", "operation", "queries", "code")
_RETURNED = ("output", "outputs", "result", "results")
_ANSWERED_IDS = ("tool_call_id", "tool_use_id", "call_id", "callId", "toolCallId", "toolUseId", "id")
_OTHER_ITEMS = ("reasoning", "compaction", "item_reference", "additional_tools", "ghost_snapshot")
_CALL_LIKE = re.compile(r"(?i:tool|function|mcp|invo[ck]|exec|program)|(?i:[_.-]call|[_-]use)$|Call")
_NO_CALL = re.compile(r"(?i)list|approval|definition|reference|additional_tools")
_EXIT_CODE = re.compile(
    r"(?im)(?:^|\[)(?:Process exited with code|Exit code:"
    r"|(?:The )?command (?:finished|completed) with exit code) (-?\d{1,9})\b"
)
_CALL_HOLDERS = ("tool_call", "function_call", "functionCall", "toolUse")
_AROUND_CALLS = frozenset(
    "choices candidates generations message kwargs additional_kwargs output content parts ai".split()  # noqa: SIM905
)
_RESULT_TYPES = (
    *("tool_result", "tool-result", "tool-error", "tool_call_response", "_call_output", "_call_result"),
    "tool_search_output",
)
"""How they end."""
_BLOCKS_ONLY = frozenset(["role", "content", "usage"])
_STATUSES = ("status", "Status", "response_status", "responseStatus", "result_status", "resultStatus")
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
    r"|Traceback \(most recent call last\)|An error occurred\b|<tool_(?:use_)?error>"
    r"|Your proposed edit has introduced new syntax error"
    r")"
)


class ToolCall(NamedTuple):
    id: str | None
    name: str
    arguments: Any
    by_server: bool = False
    """The model's host ran it, so no span of the agent's will show it."""
    is_computed: bool = False
    """A script worked out its arguments, and the model did not write them."""


class ToolResult(NamedTuple):
    call_id: str | None
    name: str | None
    content: Any
    flagged: bool
    """The message itself says that the call failed."""
    outcome: str | None = None
    """Where there is more to say than that it completed or failed."""


Act = ToolCall | ToolResult | str
"""A text is the type of what looks like a call, and is none."""


def requested_calls(output: Any, strange: list[str] | None = None) -> list[ToolCall]:
    """The tool calls in a model's answer, in order. `strange` gains the types of what only looks like one."""
    calls = []
    pending = [(parsed(output), False)]
    while pending:
        value, is_call = pending.pop()
        if type(value) is list:
            pending += [(item, is_call) for item in reversed(value)]
            continue
        if type(value) is not dict:
            continue
        listed, invalid = value.get("tool_calls") or value.get("toolCalls"), value.get("invalid_tool_calls")
        kind = value["type"] if type(value.get("type")) is str else ""
        if listed or invalid:
            # LangChain repeats these under `additional_kwargs` and in the content.
            pending += [(invalid, True), (parsed(listed), True)]
            pending += [(b, True) for b in objects(value.get("content"))[::-1] if _is_run_by_server(b)]
        elif (is_call or kind in _CALL_TYPES or "tool.name" in value) and (call := _call(value)):
            calls.append(call)
        elif not kind.endswith(_RESULT_TYPES):
            inner = [
                (value[key], key in _CALL_HOLDERS)
                for key in reversed(value)
                if key in _AROUND_CALLS or key in _CALL_HOLDERS
            ]
            pending += inner
            if (
                strange is not None
                and not any(holds for _, holds in inner)
                and (is_call or looks_like_a_call(kind))
            ):
                strange.append(kind or stated("call_type_implied"))
    return calls


def _is_run_by_server(block: dict[str, Any]) -> bool:
    kind = word(block.get("type")) or ""
    return kind in _CALL_TYPES and (kind.startswith(("server_", "mcp_")) or _holds_its_result(block, kind))


def looks_like_a_call(kind: str) -> bool:
    """Of the type of an item, a block or a span."""
    return bool(_CALL_LIKE.search(kind)) and not kind.endswith(_RESULT_TYPES) and not _NO_CALL.search(kind)


def is_item(value: dict[str, Any]) -> bool:
    """Whether it is an item of the Responses API other than a message."""
    kind = value.get("type")
    if type(kind) is not str or not kind.islower():
        return False
    if kind in _OTHER_ITEMS:
        return not value.keys().isdisjoint(("summary", "encrypted_content", "id"))
    is_known = kind.endswith(("_call", *_RESULT_TYPES[4:])) or kind.startswith(("mcp_", "program"))
    has_id = "call_id" in value or "callId" in value or "id" in value
    return is_known and kind != "tool_call" and (has_id or kind in _HOSTED)


def undressed(message: dict[str, Any]) -> dict[str, Any]:
    """LangChain puts a message under `data` in `messages_to_dict`, and under `kwargs` in `dumpd`."""
    inner = message.get("kwargs") if "lc" in message else message.get("data")
    if type(inner) is not dict or "content" not in inner or "role" in message:
        return message
    return inner if "lc" in message else inner | {"type": message.get("type")}


def acts_in(message: dict[str, Any], role: str) -> list[Act]:
    """A message's calls and results in their order, and the types of what looks like a call and is none."""
    content = first(message, "content", "parts")
    is_only_blocks = type(content) is list and _BLOCKS_ONLY.issuperset(message) and role != "tool"
    if is_only_blocks and (plain := _plain_acts(content)) is not None:
        return plain
    if role in ("user", "tool", "system") and "tool_calls" not in message:
        return [*results_in(message)] if role == "tool" or type(content) is list else []
    strange: list[str] = []
    calls, results = requested_calls(message, strange), [*results_in(message)]
    if not results:
        return [*calls, *strange]
    blocks = [*enumerate(objects(content))]
    began = {word(first(block, "id", "toolCallId")): place for place, block in reversed(blocks)}
    ended = {word(first(block, "tool_use_id", "toolCallId", "id")): place for place, block in blocks}
    acts: list[tuple[int, ToolCall | ToolResult]] = [(began.get(call.id, 0), call) for call in calls]
    acts += [(ended.get(result.call_id, 0), result) for result in results]
    return [*(act for _, act in sorted(acts, key=lambda each: each[0])), *strange]


def _plain_acts(blocks: list[Any]) -> list[Act] | None:
    """The short way for Anthropic's usual blocks, of which a coding agent's log has millions."""
    acts: list[Act] = []
    for block in blocks:
        match block:
            case {"type": "text" | "thinking"}:
                pass
            case {"type": "tool_use", "id": str(call), "name": str(name), "input": given} if (
                name and len(block) < 6
            ):
                acts.append(ToolCall(call, name, given))
            case {"type": "tool_result", "tool_use_id": str(call), "content": content} if len(block) < 4 + (
                "is_error" in block
            ):
                acts.append(ToolResult(call, None, content, block.get("is_error") is True))
            case _:
                return None
    return acts


def _call(value: dict[str, Any]) -> ToolCall | None:
    function, kind = value.get("function"), word(value.get("type")) or ""
    inner = mapping(function or value.get("custom") or value.get("server_tool_call")) or value
    name = word(first(inner, "name", "toolName", "tool.name") or value.get("name") or function)
    name = name or (kind.removesuffix("_call") if kind in _HOSTED else None)
    call_id = word(first(value, "call_id", "callId", "id", "toolCallId", "toolUseId"))
    given = first(inner, *_GIVEN)
    given = inner if given is None and "server_tool_call" in value else given
    return ToolCall(call_id, name, given, _is_run_by_server(value)) if name else None


def tool_entries(definitions: Any) -> Iterator[dict[str, Any]]:
    """Each tool in a list of definitions, out of whatever wraps it."""
    listed = parsed(definitions)
    for entry in map(parsed, listed if type(listed) is list else ()):
        tool = {"name": entry} if type(entry) is str else mapping(entry)
        tool = mapping(parsed(mapping(tool.get("tool")).get("json_schema"))) or tool
        declared = first(tool, "function_declarations", "functionDeclarations")
        if tool.get("type") == "namespace":
            declared = tool.get("tools")
        if type(inner := first(tool, "function", "toolSpec")) is dict and "annotations" in tool:
            declared = [inner | {"annotations": tool["annotations"]}]
        yield from objects(declared if type(declared) is list else [inner or tool])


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
                yield undressed(value)


def names_stored_prompt(request: Mapping[str, Any]) -> bool:
    """Whether a request to the Responses API has the server put a prompt of its own first."""
    prompt = mapping(request.get("prompt"))
    return type(prompt.get("id")) is str and prompt.keys() <= {"id", "version", "variables"}


def replies_in(output: Any) -> Iterator[dict[str, Any]]:
    value = parsed(output)
    return messages_in(mapping(value).get("output") or value)


def role_of(message: dict[str, Any]) -> str:
    if (role := message.get("role")) in ("user", "assistant", "tool", "system"):
        return str(role)
    role = (word(first(message, "role", "type")) or "").strip().lower()
    return {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}.get(role, role)


def text_in(content: Any, *further_types: str) -> str | None:
    """The words of a message's content, without its calls, results and images."""
    if type(content) is not list:
        return content or None if type(content) is str else None
    parts = []
    for part in content:
        if type(part) is str:
            parts.append(part)
        elif type(part) is dict:
            block = mapping(part["message_content"]) if "message_content" in part else part
            if (word(block.get("type")) or "text").strip().lower() in (
                "text",
                "input_text",
                "output_text",
                *further_types,
            ):
                parts.append(word(first(block, "text", "content")) or "")
    return "\n".join(filter(None, parts)) or None


def said_in(message: dict[str, Any]) -> str | None:
    return text_in(first(message, "content", "parts", "contents"))


def user_request(prompt: Any) -> str | None:
    """The last thing that the user said in a prompt, or else the task that an input names."""
    value = parsed(prompt)
    if type(value) is str:
        return None if is_cut_json(value) else _without_boilerplate(value)
    said = None
    for message in messages_in(value):
        if role_of(message) == "user":
            said = said_in(message) or said
        elif len(message) == 1:
            said = text_in(first(message, "human", "user")) or said
    said = said or next(filter(None, (text_in(mapping(value).get(key)) for key in _REQUEST_KEYS)), None)
    return said and _without_boilerplate(said)


def is_cut_json(unparsed: str) -> bool:
    return unparsed.startswith(('{"', '[{"', '["', '[[{"', "{\n", "[\n")) and type(parsed(unparsed)) is str


def _without_boilerplate(said: str) -> str | None:
    for opening, closing in _AROUND_THE_TASK:
        before, found, rest = said.partition(opening)
        if found and (closing in rest if closing else not before):
            return (rest.rpartition(closing)[0] if closing else rest).strip() or None
    return said.strip() or None


def results_in(message: dict[str, Any]) -> Iterator[ToolResult]:
    """The tool results that a message carries."""
    found = []
    for block in (message, *objects(first(message, "content", "parts"))):
        kind = block["type"] if type(block.get("type")) is str else ""
        if kind.endswith(_RESULT_TYPES) or (kind in _CALL_TYPES and _holds_its_result(block, kind)):
            found.append(block)
        elif not kind and (
            inner := mapping(first(block, "toolResult", "functionResponse", "function_response"))
        ):
            found.append(inner)
    for block in found or ([message] if role_of(message) == "tool" else []):
        content = first(
            block, "content", "result", "response", "server_tool_call_response", *_RETURNED, "tools"
        )
        error = block.get("error")
        if error and type(error) is not bool:
            told = mapping(error).get("message") or result_text(mapping(error).get("content") or error)
            content = f"{told}\n{result_text(content)}" if content else told
        yield ToolResult(
            word(first(block, *_ANSWERED_IDS)),
            word(first(block, "name", "toolName")),
            content["value"] if type(content) is dict and content.keys() == {"type", "value"} else content,
            bool(error) or _is_flagged(block, content),
        )


def _holds_its_result(call: dict[str, Any], kind: str) -> bool:
    """The server ran it, and no item of its own follows with the result."""
    if "tool_type" in call or kind in ("mcp_call", "hosted_tool_call"):
        return True
    return kind in _HOSTED and "call_id" not in call and call.get("status") in ("completed", "failed")


def _is_flagged(block: dict[str, Any], content: Any) -> bool:
    if first(block, "is_error", "isError") is True or block.get("status") in ("error", "failed"):
        return True
    if type(content) is list:
        commands = (part for part in objects(content) if "outcome" in part and "stdout" in part)
        return any(mapping(command["outcome"]).get("exit_code") != 0 for command in commands)
    kind = word(mapping(content).get("type")) or ""
    return (
        kind.startswith(("error-", "execution-denied"))
        or kind.endswith("_result_error")
        or (kind.endswith("execution_result") and bool(content.get("return_code")))
    )


def exit_code_in(output: str) -> int | None:
    """The one that a shell tool states around a command's own output."""
    stated = _EXIT_CODE.findall(output)
    return int(stated[-1]) if stated else None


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
            statuses = (word(value.get(key)) or "" for key in _STATUSES)
            is_flagged = error is True or first(value, "isError", "is_error") is True
            if is_flagged or "error" in map(str.lower, statuses):
                return result_text(inner) or result
            value = parsed(inner)
    return value.strip() if type(value) is str and _ERROR.match(value[:200]) else None
