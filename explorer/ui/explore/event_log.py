"""How an event log is shown: the story of a decision or of any other node, with a way on from each event."""

from datetime import datetime
from typing import Any

import streamlit as st

from explorer.analysis.ancestry import as_later
from explorer.event_logs import story
from explorer.event_logs.checks import overruled_actions
from explorer.event_logs.events import STRANDED, Event, LogNode
from explorer.event_logs.graph import LogGraph, logs_among
from explorer.event_logs.projection import decision_node, ruled_on, subject_node
from explorer.model import Case, Graph, Node, Ref, per_case
from explorer.phrases import clip, place
from explorer.times import describe_time
from explorer.ui import visit
from explorer.ui.canvas.marks import RED, Mark, Marks
from explorer.ui.widgets import Html, badge, controls, markup, muted, tag, value
from explorer.ui.widgets.tables import page_of
from . import neighbourhood
from .view import View

_EVENTS_A_PAGE = 25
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


_REJECTED = Mark("✖", "rejected", RED, "its latest ruling is a rejection")


class LogView(View[LogGraph]):
    def draw(self, bar: Any, selected: Ref | None, marks: Marks) -> None:
        rejected = _rejections(self.case)
        # The decisions of a log share one graph, which is unreadable as a whole.
        first_view = "near" if len(self.graph.decisions) > 1 else "whole"
        neighbourhood.draw(
            self.case, self.graph, bar, selected, lambda ref: rejected.get(ref) or marks(ref), first_view
        )

    def details(self, node_id: str) -> None:
        _tell(self.graph, self.graph.nodes[node_id])
        super().details(node_id)

    def sequel(self, node_id: str) -> str | None:
        return story.rulings(self.graph.log, self.graph.nodes[node_id])


@per_case
def _rejections(case: Case) -> dict[Ref, Mark]:
    logs = logs_among(case.graphs.values())
    return {Ref(graph.id, node): _REJECTED for graph in logs for node in story.rejected_subjects(graph.log)}


def _tell(graph: LogGraph, node: LogNode) -> None:
    log = graph.log
    events = story.events_of(log, node)
    _to_precedents(node, events)
    markup.section("The story" if node.is_decision else "Where it occurs", basis="recorded")
    shown = events[page_of(len(events), _EVENTS_A_PAGE, f"story-page-{graph.id}-{node.id}", "event")]
    overruled = {
        action.id: rejection
        for decision_id in {event.decision_id for event in shown}
        for action, rejection in overruled_actions(log.decisions[decision_id])
    }
    with st.container(gap="xsmall", key="story"):
        for number, event in enumerate(shown):
            with st.container(horizontal=True, wrap=False, gap="xsmall", key=f"step-{number}"):
                markup.show(_passage(graph, node, event))
                with st.container(width=104, gap=None, horizontal_alignment="right"):
                    _ways_on(graph, node, event, number)
            for remark in event.remarks:
                # A remark that only follows from an earlier one is not raised again on every event.
                if remark.startswith(STRANDED):
                    markup.line("! Left out of the digests and exact queries, because of an earlier event.")
                else:
                    markup.warning(remark, " ", muted(place(event.file, event.line)))
            if event.counts and (rejection := overruled.get(event.id)):
                said = f"This came after the rejection of {clip(story.tell(rejection).text, 200)}."
                markup.warning(said, badge("inferred"))
    if node.is_decision and not any(event.type == "TraceFinished" and event.counts for event in events):
        markup.info("The log does not record that this decision finished.")
    if node.is_decision:
        markup.download(
            "Download its events as written",
            lambda: "[\n" + ",\n".join(event.raw for event in events) + "\n]\n",
            "events.json",
            type="tertiary",
        )


def _passage(graph: Graph, node: Node, event: Event) -> Html:
    told = story.tell(event)
    sign, style = _SIGNS[told.tone]
    details = list(told.details[:_DETAILS_SHOWN])
    if event.type == "PrecedentCited" and event.counts and node.is_decision:
        details.insert(0, ("Which was", _as_precedent(graph.nodes[subject_node(event) or ""], event.time)))
    more = len(told.details) - _DETAILS_SHOWN
    decision = graph.nodes.get(decision_node(event))
    within = (
        None if node.is_decision or not decision else f" · in {clip(decision.label or event.decision_id, 80)}"
    )
    return tag(
        "div",
        tag("b", sign, told.heading, style=style),
        " ",
        value(told.text),
        markup.facts((clip(name, 40), value(detail)) for name, detail in details),
        tag("p", muted(f"… and {more:,} more in the file.")) if more > 0 else None,
        muted(describe_time(event.time) if event.time else "Its time is unknown", within),
        style="dx-step",
    )


def _as_precedent(decision: Node, cited: datetime | None) -> str:
    if decision.outside:
        return "not in this log"
    title = decision.question or decision.id
    if decision.known_at(cited):
        return f"{title} → {decision.choice or 'unfinished'}"
    begun = decision.timestamp
    since = f". It began on {describe_time(begun)}" if begun and cited and begun > cited else ""
    return f"{title}: {as_later(decision)}{since}"


def _ways_on(graph: Graph, node: Node, event: Event, number: int) -> None:
    if not event.counts:
        return
    ways = {_WAYS_ON[event.type]: subject_node(event)} if event.type in _WAYS_ON else {}
    if event.type == "ApprovalRecorded":
        if event.get("decision") == "approved":
            ways = {"Approver": subject_node(event)}
        if not node.is_decision:
            is_exception = event.get("subject.subject_type") == "exception"
            ways["Exception" if is_exception else "Action"] = ruled_on(event)
    for label, target in (ways | {"Decision": decision_node(event)}).items():
        if target and target != node.id and target in graph.nodes:
            controls.selects(
                Ref(graph.id, target),
                label,
                f"way-{number}-{label}",
                type="tertiary",
                icon=":material/arrow_forward:",
            )


def _to_precedents(node: Node, events: list[Event]) -> None:
    if node.type not in ("policy", "exception"):
        return
    policy = next((event.text("policy.policy_id") for event in events if event.get("policy.policy_id")), None)
    if policy and st.button("Precedents under this policy"):
        visit.go("precedents", policy=policy)
