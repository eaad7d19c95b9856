"""The events of GitHub Copilot's CLI, which its agent in VS Code writes too."""

import re
from collections.abc import Iterator
from typing import Any

from explorer.inputs import Item, Keys
from explorer.inputs.values import first, mapping, objects, text, word
from explorer.traces.trace_file import TraceFile
from explorer.traces.transcripts.talk import said
from .sessions import BLOCKED, DENIED, FAILED, STOPPED, Outcome, Place, Session, exited, joined
from .trace_format import TraceFormat

KEYS = Keys(
    "type id parentId agentId timestamp",
    data=Keys(
        "sessionId content transformedContent source model outputTokens reasoningText toolCallId toolName "
        "arguments success parentToolCallId agentName summaryContent upToEventId message apiCallId "
        "isAutopilotContinuation initialMessage serverTools allowAllPermissions",
        usage=Keys("inputTokens outputTokens"),
        shellExecution=Keys("exitCode"),
        toolRequests=Keys("toolCallId name arguments"),
        result=Keys("content kind", contents=Keys("exitCode")),
        error=Keys("message code"),
        toolTelemetry=Keys("", metrics=Keys("exit_code")),
    ),
)
_OWN = ("session.start", "user.message", "assistant.message", "tool.execution_start")
_SHELLS = ("bash", "powershell", "shell")
_EXIT_CODE = re.compile(r"<[^<>\n]{0,80}with exit code (-?\d{1,10})>\s*$")
_ERRORS = {"rejected": DENIED, "denied": BLOCKED, "aborted": STOPPED, "cancelled": STOPPED}
_TOOL = "GitHub Copilot"


def fits(value: dict[str, Any]) -> bool:
    return value.get("type") in _OWN and _is_event(value)


def _is_event(value: dict[str, Any]) -> bool:
    kind = value.get("type")
    return type(kind) is str and ("." in kind or kind == "abort") and type(value.get("data")) is dict


def _sessions(source: TraceFile) -> Iterator[Session]:
    log = _Log(source, None)
    for item in source.items(_is_event, "type", "data"):
        name = word(item.value["data"].get("sessionId"))
        if item.value["type"] == "session.start":
            yield from log.sessions.values()
            log = _Log(source, name)
        log.read(item)
    yield from log.sessions.values()


class _Log:
    def __init__(self, source: TraceFile, name: str | None) -> None:
        self.source = source
        self.main = Session(source, name, _TOOL, "gap_no_tools")
        self.sessions: dict[str | None, Session] = {None: self.main}
        """The sub-agents write into the same file. Each is known by the call that started it."""
        self.agents: dict[str | None, str | None] = {}
        self.places: dict[str | None, int] = {}
        """How many entries the main agent had before each event."""
        self.asked: dict[str | None, tuple[Session, str]] = {}
        self.by_person: dict[str | None, Any] = {}
        self.refused: set[str | None] = set()
        self.prompts: dict[Session, object] = {}
        self.usage: dict[Session, dict[str, Any]] = {}
        """It is written just before the reply that it counts."""

    def read(self, item: Item) -> None:
        event, data = item.value, item.value["data"]
        place = Place(item.line, item.text, self.source.time(item.line, "timestamp", event.get("timestamp")))
        self.places.setdefault(word(event.get("id")), len(self.main.talk.entries))
        call_id, agent_id = word(data.get("toolCallId")), word(event.get("agentId"))
        if event["type"] == "subagent.started":
            self.agents[agent_id or call_id] = call_id
        session = self._session(word(data.get("parentToolCallId")) or self.agents.get(agent_id, agent_id))
        kind = event["type"]
        if kind.startswith("session."):
            self._of_session(session, place, kind, data)
        elif kind.startswith(("tool.", "permission.", "subagent.")):
            self._of_call(session, place, kind, data)
        elif kind == "system.message" and data.get("content") != self.prompts.get(session):
            self.prompts[session] = data.get("content")
            session.add(place, said("system", data.get("content")))
        elif kind == "user.message":
            self._user(session, place, data)
        elif kind in ("system.notification", "skill.invoked"):
            session.injected(place, data.get("content"))
        elif kind == "assistant.message":
            requests = self.source.objects(item.line, "toolRequests", data.get("toolRequests"))
            self._reply(session, place, data, requests)

    def _of_session(self, session: Session, place: Place, kind: str, data: dict[str, Any]) -> None:
        match kind:
            case "session.start":
                session.began = place.time
            case "session.compaction_complete" if data.get("success"):
                session.compacted(place, data.get("summaryContent"))
            case "session.snapshot_rewind" if word(data.get("upToEventId")) in self.places:
                self.main.rewind(place, self.places[word(data.get("upToEventId"))])
                self.prompts.pop(self.main, None)
            case "session.context_cleared":
                session.rewind(place, 0)
                session.injected(place, data.get("initialMessage"))
                self.prompts.pop(session, None)
            case "session.permissions_changed":
                session.mode = "allowAllPermissions" if data.get("allowAllPermissions") else "default"
            case "session.usage_record":
                self.usage[session] = mapping(data.get("usage"))
            case "session.error":
                session.broke(place, data.get("message"))

    def _of_call(self, session: Session, place: Place, kind: str, data: dict[str, Any]) -> None:
        call_id = word(data.get("toolCallId"))
        match kind:
            case "tool.user_requested":
                self.by_person[call_id] = data.get("arguments")
            case "tool.execution_start" if call_id not in self.asked and call_id not in self.by_person:
                self._reply(session, place, {}, [data | {"name": data.get("toolName")}])
            case "permission.completed":
                if mapping(data.get("result")).get("kind") == "denied-interactively-by-user":
                    self.refused.add(call_id)
            case "tool.execution_complete":
                self._complete(session, place, call_id, data)
            case "subagent.started" if call_id:
                parent = self.asked[call_id][0] if call_id in self.asked else self.main
                parent.started[call_id] = self._session(call_id).name, word(data.get("agentName"))
            case _ if kind.startswith("tool.") and not kind.startswith("tool.execution_"):
                self.source.not_understood(place.line, kind)

    def _session(self, call_id: str | None) -> Session:
        if call_id not in self.sessions:
            session = Session(self.source, f"{self.main.name}-{call_id}", _TOOL, "gap_no_tools")
            session.is_sub_agent = True
            self.sessions[call_id] = session
        return self.sessions[call_id]

    def _user(self, session: Session, place: Place, data: dict[str, Any]) -> None:
        typed, sent = word(data.get("content")) or "", word(data.get("transformedContent")) or ""
        is_injected = data.get("source") not in (None, "user") or data.get("isAutopilotContinuation")
        if is_injected and not session.is_sub_agent:
            session.injected(place, sent or typed)
        else:
            session.typed(place, typed)
            session.injected(place, sent.replace(typed, "", 1).strip())

    def _reply(
        self, session: Session, place: Place, data: dict[str, Any], requests: list[dict[str, Any]]
    ) -> None:
        calls = session.calls(place, requests, "toolCallId", "name", "arguments")
        if data.get("serverTools"):
            self.source.not_understood(place.line, "serverTools")
        self.asked.update((call.id, (session, call.name)) for call in calls)
        content = data.get("content")
        if thought := data.get("reasoningText"):
            content = [{"type": "thinking", "thinking": thought}, content or ""]
        usage = self.usage.pop(session, {"outputTokens": data.get("outputTokens")})
        session.replied(place, content, calls, data.get("model"), usage).reply = word(data.get("apiCallId"))

    def _complete(self, session: Session, place: Place, call_id: str | None, data: dict[str, Any]) -> None:
        told = first(mapping(data.get("result")), "content") or mapping(data.get("error")).get("message")
        if call_id in self.by_person:
            session.injected(place, f"{text(self.by_person[call_id])}\n{text(told) or ''}")
            return
        session, name = self.asked.get(call_id, (session, ""))
        outcome = DENIED if call_id in self.refused else _outcome(name, data, word(told) or "")
        session.answered(place, call_id, told, outcome)


def _outcome(name: str, data: dict[str, Any], told: str) -> Outcome:
    """A command that exits with 1 has `success`."""
    code = word(mapping(data.get("error")).get("code"))
    if data.get("success") is False or code:
        return _ERRORS.get(code or "", FAILED)
    stated = _EXIT_CODE.search(told[-200:]) if name.endswith(_SHELLS) else None
    holders = [mapping(data.get("shellExecution")), *objects(mapping(data.get("result")).get("contents"))]
    codes = [holder.get("exitCode") for holder in holders]
    codes.append(mapping(mapping(data.get("toolTelemetry")).get("metrics")).get("exit_code"))
    codes.append(stated[1] if stated else None)
    return exited(next((code for code in codes if code is not None), None))


FORMAT = TraceFormat("copilot-cli", "GitHub Copilot CLI sessions", KEYS, fits, joined(_sessions))
