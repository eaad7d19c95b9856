"""Joins a trace's model calls into conversations, so that a history which every prompt repeats is kept once.

- A call goes on with a conversation of the same agent that opened with the same system prompt and first
  message, or that asked for a call whose result it was sent, or whose response it names.
- A prompt of nothing but what is new is completed from that conversation, as the server did.
- A call whose prompt is lost or cut goes on with its agent's latest conversation, which gains the results of
  the tools that ran meanwhile. Its context stays marked as cut: somebody may have spoken in between.
"""

import re
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

from explorer.inputs.values import first, mapping, objects, parsed, word
from explorer.statements import Statement, stated
from explorer.traces.call_settings import settings_among
from explorer.traces.endings import unfinished_in
from explorer.traces.readers.reopened import reopened
from explorer.traces.steps import MISSING, SKIPPED_LINES, Step, Trace, is_aside, missing_in, squeezed
from .branches import Branch, Sent
from .dialects import ENCRYPTED, STORED, definition_message, messages_of, parts_of_message, tools_of
from .model_call import Conversation, Message, ModelCall, ModelCalls
from .recorded import Recorded, recorded_in
from .usage import used_in

_WITHHELD = re.compile(
    r"(?:__REDACTED__|\[REDACTED\]|<redacted>|[<\[(][^<>\[\]()]{0,60}truncated[^<>\[\]()]{0,60}[>\])])\W{0,9}$",
    re.IGNORECASE,
)
_OUR_OWN = (MISSING, SKIPPED_LINES)
_UNKNOWN_GAPS: dict[str | None, str] = {STORED: "gap_stored_prompt", ENCRYPTED: "gap_encrypted"}
_MASK = re.compile(
    r"[\[<{(*_](?:(?<=[\[<])(?i:redacted|masked|scrubbed|fully masked)[^\n\[\]<>]{0,60}[\]>]"
    r"|(?:REDACTED|MASKED)[})*_]"
    r"|[A-Z_ ]{1,30}(?:REDACTED|MASKED)[\]>]|(?i:filtered)\]"
    r"|(?:EMAIL_ADDRESS|PHONE_NUMBER|CREDIT_CARD|IBAN_CODE|US_SSN|IP_ADDRESS|PERSON)(?:_\d+)?[\]>])"
)
"""What Langfuse's examples, Logfire, Sentry and Presidio put in place of a value."""


def model_calls(trace: Trace) -> ModelCalls:
    return _transcribed(trace) if trace.is_transcript else _Spans(trace).read()


def _is_withheld(said: str) -> bool:
    """A mask may stand anywhere. A cut in the middle is a tool's own, and the model saw no more either."""
    return bool(_WITHHELD.search(said[-140:]) or _MASK.search(said))


def _gap_of(message: Message) -> Statement | None:
    """What keeps the message from showing all that the model saw there."""
    if message.kind == "attachment":
        return stated("gap_attachment")
    if message.kind == "unknown":
        return stated(_UNKNOWN_GAPS.get(message.name, "gap_unknown_role"))
    if message.kind == "summary":
        return stated("gap_compacted")
    if message.kind in ("system", "user") and not message.text:
        return stated("gap_no_content")
    if message.kind in ("system", "user", "result") and _is_withheld(message.text):
        return stated("gap_redacted")
    if message.kind == "result" and message.call_id and message.answers is None:
        return stated("gap_result_alone")
    return None


class _Thread:
    """A conversation while it is put together."""

    def __init__(self, agent: str | None, scope: str | None) -> None:
        self.conversation = Conversation(agent, scope)
        self.messages = self.conversation.messages
        self.latest: ModelCall | None = None
        self.seen: Counter[Hashable] = Counter()
        """Of the messages in the latest call and its reply."""
        self.gap: Statement | None = None
        self.ran: dict[str, Step] = {}
        """Tool steps whose results no prompt has shown yet."""
        self._places: dict[Hashable, list[int]] = {}
        self._open: dict[str | None, deque[Message]] = {}
        self._turn: list[Message] = []

    def append(self, message: Message) -> int:
        if message.kind == "call":
            if self.messages and self.messages[-1].kind != "call":
                self._turn = []
            self._turn.append(message)
            # Call ids repeat within a run, so a result answers the latest turn that used its id.
            waiting = self._open.get(message.call_id)
            if not waiting or not any(waiting[0] is call for call in self._turn[:64]):
                waiting = self._open[message.call_id] = deque()
            waiting.append(message)
        elif message.kind == "result" and (call := self._answered_by(message)):
            message.answers, message.step, message.name = call, call.step, message.name or call.name
            self.ran.pop(call.step or "", None)
        self.gap = self.gap or _gap_of(message)
        self.messages.append(message)
        return len(self.messages) - 1

    def _answered_by(self, result: Message) -> Message | None:
        if waiting := self._open.get(result.call_id) if result.call_id else None:
            # The last stays, for a second copy of its result.
            return waiting.popleft() if len(waiting) > 1 else waiting[0]
        if result.call_id and not any(call.call_id is None for call in self._turn):
            return None
        call = next((call for call in self._turn if result.name in (None, call.name)), None)
        self._turn = [other for other in self._turn if other is not call]
        return call

    def place(self, messages: Iterable[Message], seen: Counter[Hashable]) -> list[int]:
        """Where each stands, added if it is new. `seen` counts repeats, since a user may say "yes" twice."""
        found = []
        for message in messages:
            is_call = message.kind == "call"
            arguments = squeezed(message.text) if is_call and not message.call_id else None
            key = message.kind, message.call_id, message.name if is_call else message.text, arguments
            places, repeat = self._places.setdefault(key, []), seen[key]
            seen[key] += 1
            if repeat == len(places):
                places.append(self.append(message))
            elif is_call:
                self.messages[places[repeat]].text = message.text or self.messages[places[repeat]].text
            if message.sealed:
                self.messages[places[repeat]].sealed = message.sealed
            found.append(places[repeat])
        return found

    def add_results(self) -> None:
        """Of the tools that ran, as their own steps recorded them."""
        for step in list(self.ran.values()):
            place = self.conversation.places.get(step.id)
            call = Message("call", step.arguments or "", name=step.name, step=step.id)
            if place is None:
                self.conversation.places[step.id] = len(self.messages)
                self.messages.append(call)
            if (said := step.output or step.error) is not None:
                answers = call if place is None else self.messages[place]
                result = Message(
                    "result", said, answers.call_id, step.name, step.failed, False, step.id, answers
                )
                self.messages.append(result)
        self.ran.clear()


def _transcribed(trace: Trace) -> ModelCalls:
    """Each agent's messages are one conversation already."""
    preamble = mapping(parsed(trace.preamble)) | {MISSING: trace.missing}
    main = _Transcript(trace, _Thread(trace.agent, None), preamble, {})
    talks = {"": main}
    returned_to = {word(step.notes.get("after")) for step in trace.steps.values() if step.message}
    for step in trace.steps.values():
        if step.kind == "agent":
            talks[step.id] = _Transcript(trace, _Thread(step.name, step.id), step.message or {}, main.calls)
        elif step.kind in ("model", "plumbing"):
            talk = talks.get(step.id.rpartition("/")[0], main)
            talk.add(step)
            if step.id in returned_to:
                talk.mark(step.id)
    conversations = [
        talk.thread.conversation for talk in talks.values() if talk is main or talk.thread.messages
    ]
    advice = None if main.missing else stated("save_whole_transcript")
    return ModelCalls(main.calls, conversations, advice)


class _Mark(NamedTuple):
    """How a transcript stood after a step that a later one goes back to."""

    branch: Branch
    end: int
    gap: Statement | None
    awaited: int


class _Transcript:
    """Each message of the assistant replies to all before it."""

    def __init__(
        self, trace: Trace, thread: _Thread, record: dict[str, Any], calls: dict[str, ModelCall]
    ) -> None:
        self.steps, self.thread, self.calls = trace.steps, thread, calls
        self.tools = tools_of(first(record, "tools", "functions"))
        self.settings = settings_among({key: record[key] for key in record if key not in _OUR_OWN})
        self.is_anthropic = any("input_schema" in tool for tool in objects(record.get("tools")))
        self.is_responses = False
        system = first(record, "system", "instructions", "system_prompt")
        self.opening = messages_of({"role": "system", "content": system}) if system else []
        self.opening += map(definition_message, self.tools or ())
        self.began, self.awaited, self.missing = bool(system), 0, missing_in(record)
        thread.gap = stated("gap_unread_lines") if record.get(SKIPPED_LINES) else self.missing
        self.branch = Branch()
        self.marks: dict[str | None, _Mark] = {}
        """By step. The start is under None."""

    def mark(self, step: str | None) -> None:
        self.marks[step] = _Mark(self.branch, len(self.thread.messages), self.thread.gap, self.awaited)

    def _open(self, step: Step, parts: list[Message]) -> None:
        """A system message that a transcript begins with goes before the preamble."""
        if self.opening and (is_aside(step.id) or not parts or parts[0].kind != "system"):
            if self.thread.messages:
                for part in self.opening:
                    self.thread.append(part)
            else:
                self._set_head(self.opening)
            self.opening = []
        if not self.marks:
            self.mark(None)

    def _set_head(self, parts: list[Message]) -> None:
        start = len(self.thread.messages)
        for part in parts:
            self.thread.append(part)
        self.branch = self.branch.with_head(range(start, len(self.thread.messages)))

    def _keep_head(self, parts: list[Message]) -> None:
        """Makes them the system prompt and the tools, unless they are."""
        if [part.text for part in parts] != [part.text for part in self._head()]:
            self._set_head(parts)

    def _head(self) -> list[Message]:
        return [self.thread.messages[place] for place in self.branch.head]

    def _go_back(self, mark: _Mark) -> None:
        """The system prompt and the tools stay, whatever is undone."""
        head = self._head()
        self.branch = mark.branch.resumed(mark.end, len(self.thread.messages))
        self.thread.gap, self.awaited = mark.gap, mark.awaited
        self._keep_head(head)

    def _follow(self, notes: dict[str, Any], message: dict[str, Any]) -> None:
        """What changes with a message, apart from its own words."""
        if "after" in notes and (mark := self.marks.get(word(notes["after"]))):
            self._go_back(mark)
        if request := mapping(notes.get("request")):
            self.tools = tools_of(request.get("tools"))
            self.settings = settings_among(request)
            system = messages_of({"role": "system", "content": request.get("system") or []})
            self._keep_head([*system, *map(definition_message, self.tools or ())])
        if message.get("type") == "additional_tools":
            self.is_responses = True
            tools = (*(self.tools or ()), *(tools_of(message.get("tools")) or ()))
            self.tools = tuple({tool.name: tool for tool in tools}.values()) or None

    def _append(self, step: Step, parts: list[Message]) -> None:
        thread, number = self.thread, 1
        for part in parts:
            self.began = self.began or part.kind in ("system", "user")
            self.awaited += (part.kind == "call") - (part.kind == "result")
            called = self.steps.get(f"{step.id}.{number}") if part.kind == "call" else None
            if called and (called.script or called.name == part.name):
                part.step = called.id
                for name in self._steps_in_script(step) if called.script else [called.id]:
                    thread.conversation.places[name] = len(thread.messages)
                number += 1
            elif part.kind not in ("call", "result"):
                part.step = step.id
            thread.append(part)
            if part.answers and self._is_one_of_several(part.step):
                part.step = None

    def _steps_in_script(self, step: Step) -> Iterator[str]:
        return takewhile(self.steps.__contains__, (f"{step.id}.{number}" for number in count(1)))

    def _is_one_of_several(self, call: str | None) -> bool:
        """What a script printed cannot be laid to one of its calls."""
        step = self.steps.get(call or "")
        return step is not None and step.script is not None and f"{step.parent}.2" in self.steps

    def add(self, step: Step) -> None:
        thread, message = self.thread, step.message or mapping(parsed(step.raw))
        parts = parts_of_message(message)
        self._open(step, parts)
        self._follow(step.notes, message)
        begun = self.calls.get(step.turn or self.steps.get(f"{step.id}.1", step).turn or "")
        opens_turn = step.kind == "model" and not begun
        if opens_turn and self.awaited > 0 and thread.messages[-1].kind in ("user", "result"):
            thread.gap = thread.gap or stated("gap_result_missing")
        shown, gap = len(thread.messages), thread.gap
        self._append(step, parts)
        if step.kind != "model" or step.notes.get("by_code"):
            return
        if begun is None:
            begun = self.calls[step.id] = ModelCall(
                step=step.id,
                conversation=thread.conversation,
                sent=Sent(self.branch, shown),
                undone=self.branch.undone,
                shown=shown,
                gap=gap or (None if self.began else stated("gap_no_opening")),
                reply=[],
                tools=self.tools,
                settings=self.settings,
                model=step.model,
            )
        begun.reply = [*begun.reply, *range(shown, len(thread.messages))]
        self._note_reply(begun, step, message)

    def _note_reply(self, call: ModelCall, step: Step, message: dict[str, Any]) -> None:
        blocks = objects(message.get("content"))
        self.is_anthropic = self.is_anthropic or any(block.get("type") == "tool_use" for block in blocks)
        if self.is_responses or step.name.endswith("_call message"):
            call.api = "responses"
        elif self.is_anthropic:
            call.api = "messages"
        call.unfinished = call.unfinished or unfinished_in(message)
        if usage := message.get("usage"):
            call.used = used_in(mapping(usage))


def _call_key(call: Message, scope: str | None) -> Hashable:
    return scope, call.call_id, call.name, squeezed(call.text)


class _Spans:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.calls: dict[str, ModelCall] = {}
        self.threads: list[_Thread] = []
        self.known_by: dict[Hashable, _Thread] = {}
        self.step_of_call: dict[str | None, str] = {}
        self.asked_in: dict[str | None, list[Step]] = {}
        self.advice: Statement | None = None
        self.said_with: dict[Hashable, list[list[str]]] = {}
        """By the first call of a reply, the texts that came with it each time."""

    def read(self) -> ModelCalls:
        steps = self.trace.steps
        scopes: dict[str | None, str | None] = {}
        around: dict[str | None, tuple[Step, ...]] = {}
        for step in steps.values():
            scopes[step.id] = step.id if step.kind in ("agent", "tool") else scopes.get(step.parent)
            outer = () if step.kind in ("agent", "tool") else around.get(step.parent, ())
            around[step.id] = (step, *outer[:4]) if step.kind == "model" else outer
            if step.kind == "tool":
                self.asked_in.setdefault(step.turn, []).append(step)
        wrappers = {outer.id for nest in around.values() for outer in nest[1:]}

        for step in steps.values():
            if step.kind == "model" and step.id not in wrappers:
                spans = list(filter(None, map(reopened, around[step.id])))
                if spans:
                    self._add(step, scopes[step.id], recorded_in(spans))
            elif step.kind == "tool" and step.call_id:
                self.step_of_call[step.call_id] = step.id
        for thread in self.threads:
            thread.add_results()
        return ModelCalls(self.calls, [thread.conversation for thread in self.threads], self.advice)

    def _add(self, step: Step, scope: str | None, recorded: Recorded) -> None:
        prompt = list(self._with_texts(recorded, scope))
        gap = recorded.gap
        self._note_texts(recorded.reply, scope)
        system = tuple(part.text for part in prompt if part.kind == "system")
        rest = [part for part in prompt if part.kind not in ("system", "definition")]
        held = {part.call_id for part in rest if part.kind == "call"}
        orphan = next((p.call_id for p in rest if p.kind == "result" and p.call_id not in held), None)
        opening = ("opening", scope, system, rest[0].text if rest else None)

        thread = self.known_by.get(("response", recorded.follows)) or self.known_by.get(("call", orphan))
        before = thread.latest if thread and (recorded.follows or not held) else None
        if thread is None and recorded.follows:
            gap = gap or stated("gap_response_missing")
        names: list[Hashable] = [
            opening,
            *(("of agent", scope, system, p.call_id) for p in rest if p.call_id),
        ]
        if recorded.gap:
            names.append(("latest", scope))
        thread = thread or next(filter(None, map(self.known_by.get, names)), None)
        if thread is None:
            self.threads.append(thread := _Thread(step.agent, scope))

        for part in prompt:
            part.step = self.step_of_call.get(part.call_id) if part.call_id else None
        definitions = [definition_message(tool) for tool in recorded.tools or ()]
        thread.place([*takewhile(lambda part: part.kind == "system", prompt), *definitions], Counter())
        if before:
            seen = thread.seen
            added = thread.place(rest, seen)
            added[:0] = before.reply
            gap = gap or before.gap
        else:
            added = thread.place(prompt, seen := Counter())
        gap = gap or next(filter(None, (_gap_of(thread.messages[place]) for place in added)), None)
        latest = thread.latest
        if latest and (thread.ran or latest.gap) and not set(latest.reply) <= set(added):
            gap = gap or stated("gap_turns_left_out")
            thread.add_results()
        if recorded.gap:
            thread.add_results()
            self.advice = self.advice or recorded.advice

        shown, reply = len(thread.messages), self._reply(step, thread, recorded.reply, seen)
        thread.seen = seen
        thread.latest = self.calls[step.id] = ModelCall(
            step=step.id,
            conversation=thread.conversation,
            sent=added,
            continues=before,
            shown=shown,
            gap=gap,
            reply=reply,
            tools=recorded.tools,
            settings=recorded.settings,
            model=step.model,
            api=recorded.api,
            unfinished=recorded.unfinished,
            back_end=recorded.back_end,
            used=recorded.used,
        )
        self.known_by[opening] = self.known_by["latest", scope] = thread
        for name in filter(None, (recorded.response_id, recorded.follows)):
            self.known_by["response", name] = thread
        for call_id in (part.call_id for part in recorded.reply if part.call_id):
            self.known_by["call", call_id] = self.known_by["of agent", scope, system, call_id] = thread

    def _note_texts(self, reply: list[Message], scope: str | None) -> None:
        if first_call := next((part for part in reply if part.kind == "call"), None):
            texts = [part.text for part in reply if part.kind == "assistant"]
            self.said_with.setdefault(_call_key(first_call, scope), []).append(texts)

    def _with_texts(self, recorded: Recorded, scope: str | None) -> Iterator[Message]:
        """OpenTelemetry's OpenAI instrumentation leaves out of a prompt the text that came with a call."""
        seen = Counter[Hashable]()
        for part in recorded.prompt:
            if recorded.is_from_events and part.kind == "call" and not part.joined:
                key = _call_key(part, scope)
                replies = self.said_with.get(key, [])
                for said in replies[seen[key]] if seen[key] < len(replies) else ():
                    yield Message("assistant", said, joined=part.joined)
                    part.joined = True
                seen[key] += 1
            yield part

    def _reply(
        self, step: Step, thread: _Thread, reply: Sequence[Message], seen: Counter[Hashable]
    ) -> list[int]:
        waiting: dict[Hashable, deque[Step]] = {}
        for tool in self.asked_in.get(step.id, ()):
            thread.ran[tool.id] = tool
            waiting.setdefault((tool.name, squeezed(tool.arguments)), deque()).append(tool)
        for part in reply:
            part.step = step.id
            if part.kind == "call":
                same = waiting.get((part.name, squeezed(part.text)))
                part.step = same.popleft().id if same else None
                if part.step and part.call_id:
                    self.step_of_call[part.call_id] = part.step
        places = thread.place(reply, seen)
        for part, place in zip(reply, places, strict=True):
            if part.kind == "call" and part.step:
                thread.conversation.places[part.step] = place
        return places
