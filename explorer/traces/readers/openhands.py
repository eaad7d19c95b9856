"""OpenHands events, before and from version 1: in an array, under `history`, or a file for each."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from explorer.inputs import InputFile, Keys, Reading
from explorer.inputs.values import as_list, first, mapping, number, objects, scalars, text, word
from explorer.statements import stated
from explorer.traces.messages import ToolCall, looks_like_a_call, requested_calls, text_in
from explorer.traces.steps import MISSING, REFUSED, RUNNING, Trace, ended_in
from explorer.traces.trace_file import TraceFile, raw_of, with_lines
from explorer.traces.transcripts.talk import Talk, Utterance, answering, asking, compaction, said
from explorer.traces.transcripts.walk import trace_of
from .trace_format import TraceFormat

_TEXT = Keys("type text")
_EVENT = Keys(
    "id timestamp source action cause content kind tool_name tool_call_id tool_call llm_response_id",
    args=Keys("content thought"),
    observation=Keys("is_error exit_code", content=_TEXT),
    extras=Keys("", metadata=Keys("exit_code")),
    tool_call_metadata=Keys("function_name tool_call_id model_response"),
    llm_message=Keys("role", content=_TEXT),
    system_prompt=_TEXT,
)
KEYS = Keys([*_EVENT.names, "instance_id"], history=_EVENT, events=_EVENT)
_NO_CALLS = (
    "system",
    "message",
    "recall",
    "change_agent_state",
    "null",
    "condensation",
    "condensation_request",
)
_RESULTS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
_BESIDE = re.compile(r"/(?:event_cache/[^/]+|(?:base_state|meta|metadata|init)\.json|\w+\.pkl)$|/events/\.")


class _Event(NamedTuple):
    source: TraceFile
    line: int
    value: dict[str, Any]
    raw: str | None


def _is_event(value: dict[str, Any]) -> bool:
    if "source" not in value or "id" not in value:
        return False
    early = type(value.get("action")) is str or type(value.get("observation")) is str
    return early or (word(value.get("kind")) or "").endswith(("Event", "Observation", "Condensation"))


def _listed(value: dict[str, Any]) -> list[dict[str, Any]]:
    """The earliest evaluations pair each action with its observation."""
    listed = first(value, "history", "events")
    return [event for pair in listed for event in objects(as_list(pair))] if type(listed) is list else []


def fits(value: dict[str, Any]) -> bool:
    return _is_event(value) or any(map(_is_event, _listed(value)[:5]))


def _is_item(value: dict[str, Any]) -> bool:
    return fits(value) or ("instance_id" in value and not value.get("history"))


def _traces(sources: Iterator[TraceFile], reading: Reading) -> Iterator[Trace]:
    folders: dict[PurePosixPath, list[_Event]] = {}
    for source in sources:
        loose = []
        for item in source.items(_is_item, "id", "source"):
            if _is_event(item.value):
                loose.append(_Event(source, item.line, item.value, item.text))
            elif found := _listed(item.value):
                located = with_lines(item, found, "source")
                events = [_Event(source, line, event, raw_of(item, event)) for line, event in located]
                yield _trace(events, source.path.stem, item.value)
            else:
                source.remark(item.line, "run_without_messages")
        if len(loose) == 1:
            folders.setdefault(source.path.parent, []).extend(loose)
            source.is_used = True
        elif loose:
            yield _trace(loose, source.path.stem, {})
    for folder, events in folders.items():
        events.sort(key=lambda event: [int(n) for n in re.findall(r"\d{1,18}", event.source.path.name)[:1]])
        yield _trace(events, (folder.parent.name if folder.name == "events" else folder.name) or "events", {})


def _trace(events: list[_Event], name: str, record: dict[str, Any]) -> Trace:
    settings = mapping(mapping(record.get("metadata")).get("llm_config"))
    lacks = {MISSING: stated("gap_no_system_prompt")}
    preamble = {key: settings.get(key) for key in ("model", "temperature")} | lacks
    talks = [Talk(events[0].source, [], "OpenHands", preamble)]
    calls: dict[str | None, str | None] = {}
    for event in events:
        value = event.value
        if value.get("observation") == "delegate" and len(talks) > 1:
            talks.pop()
        talk = talks[-1]
        entry = Utterance(
            event.line, {}, event.raw, event.source.time(event.line, "timestamp", value.get("timestamp"))
        )
        entry.source = event.source
        if type(value.get("action")) is str:
            _action(talk, entry, value, calls)
        elif type(value.get("observation")) is str:
            _observation(event.source, entry, value, calls)
        else:
            _later_event(talk, entry, value)
        if entry.message:
            talk.entries.append(entry)
        if value.get("action") == "delegate":
            talks.append(Talk(event.source, [], word(mapping(value.get("args")).get("agent")), dict(lacks)))
            talk.children[calls.get(word(value.get("id")))] = [talks[-1]]
    task, resolved = word(record.get("instance_id")), mapping(record.get("report")).get("resolved")
    trace = trace_of(
        talks[0],
        task or name,
        task=task,
        labels=scalars({key: record.get(key) for key in ("report", "test_result")}),
        reward=float(resolved) if type(resolved) is bool else None,
    )
    return ended_in(trace, text(record.get("error")))


def _set_up(talk: Talk, entry: Utterance, prompt: Any, tools: Any) -> None:
    entry.message, talk.preamble["tools"] = said("system", prompt), tools
    talk.preamble.pop(MISSING, None)


def _action(talk: Talk, entry: Utterance, event: dict[str, Any], calls: dict[str | None, str | None]) -> None:
    action, given, by_agent = event["action"], mapping(event.get("args")), event.get("source") == "agent"
    about = mapping(event.get("tool_call_metadata"))
    if about or (by_agent and action not in _NO_CALLS):
        response = mapping(about.get("model_response"))
        call_id = calls[word(event.get("id"))] = word(about.get("tool_call_id")) or f"event-{event.get('id')}"
        asked = next((call for call in requested_calls(response) if call.id == call_id), None)
        own = {key: value for key, value in given.items() if key != "thought"}
        call = asked or ToolCall(call_id, word(about.get("function_name")) or action, own)
        entry.message = asking(given.get("thought"), call) | {"usage": response.get("usage")}
        entry.model = word(response.get("model"))
        entry.reply = (
            word(response.get("id")) if (number(about.get("total_calls_in_response")) or 0) > 1 else None
        )
    elif action == "system":
        _set_up(talk, entry, given.get("content"), given.get("tools"))
    elif action == "message":
        entry.message = said("assistant" if by_agent else "user", given.get("content"))
    elif action == "condensation":
        entry.message = compaction(given.get("summary"))


def _observation(
    source: TraceFile, entry: Utterance, event: dict[str, Any], calls: dict[str | None, str | None]
) -> None:
    kind = event["observation"]
    extras = mapping(event.get("extras"))
    content = text(event.get("content")) or ""
    about = mapping(extras.get("metadata"))
    if call_id := calls.pop(word(event.get("cause")), None):
        entry.message = answering(
            call_id, "".join(word(part) or "" for part in (about.get("prefix"), content, about.get("suffix")))
        )
        code = about.get("exit_code", extras.get("exit_code"))
        if kind in ("error", "user_rejected") or extras.get("error") is True:
            entry.failed, entry.outcome = True, REFUSED if kind == "user_rejected" else None
        elif type(code) is int:
            entry.failed, entry.outcome = code not in (0, -1), RUNNING if code == -1 else None
    elif kind not in ("agent_state_changed", "null"):
        entry.message, entry.injected = said("user", text(extras) if kind == "recall" else content), True
        if kind == "error":
            source.remark(entry.line, "openhands_error_alone", harmless=True)


def _later_event(talk: Talk, entry: Utterance, event: dict[str, Any]) -> None:
    kind, call_id = word(event.get("kind")) or "", word(event.get("tool_call_id"))
    if kind == "SystemPromptEvent":
        prompt = objects([event.get("system_prompt"), event.get("dynamic_context")])
        _set_up(talk, entry, prompt, event.get("tools"))
    elif kind == "MessageEvent":
        message = mapping(event.get("llm_message"))
        entry.message = said(
            word(message.get("role")) or "user",
            objects(message.get("content")) + objects(event.get("extended_content")),
        )
        entry.injected = event.get("source") != "user"
    elif kind == "ActionEvent":
        asked = requested_calls({"tool_calls": [event.get("tool_call")]})
        call = ToolCall(
            call_id, word(event.get("tool_name")) or "", asked[0].arguments if asked else event.get("action")
        )
        entry.message = asking(text_in(event.get("thought")), call)
        entry.reply = word(event.get("llm_response_id"))
    elif kind in _RESULTS:
        seen = mapping(event.get("observation"))
        told = first(seen, "content", "output") or first(event, "error", "rejection_reason") or seen
        entry.message = answering(call_id, text_in(told) or text(told))
        entry.failed = (
            kind != "ObservationEvent"
            or bool(seen.get("is_error") or seen.get("error"))
            or seen.get("exit_code") not in (None, 0, -1)
        )
        entry.outcome = (
            REFUSED if kind == "UserRejectObservation" and event.get("rejection_source") != "hook" else None
        )
    elif kind == "Condensation":
        entry.message = compaction(event.get("summary"))
    elif looks_like_a_call(kind) and entry.source:
        entry.source.not_understood(entry.line, kind)


def _beside(events: Sequence[InputFile], others: Sequence[InputFile]) -> list[InputFile]:
    """A conversation's state, and pages that repeat its events."""
    folders = {file.name.rpartition("/events/")[0] for file in events}
    return [
        file
        for file in (*events, *others)
        if (at := _BESIDE.search(file.name)) and file.name[: at.start()] in folders
    ]


FORMAT = TraceFormat("openhands", "OpenHands events", KEYS, fits, _traces, beside=_beside, runs="together")
