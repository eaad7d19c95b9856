"""Chat transcripts with tool calls: bare messages, `messages`, or tau-bench's `traj`."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from explorer.inputs import Keys
from explorer.inputs.values import first, mapping, objects, text, word
from explorer.traces.calls.recorded import SETTINGS
from explorer.traces.messages import offered_tools, requested_calls, results_in, role_of, said_in
from explorer.traces.spans.calls import record_result
from explorer.traces.steps import SKIPPED_LINES, Step, Trace
from .source import TraceFile, lines_of
from .trace_format import trace_format, whole

_ROLES = ("system", "developer", "user", "assistant", "tool")
_CONTENT = ("content", "parts", "tool_calls", "function_call")
_RESPONSE_ITEMS = ("function_call", "function_call_output", "reasoning")
_PREAMBLE = ("system", "instructions", "system_prompt", "tools", "functions", SKIPPED_LINES, *SETTINGS)
_CALL = Keys("name arguments")
_INNER = {"tool_calls": Keys("id type name args arguments", function=_CALL), "function_call": _CALL}
_MESSAGE = Keys("role type name content parts status tool_call_id call_id arguments output", **_INNER)
KEYS = Keys(
    [
        *_MESSAGE.names,
        *("id", "conversation_id", "session_id", "task_id", "trial", "reward"),
        *("agent", "agent_id", "agent_name", "model", "temperature", "seed"),
    ],
    messages=_MESSAGE,
    traj=_MESSAGE,
    tools=Keys("name", function=_CALL),
    functions=_CALL,
    info=Keys("", task=Keys("instruction")),
    **_INNER,
)


class _Message(NamedTuple):
    line: int
    value: dict[str, Any]


def fits(value: dict[str, Any]) -> bool:
    return _is_message(value) or any(map(_is_message, objects(first(value, "traj", "messages"))))


def _is_message(value: dict[str, Any]) -> bool:
    if "role" in value or "tool_calls" in value or value.get("type") in ("human", "ai", "tool", "system"):
        return role_of(value) in _ROLES and any(key in value for key in _CONTENT)
    return value.get("type") in _RESPONSE_ITEMS and ("call_id" in value or "summary" in value)


def traces(source: TraceFile) -> Iterator[Trace]:
    loose = []
    for item in source.items(fits, "a message with a `role`, or a record with `messages`"):
        if _is_message(item.value):
            loose.append(_Message(item.line, item.value))
        else:
            found = source.objects(item.line, "messages", first(item.value, "traj", "messages"))
            lines = lines_of(item, ("role",), len(found))
            yield _trace(source, item.value, list(map(_Message, lines, found)))
    # Several bare lists in one file arrive as one run of messages. A system prompt starts the next.
    start = 0
    for index in range(1, len(loose) + 1):
        roles = [role_of(message.value) for message in loose[index - 1 : index + 1]]
        if index == len(loose) or (roles == ["assistant", "system"] and loose[index].value == loose[0].value):
            yield _trace(
                source, {SKIPPED_LINES: source.skipped} if source.skipped else {}, loose[start:index]
            )
            start = index


def _trace(source: TraceFile, record: dict[str, Any], messages: Sequence[_Message]) -> Trace:
    agent = word(first(record, "agent", "agent_id", "agent_name"))
    steps = _steps(source, record, messages, agent)
    task, trial = word(record.get("task_id")), word(record.get("trial"))
    name = word(first(record, "id", "conversation_id", "session_id"))
    if task and trial:
        name = f"task-{task}-trial-{trial}"
    elif name is None:
        digest = hashlib.sha256("".join(step.raw or "" for step in steps).encode()).hexdigest()[:10]
        name = f"task-{task}-{digest}" if task else f"chat-{digest}"
    reward = record.get("reward")
    return Trace(
        id=name,
        steps={step.id: step for step in steps},
        files=(source.name,),
        agent=agent,
        request=next((step.request for step in steps if step.request), None),
        task=task,
        preamble=text({key: record[key] for key in _PREAMBLE if key in record} or None),
        task_text=word(mapping(mapping(record.get("info")).get("task")).get("instruction")),
        reward=float(reward) if type(reward) is bool else source.number(messages[0].line, "reward", reward),
    )


def _steps(
    source: TraceFile, record: dict[str, Any], messages: Sequence[_Message], agent: str | None
) -> list[Step]:
    steps: list[Step] = []
    offered = offered_tools(first(record, "tools", "functions"))
    request = turn = None
    # Call ids repeat within a run, so a result answers the latest unanswered call with its id.
    unanswered: dict[str | None, list[Step]] = {}
    for position, (line, message) in enumerate(messages, 1):
        role = role_of(message)
        if not _is_message(message):
            source.remark(line, "message", "it has no known `role`, or no content. Correct or remove it.")
        said = said_in(message)
        if role == "user" and said:
            request = said.strip()
        step = Step(
            id=f"m{position}",
            name=f"{role or 'unknown'} message",
            request=request,
            output=said,
            file=source.name,
            line=line,
            raw=text(message),
        )
        steps.append(step)
        if role in ("assistant", "function_call") or (message.get("tool_calls") and role not in _ROLES):
            step.kind, step.agent = (
                "model",
                agent or (word(message.get("name")) if role == "assistant" else None),
            )
            step.model, step.temperature = word(record.get("model")), word(record.get("temperature"))
            step.seed = word(record.get("seed"))
            # The Responses API lists the calls of one turn as separate items.
            turn = turn if role == "function_call" and turn else step.id
            calls = requested_calls(message)
            listed = message.get("tool_calls")
            if listed and (not calls or (type(listed) is list and len(calls) < len(listed))):
                source.drop(line, "a tool call", "a `function.name`")
            for index, call in enumerate(calls, 1):
                called = Step(
                    id=f"{step.id}.{index}",
                    name=call.name,
                    kind="tool",
                    parent=step.id,
                    agent=step.agent,
                    request=request,
                    turn=turn,
                    offered=offered,
                    input=text(call.arguments),
                    file=source.name,
                    line=line,
                    raw=step.raw,
                )
                steps.append(called)
                unanswered.setdefault(call.id or call.name, []).append(called)
        else:
            turn = None
        for result in results_in(message):
            waiting = unanswered.get(result.call_id) or unanswered.get(result.name)
            if waiting:
                answered = waiting.pop(_oldest_of_last_turn(waiting))
                record_result(answered, result)
                step.parent = answered.id
            else:
                source.remark(line, "tool result", "no call before it has its id. The transcript may be cut.")
    return steps


def _oldest_of_last_turn(waiting: list[Step]) -> int:
    """Calls of one turn that share an id are answered in their order."""
    index = len(waiting) - 1
    while index and waiting[index - 1].turn == waiting[-1].turn:
        index -= 1
    return index


FORMAT = trace_format("chat", "chat transcripts", KEYS, fits, whole(traces))
