"""Claude Code's sessions, with the files of their sub-agents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from msgspec.structs import replace

from explorer.inputs import InputFile, Item, Keys, Reading
from explorer.inputs.stretches import read_on
from explorer.inputs.values import mapping, objects, word
from explorer.statements import stated
from explorer.traces.messages import looks_like_a_call, said_in
from explorer.traces.steps import MISSING, REFUSED, Trace
from explorer.traces.trace_file import TraceFile
from explorer.traces.transcripts.talk import Talk, Utterance, said
from explorer.traces.transcripts.walk import recalled_trace
from .trace_format import TraceFormat

KEYS = Keys(
    "type message uuid parentUuid sessionId agentId isSidechain isMeta timestamp toolUseResult leafUuid "
    "messageId"
)
_MESSAGE = Keys("id model usage", content=Keys("type text id name input tool_use_id content is_error"))
_OWN_IDS = frozenset(["sessionId", "parentUuid", "leafUuid", "messageId"])
_LACKS = {MISSING: stated("gap_no_prompt_or_tools", tool="Claude Code")}
_BOOKKEEPING = {"summary": "leafUuid", "file-history-snapshot": "messageId"}
_STARTS_AGENT = ("Agent", "Task")
_NOT_TYPED = (
    *("<local-command-", "<system-reminder>", "<task-notification>", "<bash-std", "<ide_"),
    *("[Request interrupted by user", "Caveat: The messages below"),
)
_COMMAND = re.compile(r"<command-(?:name|args)>(.*?)</command-", re.DOTALL)
_REFUSAL = ("The user doesn't want to proceed", "The user doesn't want to take this action")
_BESIDE = re.compile(r"/(?:tool-results|memory)/|/agent-[^/]*\.meta\.json$|/sessions-index\.json$")


@dataclass(eq=False)
class _Thread:
    """What one file holds of a session, or of one of its sub-agents."""

    agent_id: str | None
    session: str | None = None
    entries: list[Utterance] = field(default_factory=list)
    lines: dict[str, Utterance] = field(default_factory=dict)
    """By `uuid`."""
    started: dict[str | None, dict[str, Any]] = field(default_factory=dict)
    """The arguments of the calls that start a sub-agent, by their ids."""
    named: dict[str | None, str] = field(default_factory=dict)
    """The id of the sub-agent that each result names."""

    @property
    def prompt(self) -> str | None:
        return said_in(self.entries[0].message)

    def copy(self) -> "_Thread":
        held = self.entries.copy(), self.lines.copy(), self.started.copy(), self.named.copy()
        return _Thread(self.agent_id, self.session, *held)


_Parsed = tuple[dict[str | None, _Thread], dict[str | None, str | None]]
"""The threads of a file, and to which each line of a side chain belongs."""


def fits(value: dict[str, Any]) -> bool:
    kind = value.get("type")
    if type(kind) is not str:
        return False
    if kind in ("user", "assistant"):
        return "message" in value and "sessionId" in value
    return ("sessionId" in value and "parentUuid" in value) or _BOOKKEEPING.get(kind) in value


def _is_line(value: dict[str, Any]) -> bool:
    return type(value.get("type")) is str and not _OWN_IDS.isdisjoint(value)


def _threads(source: TraceFile, before: _Parsed | None) -> _Parsed:
    threads = {key: thread.copy() for key, thread in before[0].items()} if before else {}
    chains = before[1].copy() if before else {}
    for item in source.items(_is_line, "type", "sessionId"):
        value = item.value
        uuid, key = word(value.get("uuid")), word(value.get("parent_tool_use_id"))
        if value.get("isSidechain") is True:
            # Early versions name no agent, and write its lines into the session as a chain of their own.
            key = chains[uuid] = (
                word(value.get("agentId")) or chains.get(word(value.get("parentUuid"))) or uuid
            )
        if (entry := _entry(source, item)) is None:
            continue
        if (thread := threads.get(key)) is None:
            thread = threads[key] = _Thread(key)
        thread.session = word(value.get("sessionId")) or thread.session
        if uuid and (earlier := thread.lines.setdefault(uuid, entry)) is not entry:
            same = earlier.message.get("content") == entry.message.get("content")
            source.remark(
                item.line, "session_line_copied" if same else "session_uuid_repeated", harmless=same
            )
            if same:
                continue
        thread.entries.append(entry)
        _note_calls(thread, entry, value.get("toolUseResult"))
    return threads, chains


def _talks(source: TraceFile) -> Iterator[tuple[_Thread, Talk]]:
    threads, _ = read_on(source, _threads, _threads)
    lacks = {MISSING: stated("gap_unread_lines")} if source.skipped else _LACKS
    if not (threads or source.skipped):
        source.remark(None, "session_without_messages", harmless=True)
    source.tie()
    for thread in threads.values():
        source.tie(
            chain([thread.session, thread.agent_id or thread.session], thread.named.values(), thread.lines)
        )
        yield thread, Talk(source, thread.entries, "Claude Code", dict(lacks))


def _entry(source: TraceFile, item: Item) -> Utterance | None:
    value = item.value
    kind, message = value["type"], value.get("message")
    if kind not in ("user", "assistant"):
        attached = mapping(value.get("attachment"))
        if attached.get("type") != "queued_command":
            if looks_like_a_call(kind):
                source.not_understood(item.line, kind)
            return None
        kind, message = "user", said("user", attached.get("prompt"))
    if type(message) is not dict:
        source.drop(item.line, "a_session_line", "message")
        return None
    if "content" not in message:
        message = _MESSAGE.respell(message)
    entry = Utterance(item.line, said(kind, message.get("content")), item.text, failed=False)
    entry.time = source.time(item.line, "timestamp", value.get("timestamp"))
    if kind == "assistant":
        entry.reply, entry.model = word(message.get("id")), word(message.get("model"))
        entry.message["usage"] = message.get("usage")
        if value.get("isApiErrorMessage"):
            entry.error = said_in(entry.message) or "The model's API gave an error."
    elif words := said_in(entry.message):
        typed = words.startswith("<command-") and " ".join(_COMMAND.findall(words))
        if typed:
            entry.message = said("user", typed)
        blocks = objects(entry.message["content"])
        last = word(blocks[-1].get("text")) if len(blocks) > 1 else None
        is_marked = bool(value.get("isMeta") or value.get("isCompactSummary"))
        entry.injected = is_marked or (last or words).startswith(_NOT_TYPED)
    return entry


def _note_calls(thread: _Thread, entry: Utterance, told: Any) -> None:
    for block in objects(entry.message["content"]):
        if block.get("name") in _STARTS_AGENT:
            thread.started[word(block.get("id"))] = mapping(block.get("input"))
        elif "tool_use_id" in block:
            if agent_id := word(mapping(told).get("agentId")):
                thread.named[word(block["tool_use_id"])] = agent_id
            if block.get("is_error") and (said_in(block) or "").startswith(_REFUSAL):
                entry.outcome = REFUSED


def _mark_copies(talks: dict[_Thread, Talk]) -> None:
    """A resumed or forked session starts with the lines of the one before it."""
    seen: set[str] = set()
    sessions = (thread for thread in talks if not thread.agent_id)
    for thread in sorted(sessions, key=lambda thread: thread.entries[-1].time or 0):
        shared = seen.intersection(thread.lines)
        if 0 < len(shared) < len(thread.lines):
            copies = {id(thread.lines[uuid]) for uuid in shared}
            talks[thread].entries = [
                replace(e, copied=True) if id(e) in copies else e for e in thread.entries
            ]
            talks[thread].source.remark(None, "session_resumed", harmless=True, shared=len(shared))
        seen.update(thread.lines)


class _SubAgents:
    """Gives each call its sub-agent: the one that its result names, or else the one with its prompt."""

    def __init__(self, talks: dict[_Thread, Talk]) -> None:
        self.talks = talks
        self.adopted: set[_Thread] = set()
        self.known: dict[tuple[str | None, str | None], list[_Thread]] = {}
        for child in reversed([thread for thread in talks if thread.agent_id]):
            keys = (child.session, child.agent_id), (None, child.agent_id), (child.session, child.prompt)
            for key in keys:
                self.known.setdefault(key, []).append(child)

    def adopt(self, thread: _Thread, talk: Talk) -> None:
        counted = (block for e in talk.entries if not e.copied for block in objects(e.message["content"]))
        own = {word(block.get("id")) for block in counted}
        for call_id in filter(own.__contains__, dict.fromkeys([*thread.named, *thread.started])):
            given, agent_id = thread.started.get(call_id, {}), thread.named.get(call_id)
            if agent_id:
                child = self._take(thread, (thread.session, agent_id), (None, agent_id))
            else:
                prompt = word(given.get("prompt")) or ""
                child = self._take(thread, (thread.session, call_id), (thread.session, prompt))
            if child is None:
                if agent_id is None or given.get("resume") or (None, agent_id) in self.known:
                    continue
                talk.source.remark(None, "sub_agent_file_missing", harmless=True)
            started = self.talks[child] if child else Talk(talk.source)
            started.agent = word(given.get("subagent_type")) or "general-purpose"
            talk.children[call_id] = [started]

    def _take(self, parent: _Thread, *keys: tuple[str | None, str | None]) -> _Thread | None:
        for waiting in filter(None, map(self.known.get, keys)):
            while waiting:
                if (child := waiting.pop()) not in self.adopted and child is not parent:
                    self.adopted.add(child)
                    return child
        return None


def _traces(sources: Iterator[TraceFile], reading: Reading) -> Iterator[Trace]:
    talks = {thread: talk for source in sources for thread, talk in _talks(source)}
    _mark_copies(talks)
    sub_agents = _SubAgents(talks)
    for thread, talk in talks.items():
        if thread.started or thread.named:
            sub_agents.adopt(thread, talk)
    for thread, talk in talks.items():
        if thread not in sub_agents.adopted:
            if thread.agent_id:
                talk.source.remark(None, "sub_agent_not_started", harmless=True)
            name = f"agent-{thread.agent_id}" if thread.agent_id else thread.session
            yield recalled_trace(talk, name or talk.source.path.stem)


def _beside(sessions: Sequence[InputFile], others: Sequence[InputFile]) -> list[InputFile]:
    """Long tool results, memories and indexes, which are no logs even where they are JSON."""
    folders = {file.name.rpartition("/")[0] for file in sessions} | {
        file.name.removesuffix(".jsonl") for file in sessions
    }
    return [
        file for file in others if (at := _BESIDE.search(file.name)) and file.name[: at.start()] in folders
    ]


FORMAT = TraceFormat("claude-code", "Claude Code sessions", KEYS, fits, _traces, beside=_beside)
