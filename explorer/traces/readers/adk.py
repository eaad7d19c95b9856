"""Sessions of Google's Agent Development Kit, in either spelling of their keys."""

from collections.abc import Iterator
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import first, mapping, objects, text, word
from explorer.statements import stated
from explorer.traces.steps import MISSING, Trace
from explorer.traces.trace_file import TraceFile, with_lines
from explorer.traces.transcripts.talk import Talk, Utterance, compaction
from explorer.traces.transcripts.walk import trace_of
from .trace_format import TraceFormat, whole

_EVENT = Keys(
    "author invocation_id timestamp partial error_code error_message model_version usage_metadata",
    content=Keys(
        "role",
        parts=Keys("text", function_call=Keys("id name args"), function_response=Keys("id name response")),
    ),
    actions=Keys("transfer_to_agent compaction"),
)
KEYS = Keys([*_EVENT.names, "id", "app_name", "user_id", "events"])
_LACKS = {MISSING: stated("gap_no_prompt_or_tools", tool="Google ADK")}


def fits(value: dict[str, Any]) -> bool:
    return ("app_name" in value and "events" in value) or _is_event(value)


def _is_event(value: dict[str, Any]) -> bool:
    return "author" in value and "invocation_id" in value


def _traces(source: TraceFile) -> Iterator[Trace]:
    loose = []
    for item in source.items(fits, "app_name", "events"):
        if _is_event(item.value):
            loose.append((item.line, item.value))
            continue
        found = source.objects(item.line, "events", item.value["events"])
        listed = with_lines(item, found, "author")
        if entries := [entry for line, event in listed if (entry := _entry(source, line, event))]:
            talk = Talk(source, entries, word(item.value["app_name"]), _LACKS)
            yield trace_of(talk, word(item.value.get("id")) or source.path.stem)
    if entries := [entry for line, event in loose if (entry := _entry(source, line, event))]:
        yield trace_of(Talk(source, entries, None, _LACKS), source.path.stem)


def _entry(source: TraceFile, line: int, written: dict[str, Any]) -> Utterance | None:
    """None for a piece of a streamed reply, which comes again whole, and for a mere change of state."""
    event = _EVENT.respell(written)
    author, content = word(event.get("author")), mapping(event.get("content"))
    parts = [{key: v for key, v in part.items() if v is not None} for part in objects(content.get("parts"))]
    target = word(mapping(event.get("actions")).get("transfer_to_agent"))
    error = None if parts else text(first(event, "error_message", "error_code"))
    if compacted := mapping(event.get("actions")).get("compaction"):
        return Utterance(line, compaction(compacted), text(written), is_aside=True)
    if event.get("partial") or not (parts or target or error):
        return None
    is_result = any("function_response" in part for part in parts)
    role = "user" if author == "user" or is_result or not parts else "assistant"
    entry = Utterance(
        line, {"role": role, "parts": parts, "usage": event.get("usage_metadata")}, text(written)
    )
    entry.time = source.time(line, "timestamp", event.get("timestamp"))
    entry.agent, entry.model = author, word(event.get("model_version"))
    entry.injected, entry.hands_to, entry.error = author != "user", target, error
    return entry


FORMAT = TraceFormat("google-adk", "Google ADK sessions", KEYS, fits, whole(_traces))
