"""Codex rollouts: one file for each thread, joined to its forks and its sub-agents."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from explorer.inputs import Reading
from explorer.inputs.values import first, text, word
from explorer.limits import LIMITS
from explorer.statements import stated
from explorer.traces.messages import role_of
from explorer.traces.steps import MISSING, Trace
from explorer.traces.trace_file import TraceFile
from explorer.traces.transcripts.families import Families
from explorer.traces.transcripts.talk import Talk, Utterance
from explorer.traces.transcripts.walk import trace_of
from .codex_threads import KEYS, TURNS_UNDONE, Thread, thread_of
from .trace_format import TraceFormat

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_Sources = dict[Thread, TraceFile]


def fits(value: dict[str, Any]) -> bool:
    is_enveloped = value.get("type") in _KINDS and type(value.get("payload")) is dict
    return is_enveloped or value.get("record_type") == "state"


def _fullest(sources: _Sources) -> dict[str | None, Thread]:
    """By id. Takes out of `sources` each file that is only an earlier state of another."""
    fullest: dict[str | None, Thread] = {}
    for thread in sorted(sources, key=lambda thread: -thread.last_ordinal):
        longer = fullest.setdefault(thread.id, thread) if thread.id else thread
        written = (entry.raw for entry in longer.entries[: len(thread.entries)])
        if longer is not thread and [*written] == [entry.raw for entry in thread.entries]:
            sources.pop(thread).remark(None, "run_copied", harmless=True, other=sources[longer].name)
    return fullest


def _origins_first(threads: Iterable[Thread], by_id: dict[str | None, Thread]) -> list[Thread]:
    def precedence(thread: Thread) -> tuple[int, int]:
        generation, origin = 0, by_id.get(thread.origin)
        while origin and generation < LIMITS.nesting:
            generation, origin = generation + 1, by_id.get(origin.origin)
        return generation, thread.began or 0

    return sorted(threads, key=precedence)


def _without_copies(thread: Thread, seen: set[Hashable]) -> list[Utterance]:
    """A fork may start with its origin's history. `seen` has its relatives' calls, and gains its own."""
    copies = 0
    is_own = False
    for place, entry in enumerate(thread.entries, 1):
        message = entry.message
        if not (call_id := word(message.get("call_id"))):
            continue
        if not role_of(message).endswith("_output"):
            mark = call_id, word(message.get("name")), text(first(message, "arguments", "input"))
            is_own = is_own or mark not in seen
            seen.add(mark)
        if not is_own:
            copies = place
    return [replace(entry, copied=True) for entry in thread.entries[:copies]] + thread.entries[copies:]


def _history(thread: Thread, by_id: dict[str | None, Thread], sources: _Sources) -> list[Utterance] | None:
    """What it goes on from, in other files. None if some of that is not here."""
    parts, visited = [], {thread}
    base, end = thread.base, float("inf")
    while base:
        origin, end = by_id.get(base[0]), min(end, base[1])
        if origin is None or origin in visited or origin.last_ordinal + 1 < end:
            return None
        held = zip(origin.ordinals, origin.entries, strict=True)
        parts.append([replace(entry, source=sources[origin]) for ordinal, entry in held if ordinal < end])
        visited.add(origin)
        base = origin.base
    instructions = thread.entries[0].message if thread.entries else None
    inherited = (entry for part in reversed(parts) for entry in part if entry.message != instructions)
    return [replace(entry, copied=True, is_aside=True) for entry in inherited]


def _with_rollbacks(entries: list[Utterance]) -> list[Utterance]:
    turns: list[int] = []
    for place, entry in enumerate(entries):
        undone = entry.message.get(TURNS_UNDONE)
        if type(undone) is int and undone > 0 and turns:
            entries[place] = replace(entry, undoes=place - turns[-undone:][0])
            del turns[-undone:]
        elif entry.message.get("role") == "user" and not entry.injected:
            turns.append(place)
    return entries


def _talks(sources: _Sources) -> dict[Thread, Talk]:
    by_id = _fullest(sources)
    families = Families[str | Thread]()
    for thread in sources:
        if thread.origin:
            families.adopt(thread.origin, thread.id or thread)
    seen: dict[Hashable, set[Hashable]] = {}
    talks = {}
    for thread in _origins_first(sources, by_id):
        entries = _without_copies(thread, seen.setdefault(families.head_of(thread.id or thread), set()))
        source, lacks = sources[thread], thread.lacks
        if (history := _history(thread, by_id, sources)) is None:
            source.remark(None, "codex_origin_missing", harmless=True)
            lacks = stated("gap_origin_missing")
        else:
            has_instructions = bool(entries) and entries[0].message.get("role") == "system"
            entries[has_instructions:has_instructions] = history
        talk = Talk(source, _with_rollbacks(entries), thread.agent, {MISSING: lacks} if lacks else {})
        talk.is_delegated = thread.is_delegated
        talks[thread] = talk
    return {thread: talks[thread] for thread in sources}


def _adopt(talks: dict[Thread, Talk]) -> Families[Talk]:
    """Gives each sub-agent to the call that started it, or else to its parent."""
    by_id = {thread.id: talk for thread, talk in talks.items() if thread.id}
    families = Families[Talk]()
    for thread, talk in talks.items():
        copied = {word(entry.message.get("call_id")) for entry in talk.entries if entry.copied} - {None}
        for call_id, name in thread.spawned.items():
            if call_id in copied:
                continue
            child = by_id.get(name)
            if child is None or not families.adopt(talk, child):
                talk.source.remark(None, "sub_agent_file_missing", harmless=True)
                child = Talk(talk.source)
            talk.children.setdefault(call_id, []).append(child)
    for thread, talk in talks.items():
        parent = by_id.get(thread.parent or "")
        if parent and parent.entries and families.adopt(parent, talk):
            parent.children.setdefault(None, []).append(talk)
    return families


def _traces(files: Iterator[TraceFile], reading: Reading) -> Iterator[Trace]:
    sources = {thread_of(file): file for file in files}
    talks = _talks(sources)
    families = _adopt(talks)
    for thread, talk in talks.items():
        if families.head_of(talk) is talk and talk.entries:
            yield trace_of(talk, thread.id or talk.source.path.stem)


FORMAT = TraceFormat("codex", "Codex rollouts", KEYS, fits, _traces)
