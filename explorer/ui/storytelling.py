"""The inspector's story of a trace, or of any other node of an event log, with a way on from each step."""

import streamlit as st

from explorer.analysis import story
from explorer.analysis.projection import ruled_on, subject_node, trace_node
from explorer.events import STRANDED, Event, EventLog
from explorer.model import Graph, Node, Ref
from explorer.phrases import clip, count, place
from explorer.times import describe_time
from explorer.ui import markup, visit
from explorer.ui.markup import Html, muted, tag, value

_STEPS_A_PAGE = 25
_DETAILS_SHOWN = 30
_SIGNS: dict[story.Tone, tuple[str, str]] = {
    "plain": ("", ""),
    "good": ("✓ ", "dx-yes"),
    "doubtful": ("! ", "dx-partly"),
    "bad": ("✖ ", "dx-no dx-error"),
}
_WAYS_ON = {
    "InputObserved": "Input",
    "EntityObserved": "Entity",
    "PolicyEvaluated": "Policy",
    "ExceptionRequested": "Exception",
    "ApprovalRecorded": "Reviewer",
    "PrecedentCited": "Precedent",
    "ActionProposed": "Action",
    "ActionCommitted": "Action",
}


def tell(graph: Graph, log: EventLog, node: Node) -> None:
    events = story.events_of(log, node)
    _to_precedents(node, events)
    markup.show(markup.title("The story" if node.is_decision else "Where it occurs", "recorded"))
    start = 0
    if len(events) > _STEPS_A_PAGE:
        pages = -(-len(events) // _STEPS_A_PAGE)
        label = f"Page, of {pages:,} ({count(len(events), 'event')})"
        start = (st.number_input(label, 1, pages, key=f"story-page-{graph.id}-{node.id}") - 1) * _STEPS_A_PAGE
    shown = events[start : start + _STEPS_A_PAGE]
    overruled = {
        action.id: rejection
        for trace_id in {event.trace_id for event in shown}
        for action, rejection in story.actions_after_rejection(log.traces[trace_id])
    }
    with st.container(gap="xsmall", key="story"):
        for number, event in enumerate(shown):
            with st.container(horizontal=True, wrap=False, gap="xsmall", key=f"step-{number}"):
                markup.show(_step(graph, node, event))
                with st.container(width=104, gap=None, horizontal_alignment="right"):
                    _ways_on(graph, node, event, number)
            for remark in event.remarks:
                # A remark that only follows from an earlier one is not raised again on every step.
                if remark.startswith(STRANDED):
                    markup.line("! Left out of the digests and exact queries, because of an earlier event.")
                else:
                    markup.notice("warning", remark, " ", muted(place(event.file, event.line)))
            if event.counts and (rejection := overruled.get(event.id)):
                said = f"This came after the rejection of {clip(story.tell(rejection).text, 200)}."
                markup.notice("warning", said, markup.badge("inferred"))
    if node.is_decision and not any(event.type == "TraceFinished" and event.counts for event in events):
        markup.notice("info", "The log does not record that this trace finished.")
    if node.is_decision:
        st.download_button(
            "Download its events as written",
            lambda: "[\n" + ",\n".join(event.raw for event in events) + "\n]\n",
            "events.json",
            icon=":material/download:",
            type="tertiary",
            on_click="ignore",
        )


def _step(graph: Graph, node: Node, event: Event) -> Html:
    step = story.tell(event)
    sign, style = _SIGNS[step.tone]
    details = list(step.details[:_DETAILS_SHOWN])
    if event.type == "PrecedentCited" and event.counts and node.is_decision:
        details.insert(0, ("Which was", _as_precedent(graph.nodes[subject_node(event) or ""])))
    more = len(step.details) - _DETAILS_SHOWN
    trace = graph.nodes.get(trace_node(event))
    within = None if node.is_decision or not trace else f" · in {clip(trace.label or event.trace_id, 80)}"
    return tag(
        "div",
        tag("b", sign, step.heading, style=style),
        " ",
        value(step.text),
        markup.facts((clip(name, 40), value(detail)) for name, detail in details),
        tag("p", muted(f"… and {more:,} more in the file.")) if more > 0 else None,
        muted(describe_time(event.time) if event.time else "Its time is unknown", within),
        style="dx-step",
    )


def _as_precedent(trace: Node) -> str:
    return (
        "not in this log"
        if trace.outside
        else f"{trace.question or trace.id} → {trace.choice or 'unfinished'}"
    )


def _ways_on(graph: Graph, node: Node, event: Event, number: int) -> None:
    if not event.counts:
        return
    ways = {_WAYS_ON[event.type]: subject_node(event)} if event.type in _WAYS_ON else {}
    if event.type == "ApprovalRecorded":
        if event.get("decision") == "approved":
            ways = {"Approver": subject_node(event)}
        if not node.is_decision:
            ways["Exception" if event.get("subject.subject_type") == "exception" else "Action"] = ruled_on(
                event
            )
    for label, target in (ways | {"Trace": trace_node(event)}).items():
        if target and target != node.id and target in graph.nodes:
            st.button(
                label,
                key=f"way-{number}-{label}",
                type="tertiary",
                icon=":material/arrow_forward:",
                on_click=visit.select,
                args=(Ref(graph.id, target),),
            )


def _to_precedents(node: Node, events: list[Event]) -> None:
    if node.type not in ("policy", "exception"):
        return
    policy = next((event.text("policy.policy_id") for event in events if event.get("policy.policy_id")), None)
    if policy and st.button("Precedents under this policy"):
        visit.go("precedents", policy=policy)
