"""What Cline and Roo Code showed of a task, in `ui_messages.json`. It is read without the history only."""

import re
from collections.abc import Iterator
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import first, mapping, parsed, word
from explorer.traces.messages import ToolCall, looks_like_a_call
from explorer.traces.trace_file import TraceFile
from .cline import ASKS_THE_PERSON, RESULT, outcome_of, task_name
from .sessions import Place, Session, joined
from .trace_format import TraceFormat

KEYS = Keys("ts type say ask text partial", contextCondense=Keys("summary"))
_REPLIES = ("completion_result", "followup", "plan_mode_respond")
_SHOWN_AS_REPLIES = (*ASKS_THE_PERSON, "ask_followup_question", "act_mode_respond")
_NEXT_RESULT = re.compile(r"\n\n(?=\[[a-z_]+(?: (?:for|to|in) .*)?\] Result:)")


def fits(value: dict[str, Any]) -> bool:
    return "ts" in value and value.get("type") in ("say", "ask") and value["type"] in value


def _sessions(source: TraceFile) -> Iterator[Session]:
    session = Session(source, task_name(source, "ui_messages"), "Cline", "gap_only_shown")
    waiting: list[ToolCall] = []
    reply = "first"
    for item in source.items(fits, "ts", "say"):
        value = item.value
        kind = word(value[value["type"]]) or ""
        words = word(value.get("text")) or ""
        place = Place(item.line, item.text, source.time(item.line, "ts", value["ts"]))
        if kind in ("task", "user_feedback") or (kind == "text" and not session.talk.entries):
            session.typed(place, words)
        elif kind == "api_req_started":
            _answer(session, place, waiting, word(mapping(parsed(words)).get("request")) or "")
            waiting, reply = [], str(len(session.talk.entries))
        elif kind in ("text", *_REPLIES) and words:
            session.replied(place, words).reply = reply
        elif kind == "condense_context":
            session.compacted(place, mapping(value.get("contextCondense")).get("summary"))
        elif kind == "api_req_failed":
            session.broke(place, words)
        elif call := _call(kind, words):
            calls = [] if value.get("partial") else session.calls(place, [call], "id", "tool", "given")
            session.replied(place, None, calls).reply = reply
            waiting += calls
        elif looks_like_a_call(kind) and not kind.startswith("mcp_"):
            source.not_understood(item.line, kind)
    yield session


def _call(kind: str, words: str) -> dict[str, Any] | None:
    given = mapping(parsed(words))
    if kind == "command":
        return {"tool": "execute_command", "given": {"command": words.removesuffix("REQ_APP")}}
    if kind == "browser_action_launch":
        return {"tool": "browser_action", "given": {"action": "launch", "url": words}}
    if kind in ("browser_action", "use_subagents"):
        return {"tool": kind, "given": given}
    if kind in ("tool", "use_mcp_server"):
        name = first(given, "tool", "type")
        # What a read or a search shows as `content` is its result, or the file's full path.
        shown = () if name in ("newFileCreated", "editedExistingFile") else ("content",)
        left_out = ("tool", "type", "operationIsLocatedInWorkspace", "isOutsideWorkspace", *shown)
        return {"tool": name, "given": {key: value for key, value in given.items() if key not in left_out}}
    return None


def _answer(session: Session, place: Place, waiting: list[ToolCall], request: str) -> None:
    """The next request starts with the results, in the order of the calls."""
    pieces = _NEXT_RESULT.split(request.rpartition("<environment_details>")[0] or request)
    headings = (heading for heading in map(RESULT.match, pieces) if heading)
    results = [(heading[1], heading.string[heading.end() :].strip()) for heading in headings]
    results = [(tool, told) for tool, told in results if tool not in _SHOWN_AS_REPLIES]
    if not waiting:
        # A call that fails at once is never shown.
        waiting = [ToolCall(None, tool, None) for tool, _ in results]
        if waiting:
            session.replied(place, None, waiting)
    if len(results) == len(waiting):
        for call, (tool, told) in zip(waiting, results, strict=True):
            session.answered(place, None, told, outcome_of(tool, told), call.name)
    elif results:
        session.source.remark(place.line, "results_not_matched")
        session.injected(place, request)


FORMAT = TraceFormat("cline-ui", "Cline's ui_messages.json", KEYS, fits, joined(_sessions))
