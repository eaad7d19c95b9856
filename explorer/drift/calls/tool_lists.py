"""Tool definitions for calls that lost theirs: from a file, or drafted from the calls seen."""

import json
import os
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from explorer.errors import InputError
from explorer.inputs import decode
from explorer.inputs.files import read_file
from explorer.inputs.values import mapping, parsed
from explorer.model import Case, per_case
from explorer.traces.calls.dialects import tools_of
from explorer.traces.calls.model_call import ToolDefinition
from explorer.traces.graph import traces_among
from .requests import as_offered

INFERRED = "inferred"
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


class ToolList(Struct, frozen=True):
    tools: tuple[ToolDefinition, ...]
    inferred: bool = False

    def as_file(self) -> bytes:
        return json.dumps(list(map(as_offered, self.tools)), indent=2).encode()


Tools = str | os.PathLike[str] | ToolList | None
"""A path, the word `inferred`, or the definitions themselves."""


def tool_list(tools: Tools, case: Case) -> ToolList | None:
    if tools is None or isinstance(tools, ToolList):
        return tools
    return drafted_tools(case) if tools == INFERRED else parse_tools(os.fspath(tools), read_file(tools))


def parse_tools(name: str, data: bytes) -> ToolList:
    remedy = 'Give a JSON list such as [{"type": "function", "function": {"name": ..., "parameters": ...}}].'
    try:
        content = msgspec.json.decode(decode(data))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{name}: it is not JSON ({error}). {remedy}") from None
    listed = mapping(content).get("tools", content)
    if type(listed) is not list:
        raise InputError(f"{name}: it is no list of tool definitions. {remedy}")
    for number, entry in enumerate(listed, 1):
        if type(entry) is not dict or not tools_of([entry]):
            raise InputError(f"{name}: entry {number} is no tool definition with a `name`. {remedy}")
    return ToolList(tools_of(listed) or ())


@per_case
def drafted_tools(case: Case) -> ToolList:
    """Only the tools that were called somewhere in the case, without descriptions."""
    seen: dict[str, list[dict[str, Any]]] = {}
    for graph in traces_among(case.graphs.values()):
        for message in (each for talk in graph.flow.calls.conversations for each in talk.messages):
            if message.kind == "call" and message.name:
                seen.setdefault(message.name, []).append(mapping(parsed(message.text)))
    return ToolList(tuple(ToolDefinition(name, None, _schema(given)) for name, given in seen.items()), True)


def _schema(values: Iterable[Any], depth: int = 0) -> dict[str, Any]:
    values = [value for value in values if value is not None]
    types = {_TYPES[type(value)] for value in values}
    if len(types) != 1 or depth > 8:
        return {}
    schema: dict[str, Any] = {"type": types.pop()}
    if schema["type"] == "array":
        schema["items"] = _schema((item for value in values for item in value), depth + 1)
    elif schema["type"] == "object":
        members: dict[str, list[Any]] = {}
        for key, member in (each for value in values for each in value.items()):
            members.setdefault(key, []).append(member)
        schema["properties"] = {key: _schema(each, depth + 1) for key, each in members.items()}
        schema["required"] = [key for key, each in members.items() if len(each) == len(values)]
    return schema
