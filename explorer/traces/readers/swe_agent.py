"""SWE-agent's trajectories, and mini-swe-agent's. In both, a command may be only text in a reply."""

import re
from collections.abc import Iterator
from typing import Any

from explorer.inputs import Item, Keys
from explorer.inputs.values import first, mapping, objects, parsed, text, word
from explorer.traces.messages import ToolCall, is_item, requested_calls, role_of, said_in
from explorer.traces.steps import Trace, ended_in
from explorer.traces.trace_file import TraceFile, with_lines
from explorer.traces.transcripts.talk import Talk, Utterance, answering, asking, said
from explorer.traces.transcripts.walk import trace_of
from .chat import MESSAGE
from .trace_format import TraceFormat, whole

_KEYS = Keys(
    "info replay_config",
    trajectory=Keys("action observation thought response"),
    history=Keys("role content action agent is_demo tool_calls"),
)
_MINI = Keys(MESSAGE.names, extra=Keys("returncode actions response timestamp"), **MESSAGE.inner)
_MINI_KEYS = Keys([*_MINI.names, "trajectory_format", "info", "instance_id"], messages=_MINI, **_MINI.inner)
_FENCED = re.compile(
    r"```(?:bash|mswea_bash_command)[ \t]*\n(.*?)\n```|<mswea_bash_command>(.*?)</mswea_bash_command>",
    re.DOTALL,
)
_ERROR_STATUS = re.compile("error|exception|exit_api|exit_format", re.IGNORECASE)
_RETURN_CODE = re.compile(r"<returncode>(-?\d{1,9})</returncode>")


def _is_trajectory(value: dict[str, Any]) -> bool:
    steps, history = objects(value.get("trajectory")), objects(value.get("history"))
    return any("action" in step and "observation" in step for step in steps[:1]) or any(
        "role" in message and "agent" in message for message in history[:1]
    )


def _full(source: TraceFile) -> Iterator[Trace]:
    for item in source.items(_is_trajectory, "trajectory", "history"):
        config = mapping(mapping(parsed(item.value.get("replay_config"))).get("agent"))
        model = mapping(config.get("model"))
        settings = {"model": model.get("name"), "temperature": model.get("temperature")}
        entries = [*_history(source, item)]
        if entries:
            name = source.path.stem
            trace = trace_of(Talk(source, entries, "SWE-agent", settings), name, task=name)
            yield ended_in(trace, _error_of(item.value))


def _error_of(record: dict[str, Any]) -> str | None:
    """A run that reached a limit was stopped, and had no error."""
    status = word(mapping(record.get("info")).get("exit_status")) or ""
    return status if _ERROR_STATUS.search(status) else None


def _history(source: TraceFile, item: Item) -> Iterator[Utterance]:
    """`history` has what the model was shown, and may lack the last steps of `trajectory`."""
    history = source.objects(item.line, "history", item.value.get("history"))
    steps = list(filter(_command, source.objects(item.line, "trajectory", item.value.get("trajectory"))))
    reached, open_call = 0, None
    for line, message in with_lines(item, history, "role"):
        role, content, raw = role_of(message), message.get("content"), text(message)
        if message.get("is_demo") and steps:
            yield Utterance(line, said("user", content), raw, copied=True)
        elif role == "assistant":
            calls = requested_calls(message) or [*filter(None, [_call(message, f"step-{reached + 1}")])]
            open_call = calls[0].id if calls else None
            later = (n for n in range(reached, len(steps)) if _command(steps[n]) == _command(message))
            reached = next(later, reached - (not calls)) + 1
            yield Utterance(line, asking(content, *calls), raw)
        elif open_call:
            yield Utterance(line, answering(open_call, content), raw)
            open_call = None
        else:
            yield Utterance(line, said(role, content), raw, injected=reached > 0)
    if open_call and 0 < reached <= len(steps):
        last = steps[reached - 1]
        yield Utterance(item.line, answering(open_call, last.get("observation")), text(last))
    for number, step in enumerate(steps[reached:], reached + 1):
        if call := _call(step, f"step-{number}"):
            yield Utterance(item.line, asking(first(step, "response", "thought"), call), text(step))
            yield Utterance(item.line, answering(call.id, step.get("observation")), text(step))


def _command(step: dict[str, Any]) -> str:
    return (word(step.get("action")) or "").strip()


def _call(step: dict[str, Any], call_id: str) -> ToolCall | None:
    command = _command(step)
    return ToolCall(call_id, command.split(None, 1)[0], {"command": command}) if command else None


def _is_mini(value: dict[str, Any]) -> bool:
    """A bare list of its messages gives itself away by the results."""
    if (word(value.get("trajectory_format")) or "").startswith("mini-swe-agent"):
        return True
    return any(
        "returncode" in mapping(each.get("extra"))
        or ("role" in each and _RETURN_CODE.match(said_in(each) or ""))
        for each in objects(value.get("messages"))[:20] or [value]
    )


def _mini(source: TraceFile) -> Iterator[Trace]:
    loose = []
    is_record = any(
        "messages" in _MINI_KEYS.respell(each) and _is_mini(_MINI_KEYS.respell(each))
        for each in source.input.objects
    )
    fits = _is_mini if is_record else lambda value: "role" in value or "output" in value
    for item in source.items(fits, "messages", "role"):
        if "messages" not in item.value:
            loose.append((item.line, item.value))
        elif found := source.objects(item.line, "messages", item.value["messages"]):
            yield _mini_trace(source, item.value, [*with_lines(item, found, "role")])
    if loose:
        yield _mini_trace(source, {}, loose)


def _mini_trace(source: TraceFile, record: dict[str, Any], listed: list[tuple[int, dict[str, Any]]]) -> Trace:
    model = mapping(mapping(mapping(record.get("info")).get("config")).get("model"))
    settings = {**mapping(model.get("model_kwargs")), "model": model.get("model_name")}
    entries, task = [*_mini_entries(source, listed)], word(record.get("instance_id"))
    trace = trace_of(
        Talk(source, entries, "mini-swe-agent", settings), task or source.path.name.split(".")[0], task=task
    )
    return ended_in(trace, _error_of(record))


def _mini_entries(source: TraceFile, listed: list[tuple[int, dict[str, Any]]]) -> Iterator[Utterance]:
    open_call, has_begun = None, False
    for number, (line, written) in enumerate(listed, 1):
        role, extra, words = role_of(written), mapping(written.get("extra")), said_in(written) or ""
        time = source.time(line, "timestamp", extra.get("timestamp") or written.get("timestamp"))
        entry = Utterance(line, {key: v for key, v in written.items() if key != "extra"}, text(written), time)
        if written.get("object") == "response":
            items = (each for each in objects(written.get("output")) if "role" in each or is_item(each))
            yield from (Utterance(line, each, entry.raw, time, reply=str(number)) for each in items)
            has_begun = True
            continue
        if role == "assistant":
            has_begun, open_call = True, None
            entry.message["usage"] = mapping(extra.get("response")).get("usage")
            commands = [each.get("command") for each in objects(extra.get("actions"))]
            commands = commands or ["".join(each).strip() for each in _FENCED.findall(words)]
            # A reply with several commands is sent back unrun.
            if not written.get("tool_calls") and len(commands) == 1:
                open_call = f"message-{number}"
                entry.message |= asking(words, ToolCall(open_call, "bash", {"command": commands[0]}))
        else:
            stated = _RETURN_CODE.search(words[:2000])
            code = extra.get("returncode", stated and int(stated[1]))
            entry.failed, entry.injected = None if code is None else code != 0, has_begun
            if role == "exit" or (open_call and role == "user"):
                entry.message = answering(open_call, words) if open_call else said("user", words)
            open_call = None
        yield entry


FORMAT = TraceFormat("swe-agent", "SWE-agent", _KEYS, _is_trajectory, whole(_full))
MINI_FORMAT = TraceFormat("mini-swe-agent", "mini-swe-agent", _MINI_KEYS, _is_mini, whole(_mini))
