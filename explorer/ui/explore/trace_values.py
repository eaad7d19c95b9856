"""The flow of values in a trace: its edges on the graph, and the arguments of one call."""

from typing import NamedTuple

import streamlit as st

from explorer.analysis.ancestry import Explanation
from explorer.model import Case, Edge, Graph, Ref, per_case
from explorer.phrases import as_text, clip
from explorer.traces.arguments import readable
from explorer.traces.calls.model_call import Message, MessageKind
from explorer.traces.graph import SAME_STEP, TraceGraph, TraceNode
from explorer.traces.shape import FOLLOWED
from explorer.traces.sources.flow import TracedValue, ValueStatus
from explorer.traces.sources.value_kinds import is_identifier
from explorer.ui import visit
from explorer.ui.canvas.drawings import ORDER, VALUE
from explorer.ui.canvas.marks import ORANGE, Mark
from explorer.ui.widgets import badge, markup, muted, tag, value
from explorer.ui.widgets.tables import page_of
from .trace_conduct import steerings

_SIGNS: dict[ValueStatus, str] = {
    "copied": "● copied",
    "respelled": "≈ respelled",
    "no_source": "○ no source",
    "not_checked": "– not checked",
}
UNSOURCED_MARK = Mark("!", "no source", ORANGE, "an identifier that the agent was never shown", True)
_ARGUMENTS_A_PAGE = 20
_SOURCES_LISTED = 6
_PLAIN = (FOLLOWED, SAME_STEP)


class Chosen(NamedTuple):
    """The argument in the URL, and which of its sources is lit."""

    value: TracedValue
    source: int


def chosen(graph: TraceGraph, ref: Ref | None) -> Chosen | None:
    call = graph.call_at(ref.node) if ref else None
    for traced in graph.values_of(call) if call else ():
        if traced.argument == visit.get("argument"):
            source = visit.place("source", traced.seen)
            most_telling = next(iter(graph.flow.by_weight(traced)), 0)
            return Chosen(traced, most_telling if source is None else source)
    return None


def sign_of(traced: TracedValue) -> str:
    return "! no source" if traced.is_finding else _SIGNS[traced.status]


def select(ref: Ref | None, argument: str | None = None, source: int | None = None) -> None:
    visit.update(said=None, argument=argument, source=None if source is None else str(source))
    visit.select(ref)


@per_case
def with_flow(case: Case, graph: TraceGraph) -> Graph:
    """A value's edge is from the call whose result held it first, unless somebody had said it before."""
    passed: dict[tuple[str, str], dict[str, None]] = {}
    for call in graph.tool_calls:
        # An edge is named after its first value, and a code says more than a date.
        for each in sorted(
            graph.values_of(call), key=lambda each: not is_identifier(each.argument, each.value)
        ):
            for message in graph.flow.messages_of(each, 1):
                if message.kind == "result" and (source := graph.call_id(message.step)):
                    passed.setdefault((source, call.id), {})[as_text(each.value)] = None
    for steering in steerings(case, graph).values():
        if source := graph.call_id(steering.source.step):
            passed[source, steering.call.node] = {"instruction": None}
    edges = [
        Edge(edge.source, edge.target, ORDER, edge.explains, label=None if edge.type in _PLAIN else edge.type)
        for edge in graph.edges
    ]
    for ends, (first, *others) in passed.items():
        label = f"{clip(first, 17)} +{len(others)}" if others else clip(first, 20)
        edges.append(Edge(*ends, VALUE, explains=False, label=label))
    return graph.holding(graph.nodes, tuple(edges))


def lit_by(graph: TraceGraph, ref: Ref, picked: Chosen | None) -> Explanation:
    """The calls that held its values, or the one that holds the lit passage, and those that used it."""
    node = graph.nodes[ref.node]
    where, users = graph.suppliers(node), graph.users(node)
    if picked:
        messages = graph.flow.messages_of(picked.value, picked.source + 1)[-1:]
        where, users = [call for m in messages if m.kind == "result" and (call := graph.call_id(m.step))], []
    return Explanation(graph.id, node.id, [], where, users, None)


def arguments(graph: TraceGraph, call: TraceNode, selected: Ref) -> None:
    """As a table whose rows light their source."""
    values, picked = graph.values_of(call), chosen(graph, selected)
    own = call.id == selected.node
    markup.section("Arguments" if own else f"The call: {clip(call.choice or '', 60)}", basis="recorded")
    if not values:
        markup.line("Not recorded." if graph.arguments(call) is None else "It has none.")
    page = page_of(len(values), _ARGUMENTS_A_PAGE, f"arguments-{call.id}", "value")
    with st.container(gap=None, key="arguments"):
        for number, each in enumerate(values[page]):
            with markup.row(wrap=False, gap="xsmall"):
                shown = readable(each.value) if type(each.value) is str else as_text(each.value)
                markup.show(muted(clip(each.argument, 80), " "), tag("b", value(shown)))
                st.button(
                    sign_of(each),
                    key=f"argument-{number}",
                    type="tertiary",
                    width=100,
                    on_click=select,
                    args=(selected, each.argument),
                )
    with st.container():
        if picked:
            _sources(graph, call, selected, picked)
        elif any(each.seen for each in values):
            markup.line("Click a status to light the passage that the value came from.", badge("inferred"))


def _sources(graph: TraceGraph, call: TraceNode, selected: Ref, picked: Chosen) -> None:
    each = picked.value
    if each.is_finding:
        return None
    if not each.seen:
        return markup.info(tag("b", f"{clip(each.argument, 80)}: "), each.reason, badge("inferred"))
    markup.section(
        f"Where {clip(each.argument, 60)} was before",
        muted("It was there to be copied. That does not show that it was the cause."),
        basis="inferred",
    )
    listed = st.container(gap=None, key="sources")
    messages = graph.flow.messages_of(each)
    for number in graph.flow.by_weight(each)[:_SOURCES_LISTED]:
        with listed.container(horizontal=True, vertical_alignment="center", wrap=False):
            markup.show(tag("b" if number == picked.source else "span", speaker_of(messages[number])))
            args = selected, each.argument, number
            st.button("Show", key=f"source-{number}", type="tertiary", on_click=select, args=args)
    if each.seen > _SOURCES_LISTED:
        markup.line(f"… and {each.seen - _SOURCES_LISTED:,} more.")


_SPEAKERS: dict[MessageKind, str] = {
    "system": "System prompt",
    "definition": "Definition of",
    "user": "User",
    "result": "Result of",
    "assistant": "Assistant",
    "call": "Call of",
    "reasoning": "The model's reasoning",
    "unknown": "A message of an unknown role",
    "summary": "Summary of earlier turns",
    "attachment": "An attachment, which is not shown",
}


def speaker_of(message: Message) -> str:
    speaker = _SPEAKERS[message.kind]
    return f"{speaker} {clip(message.name or 'a tool', 60)}" if speaker.endswith(" of") else speaker
