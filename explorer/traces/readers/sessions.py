"""What the readers of coding agents share: a session's messages, its copies and its sub-agents."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from explorer.inputs import Reading
from explorer.inputs.values import number, text, word
from explorer.statements import stated
from explorer.traces.messages import ToolCall, role_of
from explorer.traces.steps import BARRED, CANCELLED, MISSING, REFUSED, RUNNING, Trace
from explorer.traces.trace_file import TraceFile
from explorer.traces.transcripts.talk import Talk, Utterance, answering, asking, compaction, said
from explorer.traces.transcripts.walk import trace_of


class Outcome(NamedTuple):
    failed: bool | None
    words: str | None = None


UNSTATED = Outcome(failed=None)
"""It is left to the result's text."""
COMPLETED = Outcome(failed=False)
FAILED = Outcome(failed=True)
DENIED = Outcome(failed=True, words=REFUSED)
BLOCKED = Outcome(failed=True, words=BARRED)
STOPPED = Outcome(failed=False, words=CANCELLED)
UNDER_WAY = Outcome(failed=False, words=RUNNING)


class Place(NamedTuple):
    """Where and when something was written, and its text there."""

    line: int
    raw: str | None
    time: int | None = None


class Session:
    """One agent's talk, while it is read. `lacks` is the code of what its tool never saves."""

    def __init__(self, source: TraceFile, name: str | None, tool: str, lacks: str | None = None) -> None:
        self.source = source
        self.name = name or source.path.stem
        self.talk = Talk(source, [], tool, {MISSING: stated(lacks or "gap_no_prompt_or_tools", tool=tool)})
        self.began: int | None = None
        """A fork began later than its origin, whatever the times of its messages."""
        self.mode: str | None = None
        self.was_printed = False
        """It is what the tool printed as it ran, which is less than it saves."""
        self.is_sub_agent = False
        self.parent: str | None = None
        """The session that this sub-agent belongs to, even if no call there names it."""
        self.started: dict[str | None, tuple[str, str | None]] = {}
        """By the id of a call, the session that it started and the name of that agent."""

    def add(self, place: Place, message: dict[str, Any]) -> Utterance:
        entry = Utterance(place.line, message, place.raw or text(message), place.time, mode=self.mode)
        self.talk.entries.append(entry)
        return entry

    def typed(self, place: Place, content: Any) -> None:
        """The person's own words."""
        if content:
            self.add(place, said("user", content))

    def injected(self, place: Place, content: Any) -> None:
        """What the tool told the model in the user's name."""
        if content:
            self.add(place, said("user", content)).injected = True

    def compacted(self, place: Place, summary: object) -> None:
        self.injected(place, [compaction(summary)])

    def calls(
        self, place: Place, written: Iterable[dict[str, Any]], id_key: str, name_key: str, arguments_key: str
    ) -> list[ToolCall]:
        calls = []
        for call in written:
            if name := word(call.get(name_key)):
                calls.append(ToolCall(word(call.get(id_key)), name, call.get(arguments_key)))
            else:
                self.source.drop(place.line, "a_tool_call", name_key)
        return calls

    def replied(
        self,
        place: Place,
        content: Any,
        calls: Sequence[ToolCall] = (),
        model: object = None,
        usage: Any = None,
    ) -> Utterance:
        entry = self.add(place, asking(content, *calls) | {"usage": usage})
        entry.model = word(model)
        return entry

    def asked_too(self, reply: Utterance, calls: Sequence[ToolCall]) -> None:
        """Further calls of a reply, where they are written after it."""
        reply.message["tool_calls"] += asking(None, *calls)["tool_calls"]

    def answered(
        self, place: Place, call_id: object, content: Any, outcome: Outcome, name: str | None = None
    ) -> None:
        """`name` is the tool's, for a call without an id."""
        message = answering(word(call_id), content) | {"name": name, "is_error": outcome.failed}
        entry = self.add(place, message)
        entry.failed, entry.outcome = outcome

    def broke(self, place: Place, error: object) -> None:
        """A model call gave no reply."""
        self.add(place, said("assistant", None)).error = text(error) or "The model's API gave an error."

    def rewind(self, place: Place, kept: int) -> None:
        """From here on, the model has only what it had after so many entries."""
        if undone := len(self.talk.entries) - kept:
            entry = self.add(place, said("system", []))
            entry.is_aside, entry.undoes = True, undone


def exited(code: object) -> Outcome:
    return FAILED if number(code) else COMPLETED


def outcome_by_opening(told: str, openings: Mapping[str, Outcome]) -> Outcome | None:
    """Where a tool says how a call ended only in the first words of its result."""
    return next((outcome for words, outcome in openings.items() if told.startswith(words)), None)


def usage_of(new: object, made: object, read: object = None, written: object = None) -> dict[str, Any]:
    """Tokens, where those read from the cache and written to it are counted apart."""
    cached = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return {"input_tokens": new, "output_tokens": made} | cached


def between(words: str, tag: str) -> tuple[str | None, str]:
    """What stands inside the tag, if it is there, and the rest."""
    before, opened, rest = words.partition(f"<{tag}>")
    inside, closed, after = rest.rpartition(f"</{tag}>")
    return (inside.strip(), (before + after).strip()) if opened and closed else (None, words)


def joined(
    sessions_in: Callable[[TraceFile], Iterable[Session]],
) -> Callable[[Iterator[TraceFile], Reading], Iterator[Trace]]:
    """The sessions of all files as runs: each sub-agent inside its call, and what was copied counted once."""

    def traces(sources: Iterator[TraceFile], reading: Reading) -> Iterator[Trace]:
        sessions = [session for source in sources for session in _with_messages(source, sessions_in)]
        for session in _adopt(_counted_once(sessions) if len(sessions) > 1 else sessions):
            yield trace_of(session.talk, session.name)

    return traces


def _with_messages(source: TraceFile, sessions_in: Callable[[TraceFile], Iterable[Session]]) -> list[Session]:
    sessions = [session for session in sessions_in(source) if session.talk.entries or session.is_sub_agent]
    for session in sessions:
        source.tie(_ties_of(session))
    if source.skipped:
        for session in sessions:
            session.talk.preamble[MISSING] = stated("gap_unread_lines")
    elif not sessions:
        source.remark(None, "session_without_messages", harmless=True)
    return sessions


def _ties_of(session: Session) -> Iterator[str]:
    """The sessions that it names, and the messages by which a copy of it would be known."""
    yield from filter(None, [session.name, session.parent, *(name for name, _ in session.started.values())])
    time = None
    for entry in session.talk.entries:
        if time := entry.time or time:
            yield f"{time} {text(entry.message)}"


def _marks(session: Session) -> Iterator[Hashable]:
    """What tells each message from all but its copies. Forks give new ids, and keep the times."""
    time = None
    for position, entry in enumerate(session.talk.entries):
        time = entry.time or time
        yield time or (session.name, position), hash(text(entry.message))


def _precedence(session: Session) -> tuple[bool, int, int, int]:
    """An origin comes before its forks, and the fullest copy before the others."""
    entries = session.talk.entries
    return (
        session.was_printed,
        session.began or 0,
        -len(entries),
        -len(entries[-1].raw or "") if entries else 0,
    )


def _counted_once(sessions: list[Session]) -> list[Session]:
    seen: dict[Hashable, Session] = {}
    fullest: dict[str, Session] = {}
    copies = set()
    for session in sorted(sessions, key=_precedence):
        entries = session.talk.entries
        marks = list(_marks(session))
        shared = entries[: len(list(takewhile(seen.__contains__, marks)))]
        namesake = fullest.setdefault(session.name, session)
        if len(shared) == len(entries) - 1 and _has_grown(session, namesake):
            shared = entries
        # Two runs may be asked the same at the same time. Only a reply shows a copy.
        has_reply = any(role_of(entry.message) == "assistant" for entry in shared)
        is_whole_copy = len(shared) == len(entries) and (has_reply or namesake is not session)
        if is_whole_copy or _is_excerpt(session, namesake):
            copies.add(session)
            original = seen.get(marks[-1], namesake) if marks else namesake
            session.source.remark(None, "run_copied", harmless=True, other=original.source.name)
        elif has_reply and any(entry.time for entry in shared):
            while role_of(shared[-1].message) == "user":
                shared.pop()
            for entry in shared:
                entry.copied = True
            session.source.remark(None, "session_resumed", harmless=True, shared=len(shared))
        for mark in marks:
            seen.setdefault(mark, session)
    return [session for session in sessions if session not in copies]


def _has_grown(copy: Session, later: Session) -> bool:
    """Whether the copy was made while its last message was being written."""
    own, other = copy.talk.entries, later.talk.entries
    last = len(own) - 1
    if later is copy or not 0 < last < len(other):
        return False
    return own[last].time is not None and other[last].time == own[last].time


def _is_excerpt(printed: Session, saved: Session) -> bool:
    return (
        printed.was_printed and not saved.was_printed and set(_own_calls(printed)) <= set(_own_calls(saved))
    )


def _adopt(sessions: list[Session]) -> list[Session]:
    """Puts each sub-agent under the call that started it, and gives the sessions that remain."""
    waiting = {session.name: session for session in sessions if session.is_sub_agent}
    known = set(waiting)
    belonging: dict[str | None, list[str]] = {}
    for session in waiting.values():
        belonging.setdefault(session.parent, []).append(session.name)
    parents = [session for session in sessions if not session.is_sub_agent]
    for parent in parents:
        for call_id in filter(parent.started.__contains__, _own_calls(parent)):
            name, agent = parent.started[call_id]
            if child := waiting.pop(name, None):
                parents.append(child)
            elif name not in known:
                parent.source.remark(None, "sub_agent_session_missing", harmless=True)
            talk = child.talk if child else Talk(parent.source)
            talk.agent = agent
            parent.talk.children.setdefault(call_id, []).append(talk)
        for name in belonging.get(parent.name, ()) if parent.talk.entries else ():
            if child := waiting.pop(name, None):
                parents.append(child)
                child.talk.agent = None
                parent.talk.children.setdefault(None, []).append(child.talk)
    adopted = {session for session in parents if session.is_sub_agent}
    runs = [session for session in sessions if session not in adopted and session.talk.entries]
    for session in runs:
        if session.is_sub_agent:
            session.source.remark(None, "sub_agent_not_started", harmless=True)
    return runs


def _own_calls(session: Session) -> list[str | None]:
    own = (entry.message for entry in session.talk.entries if not entry.copied)
    return [call["id"] for message in own for call in message.get("tool_calls", ())]
