"""pi's sessions. Their lines form a tree: one may go on from any earlier line."""

from collections.abc import Iterator
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import mapping, objects, text, word
from explorer.traces.messages import text_in
from explorer.traces.trace_file import TraceFile
from .sessions import COMPLETED, FAILED, STOPPED, Place, Session, joined, usage_of
from .trace_format import TraceFormat

KEYS = Keys(
    "type id parentId timestamp cwd summary content",
    message=Keys(
        "role model toolCallId toolName isError stopReason errorMessage command output "
        "excludeFromContext summary",
        content=Keys("type text thinking id name arguments"),
        usage=Keys("input output cacheRead cacheWrite"),
    ),
)
_BOOKKEEPING = ("model_change", "thinking_level_change", "custom", "label", "session_info")
_TYPES = ("session", "message", "compaction", "branch_summary", "custom_message", *_BOOKKEEPING)
_STOPPED = ("Skipped due to queued user message.", "Command aborted", "Operation aborted")


def fits(value: dict[str, Any]) -> bool:
    if value.get("type") == "session":
        return "cwd" in value and "id" in value and "timestamp" in value
    return value.get("type") == "message" and mapping(value.get("message")).get("role") == "toolResult"


def _is_line(value: dict[str, Any]) -> bool:
    kind = value.get("type")
    is_newer = type(kind) is str and "." not in kind and "parentId" in value and "id" in value
    return "timestamp" in value and (kind in _TYPES or is_newer)


def _sessions(source: TraceFile) -> Iterator[Session]:
    session = Session(source, None, "pi")
    places: dict[str | None, int] = {None: 0}
    latest = None
    for item in source.items(_is_line, "type", "timestamp"):
        value = item.value
        place = Place(item.line, item.text, source.time(item.line, "timestamp", value["timestamp"]))
        kind = source.one_of(item.line, "type", value["type"], _TYPES)
        if kind == "session":
            yield session
            session = Session(source, word(value.get("id")), "pi")
            session.began = place.time
            places, latest = {None: 0}, None
            continue
        parent = word(value.get("parentId"))
        if "parentId" in value and parent != latest and parent in places:
            session.rewind(place, places[parent])
        if kind == "message":
            _message(session, place, mapping(value.get("message")))
        elif kind == "compaction":
            session.compacted(place, value.get("summary"))
        elif kind in ("branch_summary", "custom_message"):
            session.injected(place, value.get("summary") or value.get("content"))
        if latest := word(value.get("id")):
            places[latest] = len(session.talk.entries)
    yield session


def _message(session: Session, place: Place, message: dict[str, Any]) -> None:
    content = message.get("content")
    match message.get("role"):
        case "user":
            session.typed(place, content)
        case "assistant":
            _reply(session, place, message)
        case "toolResult":
            outcome = COMPLETED
            if message.get("isError"):
                outcome = STOPPED if (text_in(content) or "").endswith(_STOPPED) else FAILED
            session.answered(place, message.get("toolCallId"), content, outcome)
        case "bashExecution":
            # The person ran it, and not the model.
            if not message.get("excludeFromContext"):
                session.injected(
                    place, f"Ran `{text(message.get('command'))}`\n{text(message.get('output'))}"
                )
        case "compactionSummary":
            session.compacted(place, message.get("summary"))
        case "custom" | "hookMessage" | "branchSummary" | "system":
            session.injected(place, content or message.get("summary"))
        case _:
            session.source.remark(place.line, "message_without_role")


def _reply(session: Session, place: Place, message: dict[str, Any]) -> None:
    content = message.get("content")
    asked = [block for block in objects(content) if block.get("type") == "toolCall"]
    calls = session.calls(place, asked, "id", "name", "arguments")
    if asked:
        content = [block for block in objects(content) if block.get("type") != "toolCall"]
    if content or calls:
        usage = usage_of(
            *map(mapping(message.get("usage")).get, ("input", "output", "cacheRead", "cacheWrite"))
        )
        session.replied(place, content, calls, message.get("model"), usage)
    if message.get("stopReason") in ("error", "aborted"):
        # The calls of a reply that was cut short are never run.
        for call in calls:
            session.answered(place, call.id, None, STOPPED)
    if message.get("stopReason") == "error":
        session.broke(place, message.get("errorMessage"))


FORMAT = TraceFormat("pi", "pi sessions", KEYS, fits, joined(_sessions))
