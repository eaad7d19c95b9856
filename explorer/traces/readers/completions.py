"""Logs of whole model calls, such as OpenHands writes. Each repeats the calls before it in its run."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from explorer.inputs import Item, Keys, Reading
from explorer.inputs.values import first, mapping, number, objects, text, word
from explorer.statements import stated
from explorer.traces.call_settings import known_settings, settings_among
from explorer.traces.endings import unfinished_in
from explorer.traces.messages import exit_code_in, names_stored_prompt, requested_calls, role_of, said_in
from explorer.traces.steps import MISSING, Trace
from explorer.traces.trace_file import TraceFile
from explorer.traces.transcripts.talk import Talk, Utterance
from explorer.traces.transcripts.walk import trace_of
from .chat import MESSAGE, entry_of
from .trace_format import TraceFormat

_RESPONSE = Keys("model usage", choices=Keys("", message=MESSAGE))
KEYS = Keys(
    "kwargs timestamp raw_messages fncall_messages fncall_response", messages=MESSAGE, response=_RESPONSE
)


@dataclass(eq=False)
class _Run:
    talk: Talk
    name: str
    length: int = 0
    """Of its latest prompt and reply."""


def fits(value: dict[str, Any]) -> bool:
    return bool(_prompt(value) and _reply(value))


def _prompt(call: dict[str, Any]) -> list[dict[str, Any]]:
    """For a model without tool calls of its own, `messages` has them as text, after a made-up example."""
    return objects(first(call, "fncall_messages", "raw_messages", "messages", "input"))


def _reply(call: dict[str, Any]) -> list[dict[str, Any]]:
    response = mapping(first(call, "fncall_response", "response"))
    chosen = [choice.get("message") for choice in objects(response.get("choices"))[:1]]
    return objects(chosen or response.get("output"))


def _mark(opening: str | None, message: dict[str, Any]) -> Hashable:
    """What a reply is known by in later prompts."""
    calls = tuple((call.id, call.name) for call in requested_calls(message))
    return opening, calls or said_in(message)


def _calls(sources: Iterator[TraceFile]) -> Iterator[tuple[TraceFile, Item]]:
    """One that an earlier file has, with the same time or id, is a copy."""
    first_in: dict[str, TraceFile] = {}
    for source in sources:
        for item in source.items(fits, "messages", "response"):
            is_told_apart = item.value.get("timestamp") or mapping(item.value.get("response")).get("id")
            other = first_in.setdefault(item.text, source) if is_told_apart else source
            if other is source:
                yield source, item
            else:
                source.remark(item.line, "model_call_copied", harmless=True, other=other.name)


def _traces(sources: Iterator[TraceFile], reading: Reading) -> Iterator[Trace]:
    calls = list(_calls(sources))
    calls.sort(key=lambda each: (number(each[1].value.get("timestamp")) or 0, len(_prompt(each[1].value))))
    runs: list[_Run] = []
    by_reply: dict[Hashable, _Run] = {}
    begun: Counter[TraceFile] = Counter()
    for source, item in calls:
        prompt, reply = _prompt(item.value), _reply(item.value)
        opening = next((said_in(each) for each in prompt if role_of(each) == "user"), None)
        marks = (
            (n, _mark(opening, prompt[n - 1])) for n in range(len(prompt), 0, -1) if _speaks(prompt[n - 1])
        )
        known, mark = next(((n, mark) for n, mark in marks if mark in by_reply), (0, None))
        if (run := by_reply.pop(mark, None)) is None:
            begun[source] += 1
            name = f"{source.path.stem}-{begun[source]}" if begun[source] > 1 else source.path.stem
            run = _Run(Talk(source), name)
            runs.append(run)
        elif known != run.length:
            run.talk.preamble[MISSING] = stated("gap_turns_left_out_of_some")
        _add(run.talk, source, item, prompt[known:], reply)
        run.length, by_reply[_mark(opening, reply[-1])] = len(prompt) + len(reply), run
    return (trace_of(run.talk, run.name) for run in runs)


def _speaks(message: dict[str, Any]) -> bool:
    return role_of(message) in ("assistant", "function_call")


def _add(
    talk: Talk, source: TraceFile, item: Item, new: list[dict[str, Any]], reply: list[dict[str, Any]]
) -> None:
    call = item.value
    given, response = mapping(call.get("kwargs")) | call, mapping(call.get("response"))
    talk.preamble |= {key: given[key] for key in ("tools", "instructions") if given.get(key) is not None}
    talk.preamble |= settings_among(mapping(call.get("kwargs")) | known_settings(call))
    talk.preamble.setdefault("model", word(response.get("model")))
    if names_stored_prompt(given):
        talk.preamble[MISSING] = stated("gap_stored_prompt")
    for message in new:
        talk.entries.append(entry := entry_of(source, item.line, message))
        code = exit_code_in((said_in(message) or "")[-200:]) if role_of(message) == "tool" else None
        entry.source, entry.failed = source, None if code is None else code not in (0, -1)
    time = source.time(item.line, "timestamp", call.get("timestamp"))
    reply_id = str(len(talk.entries))
    for message in reply:
        told = message | {"usage": response.get("usage")}
        if reason := unfinished_in(response):
            told["finish_reason"] = reason
        talk.entries.append(Utterance(item.line, told, text(message), time, reply_id, source=source))


FORMAT = TraceFormat("completion-log", "completion logs", KEYS, fits, _traces, runs="together")
