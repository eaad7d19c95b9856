"""Codex rollouts: one file for each thread, of Responses items among events that repeat them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from explorer.inputs import Item, Keys, Reading
from explorer.inputs.values import first, mapping, parsed, word
from explorer.traces.messages import exit_code_in, is_item, looks_like_a_call, result_text, role_of, said_in
from explorer.traces.readers.source import TraceFile
from explorer.traces.readers.trace_format import trace_format
from explorer.traces.steps import MISSING, REFUSED, Trace
from .talk import Talk, Utterance, said
from .walk import trace_of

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
    talk: Talk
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


def fits(value: dict[str, Any]) -> bool:
    return (value.get("type") in _KINDS and type(value.get("payload")) is dict) or value.get(
        "record_type"
    ) == "state"


def _thread(source: TraceFile) -> _Thread:
    thread = _Thread(Talk(source, agent="Codex"))
    is_early = not any("payload" in KEYS.respell(value) for value in source.input.objects)
    for item in source.items(
        lambda value: is_early or ("payload" in value and "type" in value),
        "a line of a Codex rollout, with a `payload`",
    ):
        kind, payload = word(item.value.get("type")), item.value.get("payload")
        if type(payload) is not dict:
            # The earliest rollouts have no envelope.
            kind, payload = (
                "response_item" if kind else "session_meta" if "id" in item.value else None,
                item.value,
            )
        if kind == "session_meta" and thread.id is None:
            _begin(thread, item, payload)
        elif kind == "turn_context":
            thread.model = word(payload.get("model")) or thread.model
        elif kind == "event_msg":
            _note(thread, payload)
        elif kind == "compacted":
            summary = {"type": "compaction", "summary": payload.get("message")}
            thread.talk.entries.append(Utterance(item.line, summary, item.text))
        elif kind == "response_item":
            _add(thread, item, payload)
        elif kind and looks_like_a_call(kind):
            source.not_understood(item.line, kind)
    for entry in thread.talk.entries:
        if role_of(entry.message).endswith("_output"):
            _judge(thread, entry)
    if source.skipped:
        thread.talk.preamble[MISSING] = "some lines of the rollout could not be read"
    return thread


def _begin(thread: _Thread, item: Item, meta: dict[str, Any]) -> None:
    spawn = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
    thread.id, thread.parent = word(meta.get("id")), word(spawn.get("parent_thread_id"))
    thread.origin = word(meta.get("forked_from_id")) or thread.parent
    thread.talk.agent = word(first(spawn | meta, "agent_nickname", "agent_role")) or "Codex"
    given = meta.get("base_instructions")
    if instructions := word(mapping(given).get("text") or given):
        thread.talk.entries.append(Utterance(item.line, said("system", instructions), item.text))
    else:
        thread.talk.preamble[MISSING] = "this version of Codex does not save its instructions"


def _note(thread: _Thread, event: dict[str, Any]) -> None:
    call_id, entries = word(event.get("call_id")), thread.talk.entries
    if type(code := event.get("exit_code")) is int:
        thread.failed[call_id] = code != 0
    elif type(event.get("success")) is bool:
        thread.failed[call_id] = not event["success"]
    elif type(result := event.get("result")) is dict:
        thread.failed[call_id] = "Err" in result or mapping(result.get("Ok")).get("isError") is True
    elif child := word(event.get("new_thread_id")):
        thread.spawned[call_id] = child
    elif event.get("type") == "token_count":
        spoke = next((entry for entry in reversed(entries[-200:]) if entry.reply), None)
        if spoke and (usage := mapping(event.get("info")).get("last_token_usage")):
            spoke.message = spoke.message | {"usage": usage}


def _add(thread: _Thread, item: Item, payload: dict[str, Any]) -> None:
    source, role = thread.talk.source, role_of(payload)
    if "role" not in payload and not is_item(payload):
        return
    entry = Utterance(
        item.line, payload, item.text, source.time(item.line, "timestamp", item.value.get("timestamp"))
    )
    if role in ("assistant", "reasoning") or role.endswith("_call"):
        thread.reply = entry.reply = thread.reply or str(len(thread.talk.entries))
        entry.model = thread.model
        thread.names[word(payload.get("call_id"))] = word(payload.get("name"))
    else:
        thread.reply = None
        entry.injected = role == "user" and bool(_INJECTED.match(said_in(payload) or ""))
    thread.talk.entries.append(entry)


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


def _mark_copies(thread: _Thread, earlier: _Thread) -> None:
    """A fork starts with the history of its origin."""
    last = max(
        (
            n
            for n, e in enumerate(thread.talk.entries)
            if (c := word(e.message.get("call_id"))) and c in earlier.names
        ),
        default=-1,
    )
    for entry in thread.talk.entries[: last + 1]:
        entry.copied = True
    for call_id in earlier.names:
        thread.spawned.pop(call_id, None)


def _traces(sources: Sequence[TraceFile], reading: Reading) -> Iterator[Trace]:
    threads = list(map(_thread, sources))
    by_id = {thread.id: thread for thread in threads if thread.id}
    for thread in threads:
        if (origin := by_id.get(thread.origin or "")) and origin is not thread:
            _mark_copies(thread, origin)
    free = dict(by_id)
    adopted = set()
    for thread in threads:
        for call_id, name in thread.spawned.items():
            if child := free.pop(name, None) if name != thread.id else None:
                adopted.add(child)
            else:
                remark = "its rollout is not here, so its own calls are missing. Open that file too."
                thread.talk.source.remark(None, "sub-agent", remark, harmless=True)
            thread.talk.children[call_id] = [child.talk if child else Talk(thread.talk.source)]
    for thread in threads:
        if thread not in adopted and (parent := by_id.get(thread.parent or "")) and parent is not thread:
            parent.talk.children.setdefault(None, []).append(thread.talk)
            adopted.add(thread)
    for thread in threads:
        if thread not in adopted and thread.talk.entries:
            yield trace_of(thread.talk, thread.id or thread.talk.source.path.stem)


FORMAT = trace_format("codex", "Codex rollouts", KEYS, fits, _traces)
