"""Gemini CLI's sessions: a log of messages and updates, or one object with `messages`."""

import re
from collections.abc import Iterator
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import as_list, first, mapping, objects, text, word
from explorer.traces.messages import text_in
from explorer.traces.trace_file import TraceFile, raw_of, with_lines
from explorer.traces.transcripts.talk import Utterance
from .sessions import BLOCKED, COMPLETED, DENIED, FAILED, STOPPED, Outcome, Place, Session, joined
from .trace_format import TraceFormat

_PART = Keys(
    "text thought",
    functionCall=Keys("id name args"),
    functionResponse=Keys("id name", response=Keys("output error")),
)
_INNER = {
    "content": _PART,
    "displayContent": _PART,
    "thoughts": Keys("subject description"),
    "tokens": Keys("input output"),
    "toolCalls": Keys("id name args status timestamp agentId", result=_PART),
}
_MESSAGE = Keys("id type timestamp model", **_INNER)
KEYS = Keys(
    [*_MESSAGE.names, "sessionId", "projectHash", "startTime", "kind", "$rewindTo"],
    messages=_MESSAGE,
    **{"$set": Keys("", messages=_MESSAGE)},
    **_INNER,
)
_TYPES = ("user", "gemini", "info", "warning", "error")
_SUMMARY = "<state_snapshot>"
_NOT_TYPED = ("<session_context>", "<hook_context>", _SUMMARY, "System: Please continue")
_ENDING = re.compile(r"^(?:Exit Code: -?[1-9]\d*|Signal: [1-9S]\w*)$", re.MULTILINE)
_OPENING = 70
"""A result's first words, which may follow a tag."""
_LINES_OF_ENDING = 5
"""After a command's output come its error, exit code, signal, background processes and process group."""


def fits(value: dict[str, Any]) -> bool:
    return _is_header(value) or (value.get("type") == "gemini" and "content" in value)


def _is_header(value: dict[str, Any]) -> bool:
    return "sessionId" in value and "projectHash" in value


def _is_line(value: dict[str, Any]) -> bool:
    is_message = value.get("type") in _TYPES and "id" in value and "content" in value
    return is_message or fits(value) or "$set" in value or "$rewindTo" in value


def _sessions(source: TraceFile) -> Iterator[Session]:
    log = _Log(source, {}, 0)
    for item in source.items(_is_line, "sessionId", "projectHash"):
        value = item.value
        if _is_header(value) and word(value["sessionId"]) != log.session.name:
            yield log.session
            log = _Log(source, value, item.line)
        if "$rewindTo" in value:
            log.session.rewind(Place(item.line, item.text), log.places.get(word(value["$rewindTo"]), 0))
        elif "$set" in value or _is_header(value):
            listed = source.objects(item.line, "messages", mapping(value.get("$set", value)).get("messages"))
            # Once the model has spoken, a rewritten history is a summary, and old turns under new ids.
            is_rewritten = "$set" in value and bool(log.replies)
            for line, message in with_lines(item, listed, "content"):
                log.read(line, text(message), message, is_rewritten)
        else:
            log.read(item.line, raw_of(item, value), value, is_rewritten=False)
    yield log.session


class _Log:
    """A message is written again as it gains calls, and as its results are masked. The first counts."""

    def __init__(self, source: TraceFile, header: dict[str, Any], line: int) -> None:
        self.source = source
        self.session = Session(source, word(header.get("sessionId")), "Gemini CLI")
        self.session.began = source.time(line, "startTime", header.get("startTime"))
        self.session.is_sub_agent = header.get("kind") == "subagent"
        self.places: dict[str | None, int] = {}
        """How many entries there were before each message."""
        self.replies: dict[str, Utterance] = {}
        self.asked: set[tuple[str, object]] = set()
        """Each call, by its reply and its id. Some endpoints use an id again in a later reply."""
        self.open: dict[str | None, str] = {}
        """The reply of each call that has no result yet."""
        self.closed: set[str | None] = set()

    def read(self, line: int, raw: str | None, message: dict[str, Any], is_rewritten: bool) -> None:
        key = word(message.get("id")) or f"line {line}, {len(self.places)}"
        is_new = key not in self.places
        self.places.setdefault(key, len(self.session.talk.entries))
        place = Place(line, raw, self.source.time(line, "timestamp", message.get("timestamp")))
        written = as_list(message.get("content"))
        parts = [{"text": part} if type(part) is str else mapping(part) for part in written]
        kind = message.get("type")
        if kind not in _TYPES:
            self.source.remark(line, "message_without_role")
        elif is_rewritten and (is_new or key not in self.replies):
            if is_new and kind == "user" and _SUMMARY in (text_in(parts) or ""):
                self.session.compacted(place, text_in(parts))
        elif kind == "gemini":
            self._reply(key, place, message, parts)
        elif kind == "error" and is_new:
            self.session.broke(place, text_in(parts))
        elif kind == "user" and is_new:
            self._user(place, parts, message.get("displayContent"))

    def _user(self, place: Place, parts: list[dict[str, Any]], shown: Any) -> None:
        for part in parts:
            if response := mapping(part.get("functionResponse")):
                call_id = word(response.get("id"))
                if call_id in self.open or call_id not in self.closed:
                    self._answer(place, response, response.get("response"))
        content = _without_calls(parts)
        if shown or (text_in(content) or "").lstrip().startswith(_NOT_TYPED):
            self.session.typed(place, shown)
            self.session.injected(place, content)
        else:
            self.session.typed(place, content)

    def _reply(self, key: str, place: Place, message: dict[str, Any], parts: list[dict[str, Any]]) -> None:
        recorded = self.source.objects(place.line, "toolCalls", message.get("toolCalls"))
        is_new = key not in self.replies
        if is_new:
            thoughts = [
                {"type": "thinking", "thinking": first(thought, "description", "subject")}
                for thought in objects(message.get("thoughts"))
            ]
            self.replies[key] = self.session.replied(place, thoughts + _without_calls(parts))
        entry = self.replies[key]
        entry.model = entry.model or word(message.get("model"))
        entry.message["usage"] = message.get("tokens") or entry.message["usage"]

        in_parts = objects([part.get("functionCall") for part in parts]) if is_new else []
        written = [
            call for number, call in enumerate(recorded or in_parts) if self._is_new(key, number, call)
        ]
        if written:
            self.session.asked_too(entry, self.session.calls(place, written, "id", "name", "args"))
            entry.line, entry.raw = place.line, place.raw
        for call in recorded:
            call_id = word(call.get("id"))
            if agent := word(call.get("agentId")):
                name = word(mapping(call.get("args")).get("agent_name") or call.get("name"))
                self.session.started[call_id] = agent, name
            has_ended = call.get("result") or call.get("status") in ("success", "error", "cancelled")
            if has_ended and (self.open.get(call_id) == key if call_id else written):
                ended = self.source.time(place.line, "timestamp", call.get("timestamp"))
                self._answer(Place(place.line, text(call), ended), call, _response_to(call))

    def _is_new(self, key: str, number: int, call: dict[str, Any]) -> bool:
        """A call may stand among the parts of one message, and with its result in the next."""
        call_id = word(call.get("id"))
        if (key, call_id or number) in self.asked:
            return False
        self.asked.add((key, call_id or number))
        was_open = call_id is not None and call_id in self.open
        self.open[call_id] = key
        return not was_open

    def _answer(self, place: Place, call: dict[str, Any], response: Any) -> None:
        call_id, name = word(call.get("id")), word(call.get("name"))
        self.open.pop(call_id, None)
        if call_id:
            self.closed.add(call_id)
        told = first(mapping(response), "error", "output")
        content = response if told is None else told
        outcome = _outcome(name, call.get("status"), response, text(content) or "")
        self.session.answered(place, call_id, content, outcome, name)


def _without_calls(parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [part for part in parts if part.keys().isdisjoint(("functionCall", "functionResponse"))]


def _response_to(call: dict[str, Any]) -> Any:
    """Once a history was rewritten, each call holds the responses of its siblings too."""
    responses = objects([part.get("functionResponse") for part in objects(as_list(call.get("result")))])
    own = [response for response in responses if response.get("id") == call.get("id")] or responses
    return own[0].get("response") if own else call.get("result")


def _outcome(name: str | None, status: object, response: Any, told: str) -> Outcome:
    if status == "cancelled" or told.startswith("[Operation Cancelled]"):
        return DENIED if "User denied" in told or "User did not allow" in told else STOPPED
    if told.startswith("Tool execution denied by policy"):
        return BLOCKED
    if "Command was cancelled by user" in told[:_OPENING]:
        return STOPPED
    if "Command was automatically cancelled" in told[:_OPENING]:
        return FAILED
    ending = "\n".join(told.rsplit("\n", _LINES_OF_ENDING)[-_LINES_OF_ENDING:])
    has_exited = name == "run_shell_command" and _ENDING.search(ending)
    return FAILED if has_exited or status == "error" or mapping(response).get("error") else COMPLETED


FORMAT = TraceFormat("gemini-cli", "Gemini CLI sessions", KEYS, fits, joined(_sessions))
