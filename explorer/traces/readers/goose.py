"""Goose's sessions: an export with its `conversation`, or the older lines of messages under a header."""

import re
from collections.abc import Iterator
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import first, mapping, objects, text, word
from explorer.traces.messages import text_in
from explorer.traces.trace_file import TraceFile, with_lines
from explorer.traces.transcripts.talk import Utterance
from .sessions import DENIED, FAILED, STOPPED, Place, Session, exited, joined, outcome_by_opening
from .trace_format import TraceFormat

_ANNOTATIONS = Keys("audience")
_RESULT = Keys(
    "type text isError",
    annotations=_ANNOTATIONS,
    content=Keys("type text", annotations=_ANNOTATIONS),
    structuredContent=Keys("exit_code"),
    _meta=Keys("subagent_session_id"),
)
_INNER = {
    "metadata": Keys(
        "userVisible",
        inference=Keys("requestedModel"),
        usage=Keys("inputTokens outputTokens cacheReadTokens"),
    ),
    "content": Keys(
        "type id text thinking",
        toolCall=Keys("status error", value=Keys("name arguments")),
        toolResult=Keys("status error", value=_RESULT),
    ),
}
_MESSAGE = Keys("role created", **_INNER)
KEYS = Keys(
    "id role created created_at working_dir message_count session_type parent_session_id",
    conversation=_MESSAGE,
    messages=_MESSAGE,
    **_INNER,
)
_REQUESTS = ("toolRequest", "frontendToolRequest")
_SAID = ("text", "image", "thinking", "reasoning")
_NOTICES = (
    *("toolConfirmationRequest", "actionRequired", "systemNotification", "redactedThinking"),
    *("contextLengthExceeded", "summarizationRequested", "conversationCompacted"),
)
_OPENINGS = {
    "The user has declined to run this tool": DENIED,
    "Interrupted by the user": STOPPED,
    "Let the user know the tool call was skipped": STOPPED,
}
_ERROR_CODES = re.compile(r"^(?:-\d+: |Execution failed: )+")


def fits(value: dict[str, Any]) -> bool:
    blocks = (block for message in _messages(value) for block in objects(message.get("content")))
    return _is_header(value) or any(
        "toolCall" in block and block.get("type") in _REQUESTS for block in blocks
    )


def _is_header(value: dict[str, Any]) -> bool:
    return "working_dir" in value and ("message_count" in value or "conversation" in value)


def _messages(value: dict[str, Any]) -> list[dict[str, Any]]:
    return [value] if "role" in value else objects(first(value, "conversation", "messages"))


def _is_line(value: dict[str, Any]) -> bool:
    return fits(value) or ("role" in value and "created" in value and "content" in value)


def _sessions(source: TraceFile) -> Iterator[Session]:
    log = _Log(Session(source, None, "Goose"))
    for item in source.items(_is_line, "role", "created"):
        value = item.value
        if "role" in value:
            log.read(item.line, item.text, value)
            continue
        yield log.session
        session = Session(source, word(value.get("id")), "Goose")
        session.began = source.time(item.line, "created_at", value.get("created_at"))
        session.is_sub_agent = value.get("session_type") == "sub_agent"
        session.parent = word(value.get("parent_session_id"))
        log = _Log(session)
        listed = source.objects(item.line, "conversation", first(value, "conversation", "messages"))
        for line, message in with_lines(item, listed, "role"):
            log.read(line, text(message), message)
    yield log.session


class _Log:
    def __init__(self, session: Session) -> None:
        self.session, self.source = session, session.source
        self.reply: Utterance | None = None
        """The latest with calls."""

    def read(self, line: int, raw: str | None, message: dict[str, Any]) -> None:
        place = Place(line, raw, self.source.time(line, "created", message.get("created")))
        blocks = self.source.objects(line, "content", message.get("content"))
        for block in blocks:
            if block.get("type") == "toolResponse":
                self._answer(place, block)
            elif block.get("type") not in _SAID + _NOTICES + _REQUESTS:
                self.source.not_understood(line, word(block.get("type")) or "")
        content = [block for block in blocks if block.get("type") in _SAID]
        requests = [block for block in blocks if block.get("type") in _REQUESTS]
        metadata = mapping(message.get("metadata"))
        if message.get("role") not in ("user", "assistant"):
            self.source.remark(line, "message_without_role")
        elif metadata.get("userVisible") is False and not requests:
            self.session.injected(place, content)
        elif message["role"] == "user":
            self.session.typed(place, content)
        elif content or requests:
            self._reply(place, content, requests, metadata)

    def _reply(
        self, place: Place, content: list[Any], requests: list[dict[str, Any]], metadata: dict[str, Any]
    ) -> None:
        calls = self.session.calls(place, map(_call, requests), "id", "name", "arguments")
        # Parallel calls are saved as one reply each, with their results between them.
        is_sibling = requests and mapping(requests[0].get("_meta")).get("goose.toolCall.providerIndex")
        if self.reply and is_sibling:
            self.session.asked_too(self.reply, calls)
            self.reply.raw = f"{self.reply.raw}\n{place.raw}"
            return
        model = mapping(metadata.get("inference")).get("requestedModel")
        reply = self.session.replied(place, content, calls, model, metadata.get("usage"))
        self.reply = reply if calls else None

    def _answer(self, place: Place, block: dict[str, Any]) -> None:
        result = mapping(block.get("toolResult"))
        value = mapping(result.get("value"))
        content = result.get("error") or value.get("content", result.get("value"))
        if type(content) is list:
            # A tool may say the same twice: once to the model, and once to the person.
            content = [part for part in content if _audience(part) != ["user"]]
        outcome = exited(mapping(value.get("structuredContent")).get("exit_code"))
        if result.get("status") == "error" or value.get("isError"):
            outcome = FAILED
        told = _ERROR_CODES.sub("", text_in(content) or "")
        self.session.answered(place, block.get("id"), content, outcome_by_opening(told, _OPENINGS) or outcome)
        if child := word(mapping(value.get("_meta")).get("subagent_session_id")):
            self.session.started[word(block.get("id"))] = child, None


def _call(request: dict[str, Any]) -> dict[str, Any]:
    """Of a call that Goose could not parse, it keeps only the error. Later versions give it this name."""
    call = mapping(request.get("toolCall"))
    given = {"name": "unparseable_tool_call"} if call.get("error") else mapping(call.get("value"))
    return given | {"id": request.get("id")}


def _audience(part: object) -> object:
    return mapping(mapping(part).get("annotations")).get("audience")


FORMAT = TraceFormat("goose", "Goose sessions", KEYS, fits, joined(_sessions))
