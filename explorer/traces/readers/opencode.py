"""What `opencode export` writes, the bare list of its messages, or what `run --format json` prints."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from explorer.inputs import Item, Keys
from explorer.inputs.values import first, mapping, objects, text, word
from explorer.traces.messages import looks_like_a_call, said_in
from explorer.traces.trace_file import TraceFile, with_lines
from .sessions import (
    BLOCKED,
    DENIED,
    FAILED,
    STOPPED,
    UNDER_WAY,
    Outcome,
    Place,
    Session,
    exited,
    joined,
    outcome_by_opening,
    usage_of,
)
from .trace_format import TraceFormat

_INFO = Keys(
    "id parentID role modelID summary",
    time=Keys("created"),
    tokens=Keys("input output reasoning", cache=Keys("read write")),
    error=Keys("name", data=Keys("message")),
)
_STATE = Keys("status input output error", metadata=Keys("exit sessionId interrupted"), time=Keys("end"))
_PART = Keys("messageID type text synthetic ignored prompt tool callID", state=_STATE)
KEYS = Keys(
    "type timestamp sessionID error",
    part=_PART,
    info=_INFO,
    parts=_PART,
    messages=Keys("", info=_INFO, parts=_PART),
)
_STATUSES = ("pending", "running", "completed", "error")
_ERRORS = {
    "The user rejected permission": DENIED,
    "The user dismissed this question": DENIED,
    "The user has specified a rule which prevents": BLOCKED,
    "Tool execution aborted": STOPPED,
}
_BY_PERSON = "The following tool was executed by the user"
_ENDING = 400
"""The shell tool says within so many characters of the end why it stopped a command."""


def fits(value: dict[str, Any]) -> bool:
    if _is_event(value) or _is_message(value) or any(map(_is_message, objects(value.get("messages")))):
        return True
    return value.get("messages") == [] and str(mapping(value.get("info")).get("id")).startswith("ses_")


def _is_message(value: dict[str, Any]) -> bool:
    return "parts" in value and "role" in mapping(value.get("info"))


def _is_event(value: dict[str, Any]) -> bool:
    return "sessionID" in value and "timestamp" in value and ("part" in value or "error" in value)


def _sessions(source: TraceFile) -> Iterator[Session]:
    loose = Session(source, None, "OpenCode")
    events: dict[str | None, list[Item]] = {}
    for item in source.items(fits, "info", "messages"):
        if _is_event(item.value):
            events.setdefault(word(item.value["sessionID"]), []).append(item)
            continue
        if _is_message(item.value):
            _message(loose, item.line, item.value)
            continue
        info = mapping(item.value.get("info"))
        session = Session(source, word(info.get("id")), "OpenCode")
        session.began = source.time(item.line, "created", mapping(info.get("time")).get("created"))
        session.parent = word(info.get("parentID"))
        session.is_sub_agent = session.parent is not None
        for line, message in with_lines(
            item, source.objects(item.line, "messages", item.value["messages"]), "parts"
        ):
            _message(session, line, message)
        yield session
    yield loose
    yield from (_printed(source, name, items) for name, items in events.items())


def _printed(source: TraceFile, name: str | None, events: list[Item]) -> Session:
    """Each event has one part of a reply. The person's words are not printed."""
    session = Session(source, name, "OpenCode", "gap_only_shown")
    session.was_printed = True
    for _, of_reply in groupby(events, lambda event: mapping(event.value.get("part")).get("messageID")):
        items = list(of_reply)
        values = [event.value for event in items]
        info = {"role": "assistant", "time": {"created": values[0]["timestamp"]}}
        parts = [value["part"] for value in values if "part" in value]
        _message(session, items[0].line, {"info": info | {"error": values[-1].get("error")}, "parts": parts})
    return session


def _message(session: Session, line: int, message: dict[str, Any]) -> None:
    source, info = session.source, mapping(message.get("info"))
    place = Place(line, text(message), source.time(line, "created", mapping(info.get("time")).get("created")))
    parts = [part for part in source.objects(line, "parts", message.get("parts")) if not part.get("ignored")]
    if info.get("role") == "user":
        session.injected(place, _content([part for part in parts if part.get("synthetic")]))
        session.typed(place, _content([part for part in parts if not part.get("synthetic")]))
    elif info.get("role") != "assistant":
        source.remark(line, "message_without_role")
    elif info.get("summary") is True:
        session.compacted(place, _content(parts))
    elif session.talk.entries and said_in(session.talk.entries[-1].message) == _BY_PERSON:
        states = (mapping(part.get("state")) for part in parts if part.get("type") == "tool")
        session.injected(place, text([[state.get("input"), state.get("output")] for state in states]))
    else:
        for step in _steps(parts):
            _reply(session, place, info, step)
        error = mapping(info.get("error"))
        if error and error.get("name") != "MessageAbortedError":
            session.broke(place, mapping(error.get("data")).get("message") or error.get("name"))


def _steps(parts: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """In older versions, one message holds several calls of the model."""
    steps: list[list[dict[str, Any]]] = [[]]
    for part in parts:
        if part.get("type") == "step-start":
            steps.append([])
        else:
            steps[-1].append(part)
    return [step for step in steps if step]


def _content(parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = []
    for part in parts:
        if part.get("type") in ("text", "reasoning", "file"):
            blocks.append({key: part[key] for key in ("type", "text") if key in part})
        elif part.get("type") == "subtask":
            blocks.append({"type": "text", "text": part.get("prompt")})
    return blocks


def _reply(session: Session, place: Place, info: dict[str, Any], parts: list[dict[str, Any]]) -> None:
    tools = [part for part in parts if part.get("type") == "tool"]
    for kind in (word(part.get("type")) or "" for part in parts):
        if kind != "tool" and looks_like_a_call(kind):
            session.source.not_understood(place.line, kind)
    written = [part | {"input": mapping(part.get("state")).get("input")} for part in tools]
    calls = session.calls(place, written, "callID", "tool", "input")
    finish = next((part for part in parts if part.get("type") == "step-finish"), info)
    tokens = mapping(finish.get("tokens"))
    cache = mapping(tokens.get("cache"))
    usage = usage_of(tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write"))
    usage["thoughts"] = tokens.get("reasoning")
    session.replied(place, _content(parts), calls, info.get("modelID"), usage)
    for part in tools:
        state = mapping(part.get("state"))
        if child := word(mapping(state.get("metadata")).get("sessionId")):
            agent = word(mapping(state.get("input")).get("subagent_type"))
            session.started[word(part.get("callID"))] = child, agent
        status = session.source.one_of(place.line, "status", state.get("status"), _STATUSES)
        if status in ("completed", "error", "running"):
            ended = session.source.time(place.line, "end", mapping(state.get("time")).get("end"))
            told = first(state, "output", "error")
            outcome = _outcome(part.get("tool"), status, mapping(state.get("metadata")), word(told) or "")
            session.answered(Place(place.line, text(part), ended), part.get("callID"), told, outcome)


def _outcome(tool: object, status: str, metadata: dict[str, Any], told: str) -> Outcome:
    if status == "running":
        return UNDER_WAY
    if metadata.get("interrupted"):
        return STOPPED
    if status == "error":
        return outcome_by_opening(told.removeprefix("Error: "), _ERRORS) or FAILED
    ending = told[-_ENDING:].partition("_metadata>")[2] if tool == "bash" else ""
    if "User aborted the command" in ending:
        return STOPPED
    # A call that names no tool, or has the wrong arguments, becomes one of the tool `invalid`.
    if tool == "invalid" or "terminated command after exceeding timeout" in ending:
        return FAILED
    return exited(metadata.get("exit"))


FORMAT = TraceFormat("opencode", "OpenCode sessions", KEYS, fits, joined(_sessions))
