"""Cursor's agent transcripts. Their calls have no ids, and as a rule no results."""

from collections.abc import Iterator
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import mapping
from explorer.traces.messages import results_in, text_in
from explorer.traces.trace_file import TraceFile
from explorer.traces.transcripts.talk import said
from .chat_doubts import ROLES
from .sessions import Place, Session, between, joined
from .trace_format import TraceFormat

KEYS = Keys("role type error", message=Keys("", content=Keys("type text id name input tool_use_id content")))


def fits(value: dict[str, Any]) -> bool:
    has_blocks = type(mapping(value.get("message")).get("content")) is list
    return has_blocks and value.get("role") in ("user", "assistant") and "content" not in value


def _is_line(value: dict[str, Any]) -> bool:
    is_message = value.get("role") in ROLES and "content" in mapping(value.get("message"))
    return is_message or value.get("type") == "turn_ended"


def _sessions(source: TraceFile) -> Iterator[Session]:
    session = Session(source, None, "Cursor", "gap_no_results")
    if source.path.parent.name == "subagents":
        session.is_sub_agent = True
        session.parent = source.path.parent.parent.name
    for item in source.items(_is_line, "role", "message"):
        value, place = item.value, Place(item.line, item.text)
        if value.get("type") == "turn_ended":
            if value.get("error"):
                session.broke(place, value["error"])
            continue
        message = said(value["role"], value["message"]["content"])
        query, around = between(text_in(message["content"]) or "", "user_query")
        if value["role"] == "user" and query and not any(results_in(message)):
            session.injected(place, around)
            session.typed(place, query)
        else:
            session.add(place, message)
    yield session


FORMAT = TraceFormat("cursor", "Cursor transcripts", KEYS, fits, joined(_sessions))
