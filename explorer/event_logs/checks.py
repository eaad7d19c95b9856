"""The audit checks that only an event log allows.

A rejection stands until the same subject is approved. The rejection of an action holds back that
action, in any decision. Any other rejection, such as that of an exception, holds back the actions of
its own decision.
"""

from collections.abc import Iterator

from explorer.model import Case, Finding, Graph, Rule
from explorer.phrases import clip, listing
from .events import Event
from .graph import LogGraph, logs_among, logs_in
from .projection import ruled_on, subject_node


def _actions_after_rejection(case: Case, graph: Graph) -> Iterator[Finding]:
    of_actions: dict[str, Event] = {}
    in_decisions: dict[str, dict[str, Event]] = {}
    for event in graph.log.by_id.values() if isinstance(graph, LogGraph) else ():
        others = in_decisions.setdefault(event.decision_id, {})
        if event.type == "ApprovalRecorded":
            subject, ruling = ruled_on(event), (event.text("decision") or "").lower()
            standing = of_actions if subject.startswith("action:") else others
            if ruling == "rejected":
                standing[subject] = event
            elif ruling == "approved":
                standing.pop(subject, None)
        elif event.type == "ActionCommitted" and (action := subject_node(event)):
            if (rejection := of_actions.get(action) or next(iter(others.values()), None)) is None:
                continue
            message = (
                f"In trace {event.decision_id!r}, {action!r} was committed (status: {event.text('status')}) "
                f"after {clip(rejection.text('approver.actor_id') or '', 80)} had rejected "
                f"{ruled_on(rejection)!r} in event {rejection.id!r}."
            )
            if action not in of_actions:
                message += " The log does not say whether the action needed that approval."
            subject = action.removeprefix("action:")
            yield Finding(
                "action_after_rejection", subject, message, event.file, event.line, graph.id, action
            )


def _no_approvals(case: Case) -> Iterator[str]:
    if not logs_in(case):
        yield "Only event logs record approvals, and there is none, so no action was checked against one."


def _absent_precedents(case: Case) -> Iterator[str]:
    graphs = logs_among(case.graphs.values())
    cited = (g.nodes[edge.target] for g in graphs for node in g.decisions for edge in g.citations(node))
    if absent := [node.label or node.id for node in cited if node.outside]:
        yield f"Cited precedents that are not in the log were not checked: {listing(dict.fromkeys(absent))}."


CITED_PRECEDENTS = Rule(unchecked=_absent_precedents)
AFTER_REJECTION = Rule(
    {"action_after_rejection": "Action after a rejected approval"},
    _actions_after_rejection,
    unchecked=_no_approvals,
)
