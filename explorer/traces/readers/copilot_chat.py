"""GitHub Copilot's chats in VS Code: an export, VS Code's log of changes, or the debug export."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from explorer.inputs import Item, Keys
from explorer.inputs.values import as_list, first, mapping, objects, parsed, text, word
from explorer.traces.messages import ToolCall
from explorer.traces.trace_file import TraceFile, with_lines
from .sessions import (
    COMPLETED,
    DENIED,
    FAILED,
    STOPPED,
    Outcome,
    Place,
    Session,
    between,
    exited,
    joined,
    outcome_by_opening,
)
from .trace_format import TraceFormat

_TERMINAL = Keys("command rawInput", commandLine=Keys("original"), terminalCommandState=Keys("exitCode"))
_REQUEST = Keys(
    "requestId timestamp modelId isCanceled",
    message=Keys("text"),
    response=Keys(
        "kind value toolCallId toolId subAgentInvocationId fromSubAgent",
        isConfirmed=Keys("type"),
        resultDetails=Keys("isError output"),
        toolSpecificData=_TERMINAL,
    ),
    result=Keys(
        "",
        errorDetails=Keys("message"),
        metadata=Keys(
            "toolCallResults renderedGlobalContext renderedUserMessage",
            toolCallRounds=Keys("response summary", toolCalls=Keys("id name arguments")),
        ),
    ),
)
_CHAT = Keys("responderUsername sessionId creationDate", requests=_REQUEST)
_PROMPT = Keys("prompt", logs=Keys("id kind name tool args time response", metadata=Keys("model")))
KEYS = Keys([*_CHAT.names, *_PROMPT.names, "kind", "k", "v", "i"], prompts=_PROMPT, **_PROMPT.inner)
_WHOLE, _SET, _PUSH, _DELETE = range(4)
"""The kinds of line in VS Code's log."""
_DENIED, _SKIPPED = 0, 5
_OPENINGS = {
    "ERROR while calling tool": FAILED,
    "ERROR: Your input to the tool was invalid": FAILED,
    "The user cancelled the tool call": STOPPED,
    "The user chose to skip the tool call": DENIED,
}
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,10})\s*$")
_TOOL = "GitHub Copilot"


def fits(value: dict[str, Any]) -> bool:
    if value.get("kind") == _WHOLE:
        return {"requests", "creationDate"} <= _CHAT.of(value.get("v")).keys()
    return ("responderUsername" in value and "requests" in value) or bool(_prompts(value))


def _prompts(value: dict[str, Any]) -> list[dict[str, Any]]:
    prompts = objects(value.get("prompts", [value]))
    logs = (log for prompt in prompts if "prompt" in prompt for log in objects(prompt.get("logs")))
    return prompts if any(log.get("kind") in ("request", "toolCall") for log in logs) else []


def _is_line(value: dict[str, Any]) -> bool:
    return fits(value) or (value.get("kind") in (_SET, _PUSH, _DELETE) and type(value.get("k")) is list)


def _sessions(source: TraceFile) -> Iterator[Session]:
    chats: list[tuple[Item, dict[str, Any]]] = []
    for item in source.items(_is_line, "responderUsername", "requests"):
        if prompts := _prompts(item.value):
            yield _debugged(source, item, prompts)
        elif fits(item.value):
            chats.append((item, item.value["v"] if item.value.get("kind") == _WHOLE else item.value))
        elif not (chats and _change(source, item, chats[-1][1])):
            source.remark(item.line, "chat_change_not_applied")
    for item, written in chats:
        chat = _CHAT.respell(written)
        session = Session(source, word(chat.get("sessionId")), _TOOL)
        session.began = source.time(item.line, "creationDate", chat.get("creationDate"))
        requests = source.objects(item.line, "requests", chat.get("requests"))
        for line, request in with_lines(item, requests, "requestId"):
            _request(session, line, request)
            yield from _sub_agents(session, line, request)
        yield session


def _change(source: TraceFile, item: Item, chat: dict[str, Any]) -> bool:
    """Makes the change that a line of the log records, if its place is there."""
    change, holder = item.value, chat
    try:
        *path, last = change["k"]
        for key in path:
            holder = holder[key]
        if type(holder) is dict and type(last) is not str:
            return False
        if change["kind"] != _PUSH:
            holder[last] = change.get("v")
            return True
        if type(holder) is dict and holder.get(last) is None:
            holder[last] = []
        listed, added = holder[last], as_list(change.get("v"))
        kept = change.get("i", len(listed))
        if change["k"] == ["requests"]:
            again = [request.get("requestId") for request in objects(added)]
            for request in objects(listed[kept:]):
                if request.get("requestId") not in again:
                    source.remark(item.line, "chat_request_removed", harmless=True)
        listed[kept:] = added
    except (LookupError, TypeError, ValueError):
        return False
    return True


def _request(session: Session, line: int, request: dict[str, Any]) -> None:
    """The parts that were shown and the model's rounds describe the same calls. The rounds say more."""
    source, result = session.source, mapping(request.get("result"))
    metadata, message = mapping(result.get("metadata")), request.get("message")
    if not message:
        source.drop(line, "a_chat_request", "message")
    asked = Place(line, text(message), source.time(line, "timestamp", request.get("timestamp")))
    session.injected(Place(line, None), _text_of(metadata.get("renderedGlobalContext")))
    session.injected(
        Place(line, None), between(_text_of(metadata.get("renderedUserMessage")), "userRequest")[1]
    )
    session.typed(asked, message if type(message) is str else mapping(message).get("text"))

    parts = objects(request.get("response"))
    shown = [part for part in _invocations(parts) if not _sub_agent_of(part)]
    unmatched = _Unmatched(shown)
    rounds = source.objects(line, "toolCallRounds", metadata.get("toolCallRounds"))
    counted = 0
    for turn in rounds:
        place = Place(line, text(turn))
        if turn.get("summary"):
            session.compacted(place, turn["summary"])
        written = source.objects(line, "toolCalls", turn.get("toolCalls"))
        calls = session.calls(place, written, "id", "name", "arguments")
        session.replied(place, turn.get("response"), calls, request.get("modelId"))
        counted += len(calls)
        for call in calls:
            part = unmatched.take(call)
            _answer(session, line, call.id, mapping(metadata.get("toolCallResults")).get(call.id or ""), part)
    error = mapping(result.get("errorDetails")).get("message")
    # A round that was cut short is not saved.
    for part in shown[counted:] if error or request.get("isCanceled") or not rounds else ():
        if _call_key(part.get("toolCallId")) in unmatched.parts:
            _shown_call(session, line, part, request.get("modelId"))
    words = "".join(word(part.get("value")) or "" for part in parts if "kind" not in part)
    if words and not rounds:
        session.replied(Place(line, None), words, model=request.get("modelId"))
    if error:
        session.broke(Place(line, text(result["errorDetails"])), error)


def _invocations(parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each once, without those that a tool made itself."""
    found = {
        word(part.get("toolCallId")) or number: part
        for number, part in enumerate(parts)
        if part.get("kind") == "toolInvocationSerialized"
        and not str(part.get("toolId")).endswith("_internal")
    }
    return list(found.values())


def _sub_agent_of(part: dict[str, Any]) -> str | None:
    """As a rule, the id of the call that started it. Older versions only say that there is one."""
    return _call_key(first(part, "subAgentInvocationId", "fromSubAgent") or None) or None


def _sub_agents(parent: Session, line: int, request: dict[str, Any]) -> Iterator[Session]:
    """Their calls are among the parts that were shown, and in no round."""
    sessions: dict[str, Session] = {}
    for part in _invocations(objects(request.get("response"))):
        if key := _sub_agent_of(part):
            if key not in sessions:
                name = f"{parent.name}-{word(request.get('requestId'))}-{key}"
                sessions[key] = Session(parent.source, name, _TOOL, "gap_only_shown")
                sessions[key].is_sub_agent = True
                sessions[key].parent = parent.name
            _shown_call(sessions[key], line, part, None)
    for call in _calls_in(request) if sessions else ():
        if child := sessions.get(_call_key(call)):
            parent.started[call] = child.name, None
    yield from sessions.values()


def _calls_in(request: dict[str, Any]) -> list[str | None]:
    rounds = objects(mapping(mapping(request.get("result")).get("metadata")).get("toolCallRounds"))
    asked = [word(call.get("id")) for turn in rounds for call in objects(turn.get("toolCalls"))]
    return asked or [word(part.get("toolCallId")) for part in objects(request.get("response"))]


def _call_key(call_id: object) -> str:
    return (word(call_id) or "").partition("__vscode-")[0]


def _command_of(part: dict[str, Any]) -> Any:
    terminal = mapping(part.get("toolSpecificData"))
    return mapping(terminal.get("commandLine")).get("original") or terminal.get("command")


class _Unmatched:
    """The shown parts that no round's call has claimed. Many have an id of their own."""

    def __init__(self, shown: list[dict[str, Any]]) -> None:
        self.parts = {_call_key(part.get("toolCallId")): part for part in shown}
        self._by_command: dict[str | None, deque[str]] = {}
        for key, part in self.parts.items():
            self._by_command.setdefault(text(_command_of(part)), deque()).append(key)

    def take(self, call: ToolCall) -> dict[str, Any]:
        key = _call_key(call.id)
        command = text(mapping(parsed(call.arguments)).get("command"))
        same = self._by_command.get(command) if command else None
        while key not in self.parts and same:
            key = same.popleft()
        return self.parts.pop(key, {})


def _shown_call(session: Session, line: int, part: dict[str, Any], model: object) -> None:
    place, command = Place(line, text(part)), _command_of(part)
    given = {"command": command} if command else mapping(part.get("toolSpecificData")).get("rawInput")
    for call in session.calls(place, [part | {"given": given}], "toolCallId", "toolId", "given"):
        session.replied(place, None, [call], model)
        _answer(session, line, call.id, mapping(part.get("resultDetails")).get("output"), part)


def _answer(session: Session, line: int, call_id: str | None, result: Any, part: dict[str, Any]) -> None:
    told = _text_of(result)
    outcome = _outcome(told, part)
    if result is not None or outcome != COMPLETED or _exit_code(part) is not None:
        session.answered(Place(line, text(result or part)), call_id, told, outcome)


def _outcome(told: str, part: dict[str, Any]) -> Outcome:
    confirmed = part.get("isConfirmed")
    if confirmed is False or mapping(confirmed).get("type") in (_DENIED, _SKIPPED):
        return DENIED
    if outcome := outcome_by_opening(told, _OPENINGS):
        return outcome
    if mapping(part.get("resultDetails")).get("isError"):
        return FAILED
    stated = _EXIT_CODE.search(told[-60:])
    return exited(stated[1] if stated else _exit_code(part))


def _exit_code(part: dict[str, Any]) -> Any:
    return mapping(mapping(part.get("toolSpecificData")).get("terminalCommandState")).get("exitCode")


def _text_of(written: Any) -> str:
    """The words in a result or a rendered prompt, which is a tree."""
    pieces, pending = [], [written]
    while pending:
        value = pending.pop()
        if type(value) is str:
            pieces.append(value)
        elif type(value) is list:
            pending += reversed(value)
        elif type(value) is dict:
            pieces.append("\n" if value.get("lineBreakBefore") else "")
            pending.append(first(value, "text", "value", "content", "node", "children"))
    return "".join(pieces)


def _debugged(source: TraceFile, item: Item, prompts: list[dict[str, Any]]) -> Session:
    session = Session(source, None, _TOOL, "gap_debug_export")
    latest = reply = None
    for line, prompt in with_lines(item, prompts, "logs"):
        if prompt.get("prompt") != latest:
            latest = prompt.get("prompt")
            session.typed(Place(line, None), latest)
        for log in source.objects(line, "logs", prompt.get("logs")):
            if log.get("kind") == "request" and (word(log.get("name")) or "").startswith("panel/"):
                words = _text_of(mapping(log.get("response")).get("message"))
                model = mapping(log.get("metadata")).get("model")
                reply = word(log.get("id"))
                session.replied(Place(line, text(log.get("response"))), words, model=model).reply = reply
            elif log.get("kind") == "toolCall":
                place = Place(line, text(log), source.time(line, "time", log.get("time")))
                for call in session.calls(place, [log], "id", "tool", "args"):
                    session.replied(place, None, [call]).reply = reply
                    _answer(session, line, call.id, log.get("response"), {})
    return session


FORMAT = TraceFormat("copilot-chat", "GitHub Copilot chats", KEYS, fits, joined(_sessions))
