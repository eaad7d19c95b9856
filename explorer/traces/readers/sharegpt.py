"""ShareGPT's conversations, with calls as LLaMA-Factory or as Hermes writes them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import as_list, first, mapping, objects, parsed, scalars, text, word
from explorer.traces.messages import ToolCall
from explorer.traces.steps import Trace
from explorer.traces.trace_file import TraceFile, with_lines
from explorer.traces.transcripts.talk import Talk, Utterance, answering, asking, said
from explorer.traces.transcripts.walk import trace_of
from .trace_format import TraceFormat, whole

KEYS = Keys("id system tools model", conversations=Keys("from value"))
_ROLES = {
    "system": "system",
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "assistant", "chatgpt", "bard", "bing", "model"), "assistant"),
    **dict.fromkeys(("observation", "tool", "function", "function_response", "function-response"), "tool"),
}


def fits(value: dict[str, Any]) -> bool:
    return any("from" in turn and "value" in turn for turn in objects(value.get("conversations")))


def _traces(source: TraceFile) -> Iterator[Trace]:
    for item in source.items(fits, "conversations"):
        record = item.value
        entries: list[Utterance] = []
        for line, turn in with_lines(
            item, source.objects(item.line, "conversations", record["conversations"]), "from"
        ):
            asked = len(entries[-1].message.get("tool_calls", ())) if entries else 0
            entries += [
                Utterance(line, message, text(turn)) for message in _messages(source, line, turn, asked)
            ]
        preamble = {key: parsed(record[key]) for key in ("tools", "model") if record.get(key)}
        if record.get("system"):
            preamble["system"] = record["system"]
        labels = scalars({key: value for key, value in record.items() if key not in KEYS.names})
        name = word(record.get("id"))
        trace = trace_of(Talk(source, entries, None, preamble), name or "", labels=labels or None)
        yield trace if name else replace(trace, id=f"chat-{trace.digest}")


def _messages(source: TraceFile, line: int, turn: dict[str, Any], asked: int) -> list[dict[str, Any]]:
    """`asked` is the number of calls in the turn before."""
    speaker, words = (word(turn.get("from")) or "").strip().lower(), text(turn.get("value")) or ""
    role = _ROLES.get(speaker)
    if speaker in ("function_call", "function-call") or role == "assistant":
        around, written = _tagged(words, "tool_call")
        if role is None and not written:
            thought, closed, call = words.rpartition("</think>")
            around, written = thought + closed, [call]
        return [asking(around or None, *_calls(source, line, written))]
    if role == "tool":
        return list(map(_result, _tagged(words, "tool_response")[1])) or _observed(words, asked)
    if role is None:
        source.remark(line, "message_without_role")
    return [said(role or speaker, words)]


def _tagged(words: str, tag: str) -> tuple[str, list[str]]:
    """The words outside such tags, and those inside each."""
    before, *pieces = words.split(f"<{tag}>")
    closed = [piece.partition(f"</{tag}>") for piece in pieces]
    return "".join([before, *(after for _, _, after in closed)]).strip(), [inside for inside, _, _ in closed]


def _calls(source: TraceFile, line: int, written: list[str]) -> Iterator[ToolCall]:
    for call in (mapping(call) for words in written for call in as_list(parsed(words.strip()))):
        if name := word(call.get("name")):
            yield ToolCall(None, name, first(call, "arguments", "parameters"))
        else:
            source.drop(line, "a_tool_call", "name")


def _result(words: str) -> dict[str, Any]:
    """Hermes names the tool, and may give an id that the call does not have."""
    response = mapping(parsed(words.strip()))
    if "name" in response and "content" in response:
        return answering(None, text(response["content"])) | {"name": response["name"]}
    return answering(None, words.strip())


def _observed(words: str, asked: int) -> list[dict[str, Any]]:
    """The results of parallel calls are one list."""
    listed = parsed(words)
    results = listed if asked > 1 and type(listed) is list and len(listed) == asked else [words]
    return [answering(None, text(result)) for result in results]


FORMAT = TraceFormat("sharegpt", "ShareGPT conversations", KEYS, fits, whole(_traces))
