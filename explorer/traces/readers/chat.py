"""Chat transcripts with tool calls: bare messages, `messages`, or tau-bench's `traj`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from explorer.inputs import Keys
from explorer.inputs.values import first, mapping, objects, scalars, text, word
from explorer.phrases import clip
from explorer.statements import Statement, stated
from explorer.traces.call_settings import known_settings
from explorer.traces.messages import is_item, role_of, undressed
from explorer.traces.steps import MISSING, SKIPPED_LINES, Trace
from explorer.traces.trace_file import TraceFile, with_lines
from explorer.traces.transcripts.talk import Talk, Utterance
from explorer.traces.transcripts.walk import trace_of
from .chat_doubts import ROLES, as_agent, doubt_about, is_agents_name, key_of_unread_calls
from .trace_format import TraceFormat, whole

_CONTENT = ("content", "parts", "tool_calls", "function_call")
_PREAMBLE = ("system", "instructions", "system_prompt", "tools", "functions", SKIPPED_LINES)
_JUDGED = 2_000
"""Whether a file is a chat is judged by so many of its messages."""
_CALL = Keys("name arguments")
_INNER = {"tool_calls": Keys("id type name args arguments", function=_CALL), "function_call": _CALL}
MESSAGE = Keys("role type name content parts status tool_call_id call_id arguments output", **_INNER)
KEYS = Keys(
    [
        *MESSAGE.names,
        *("id", "conversation_id", "session_id", "task_id", "trial", "reward"),
        *("agent", "agent_id", "agent_name", "model", "temperature", "seed"),
    ],
    messages=MESSAGE,
    traj=MESSAGE,
    tools=Keys("name", function=_CALL),
    functions=_CALL,
    info=Keys("", task=Keys("instruction", actions=Keys("name kwargs"))),
    **_INNER,
)


def fits(value: dict[str, Any]) -> bool:
    crashed = value.get("traj") == [] and "reward" in value
    return crashed or _shows_a_chat(value) or any(map(_shows_a_chat, _messages(value)))


def _shows_a_chat(written: dict[str, Any]) -> bool:
    return _is_message(written) or (is_agents_name(written) and as_agent(written) is not written)


def _messages(value: dict[str, Any]) -> list[dict[str, Any]]:
    return objects(first(value, "traj", "messages"))


def _is_message(written: dict[str, Any]) -> bool:
    value = undressed(written)
    if "role" in value or "tool_calls" in value or value.get("type") in ("human", "ai", "tool", "system"):
        return role_of(value) in ROLES and any(key in value for key in _CONTENT)
    return is_item(value)


def objection(values: list[dict[str, Any]]) -> Statement | None:
    """Why a file that starts with these objects is no chat, though some of them fit."""
    values = list(map(KEYS.respell, values))
    if not any(map(fits, values)):
        return None
    entries = [entry for value in values for entry in _messages(value) or [value]]
    if all(entry.get("type") == "reasoning" for entry in entries):
        return stated("seen_only_reasoning")
    doubts = list(filter(None, map(_doubt, entries[:_JUDGED])))
    total = min(len(entries), _JUDGED)
    if len(doubts) * 2 <= total:
        return None
    seen = [doubt for doubt, _ in Counter(doubts).most_common()]
    return stated("seen_no_chat", unknown=len(doubts), total=total, seen=seen)


def _doubt(written: dict[str, Any]) -> Statement | None:
    message = undressed(written)
    if _is_message(written) or is_agents_name(message):
        return doubt_about(message) if "role" in message else None
    if fits(written):
        return None
    if "content" in message and (role := word(message.get("role"))):
        return stated("chat_message_of_role", role=clip(role, 30))
    if kind := word(written.get("type")):
        return stated("chat_entry_of_type", kind=clip(kind, 30))
    return stated("trace_object_with_keys", keys=[clip(key, 30) for key in written])


def _is_entry(value: dict[str, Any]) -> bool:
    return fits(value) or is_agents_name(value)


def traces(source: TraceFile) -> Iterator[Trace]:
    loose: list[Utterance] = []
    for item in source.items(_is_entry, "role", "messages"):
        if _shows_a_chat(item.value) or not fits(item.value):
            loose.append(entry_of(source, item.line, item.value))
        else:
            found = source.objects(item.line, "messages", first(item.value, "traj", "messages"))
            entries = [entry_of(source, *located) for located in with_lines(item, found, "role")]
            yield _trace(source, item.value, entries)
    record = {SKIPPED_LINES: source.skipped} if source.skipped else {}
    # Several bare lists in one file arrive as one run of messages. A system prompt starts the next.
    start = 0
    for index in range(1, len(loose) + 1):
        roles = [role_of(entry.message) for entry in loose[index - 1 : index + 1]]
        if index == len(loose) or (
            roles == ["assistant", "system"] and loose[index].message == loose[0].message
        ):
            yield _trace(source, record, loose[start:index])
            start = index


def entry_of(source: TraceFile, line: int, written: dict[str, Any]) -> Utterance:
    message = undressed(written)
    if _is_message(written) or is_agents_name(message):
        if key := key_of_unread_calls(message):
            source.remark(line, "calls_under_unknown_key", key=key)
    else:
        source.remark(line, "message_without_role")
    if is_agents_name(message):
        source.remark(line, "role_is_a_name", harmless=True, role=clip(message["role"], 30))
        message = as_agent(message)
    return Utterance(line, message, None if message is written else text(written))


def expected_calls(actions: object, arguments: str) -> list[dict[str, Any]] | None:
    """Without replies, and without what the simulated customer is to do."""
    if type(actions) is not list:
        return None
    calls = []
    for action in objects(actions):
        tool, given = word(action.get("name")), mapping(action.get(arguments))
        if tool not in (None, "respond") and action.get("requestor") != "user":
            calls.append({"tool": tool, "arguments": given, "compared": action.get("compare_args")})
    return calls


def _trace(source: TraceFile, record: dict[str, Any], entries: list[Utterance]) -> Trace:
    task, trial = word(record.get("task_id")), word(record.get("trial"))
    name = word(first(record, "id", "conversation_id", "session_id"))
    if task and trial:
        name = f"task-{task}-trial-{trial}"
    preamble = {key: record[key] for key in _PREAMBLE if key in record} | known_settings(record)
    if source.input.is_unwrapped:
        preamble[MISSING] = stated("gap_unwrapped")
    about = mapping(mapping(record.get("info")).get("task"))
    reward = record.get("reward")
    line = entries[0].line if entries else None
    trace = trace_of(
        Talk(source, entries, word(first(record, "agent", "agent_id", "agent_name")), preamble),
        name or "",
        task=task,
        task_text=word(about.get("instruction")),
        trial=trial,
        expected=expected_calls(about.get("actions"), "kwargs"),
        labels=scalars({key: value for key, value in record.items() if key not in preamble}) or None,
        reward=float(reward) if type(reward) is bool else source.number(line, "reward", reward),
    )
    return trace if name else replace(trace, id=f"{f'task-{task}' if task else 'chat'}-{trace.digest}")


FORMAT = TraceFormat("chat", "chat transcripts", KEYS, fits, whole(traces), rules_out=objection)
