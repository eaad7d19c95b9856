"""Any dialect of prompts, replies and tool definitions, as our own messages and definitions."""

import re
from collections.abc import Iterator
from typing import Any

from explorer.inputs.values import as_list, first, mapping, objects, parsed, text, word
from explorer.traces.messages import messages_in, requested_calls, results_in, role_of, text_in, tool_entries
from .model_call import Message, ToolDefinition

_ROLES = {"developer": "system", "tool-response": "tool", "tool-call": "assistant", "ipython": "tool"}
_SPEAKERS = ("system", "human", "user", "ai", "assistant", "tool")
_MEDIA = re.compile("image|audio|video|file|document|blob|uri|inline_?data|binary", re.IGNORECASE)
_PICTURES = ("image", "image_url", "input_image", "input_file", "document")
_THOUGHT = re.compile("reasoning|thinking|thought")
_RETURNED = re.compile(r"(?:result|output|response|_call|list_tools)$", re.IGNORECASE)
_CALLED = re.compile(r"tool[_-]?(?:use|call)$|function_?call$", re.IGNORECASE)
_OBSERVATION = re.compile(r"(?:Call id: \S+\s+)?Observation:|<tool_response>")
_SUMMARY = re.compile(
    r"\W*(?:this session is being continued from a previous|another language model started to solve"
    r"|(?:here is a )?summary of (?:the |our )?(?:earlier |previous |prior )?(?:conversation|turns|messages)"
    r"|(?:earlier |previous )?(?:conversation|context|history|messages) "
    r"(?:summary|(?:was |were )?compacted))",
    re.IGNORECASE,
)
_SEALED = (
    ("thinking", "signature", ("thinking",)),
    ("redacted_thinking", "data", ()),
    ("reasoning", "encrypted_content", ("id", "summary")),
)
_FUNCTION = re.compile("function|tool$", re.IGNORECASE)
_GEMINI_TOOL = re.compile("google_?(?:search|maps)|code_?execution|url_?context|retrieval", re.IGNORECASE)
UNRECORDED = ""
"""The text of a part that is there without its content."""
STORED = "item_reference"
"""The type of an item that only names a message on the model's server."""
ENCRYPTED = "encrypted_content"


def messages_of(prompt: Any, role: str | None = None) -> list[Message]:
    """`role` is for messages that name none."""
    value = parsed(prompt)
    if type(value) is str:
        value = {"role": role or "user", "content": value}
    return [part for message in messages_in(value) for part in parts_of_message(message, role)]


def parts_of_message(message: dict[str, Any], role: str | None = None) -> list[Message]:
    if len(message) == 1 and (speaker := next(iter(message))) in _SPEAKERS:
        said = parsed(message[speaker]) if speaker in ("ai", "assistant") else message[speaker]
        calls = requested_calls(said) if speaker in ("ai", "assistant") else None
        message = {"role": speaker, "tool_calls": said} if calls else {"role": speaker, "content": said}
    if message.get("type") == "additional_tools":
        return list(map(definition_message, tools_of(message.get("tools")) or ()))
    if message.get("type") == STORED:
        return [Message("unknown", text(message) or "", name=STORED)]
    role = role_of(message) or role or ""
    role = _ROLES.get(role, role)
    content = first(message, "content", "parts", "contents")
    if role == "tool" and type(content) is dict and (tools := tools_of([content], schemas_only=True)):
        return list(map(definition_message, tools))

    parts: list[Message] = []
    if role in ("system", "user", "assistant"):
        # LangChain repeats in the content the calls that it lists.
        listed = first(message, "tool_calls", "toolCalls", "function_call")
        listed = listed or message.get("invalid_tool_calls")
        parts += (part for part in _blocks(content, role) if not (listed and part.kind == "call"))
    else:
        parts += [*calls_in(message)] if role != "tool" else []
        parts += _results(message | {"role": role, "content": content})
    if role not in ("system", "user", "tool") and not any(part.kind == "call" for part in parts):
        parts += calls_in(message)
    _add_signatures(parts, message)
    if not parts and role in ("system", "user"):
        parts = [Message("system" if role == "system" else "user", UNRECORDED)] if content is None else []
    elif not parts and role not in ("assistant", ""):
        unknown = [Message("unknown", text(message) or "")]
        parts = unknown if "role" in message else list(_blocks([message], "assistant"))
    for part in parts[1:]:
        part.joined = True
    return parts


def _add_signatures(parts: list[Message], message: dict[str, Any]) -> None:
    """Gemini signs a turn's first call, and wants that back."""
    call = next((part for part in parts if part.kind == "call"), None)
    if call is None:
        return
    for holder in objects(first(message, "tool_calls", "parts")):
        signature = word(first(holder, "thought_signature", "thoughtSignature"))
        sealed = {"google": {"thought_signature": signature}} if signature else holder.get("extra_content")
        if type(sealed) is dict:
            call.sealed = sealed
            return


def _sealed(block: dict[str, Any]) -> dict[str, Any] | None:
    """A thought as Anthropic's or the Responses API takes it back."""
    for kind, seal, others in _SEALED:
        if block.get("type") == kind and word(block.get(seal)):
            return {key: block[key] for key in ("type", seal, *others) if block.get(key) is not None}
    return None


def calls_in(value: Any) -> Iterator[Message]:
    for call in requested_calls(value):
        yield Message("call", text(call.arguments) or "", call.id, call.name)


def _results(message: dict[str, Any]) -> Iterator[Message]:
    for result in results_in(message):
        said = result.content if type(result.content) is str else _whole_text(result.content)
        yield Message("result", said, result.call_id, result.name, result.flagged)
        blocks = (block for block in objects(result.content) if word(block.get("type")) in _PICTURES)
        yield from (Message("attachment", block["type"]) for block in blocks)


def _whole_text(content: Any) -> str:
    """A list that is not all text blocks is somebody's data, and none of it may be lost."""
    blocks = objects(content)
    if blocks and len(blocks) == len(content) and all(each.keys() <= {"type", "text"} for each in blocks):
        return text_in(content) or ""
    return UNRECORDED if content is None else text(content) or ""


def _blocks(content: Any, role: str) -> Iterator[Message]:
    for block in as_list(content):
        if type(block) is str:
            if block:
                yield _said(block, role)
            continue
        block = mapping(mapping(block).get("message_content")) or mapping(block)
        sort = word(block.get("type")) or next(iter(block), "text")
        said = first(block, "text", "content", "refusal")
        if _THOUGHT.search(sort) or block.get("thought") is True:
            thought = (
                text_in(said or first(block, "thinking", "summary"), "summary_text", "reasoning_text") or ""
            )
            yield Message("reasoning", thought, sealed=_sealed(block))
        elif sort.endswith("text") or "text" in block:
            yield _said(text(said) or UNRECORDED, role)
        elif found := [*calls_in([block]), *_results({"content": [block]})]:
            yield from found
        elif _CALLED.search(sort):
            yield from calls_in({"tool_calls": [block]})
        elif _RETURNED.search(sort):
            returned = {key: value for key, value in block.items() if key not in ("arguments", "action")}
            yield Message("result", text(returned) or "", word(first(block, "tool_use_id", "call_id")))
        else:
            yield _other_block(block, sort, role)


def _other_block(block: dict[str, Any], sort: str, role: str) -> Message:
    if _MEDIA.search(sort):
        return Message("attachment", sort)
    whole = text(block) or ""
    if sort == ENCRYPTED:
        return Message("unknown", whole, name=ENCRYPTED)
    return Message("summary", whole) if "compact" in sort else _said(whole, role)


def _said(said: str, role: str) -> Message:
    if _SUMMARY.match(said, 0, 200):
        return Message("summary", said)
    if role == "assistant":
        return Message("assistant", said)
    if role == "system":
        return Message("system", said)
    return Message("result" if _OBSERVATION.match(said) else "user", said)


def tools_of(definitions: Any, *, schemas_only: bool = False) -> tuple[ToolDefinition, ...] | None:
    tools = filter(None, map(_definition, tool_entries(definitions)))
    return tuple(tool for tool in tools if type(tool.parameters) is dict or not schemas_only) or None


def _definition(tool: dict[str, Any]) -> ToolDefinition | None:
    kind = word(tool.get("type"))
    tool = mapping(tool.get("custom")) or tool
    schema = first(tool, "parameters", "input_schema", "inputSchema", "parameters_json_schema")
    schema = parsed(mapping(schema).get("json") or schema)
    name = word(tool.get("name"))
    description = word(tool.get("description"))
    # Anthropic calls a function `custom`, and gives it a schema.
    if name and kind == "custom" and schema is None:
        return ToolDefinition(name, description, kind="custom", format=_grammar(tool.get("format")))
    if name and (schema is not None or kind is None or _FUNCTION.search(kind)):
        strict = tool.get("strict") if type(tool.get("strict")) is bool else None
        return ToolDefinition(name, description, schema, strict, read_only=_is_read_only(tool))
    kind = kind or next((key for key in tool if _GEMINI_TOOL.match(key) and tool[key] is not None), None)
    if kind in (None, "function", "custom"):
        return None
    return ToolDefinition(name or kind or "", description, kind="built_in")


def _is_read_only(tool: dict[str, Any]) -> bool | None:
    hints = mapping(first(tool, "annotations", "metadata"))
    read_only = first(hints, "readOnlyHint", "read_only_hint")
    if type(read_only) is bool:
        return read_only
    return False if first(hints, "destructiveHint", "destructive_hint") is True else None


def _grammar(given: Any) -> Any:
    if "definition" not in mapping(given):
        return given
    return {"type": "grammar", "grammar": {key: given.get(key) for key in ("syntax", "definition")}}


def definition_message(tool: ToolDefinition) -> Message:
    said = "\n".join(filter(None, (tool.name, tool.description, text(tool.parameters))))
    return Message("definition", said, name=tool.name)
