"""The graph of an event log. Its ancestry follows the events, since the edges point away from a decision."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import cached_property

import msgspec

from explorer.model import Case, Contents, Edge, FilePart, Graph, Node, ValueRead
from explorer.phrases import clip
from . import ancestry, story
from .events import EventLog, LogNode
from .projection import Digests, Projection, decision_node, project

CITED = "trace_cited_precedent"


class LogGraph(Graph):
    edges_explain = False
    is_one_run = False
    where_is_complete = False
    """It lists only what a policy read, and a decision may have consulted none."""
    nodes: Mapping[str, LogNode]

    def __init__(self, graph_id: str, contents: Contents, recording: str, log: EventLog) -> None:
        super().__init__(graph_id, contents, recording)
        self.log = log

    @property
    def history(self) -> "LogGraph":
        return self

    @cached_property
    def projection(self) -> Projection:
        return project(self.log)

    @property
    def digests(self) -> Digests:
        return self.projection.digests

    def why(self, node_id: str) -> list[str]:
        return ancestry.why(self.log, self.nodes[node_id])

    def impact(self, node_id: str) -> list[str]:
        return ancestry.impact(self.log, {node_id})

    def resting_on(self, node_ids: Iterable[str]) -> set[str]:
        return set(ancestry.impact(self.log, set(node_ids)))

    def records_impact(self, node_id: str) -> bool:
        """No event says whether a decision rests on an entity, or on whoever started it."""
        return self.nodes[node_id].type not in ("entity", "actor")

    def where(self, node: Node) -> list[ValueRead] | None:
        if node.type == "action":
            # Kept on every action, the values read before it would take quadratic space.
            consumed, inputs = ancestry.reads(ancestry.events_before(self.log, self.nodes[node.id]))
            node = msgspec.structs.replace(node, consumed=consumed, inputs=inputs)
        return super().where(node)

    def citations(self, node: Node) -> list[Edge]:
        """Each points from the decision to its precedent, and has the time of the citing."""
        return [edge for edge in self.outgoing[node.id] if edge.type == CITED]

    def relied_on(self, node: Node) -> dict[str, datetime | None]:
        return {e.target: e.timestamp for e in self.citations(node) if not self.nodes[e.target].outside}

    def sources(self) -> Iterator[tuple[FilePart, str]]:
        """An event's own decision comes first. It also stands for any of its events that is gone."""
        for event in self.log.events:
            if (decision := decision_node(event)) in self.nodes:
                yield FilePart(event.file, event.id), decision
        for node in self.nodes.values():
            if node.is_decision:
                yield FilePart(node.file, None, node.alias), node.id
            elif not node.outside:
                yield from ((FilePart(node.file, event), node.id) for event in node.events)

    def named(self, name: str) -> list[str]:
        return [node.id for node in self.nodes.values() if node.alias == name]

    def mentions(self) -> Iterator[str]:
        for node in self.decisions:
            told = map(story.tell, story.events_of(self.log, self.nodes[node.id]))
            yield "\n".join(
                line
                for each in told
                for line in (f"{each.heading} {each.text}", *map(": ".join, each.details))
            )

    def story(self, node: Node) -> list[str]:
        lines = []
        for event in story.events_of(self.log, self.nodes[node.id]):
            told = story.tell(event)
            within = "" if node.is_decision else f" [decision {clip(event.decision_id, 80)}]"
            lines.append(f"{clip(event.occurred_at, 40)}  {told.heading}: {clip(told.text, 200)}{within}")
            details = (*told.details, *(("Warning", remark) for remark in event.remarks))
            lines += [f"    {clip(name, 60)}: {clip(detail, 400)}" for name, detail in details]
        return lines


def logs_among(graphs: Iterable[Graph]) -> list[LogGraph]:
    return [graph for graph in graphs if isinstance(graph, LogGraph)]


def logs_in(case: Case) -> list[EventLog]:
    """With those that have no graph, because every event was rejected."""
    return [extra for extra in case.extras if isinstance(extra, EventLog)]
