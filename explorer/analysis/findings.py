"""Findings that know their node, so that a list of them can open it."""

from functools import cached_property

from msgspec import Struct

from explorer.analysis.projection import trace_node
from explorer.model import Case, Finding, Ref


class AuditFinding(Struct, frozen=True):
    kind: str
    subject: str
    message: str
    file: str
    line: int | None = None
    graph: str | None = None
    node: str | None = None
    """None where the finding is about no node of the case."""
    breaks: bool = False
    """Whether it makes the verdict `broken`."""

    @property
    def ref(self) -> Ref | None:
        return None if self.graph is None or self.node is None else Ref(self.graph, self.node)


def finding_at(
    ref: Ref | None, kind: str, subject: str, message: str, file: str, line: int | None, breaks: bool = False
) -> AuditFinding:
    graph, node = ref or (None, None)
    return AuditFinding(kind, subject, message, file, line, graph, node, breaks)


class Locator:
    """Finds the nodes that were read from a place in a file."""

    def __init__(self, case: Case) -> None:
        self.case = case

    @cached_property
    def _nodes(self) -> dict[tuple[str, str, int | None], list[Ref]]:
        """By file, id and line, and with None for any line."""
        nodes: dict[tuple[str, str, int | None], list[Ref]] = {}
        for graph in self.case.graphs.values():
            for node in graph.nodes.values():
                if not node.outside:
                    for line in {node.line, None}:
                        nodes.setdefault((node.file, node.id, line), []).append(Ref(graph.id, node.id))
        return nodes

    @cached_property
    def _graphs(self) -> dict[tuple[str, str], str]:
        return {(graph.recording, graph.recorded_id): graph.id for graph in self.case.graphs.values()}

    def in_recording(self, recording: str, graph: str, node: str) -> Ref | None:
        """The node that a recording knows under these ids."""
        name = self._graphs.get((recording, graph))
        return Ref(name, node) if name is not None and node in self.case.graphs[name].nodes else None

    @cached_property
    def _events(self) -> dict[tuple[str, str], list[Ref]]:
        """By file and event id, the nodes built from that event, its own trace first. Likewise for spans."""
        built: dict[tuple[str, str], list[Ref]] = {}
        for graph in self.case.graphs.values():
            for node in graph.decisions if graph.trace else ():
                built.setdefault((node.file, node.step or ""), []).append(Ref(graph.id, node.id))
            if graph.log is None:
                continue
            for event in graph.log.events:
                if (trace := trace_node(event)) in graph.nodes:
                    built.setdefault((event.file, event.id), []).append(Ref(graph.id, trace))
            for node in graph.nodes.values():
                for name in () if node.type == "trace" else node.events:
                    built.setdefault((node.file, name), []).append(Ref(graph.id, node.id))
        return built

    def built_from(self, file: str, line: int | None, subject: str, graph: str | None = None) -> list[Ref]:
        """The nodes that come from the record or event of that id. Nothing is picked among namesakes."""
        if graph is not None and (ref := self.in_recording(file, graph, subject)):
            return [ref]
        if refs := self._events.get((file, subject)) or self._events.get(
            (file, subject.lower().removeprefix("0x"))
        ):
            return refs if len({ref.graph for ref in refs}) == 1 else []
        if self.case.logs and (refs := self._nodes.get((file, f"trace:{graph}", None))):
            return refs
        refs = self._nodes.get((file, subject, line)) or self._nodes.get((file, subject, None), [])
        return refs if len(refs) == 1 else []

    def find(self, file: str, line: int | None, subject: str, graph: str | None = None) -> Ref | None:
        return next(iter(self.built_from(file, line, subject, graph)), None)

    def located(self, finding: Finding, breaks: bool = False) -> AuditFinding:
        ref = self.find(finding.file, finding.line, finding.subject)
        return finding_at(
            ref, finding.kind, finding.subject, finding.message, finding.file, finding.line, breaks
        )
