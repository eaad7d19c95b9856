"""What an agent was shown and said, beside its graph. Selecting in one selects in the other."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.resources import files
from itertools import groupby
from typing import Any, NamedTuple

import streamlit as st

from explorer.inputs import printable
from explorer.limits import LIMITS
from explorer.model import Ref
from explorer.phrases import as_text, clip, count, listing
from explorer.traces.arguments import readable
from explorer.traces.calls.model_call import Conversation, Message, ModelCall
from explorer.traces.graph import TraceGraph
from explorer.traces.sources.flow import TracedValue
from explorer.traces.sources.replies import SaidValue
from explorer.traces.sources.shown import Sighting
from explorer.traces.steps import Step
from explorer.ui import secrecy, visit
from explorer.ui.widgets import badge, fields, markup
from explorer.ui.widgets.tables import page_of
from .trace_values import Chosen, select, sign_of, speaker_of

_BRIEF, _WHOLE, _AROUND = 280, 4_000, 240
"""Characters of any message, of a selected one, and on each side of a lit passage."""
_ARGUMENTS_LISTED = 30
_SCRIPT = files(__package__).joinpath("conversation.js").read_text(encoding="utf-8")


def show(
    graph: TraceGraph,
    selected: Ref | None,
    picked: Chosen | None,
    call: ModelCall | None = None,
    remarks: Mapping[int, tuple[str, bool]] | None = None,
    passage: Sighting | None = None,
    quotes: Sequence[str] = (),
) -> None:
    """`remarks` are by place: words to stand under a message, and whether it is to stand out."""
    step = graph.step_of(graph.nodes[selected.node]) if selected else None
    own = graph.conversation_of(step) if step and not call else None
    if step and not (call or own):
        call = graph.flow.call_of(step) or graph.flow.calls.calls.get(step.id)
    remarks = remarks or {}
    reply = None if selected else _reply_in_link(graph)
    conversation = call.conversation if call else reply.conversation if reply else own or _pick(graph)
    sighting = picked.value.everywhere[picked.source] if picked and picked.value.seen else passage
    sighting = sighting or _sighting_of(quotes, conversation, step)
    if reply and reply.value and reply.value.sources:
        sighting = reply.value.sources[0]
    centre = sighting.place if sighting else conversation.places.get(step.id, 0) if step else 0
    centre = reply.place if reply and not sighting else centre
    centre = next((place for place, (_, stands_out) in remarks.items() if stands_out), centre)
    total, most = len(conversation.messages), LIMITS.messages_shown
    page = slice(start := max(0, min(centre - most // 2, total - most)), start + most)
    if not (call or reply):
        page = page_of(total, most, f"messages-{graph.id}", "message")
    whole = visit.get("whole") == "1"

    def card(place: int, message: Message) -> dict[str, Any]:
        node = (
            graph.nodes.get(graph.call_id(message.step) or "") if message.kind in ("call", "result") else None
        )
        chosen = bool(step and node and message.step == step.id) or bool(reply and reply.place == place)
        said = graph.flow.said_in(conversation).get(place, []) if message.kind == "assistant" else []
        values = graph.values_of(node) if node and message.kind == "call" else []
        lit = sighting if sighting and sighting.place == place else None
        length = LIMITS.characters_unfolded if whole else _WHOLE if chosen else _BRIEF
        return {
            "kind": message.kind,
            "remark": remarks.get(place),
            "speaker": speaker_of(message),
            "step": node and node.step,
            "selected": chosen,
            "failed": message.kind == "result" and bool(node and graph.trace.steps[node.step or ""].failed),
            "text": None if values and not lit else _excerpt(_words_of(message), length, lit),
            "arguments": [
                _argument(each, picked, max(length, _BRIEF) if whole else 160)
                for each in values[:_ARGUMENTS_LISTED]
            ]
            + [
                _said(message, each, reply)
                for each in said[:_ARGUMENTS_LISTED]
                if each.sources or each.is_made_up
            ],
            "note": f"… and {more:,} more" if (more := len(values) - _ARGUMENTS_LISTED) > 0 else None,
        }

    cards = []
    places = range(total)[page]
    folds = {place for place in places if conversation.messages[place].kind == "definition" and not whole}
    if sighting:
        folds.discard(centre)
    for folded, group in groupby(places, folds.__contains__):
        if folded:
            names = listing((conversation.messages[place].name or "" for place in group), 12)
            offer = card(-1, Message("definition", names))
            cards.append(offer | {"speaker": "Tools on offer"})
        else:
            cards += [card(place, conversation.messages[place]) for place in group]
    st.components.v2.component("explorer_conversation", js=_SCRIPT, isolate_styles=False)(
        key="conversation", data={"messages": secrecy.shown(cards)}, on_picked_change=partial(_clicked, graph)
    )
    with markup.row():
        fields.switch("Whole messages", "whole")
        markup.line(
            f"{len(places):,} of {count(total, 'message')}" if len(places) < total else "", badge("recorded")
        )
    if call and call.gap:
        markup.warning(f"The context of the selected call is not whole: {call.gap}.")


def _sighting_of(quotes: Sequence[str], conversation: Conversation, step: Step | None) -> Sighting | None:
    """The latest place up to the step that has a judge's quote, as far as any mask or cut in it."""
    words = re.split(r"\[masked |…", quotes[0])[0].split() if quotes else []
    last = len(conversation.messages) - 1
    for place in range(conversation.places.get(step.id, last) if step else last, -1, -1) if words else ():
        message = conversation.messages[place]
        own = words[1:] if message.kind == "call" and words[0] == message.name else words
        if found := re.search(r"\s+".join(map(re.escape, own)), readable(message.text)):
            return Sighting(place, *found.span())
    return None


def _clicked(graph: TraceGraph) -> None:
    click = st.session_state["conversation"].get("picked") or {}
    if click.get("said"):
        visit.update(graph=graph.id, node=None, argument=None, said=click["said"])
    elif node := graph.call_id(click.get("step")):
        select(Ref(graph.id, node), click.get("argument"))


class _Reply(NamedTuple):
    conversation: Conversation
    place: int
    value: SaidValue | None


def _reply_in_link(graph: TraceGraph) -> _Reply | None:
    """The link has its step, and after a space one of its values."""
    step, _, text = (visit.get("said") or "").partition(" ")
    found = [
        _Reply(conversation, place, None)
        for conversation in graph.flow.calls.conversations
        for place, message in enumerate(conversation.messages if step else ())
        if message.step == step and message.kind != "reasoning"
    ]
    for reply in found:
        for value in graph.flow.said_in(reply.conversation).get(reply.place, ()):
            if value.text == text:
                return reply._replace(value=value)
    return found[0] if found else None


def _said(message: Message, value: SaidValue, reply: _Reply | None) -> dict[str, Any]:
    return {
        "argument": "",
        "said": f"{message.step} {value.text}",
        "value": value.text,
        "status": "finding" if value.is_made_up else "copied",
        "sign": "! no source" if value.is_made_up else "● seen before",
        "chosen": bool(reply and reply.value is value),
    }


def _pick(graph: TraceGraph) -> Conversation:
    """With nothing selected: that of the first agent to call a tool, or any other."""
    recorded = [each for each in graph.flow.calls.conversations if each.messages]
    if len(recorded) == 1:
        return recorded[0]
    names = (f"{clip(each.agent or 'no agent named', 40)} · {clip(each.opening, 70)}" for each in recorded)
    labels = {str(n): f"{n} of {len(recorded)}: {name}" for n, name in enumerate(names, 1)}
    first = next((str(n) for n, each in enumerate(recorded, 1) if each.places), "1")
    return recorded[
        int(fields.choice("Conversation", "talk", labels, first, label_visibility="collapsed")) - 1
    ]


def _argument(value: TracedValue, picked: Chosen | None, length: int) -> dict[str, Any]:
    return {
        "argument": value.argument,
        "value": printable(clip(secrecy.shown(readable(as_text(value.value))), length)),
        "status": "finding" if value.is_finding else value.status,
        "sign": sign_of(value) if value.status != "not_checked" else "",
        "chosen": bool(picked and picked.value is value),
    }


def _words_of(message: Message) -> str:
    if message.kind == "reasoning" and not message.text.strip():
        return "(Its words are not in the log.)"
    return readable(message.text)


def _excerpt(said: str, length: int, lit: Sighting | None) -> dict[str, str]:
    def start_of(text: str, most: int) -> str:
        left = len(text) - most
        return text[:most] + (f"… ({left:,} more characters)" if left > 0 else "")

    whole = secrecy.shown(said)
    parts = secrecy.shown([said[: lit.start], said[lit.start : lit.end], said[lit.end :]]) if lit else []
    # A passage that begins or ends inside a credential would give its pieces away.
    if not parts or "".join(parts) != whole:
        return {"before": printable(start_of(whole, length)), "lit": "", "after": ""}
    before, passage, after = map(printable, parts)
    around = max(_AROUND, length // 2)
    return {
        "before": "…" * (len(before) > around) + before[-around:],
        "lit": passage,
        "after": start_of(after, around),
    }
