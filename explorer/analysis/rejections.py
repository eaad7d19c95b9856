"""Actions that were committed although an approval had been refused.

A rejection stands until the same subject is approved. The rejection of an action holds back that
action, in any trace. Any other rejection, such as that of an exception, holds back the actions of
its own trace.
"""

from collections.abc import Iterator

from explorer.analysis.findings import AuditFinding, finding_at
from explorer.analysis.projection import ruled_on, subject_node
from explorer.events import Event
from explorer.model import Graph, Ref
from explorer.phrases import clip


def actions_after_rejection(graph: Graph) -> Iterator[AuditFinding]:
    of_actions: dict[str, Event] = {}
    in_traces: dict[str, dict[str, Event]] = {}
    for event in graph.log.by_id.values() if graph.log else ():
        others = in_traces.setdefault(event.trace_id, {})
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
                f"In trace {event.trace_id!r}, {action!r} was committed (status: "
                f"{event.text('status')}) after "
                f"{clip(rejection.text('approver.actor_id') or '', 80)} had rejected {ruled_on(rejection)!r} "
                f"in event {rejection.id!r}."
            )
            if action not in of_actions:
                message += " The log does not say whether the action needed that approval."
            subject = action.removeprefix("action:")
            yield finding_at(
                Ref(graph.id, action), "action_after_rejection", subject, message, event.file, event.line
            )
