"""The status and the sources of every value in the tool calls of one trace."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from explorer.statements import Statement, stated
from explorer.traces.arguments import leaves
from explorer.traces.calls.conversations import model_calls
from explorer.traces.calls.model_call import Conversation, Message, ModelCall
from explorer.traces.steps import Step, Trace
from .replies import SaidValue, values_said
from .shown import SOURCES, Shown, Sighting
from .value_kinds import (
    FREE_TEXT,
    URL,
    is_created,
    is_identifier,
    items_in,
    may_be_free_text,
    unchecked,
    without_paging,
)

ValueStatus = Literal["copied", "respelled", "no_source", "not_checked"]
_SOURCED: tuple[ValueStatus, ...] = ("copied", "respelled")
NO_MODEL_CALL = stated("gap_no_model_call")


class TracedValue(Struct, gc=False):
    step: str
    argument: str
    value: Any
    status: ValueStatus
    reason: Statement | None = None
    """Why it was not checked, or why having no source is no finding."""
    is_finding: bool = False
    everywhere: Sequence[Sighting] = ()
    """Shared by all calls with this value."""
    seen: int = 0
    """How many of those came before the call."""


class _Before(NamedTuple):
    """What one call could draw on."""

    shown: Shown
    end: int
    undone: tuple[range, ...]

    def sightings(self, value: Any, status: ValueStatus, is_code: bool) -> tuple[list[Sighting], int]:
        """Those on its branch of the conversation, and how many of them came before it."""
        found = self.shown.copied(value) if status == "copied" else self.shown.respelled(value, is_code)
        if self.undone:
            found = self.shown.without(found, self.undone)
        return found, bisect_left(found, (self.end,))

    def of_identifier(self, identifier: str) -> list[Sighting]:
        for status in _SOURCED:
            found, seen = self.sightings(identifier, status, True)
            if seen:
                return found[:seen]
        return []


def _of_each_item(before: _Before, items: list[str]) -> list[Sighting]:
    """One sighting in each message that held an item. Empty unless every item has a source."""
    found = [before.of_identifier(item) for item in items]
    by_place = {sighting.place: sighting for sightings in reversed(found) for sighting in sightings}
    return sorted(by_place.values()) if all(found) else []


def _is_composed(before: _Before, value: str) -> bool:
    """A URL on a host that was there, whose other words were too, but for the number of a page."""
    url = URL.fullmatch(value)
    if url is None or not before.of_identifier(f"https://{url[1]}"):
        return False
    return before.shown.has_every_word(without_paging(value[url.end(1) :]), before.end)


class Flow:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.calls = model_calls(trace)
        self._shown: dict[Conversation, Shown] = {}
        self._said: dict[Conversation, dict[int, list[SaidValue]]] = {}
        self._created: set[Any] = set()
        self._by_scope: dict[str | None, tuple[Shown, list[int]]] = {}

    def said_in(self, conversation: Conversation) -> Mapping[int, list[SaidValue]]:
        """The values in the model's replies, by the place of each reply."""
        if conversation not in self._said:
            calls = [call for call in self.calls.calls.values() if call.conversation is conversation]
            by_place = groupby(sorted(values_said(conversation, calls)), attrgetter("place"))
            self._said[conversation] = {place: list(values) for place, values in by_place}
        return self._said[conversation]

    def call_of(self, step: Step) -> ModelCall | None:
        """The model call that asked for a tool step."""
        calls = self.calls.calls
        return calls.get(step.turn or "") or calls.get(step.parent or "")

    def shown_before(self, step: Step, call: ModelCall) -> int:
        """A reply may hold the result of a tool that the server ran, and then another call."""
        return max(call.shown, call.conversation.places.get(step.id, 0))

    def has_context(self, step: Step) -> bool:
        call = self.call_of(step)
        return call is not None and call.conversation.was_recorded

    @cached_property
    def _given(self) -> dict[str, list[tuple[str, Any]]]:
        tools = (step for step in self._trace.steps.values() if step.kind == "tool")
        return {step.id: list(leaves(step.arguments)) for step in tools}

    @cached_property
    def values(self) -> dict[str, list[TracedValue]]:
        """By tool step, in the order of the calls."""
        steps = self._trace.steps
        wanted: dict[Conversation, list[Any]] = {}
        for name, given in self._given.items():
            if self.has_context(steps[name]) and (call := self.call_of(steps[name])):
                wanted.setdefault(call.conversation, []).extend(v for _, v in given if not unchecked(v))
        self._shown = {each: Shown(each.messages, values) for each, values in wanted.items() if values}
        return {
            name: [self._trace_value(steps[name], *leaf) for leaf in given]
            for name, given in self._given.items()
        }

    def _trace_value(self, step: Step, path: str, value: Any) -> TracedValue:
        call, reason = self.call_of(step), unchecked(value)
        if reason or call is None or not (shown := self._shown.get(call.conversation)):
            gap = (call and call.gap) or NO_MODEL_CALL
            reason = reason or stated("argument_context_missing", gap=gap)
            return TracedValue(step.id, path, value, "not_checked", reason)

        before = _Before(shown, self.shown_before(step, call), call.undone)
        is_code = is_identifier(path, value)
        for status in _SOURCED:
            found, seen = before.sightings(value, status, is_code)
            if seen:
                return TracedValue(step.id, path, value, status, None, False, found, seen)
        if is_code and (found := _of_each_item(before, items_in(value))):
            return TracedValue(step.id, path, value, "respelled", None, False, found, len(found))

        if not is_code and may_be_free_text(path, value):
            return TracedValue(step.id, path, value, "not_checked", FREE_TEXT)
        if doubt := self._doubt(step, call, value, is_code):
            return TracedValue(step.id, path, value, "not_checked", doubt)
        if not is_code:
            reason = stated("argument_no_identifier")
        elif value in self._created or is_created(step.name, path):
            self._created.add(value)
            reason = stated("argument_was_created")
        elif _is_composed(before, str(value)):
            reason = stated("argument_was_composed")
        return TracedValue(step.id, path, value, "no_source", reason, is_finding=reason is None)

    def _doubt(self, step: Step, call: ModelCall, value: Any, is_code: bool) -> Statement | None:
        """Why a value that was not found may still have had a source."""
        if call.gap:
            return stated("argument_context_cut", gap=call.gap)
        is_plain_word = type(value) is str and value.islower() and value.isidentifier()
        if call.tools is None and is_plain_word and not is_code:
            return stated("argument_may_be_offered")
        if step.script and step.script.get("is_computed"):
            return stated("argument_from_code")
        messages = call.conversation.messages
        if (
            call.reply
            and step.id not in call.conversation.places
            and not any(messages[place].name == step.name for place in call.reply)
        ):
            return stated("argument_from_code")
        if is_code and not self._trace.is_transcript:
            earlier, positions = self._earlier_in(call.conversation.scope)
            found = earlier.copied(value)
            if found and positions[found[0].place] < self.position[call.step]:
                return stated("argument_context_cut", gap=stated("gap_value_left_out"))
        return None

    @cached_property
    def position(self) -> dict[str, int]:
        """Of each step in the trace."""
        return {name: position for position, name in enumerate(self._trace.steps)}

    def _earlier_in(self, scope: str | None) -> tuple[Shown, list[int]]:
        """All that one agent's users and tools said, in any of its conversations, and at which step."""
        if scope not in self._by_scope:
            said = sorted(self._said_in(scope), key=lambda each: each[0])
            values = (value for given in self._given.values() for _, value in given if not unchecked(value))
            shown = Shown([message for _, message in said], values)
            self._by_scope[scope] = shown, [position for position, _ in said]
        return self._by_scope[scope]

    def _said_in(self, scope: str | None) -> Iterator[tuple[int, Message]]:
        reached: dict[Conversation, int] = {}
        for step in self._trace.steps.values():
            call = self.call_of(step) if step.kind == "tool" else self.calls.calls.get(step.id)
            if call is None or call.conversation.scope != scope:
                continue
            position = self.position[step.id]
            if step.kind == "tool":
                sent = Message("call", step.arguments or "")
                yield position, Message("result", step.output or "", failed=step.failed, answers=sent)
            else:
                new = call.conversation.messages[reached.get(call.conversation, 0) : call.shown]
                reached[call.conversation] = call.shown
                yield from ((position, message) for message in new if message.kind in ("user", "result"))

    def messages_of(self, value: TracedValue, most: int | None = None) -> list[Message]:
        """Those that it stood in, earliest first."""
        if not value.seen or not (call := self.call_of(self._trace.steps[value.step])):
            return []
        found = value.everywhere[: min(value.seen, most or value.seen)]
        return [call.conversation.messages[sighting.place] for sighting in found]

    def roles_of(self, value: TracedValue) -> list[str]:
        return list(dict.fromkeys(SOURCES[message.kind] for message in self.messages_of(value)))

    def by_weight(self, value: TracedValue) -> list[int]:
        """The numbers of its sources, the most telling first.

        What was said in this run tells more than a prompt that every run has. A plain word or an amount
        stands in many results by chance, so there the user's own words come first.
        """
        order = {"user": 0, "result": 0 if is_identifier(value.argument, value.value) else 1}
        ranks = [order.get(message.kind, 2) for message in self.messages_of(value)]
        return sorted(range(len(ranks)), key=ranks.__getitem__)

    def nearest(self, value: TracedValue) -> str | None:
        step = self._trace.steps[value.step]
        if not (call := self.call_of(step)) or not (shown := self._shown.get(call.conversation)):
            return None
        return shown.nearest(str(value.value), self.shown_before(step, call))

    def suppliers(self, step: str) -> list[str]:
        """The tool steps whose results held its values, in the order of the trace."""
        messages = (message for value in self.values.get(step, ()) for message in self.messages_of(value))
        found = {message.step for message in messages if message.kind == "result" and message.step}
        return sorted(found, key=self.position.__getitem__)

    def users(self, step: str) -> list[str]:
        """The later tool steps with a value that its result held."""
        places: dict[Conversation, list[int]] = {}
        for conversation in self.calls.conversations:
            messages = enumerate(conversation.messages)
            places[conversation] = [n for n, said in messages if said.kind == "result" and said.step == step]

        def held(value: TracedValue, place: int) -> bool:
            at = bisect_left(value.everywhere, (place,), hi=value.seen)
            return at < value.seen and value.everywhere[at].place == place

        return [
            name
            for name, values in self.values.items()
            if (call := self.call_of(self._trace.steps[name]))
            and any(held(value, place) for place in places[call.conversation] for value in values)
        ]
