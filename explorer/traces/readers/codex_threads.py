"""One rollout of Codex: a thread of Responses items, among events that repeat them."""

import re
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from explorer.inputs import Item, Keys
from explorer.inputs.values import first, mapping, number, parsed, word
from explorer.statements import Statement, stated
from explorer.traces.messages import exit_code_in, is_item, looks_like_a_call, result_text, role_of, said_in
from explorer.traces.trace_file import TraceFile
from explorer.traces.transcripts.talk import Utterance, compaction, said
from .codex_outcomes import SCRIPT_FAILED, Run, denial_in, did_not_run, run_in
from .codex_scripts import POLL, Script, is_script

KEYS = Keys(
    "timestamp type ordinal",
    payload=Keys(
        "type id role name arguments input output call_id base_instructions model item num_turns "
        "approval_policy sandbox_policy",
        content=Keys("type text"),
        history_base=Keys("thread_id end_ordinal_exclusive"),
    ),
)
TURNS_UNDONE = "turns_undone"
"""In the message that stands for a rollback."""
_INJECTED = re.compile(r"\s*(?:<([a-z_ ]+)>.*</\1>\s*$|# AGENTS\.md instructions)", re.DOTALL)
_TASK = re.compile(r"Message Type: NEW_TASK\n.*?Payload:\s*\S", re.DOTALL)


@dataclass(eq=False)
class Thread:
    entries: list[Utterance] = field(default_factory=list)
    ordinals: list[float] = field(default_factory=list)
    """Of each entry, where lines are numbered."""
    last_ordinal: float = -1
    agent: str = "Codex"
    lacks: Statement | None = None
    id: str | None = None
    began: int | None = None
    parent: str | None = None
    is_delegated: bool = True
    origin: str | None = None
    """The thread that it was forked from."""
    base: tuple[str | None, float] | None = None
    """The thread whose file holds its history, and the ordinal before which that ends."""
    model: str | None = None
    mode: str | None = None
    reply: str | None = None
    calls: dict[str | None, dict[str, Any]] = field(default_factory=dict)
    script: str | None = None
    """The id of the latest one."""
    runs: list[tuple[str | None, Run]] = field(default_factory=list)
    """Each with the script that was then the latest."""
    spawned: dict[str | None, str] = field(default_factory=dict)
    """The thread that each call started."""

    def add(self, entry: Utterance) -> None:
        self.entries.append(entry)
        self.ordinals.append(self.last_ordinal)


def thread_of(source: TraceFile) -> Thread:
    is_early = not any("payload" in KEYS.respell(value) for value in source.input.objects)
    thread = _read_lines(source, is_early)
    _settle_calls(thread)
    if source.skipped:
        thread.lacks = stated("gap_unread_lines")
    base = thread.base[0] if thread.base else None
    source.tie(filter(None, [thread.id, thread.parent, thread.origin, base, *thread.spawned.values()]))
    return thread


def _read_lines(source: TraceFile, is_early: bool) -> Thread:
    thread = Thread()
    for item in source.items(
        lambda value: is_early or ("payload" in value and "type" in value), "type", "payload"
    ):
        kind, payload = word(item.value.get("type")), item.value.get("payload")
        thread.last_ordinal = number(item.value.get("ordinal")) or thread.last_ordinal + 1
        if type(payload) is not dict:
            # The earliest rollouts have no envelope.
            payload = item.value
            kind = "response_item" if kind else "session_meta" if "id" in payload else None
        if kind == "session_meta" and thread.id is None:
            _begin(source, thread, item, payload)
        elif kind == "turn_context":
            thread.model = word(payload.get("model")) or thread.model
            thread.mode = _mode_in(payload) or thread.mode
        elif kind == "event_msg":
            _note(thread, item, payload)
        elif kind == "compacted":
            thread.add(Utterance(item.line, compaction(payload.get("message")), item.text))
            thread.reply = None
        elif kind == "response_item":
            _add(source, thread, item, payload)
        elif kind and looks_like_a_call(kind):
            source.not_understood(item.line, kind)
    return thread


def _mode_in(context: dict[str, Any]) -> str:
    sandbox = context.get("sandbox_policy")
    named = {
        "approval": context.get("approval_policy"),
        "sandbox": first(mapping(sandbox), "type", "mode") or sandbox,
    }
    return ", ".join(f"{name}: {value}" for name, value in named.items() if word(value))


def _begin(source: TraceFile, thread: Thread, item: Item, meta: dict[str, Any]) -> None:
    sort = mapping(meta.get("source")).get("subagent")
    spawn = mapping(mapping(sort).get("thread_spawn"))
    thread.id, thread.parent = word(meta.get("id")), word(first(meta | spawn, "parent_thread_id"))
    thread.began = source.time(item.line, "timestamp", meta.get("timestamp") or item.value.get("timestamp"))
    thread.origin = word(meta.get("forked_from_id")) or thread.parent
    thread.is_delegated = bool(spawn) or not sort
    purpose = word(mapping(sort).get("other") or sort)
    thread.agent = word(first(spawn | meta, "agent_nickname", "agent_role")) or purpose or "Codex"
    if base := mapping(meta.get("history_base")):
        thread.base = word(base.get("thread_id")), number(base.get("end_ordinal_exclusive")) or 0
    given = meta.get("base_instructions")
    if instructions := word(mapping(given).get("text") or given):
        thread.add(Utterance(item.line, said("system", instructions), item.text))
    else:
        thread.lacks = stated("gap_no_system_prompt")


def _note(thread: Thread, item: Item, event: dict[str, Any]) -> None:
    told, entries = mapping(event.get("item")), thread.entries
    if run := run_in(event):
        thread.runs.append((thread.script, run))
    elif child := word(event.get("new_thread_id")):
        thread.spawned[word(event.get("call_id"))] = child
    elif told.get("kind") == "started" and (child := word(told.get("agent_thread_id"))):
        thread.spawned[word(told.get("id"))] = child
    elif event.get("type") == "thread_rolled_back":
        message = said("system", []) | {TURNS_UNDONE: int(number(event.get("num_turns")) or 0)}
        thread.add(Utterance(item.line, message, item.text, is_aside=True))
    elif event.get("type") == "token_count":
        spoke = next((n for n in range(len(entries))[:-201:-1] if entries[n].reply), None)
        if spoke is not None and (usage := mapping(event.get("info")).get("last_token_usage")):
            entries[spoke] = replace(entries[spoke], message=entries[spoke].message | {"usage": usage})


def _add(source: TraceFile, thread: Thread, item: Item, payload: dict[str, Any]) -> None:
    role = role_of(payload)
    if "role" not in payload and role != "agent_message" and not is_item(payload):
        return
    entry = Utterance(
        item.line, payload, item.text, source.time(item.line, "timestamp", item.value.get("timestamp"))
    )
    if role in ("assistant", "reasoning") or role.endswith("_call"):
        thread.reply = entry.reply = thread.reply or str(len(thread.entries))
        entry.model, entry.mode = thread.model, thread.mode
        # The request for a summary is not in the file, so its reply is no model call that can be checked.
        entry.copied = mapping(item.value.get("metadata")).get("compaction_output") is True
        if call_id := word(payload.get("call_id")):
            thread.calls[call_id] = payload
            thread.script = call_id if is_script(payload) else thread.script
    else:
        thread.reply = None
        _dress(thread, entry, role)
    thread.add(entry)


def _dress(thread: Thread, entry: Utterance, role: str) -> None:
    """Of what the model did not say."""
    words = said_in(entry.message) or ""
    if role == "agent_message":
        entry.message = said("user", entry.message.get("content"))
        entry.is_aside, entry.injected = True, not _TASK.match(words)
    elif role == "user":
        entry.injected = bool(_INJECTED.match(words))
    elif role == "developer" and thread.entries and words == thread.entries[0].message.get("content"):
        # The instructions of `session_meta`, which the model was sent once.
        entry.message = said(role, [])


def _settle_calls(thread: Thread) -> None:
    """Gives each result its outcome, and each script its calls."""
    direct = {run.call_id: run for _, run in thread.runs if run.call_id in thread.calls}
    failed_processes = {run.process for _, run in thread.runs if run.failed}
    places: dict[str | None, list[int]] = {}
    for place, entry in enumerate(thread.entries):
        call_id = word(entry.message.get("call_id"))
        if role_of(entry.message).endswith("_output"):
            thread.entries[place] = judged = copy(entry)
            _judge(thread, judged, direct.get(call_id), failed_processes)
            if call_id in places:
                places[call_id].append(place)
        elif is_script(entry.message):
            places[call_id] = [place]
    if places:
        _open_scripts(thread, places, failed_processes)


def _judge(thread: Thread, entry: Utterance, run: Run | None, failed_processes: set[str | None]) -> None:
    call_id, output = word(entry.message.get("call_id")), result_text(entry.message.get("output")) or ""
    call, told = thread.calls.get(call_id, {}), mapping(parsed(output))
    code = mapping(told.get("metadata")).get("exit_code", exit_code_in(output[:300].partition("Output:")[0]))
    if call.get("name") == "spawn_agent":
        if child := word(told.get("agent_id")):
            thread.spawned[call_id] = child
        entry.failed = not told
    elif code is not None:
        # A command that failed counts where it was started, and not again where it was waited for.
        polled = call.get("name") == POLL and word(mapping(parsed(call.get("arguments"))).get("session_id"))
        entry.failed = code != 0 and not (polled and polled in failed_processes)
    elif output.startswith(SCRIPT_FAILED) or did_not_run(output):
        entry.failed, entry.outcome = True, denial_in(output)
    elif run:
        entry.failed, entry.outcome = run.failed, run.outcome
    elif output.startswith(("Chunk ID", "Script ")):
        entry.failed = False


def _open_scripts(
    thread: Thread, places: dict[str | None, list[int]], failed_processes: set[str | None]
) -> None:
    """`places` has those of each script and of its output."""
    entries = thread.entries
    runs: dict[str | None, list[Run]] = {}
    for latest, run in thread.runs:
        if run.call_id not in thread.calls:
            runs.setdefault(latest, []).append(run)
    scripts = {
        call_id: Script(entries[start].message, entries[ends[0]].message if ends else None)
        for call_id, (start, *ends) in places.items()
    }
    unfinished: dict[Any, Any] = {}
    for call_id, script in scripts.items():
        script.take(runs.get(call_id, ()), unfinished)
    for call_id, script in scripts.items():
        calls, results = script.acts(failed_processes)
        if calls:
            start, *ends = places[call_id]
            entries[start] = replace(entries[start], acts=calls)
            for end in ends:
                entries[end] = replace(entries[end], acts=results, failed=False, outcome=None)
                results = []
