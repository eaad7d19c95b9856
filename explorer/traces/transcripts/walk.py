"""The one walk over messages: from a talk and its sub-agents to the steps of a trace.

A message is the step `m7`, its calls are `m7.1` and on, a sub-agent of that call is `m7.1-a1`, and the
sub-agent's messages are `m7.1-a1/m1` and on. So ids stay as they are when a log grows. What a program
added after `m7` is `m7-n1` and on.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

from explorer.inputs.values import first, text, word
from explorer.limits import LIMITS
from explorer.traces.messages import Act, ToolCall, ToolResult, acts_in, offered_tools, role_of, said_in
from explorer.traces.spans.calls import record_result
from explorer.traces.steps import ASIDE, MISSING, NOTES, Notes, Step, Trace, missing_in
from .talk import Talk, Utterance

_NOT_THE_MODEL = ("user", "system", "developer", "tool")
_LOOK_AHEAD = 32
"""How many entries before its call a result may stand."""


def trace_of(talk: Talk, name: str, **known: Any) -> Trace:
    """`known` is what the file says of the run as a whole, by the names of a Trace's fields."""
    steps: dict[str, Step] = {}
    files: dict[str, None] = {}
    walks = [_Walk(talk, None, steps, files).run()]
    while walks:
        if (started := next(walks[-1], None)) is None:
            walks.pop()
        elif len(walks) < LIMITS.nesting:
            walks.append(_Walk(*started, steps, files).run())
        else:
            started[0].source.remark(None, "sub_agent_too_deep", limit=LIMITS.nesting)
    missing = missing_in(talk.preamble)
    preamble = talk.preamble | {MISSING: str(missing)} if missing else talk.preamble
    return Trace(
        id=name,
        steps=steps,
        files=tuple(files),
        agent=talk.agent,
        request=next((step.request for step in steps.values() if step.request), None),
        preamble=text(preamble or None),
        missing=missing,
        **known,
    )


def _acts_of(entry: Utterance) -> list[Act]:
    return acts_in(entry.message, role_of(entry.message)) if entry.acts is None else entry.acts


def _ids(prefix: str, entries: list[Utterance]) -> Iterator[str]:
    position = asides = 0
    for entry in entries:
        if entry.is_aside:
            asides += 1
            yield f"{prefix}m{position}{ASIDE}{asides}"
        else:
            position += 1
            asides = 0
            yield f"{prefix}m{position}"


def _began(talk: Talk) -> int:
    return next((entry.time for entry in talk.entries if entry.time and not entry.copied), 0)


def _place_in_script(step: Step, call: ToolCall, script: dict[str, Any]) -> None:
    """Which tools a script could call is not recorded."""
    step.offered = None
    step.message = {"name": script.get("name"), "arguments": script.get("input")}
    step.message["is_computed"] = call.is_computed


class _Walk:
    def __init__(self, talk: Talk, head: Step | None, steps: dict[str, Step], files: dict[str, None]) -> None:
        self.talk, self.steps, self.files = talk, steps, files
        self.parent = head.id if head else None
        self.prefix = f"{head.id}/" if head else ""
        self.request = head.request if head else None
        self.mode = head.mode if head else None
        self.offered = offered_tools(first(talk.preamble, "tools", "functions"))
        self.settings = [word(talk.preamble.get(key)) for key in ("model", "temperature", "seed")]
        self.turn: str | None = None
        self.reply: str | None = None
        self.waiting: dict[str | None, list[Step]] = {}
        """Calls without a result, by their id, or else by their name."""
        self.latest: list[Step] = []
        """The calls of the latest turn."""
        self.copied: set[str | None] = set()
        self.ids = list(_ids(self.prefix, talk.entries))

    def run(self) -> Iterator[tuple[Talk, Step]]:
        """Adds its steps, and pauses at each sub-agent so that its steps come next."""
        talk = self.talk
        self.files[talk.source.name] = None
        unasked = talk.children.pop(None, [])
        beside = deque(sorted((child for child in unasked if not child.is_delegated), key=_began))
        step = None
        for index, acts in self._in_order():
            entry = talk.entries[index]
            while step and beside and entry.time and _began(beside[0]) < entry.time:
                yield from self._started(step, [beside.popleft()], self.parent)
            added, called = self._add(index, acts)
            step = step if step and entry.is_aside else added
            for call in called if talk.children else ():
                yield from self._started(call, talk.children.pop(call.call_id or "", []), call.id)
        if step:
            delegated = [child for child in unasked if child.is_delegated]
            for children in (*talk.children.values(), delegated, list(beside)):
                yield from self._started(step, children, self.parent)

    def _in_order(self) -> Iterator[tuple[int, list[Act]]]:
        """The index and the acts of each entry. A result that was written before its call comes after it."""
        early: dict[int, list[tuple[int, list[Act]]]] = {}
        for index, entry in enumerate(self.talk.entries):
            acts = _acts_of(entry)
            if acts and (later := self._place_of_call(acts[0], index)):
                early.setdefault(later, []).append((index, acts))
            else:
                yield index, acts
            yield from early.pop(index, ())

    def _place_of_call(self, result: Act, index: int) -> int | None:
        if type(result) is not ToolResult or not result.call_id:
            return None
        if result.call_id in self.waiting or result.call_id in self.copied:
            return None
        for later, entry in enumerate(self.talk.entries[index + 1 : index + _LOOK_AHEAD], index + 1):
            if any(type(act) is ToolCall and act.id == result.call_id for act in _acts_of(entry)):
                return later
        return None

    def _started(self, at: Step, children: list[Talk], parent: str | None) -> Iterator[tuple[Talk, Step]]:
        number = 0
        for child in children:
            while f"{at.id}-a{(number := number + 1)}" in self.steps:
                pass
            times = [entry.time for entry in child.entries if entry.time]
            head = self.steps[f"{at.id}-a{number}"] = at.derived(
                id=f"{at.id}-a{number}",
                name=child.agent or "sub-agent",
                kind="agent",
                parent=parent,
                start=times[0] if times else at.start,
                end=times[-1] if times else None,
                agent=at.agent or self.talk.agent,
                delegated=child.is_delegated,
                message=child.preamble,
                mode=self.mode,
            )
            yield child, head

    def _add(self, index: int, acts: list[Act]) -> tuple[Step, list[Step]]:
        step_id, entry = self.ids[index], self.talk.entries[index]
        message, source = entry.message, entry.source or self.talk.source
        role, words = role_of(message), said_in(message)
        if role == "user" and words and not (entry.injected or entry.copied):
            self.request = words.strip()
        step = self.steps[step_id] = Step(
            id=step_id,
            name=f"{role or 'unknown'} message",
            parent=self.parent,
            start=entry.time,
            request=self.request,
            output=words,
            file=source.name,
            line=entry.line,
            raw=text(message) if entry.raw is None else entry.raw,
            message=None if entry.raw is None else message,
        )
        if entry.source:
            self.files[source.name] = None
        self.mode = entry.mode or self.mode
        self._note(step, index)
        speaks = role == "assistant" or role.endswith("_call")
        speaks = speaks or (role not in _NOT_THE_MODEL and bool(message.get("tool_calls")))
        if entry.copied:
            self.copied.update(act.id for act in acts if type(act) is ToolCall)
            return step, []
        if entry.error:
            step.kind, step.failed, step.status, step.error = "transport", True, "failed", entry.error
        elif speaks:
            self._speak(step, entry, role)
        elif entry.reply is None and self.reply is None:
            self.turn = None
        called = self._act(step, entry, acts, speaks)
        if entry.hands_to:
            self._hand_over(step, entry)
        return step, called

    def _note(self, step: Step, index: int) -> None:
        entry = self.talk.entries[index]
        if entry.message.get("type") == "additional_tools":
            added = offered_tools(entry.message.get("tools")) or ()
            self.offered = tuple(dict.fromkeys([*(self.offered or ()), *added])) or None
        if not (entry.notes or entry.undoes):
            return
        notes: Notes = {**(entry.notes or {})}
        if entry.undoes:
            notes["after"] = self.ids[index - entry.undoes - 1] if index > entry.undoes else ""
        if "request" in notes:
            self.offered = offered_tools(notes["request"].get("tools"))
        step.message = entry.message | {NOTES: notes}

    def _act(self, step: Step, entry: Utterance, acts: list[Act], speaks: bool) -> list[Step]:
        """Records a message's results, and gives the steps of its calls."""
        called: list[Step] = []
        was_answered = False
        for act in acts:
            if isinstance(act, ToolResult):
                was_answered = self._answer(step, entry, act) and speaks
            elif isinstance(act, str):
                (entry.source or self.talk.source).not_understood(entry.line, act)
            elif speaks:
                called.append(self._call(step, act, len(called) + 1, after_result=was_answered))
                was_answered = False
                if entry.acts is not None:
                    _place_in_script(called[-1], act, entry.message)
        if was_answered:
            self.turn = None
        return called

    def _speak(self, step: Step, entry: Utterance, role: str) -> None:
        named = word(entry.message.get("name")) if role == "assistant" else None
        step.kind, step.agent = "model", entry.agent or self.talk.agent or named
        step.model, step.temperature, step.seed = entry.model or self.settings[0], *self.settings[1:]
        # The Responses API lists the calls of one turn as separate items.
        if self.turn and (entry.reply == self.reply if entry.reply else role != "assistant"):
            step.turn = self.turn
        else:
            self.turn, self.latest = step.id, []
        self.reply = entry.reply

    def _call(self, step: Step, call: ToolCall, number: int, *, after_result: bool) -> Step:
        name = f"{step.id}.{number}"
        if after_result:
            # The server ran a tool, and the model went on within the same message.
            self.turn = name
        called = self.steps[name] = Step(
            id=name,
            name=call.name,
            kind="tool",
            parent=step.id,
            start=step.start,
            agent=step.agent,
            turn=self.turn,
            offered=self.offered,
            input=text(call.arguments),
            call_id=call.id,
            mode=self.mode,
            request=self.request,
            file=step.file,
            line=step.line,
            raw=step.raw,
        )
        self.waiting.setdefault(call.id or call.name, []).append(called)
        self.latest.append(called)
        return called

    def _answer(self, step: Step, entry: Utterance, result: ToolResult) -> bool:
        if (call := self._answered_by(result)) is None:
            if result.call_id not in self.copied:
                (entry.source or self.talk.source).remark(entry.line, "result_without_call")
            return False
        record_result(call, result, entry.failed)
        call.status = result.outcome or entry.outcome or call.status
        call.end = entry.time
        call.set_duration()
        if step.kind != "model":
            step.parent = call.id
        return True

    def _answered_by(self, result: ToolResult) -> Step | None:
        """Call ids repeat within a run, so it is the oldest call with this id in the latest such turn."""
        waiting = self.waiting.get(result.call_id) or self.waiting.get(result.name)
        if not waiting and result.call_id is None:
            fitting = (c for c in self.latest if c.status is None and result.name in (None, c.name))
            call = next(fitting, None)
            waiting = self.waiting[call.call_id or call.name] if call else None
        if not waiting:
            return None
        index = len(waiting) - 1
        while index and waiting[index - 1].turn == waiting[-1].turn:
            index -= 1
        return waiting.pop(index)

    def _hand_over(self, step: Step, entry: Utterance) -> None:
        self.steps[f"{step.id}-to"] = step.derived(
            id=f"{step.id}-to",
            name=entry.hands_to or "",
            kind="handoff",
            parent=self.parent,
            start=step.start,
            agent=entry.agent or self.talk.agent,
            delegated=True,
        )
