"""Codex rollouts: one file for each thread, of Responses items among events that repeat them."""

import dataclasses
import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from msgspec.structs import replace

from explorer.inputs import Item, Keys, Reading
from explorer.inputs.stretches import read_on
from explorer.inputs.values import first, mapping, parsed, word
from explorer.statements import Statement, stated
from explorer.traces.messages import exit_code_in, is_item, looks_like_a_call, result_text, role_of, said_in
from explorer.traces.steps import MISSING, REFUSED, Trace
from explorer.traces.trace_file import TraceFile
from explorer.traces.transcripts.talk import Talk, Utterance, said
from explorer.traces.transcripts.walk import recalled_trace
from .trace_format import TraceFormat

KEYS = Keys(
    "timestamp type",
    payload=Keys(
        "type id role name arguments input output call_id base_instructions model", content=Keys("type text")
    ),
)
_KINDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_INJECTED = re.compile(r"\s*(?:<([a-z_ ]+)>.*</\1>\s*$|# AGENTS\.md instructions)", re.DOTALL)
_REFUSAL = re.compile(r".{0,60}(?:rejected|aborted) by user")
_DID_NOT_RUN = re.compile(
    r"(?:\w+ )?(?:verification )?failed\b|failed to |unsupported call|execution error|write_stdin failed"
)


@dataclass(eq=False)
class _Thread:
    entries: list[Utterance] = field(default_factory=list)
    agent: str = "Codex"
    lacks: Statement | None = None
    id: str | None = None
    parent: str | None = None
    origin: str | None = None
    """The thread that it was forked from."""
    model: str | None = None
    reply: str | None = None
    names: dict[str | None, str | None] = field(default_factory=dict)
    """Of the tool of each call."""
    failed: dict[str | None, bool] = field(default_factory=dict)
    """What events say of each call."""
    spawned: dict[str | None, str] = field(default_factory=dict)
    """The thread that each call started."""

    def copy(self) -> "_Thread":
        held = {name: copy(getattr(self, name)) for name in ("entries", "names", "failed", "spawned")}
        return dataclasses.replace(self, **held)


def fits(value: dict[str, Any]) -> bool:
    is_enveloped = value.get("type") in _KINDS and type(value.get("payload")) is dict
    return is_enveloped or value.get("record_type") == "state"


def _thread(source: TraceFile) -> _Thread:
    is_early = not any("payload" in KEYS.respell(value) for value in source.input.objects)
    thread: _Thread = read_on(source, partial(_read_lines, is_early), (_read_lines, is_early)).copy()
    for place, entry in enumerate(thread.entries):
        if role_of(entry.message).endswith("_output"):
            thread.entries[place] = judged = copy(entry)
            _judge(thread, judged)
    if source.skipped:
        thread.lacks = stated("gap_unread_lines")
    source.tie(filter(None, [thread.id, thread.parent, thread.origin, *thread.spawned.values()]))
    return thread


def _read_lines(is_early: bool, source: TraceFile, earlier: _Thread | None) -> _Thread:
    thread = earlier.copy() if earlier else _Thread()
    for item in source.items(
        lambda value: is_early or ("payload" in value and "type" in value), "type", "payload"
    ):
        kind, payload = word(item.value.get("type")), item.value.get("payload")
        if type(payload) is not dict:
            # The earliest rollouts have no envelope.
            payload = item.value
            kind = "response_item" if kind else "session_meta" if "id" in payload else None
        if kind == "session_meta" and thread.id is None:
            _begin(thread, item, payload)
        elif kind == "turn_context":
            thread.model = word(payload.get("model")) or thread.model
        elif kind == "event_msg":
            _note(thread, payload)
        elif kind == "compacted":
            summary = {"type": "compaction", "summary": payload.get("message")}
            thread.entries.append(Utterance(item.line, summary, item.text))
        elif kind == "response_item":
            _add(source, thread, item, payload)
        elif kind and looks_like_a_call(kind):
            source.not_understood(item.line, kind)
    return thread


def _begin(thread: _Thread, item: Item, meta: dict[str, Any]) -> None:
    spawn = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
    thread.id, thread.parent = word(meta.get("id")), word(spawn.get("parent_thread_id"))
    thread.origin = word(meta.get("forked_from_id")) or thread.parent
    thread.agent = word(first(spawn | meta, "agent_nickname", "agent_role")) or "Codex"
    given = meta.get("base_instructions")
    if instructions := word(mapping(given).get("text") or given):
        thread.entries.append(Utterance(item.line, said("system", instructions), item.text))
    else:
        thread.lacks = stated("gap_no_system_prompt")


def _note(thread: _Thread, event: dict[str, Any]) -> None:
    call_id, entries = word(event.get("call_id")), thread.entries
    if type(code := event.get("exit_code")) is int:
        thread.failed[call_id] = code != 0
    elif type(event.get("success")) is bool:
        thread.failed[call_id] = not event["success"]
    elif type(result := event.get("result")) is dict:
        thread.failed[call_id] = "Err" in result or mapping(result.get("Ok")).get("isError") is True
    elif child := word(event.get("new_thread_id")):
        thread.spawned[call_id] = child
    elif event.get("type") == "token_count":
        spoke = next((n for n in range(len(entries))[:-201:-1] if entries[n].reply), None)
        if spoke is not None and (usage := mapping(event.get("info")).get("last_token_usage")):
            entries[spoke] = replace(entries[spoke], message=entries[spoke].message | {"usage": usage})


def _add(source: TraceFile, thread: _Thread, item: Item, payload: dict[str, Any]) -> None:
    role = role_of(payload)
    if "role" not in payload and not is_item(payload):
        return
    entry = Utterance(
        item.line, payload, item.text, source.time(item.line, "timestamp", item.value.get("timestamp"))
    )
    if role in ("assistant", "reasoning") or role.endswith("_call"):
        thread.reply = entry.reply = thread.reply or str(len(thread.entries))
        entry.model = thread.model
        thread.names[word(payload.get("call_id"))] = word(payload.get("name"))
    else:
        thread.reply = None
        entry.injected = role == "user" and bool(_INJECTED.match(said_in(payload) or ""))
    thread.entries.append(entry)


def _judge(thread: _Thread, entry: Utterance) -> None:
    """A result has no flag. An event may have one, and a command states its exit code."""
    call_id, output = word(entry.message.get("call_id")), result_text(entry.message.get("output")) or ""
    told = mapping(parsed(output))
    code = mapping(told.get("metadata")).get("exit_code", exit_code_in(output[:300].partition("Output:")[0]))
    if thread.names.get(call_id) == "spawn_agent":
        if child := word(told.get("agent_id")):
            thread.spawned[call_id] = child
        entry.failed = not told
    elif code is not None:
        entry.failed = code != 0
    elif _REFUSAL.match(output):
        entry.failed, entry.outcome = True, REFUSED
    elif not output.startswith("Chunk ID"):
        entry.failed = True if _DID_NOT_RUN.match(output) else thread.failed.get(call_id)
    else:
        entry.failed = thread.failed.get(call_id, False)


def _without_copies(thread: _Thread, earlier: _Thread) -> _Thread:
    """A fork starts with the history of its origin."""
    calls = (word(entry.message.get("call_id")) for entry in thread.entries)
    copies = max((n for n, call in enumerate(calls, 1) if call and call in earlier.names), default=0)
    return dataclasses.replace(
        thread,
        entries=[replace(entry, copied=True) for entry in thread.entries[:copies]] + thread.entries[copies:],
        spawned={call: child for call, child in thread.spawned.items() if call not in earlier.names},
    )


def _traces(sources: Iterator[TraceFile], reading: Reading) -> Iterator[Trace]:
    threads = {each: reading.recall_files("thread", [each.input], partial(_thread, each)) for each in sources}
    origins = {thread.id: thread for thread in threads.values() if thread.id}
    talks: dict[_Thread, Talk] = {}
    for source, thread in threads.items():
        origin = origins.get(thread.origin or "", thread)
        own = thread if origin is thread else _without_copies(thread, origin)
        talks[own] = Talk(source, own.entries, own.agent, {MISSING: own.lacks} if own.lacks else {})
    by_id = {thread.id: talk for thread, talk in talks.items() if thread.id}
    free = dict(by_id)
    adopted = set()
    for thread, talk in talks.items():
        for call_id, name in thread.spawned.items():
            if child := free.pop(name, None) if name != thread.id else None:
                adopted.add(child)
            else:
                talk.source.remark(None, "sub_agent_file_missing", harmless=True)
            talk.children[call_id] = [child or Talk(talk.source)]
    for thread, talk in talks.items():
        if talk not in adopted and (parent := by_id.get(thread.parent or "")) and parent is not talk:
            parent.children.setdefault(None, []).append(talk)
            adopted.add(talk)
    for thread, talk in talks.items():
        if talk not in adopted and talk.entries:
            yield recalled_trace(talk, thread.id or talk.source.path.stem)


FORMAT = TraceFormat("codex", "Codex rollouts", KEYS, fits, _traces)
