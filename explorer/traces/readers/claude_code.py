"""Claude Code's sessions, joined to their forks and to the files of their sub-agents."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from msgspec.structs import replace

from explorer.inputs import InputFile, Reading
from explorer.inputs.values import objects, word
from explorer.statements import stated
from explorer.traces.steps import MISSING, Trace
from explorer.traces.trace_file import TraceFile
from explorer.traces.transcripts.families import Families
from explorer.traces.transcripts.talk import Talk
from explorer.traces.transcripts.walk import trace_of
from .claude_threads import KEYS, SessionFile, Thread, read_lines
from .trace_format import TraceFormat

_NO_PROMPT = stated("gap_no_prompt_or_tools", tool="Claude Code")
_BOOKKEEPING = {"summary": "leafUuid", "file-history-snapshot": "messageId"}
_BESIDE = re.compile(
    r"/(?:tool-results|memory|subagents/model-calls|workflows/scripts)/|/workflows/wf_[^/]*\.json$"
    r"|/(?:agent-[^/]*\.meta\.json|sessions-index\.json|journal\.jsonl)$"
)
_ON_THE_SIDE = re.compile(r"a(side_question|compact|prompt_suggestion)-")
"""The ids of the agents that Claude Code starts by itself, on a copy of the session."""
_Talks = dict[Thread, Talk]


def fits(value: dict[str, Any]) -> bool:
    kind = value.get("type")
    if type(kind) is not str:
        return False
    if kind in ("user", "assistant"):
        return "message" in value and "sessionId" in value
    return ("sessionId" in value and "parentUuid" in value) or _BOOKKEEPING.get(kind) in value


def _threads(source: TraceFile) -> Iterator[tuple[Thread, SessionFile]]:
    file = read_lines(source)
    threads = [thread for thread in file.threads.values() if not all(e.is_aside for e in thread.entries)]
    if not (threads or source.skipped):
        source.remark(None, "session_without_messages", harmless=True)
    for thread in threads:
        source.tie(
            chain([thread.session, thread.agent_id or thread.session], thread.named.values(), thread.lines)
        )
        yield thread, file


def _drop_earlier_states(talks: _Talks) -> None:
    """One thread may be in two files, and a sub-agent's also in its parent's `progress` lines."""
    fullest: dict[tuple[str | None, str | None], Thread] = {}
    named = {call: agent for thread in talks for call, agent in thread.named.items()}
    for thread in sorted(talks, key=lambda thread: (thread.caller is not None, -len(thread.entries))):
        agent_id = named.get(thread.caller, thread.agent_id) if thread.caller else thread.agent_id
        longer = fullest.setdefault((thread.session, agent_id), thread)
        if thread.caller and not longer.caller:
            del talks[thread]
        elif (
            longer is not thread
            and thread.lines
            and all(_agree(thread, longer, uuid) for uuid in thread.lines)
        ):
            talks.pop(thread).source.remark(
                None, "run_copied", harmless=True, other=talks[longer].source.name
            )


def _agree(thread: Thread, other: Thread, uuid: str) -> bool:
    """Two files that have the same lines and differ on one are two recordings."""
    if uuid not in other.lines:
        return False
    own = thread.entries[thread.lines[uuid]].message
    return own.get("content") == other.entries[other.lines[uuid]].message.get("content")


def _precedence(thread: Thread, file: SessionFile) -> tuple[bool, bool, bool, str, int]:
    """An origin comes before its forks, though it may end after them."""
    ended = next((entry.time for entry in reversed(thread.entries) if entry.time), 0)
    return thread.agent_id is not None, thread.caller is not None, file.is_fork, file.began or "", ended


def _mark_copies(talks: _Talks, files: dict[Thread, SessionFile]) -> None:
    """A resumed or forked session starts with the lines of the one before it, and so may a sub-agent."""
    first_in: dict[str, Thread] = {}
    sources = {thread: talk.source for thread, talk in talks.items()}
    for thread in sorted(talks, key=lambda thread: _precedence(thread, files[thread])):
        talk = talks[thread]
        origins = {
            uuid: first_in[uuid] for uuid in thread.lines if first_in.setdefault(uuid, thread) is not thread
        }
        if not origins:
            continue
        copies = {thread.lines[uuid] for uuid in origins}
        entries = [replace(e, copied=True) if n in copies else e for n, e in enumerate(talk.entries)]
        if not all(entry.copied or entry.is_aside for entry in entries):
            talk.entries = entries
            if not thread.agent_id:
                shared = sum(not entries[place].is_aside for place in copies)
                talk.source.remark(None, "session_resumed", harmless=True, shared=shared)
        elif thread.caller:
            del talks[thread]
        elif all(_agree(thread, origin, uuid) for uuid, origin in origins.items()):
            del talks[thread]
            talk.source.remark(None, "run_copied", harmless=True, other=sources[[*origins.values()][-1]].name)


def _set_requests(thread: Thread, talk: Talk) -> None:
    """The request of its first own reply is its preamble, and a reply notes any change."""
    replies = (n for n, e in enumerate(talk.entries) if e.message.get("role") == "assistant" and not e.copied)
    first = next(replies, None)
    if talk.source.skipped:
        talk.preamble = {MISSING: stated("gap_unread_lines")}
    elif first not in thread.requests:
        talk.preamble = {MISSING: _NO_PROMPT}
    elif not thread.has_additions:
        talk.preamble = {MISSING: stated("gap_additions_not_saved")}
    if first is None or first not in thread.requests:
        return
    latest = thread.requests[first]
    talk.preamble, talk.entries = latest | talk.preamble, talk.entries.copy()
    for place in replies:
        if (request := thread.requests.get(place, latest)) != latest:
            talk.entries[place] = replace(talk.entries[place], notes={"request": request})
            latest = request


class _SubAgents:
    """Gives each call its sub-agent: the one that its result names, or else the one with its prompt."""

    def __init__(self, talks: _Talks) -> None:
        self.talks = talks
        self.families = Families[Thread]()
        self.known: dict[tuple[str | None, str | None], list[Thread]] = {}
        self.in_folder: dict[str, list[Thread]] = {}
        children = [thread for thread in talks if thread.agent_id]
        for child in reversed(children):
            names = child.agent_id, child.caller or child.prompt
            for key in (*((child.session, name) for name in names), (None, child.agent_id)):
                self.known.setdefault(key, []).append(child)
        for child in sorted(children, key=lambda child: child.entries[0].time or 0):
            self.in_folder.setdefault(talks[child].source.path.parent.name, []).append(child)

    def adopt(self, thread: Thread, talk: Talk) -> None:
        counted = (b for e in talk.entries if not e.copied for b in objects(e.message.get("content")))
        own = {word(block.get("id")) for block in counted}
        for call_id in filter(own.__contains__, dict.fromkeys([*thread.named, *thread.started])):
            given, agent_id = thread.started.get(call_id, {}), thread.named.get(call_id)
            if agent_id:
                keys = (thread.session, agent_id), (None, agent_id), (thread.session, call_id)
                child = self._take(thread, *keys)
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
        for call_id in filter(own.__contains__, thread.workflows):
            self._adopt_workflow(thread, talk, call_id)

    def _adopt_workflow(self, thread: Thread, talk: Talk, call_id: str | None) -> None:
        """Its agents are in a folder that is named after the run."""
        for child in self.in_folder.pop(thread.workflows[call_id], ()):
            if self.families.adopt(thread, child):
                self.talks[child].agent = "workflow-subagent"
                talk.children.setdefault(call_id, []).append(self.talks[child])

    def adopt_side_talks(self) -> None:
        sessions = {thread.session: thread for thread in self.talks if not thread.agent_id}
        for child, talk in self.talks.items():
            purpose, parent = _ON_THE_SIDE.match(child.agent_id or ""), sessions.get(child.session)
            if purpose and parent and self.families.adopt(parent, child):
                talk.agent, talk.is_delegated = purpose[1].replace("_", " "), False
                self.talks[parent].children.setdefault(None, []).append(talk)

    def _take(self, parent: Thread, *keys: tuple[str | None, str | None]) -> Thread | None:
        for waiting in filter(None, map(self.known.get, keys)):
            while waiting:
                if self.families.adopt(parent, child := waiting.pop()):
                    return child
        return None


def _traces(sources: Iterator[TraceFile], reading: Reading) -> Iterator[Trace]:
    talks: _Talks = {}
    files: dict[Thread, SessionFile] = {}
    for source in sources:
        for thread, file in _threads(source):
            talks[thread], files[thread] = Talk(source, thread.entries, "Claude Code"), file
    _drop_earlier_states(talks)
    _mark_copies(talks, files)
    sub_agents = _SubAgents(talks)
    for thread, talk in talks.items():
        _set_requests(thread, talk)
        if thread.started or thread.named or thread.workflows:
            sub_agents.adopt(thread, talk)
    sub_agents.adopt_side_talks()
    for thread, talk in talks.items():
        if sub_agents.families.head_of(thread) is thread:
            if thread.agent_id:
                talk.source.remark(None, "sub_agent_not_started", harmless=True)
            name = f"agent-{thread.agent_id}" if thread.agent_id else thread.session
            yield trace_of(talk, name or talk.source.path.stem)


def _beside(sessions: Sequence[InputFile], others: Sequence[InputFile]) -> list[InputFile]:
    """Long tool results, memories, indexes and the like, which are no logs even where they are JSON."""
    folders = {file.name.rpartition("/")[0] for file in sessions} | {
        file.name.removesuffix(".jsonl") for file in sessions
    }
    records = (file for file in sessions if file.name.endswith(".record"))
    return [
        file
        for file in (*records, *others)
        if (at := _BESIDE.search(file.name)) and file.name[: at.start()] in folders
    ]


FORMAT = TraceFormat("claude-code", "Claude Code sessions", KEYS, fits, _traces, beside=_beside)
