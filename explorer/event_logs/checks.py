"""The audit checks that only an event log allows.

A rejection stands until the same subject is approved. The rejection of an action holds back that
action, in any decision. Any other rejection, such as that of an exception, holds back the actions of
its own decision.
"""

from collections.abc import Iterable, Iterator

from explorer.model import Case, Finding, Graph, Rule
from explorer.phrases import clip
from explorer.statements import Statement, joined, stated
from .ancestry import ACTIONS
from .events import Event
from .graph import LogGraph, logs_among, logs_in
from .projection import ruled_on, subject_node


def overruled_actions(events: Iterable[Event]) -> Iterator[tuple[Event, Event]]:
    """Each action that was proposed or committed while a rejection stood, with that rejection."""
    of_actions: dict[str | None, Event] = {}
    in_decisions: dict[str, dict[str | None, Event]] = {}
    for event in (event for event in events if event.counts):
        others = in_decisions.setdefault(event.decision_id, {})
        if event.type == "ApprovalRecorded":
            subject, ruling = ruled_on(event), (event.text("decision") or "").lower()
            standing = of_actions if subject.startswith("action:") else others
            if ruling == "rejected":
                standing[subject] = event
            elif ruling == "approved":
                standing.pop(subject, None)
        elif event.type in ACTIONS and (
            rejection := of_actions.get(subject_node(event)) or next(iter(others.values()), None)
        ):
            yield event, rejection


def _actions_after_rejection(case: Case, graph: Graph) -> Iterator[Finding]:
    for event, rejection in overruled_actions(graph.log.events if isinstance(graph, LogGraph) else ()):
        if event.type == "ActionCommitted" and (action := subject_node(event)):
            fact = stated(
                "action_committed_after_rejection",
                trace=event.decision_id,
                action=action,
                status=event.text("status"),
                approver=clip(rejection.text("approver.actor_id") or "", 80),
                subject=ruled_on(rejection),
                event=rejection.id,
            )
            message = joined(
                fact, None if action == ruled_on(rejection) else stated("action_approval_unclear")
            )
            subject = action.removeprefix("action:")
            yield Finding(
                "action_after_rejection", subject, message, event.file, event.line, graph.id, action
            )


def _no_approvals(case: Case) -> Iterator[Statement]:
    if not logs_in(case):
        yield stated("approvals_unchecked")


def _absent_precedents(case: Case) -> Iterator[Statement]:
    graphs = logs_among(case.graphs.values())
    cited = (g.nodes[edge.target] for g in graphs for node in g.decisions for edge in g.citations(node))
    if absent := [node.label or node.id for node in cited if node.outside]:
        yield stated("cited_precedents_unchecked", names=list(dict.fromkeys(absent)))


CITED_PRECEDENTS = Rule(unchecked=_absent_precedents)
AFTER_REJECTION = Rule(
    {"action_after_rejection": "Action after a rejected approval"},
    _actions_after_rejection,
    unchecked=_no_approvals,
)
