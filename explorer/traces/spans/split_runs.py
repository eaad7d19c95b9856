"""Traces that are one run, although their ids differ.

- A plain client with no parent span makes a trace of each model call. One goes on with the trace whose reply
  its prompt holds, call ids and all.
- A call that waited for a person is run in a new trace, under the same call id.
"""

from collections.abc import Hashable, Sequence

from explorer.traces.messages import messages_in, requested_calls, role_of, said_in
from explorer.traces.steps import INTERRUPTED, WAITING
from .span import Span
from .vocabularies import conventions

Recording = tuple[str, list[Span]]
Ends = tuple[list[Hashable], list[Hashable]]
"""The calls that a trace takes up, and those that it leaves open."""


def ends_of(spans: Sequence[Span]) -> Ends:
    return _calls_in_prompts(spans) if _is_bare(spans) else _waiting_calls(spans)


def _is_bare(spans: Sequence[Span]) -> bool:
    return all(span.step.kind in ("model", "transport") for span in spans)


def joined(recordings: Sequence[Recording]) -> list[Recording]:
    """Each under the id of its first part."""
    bare = {number for number, (_, spans) in enumerate(recordings) if _is_bare(spans)}
    waits = any(span.step.status in (WAITING, INTERRUPTED) for _, spans in recordings for span in spans)
    candidates = range(len(recordings)) if waits else bare
    open_ends: dict[Hashable, int] = {}
    head: dict[int, int] = {}
    for number in sorted(
        candidates, key=lambda n: (min(span.step.start or 0 for span in recordings[n][1]), n)
    ):
        spans = recordings[number][1]
        takes_up, leaves = ends_of(spans)
        key = next((key for key in takes_up if key in open_ends), None)
        earlier = None if key is None else open_ends[key] if number in bare else open_ends.pop(key)
        if earlier is None or recordings[earlier][0] == recordings[number][0]:
            earlier = number
        head[number] = earlier
        open_ends.update(dict.fromkeys(leaves, earlier))
    ids: dict[int, set[str]] = {}
    for number, first in head.items():
        if first != number:
            spans, later = recordings[first][1], recordings[number][1]
            if first not in ids:
                ids[first] = {span.step.id for span in spans}
            if ids[first].isdisjoint(span.step.id for span in later):
                ids[first].update(span.step.id for span in later)
                spans += later
            else:
                head[number] = number
    return [each for number, each in enumerate(recordings) if head.get(number, number) == number]


def _calls_in_prompts(spans: Sequence[Span]) -> Ends:
    held: list[Hashable] = []
    asked: list[Hashable] = []
    for span in (span for span in spans if span.step.kind == "model"):
        messages = list(messages_in(conventions.prompt(span)))
        opening = next((said_in(each) for each in messages if role_of(each) == "user"), None)
        held += [(opening, call.id, call.name) for call in requested_calls(messages)[::-1] if call.id]
        asked += [(opening, call.id, call.name) for call in span.calls if call.id]
    return held, asked


def _waiting_calls(spans: Sequence[Span]) -> Ends:
    ran: list[tuple[str, str, str]] = []
    waiting: list[tuple[str, str, str]] = []
    for span in spans:
        if span.step.kind == "tool" and span.call_id:
            calls = waiting if span.step.status in (WAITING, INTERRUPTED) else ran
            calls.append((span.call_id, span.step.name, span.squeezed_input))
    asked = {call.id for span in spans for call in span.calls}
    return [key for key in (*ran, *waiting) if key[0] not in asked], [*set(waiting).difference(ran)]
